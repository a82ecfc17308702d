"""Reduces grey frames to the brightness and edge maps of a fingerprint."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from detectors import bars
from detectors.change import gaussian_weights
from detectors.fingerprint import EDGE_SCALE, MAP_SIDE

FRAME_SIDE = 64
# Mean change in grey levels that may be a cut, after which the bars may differ.
CUT = 30

# Soft-edged cells see a small object move within them, and can be resampled to follow a crop.
_CELLS = gaussian_weights((np.arange(MAP_SIDE) + 0.5) * FRAME_SIDE / MAP_SIDE, FRAME_SIDE, sigma=1.9)

Bytes = NDArray[np.uint8]


def reduce(frames: Bytes) -> tuple[Bytes, Bytes]:
    """(n, 64, 64) grey frames to (n, 16, 16) brightness and edge maps."""
    frames = _without_bars(frames)
    # Stacked into one tall image, all frames go through each OpenCV call at once.
    tall = frames.reshape(-1, FRAME_SIDE)
    across = cv2.Sobel(tall, cv2.CV_32F, 1, 0, ksize=1)
    down = cv2.Sobel(tall, cv2.CV_32F, 0, 1, ksize=1)
    down.reshape(frames.shape)[:, [0, -1]] = 0
    size = (MAP_SIDE, len(frames) * MAP_SIDE)
    edges = cv2.resize(cv2.magnitude(across, down), size, interpolation=cv2.INTER_AREA)
    grey = _CELLS @ (tall.astype(np.float32) @ _CELLS.T).reshape(-1, FRAME_SIDE, MAP_SIDE)
    return grey.round().astype(np.uint8), (np.sqrt(edges) * EDGE_SCALE).round().astype(np.uint8).reshape(
        grey.shape
    )


def _without_bars(frames: Bytes) -> Bytes:
    corners = frames[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    corners.sort(axis=1)
    # One corner may hold a logo.
    may_have_bars = (corners[:, 2:] - corners[:, :2]).min(axis=1) <= bars.RIPPLE
    if not may_have_bars.any():
        return frames
    coarse = frames[:, ::4, ::4].astype(np.int16)
    cuts = np.abs(np.diff(coarse, axis=0)).mean(axis=(1, 2)) > CUT
    cuts |= np.diff(may_have_bars)
    frames = frames.copy()
    for start, stop in pairwise([0, *(np.flatnonzero(cuts) + 1), len(frames)]):
        if not may_have_bars[start]:
            continue
        rows, columns = bars.picture(frames[start:stop])
        if frames[0, rows, columns].shape != frames[0].shape:
            for frame in frames[start:stop]:
                frame[:] = cv2.resize(frame[rows, columns], (FRAME_SIDE, FRAME_SIDE))
    return frames
