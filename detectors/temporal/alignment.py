"""Finds the straight line through time along which two sequences agree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.change import Floats

# From under half to over double speed, in steps of 4%.
SPEEDS = 1.04 ** np.arange(-21, 22)
ANCHORS = 6


class Line(NamedTuple):
    """train time = speed × test time + offset"""

    speed: float
    offset: float

    def __call__(self, test_times: NDArray) -> NDArray:
        return self.speed * test_times + self.offset


def best_run(gains: NDArray) -> tuple[int, int, int]:
    """Of (rows, n) gains, the row, start and stop of the stretch with the largest sum."""
    totals = np.zeros((len(gains), gains.shape[1] + 1), gains.dtype)
    np.cumsum(gains, axis=1, out=totals[:, 1:])
    row, stop = divmod(int((totals - np.minimum.accumulate(totals, axis=1)).argmax()), totals.shape[1])
    return row, int(totals[row, : stop + 1].argmin()), stop


def best_line(gains: Floats, test_times: NDArray, train_times: NDArray, likely_speed: float) -> Line:
    """The line with the best stretch through (test, train) gains. It is tried through the highest gains."""
    rows = np.arange(len(gains))
    partners = gains.argmax(axis=1)
    # One anchor from each part of the clip: the highest gains of all may lie in a shared intro.
    peaks = gains[rows, partners]
    anchors = [part[peaks[part].argmax()] for part in np.array_split(rows, min(ANCHORS, len(rows)))]
    speeds = np.append([1, likely_speed], SPEEDS)
    offsets = (train_times[partners[anchors]] - speeds[:, None] * test_times[anchors]).ravel()
    speeds = np.repeat(speeds, len(anchors))
    positions = _positions(speeds[:, None] * test_times + offsets[:, None], train_times)
    padded = np.full((len(gains), gains.shape[1] + 2), -1, np.float32)
    padded[:, 1:-1] = gains
    best, start, stop = best_run(padded[rows, positions + 1])
    line = Line(float(speeds[best]), float(offsets[best]))
    if stop - start < 4:
        return line
    return _through_ridge(
        padded[start:stop], positions[best, start:stop], test_times[start:stop], train_times
    )


def _positions(times: NDArray, grid: NDArray) -> NDArray[np.intp]:
    """The nearest index on `grid`: -1 before it, and its length after it."""
    gap = (grid[-1] - grid[0]) / (len(grid) - 1) if len(grid) > 1 else 0.1
    extended = np.concatenate([[grid[0] - gap], grid, [grid[-1] + gap]])
    return np.interp(times, extended, np.arange(len(extended)) + 0.5).astype(np.intp) - 1


def _through_ridge(padded: Floats, positions: NDArray, test_times: NDArray, train_times: NDArray) -> Line:
    """Fit a line to the crest of the gains beside a rough one, to a fraction of a sample."""
    beside = (positions[:, None] + np.arange(-1, 2)).clip(0, len(train_times) - 1)
    gains = np.take_along_axis(padded, beside + 1, axis=1)
    weights = np.exp(8 * (gains - gains.max(axis=1, keepdims=True)))
    crest = (weights * train_times[beside]).sum(axis=1) / weights.sum(axis=1)
    trust = np.maximum(gains.max(axis=1), 0) + 1e-3
    trust /= trust.sum()
    x, y = test_times - trust @ test_times, trust @ crest
    speed = float(np.clip((trust * x) @ (crest - y) / ((trust * x) @ x), SPEEDS[0], SPEEDS[-1]))
    return Line(speed, float(y - speed * (trust @ test_times)))
