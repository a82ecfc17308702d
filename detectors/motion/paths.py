"""Lays the steps of two views against each other in time."""

from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, dots, fisher, flat, ones, strength
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.motion.steps import steps_of

# Chance has many offsets to pick from, and only one at which two views start, or also end, together.
SHIFTED = 0.9
# It has still more ways to skip steps. Each skip also costs this many typical steps' agreement, and
# each step skipped up to as many again, by how much moves in it.
SKIPPING, SKIP_COST = 0.75, 0.7
# In long views the offset is sought with only some steps, but at least this many. With a third as many,
# chance matches of real clips led further.
FEWEST_ASKING = 96


class Path(NamedTuple):
    ours: NDArray[np.intp]
    theirs: NDArray[np.intp]
    """The steps that lie opposite each other."""
    discount: float
    products: Floats
    """Of those steps."""

    @property
    def strength(self) -> float:
        steps = len(self.ours)
        return strength(max(0, float(self.products.sum())) / max(4, steps), steps) * self.discount


def steady_path(test: Fingerprint, train: Fingerprint, mirrored: float) -> tuple[bool, Path]:
    """The best at one speed, and whether it is of the mirrored test view, which counts for that share."""
    theirs = steps_of(train)
    columns = len(theirs)
    every = max(1, min(columns, len(test.step_times)) // FEWEST_ASKING)
    asking = _asking(test, every)
    lines = [_line(test, speed / train.usual_spacing) for speed in _speeds(test, train)]
    rows, margin = len(asking) // 2, max(int(line[-1]) for line in lines)
    padded = np.zeros((2 * rows, columns + 2 * margin), np.float32)
    np.matmul(asking, theirs.T, out=padded[:, margin : margin + columns])

    def best_along(line: NDArray[np.intp]) -> tuple[float, int, int, NDArray, Offsets]:
        reach, offsets, row = int(line[-1]), _offsets(line.tobytes(), columns, every), padded.strides[0]
        # Every shift of every row, as a view. numpy's own helper for this costs more than the sum does.
        shape, strides = (rows, reach + 1, 2, columns + reach), (2 * row, 4, row, 4)
        shifted = np.ndarray(shape, np.float32, padded, 4 * (margin - reach), strides)
        totals = (ones(rows) @ shifted[np.arange(rows), line[::every]].reshape(rows, -1)).reshape(2, -1)
        scores = fisher(totals * offsets.shares) * offsets.weights
        scores[1] *= mirrored
        way, at = divmod(int(scores.argmax()), columns + reach)
        return scores[way, at], way, at, line, offsets

    _, way, at, line, offsets = max(map(best_along, lines), key=itemgetter(0))
    start, stop = offsets.starts[at], offsets.stops[at]
    opposite = line[start:stop] + (at - line[-1])
    products = dots(steps_of(test, bool(way))[start:stop], theirs[opposite])
    return bool(way), Path(np.arange(start, stop), opposite, float(offsets.discounts[at]), products)


@remembered
def _asking(test: Fingerprint, every: int) -> Floats:
    """Some steps, each followed by itself mirrored."""
    both = np.stack([steps_of(test, mirrored)[::every] for mirrored in (False, True)], axis=1)
    return both.reshape(2 * len(both), -1)


def _line(test: Fingerprint, pace: float) -> NDArray[np.intp]:
    """For each step, how many of train's lie between it and the first, at so many a second."""
    return ((test.step_times - test.step_times[0]) * pace + 0.5).astype(np.intp)


def _speeds(test: Fingerprint, train: Fingerprint) -> list[float]:
    """By the clock; frame for frame, since containers misstate rates; and end to end."""
    speeds = [1.0]
    for speed in (train.period / test.period, train.duration / test.duration):
        drift = min(abs(speed / known - 1) for known in speeds) * len(test.times)
        if drift > 0.5 and (0.4 < speed < 2.5 or test.shape[0] == train.shape[0]):
            speeds.append(speed)
    return speeds


class Offsets(NamedTuple):
    """For each way to shift a line along train."""

    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    """The test steps that then have a train step opposite them."""
    shares: Floats
    """One over how many of those ask."""
    weights: Floats
    discounts: NDArray


@lru_cache(maxsize=1024)
def _offsets(packed_line: bytes, columns: int, every: int) -> Offsets:
    """The clips of one dataset have few different lengths, so these recur."""
    line = np.frombuffer(packed_line, np.intp)
    rows, margin = len(line), int(line[-1])
    offsets = np.arange(-margin, columns)
    starts, stops = line.searchsorted(-offsets), line.searchsorted(columns - offsets)
    shared = np.maximum(stops - starts, 1)
    asking = (stops - 1) // every - (starts - 1) // every
    # Overlaps under half of both views are discounted further.
    discounts = SHIFTED * np.sqrt(np.minimum(1, shared * (2 / rows * max(1, (margin + 1) / columns))))
    discounts[margin] = 1 if abs(margin + 1 - columns) <= 1 + 0.02 * columns else SHIFTED**0.5
    shares, weights = 1 / np.maximum(asking, min(4, rows)), np.sqrt(shared) * discounts
    return Offsets(starts, stops, shares.astype(np.float32), weights.astype(np.float32), discounts)


def may_skip(test: Fingerprint, train: Fingerprint) -> bool:
    """Whether by their lengths the one view may be the other without its idle frames."""
    shorter, longer = sorted([len(test.step_times), len(train.step_times)])
    return 0.35 * longer <= shorter <= 0.9 * longer


def skipping_path(products: Floats, test: Fingerprint, train: Fingerprint) -> Path:
    """The best if the shorter view is the longer without its idle frames. `products` is (test, train)."""
    rows, columns = products.shape
    if rows > columns:
        path = skipping_path(products.T, train, test)
        return path._replace(ours=path.theirs, theirs=path.ours)
    cost = np.float32(SKIP_COST * max(0, products.max(axis=1).mean()))
    tolls = cost * _busyness(train)
    paid = tolls.cumsum()
    # A step that is used gains its toll, which comes to the same as charging those that are skipped.
    # Each row is shifted by its number, so that a column is how many steps have been skipped.
    each, slack = np.arange(rows), np.arange(columns - rows + 1)
    totals = (products + tolls)[each[:, None], each[:, None] + slack]
    totals[0] += paid[slack] - tolls[slack]
    for before, row in pairwise(totals):
        row += np.maximum(before, np.maximum.accumulate(before) - cost)
    skipped = [at := int((totals[-1] - paid[rows - 1 :]).argmax())]
    worth_skipping = np.maximum.accumulate(totals, axis=1) - cost > totals
    for row in range(rows - 2, -1, -1):
        skipped.append(at := int(totals[row, :at].argmax()) if worth_skipping[row, at] else at)
    opposite = each + skipped[::-1]
    return Path(each, opposite, SKIPPING, products[each, opposite])


@remembered
def _busyness(view: Fingerprint) -> Floats:
    """(steps,) near 0 for those in which least moves, and 1 for the busiest."""
    moved = np.abs(flat(view.steps(view.grey.astype(np.float32)))).sum(axis=1)
    return np.square(moved.argsort().argsort() / len(moved), dtype=np.float32)
