"""How one picture lies on another: turned, mirrored and cropped."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, gaussian_weights
from lineage_audit.detectors.close.placement import Placement
from lineage_audit.detectors.fingerprint import MAP_SIDE

# Both pictures are compared on a grid of this side over the region that they share.
GRID = 12
# Borders are searched in steps of this share of a side.
BORDER_STEP = 0.025
# The least share of a side that a crop keeps: a little under the 70% that is promised.
TIGHTEST_CROP = 0.64


def reader(start: NDArray, stop: NDArray, cells: int, blur: NDArray | float = 0.5) -> Floats:
    """(..., cells, 16) weights that resample the stretch of a map's side between two shares of it."""
    width = (stop - start)[..., None] * MAP_SIDE / cells
    centres = start[..., None] * MAP_SIDE + (np.arange(cells) + 0.5) * width
    return gaussian_weights(centres, MAP_SIDE, np.maximum(blur * width, 0.55)[..., None])


class Axes(NamedTuple):
    """Every way in which one axis of a test picture may lie on the train picture's."""

    borders: NDArray
    """(options, 2) where the test picture starts and stops, as shares of the train picture's side."""
    readers: Floats
    """(2, options, GRID, 16) for test and train."""
    products: Floats
    """(3, options, 256) turn Gram matrices of test×train, test×test and train×train into sums on the grid."""


@cache
def _axes() -> Axes:
    cuts = np.arange(-2, round((1 - TIGHTEST_CROP) / BORDER_STEP) + 1) * BORDER_STEP
    kept = np.array([(a, 1 - b) for a in cuts for b in cuts if a + b <= 1 - TIGHTEST_CROP])
    inner = kept[(kept[:, 0] > -1e-9) & (kept[:, 1] < 1 + 1e-9)]
    # Either side may be the cropped one.
    around = (np.array([0, 1]) - inner[:, :1]) / np.diff(inner)
    borders = np.unique(np.vstack([kept, around]).round(6), axis=0)
    shared = borders.clip(0, 1)
    in_test = (shared - borders[:, :1]) / np.diff(borders)
    # The finer picture is blurred to match the coarser one.
    blur = np.maximum(0.5, 0.55 * GRID / MAP_SIDE / np.minimum(np.diff(shared), np.diff(in_test)))
    test, train = (reader(side[:, 0], side[:, 1], GRID, blur) for side in (in_test, shared))
    # Slopes along the axis locate a picture far more sharply than its levels do.
    ours, theirs = np.diff(test, axis=1), np.diff(train, axis=1)
    products = [a.swapaxes(1, 2) @ b for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))]
    return Axes(borders, np.stack([test, train]), np.stack(products).reshape(3, len(borders), -1))


class Crop(NamedTuple):
    """One of the options of `Axes`, for the rows and for the columns."""

    rows: int
    columns: int

    @staticmethod
    @cache
    def nearest(rows: tuple[float, float], columns: tuple[float, float]) -> "Crop":
        return Crop(*(int(np.abs(_axes().borders - side).sum(axis=1).argmin()) for side in (rows, columns)))

    def distance(self, other: "Crop") -> float:
        """The furthest that a border moves, as a share of a side."""
        return float(np.abs(_axes().borders[list(self)] - _axes().borders[list(other)]).max())

    def placement(self, orientation: int) -> Placement:
        rows, columns = _axes().borders[list(self)].tolist()
        return Placement(orientation, tuple(rows), tuple(columns))

    def of_test(self, maps: Floats) -> Floats:
        """(n, 16, 16) to (n, GRID, GRID)."""
        return self._read(0, maps)

    def of_train(self, maps: Floats) -> Floats:
        return self._read(1, maps)

    def _read(self, side: int, maps: Floats) -> Floats:
        readers = _axes().readers[side]
        narrow = maps.reshape(-1, MAP_SIDE) @ readers[self.columns].T
        return readers[self.rows] @ narrow.reshape(-1, MAP_SIDE, GRID)

    def refined(self, test: Floats, train: Floats, rounds: int) -> "Crop":
        """The crop under which pairs of (n, 16, 16) maps agree best. Each axis is searched in full."""
        rows, columns = self
        for _ in range(rounds):
            columns = _best_columns(test, train, rows)
            rows = _best_columns(test.swapaxes(1, 2), train.swapaxes(1, 2), columns)
        return Crop(rows, columns)


def _best_columns(test: Floats, train: Floats, rows: int) -> int:
    axes = _axes()
    a = (axes.readers[0, rows] @ test).reshape(-1, MAP_SIDE)
    b = (axes.readers[1, rows] @ train).reshape(-1, MAP_SIDE)
    both, ours, theirs = (axes.products @ np.stack([a.T @ b, a.T @ a, b.T @ b]).reshape(3, -1, 1))[..., 0]
    return int((both / np.sqrt(np.abs(ours * theirs) + 1e-9)).argmax())
