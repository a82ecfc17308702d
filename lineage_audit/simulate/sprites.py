"""Each object as a small patch of pixels in every frame.

Coverage comes from the distance to the outline, so a patch's centroid follows the object to a few
hundredths of a pixel without supersampling.
"""

from dataclasses import dataclass

import numpy as np

from lineage_audit.simulate.camera import Size, transform
from lineage_audit.simulate.events import Event
from lineage_audit.simulate.looks import Look

# How far past its disc's radius an outline may reach: a star's points, stretched by perspective.
ROUND_REACH, POINTED_REACH = 1.0, 1.3
LIGHT = np.array([-0.36, -0.48, 0.8], np.float32)
AMBIENT = 0.45
PATTERN_SHADE = 0.45


@dataclass(frozen=True)
class Sprite:
    corners: np.ndarray
    """(frame, xy) pixel of each patch's top left corner. It may lie outside the picture."""
    coverage: np.ndarray
    """(frame, row, column) share of each pixel that the object covers."""
    shade: np.ndarray
    """(frame, row, column) factor on the object's colour."""
    distance: np.ndarray | None = None
    """(frame, row, column) arena widths from a 3-D camera."""


def sprites(event: Event, look: Look, size: Size) -> list[Sprite]:
    """One for each object, in the event's order."""
    centres, radii = look.camera.project(event, size)
    stretch = 1 + 0.6 * np.hypot(*look.camera.tilt) + 0.15 * event.is_3d
    drawn = []
    for index in range(len(event.radii)):
        shape, pattern = (choices[index % len(choices)] for choices in (look.shapes, look.patterns))
        reach = ROUND_REACH if event.is_3d or shape == "disc" else POINTED_REACH
        half = int(np.ceil(radii[:, index].max() * reach * stretch)) + 1
        corners = np.rint(centres[:, index]).astype(int) - half
        steps = np.arange(2 * half + 1)
        x = (corners[:, 0, None, None] + steps).astype(np.float32)
        y = (corners[:, 1, None, None] + steps[:, None]).astype(np.float32)
        centre = event.positions[:, index].T[..., None, None].astype(np.float32)
        radius = float(event.radii[index])
        if event.is_3d:
            outside, shade, distance = _ball(look, size, x, y, centre, radius, pattern)
        else:
            arena = transform(np.linalg.inv(look.camera.matrix(2, size)), x, y)
            u, v = (arena[:2] / arena[2] - centre) / radius
            outside, shade, distance = _outside(shape, u, v), _pattern(pattern, u, v), None
        coverage = np.clip(0.5 - outside * radii[:, index, None, None].astype(np.float32), 0, 1)
        drawn.append(Sprite(corners, coverage, shade, distance))
    return drawn


def _ball(
    look: Look, size: Size, x: np.ndarray, y: np.ndarray, centre: np.ndarray, radius: float, pattern: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel's ray: by how many radii it misses the ball, the shade at the hit, and how far off."""
    rays = look.camera.rays(x, y, size)
    towards = centre - look.camera.position.astype(np.float32)[:, None, None, None]
    along = (rays * towards).sum(0)
    miss2 = ((rays * along - towards) ** 2).sum(0)
    distance = along - np.sqrt(np.maximum(radius**2 - miss2, 0))
    normal = (rays * distance - towards) / radius
    lit = AMBIENT + (1 - AMBIENT) * np.clip(np.tensordot(LIGHT, normal, 1), 0, 1)
    return np.sqrt(miss2) / radius - 1, lit * _pattern(pattern, normal[0], normal[2]), distance


def _outside(shape: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Signed distance to the outline, in radii. Every shape's centroid is its centre."""
    if shape == "square":
        return np.maximum(np.abs(u), np.abs(v)) - 0.886
    if shape == "hexagon":
        return np.maximum(np.abs(v), 0.866 * np.abs(u) + 0.5 * np.abs(v)) - 0.952
    reach = np.sqrt(u * u + v * v)
    if shape == "star":
        return reach - 0.985 - 0.24 * np.cos(5 * np.arctan2(u, v))
    if shape == "ring":
        return np.abs(reach - 0.79) - 0.316
    return reach - 1


def _pattern(pattern: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    if pattern == "plain":
        return np.ones_like(u)
    if pattern == "stripes":
        wave = np.sin(5 * (u + v))
    elif pattern == "checks":
        wave = np.sin(4 * u) * np.sin(4 * v)
    else:
        wave = np.cos(7 * u) + np.cos(7 * v) - 0.7
    return 1 - (1 - PATTERN_SHADE) * np.clip(0.5 + 2 * wave, 0, 1)
