"""Finds an object's edge along rays from its centre, to a fraction of a pixel."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import float32

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.tracking.background import Background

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
    """(frame, height, width) colours."""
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
    """The YCrCb just inside it, as a first axis."""
    fixed: np.ndarray
    """Whether what lies just outside it never changes, as is so where something fixed hides the object."""


def find_edges(
    scene: Scene, centres: np.ndarray, expected: np.ndarray, strength: np.ndarray, reach: int
) -> Edges:
    """Search `reach` pixels to either side of the `expected` (frame, object, ray) distances.

    `centres` is (frame, object) x + iy; `strength` is each object's usual contrast.
    """
    rays = np.empty((5, *expected.shape), float32)
    rays[0], rays[1] = centres.real[..., None], centres.imag[..., None]
    rays[2], rays[3] = DIRECTIONS.real, DIRECTIONS.imag
    rays[4] = (SATURATION * strength)[:, None]
    rays = rays.reshape(5, len(centres), -1)
    behind = scene.background
    rough, clarity = _steepest_fall(scene.contrast, rays, expected.reshape(rays[0].shape), reach)
    distances, weights, colours = _coverage(scene.frames, behind.picture[None], rays, rough)
    weights *= clarity
    fixed = _look_beyond(behind.spread[None], rays, distances, weights)
    return Edges(
        distances.reshape(expected.shape),
        weights.reshape(expected.shape),
        colours.reshape(3, *expected.shape),
        fixed.reshape(expected.shape),
    )


# Below, `rays` is (5, frame, ray): the x and y of each one's start and direction, and its full contrast.
# Each loop takes one small step for all rays, which lets it run on vectors.


@compiled_for(array("u1", 3), array("f4", 3), array("f4", 2), 0)
def _steepest_fall(
    contrast: np.ndarray, rays: np.ndarray, expected: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """To the nearest pixel, where the contrast falls most, and by how much."""
    full, steps = rays[4].ravel(), 2 * reach + 4
    levels = np.empty((steps, len(full)), float32)
    for step in range(steps):
        level = _sample(contrast, _locate(contrast.shape, rays, expected, step - reach - 1.5))[0]
        for ray in range(len(full)):
            levels[step, ray] = min(level[ray] / full[ray], float32(1))
    rough, steepest = expected.copy(), np.full(len(full), -np.inf, float32)
    found, usual = rough.ravel(), expected.ravel()
    for step in range(steps - 3):
        offset = float32(step - reach)
        a, b, c, d = levels[step], levels[step + 1], levels[step + 2], levels[step + 3]
        for ray in range(len(full)):
            drop = a[ray] + b[ray] - c[ray] - d[ray] - float32(0.3 * (offset / reach) ** 2)
            found[ray] = usual[ray] + offset if drop > steepest[ray] else found[ray]
            steepest[ray] = max(drop, steepest[ray])
    for ray in range(len(full)):
        steepest[ray] = min(max(steepest[ray], float32(0)), float32(1))
    return rough, steepest


@compiled_for(array("u4", 3), array("u4", 3), array("f4", 3), array("f4", 2))
def _coverage(
    frames: np.ndarray, background: np.ndarray, rays: np.ndarray, rough: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's distance, by how much of the pixels around it the object covers; its weight and colour."""
    inside = _sample(frames, _locate(frames.shape, rays, rough, float(PROFILE[0])))
    distances, weakest = rough.copy(), np.full(rough.size, np.inf, float32)
    found = distances.ravel()
    for offset in PROFILE[1:]:
        points = _locate(frames.shape, rays, rough, float(offset))
        seen, behind = _sample(frames, points), _sample(background, points)
        for ray in range(len(found)):
            power, shared = float32(1), float32(0)
            for channel in range(3):
                full = inside[channel, ray] - behind[channel, ray]
                power += CHANNEL_WEIGHTS[channel] * full * full
                shared += CHANNEL_WEIGHTS[channel] * full * (seen[channel, ray] - behind[channel, ray])
            found[ray] += min(max(shared / power, float32(0)), float32(1))
            weakest[ray] = min(weakest[ray], power)
    for ray in range(len(found)):
        found[ray] += PROFILE[1] - float32(0.5)
        weakest[ray] /= weakest[ray] + float32(FAINT**2)
    return distances, weakest, inside


@compiled_for(array("u1", 3), array("f4", 3), array("f4", 2), array("f4", 1))
def _look_beyond(
    spread: np.ndarray, rays: np.ndarray, distances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Whether what lies past each edge is fixed. An edge at the border of the picture loses its weight."""
    _, height, width = spread.shape
    stirs = _sample(spread, _locate(spread.shape, rays, distances, 1.5))[0]
    flat, edges, fixed = rays.reshape(5, -1), distances.ravel(), np.empty(len(weights), np.bool_)
    for ray in range(len(weights)):
        x = flat[0, ray] + (edges[ray] + 1.5) * flat[2, ray]
        y = flat[1, ray] + (edges[ray] + 1.5) * flat[3, ray]
        weights[ray] *= (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)
        fixed[ray] = stirs[ray] < flat[4, ray]
    return fixed


@compiled
def _locate(
    shape: tuple[int, int, int], rays: np.ndarray, distances: np.ndarray, offset: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For points on the rays: the place of the pixel up and to the left, and how far across and down it."""
    _, height, width = shape
    places = np.empty(distances.shape, np.uint32)
    across, down = np.empty(distances.size, float32), np.empty(distances.size, float32)
    flat, along, out = rays.reshape(5, -1), distances.ravel(), places.ravel()
    right, bottom = float32(width - 1.001), float32(height - 1.001)
    for ray in range(len(along)):
        distance = max(along[ray] + float32(offset), float32(0))
        x, y = flat[0, ray] + distance * flat[2, ray], flat[1, ray] + distance * flat[3, ray]
        # Written so that NaN, too, lands inside the picture.
        x, y = min(x, right) if x > 0 else float32(0), min(y, bottom) if y > 0 else float32(0)
        column, row = np.floor(x), np.floor(y)
        out[ray], across[ray], down[ray] = np.int32(row * float32(width) + column), x - column, y - row
    return places, across, down


@compiled
def _sample(pictures: np.ndarray, points: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
    """(channel, point) values of uint8 pictures or of colours. A lone picture serves every frame."""
    places, across, down = points
    frames, rays = places.shape
    width = pictures.shape[2]
    corners = np.empty((4, frames, rays), pictures.dtype)
    for frame in range(frames):
        a = pictures[frame % len(pictures)].ravel()
        b, c, d = a[1:], a[width:], a[width + 1 :]
        for ray in range(rays):
            at = places[frame, ray]
            corners[0, frame, ray], corners[1, frame, ray] = a[at], b[at]
            corners[2, frame, ray], corners[3, frame, ray] = c[at], d[at]
    flat = corners.reshape(4, -1)
    values = np.empty((min(3, pictures.itemsize), len(across)), float32)
    for channel in range(len(values)):
        for ray in range(len(across)):
            top = _mix(flat[0, ray], flat[1, ray], channel, across[ray])
            values[channel, ray] = (
                top + (_mix(flat[2, ray], flat[3, ray], channel, across[ray]) - top) * down[ray]
            )
    return values


@compiled
def _mix(left: int, right: int, channel: int, share: float) -> float32:
    a, b = float32(np.int32(left >> 8 * channel & 255)), float32(np.int32(right >> 8 * channel & 255))
    return a + (b - a) * share
