"""Compares when things speed up, slow down and turn, which is all that a second camera is sure to share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, at_places, by_part, dots, looks_of, segment_means, unit
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import WINDOW_SECONDS, Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.motion.signature import signature, tick_of
from lineage_audit.detectors.motion.windows import starts, window_keys
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.tracks import TRACKS

# Shorter views would match by chance.
FEWEST_SAMPLES = 12
# The lengths of keys in ticks, each with how many bins and dimensions of the signature it keeps.
WINDOWS = {24: (12, 16), 48: (24, 12), 96: (32, 10)}
QUERIES = 24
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
MOMENTS, LOOK_EVERY, TITLE_ENDS = 8, 3, 0.6
# The least that any third of the overlap may agree, as a share of the whole; and before one camera, where
# runs may start alike and then part, as a share of the best third.
THROUGHOUT, EVENLY = 0.2, 0.4
# A true match fits at one offset, give or take this many ticks. An encoder's pulse, or a steady beat, fits at
# many, so what a pair scores elsewhere is its own measure of chance.
PEAK = 5
# The score of a runner-up among unrelated footage. Scores are offset by BASE, which evens out the leads
# of faint and of strong chance matches.
BASELINE, BASE = 2.2, 1.5


class Rhythm(Detector):
    name = "motion.rhythm"
    caption = "motion at the same moments"
    signals = (MAPS, TRACKS)
    version = 2
    drawn_as = "curves"
    share = 0.55
    lookups = {"whole": Lookup(32, exhaustive=True)} | {f"{n} ticks": Lookup(16, probes=24) for n in WINDOWS}
    shortlist = 28
    same_event = 0.95

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return _keys(train, phase=0)

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return _keys(test, phase=2)

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [_compare(test, _opposite(test, candidate)) for candidate in candidates]


def _opposite(test: Fingerprint, candidate: Candidate) -> Fingerprint:
    """Of a long train view, the part where the keys put test. A part's signature is derived every time."""
    train = candidate.fingerprint
    if train.duration <= 4 * WINDOW_SECONDS:
        return train
    middle = np.clip(candidate.train_time + sum(test.span) / 2 - candidate.test_time, *train.span)
    return train.around(float(middle), 0.7 * test.duration)


def _keys(view: Fingerprint, phase: int) -> dict[str, Keys]:
    if view.is_still or view.is_bare or len(view.times) < FEWEST_SAMPLES:
        return {}
    ticks = signature(view)
    keys = {"whole": Keys.whole(unit(segment_means(ticks[:, :12], 32)[None]), view)}
    for length, (bins, dimensions) in WINDOWS.items():
        if len(begins := starts(len(ticks), length, phase, QUERIES)):
            rows = ticks[None, :, :dimensions]
            keys[f"{length} ticks"] = window_keys(rows, begins, length, bins, view.times[0], tick_of(view))
    return keys


def score(correlation: NDArray | float, ticks: NDArray | int) -> NDArray:
    """Fisher's z, held back since two cameras never agree perfectly. The network is trained on this."""
    return np.arctanh(0.8 * correlation) * np.sqrt(ticks)


def _compare(test: Fingerprint, train: Fingerprint) -> Match | None:
    if min(len(test.times), len(train.times)) < FEWEST_SAMPLES:
        return None
    theirs = signature(train)
    best, echo, ours, offset = max(
        (_best_offset(each, theirs) for each in _paces(test, train)), key=lambda f: f[0]
    )
    if best <= 0:
        return None
    shared = np.array([max(0, -offset), min(len(ours), len(theirs) - offset)])
    a, b = ours[slice(*shared)], theirs[slice(*(shared + offset))]
    agreement = float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b) + 1e-9))
    start, stop = test.span[0] + shared * test.duration / len(ours)
    first, last = train.span[0] + (shared + offset) * train.duration / len(theirs)
    looks = dots(_looks(test, start, stop), _looks(train, first, last))
    # Two cameras agree for as long as both run. A shared title or one lucky burst lifts only the mean.
    thirds = by_part(dots(a, b), np.sqrt(dots(a, a) * dots(b, b)), 3)
    baseline, discount, least = max(BASELINE, echo), 1.0, THROUGHOUT * agreement
    if looks.mean() > SAME_PICTURE:
        if _places(test) @ _places(train) < SAME_PLACES:
            return None
        baseline, discount = max(baseline, float(score(RETAKE, len(a)))), 1 / SAME_CAMERA
        least = EVENLY * max(thirds)
    throughout = min(thirds) >= least and np.abs(np.diff(looks)).max() < TITLE_ENDS
    return Match(
        "rerender" if throughout else "independent",
        strength=(BASE + best) * discount,
        baseline=(BASE + baseline) * discount,
        agreement=agreement,
        test_span=(float(start), float(stop)),
        train_span=(float(first), float(last)),
    )


def _paces(test: Fingerprint, train: Fingerprint) -> list[Floats]:
    """Test's signature in train's ticks: by the clock, and frame for frame, since rates get misstated."""
    ticks = signature(test)
    paces: list[Floats] = []
    clock = tick_of(test) / tick_of(train)
    for factor in (clock, clock * train.period / test.period):
        count = round(len(ticks) * factor)
        if 0.4 < factor < 2.5 and all(abs(count - len(known)) > 1 for known in paces):
            same = count == len(ticks)
            paces.append(ticks if same else at_places(ticks, (np.arange(count) + 0.5) / factor - 0.5))
    return paces or [ticks]


def _best_offset(ours: Floats, theirs: Floats) -> tuple[float, float, Floats, int]:
    """Its score, the best score elsewhere, `ours`, and the tick of `theirs` that lies opposite our first."""
    rows, columns = len(ours), len(theirs)
    margin = rows - int(LEAST_SHARE * min(rows, columns))
    padded = np.zeros((rows, columns + rows), np.float32)
    padded[:, :columns] = ours[::-1] @ theirs.T
    # Read as rows that are one shorter, each diagonal becomes a column.
    totals = padded.ravel()[:-rows].reshape(rows, -1).sum(axis=0)
    # One camera's samples may fall between the other's.
    between = np.convolve(totals, np.array([-1, 9, 9, -1]) / 16)[2:-1]
    offsets = np.arange(-margin, columns - rows + margin + 1)
    first, last = np.maximum(0, -offsets), np.minimum(rows, columns - offsets)
    our_sums, their_sums = (np.append(0, dots(each, each).cumsum()) for each in (ours, theirs))
    energy = (our_sums[last] - our_sums[first]) * (their_sums[last + offsets] - their_sums[first + offsets])
    correlations = np.maximum(totals, between)[offsets + rows - 1] / np.sqrt(np.abs(energy) + 1e-2)
    scores = score(correlations.clip(0, 1), last - first)
    if abs(rows - columns) <= 1:
        scores[margin] *= TOGETHER
    offset = int(offsets[scores.argmax()])
    return float(scores.max()), float(scores[np.abs(offsets - offset) > PEAK].max(initial=0)), ours, offset


@remembered
def _places(view: Fingerprint) -> Floats:
    return unit(np.ptp(view.grey, axis=0)[None])[0]


@remembered
def _pictures(view: Fingerprint) -> Floats:
    return looks_of(view.grey[::LOOK_EVERY].astype(np.float32))


def _looks(view: Fingerprint, start: float, stop: float) -> Floats:
    """(MOMENTS, 256) its pictures, evenly spread between two times."""
    times = start + (stop - start) * (np.arange(MOMENTS) + 0.5) / MOMENTS
    return _pictures(view)[view.times[::LOOK_EVERY].searchsorted(times, "right") - 1]
