"""Reduces grey frames to the brightness and edge maps of a fingerprint."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import gaussian_weights
from lineage_audit.detectors.fingerprint import EDGE_SCALE, MAP_SIDE
from lineage_audit.detectors.signals import bars

FRAME_SIDE = 64
# Mean change in grey levels that may be a cut, after which the bars may differ.
CUT = 30
# This many frames stay in the processor's cache.
AT_ONCE = 16

# Soft-edged cells see a small object move within them, and can be resampled to follow a crop.
_CELLS = gaussian_weights((np.arange(MAP_SIDE) + 0.5) * FRAME_SIDE / MAP_SIDE, FRAME_SIDE, sigma=1.9)
_MEANS = np.repeat(np.eye(MAP_SIDE, dtype=np.float32), FRAME_SIDE // MAP_SIDE, axis=1) * MAP_SIDE / FRAME_SIDE
_CELLS_ACROSS, _MEANS_ACROSS = _CELLS.T.copy(), _MEANS.T.copy()

Bytes = NDArray[np.uint8]


def reduce(frames: Bytes) -> tuple[Bytes, Bytes]:
    """(n, 64, 64) grey frames to (n, 16, 16) brightness and edge maps."""
    frames = without_bars(frames)
    grey, edges = np.empty((2, len(frames), MAP_SIDE, MAP_SIDE), np.float32)
    for start in range(0, len(frames), AT_ONCE):
        part = slice(start, start + AT_ONCE)
        # Stacked into one tall image, these frames go through each call together.
        tall = frames[part].reshape(-1, FRAME_SIDE).astype(np.float32)
        across, down = slopes = np.empty((2, *tall.shape), np.float32)
        np.subtract(tall.ravel()[2:], tall.ravel()[:-2], out=across.ravel()[1:-1])
        np.subtract(tall[2:], tall[:-2], out=down[1:-1])
        across[:, :: FRAME_SIDE - 1] = down.reshape(-1, FRAME_SIDE, FRAME_SIDE)[:, :: FRAME_SIDE - 1] = 0
        edges[part] = _MEANS @ cv2.magnitude(*slopes).reshape(-1, FRAME_SIDE, FRAME_SIDE) @ _MEANS_ACROSS
        grey[part] = _CELLS @ tall.reshape(-1, FRAME_SIDE, FRAME_SIDE) @ _CELLS_ACROSS
    return grey.round().astype(np.uint8), (np.sqrt(edges) * EDGE_SCALE).round().astype(np.uint8)


def reduce_box(frames: list[Bytes], box: NDArray) -> Bytes:
    """The brightness maps of one part of (64, 64) frames. `box` is (axis, end), in shares."""
    # The outermost pixels are mixed with what lies around the box.
    (top, bottom), (left, right) = box * FRAME_SIDE + np.where((box > 0) & (box < 1), [0.3, -0.3], 0)
    down, across = (bottom - top) / FRAME_SIDE, (right - left) / FRAME_SIDE
    matrix = np.array([[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2]])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (FRAME_SIDE, FRAME_SIDE)
    parts = [cv2.warpAffine(f, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) for f in frames]
    return reduce(np.array(parts))[0]


def without_bars(frames: Bytes) -> Bytes:
    corners = frames[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    corners.sort(axis=1)
    # One corner may hold a logo.
    may_have_bars = (corners[:, 2:] - corners[:, :2]).min(axis=1) <= bars.RIPPLE
    if not may_have_bars.any():
        return frames
    coarse = frames[:, ::4, ::4].astype(np.int16).reshape(len(frames), -1)
    cuts = np.abs(coarse[1:] - coarse[:-1]).sum(axis=1) > CUT * coarse.shape[1]
    cuts |= may_have_bars[1:] != may_have_bars[:-1]
    frames = frames.copy()
    for start, stop in pairwise([0, *(np.flatnonzero(cuts) + 1), len(frames)]):
        if not may_have_bars[start]:
            continue
        rows, columns = bars.picture(frames[start:stop])
        if frames[0, rows, columns].shape != frames[0].shape:
            for frame in frames[start:stop]:
                frame[:] = cv2.resize(frame[rows, columns], (FRAME_SIDE, FRAME_SIDE))
    return frames
