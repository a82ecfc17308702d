"""Where one picture lies on another, and how to read both on one grid."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Alignment, Box, Piece
from lineage_audit.detectors.change import Floats, gaussian_weights, middles

Stretch = tuple[float, float]
"""Start and stop along one side of a picture, as shares of it."""
WHOLE: Stretch = (0.0, 1.0)
WHOLE_PICTURE = np.array([WHOLE, WHOLE])

# The rim of the overlap is left out: it may hold a sliver of a bar, or of the picture around an inset.
RIM = 0.02
_WITHOUT_RIM = np.array([[1 - RIM, RIM], [RIM, 1 - RIM]])
# The blur, in pixels, that any picture has already, and the least that reads one smoothly between pixels.
OWN_BLUR = 0.4
LEAST_BLUR = 0.65
NARROWEST_GRID = 6

# For each orientation, what was done to the train picture: whether it was mirrored, and then its turn.
CHANGES = (
    (False, 0),
    (True, 0),
    (True, 180),
    (False, 180),
    (True, 270),
    (False, 90),
    (False, 270),
    (True, 90),
)


def oriented(pictures: NDArray, orientation: int) -> NDArray:
    """One of the eight ways to turn and mirror (..., height, width) pictures. 0 leaves them, 1 mirrors."""
    pictures = pictures[..., ::-1] if orientation & 1 else pictures
    pictures = pictures[..., ::-1, :] if orientation & 2 else pictures
    return pictures.swapaxes(-1, -2) if orientation & 4 else pictures


class Placement(NamedTuple):
    """Where the test picture, once oriented, lies on the train picture. It may reach beyond it."""

    orientation: int = 0
    rows: Stretch = WHOLE
    columns: Stretch = WHOLE

    @staticmethod
    def joining(ours: NDArray, theirs: NDArray, orientation: int = 0) -> "Placement":
        """The one that lays a box of the oriented test picture on a box of train's. Boxes are (axis, end)."""
        scale = _lengths(theirs) / _lengths(ours)
        rows, columns = (theirs[:, :1] + (WHOLE_PICTURE - ours[:, :1]) * scale).tolist()
        return Placement(orientation, tuple(rows), tuple(columns))

    @staticmethod
    def of(
        alignment: Alignment, ours: NDArray = WHOLE_PICTURE, theirs: NDArray = WHOLE_PICTURE
    ) -> "Placement":
        """Of an alignment whose boxes are shares of these boxes of the upright pictures."""
        orientation = CHANGES.index((alignment.mirrored, alignment.turn))
        test, train = (
            outer[:, :1] + np.reshape(box, (2, 2)).T[::-1] * np.diff(outer)
            for box, outer in ((alignment.test_box, ours), (alignment.train_box, theirs))
        )
        return Placement.joining(
            _mirrored(test, orientation)[:: -1 if orientation & 4 else 1], train, orientation
        )

    def alignment(self, pieces: tuple[Piece, ...], speed: float) -> Alignment:
        """`speed` is negative for a copy that runs backwards."""
        ours, theirs = self.boxes()
        ours = _mirrored(ours[:: -1 if self.orientation & 4 else 1], self.orientation)
        return Alignment(
            pieces, _box(theirs), _box(ours), *CHANGES[self.orientation], round(abs(speed), 2), speed < 0
        )

    def boxes(self) -> tuple[NDArray, NDArray]:
        """(axis, end) what the two share, in the oriented test picture and in the train picture."""
        sides = np.array([self.rows, self.columns])
        theirs = np.minimum(np.maximum(sides, 0), 1)
        return (theirs - sides[:, :1]) / _lengths(sides), theirs

    def cover(self) -> tuple[float, float]:
        """The share of each picture's area that the other shows."""
        shared = math.prod(max(0, min(stop, 1) - max(start, 0)) for start, stop in (self.rows, self.columns))
        return shared / math.prod(stop - start for start, stop in (self.rows, self.columns)), shared


def _lengths(box: NDArray) -> NDArray:
    """(axis, 1) of an (axis, end) box."""
    return box[:, 1:] - box[:, :1]


def _mirrored(box: NDArray, orientation: int) -> NDArray:
    flipped = np.array([[orientation & 2], [orientation & 1]], bool)
    return np.where(flipped, 1 - box[:, ::-1], box)


def _box(box: NDArray) -> Box:
    """A border that lies within the rim is taken to be the picture's own."""
    (top, bottom), (left, right) = np.where(np.abs(box - WHOLE) < RIM, WHOLE, box).round(3).tolist()
    return left, top, right, bottom


class Grid:
    """Reads what two pictures share at the same points, and equally blurred."""

    def __init__(self, placement: Placement, test: NDArray, train: NDArray, cells: int) -> None:
        """For pictures of the size of `test` and `train`, in at most about `cells` cells."""
        self.placement = placement
        self.boxes = np.array(placement.boxes()) @ _WITHOUT_RIM
        # A grid is made for every step of a fit, and numpy is slow with so few numbers.
        sizes = oriented(test, placement.orientation).shape[-2:], train.shape[-2:]
        ours, theirs = (
            [
                (start * size, (stop - start) * size, size)
                for (start, stop), size in zip(box, shape, strict=True)
            ]
            for box, shape in zip(self.boxes.tolist(), sizes, strict=True)
        )
        axes = list(zip(ours, theirs, strict=True))
        finest = [min(length for _, length, _ in axis) for axis in axes]
        scale = min(1, (cells / math.prod(finest)) ** 0.5)
        self._readers: tuple[list[Floats], list[Floats]] = [], []
        for axis, pixels in zip(axes, finest, strict=True):
            count = max(NARROWEST_GRID, round(pixels * scale))
            for readers, (start, length, size) in zip(self._readers, axis, strict=True):
                blur = length * max(0.5 / count, LEAST_BLUR / pixels)
                centres = start + middles(count) * (length / count)
                readers.append(gaussian_weights(centres, size, math.sqrt(blur**2 - OWN_BLUR**2)))

    def of_test(self, pictures: NDArray) -> Floats:
        return self._read(0, oriented(pictures, self.placement.orientation))

    def of_train(self, pictures: NDArray) -> Floats:
        return self._read(1, pictures)

    def _read(self, side: int, pictures: NDArray) -> Floats:
        down, across = self._readers[side]
        rows = down @ np.ascontiguousarray(pictures, np.float32)
        return (rows.reshape(-1, rows.shape[2]) @ across.T).reshape(len(rows), len(down), len(across))

    def corrected(self, ours: Floats, theirs: Floats) -> Placement:
        """One Lucas-Kanade step, from (n, rows, columns) pairs of pictures that were read on this grid.

        Cells that disagree, as under a logo, count for little.
        """
        theirs = theirs * np.sqrt((np.vdot(ours, ours) + 1e-6) / (np.vdot(theirs, theirs) + 1e-6))
        both, residual = ours + theirs, (ours - theirs)[:, 1:-1, 1:-1]
        height, width = ours.shape[1:]
        down = (both[:, 2:, 1:-1] - both[:, :-2, 1:-1]) * np.float32(height / 4)
        across = (both[:, 1:-1, 2:] - both[:, 1:-1, :-2]) * np.float32(width / 4)
        y, x = (middles(size)[1:-1] / size for size in (height, width))
        slopes = np.array([down * (1 - y)[:, None], down * y[:, None], across * (1 - x), across * x])
        slopes, squares = slopes.reshape(4, -1), np.square(residual).ravel()
        weighted = slopes / (1 + squares / (2 * float(squares.sum()) / len(squares) + 1e-6))
        normal = weighted @ slopes.T
        # Damped, since a picture of stripes says nothing about one of the axes.
        normal.flat[::5] += 1e-3 * normal.trace() + 1e-6
        moves = np.linalg.solve(normal, weighted @ residual.ravel()).reshape(2, 2).clip(-0.1, 0.1)
        moved = self.boxes[1] + moves * _lengths(self.boxes[1])
        return Placement.joining(self.boxes[0], moved, self.placement.orientation)


def sharpened(pictures: Floats, reach: float) -> Floats:
    """(n, rows, columns) pictures less their blur over `reach` cells."""
    down, across = (_blur(size, reach) for size in pictures.shape[1:])
    return pictures - down @ (pictures.reshape(-1, len(across)) @ across.T).reshape(pictures.shape)


@lru_cache(maxsize=256)
def _blur(size: int, reach: float) -> Floats:
    return gaussian_weights(np.arange(size) + 0.5, size, reach)
