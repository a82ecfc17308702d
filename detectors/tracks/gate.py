"""Decides from a clip's first frames whether tracking it could pay."""

import cv2
import numpy as np

GATE_FRAMES = 8
# Grey levels by which noise and compression may move a still pixel, once blurred.
CHANGE = 12
MAX_CHANGED = 0.3


def worth_tracking(grey: np.ndarray) -> bool:
    """`grey` is the first `GATE_FRAMES` frames as (frame, 64, 64) uint8."""
    spread = cv2.blur(grey.max(0) - grey.min(0), (3, 3))
    return bool((spread > CHANGE).mean() < MAX_CHANGED)
