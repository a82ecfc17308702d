"""Events: what physically happened, before any pixel is drawn."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Event:
    """A trajectory of states. Lengths are in arena widths and times in frames.

    The arena runs from 0 to 1 along each axis. Flat worlds have the axes (x, y) with y up; the 3-D
    world has (x, y, z) with z up.
    """

    positions: np.ndarray
    """(frame, object, axis) centres."""
    velocities: np.ndarray
    """(frame, object, axis)."""
    radii: np.ndarray
    """(object,)."""
    masses: np.ndarray
    """(object,)."""
    actions: np.ndarray | None = None
    """(frame,) pushes, in a world that has them."""
    screen: tuple[float, float] | None = None
    """The range of x that a fixed screen hides, in a world that has one."""

    @property
    def is_3d(self) -> bool:
        return self.positions.shape[-1] == 3
