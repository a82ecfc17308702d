"""Finds the objects in each frame, as the largest discs that fit inside the foreground.

Two objects in contact are one patch of foreground, but still two such discs.
"""

from typing import NamedTuple

import cv2
import numpy as np

from detectors.tracks.background import Background, fill_holes

MIN_RADIUS = 1.9
# A pixel is foreground at this share of the most that it ever changes, which leaves out compression's trails.
SHARE_OF_SPREAD = 0.3
# Discs whose centres are closer than this share of their summed radii are one object.
MIN_SEPARATION = 0.8
MAX_PEAKS_PER_FRAME = 150
_TURNS = np.exp(2j * np.pi * np.arange(8) / 8)
_COLOUR_PROBES = np.concatenate([0.7 * _TURNS, 0.4 * _TURNS[::2] * np.exp(0.4j)])


class Blob(NamedTuple):
    frame: int
    centre: complex
    """x + iy, in pixels."""
    radius: float
    colour: list[float]


def foreground(contrast: np.ndarray, background: Background) -> np.ndarray:
    """(frame, height + 1, width) of 0 and 1. A blank row under each frame lets all be one tall picture."""
    frames, height, width = contrast.shape
    smooth = cv2.GaussianBlur(contrast.reshape(-1, width), (3, 3), 0.7).reshape(contrast.shape)
    mask = np.zeros((frames, height + 1, width), np.uint8)
    level = np.clip(SHARE_OF_SPREAD * background.spread, background.noise, 254).astype(np.uint8)
    np.greater(smooth, np.where(background.reached, level, np.uint8(255)), out=mask[:, :height].view(bool))
    return fill_holes(mask.reshape(-1, width)).reshape(mask.shape)


def roundness(contrast: np.ndarray, background: Background) -> float:
    """The share of a typical patch of foreground that its largest disc covers. Vivid patches count most."""
    mask = foreground(contrast, background)
    power = contrast[mask[:, :-1] > 0].astype(float) ** 2
    mask = mask.reshape(-1, mask.shape[2])
    count, labels = cv2.connectedComponents(mask, connectivity=4)
    patches, radii = labels[mask > 0].astype(int), np.zeros(count, np.float32)
    np.maximum.at(radii, patches, cv2.distanceTransform(mask, cv2.DIST_L2, 5)[mask > 0])
    covered = np.pi * radii**2 * (radii >= MIN_RADIUS) / np.maximum(np.bincount(patches, minlength=count), 1)
    return float(np.minimum(covered, 1)[patches] @ power / (power.sum() + 1))


def find_blobs(frames: np.ndarray, mask: np.ndarray) -> list[list[Blob]]:
    """Each frame's blobs, largest first. Empty if the foreground is all specks."""
    count = len(mask)
    left, top, across, down = cv2.boundingRect(mask.max(0))
    tall = np.zeros((count, down + 2, across + 2), np.uint8)
    tall[:, 1:-1, 1:-1] = mask[:, top : top + down, left : left + across]
    depth = cv2.distanceTransform(tall.reshape(-1, across + 2), cv2.DIST_L2, 5)
    peaks = np.flatnonzero((depth >= MIN_RADIUS) & (depth == cv2.dilate(depth, np.ones((5, 5), np.uint8))))
    if len(peaks) > MAX_PEAKS_PER_FRAME * count:
        return []
    peaks = peaks[np.argsort(-depth.flat[peaks], kind="stable")]
    radii = depth.flat[peaks]
    when, y, x = np.unravel_index(peaks, tall.shape)
    centres = x + left - 1 + 1j * (y + top - 1)
    probes = centres[:, None] + radii[:, None] * _COLOUR_PROBES
    colours = frames[when[:, None], np.rint(probes.imag).astype(int), np.rint(probes.real).astype(int)].mean(
        1
    )

    found: list[list[Blob]] = [[] for _ in range(count)]
    for blob in map(Blob, when.tolist(), centres.tolist(), radii.tolist(), colours.tolist()):
        others = found[blob.frame]
        if all(abs(blob.centre - o.centre) > MIN_SEPARATION * (blob.radius + o.radius) for o in others):
            others.append(blob)
    return found
