"""Finds the objects in each frame, as the largest discs that fit inside the foreground.

Two objects in contact are one patch of foreground, but still two such discs.
"""

from typing import NamedTuple

import cv2
import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.tracking import masks
from lineage_audit.detectors.tracks.tracking.background import Background

MIN_RADIUS = 1.9
# A pixel is foreground at this share of the most that it ever changes, which leaves out compression's trails.
SHARE_OF_SPREAD = 0.3
# Discs whose centres are closer than this share of their summed radii are one object.
MIN_SEPARATION = 0.8
MAX_PEAKS_PER_FRAME = 150
_TURNS = np.exp(2j * np.pi * np.arange(8) / 8)
_COLOUR_PROBES = np.concatenate([0.7 * _TURNS, 0.4 * _TURNS[::2] * np.exp(0.4j)])


BORDER = 2
# In pixels: each neighbour weighs 3 to the middle's 10.
SMOOTHING = 0.644

BLOB = np.dtype([("frame", "i8"), ("centre", "c16"), ("radius", "f8"), ("colour", "f8", 3)])
"""The centre is x + iy. Lengths are in pixels."""


class Foreground(NamedTuple):
    mask: np.ndarray
    """(frame, height, width) of 0 and 1, with a `BORDER` around each frame."""
    places: np.ndarray
    """Of the set pixels, in the flat mask."""
    depth: np.ndarray
    """Flat: how far inside each pixel is."""
    contrasts: np.ndarray
    """At each of the places."""


def foreground(contrast: np.ndarray, background: Background) -> Foreground:
    level = np.clip(np.float32(SHARE_OF_SPREAD) * background.spread, background.noise, 254).astype(np.uint8)
    frames, height, width = contrast.shape
    padded = np.zeros((frames, height + 2 * BORDER, width + 2 * BORDER), np.uint8)
    padded[:, BORDER:-BORDER, BORDER:-BORDER] = contrast
    limit = np.full(padded.shape[1:], 255, np.uint8)
    np.copyto(limit[BORDER:-BORDER, BORDER:-BORDER], level, where=background.reached)
    # The borders keep the frames apart, so one call smooths them all.
    smooth = cv2.GaussianBlur(padded.reshape(-1, padded.shape[2]), (3, 3), SMOOTHING)
    mask = (smooth.reshape(padded.shape) > limit).view(np.uint8)
    places = masks.filled(mask)
    return Foreground(mask, places, masks.depths(places, mask.size, mask.shape[2]), padded.take(places))


def roundness(found: Foreground) -> float:
    """The share of a typical patch of foreground that its largest disc covers. Vivid patches count most."""
    power = found.contrasts.astype(float) ** 2
    count, labels = cv2.connectedComponents(found.mask.reshape(-1, found.mask.shape[2]), connectivity=4)
    patches, radii = labels.take(found.places).astype(int), np.zeros(count)
    np.maximum.at(radii, patches, found.depth[found.places] / masks.DEPTH_UNIT)
    covered = np.pi * radii**2 * (radii >= MIN_RADIUS) / np.maximum(np.bincount(patches, minlength=count), 1)
    return float(np.minimum(covered, 1)[patches] @ power / (power.sum() + 1))


def find_blobs(frames: np.ndarray, found: Foreground) -> np.ndarray:
    """`BLOB`s in order of frame, largest first. None at all if the foreground is all specks."""
    peaks = masks.peaks(found.depth, found.places, found.mask.shape[2], MIN_RADIUS)
    if len(peaks) > MAX_PEAKS_PER_FRAME * len(frames):
        peaks = peaks[:0]
    when, y, x = np.unravel_index(peaks, found.mask.shape)
    blobs = np.zeros(len(peaks), BLOB)
    blobs["frame"], blobs["centre"] = when, x - BORDER + 1j * (y - BORDER)
    blobs["radius"] = found.depth[peaks] / masks.DEPTH_UNIT
    blobs = blobs[np.lexsort((-blobs["radius"], when))]
    return blobs[: _keep_separate(blobs, frames)]


@compiled_for(array(BLOB, 1), array("u4", 3))
def _keep_separate(blobs: np.ndarray, frames: np.ndarray) -> int:
    """Move the blobs that lie in no larger one to the front, give them colours, and count them."""
    count = 0
    for blob in blobs:
        other = count - 1
        while other >= 0 and blobs[other].frame == blob.frame:
            if abs(blob.centre - blobs[other].centre) <= MIN_SEPARATION * (blob.radius + blobs[other].radius):
                break
            other -= 1
        else:
            for probe in _COLOUR_PROBES:
                colour = colour_at(frames[blob.frame], blob.centre + blob.radius * probe)
                for channel in range(3):
                    blob.colour[channel] += (colour >> 8 * channel & 255) / len(_COLOUR_PROBES)
            blobs[count] = blob
            count += 1
    return count


@compiled
def colour_at(picture: np.ndarray, point: complex) -> int:
    """Of the nearest pixel."""
    height, width = picture.shape
    return picture[min(max(round(point.imag), 0), height - 1), min(max(round(point.real), 0), width - 1)]
