"""Array steps that the detectors share for comparing how frames change."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def unit(rows: NDArray, floor: float = 1e-6) -> Floats:
    """Flatten, centre and scale each row to length one. Rows about as short as `floor` fade out."""
    rows = flat(rows).astype(np.float32, copy=False)
    rows = rows - rows.sum(axis=1, keepdims=True) / np.float32(rows.shape[1])
    rows /= np.sqrt(dots(rows, rows) + np.float32(floor**2))[:, None]
    return rows


def flat(maps: NDArray) -> NDArray:
    return maps.reshape(len(maps), maps[:1].size or 1)


def halved(maps: Floats) -> Floats:
    """(n, side, side) maps, summed over squares of four cells."""
    rows = maps[:, ::2] + maps[:, 1::2]
    return rows[..., ::2] + rows[..., 1::2]


def dots(a: Floats, b: Floats) -> Floats:
    """Row by row."""
    return np.einsum("ij,ij->i", a, b)


def soften(differences: Floats, noise: float) -> Floats:
    """A signed square root, so that no bright object outvotes the rest; linear below `noise`."""
    scale = np.abs(differences)
    scale += noise
    return np.divide(differences, np.sqrt(scale, out=scale), out=scale)


def calmed(maps: Floats, noise: float) -> Floats:
    """Hold still the cells that vary only by `noise`. They are many, and would drown a small motion."""
    mean = maps.mean(axis=0)
    swings = maps - mean
    power = np.square(np.einsum("ijk,ijk->jk", swings, swings) / np.float32(len(maps)))
    swings *= power / (power + np.float32(noise**4))
    swings += mean
    return swings


def gaussian_weights(centres: NDArray, size: int, sigma: NDArray | float) -> Floats:
    """(..., size) weights that read a row of `size` cells at each centre. All lengths are in cells."""
    weights = np.exp(-0.5 * ((np.arange(size) + 0.5 - centres[..., None]) / sigma) ** 2)
    # Denormal numbers would slow every product that these weights enter.
    weights[weights < 1e-6] = 0
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


def detail(maps: Floats) -> Floats:
    """(n, side, side) maps less their blur. Broad shapes are what unrelated clips have in common."""
    blur = _blur(maps.shape[-1])
    return maps - blur @ maps @ blur.T


@cache
def _blur(side: int) -> Floats:
    return gaussian_weights(np.arange(side) + 0.5, side, 1.5)


def looks_of(maps: Floats) -> Floats:
    """Pictures as unit vectors, in which a bold logo counts for little more than a faint scene."""
    return unit(soften(detail(maps), noise=2), floor=3)


def segment_means(rows: NDArray, count: int) -> Floats:
    """Average (n, d) rows over `count` equal stretches, whether n is larger or smaller than that."""
    return (_overlaps(len(rows), count) @ rows).astype(np.float32, copy=False)


@lru_cache(maxsize=64)
def _overlaps(rows: int, count: int) -> Floats:
    """(count, rows) the share of each stretch that lies in each row."""
    covered = (np.linspace(0, rows, count + 1)[:, None] - np.arange(rows)).clip(0, 1)
    return (np.diff(covered, axis=0) * (count / rows)).astype(np.float32)


def strength(correlation: NDArray | float, steps: NDArray | float) -> NDArray:
    """Fisher's z: in proportion to a weak correlation, yet it tells 0.99 from 0.9."""
    return np.arctanh(0.998 * np.minimum(correlation, 1)) * np.sqrt(steps)


def by_part(products: Floats, weights: Floats, count: int) -> NDArray:
    """The correlation within each of `count` consecutive parts that hold equal weight."""
    held = np.append(0, (weights + 1e-6).cumsum())
    totals = np.interp(np.linspace(0, held[-1], count + 1), held, np.append(0, products.cumsum()))
    return np.diff(totals) * count / held[-1]
