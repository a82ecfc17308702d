"""What the motion field keeps of each step: where edges come and go, which way things flow, and where."""

from functools import cache
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.change import (
    Floats,
    calmed,
    detail,
    flat,
    gaussian_weights,
    halved,
    less_trend,
    looks_of,
    soften,
    unit,
)
from lineage_audit.detectors.fingerprint import MAP_SIDE, Fingerprint, remembered
from lineage_audit.detectors.motion.cues import HALF, NOISE, across, slopes

# Change in a cell's edge strength, and the length of a whole step, that compression alone makes.
CELL_NOISE = 0.5
STEP_NOISE = 2.0
# A step has a fine map of edges, and then three coarse ones: flow across, flow down, and stir.
FINE = MAP_SIDE**2
# The shares of edges, flow and stir in a step. Flow outlasts a crop or a turn of the camera, and edges
# best tell one take from the next.
SHARES = (0.4, 0.25, 0.35)
TREND_SECONDS = 0.4
LOOK_EVERY = 3
_BLUR = gaussian_weights(np.arange(MAP_SIDE) + 0.5, MAP_SIDE, 0.7)


def directions(changes: Floats) -> Floats:
    """Changes in edge strength, as vectors of length one, or shorter where little changes."""
    return unit(detail(soften(changes, CELL_NOISE)), STEP_NOISE)


def steps_of(view: Fingerprint, mirrored: bool = False) -> Floats:
    """(steps, 448), each at most one long."""
    return _mirrored(view) if mirrored else _steps(view)


@remembered
def _mirrored(view: Fingerprint) -> Floats:
    return Framing(mirror=True).of_steps(_steps(view))


@remembered
def _steps(view: Fingerprint) -> Floats:
    sums = np.zeros((4, len(view.step_times), MAP_SIDE, MAP_SIDE), np.float32)
    for held in (view.grey, view.edges):
        maps = calmed(held.astype(np.float32), NOISE)
        change = view.steps(maps)
        x, y = slopes(maps[view.lag :] - np.float32(0.5) * change)
        for total, term in zip(sums, (x * change, y * change, x * x + y * y, change * change), strict=True):
            total += term
    # A slope times its change points along the motion, whichever side of an outline is the brighter.
    blurred = _BLUR @ across(sums, _BLUR)
    flow = blurred[:2] / np.sqrt((blurred[2] + 2) * np.sqrt(blurred[3] + 2))
    stir = np.sqrt(np.sqrt(sums[3] + 2))
    # A steady drift, as of a camera that pans, is common to unrelated clips.
    reach = max(4, TREND_SECONDS / view.usual_spacing)
    parts = (
        directions(view.steps(calmed(view.edge_strength(), CELL_NOISE))),
        unit(less_trend(np.hstack([flat(halved(each)) for each in flow]), reach), floor=3),
        unit(less_trend(flat(halved(stir)), reach), floor=3),
    )
    return np.hstack([part * np.float32(share**0.5) for part, share in zip(parts, SHARES, strict=True)])


@remembered
def pictures_of(view: Fingerprint) -> Floats:
    """(samples / LOOK_EVERY, 256) what it looks like. Takes before one camera agree more by chance."""
    return looks_of(view.grey[::LOOK_EVERY].astype(np.float32))


def coarse(steps: Floats) -> Floats:
    """(steps, 3, 8, 8)"""
    return steps[:, FINE:].reshape(-1, 3, HALF, HALF)


class Framing(NamedTuple):
    """How a test view's picture lies on a train view's."""

    mirror: bool = False
    crop: tuple[int, int] | None = None
    """Positions in `_framings`, down and across."""

    def of_maps(self, maps: Floats) -> Floats:
        """(..., side, side)"""
        maps = maps[..., ::-1] if self.mirror else maps
        if not self.crop:
            return maps
        down, along = _framings(maps.shape[-1])[list(self.crop)]
        return down @ (maps.reshape(-1, len(along)) @ along.T).reshape(maps.shape)

    def of_steps(self, steps: Floats) -> Floats:
        signs = np.array([-1 if self.mirror else 1, 1, 1], np.float32)[:, None, None]
        fine = steps[:, :FINE].reshape(-1, MAP_SIDE, MAP_SIDE)
        return np.hstack([flat(self.of_maps(fine)), flat(self.of_maps(coarse(steps)) * signs)])


def best_crop(ours: Floats, theirs: Floats) -> tuple[int, int] | None:
    """The zoom and shift, down and across, by which our steps best fit those that lie opposite them.

    None if they fit best as they are.
    """
    framings = flat(_framings(MAP_SIDE))
    # A framing acts on rows and columns apart, so one table of cell against cell scores all of them.
    table = (theirs[:, :FINE].T @ ours[:, :FINE]).reshape((MAP_SIDE,) * 4).swapaxes(1, 2)
    down, along = divmod(int((framings @ table.reshape(FINE, FINE) @ framings.T).argmax()), len(framings))
    return None if down == along and framings[down, 0] == 1 else (down, along)


@cache
def _framings(side: int) -> Floats:
    """(framing, their cell, our cell) for one axis. Either view may show as little as 0.75 of the other."""
    cells, framings = np.arange(side) - (side - 1) / 2, []
    for zoom in (0.75, 0.8, 0.85, 0.9, 0.95, 1, 1.08, 1.17, 1.28):
        reach = int(abs(1 - zoom) * MAP_SIDE) + 1
        for shift in np.arange(-reach, reach + 1) * side / MAP_SIDE / 2:
            apart = cells[:, None] - shift - zoom * cells
            # Band-limited, and scaled so that no step grows longer.
            framings.append(np.sinc(apart / max(zoom, 1)) * min(zoom, 1 / zoom) ** 0.5)
    return np.array(framings, np.float32)
