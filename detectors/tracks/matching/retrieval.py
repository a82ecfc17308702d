"""Keys under which tracks of one event lie close together, whatever the camera.

A key is a bag of small descriptors, each of one object or pair at one moment, so the order of the objects
does not matter and a missing object or stretch of time costs only its share. Descriptors are measured in
tolerances and embedded as random Fourier features, whose inner products fall off as a Gaussian does.
"""

import math
from functools import cache

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.record import KINDS, MIN_OVERLAP, PIXELS, Tracks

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


def keys(tracks: Tracks, query: bool) -> dict[str, np.ndarray]:
    """By kind, (key, `KEY_SIZE`) float32 unit vectors. Only keys of one kind can be compared."""
    table, frames = tracks.rows, len(tracks.radii)
    if frames < MIN_OVERLAP:
        return {}
    moments = _pairs(table) if len(table) > 1 else _steps(table[0, :, 0] + 1j * table[0, :, 1])
    timed = moments[moments[:, 0] < WINDOW]
    timed[:, 0] /= FRAMES
    last = max(frames - WINDOW, 0)
    gaps = math.ceil(last * (2 if query else 1) / WINDOW)
    starts = [last * number / max(gaps, 1) for number in range(gaps + 1)]
    untimed = [moments[(moments[:, 0] >= start) & (moments[:, 0] < start + WINDOW), 1:] for start in starts]
    found = {}
    for kind, bags in enumerate([[_places(table)], [timed], [_impacts(table)], untimed]):
        if vectors := [_embed(kind, bag) for bag in bags if len(bag)]:
            found[KINDS[kind]] = np.array(vectors)
    return found


def _embed(kind: int, bag: np.ndarray) -> np.ndarray:
    phases, ones = bag.astype(np.float32) @ _frequencies(kind, bag.shape[1]), np.ones(len(bag), np.float32)
    key = np.concatenate([ones @ np.cos(phases), ones @ np.sin(phases)])
    return key / np.sqrt(key @ key)


@cache
def _frequencies(kind: int, size: int) -> np.ndarray:
    # Stored keys must stay valid, and only the legacy generator's stream is the same in every numpy.
    return np.random.RandomState([kind, size]).standard_normal((size, KEY_SIZE // 2)).astype(np.float32)


@compiled
def _places(table: np.ndarray) -> np.ndarray:
    """Where objects are, and when: for an unmoved camera."""
    rows, count = np.empty((len(table) * WINDOW, 3)), 0
    for path in table:
        for time in range(0, min(len(path), WINDOW), STRIDE):
            count += _put(rows[count], (time / FRAMES, path[time, 0] / POSITION, path[time, 1] / POSITION))
    return rows[:count]


@compiled_for(array("f8", 3))
def _pairs(table: np.ndarray) -> np.ndarray:
    """The frame, then how two objects move along and across the line between them, and their sizes."""
    objects, frames, _ = table.shape
    rows, count = np.empty((2 * objects**2 * frames, 8)), 0
    for time in range(BASELINE, frames - BASELINE, STRIDE):
        for a in range(objects):
            for b in range(objects):
                if a == b:
                    continue
                apart = _centre(table[b], time) - _centre(table[a], time)
                gap = abs(apart) + 1e-6
                first = (
                    _centre(table[a], time + BASELINE) - _centre(table[a], time - BASELINE)
                ) * apart.conjugate()
                second = (
                    _centre(table[b], time + BASELINE) - _centre(table[b], time - BASELINE)
                ) * apart.conjugate()
                speed = (abs(first) + abs(second)) / gap + 0.5 / PIXELS
                unit = 1 / (gap * speed * SHARE_OF_SPEED)
                ours, theirs = table[a, time, 2], table[b, time, 2]
                rest = (
                    math.log(gap / speed) / LOG_TIME,
                    math.log(gap / (ours + theirs)) / LOG_SIZE,
                    math.log(ours / theirs) / LOG_SIZE,
                )
                for mirror in (unit, -unit):
                    moves = (unit * first.real, unit * second.real, mirror * first.imag, mirror * second.imag)
                    count += _put(rows[count], (float(time), *moves, *rest))
    return rows[:count]


@compiled
def _centre(path: np.ndarray, time: int) -> complex:
    return complex(path[time, 0], path[time, 1])


@compiled
def _put(row: np.ndarray, values: tuple[float, ...]) -> bool:
    """Whether the row is worth keeping."""
    known = True
    for column, value in enumerate(values):
        row[column] = value
        known &= abs(value) < math.inf
    return known


def _steps(centres: np.ndarray) -> np.ndarray:
    """The frame, then the relative lengths of a lone object's next few steps."""
    runs = np.lib.stride_tricks.sliding_window_view(np.abs(np.diff(centres)), STEPS)
    shares = runs / (np.linalg.norm(runs, axis=1, keepdims=True) + 0.5 / PIXELS)
    rows = np.column_stack([np.arange(len(runs)), shares / SHARE_OF_SPEED])
    return rows[np.isfinite(rows).all(1)]


def _impacts(table: np.ndarray) -> np.ndarray:
    """When each object's velocity jumps, which is the same from every viewpoint."""
    early = table[:, :WINDOW]
    kicks = early[:, 2:, :2] - 2 * early[:, 1:-1, :2] + early[:, :-2, :2]
    rows = _impact_times(table, kicks, np.sort(kicks, axis=1))
    return rows if len(rows) >= MIN_IMPACTS else rows[:0]


@compiled_for(array("f8", 3), array("f8", 3), array("f8", 3))
def _impact_times(table: np.ndarray, kicks: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Each time alone, and with each of the object's next two. `ranked` holds the kicks sorted, NaN last."""
    objects, steps, _ = kicks.shape
    rows, count, sizes = np.empty((3 * objects * steps, 2)), 0, np.zeros(steps + 2)
    for own in range(objects):
        known = 0
        while known < steps and ranked[own, known, 0] < math.inf:
            known += 1
        usual = (_centre(ranked[own], known // 2) + _centre(ranked[own], (known - 1) // 2)) * 0.5
        largest = 0.0
        for step in range(steps):
            size = abs(_centre(kicks[own], step) - usual)
            sizes[step + 1] = size if size < math.inf else 0
        for step in range(steps):
            largest = max(largest, sizes[step] + sizes[step + 1] + sizes[step + 2])
        last = before_last = math.nan
        for step in range(steps):
            before, peak, after = sizes[step], sizes[step + 1], sizes[step + 2]
            total, noise = before + peak + after, math.sqrt(6) * table[own, step + 1, 3]
            if before < peak >= after and total > MIN_IMPACT * noise + 0.3 / PIXELS and total > 0.2 * largest:
                time = (step + 1 + (after - before) / total) / IMPACT_FRAMES
                for row in ((time, -9.0), (last, time), (before_last, time)):
                    count += _put(rows[count], row)
                last, before_last = time, last
    return rows[:count]
