"""How two tracks of the same event differ: errors that persist, drift and lag, beside those of each frame."""

import math
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.compiled import compiled
from lineage_audit.detectors.tracks.matching.cameras import PRODUCTS, X, Y, factorise, fill_products
from lineage_audit.detectors.tracks.matching.paired import Paired
from lineage_audit.detectors.tracks.matching.segments import Description


class Noise(NamedTuple):
    """One possibility for the quality of a pair of tracks."""

    odds: float
    scale: float
    """Factor on the tracker's own errors."""
    lag: float
    """By how many errors an object trails the true one, as it does in heavily compressed video."""
    offset: float
    """How far off centre an object is throughout, as a share of its radius: a shadow, an uneven shape."""


NOISES = (
    Noise(0.4, 1.0, 0.5, 0.006),
    Noise(0.2, 1.7, 1.2, 0.015),
    Noise(0.3, 2.7, 3.3, 0.02),
    Noise(0.1, 3.3, 1.0, 0.12),
)
# Errors drift as an object crosses the background. The size of each of the slowest waves, in errors:
DRIFT = np.array([0.5, 0.3, 0.3, 0.7, 0.7, 0.7, 0.55, 0.55])
# Frames that are worse than the rest also drift more, by this power of their errors.
DRIFT_POWER = 0.7
# Disagreement too brief for the test track's own description to show is mostly noise, and counts this little.
JITTER_WEIGHT = 0.02
# Generous bounds on a position and a velocity, in picture sides and frames.
WIDE_POSITION, WIDE_VELOCITY = 1.0, 0.1


class Whitened(NamedTuple):
    """Paired tracks with slow errors allowed for."""

    sums: np.ndarray
    """(9, 9) for the camera models."""
    pins: np.ndarray
    """(object, term) one over the standard error of each term of the test tracks' description."""
    terms: np.ndarray
    """(object, term) x + iy: the value of each, in standard errors."""


def slow_waves(frames: int) -> np.ndarray:
    """(wave, frame)"""
    return np.cos(np.pi * np.outer(np.arange(len(DRIFT)), (np.arange(frames) + 0.5) / frames))


@compiled
def whiten(paired: Paired, description: Description, waves: np.ndarray, noise: np.ndarray) -> Whitened:
    """`noise` holds the numbers of a `Noise`."""
    scale, lag, offset = noise[1], noise[2], noise[3]
    slow, (_, most, frames) = len(DRIFT), description.curves.shape
    sums, pins = np.zeros((PRODUCTS, PRODUCTS)), np.ones((len(paired.objects), most))
    terms = np.zeros(pins.shape, np.complex128)
    columns = np.empty((slow + most + PRODUCTS, frames))
    gram = np.empty((len(columns), len(columns)))
    roots, drifts = np.empty(frames), np.empty(frames)
    for index, own in enumerate(paired.objects):
        known, error = slow + description.counts[own], paired.errors[index]
        # A video's first frame is coded on its own, so the lag builds up over the next few.
        unbuilt = 1.0
        for time in range(frames):
            root = math.sqrt(paired.weights[index, time])
            roots[time] = root / scale
            drifts[time] = roots[time] * min(1 / (root * error + 1e-9), 3) ** DRIFT_POWER
            late = lag * paired.excess[index] * (1 - unbuilt) * description.headings[own, time]
            at, unbuilt = paired.points[index], unbuilt / 2
            x, y = at[2, time] + late.real, at[3, time] + late.imag
            fill_products(columns, known, time, at[0, time], at[1, time], x, y, roots[time])
        for row in range(known):
            curve = waves[row] if row < slow else description.curves[own, row - slow]
            weight = drifts if row < slow else roots
            for time in range(frames):
                columns[row, time] = curve[time] * weight[time]
        _gram(columns, known + PRODUCTS, gram)

        gram[0, 0] += 1 / ((scale * error * DRIFT[0]) ** 2 + (offset * paired.radii[index]) ** 2)
        for row in range(1, known):
            wide = WIDE_POSITION if row == slow else WIDE_VELOCITY
            gram[row, row] += 1 / (scale * error * DRIFT[row] if row < slow else wide) ** 2
        # A Cholesky factor takes the columns out in turn: the drift first, then each term of the description.
        factorise(gram, known + PRODUCTS, known)
        for term in range(slow, known):
            pins[index, term - slow] = gram[term, term]
            terms[index, term - slow] = complex(gram[known + X, term], gram[known + Y, term])
        for a in range(PRODUCTS):
            for b in range(a + 1):
                total = JITTER_WEIGHT * gram[known + a, known + b]
                for term in range(slow, known):
                    total += gram[known + a, term] * gram[known + b, term]
                sums[a, b] = sums[b, a] = sums[a, b] + total
    return Whitened(sums, pins, terms)


@compiled
def _gram(columns: np.ndarray, count: int, gram: np.ndarray) -> None:
    for a in range(count):
        for b in range(a + 1):
            total = 0.0
            for time in range(columns.shape[1]):
                total += columns[a, time] * columns[b, time]
            gram[a, b] = total
