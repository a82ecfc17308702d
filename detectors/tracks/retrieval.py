"""Keys under which tracks of one event lie close together, whatever the camera.

A key is a bag of small descriptors, each of one object or pair at one moment, so the order of the objects
does not matter and a missing object or stretch of time costs only its share. Descriptors are measured in
tolerances and embedded as random Fourier features, whose inner products fall off as a Gaussian does.
"""

from functools import cache

import numpy as np

from detectors.tracks.pairing import MIN_OVERLAP
from detectors.tracks.record import PIXELS, Tracks

KEY_SIZE = 256
# A key covers this many frames, and describes every few of them.
WINDOW, STRIDE = 32, 2
# Velocities are taken over this many frames before and after.
BASELINE = 3
# A lone object is described by this many steps in a row.
STEPS = 6

# Tolerances: what tracking error and a tilted camera do to each quantity.
FRAMES = 2.0
POSITION = 3 / PIXELS
SHARE_OF_SPEED = 0.21
LOG_TIME = 0.3
LOG_SIZE = 0.4
IMPACT_FRAMES = 0.35
# An impact changes a velocity by at least this many standard errors.
MIN_IMPACT = 4.0
MIN_IMPACTS = 3


def keys(tracks: Tracks, query: bool) -> np.ndarray:
    """(key, `KEY_SIZE`) float32 unit vectors. Search with each query key, and pool the neighbours."""
    if len(tracks.radii) < MIN_OVERLAP:
        return np.empty((0, KEY_SIZE), np.float32)
    centres = tracks.centres.astype(float) @ [1, 1j]
    radii, errors = tracks.radii.astype(float), tracks.errors.astype(float)
    moments = _pairs(centres, radii) if centres.shape[1] > 1 else _steps(centres)
    impacts = _impacts(centres, errors)
    bags = [(0, _places(centres)), (1, _timed(moments)), (2, impacts)]
    last = max(len(centres) - WINDOW, 0)
    for start in np.linspace(0, last, 1 + -(-last * (2 if query else 1) // WINDOW)):
        bags.append((3, moments[(moments[:, 0] >= start) & (moments[:, 0] < start + WINDOW), 1:]))
    found = [_embed(kind, bag) for kind, bag in bags if len(bag)]
    return np.array(found, np.float32).reshape(-1, KEY_SIZE)


def _embed(kind: int, bag: np.ndarray) -> np.ndarray:
    phases = bag.astype(np.float32) @ _frequencies(kind, bag.shape[1])
    key = np.concatenate([np.cos(phases).sum(0), np.sin(phases).sum(0)])
    return key / np.linalg.norm(key)


@cache
def _frequencies(kind: int, size: int) -> np.ndarray:
    # Stored keys must stay valid, and only the legacy generator's stream is the same in every numpy.
    return np.random.RandomState([kind, size]).standard_normal((size, KEY_SIZE // 2)).astype(np.float32)


def _rows(*columns: np.ndarray) -> np.ndarray:
    rows = np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, len(columns))
    return rows[np.isfinite(rows).all(1)]


def _timed(moments: np.ndarray) -> np.ndarray:
    early = moments[moments[:, 0] < WINDOW]
    return np.column_stack([early[:, 0] / FRAMES, early[:, 1:]])


def _places(centres: np.ndarray) -> np.ndarray:
    """Where objects are, and when: for an unmoved camera."""
    time = np.arange(0, min(len(centres), WINDOW), STRIDE)
    return _rows(time[:, None] / FRAMES, centres[time].real / POSITION, centres[time].imag / POSITION)


def _pairs(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The frame, then how two objects move along and across the line between them, and their sizes."""
    time = np.arange(BASELINE, len(centres) - BASELINE, STRIDE)[:, None]
    a, b = np.nonzero(~np.eye(centres.shape[1], dtype=bool))
    apart = centres[time, b] - centres[time, a]
    gap = np.abs(apart) + 1e-6
    moves = [
        (centres[time + BASELINE, o] - centres[time - BASELINE, o]) * apart.conj() * (1 / gap) for o in (a, b)
    ]
    speed = np.abs(moves[0]) + np.abs(moves[1]) + 0.5 / PIXELS
    first, second = (move * (1 / speed / SHARE_OF_SPEED) for move in moves)
    mirror = np.array([1, -1])[:, None, None]
    return _rows(
        time,
        first.real,
        second.real,
        mirror * first.imag,
        mirror * second.imag,
        np.log(gap / speed) / LOG_TIME,
        np.log(gap / (radii[time, a] + radii[time, b])) / LOG_SIZE,
        np.log(radii[time, a] / radii[time, b]) / LOG_SIZE,
    )


def _steps(centres: np.ndarray) -> np.ndarray:
    """The frame, then the relative lengths of a lone object's next few steps."""
    steps = np.abs(np.diff(centres[:, 0]))
    runs = np.lib.stride_tricks.sliding_window_view(steps, STEPS)
    shares = runs / (np.linalg.norm(runs, axis=1, keepdims=True) + 0.5 / PIXELS)
    return _rows(np.arange(len(runs)), *(shares.T / SHARE_OF_SPEED))


def _impacts(centres: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """When each object's velocity jumps, which is the same from every viewpoint."""
    rows = []
    for path, error in zip(centres[:WINDOW].T, errors[:WINDOW].T, strict=True):
        kicks = np.diff(path, 2)
        if not (known := np.isfinite(kicks)).any():
            continue
        kicks -= np.median(kicks[known].real) + 1j * np.median(kicks[known].imag)
        size = np.pad(np.nan_to_num(np.abs(kicks)), 1)
        before, peak, after = size[:-2], size[1:-1], size[2:]
        total = before + peak + after
        least = np.maximum(MIN_IMPACT * np.sqrt(6) * error[1:-1] + 0.3 / PIXELS, 0.2 * total.max())
        at = np.flatnonzero((peak > before) & (peak >= after) & (total > least))
        times = (at + 1 + (after - before)[at] / total[at]) / IMPACT_FRAMES
        rows += [(time, -9.0) for time in times]
        rows += [(time, later) for index, time in enumerate(times) for later in times[index + 1 : index + 3]]
    return np.array(rows if len(rows) >= MIN_IMPACTS else []).reshape(-1, 2)
