"""Array steps that the detectors share for comparing how frames change."""

import math
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# What a perfect correlation counts as, so that it has a finite strength.
_PERFECT = 0.998


def unit(rows: NDArray, floor: float = 1e-6) -> Floats:
    """Flatten, centre and scale each row to length one. Rows about as short as `floor` fade out."""
    rows = flat(rows).astype(np.float32, copy=False)
    rows = rows - (rows @ _averaging(rows.shape[1]))[:, None]
    rows *= (1 / np.sqrt(dots(rows, rows) + floor**2))[:, None]
    return rows


@lru_cache
def _averaging(size: int) -> Floats:
    """A product with this is a mean, in a fraction of the time that numpy's takes along short rows."""
    return np.full(size, 1 / size, np.float32)


def flat(maps: NDArray) -> NDArray:
    return maps.reshape(len(maps), maps.size // len(maps) if maps.size else 1)


def halved(maps: Floats) -> Floats:
    """(n, side, side) maps, summed over squares of four cells."""
    rows = maps[:, ::2] + maps[:, 1::2]
    return rows[..., ::2] + rows[..., 1::2]


def dots(a: Floats, b: Floats) -> Floats:
    """Row by row."""
    return np.vecdot(a, b)


def soften(differences: Floats, noise: float) -> Floats:
    """A signed square root, so that no bright object outvotes the rest; linear below `noise`."""
    scale = np.abs(differences)
    scale += noise
    return np.divide(differences, np.sqrt(scale, out=scale), out=scale)


def calmed(maps: Floats, noise: float) -> Floats:
    """Hold still the cells that vary only by `noise`. They are many, and would drown a small motion."""
    mean = (_averaging(len(maps)) @ flat(maps)).reshape(maps.shape[1:])
    swings = maps - mean
    power = np.square(np.einsum("ijk,ijk->jk", swings, swings) / np.float32(len(maps)))
    swings *= power / (power + np.float32(noise**4))
    swings += mean
    return swings


def gaussian_weights(centres: NDArray, size: int, sigma: NDArray | float) -> Floats:
    """(..., size) weights that read a row of `size` cells at each centre. All lengths are in cells."""
    distances = np.square((middles(size) - centres[..., None]) / sigma, dtype=np.float32)
    # Denormal numbers would slow every product that these weights enter, so the tails stop at 1e-9.
    weights = np.exp(-0.5 * np.minimum(distances, 42, out=distances))
    return weights / (weights @ ones(size))[..., None]


@lru_cache(maxsize=256)
def middles(size: int) -> Floats:
    """Of a row of cells."""
    return np.arange(size, dtype=np.float32) + 0.5


@lru_cache(maxsize=256)
def ones(size: int) -> Floats:
    return np.ones(size, np.float32)


def detail(maps: Floats) -> Floats:
    """(n, side, side) maps less their blur. Broad shapes are what unrelated clips have in common."""
    down, across = _blur(side := maps.shape[-1])
    return maps - down @ (maps.reshape(-1, side) @ across).reshape(maps.shape)


@cache
def _blur(side: int) -> tuple[Floats, Floats]:
    weights = gaussian_weights(np.arange(side) + 0.5, side, 1.5)
    return weights, weights.T.copy()


def looks_of(maps: Floats) -> Floats:
    """Pictures as unit vectors, in which a bold logo counts for little more than a faint scene."""
    return unit(soften(detail(maps), noise=2), floor=3)


def segment_means(rows: NDArray, count: int) -> Floats:
    """Average (n, d) rows over `count` equal stretches, whether n is larger or smaller than that."""
    return (_overlaps(len(rows), count) @ rows).astype(np.float32, copy=False)


def at_places(rows: Floats, places: NDArray) -> Floats:
    """(n, d) rows, read between the rows. Places past either end read that end."""
    before = places.clip(0, len(rows) - 1).astype(np.intp)
    shares = (places - before).clip(0, 1).astype(np.float32)[:, None]
    return rows[before] * (1 - shares) + rows[np.minimum(before + 1, len(rows) - 1)] * shares


def trend(rows: Floats, sigma: float) -> Floats:
    """The running mean of (n, d) rows. Its reach is in rows."""
    return _running_mean(len(rows), round(sigma, 1)) @ rows


def less_trend(rows: Floats, sigma: float) -> Floats:
    return rows - trend(rows, sigma)


@lru_cache(maxsize=64)
def _running_mean(rows: int, sigma: float) -> Floats:
    return gaussian_weights(np.arange(rows) + 0.5, rows, sigma)


def block_means(pictures: Floats, side: float) -> Floats:
    """Average (n, rows, columns) pictures over blocks of about `side` cells each way."""
    down, across = (_overlaps(size, max(1, round(size / side))) for size in pictures.shape[1:])
    return down @ pictures @ across.T


@lru_cache(maxsize=64)
def _overlaps(rows: int, count: int) -> Floats:
    """(count, rows) the share of each stretch that lies in each row."""
    covered = (np.linspace(0, rows, count + 1)[:, None] - np.arange(rows)).clip(0, 1)
    return (np.diff(covered, axis=0) * (count / rows)).astype(np.float32)


def fisher(correlation: NDArray | float) -> NDArray:
    """Fisher's z: in proportion to a weak correlation, yet it tells 0.99 from 0.9."""
    return np.arctanh(_PERFECT * np.minimum(correlation, 1))


def strength(correlation: float, steps: float) -> float:
    """`fisher` of one correlation, times the root of the steps that it is over."""
    return math.atanh(_PERFECT * min(correlation, 1)) * math.sqrt(steps)


def by_part(products: Floats, weights: Floats, count: int) -> list[float]:
    """The correlation within each of `count` consecutive parts that hold equal weight."""
    sums = np.zeros((2, len(products) + 1))
    sums[0, 1:], sums[1, 1:] = weights + 1e-6, products
    held, totals = sums.cumsum(axis=1)
    part = float(held[-1]) / count
    ends = np.interp([number * part for number in range(count + 1)], held, totals)
    return [(b - a) / part for a, b in pairwise(ends.tolist())]
