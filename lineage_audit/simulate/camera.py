"""Where a point of the arena lands in the picture.

Pixel coordinates are (x, y) with y down, and the centre of the top left pixel is (0, 0).
"""

from dataclasses import dataclass

import numpy as np

from lineage_audit.simulate.events import Event

Size = int | tuple[int, int]
"""A square picture's side, or (height, width), in pixels."""

# The 3-D camera looks at this point, with a focal length (in picture sides) that keeps the box in view.
TARGET = np.array([0.5, 0.5, 0.28])
FOCAL_LENGTH = 1.45


@dataclass(frozen=True)
class Camera:
    """The default fits a flat arena exactly to the picture's shorter side. Angles are in radians."""

    shift: tuple[float, float] = (0.0, 0.0)
    """In picture sides."""
    zoom: float = 1.0
    roll: float = 0.0
    mirror: bool = False
    tilt: tuple[float, float] = (0.0, 0.0)
    """Perspective: the relative change of distance across the picture, along x and y."""
    azimuth: float = -np.pi / 2
    """With `elevation` and `distance`, where the camera of a 3-D world stands."""
    elevation: float = 0.45
    distance: float = 2.1

    def matrix(self, axes: int, size: Size) -> np.ndarray:
        """(3, axes + 1): homogeneous arena coordinates to homogeneous pixels."""
        height, width = height_and_width(size)
        side = min(height, width)
        cos, sin = self.zoom * np.cos(self.roll), self.zoom * np.sin(self.roll)
        to_pixels = np.array([[side, 0, (width - 1) / 2], [0, side, (height - 1) / 2], [0, 0, 1]])
        turn = np.array([[cos, -sin, self.shift[0]], [sin, cos, self.shift[1]], [0, 0, 1]])
        lean = np.array([[-1 if self.mirror else 1, 0, 0], [0, 1, 0], [*self.tilt, 1]])
        view = self._pinhole() if axes == 3 else np.array([[1, 0, -0.5], [0, -1, 0.5], [0, 0, 1]])
        return to_pixels @ turn @ lean @ view

    @property
    def position(self) -> np.ndarray:
        level = np.cos(self.elevation)
        towards = [level * np.cos(self.azimuth), level * np.sin(self.azimuth), np.sin(self.elevation)]
        return TARGET + self.distance * np.array(towards)

    def _pinhole(self) -> np.ndarray:
        forward = (TARGET - self.position) / self.distance
        right = np.array([-np.sin(self.azimuth), np.cos(self.azimuth), 0])
        axes = np.array([FOCAL_LENGTH * right, FOCAL_LENGTH * np.cross(forward, right), forward])
        return np.column_stack([axes, -axes @ self.position])

    def project(self, event: Event, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """(frame, object, xy) centres, and the (frame, object) radii of discs of equal area, in pixels."""
        matrix = self.matrix(event.positions.shape[-1], size)
        seen = event.positions @ matrix[:, :-1].T + matrix[:, -1]
        centres = seen[..., :2] / seen[..., 2:]
        slopes = (matrix[:2, :-1] - centres[..., None] * matrix[2, :-1]) / seen[..., 2, None, None]
        return centres, event.radii * np.linalg.det(slopes @ slopes.swapaxes(-1, -2)) ** 0.25

    def rays(self, x: np.ndarray, y: np.ndarray, size: Size) -> np.ndarray:
        """(xyz, ...) unit directions from a 3-D camera through the given pixels."""
        rays = transform(np.linalg.inv(self.matrix(3, size)[:, :3]), x, y)
        return rays / np.sqrt((rays**2).sum(0))


def transform(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(3, ...) products of a 3×3 matrix with the points (x, y, 1), in the precision of `x`."""
    return np.stack([a * x + (b * y + c) for a, b, c in matrix.astype(x.dtype)])


def height_and_width(size: Size) -> tuple[int, int]:
    return size if isinstance(size, tuple) else (size, size)
