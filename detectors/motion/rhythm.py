"""Compares when things speed up, slow down and turn, which is all that a second camera is sure to share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lineage_audit.detectors.change import (
    Floats,
    by_part,
    dots,
    segment_means,
    unit,
)
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import (
    WINDOW_SECONDS,
    Candidate,
    Detector,
    Keys,
    Lookup,
    Match,
    Span,
    notable,
)
from lineage_audit.detectors.motion.overlaps import Overlap, best_overlaps, score
from lineage_audit.detectors.motion.signature import SIGNATURE, has_timing, signature, tick_of
from lineage_audit.detectors.motion.steps import pictures_of
from lineage_audit.detectors.motion.windows import starts, window_keys
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.tracks import TRACKS

# The lengths of keys in ticks, each with how many bins and dimensions of the signature it keeps.
WINDOWS = {20: (10, 16), 32: (16, 16), 52: (26, 12), 84: (28, 12)}
# A test view asks by the longest so many that it holds. Shorter ones would only dilute its list, so it asks
# those just of the train views that hold none longer.
ASKED = 2
BRIEF = list(WINDOWS)[:-ASKED]
# It asks at most so many of each length, this many ticks apart.
QUERIES, PHASE = 24, 2
# Takes before one camera share its quirks too, and agree about this much better than they would across two.
SAME_CAMERA, SAME_PICTURE = 1.4, 0.6
# Before one camera, one event also moves in the same places, at least this well.
SAME_PLACES = 0.2
# Its takes agree this well however long they run.
RETAKE = 0.35
# Pictures are compared at so many moments. Where their likeness jumps by this much, a shared title ends.
MOMENTS, TITLE_ENDS = 8, 0.6
# The least that any third of the overlap may agree, as a share of the whole; and before one camera, where
# runs may start alike and then part, as a share of the best third.
THROUGHOUT, EVENLY = 0.2, 0.4
# Runners-up among 800 real clips mostly score over the first, whatever their length. Scores are offset by
# BASE, which evens out the leads of faint and of strong chance matches.
BASELINE, BASE = 1.5, 1.5


class Rhythm(Detector):
    name = "motion.rhythm"
    caption = "motion at the same moments"
    signals = (MAPS, TRACKS)
    optional = (SIGNATURE,)
    version = 3
    drawn_as = "curves"
    share = 0.55
    lookups = {"whole": Lookup(32, exhaustive=True)} | dict.fromkeys(
        [*(f"{n} ticks" for n in WINDOWS), *(f"{n} ticks of a brief view" for n in BRIEF)],
        Lookup(16, probes=24),
    )
    shortlist = 28
    same_event = 0.95

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return _keys(train, asking=False)

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return _keys(test, asking=True)

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        trains = [_opposite(test, candidate) for candidate in candidates]
        overlaps = best_overlaps(test, trains)
        matches = [
            overlap and _match(test, train, overlap) for train, overlap in zip(trains, overlaps, strict=True)
        ]
        for number, match in notable(matches):
            if (overlap := overlaps[number]) and _holds_throughout(test, trains[number], overlap):
                matches[number] = replace(match, relationship="rerender")
        return matches


def _opposite(test: Fingerprint, candidate: Candidate) -> Fingerprint:
    """Of a long train view, the part where the keys put test. A part's signature is derived every time."""
    train = candidate.fingerprint
    if train.duration <= 4 * WINDOW_SECONDS:
        return train
    middle = np.clip(candidate.train_time + sum(test.span) / 2 - candidate.test_time, *train.span)
    return train.around(float(middle), 0.7 * test.duration)


def _keys(view: Fingerprint, asking: bool) -> dict[str, Keys]:
    if not has_timing(view):
        return {}
    ticks = signature(view)
    keys = {"whole": Keys.whole(unit(segment_means(ticks[:, :12], 32)[None]), view)}
    fitting = [length for length in WINDOWS if length <= len(ticks)]
    for length in fitting:
        bins, dimensions = WINDOWS[length]
        begins = starts(len(ticks), length, PHASE * asking, QUERIES)
        made = window_keys(ticks[None, :, :dimensions], begins, length, bins, view.times[0], tick_of(view))
        if not asking or length in fitting[-ASKED:]:
            keys[f"{length} ticks"] = made
        if length in fitting[:-ASKED] if asking else length == fitting[-1] and length in BRIEF:
            keys[f"{length} ticks of a brief view"] = made
    return keys


def _match(test: Fingerprint, train: Fingerprint, overlap: Overlap) -> Match | None:
    baseline, discount = max(BASELINE, overlap.echo), 1.0
    if np.vdot(_looks(test, *overlap.here), _looks(train, *overlap.there)) > SAME_PICTURE * MOMENTS:
        if _places(test) @ _places(train) < SAME_PLACES:
            return None
        baseline, discount = max(baseline, float(score(RETAKE, len(overlap.ours)))), 1 / SAME_CAMERA
    return Match(
        "independent",
        strength=(BASE + overlap.score) * discount,
        baseline=(BASE + baseline) * discount,
        agreement=overlap.agreement,
        test_span=_span(test, *overlap.here),
        train_span=_span(train, *overlap.there),
    )


def _holds_throughout(test: Fingerprint, train: Fingerprint, overlap: Overlap) -> bool:
    """Two cameras agree for as long as both run. A shared title or one lucky burst lifts only the mean."""
    a, b = overlap.ours, overlap.theirs
    thirds = by_part(dots(a, b), np.sqrt(dots(a, a) * dots(b, b)), 3)
    looks = dots(_looks(test, *overlap.here), _looks(train, *overlap.there)).tolist()
    least = EVENLY * max(thirds) if sum(looks) > SAME_PICTURE * MOMENTS else THROUGHOUT * overlap.agreement
    return min(thirds) >= least and all(abs(now - then) < TITLE_ENDS for then, now in pairwise(looks))


def _span(view: Fingerprint, start: float, stop: float) -> Span:
    """In seconds, from shares of the view."""
    return view.span[0] + start * view.duration, view.span[0] + stop * view.duration


@remembered
def _places(view: Fingerprint) -> Floats:
    return unit(np.ptp(view.grey, axis=0)[None])[0]


def _looks(view: Fingerprint, start: float, stop: float) -> Floats:
    """(MOMENTS, 256) its pictures, evenly spread between two shares of it."""
    pictures = pictures_of(view)
    first, gap = len(pictures) * start, len(pictures) * (stop - start) / MOMENTS
    return pictures.take([int(first + (moment + 0.5) * gap) for moment in range(MOMENTS)], axis=0)
