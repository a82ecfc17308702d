"""From pixels to tracks, or to the admission that this clip cannot be tracked."""

import cv2
import numpy as np

from detectors.tracks.background import distance, estimate_background
from detectors.tracks.blobs import find_blobs, foreground
from detectors.tracks.edges import DIRECTIONS, Scene
from detectors.tracks.linking import Chain, link
from detectors.tracks.outlines import Outlines, fit_outlines
from detectors.tracks.record import MAX_OBJECTS, PIXELS, Tracks

MIN_FRAMES = 8
MIN_SIDE = 16
MAX_CHAINS = 12
# Frames past the ends of a chain in which its object is still looked for.
RUN_ON = 3
# An object counts as seen where this share of its outline is found and fixes its centre this well, in pixels.
MIN_SUPPORT = 0.22
MAX_ERROR = 1.0
MIN_TRAVEL = 2.0
# The share of the foreground that the objects must account for.
MIN_EXPLAINED = 0.5


def track(frames: np.ndarray) -> Tracks | None:
    """Follow the compact objects that move before a still camera, in (frame, height, width, RGB) uint8.

    None if there are none, or if they leave much of the motion unexplained.
    """
    count, height, width = frames.shape[:3]
    if count < MIN_FRAMES or min(height, width) < MIN_SIDE:
        return None
    colours = cv2.cvtColor(frames.reshape(-1, width, 3), cv2.COLOR_RGB2YCrCb).reshape(frames.shape)
    if (zoom := PIXELS // max(height, width)) > 1:
        colours = np.array([cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in colours])
    background = estimate_background(colours)
    if background is None:
        return None
    scene = Scene(colours, distance(colours, np.broadcast_to(background.picture, colours.shape)), background)
    mask = foreground(scene.contrast, background)
    blobs = find_blobs(colours, mask)
    chains = _likely_objects(link(blobs) or []) if blobs else []
    if not chains:
        return None

    centres, radii, present = (
        np.stack(part, 1) for part in zip(*(_rough(c, count) for c in chains), strict=True)
    )
    strength = np.array([_strength(chain, scene.contrast) for chain in chains])
    outlines = fit_outlines(scene, centres, radii, present, strength)
    seen = present & (outlines.support > MIN_SUPPORT) & (outlines.errors < MAX_ERROR)
    kept = _moving(outlines, seen)
    area = np.pi * (outlines.radii**2 * seen)[:, kept].sum()
    if area <= MIN_EXPLAINED * np.count_nonzero(mask):
        return None
    kept = kept[:MAX_OBJECTS]
    points = np.where(seen[..., None], np.stack([outlines.centres.real, outlines.centres.imag], -1), np.nan)
    return Tracks.from_pixels(points[:, kept], outlines.radii[:, kept], scene.shape, outlines.errors[:, kept])


def _likely_objects(chains: list[Chain]) -> list[Chain]:
    chains = [
        chain for chain in chains if len(chain) >= 5 and _travel(np.array([b.centre for b in chain])) > 1
    ]
    return sorted(chains, key=lambda chain: -sum(blob.radius for blob in chain))[:MAX_CHAINS]


def _travel(centres: np.ndarray) -> float:
    return float(np.hypot(np.ptp(centres.real), np.ptp(centres.imag)))


def _rough(chain: Chain, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A centre and a radius for every frame, and the frames in which they are worth refining."""
    radius = np.quantile([blob.radius for blob in chain], 0.75)
    whole = [blob for blob in chain if blob.radius > 0.6 * radius]
    when, centres = np.array([blob.frame for blob in whole]), np.array([blob.centre for blob in whole])
    time = np.arange(count)
    path = np.interp(time, when, centres)
    inner = min(3, len(when) - 1)
    for end, other, beyond in ((0, inner, time < when[0]), (-1, -1 - inner, time > when[-1])):
        path[beyond] += (
            (time[beyond] - when[end]) * (centres[end] - centres[other]) / (when[end] - when[other])
        )
    present = np.abs(time[:, None] - when).min(1) <= RUN_ON
    return path, np.full(count, radius), present


def _strength(chain: Chain, contrast: np.ndarray) -> float:
    """The object's usual contrast with the background, just inside its edge."""
    when, centres, radii, _ = (np.array(part) for part in zip(*chain[::2], strict=True))
    probes = centres[:, None] + 0.7 * radii[:, None] * DIRECTIONS[::4]
    values = contrast[when[:, None], np.rint(probes.imag).astype(int), np.rint(probes.real).astype(int)]
    return max(float(np.quantile(values, 0.35)), 20.0)


def _moving(outlines: Outlines, seen: np.ndarray) -> list[int]:
    """The objects that are seen for long enough and do move, the best seen first."""
    order = np.argsort(-(outlines.support * outlines.radii * seen).sum(0))
    return [
        index
        for index in order.tolist()
        if seen[:, index].sum() >= 6 and _travel(outlines.centres[seen[:, index], index]) >= MIN_TRAVEL
    ]
