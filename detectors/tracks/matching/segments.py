"""Describes a track by as few numbers as its precision justifies: a start, a velocity and some changes."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.compiled import array, compiled_for

KNOTS_PER_FRAME = 4
# The fall in chi-squared that earns a change its place. Noise alone seldom gives more than 15.
MIN_GAIN = 25.0
FRAMES_PER_CHANGE = 3
MAX_CHANGES = 14
# A speed, in errors per frame, below which an object has no clear heading.
SLOW = 0.5


class Description(NamedTuple):
    curves: np.ndarray
    """(object, term, frame): a constant, time in frames, then sudden changes of velocity or a steady
    acceleration, most telling first."""
    counts: np.ndarray
    """(object,) how many of the terms each needs."""
    headings: np.ndarray
    """(object, frame) x + iy: the unit direction of motion; shorter where the object hardly moves."""


def describe(table: np.ndarray, least_error: float) -> Description:
    """Find curves whose sums follow a table's centres to within their errors."""
    objects, frames, _ = table.shape
    curves = _curves(frames)
    weights = 1 / np.hypot(table[..., 3], least_error)
    centres = table[..., 0] + 1j * table[..., 1]
    unseen = ~np.isfinite(weights + centres)
    weights[unseen] = centres[unseen] = 0
    most = 2 + min(frames // FRAMES_PER_CHANGE, MAX_CHANGES)
    chosen, counts = np.zeros((objects, most), int), np.empty(objects, int)
    for own in range(objects):
        counts[own] = _choose(curves * weights[own], centres[own] * weights[own], chosen[own])
    terms = curves[chosen] * (np.arange(most) < counts[:, None])[..., None]

    weighted = terms * weights[:, None]
    normal = weighted @ weighted.swapaxes(1, 2) + 1e-6 * np.eye(most)
    fit = np.linalg.solve(normal, weighted @ (centres * weights)[..., None])
    velocity = np.gradient((fit * terms).sum(1), axis=1)
    headings = velocity / np.hypot(np.abs(velocity), SLOW / (weights.mean(1, keepdims=True) + 1e-9))
    return Description(terms, counts, headings)


@lru_cache(maxsize=8)
def _curves(frames: int) -> np.ndarray:
    """(curve, frame)"""
    time = np.arange(frames) - (frames - 1) / 2
    knots = np.arange(time[0] + 0.5, time[-1], 1 / KNOTS_PER_FRAME)
    return np.vstack([np.ones(frames), time, time**2 / frames, np.abs(time - knots[:, None]) / 2])


@compiled_for(array("f8", 2), array("c16", 1), array("i8", 1))
def _choose(options: np.ndarray, left: np.ndarray, chosen: np.ndarray) -> int:
    """Take the first two options, then whichever explains most of what is left. Returns how many."""
    frames = len(left)
    x, y, unit = left.real.copy(), left.imag.copy(), np.zeros(frames)
    for step in range(len(chosen)):
        most, length = -1.0, 1.0
        for index, option in enumerate(options):
            shared = across = down = 0.0
            for time in range(frames):
                shared += option[time] * unit[time]
            norm = 1e-6
            for time in range(frames):
                option[time] -= shared * unit[time]
                norm += option[time] ** 2
                across, down = across + option[time] * x[time], down + option[time] * y[time]
            gain = (across**2 + down**2) / norm
            if index == step if step < 2 else gain > most:
                chosen[step], most, length = index, gain, math.sqrt(norm)
        if step >= 2 and not most > MIN_GAIN:
            return step
        for time in range(frames):
            unit[time] = options[chosen[step], time] / length
    return len(chosen)
