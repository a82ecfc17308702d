"""Steps on masks of 0 and 1, which have a blank border and few pixels set."""

import cv2
import numpy as np

from lineage_audit.detectors.compiled import compiled

# Depths are whole numbers of this part of a pixel.
DEPTH_UNIT = 100
_OUTSIDE = 2


def filled(mask: np.ndarray) -> np.ndarray:
    """Set all that the (..., height, width) uint8 mask encloses, and return the flat places of its pixels."""
    tall = mask.reshape(-1, mask.shape[-1])
    cv2.floodFill(tall, None, (0, 0), [_OUTSIDE])
    return np.flatnonzero(np.not_equal(tall, _OUTSIDE, out=tall.view(bool)))


@compiled
def depths(places: np.ndarray, size: int, width: int) -> np.ndarray:
    """How far each pixel of a flat mask is from the nearest unset one. The border must be two pixels wide.

    OpenCV's distance transform gives the same, but takes as long over the empty part.
    """
    depth = np.zeros(size, np.uint16)
    for at in places:
        depth[at] = 0xFFFF
    for way in (-1, 1):
        row = way * width
        for turn in range(len(places)):
            at = places[turn if way < 0 else len(places) - 1 - turn]
            straight = min(depth[np.uint64(at + way)], depth[np.uint64(at + row)])
            slanted = min(depth[np.uint64(at + row - 1)], depth[np.uint64(at + row + 1)])
            beside = min(depth[np.uint64(at + row - 2)], depth[np.uint64(at + row + 2)])
            beyond = min(depth[np.uint64(at + 2 * row - 1)], depth[np.uint64(at + 2 * row + 1)])
            nearest = min(straight + DEPTH_UNIT, slanted + 140, min(beside, beyond) + 220)
            depth[np.uint64(at)] = min(depth[np.uint64(at)], nearest)
    return depth


def peaks(depth: np.ndarray, places: np.ndarray, width: int, least: float) -> np.ndarray:
    """The places that are at least so many pixels deep, with none deeper within two pixels."""
    deepest = cv2.dilate(depth.reshape(-1, width), np.ones((5, 5), np.uint8)).take(places)
    return places[(depth[places] == deepest) & (deepest >= least * DEPTH_UNIT)]
