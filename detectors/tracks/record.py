"""What is kept of a clip's moving objects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Eight bytes for each object in each frame: six objects at 30 frames a second take 1,440 bytes.
MAX_OBJECTS = 6
# Objects are tracked through stretches of at most this many frames.
MAX_FRAMES = 128
# The picture side that tolerances in pixels refer to.
PIXELS = 128
# An object that moves fewer pixels than this is still.
MIN_TRAVEL = 2.0
# Two clips are compared over at least this many frames.
MIN_OVERLAP = 8
# Of search keys.
KINDS = ("places", "timed", "impacts", "untimed")


@dataclass(frozen=True, eq=False)
class Tracks:
    """Objects through time. Lengths are shares of the picture's longer side; all are NaN where unseen."""

    centres: np.ndarray
    """(frame, object, xy) from the middle of the picture, with y down."""
    radii: np.ndarray
    """(frame, object) radius of a disc of the same area."""
    errors: np.ndarray
    """(frame, object) standard error of each coordinate of the centre."""

    @classmethod
    def from_pixels(
        cls, centres: np.ndarray, radii: np.ndarray, shape: tuple[int, int], errors: np.ndarray | float = 0.0
    ) -> Tracks:
        """From pixel coordinates in a (height, width) picture whose top left pixel is centred on (0, 0).

        True states need no `errors`.
        """
        side = max(shape)
        unseen = np.where(np.isfinite(centres).all(-1), 0, np.nan)
        return cls(
            ((centres - _middle(shape)) / side).astype(np.float16),
            (radii / side + unseen).astype(np.float16),
            (errors / side + unseen).astype(np.float16),
        )

    def pixel_centres(self, shape: tuple[int, int]) -> np.ndarray:
        return self.centres.astype(float) * max(shape) + _middle(shape)

    @cached_property
    def rows(self) -> np.ndarray:
        """(object, frame, [x, y, radius, error]) float64."""
        parts = [self.centres, self.radii[..., None], self.errors[..., None]]
        return np.concatenate(parts, axis=2).swapaxes(0, 1).astype(float, "C")

    @property
    def seen(self) -> np.ndarray:
        """(frame, object) bool."""
        return np.isfinite(self.radii)


def _middle(shape: tuple[int, int]) -> np.ndarray:
    return (np.array(shape[::-1]) - 1) / 2
