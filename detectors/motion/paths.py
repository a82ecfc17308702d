"""Lays the steps of two views against each other in time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, fisher, flat
from lineage_audit.detectors.fingerprint import Fingerprint, remembered

# Chance has many offsets to pick from, and only one at which two views start, or also end, together.
SHIFTED = 0.9
# It has still more ways to skip steps. Each skip also costs this many typical steps' agreement, and
# each step skipped up to as many again, by how much moves in it.
SKIPPING, SKIP_COST = 0.75, 0.7


class Path(NamedTuple):
    strength: float
    discount: float
    ours: NDArray[np.intp]
    theirs: NDArray[np.intp]
    """The steps that lie opposite each other."""


def steady_path(products: Floats, test: Fingerprint, train: Fingerprint) -> Path:
    """The best at one speed. `products` is (test step, train step)."""
    return max(
        (_at_speed(products, test, train, speed) for speed in _speeds(test, train)), key=lambda p: p[0]
    )


def _speeds(test: Fingerprint, train: Fingerprint) -> list[float]:
    """By the clock; frame for frame, since containers misstate rates; and end to end."""
    speeds = [1.0]
    for speed in (train.period / test.period, train.duration / test.duration):
        drift = min(abs(speed / known - 1) for known in speeds) * len(test.times)
        if drift > 0.5 and (0.4 < speed < 2.5 or test.shape[0] == train.shape[0]):
            speeds.append(speed)
    return speeds


def _at_speed(products: Floats, test: Fingerprint, train: Fingerprint, speed: float) -> Path:
    """The best offset, over all the steps that the two views then share."""
    rows, columns = products.shape
    path = ((test.step_times - test.step_times[0]) * (speed / train.usual_spacing) + 0.5).astype(np.intp)
    margin = int(path[-1])
    starts, stops, shares, weights, discounts = _overlaps(path.tobytes(), columns)
    padded = np.zeros((rows, columns + 2 * margin), np.float32)
    padded[:, margin : margin + columns] = products
    # Every shift of every row, as a view. numpy's own helper for this costs more than the sum does.
    shifted = np.ndarray((rows, margin + 1, columns + margin), np.float32, padded, 0, (*padded.strides, 4))
    totals = np.ones(rows, np.float32) @ shifted[np.arange(rows), path]
    scores = fisher(np.maximum(totals * shares, 0)) * weights
    best = int(scores.argmax())
    ours = np.arange(starts[best], stops[best])
    return Path(float(scores[best]), float(discounts[best]), ours, path[ours] + (best - margin))


@lru_cache(maxsize=256)
def _overlaps(packed_path: bytes, columns: int) -> tuple[NDArray, ...]:
    """At each offset: the first and last shared step, the share of each, a score's weight, and its discount.

    The clips of one dataset have few different lengths, so these recur.
    """
    path = np.frombuffer(packed_path, np.intp)
    rows, margin = len(path), int(path[-1])
    offsets = np.arange(-margin, columns)
    starts, stops = path.searchsorted(-offsets), path.searchsorted(columns - offsets)
    shared = np.maximum(stops - starts, 1)
    # Overlaps under half of both views are discounted further.
    discounts = SHIFTED * np.sqrt(np.minimum(1, 2 * shared / rows * max(1, (margin + 1) / columns)))
    discounts[margin] = 1 if abs(margin + 1 - columns) <= 1 + 0.02 * columns else SHIFTED**0.5
    return starts, stops, 1 / np.maximum(shared, min(4, rows)), np.sqrt(shared) * discounts, discounts


def skipping_path(products: Floats, test: Fingerprint, train: Fingerprint) -> Path | None:
    """The best if the shorter view is the longer without its idle frames. None if their lengths forbid it."""
    rows, columns = products.shape
    if rows > columns:
        path = skipping_path(products.T, train, test)
        return path and path._replace(ours=path.theirs, theirs=path.ours)
    if not 0.35 * columns <= rows <= 0.9 * columns:
        return None
    cost = SKIP_COST * max(0, float(products.max(axis=1).mean()))
    tolls = cost * _busyness(train).cumsum()
    totals = np.full((rows, columns), -np.inf, np.float32)
    totals[0] = products[0]
    for row in range(1, rows):
        before = totals[row - 1, :-1]
        skipped = np.maximum.accumulate(before + tolls[:-1]) - tolls[:-1] - cost
        totals[row, 1:] = np.maximum(before, skipped) + products[row, 1:]
    theirs = [int(totals[-1].argmax())]
    for row in range(rows - 2, -1, -1):
        ways = totals[row, : theirs[-1]] + tolls[: theirs[-1]]
        ways[-1] += cost
        theirs.append(int(ways.argmax()))
    ours, opposite = np.arange(rows), np.array(theirs[::-1])
    strength = fisher(max(0, products[ours, opposite].mean())) * rows**0.5 * SKIPPING
    return Path(float(strength), SKIPPING, ours, opposite)


@remembered
def _busyness(view: Fingerprint) -> Floats:
    """(steps,) near 0 for those in which least moves, and 1 for the busiest."""
    moved = np.abs(flat(view.steps(view.grey.astype(np.float32)))).sum(axis=1)
    return np.square(moved.argsort().argsort() / len(moved), dtype=np.float32)
