"""A few numbers for each step between samples, which say how things move and not what they look like."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, calmed, dots, flat, gaussian_weights, middles, soften
from lineage_audit.detectors.fingerprint import MAP_SIDE, Fingerprint

# Flow is read on cells of twice the size.
HALF = MAP_SIDE // 2
_SLOPE = np.array(np.gradient(np.eye(MAP_SIDE), axis=0), np.float32)
_BLUR = gaussian_weights(2 * middles(HALF), MAP_SIDE, 1.2)
# Grey levels by which compression alone moves a cell.
NOISE = 0.7


def cues(view: Fingerprint) -> Floats:
    """(samples - 1, cue). None of them changes if the picture is mirrored."""
    maps = [calmed(held.astype(np.float32), NOISE) for held in (view.grey, view.edges)]
    changes = [np.diff(each, axis=0) for each in maps]
    columns = [column for change in changes for column in _of_change(flat(change))]
    return np.stack([*columns, *_of_flow(maps, changes)], axis=1, dtype=np.float32)


def _of_change(change: Floats) -> list[Floats]:
    """How much changes, whether it keeps to its direction and its place, and where it lies."""
    soft = soften(change, NOISE)
    size, power = np.abs(soft), np.square(change)
    total, (rows, columns) = power.sum(axis=1) + 1, _places(MAP_SIDE)
    height, width = power @ rows / total, power @ columns / total
    return [
        np.log(total) / 2,
        np.log(dots(soft, soft) + 1),
        np.log(size.sum(axis=1) + 1),
        *_echoes(soft, (1, 2, 4), floor=1),
        *_echoes(change, (1, 2, 3, 6), floor=1),
        *_echoes(size - size.mean(axis=1, keepdims=True), (1, 3, 8), floor=1),
        height,
        np.sqrt(np.abs(power @ rows**2 / total - height**2)),
        np.sqrt(np.abs(power @ columns**2 / total - width**2)),
    ]


def _of_flow(maps: list[Floats], changes: list[Floats]) -> list[Floats]:
    """How fast the moving cells go, and which way. Unlike change, that does not depend on their texture."""
    sums = np.zeros((6, *changes[0].shape), np.float32)
    for each, change in zip(maps, changes, strict=True):
        x, y = slopes(each[1:] - np.float32(0.5) * change)
        for total, (a, b) in zip(
            sums, [(x, x), (y, y), (x, y), (x, change), (y, change), (change, change)], strict=True
        ):
            total += a * b
    # Lucas and Kanade's flow, in cells a step, damped where there are no slopes to go by.
    xx, yy, xy, xt, yt, tt = (_BLUR @ across(sums, _BLUR)).reshape(6, len(changes[0]), -1)
    damping = 0.03 * (xx + yy) + 2
    xx, yy = xx + damping, yy + damping
    scale = 1 / (xx * yy - xy * xy)
    u, v = (xy * yt - yy * xt) * scale, (xy * xt - xx * yt) * scale
    weights = np.sqrt(tt)
    weights /= weights.sum(axis=1, keepdims=True) + 0.25
    y, x = (place - (weights @ place)[:, None] for place in _places(HALF))
    speed = dots(weights, np.sqrt(u * u + v * v)) + 2e-3
    whole = np.stack(
        [dots(weights, each) for each in (u, v, 2 * (u * x + v * y), 2 * (v * x - u * y))], axis=1
    )
    sideways, down, outwards, around = (whole / speed[:, None]).T
    return [
        np.log(speed),
        np.log(dots(whole, whole) + 1e-5) / 2,
        np.log(dots(weights, tt / (xx + yy)) + 1e-5) / 2,
        np.arcsinh(whole[:, 1] * 30),
        np.abs(sideways),
        down,
        outwards,
        np.abs(around),
        *_echoes(whole, (1, 2, 4), floor=3e-3),
        *_echoes(np.hstack([u * weights, v * weights]), (1, 3), floor=3e-4),
    ]


@cache
def _places(side: int) -> Floats:
    """(2, cells) how far down and across each cell of a map lies, from -1 to 1."""
    return np.indices((side, side), np.float32).reshape(2, -1) * (2 / (side - 1)) - 1


def slopes(maps: Floats) -> tuple[Floats, Floats]:
    """Across and down, in levels a cell."""
    return across(maps, _SLOPE), _SLOPE @ maps


def across(maps: Floats, weights: Floats) -> Floats:
    """`weights` applied along each row of the maps."""
    return (maps.reshape(-1, MAP_SIDE) @ weights.T).reshape(*maps.shape[:-1], -1)


def _echoes(rows: Floats, lags: tuple[int, ...], floor: float) -> list[NDArray]:
    """For each lag, the cosine between the rows that far apart around each row. Short rows fade out."""
    rows = rows / np.sqrt(dots(rows, rows) + floor**2)[:, None]
    places, echoes = np.arange(len(rows)), []
    for lag in lags:
        lag = min(lag, len(rows) - 1)
        echoes.append(dots(rows[lag:], rows[: len(rows) - lag]).take(places - lag // 2, mode="clip"))
    return echoes
