"""Describes a track by as few numbers as its precision justifies: a start, a velocity and some changes."""

from typing import NamedTuple

import numpy as np

KNOTS_PER_FRAME = 4
# The fall in chi-squared that earns a change its place. Noise alone seldom gives more than 15.
MIN_GAIN = 25.0
FRAMES_PER_CHANGE = 3
MAX_CHANGES = 14


# A speed, in errors per frame, below which an object has no clear heading.
SLOW = 0.5


class Description(NamedTuple):
    curves: np.ndarray
    """(object, frame, term): a constant, time in frames, then sudden changes of velocity or a steady
    acceleration, most telling first. Terms that an object does not need are zero."""
    headings: np.ndarray
    """(object, frame, xy) unit direction of motion; shorter where the object hardly moves."""


def describe(centres: np.ndarray, errors: np.ndarray) -> Description:
    """Find curves whose sums follow the (frame, object, xy) centres to within their errors."""
    frames, objects = errors.shape
    time = np.arange(frames) - (frames - 1) / 2
    knots = np.arange(time[0] + 0.5, time[-1], 1 / KNOTS_PER_FRAME)
    changes = np.column_stack([time**2 / frames, np.abs(time[:, None] - knots) / 2])
    curves = np.column_stack([np.ones(frames), time, changes])

    weights = np.nan_to_num(1 / errors.T)[..., None]
    left, options = np.nan_to_num(centres.swapaxes(0, 1)) * weights, curves * weights
    terms = []
    each = np.arange(objects)
    for step in range(2 + min(frames // FRAMES_PER_CHANGE, MAX_CHANGES)):
        norms = np.einsum("otk,otk->ok", options, options) + 1e-6
        gains = ((left.swapaxes(1, 2) @ options) ** 2).sum(1) / norms
        best = gains.argmax(1) if step >= 2 else np.full(objects, step)
        wanted = (gains[each, best] > MIN_GAIN) | (step < 2)
        if not wanted.any():
            break
        terms.append(curves.T[best] * wanted[:, None])
        unit = (options[each, :, best] * (wanted / np.sqrt(norms[each, best]))[:, None])[..., None]
        left = left - unit @ (unit.swapaxes(1, 2) @ left)
        options = options - unit @ (unit.swapaxes(1, 2) @ options)
    chosen = np.stack(terms, -1)
    fit = np.linalg.pinv(chosen * weights) @ (np.nan_to_num(centres.swapaxes(0, 1)) * weights)
    velocity = np.gradient(chosen @ fit, axis=1)
    speed = np.linalg.norm(velocity, axis=-1, keepdims=True)
    return Description(chosen, velocity / np.hypot(speed, SLOW / (weights.mean(1, keepdims=True) + 1e-9)))
