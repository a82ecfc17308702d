"""Finds an object's edge along rays from its centre, to a fraction of a pixel."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from detectors.tracks.background import Background

RAYS = 32
ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS
DIRECTIONS = np.exp(1j * ANGLES).astype(np.complex64)
# Contrast counts in full from this share of the object's usual contrast, so that markings are not edges.
SATURATION = 0.8
# Pixels from the edge, inside first. The first gives the object's colour, the rest its coverage.
PROFILE = np.array([-2.5, -1.5, -0.5, 0.5, 1.5], np.float32)
# Video keeps colour at half the resolution of brightness, and compression smears it further.
CHANNEL_WEIGHTS = np.array([1, 0.5, 0.5], np.float32)
# Below this colour distance, an edge is as much noise as signal.
FAINT = 20.0


@dataclass(frozen=True)
class Scene:
    frames: np.ndarray
    """(frame, height, width, YCrCb) uint8."""
    contrast: np.ndarray
    """(frame, height, width) distance from the background."""
    background: Background


class Edges(NamedTuple):
    """(frame, object, ray) arrays."""

    distances: np.ndarray
    """Pixels from the centre to where the ray leaves the foreground."""
    weights: np.ndarray
    """From 0 to 1: how clear that edge is."""
    colours: np.ndarray
    """The YCrCb just inside it, as a last axis."""
    fixed: np.ndarray
    """Whether what lies just outside it never changes, as is so where something fixed hides the object."""


def find_edges(
    scene: Scene, centres: np.ndarray, expected: np.ndarray, strength: np.ndarray, reach: int
) -> Edges:
    """Search `reach` pixels to either side of the `expected` (frame, object, ray) distances.

    `centres` is (frame, object) x + iy; `strength` is each object's usual contrast.
    """
    count, height, width = scene.contrast.shape
    x, y = (np.repeat(part.astype(np.float32)[..., None], RAYS, -1) for part in (centres.real, centres.imag))
    cos, sin = (np.broadcast_to(part, x.shape).copy() for part in (DIRECTIONS.real, DIRECTIONS.imag))
    rows = height * np.arange(count, dtype=np.float32)[:, None, None]

    def points(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances = np.maximum(distances, 0)
        return x + distances * cos, np.clip(y + distances * sin, 0, height - 1)

    steps = np.arange(-reach - 1.5, reach + 2, dtype=np.float32)[:, None, None, None]
    across, down = points(expected + steps)
    level = _sample(scene.contrast.reshape(-1, width), across, down + rows)
    level = np.minimum(level * (1 / (SATURATION * strength[:, None])).astype(np.float32), 1)
    pairs = level[:-1] + level[1:]
    offsets = steps[1:-2] + 0.5
    drop = pairs[:-2] - pairs[2:] - 0.3 * (offsets / reach) ** 2
    rough = expected + offsets.ravel()[drop.argmax(0)]

    across, down = points(rough + PROFILE[:, None, None, None])
    seen = _sample(scene.frames.reshape(-1, width, 3), across, down + rows)
    behind = _sample(scene.background.picture, across[1:], down[1:])
    full = seen[0] - behind
    power = dot(full, full) + 1
    coverage = np.clip(dot(seen[1:] - behind, full) / power, 0, 1)
    distances = rough + (PROFILE[1] - 0.5) + coverage.sum(0)

    weakest = power.min(0)
    weights = weakest / (weakest + FAINT**2) * np.clip(drop.max(0), 0, 1)
    beyond = distances + 1.5
    weights *= np.abs(x + beyond * cos - (width - 1) / 2) < width / 2
    weights *= np.abs(y + beyond * sin - (height - 1) / 2) < height / 2
    fixed = _sample(scene.background.spread, *points(beyond)) < SATURATION * strength[:, None]
    return Edges(distances, weights, seen[0], fixed)


def _sample(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    across, down = (part.reshape(-1, RAYS * x.shape[-2]) for part in (x, y))
    values = cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(x.shape + picture.shape[2:]).astype(np.float32)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The inner product of colours, over the last axis."""
    product = a * b
    return (product.reshape(-1, 3) @ CHANNEL_WEIGHTS).reshape(product.shape[:-1])
