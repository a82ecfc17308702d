"""A test clip's tracks laid beside a train clip's, under one proposal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.compiled import array, compiled_for
from lineage_audit.detectors.tracks.record import PIXELS, Tracks

MIN_ERROR = 0.025 / PIXELS
UNMATCHED = -1


def table_of(clips: Sequence[Tracks]) -> np.ndarray:
    """(clip, object, frame, [x, y, radius, error]), padded with NaN."""
    frames, objects = map(max, zip(*(clip.radii.shape for clip in clips), strict=True))
    table = np.full((len(clips), objects, frames, 4), np.nan)
    for rows, clip in zip(table, clips, strict=True):
        rows[: len(clip.rows), : len(clip.radii)] = clip.rows
    return table


class Paired(NamedTuple):
    """The first axis is the matched object."""

    objects: np.ndarray
    """Its number in the test clip."""
    points: np.ndarray
    """(object, [u, v, x, y], frame): its centres in train, then in test."""
    weights: np.ndarray
    """(object, frame) one over the variance of their difference; zero where either is unseen."""
    errors: np.ndarray
    """Typical of one frame."""
    middles: np.ndarray
    """(object, [u, v, x, y]) weighted means, as are the rest."""
    excess: np.ndarray
    """The test clip's error less the train clip's."""
    radii: np.ndarray
    """In the test clip."""
    log_ratios: np.ndarray
    """Of the test radius to the train radius."""


@compiled_for(array("f8", 3), array("f8", 3), 0, array("i8", 1))
def pair(test: np.ndarray, train: np.ndarray, offset: int, partners: np.ndarray) -> Paired:
    """From one table for each clip."""
    most, frames, _ = test.shape
    objects, points, weights = np.empty(most, np.int64), np.zeros((most, 4, frames)), np.zeros((most, frames))
    middles, means = np.zeros((most, 4)), np.zeros((4, most))
    count = 0
    for own in range(most):
        total, seen = 0.0, 0
        for time in range(
            max(0, -offset), min(frames, train.shape[1] - offset) * (partners[own] != UNMATCHED)
        ):
            ours, theirs = test[own, time], train[partners[own], time + offset]
            ratio = ours[2] / theirs[2]
            weight = 1 / (ours[3] ** 2 + (ratio * theirs[3]) ** 2 + MIN_ERROR**2)
            if not (weight > 0 and ratio > 0):
                continue
            weights[count, time], total, seen = weight, total + weight, seen + 1
            for axis in range(4):
                points[count, axis, time] = theirs[axis] if axis < 2 else ours[axis - 2]
                middles[count, axis] += weight * points[count, axis, time]
            means[1, count] += weight * (ours[3] - ratio * theirs[3])
            means[2, count] += weight * ours[2]
            means[3, count] += weight * math.log(ratio)
        if seen:
            for part in range(4):
                middles[count, part] /= total
                means[part, count] /= total
            objects[count], means[0, count] = own, math.sqrt(seen / max(total, 1))
            count += 1
    return Paired(objects[:count], points, weights, means[0], middles, means[1], means[2], means[3])
