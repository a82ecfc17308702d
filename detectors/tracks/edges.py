"""Finds an object's edge along rays from its centre, to a fraction of a pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from detectors.tracks.background import Background

RAYS = 32
ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS
DIRECTIONS = np.exp(1j * ANGLES).astype(np.complex64)
# Contrast counts in full from this share of the object's usual contrast, so that markings are not edges.
SATURATION = 0.6
# Pixels from the edge, inside first. The first gives the object's colour, the rest its coverage.
PROFILE = np.array([-2.0, -1.0, 0.0, 1.0], np.float32)
# Below this colour distance, an edge is as much noise as signal.
FAINT = 25.0


@dataclass(frozen=True)
class Scene:
    frames: np.ndarray
    """(frame, height, width, YCrCb) uint8."""
    contrast: np.ndarray
    """(frame, height, width) distance from the background."""
    background: Background

    @property
    def shape(self) -> tuple[int, int]:
        return self.frames.shape[1], self.frames.shape[2]


def find_edges(
    scene: Scene, centres: np.ndarray, expected: np.ndarray, strength: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each ray leaves its object, in pixels from the centre, and a weight from 0 to 1 for that.

    `centres` is (frame, object) complex; `expected` and both results are (frame, object, ray); `strength`
    is each object's usual contrast. The search goes `reach` pixels to either side of `expected`.
    """
    count, height, width = scene.contrast.shape
    x, y = (part.astype(np.float32)[..., None] for part in (centres.real, centres.imag))
    rows = height * np.arange(count, dtype=np.float32)[:, None, None]

    def points(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances = np.maximum(distances, 0)
        return x + distances * DIRECTIONS.real, np.clip(y + distances * DIRECTIONS.imag, 0, height - 1)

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
    power = _dot(full, full) + 1
    coverage = np.clip(_dot(seen[1:] - behind, full) / power, 0, 1)
    edges = rough + (PROFILE[1] - 0.5) + coverage.sum(0)

    weakest = power.min(0)
    weights = weakest / (weakest + FAINT**2) * np.clip(drop.max(0), 0, 1)
    # An edge that the picture's border or something fixed has cut short is not the object's own.
    tips = centres[..., None] + (np.maximum(edges, expected) + 1) * DIRECTIONS
    weights *= (tips.real >= 0) & (tips.real <= width - 1) & (tips.imag >= 0) & (tips.imag <= height - 1)
    weights *= _sample(scene.background.reached.view(np.uint8), *points(expected - 0.5))
    return edges, weights


def _sample(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    across, down = (part.reshape(-1, RAYS * x.shape[-2]) for part in (x, y))
    values = cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(x.shape + picture.shape[2:]).astype(np.float32)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return ((a * b).reshape(-1, 3) @ np.ones(3, np.float32)).reshape(a.shape[:-1])
