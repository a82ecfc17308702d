"""An event and a look, turned into frames, or into depth, segmentation and points."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import ndtri

from lineage_audit.errors import AuditError
from lineage_audit.simulate.backgrounds import background, floor_distance
from lineage_audit.simulate.camera import Size, height_and_width, transform
from lineage_audit.simulate.events import Event
from lineage_audit.simulate.looks import PALETTE, PLAIN, Look
from lineage_audit.simulate.sprites import Sprite, sprites

OCCLUDER_COLOUR = np.array([90, 90, 90], np.float32)
# In a depth video, white is this far before the point that the camera looks at, and black as far behind.
DEPTH_RANGE = 1.0
_NORMAL_QUANTILES = ndtri((np.arange(256) + 0.5) / 256)

Window = tuple[int, slice, slice]


@dataclass(frozen=True)
class Sensed:
    """What a depth camera reports of a 3-D event."""

    depth: np.ndarray
    """(frame, height, width) arena widths along each pixel's ray; infinite where it meets nothing."""
    segmentation: np.ndarray
    """(frame, height, width) number of the ball seen, from 1; otherwise 0."""
    points: np.ndarray
    """(point, xyz) arena coordinates of each ball pixel, in the order of `segmentation.nonzero()`."""


def render(event: Event, look: Look = PLAIN, size: Size = 128) -> np.ndarray:
    """(frame, height, width, RGB) uint8. A look's `crf`, `window` and `rate` are left to the encoding."""
    if look.render_pass != "colour":
        return _render_pass(event, look, size)
    frames = np.repeat(background(look, size, event.is_3d)[None], len(event.positions), axis=0)
    drawn = sprites(event, look, size)
    paints = []
    for index, sprite in enumerate(drawn):
        colour = np.array(look.colours[index % len(look.colours)], np.float32)
        paint = cv2.merge([sprite.shade.reshape(len(frames), -1) * level for level in colour])
        paints.append(cv2.convertScaleAbs(paint).reshape(*sprite.shade.shape, 3))
    for index, target, patch in _far_to_near(event, look, drawn, size):
        coverage = drawn[index].coverage[patch]
        frames[target] = cv2.blendLinear(paints[index][patch], frames[target], coverage, 1 - coverage)

    if event.screen or look.occluder:
        cover = _cover(event, look, size)
        frames[:, cover == 1] = OCCLUDER_COLOUR
        edge = (cover > 0) & (cover < 1)
        frames[:, edge] = np.rint(frames[:, edge] + cover[edge, None] * (OCCLUDER_COLOUR - frames[:, edge]))
    return _add_noise(frames, look) if look.noise else frames


def sense(event: Event, look: Look = PLAIN, size: Size = 128) -> Sensed:
    """Depth, segmentation and a point cloud from the look's camera."""
    if not event.is_3d:
        raise AuditError("depth, segmentation and point clouds need a 3-D world")
    depth = np.repeat(floor_distance(look, size)[None], len(event.positions), axis=0)
    segmentation = np.zeros(depth.shape, np.uint8)
    drawn = sprites(event, look, size)
    for index, target, patch in _far_to_near(event, look, drawn, size):
        distance = drawn[index].distance
        assert distance is not None
        hit = drawn[index].coverage[patch] >= 0.5
        depth[target][hit] = distance[patch][hit]
        segmentation[target][hit] = index + 1
    frame, row, column = segmentation.nonzero()
    rays = look.camera.rays(column.astype(float), row.astype(float), size)
    points = look.camera.position + (rays * depth[frame, row, column]).T
    return Sensed(depth, segmentation, points.astype(np.float32))


def _render_pass(event: Event, look: Look, size: Size) -> np.ndarray:
    sensed = sense(event, look, size)
    if look.render_pass == "segmentation":
        labels = [(0, 0, 0), *(PALETTE[-1 - index % len(PALETTE)] for index in range(len(event.radii)))]
        return np.array(labels, np.uint8)[sensed.segmentation]
    nearness = np.clip(0.5 + (look.camera.distance - sensed.depth) / (2 * DEPTH_RANGE), 0, 1)
    return np.repeat(np.rint(255 * nearness).astype(np.uint8)[..., None], 3, axis=-1)


def _far_to_near(
    event: Event, look: Look, drawn: list[Sprite], size: Size
) -> Iterator[tuple[int, Window, Window]]:
    """Each visible patch in painting order: its object, its place in the frames, its part of the sprite."""
    height, width = height_and_width(size)
    farness = np.zeros(event.positions.shape[:2])
    if event.is_3d:
        # Of two balls that do not intersect, the one with the shorter tangent from the camera is in front.
        farness = ((event.positions - look.camera.position) ** 2).sum(-1) - event.radii**2
    for frame, order in enumerate(np.argsort(-farness, kind="stable").tolist()):
        for index in order:
            x, y = drawn[index].corners[frame].tolist()
            side = drawn[index].coverage.shape[1]
            left, top, right, bottom = max(x, 0), max(y, 0), min(x + side, width), min(y + side, height)
            if left < right and top < bottom:
                patch = (frame, slice(top - y, bottom - y), slice(left - x, right - x))
                yield index, (frame, slice(top, bottom), slice(left, right)), patch


def _cover(event: Event, look: Look, size: Size) -> np.ndarray:
    """(height, width) share of each pixel behind the world's screen or the look's occluder."""
    height, width = height_and_width(size)
    x, y = np.arange(width, dtype=float), np.arange(height, dtype=float)[:, None]
    inside = np.full((height, width), -np.inf)
    if event.screen:
        arena = transform(np.linalg.inv(look.camera.matrix(2, size)), x, y)
        along = arena[0] / arena[2]
        scale = min(height, width) * look.camera.zoom
        inside = scale * np.minimum(along - event.screen[0], event.screen[1] - along)
    if look.occluder:
        left, right = (edge * width - 0.5 for edge in look.occluder)
        inside = np.maximum(inside, np.minimum(x - left, right - x))
    return np.clip(0.5 + inside, 0, 1)


def _add_noise(frames: np.ndarray, look: Look) -> np.ndarray:
    # Random bytes through a table of quantiles cost a tenth of as many normal draws.
    rows = frames.reshape(len(frames), -1)
    draws = np.random.default_rng(look.noise_seed).integers(0, 2**64, -(-rows.size // 8), dtype=np.uint64)
    table = np.clip(np.rint(look.noise * _NORMAL_QUANTILES), -127, 127).astype(np.int8)
    noise = cv2.LUT(draws.view(np.uint8)[: rows.size].reshape(rows.shape), table)
    return cv2.add(rows, noise, dtype=cv2.CV_8U).reshape(frames.shape)
