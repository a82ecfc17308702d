"""Keys of single frames. None spans a stretch of time, so none depends on a frame rate or a direction."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, detail, flat, gaussian_weights, unit
from lineage_audit.detectors.close.placement import WHOLE, Stretch
from lineage_audit.detectors.fingerprint import MAP_SIDE, Fingerprint
from lineage_audit.detectors.interface import spread

# A frame whose cells spread over fewer grey levels than this is blank.
BLANK = 8
# Cells to a side: fine enough to tell the takes of one scene apart, and coarse enough to bear a wrong crop.
FINE, COARSE = 10, 6
Region = tuple[Stretch, Stretch]
ALL: Region = (WHOLE, WHOLE)


def moments(view: Fingerprint, asking: bool) -> NDArray[np.intp]:
    """The samples to make keys of."""
    samples = spread(view, per_second=1.5, least=8 if asking else 6)
    return samples[np.ptp(flat(view.grey[samples]), axis=1) >= BLANK]


def pictures(maps: NDArray, regions: tuple[Region, ...] = (ALL,), side: int = FINE) -> Floats:
    """(n, 16, 16) maps to (n, regions, dimensions) keys."""
    small = flat(maps).astype(np.float32) @ _projection(regions, side)
    return unit(small.reshape(-1, side**2), floor=1).reshape(len(maps), len(regions), -1)


def departures(maps: NDArray, mean: NDArray, regions: tuple[Region, ...] = (ALL,)) -> Floats:
    """(n, regions, dimensions) keys. Half is the picture, which finds the scene, and half is how it departs
    from the view's `mean` picture, which finds the take."""
    both = np.stack([maps, maps - mean], axis=1).reshape(-1, MAP_SIDE**2).astype(np.float32)
    halves = unit((both @ _projection(regions, COARSE)).reshape(-1, COARSE**2), floor=0.1)
    halves = halves.reshape(len(maps), 2, len(regions), -1).swapaxes(1, 2)
    return halves.reshape(len(maps), len(regions), -1) * np.float32(0.5**0.5)


@lru_cache(maxsize=64)
def _projection(regions: tuple[Region, ...], side: int) -> Floats:
    """(256, regions × side²): crops, shrinks and sharpens a map in one product."""
    basis = np.eye(MAP_SIDE**2, dtype=np.float32).reshape(-1, MAP_SIDE, MAP_SIDE)

    def reader(start: float, stop: float) -> Floats:
        width = (stop - start) * MAP_SIDE / side
        return gaussian_weights(
            start * MAP_SIDE + (np.arange(side) + 0.5) * width, MAP_SIDE, max(width / 2, 0.5)
        )

    return np.hstack([flat(detail(reader(*rows) @ basis @ reader(*columns).T)) for rows, columns in regions])
