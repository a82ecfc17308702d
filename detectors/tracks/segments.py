"""Describes a track by as few numbers as its precision justifies: a start, a velocity and some changes."""

import numpy as np

KNOTS_PER_FRAME = 4
# The fall in chi-squared that earns a change its place. Noise alone seldom gives more than 15.
MIN_GAIN = 25.0
FRAMES_PER_CHANGE = 3
MAX_CHANGES = 14


def describe(centres: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(object, frame, term) curves whose sums follow (frame, object, xy) centres within their errors.

    The terms are a constant, time in frames, then sudden changes of velocity or a steady acceleration, most
    telling first. Terms that an object does not need are zero.
    """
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
    return np.stack(terms, -1)
