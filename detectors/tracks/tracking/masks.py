"""Steps on masks of 0 and 1 that visit only the set pixels, which are few. Masks have a blank border."""

import numpy as np

from lineage_audit.detectors.compiled import compiled

# Depths are whole numbers of this part of a pixel.
DEPTH_UNIT = 100
_GAP = 2


def filled(mask: np.ndarray) -> np.ndarray:
    """Set all that the (..., height, width) uint8 mask encloses, and return the flat places of its pixels."""
    places = np.flatnonzero(mask.view(bool))
    return np.flatnonzero(mask.view(bool)) if _fill(mask.ravel(), places, mask.shape[-1]) else places


@compiled
def _fill(mask: np.ndarray, places: np.ndarray, width: int) -> bool:
    """Only a gap between two pixels of a row can be enclosed. Those that touch the outside are dropped."""
    gaps, count = np.empty((len(places), 2), np.int64), 0
    for index in range(1, len(places)):
        start, stop = places[index - 1] + 1, places[index]
        if start < stop and start // width == stop // width:
            gaps[count, 0], gaps[count, 1] = start, stop
            count += 1
            for at in range(start, stop):
                mask[at] = _GAP
    dropped, downwards = True, True
    while dropped:
        dropped = False
        for turn in range(count):
            gap = gaps[turn if downwards else count - 1 - turn]
            for at in range(gap[0], gap[1]):
                if not (mask[at - width] and mask[at + width]):
                    for each in range(gap[0], gap[1]):
                        mask[each] = 0
                    gap[1], dropped = 0, True
                    break
        downwards = not downwards
    enclosed = False
    for index in range(count):
        for at in range(gaps[index, 0], gaps[index, 1]):
            mask[at], enclosed = 1, True
    return enclosed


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


@compiled
def peaks(depth: np.ndarray, places: np.ndarray, width: int, least: float) -> np.ndarray:
    """The places that are at least so many pixels deep, with none deeper within two pixels."""
    found, count = np.empty_like(places), 0
    for at in places:
        here = depth[at]
        if here < least * DEPTH_UNIT or here < max(
            depth[at - 1], depth[at + 1], depth[at - width], depth[at + width]
        ):
            continue
        deepest = here
        for row in range(at - 2 * width, at + 3 * width, width):
            for near in range(row - 2, row + 3):
                deepest = max(deepest, depth[near])
        if here == deepest:
            found[count] = at
            count += 1
    return found[:count]
