"""Finds the straight line through time along which two sequences agree."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats

# From under half to over double speed, in steps of 4%.
SPEEDS = 1.04 ** np.arange(-21, 22)
ANCHORS = 5
# A longer view is thinned to this many steps for the rough search.
MOST_ROWS = 64


class Line(NamedTuple):
    """train time = speed × test time + offset"""

    speed: float
    offset: float

    def __call__(self, test_times: NDArray) -> NDArray:
        return self.speed * test_times + self.offset


def best_run(gains: NDArray) -> tuple[int, int, int]:
    """Of (n, columns) gains, the column, start and stop of the stretch with the largest sum."""
    totals = np.zeros((len(gains) + 1, gains.shape[1]), gains.dtype)
    np.cumsum(gains, axis=0, out=totals[1:])
    stop, column = divmod(int((totals - np.minimum.accumulate(totals)).argmax()), totals.shape[1])
    return column, int(totals[: stop + 1, column].argmin()), stop


def best_line(gains: Floats, test_times: NDArray, train_times: NDArray, likely_speed: float) -> Line:
    """The line with the best stretch through (test, train) gains. It is tried through the highest gains."""
    rows, columns = gains.shape
    partners = gains.argmax(axis=1)
    peaks = gains[np.arange(rows), partners]
    # One anchor from each part of the clip: the highest gains of all may lie in a shared intro.
    bounds = sorted({part * rows // ANCHORS for part in range(ANCHORS + 1)})
    anchors = [start + int(peaks[start:stop].argmax()) for start, stop in pairwise(bounds)]
    speeds = np.append([1, likely_speed], SPEEDS)
    offsets = (train_times[partners[anchors]] - speeds[:, None] * test_times[anchors]).ravel()
    speeds = np.repeat(speeds, len(anchors))

    padded = np.full((rows, columns + 2), -1, np.float32)
    padded[:, 1:-1] = gains
    every = 1 + rows // MOST_ROWS
    positions = _positions(test_times[::every], speeds, offsets, train_times)
    best, start, stop = best_run(
        padded.take(positions + (np.arange(0, rows, every) * (columns + 2))[:, None])
    )
    if (stop - start) * every < 4:
        return Line(float(speeds[best]), float(offsets[best]))
    run = slice(start * every, (stop - 1) * every + 1)
    rough = _positions(test_times[run], speeds[best, None], offsets[best, None], train_times)[:, 0]
    return _through_ridge(padded[run], rough - 1, test_times[run], train_times)


def _positions(times: NDArray, speeds: NDArray, offsets: NDArray, grid: NDArray) -> NDArray[np.intp]:
    """(times, lines) the nearest index on `grid`, counted from 1: 0 before it, and one more after it."""
    gap = (grid[-1] - grid[0]) / (len(grid) - 1) if len(grid) > 1 else 0.1
    extended = np.concatenate([[grid[0] - gap], grid, [grid[-1] + gap]])
    # The grid may be uneven. A finer, even table of it is much faster to look up than it is to search.
    fine = extended[0] + np.arange(6 * len(extended)) * (
        (extended[-1] - extended[0]) / (6 * len(extended) - 1)
    )
    table = np.interp(fine, extended, np.arange(len(extended)) + 0.5).astype(np.intp)
    scale = 1 / (fine[1] - fine[0])
    cells = times[:, None] * (speeds * scale) + ((offsets - fine[0]) * scale + 0.5)
    return table.take(cells.astype(np.intp), mode="clip")


def _through_ridge(padded: Floats, positions: NDArray, test_times: NDArray, train_times: NDArray) -> Line:
    """Fit a line to the crest of the gains beside a rough one, to a fraction of a sample."""
    beside = (positions[:, None] + np.arange(-1, 2)).clip(0, len(train_times) - 1)
    gains = padded[np.arange(len(padded))[:, None], beside + 1]
    weights = np.exp(8 * (gains - gains.max(axis=1, keepdims=True)))
    crest = (weights * train_times[beside]).sum(axis=1) / weights.sum(axis=1)
    trust = np.maximum(gains.max(axis=1), 0) + 1e-3
    trust /= trust.sum()
    x, y = test_times - trust @ test_times, trust @ crest
    speed = float(np.clip((trust * x) @ (crest - y) / ((trust * x) @ x + 1e-12), SPEEDS[0], SPEEDS[-1]))
    return Line(speed, float(y - speed * (trust @ test_times)))
