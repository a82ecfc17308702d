"""Compares when things speed up, slow down and turn, which is all that a second camera is sure to share."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import (
    Floats,
    at_places,
    by_part,
    dots,
    middles,
    ones,
    segment_means,
    unit,
)
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import WINDOW_SECONDS, Candidate, Detector, Keys, Lookup, Match, Span
from lineage_audit.detectors.motion.signature import FEWEST_SAMPLES, SIGNATURE, has_timing, signature, tick_of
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
# The least overlap that counts, as a share of the shorter view.
LEAST_SHARE = 0.6
# Chance has many offsets to pick from, and only one at which two views start and stop together.
TOGETHER = 1.06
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
# A true match fits at one offset, give or take this many ticks. An encoder's pulse, or a steady beat, fits at
# many, so what a pair scores elsewhere is its own measure of chance.
PEAK = 5
# Runners-up among 800 real clips mostly score over the first, whatever their length. Scores are offset by
# BASE, which evens out the leads of faint and of strong chance matches.
BASELINE, BASE = 1.5, 1.5
# Reads a row halfway between its numbers, since one camera's samples may fall between the other's.
_HALFWAY = np.array([-1, 9, 9, -1], np.float32) / 16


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
        return [_compare(test, _opposite(test, candidate)) for candidate in candidates]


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


def score(correlation: NDArray | float, ticks: NDArray | int) -> NDArray:
    """Fisher's z, held back since two cameras never agree perfectly."""
    return np.arctanh(0.8 * correlation) * np.sqrt(ticks)


class Timing(NamedTuple):
    """A signature, ready to be compared."""

    ticks: Floats
    energies: Floats
    """(ticks + 1,) the running sum of their squares."""


class Overlap(NamedTuple):
    score: float
    echo: float
    """The best score at any other offset."""
    ours: Timing
    start: int
    stop: int
    """Our ticks that have one of theirs opposite them."""
    offset: int
    """Their tick that lies opposite our first."""


def _compare(test: Fingerprint, train: Fingerprint) -> Match | None:
    if min(len(test.times), len(train.times)) < FEWEST_SAMPLES:
        return None
    theirs = _timing(train, 1)
    best, echo, ours, start, stop, offset = max(
        (_best_overlap(_timing(test, pace), theirs) for pace in _paces(test, train)), key=lambda o: o.score
    )
    if best <= 0:
        return None
    a, b = ours.ticks[start:stop], theirs.ticks[start + offset : stop + offset]
    products, our_powers, their_powers = dots(a, b), dots(a, a), dots(b, b)
    agreement = float(products.sum()) / (float(our_powers.sum() * their_powers.sum()) + 1e-9) ** 0.5
    here = start / len(ours.ticks), stop / len(ours.ticks)
    there = (start + offset) / len(theirs.ticks), (stop + offset) / len(theirs.ticks)
    looks = dots(_looks(test, *here), _looks(train, *there)).tolist()
    # Two cameras agree for as long as both run. A shared title or one lucky burst lifts only the mean.
    thirds = by_part(products, np.sqrt(our_powers * their_powers), 3)
    baseline, discount, least = max(BASELINE, echo), 1.0, THROUGHOUT * agreement
    if sum(looks) > SAME_PICTURE * MOMENTS:
        if _places(test) @ _places(train) < SAME_PLACES:
            return None
        baseline, discount = max(baseline, float(score(RETAKE, len(a)))), 1 / SAME_CAMERA
        least = EVENLY * max(thirds)
    throughout = min(thirds) >= least and all(abs(now - then) < TITLE_ENDS for then, now in pairwise(looks))
    return Match(
        "rerender" if throughout else "independent",
        strength=(BASE + best) * discount,
        baseline=(BASE + baseline) * discount,
        agreement=agreement,
        test_span=_span(test, *here),
        train_span=_span(train, *there),
    )


def _span(view: Fingerprint, start: float, stop: float) -> Span:
    """In seconds, from shares of the view."""
    return view.span[0] + start * view.duration, view.span[0] + stop * view.duration


def _paces(test: Fingerprint, train: Fingerprint) -> list[float]:
    """Train's ticks for each of test's: by the clock, and frame for frame, since rates get misstated."""
    ticks, clock = len(signature(test)), tick_of(test) / tick_of(train)
    paces: list[float] = []
    for pace in (clock, clock * train.period / test.period):
        if 0.4 < pace < 2.5 and all(abs(pace - known) * ticks > 1.5 for known in paces):
            paces.append(round(pace, 3) if abs(pace - 1) * ticks > 0.5 else 1)
    return paces or [1]


@remembered
def _timing(view: Fingerprint, pace: float) -> Timing:
    ticks = signature(view)
    if pace != 1:
        ticks = at_places(ticks, (np.arange(round(len(ticks) * pace)) + 0.5) / pace - 0.5)
    return Timing(ticks, np.append(np.float32(0), dots(ticks, ticks).cumsum()))


def _best_overlap(ours: Timing, theirs: Timing) -> Overlap:
    rows, columns = len(ours.ticks), len(theirs.ticks)
    margin, bounds, weights = _offsets(rows, columns)
    padded = np.zeros((rows, columns + rows), np.float32)
    np.matmul(ours.ticks[::-1].copy(), theirs.ticks.T, out=padded[:, :columns])
    # Read as rows that are one shorter, each diagonal becomes a column.
    totals = ones(rows) @ padded.ravel()[:-rows].reshape(rows, -1)
    totals = np.maximum(totals, np.convolve(totals, _HALFWAY)[2:-1])[rows - 1 - margin :][: len(weights)]
    (a, b), (c, d) = ours.energies[bounds[0]], theirs.energies[bounds[1]]
    scores = score(np.minimum(totals / np.sqrt(np.abs((b - a) * (d - c)) + 1e-2), 1).clip(0), weights)
    at = int(scores.argmax())
    best, (start, stop) = float(scores[at]), bounds[0, :, at].tolist()
    scores[max(0, at - PEAK) : at + PEAK + 1] = 0
    return Overlap(best, float(scores.max()), ours, start, stop, at - margin)


@lru_cache(maxsize=4096)
def _offsets(rows: int, columns: int) -> tuple[int, NDArray, Floats]:
    """How many are negative; (side, end, offset) the ticks that are shared; and how many they count as."""
    margin = rows - max(1, int(LEAST_SHARE * min(rows, columns)))
    offsets = np.arange(-margin, columns - rows + margin + 1)
    ours = np.array([np.maximum(0, -offsets), np.minimum(rows, columns - offsets)])
    weights = (ours[1] - ours[0]).astype(np.float32)
    if abs(rows - columns) <= 1:
        weights[margin] *= TOGETHER**2
    return margin, np.array([ours, ours + offsets]), weights


@remembered
def _places(view: Fingerprint) -> Floats:
    return unit(np.ptp(view.grey, axis=0)[None])[0]


def _looks(view: Fingerprint, start: float, stop: float) -> Floats:
    """(MOMENTS, 256) its pictures, evenly spread between two shares of it."""
    pictures = pictures_of(view)
    return pictures[(len(pictures) * (start + (stop - start) / MOMENTS * middles(MOMENTS))).astype(np.intp)]
