"""Decides from a clip's first frames whether tracking it could pay.

Turning a simulation away loses its rerenders, while letting real footage in costs only time, so every limit
here is generous.
"""

import cv2
import numpy as np

GATE_FRAMES = 8
# Grey levels by which a pixel must move to have changed, and within which neighbours are one flat colour.
CHANGE, FLAT = 12, 2
# A picture with this share of flat colour is drawn, not filmed. Its objects may differ from it only in hue.
DRAWN = 0.5
# The share of the picture that may change: more means a moving camera, or something large.
MAX_CHANGED = 0.36
# Objects change the picture in a few solid patches; limbs, leaves and flicker leave specks. In pixels:
SPECK, PATCH = 3, 12
MAX_SPARE_SPECKS = 7
# The strongest change is read this many pixels from the top, past stray ones.
STRAY = 8
# The faintest change that a slow, dim object makes, and the multiple of the median change that is not noise.
FAINT, ABOVE_NOISE = 5, 6


def worth_tracking(grey: np.ndarray) -> bool:
    """`grey` is the first `GATE_FRAMES` frames as (frame, 64, 64) uint8."""
    spread = grey.max(0) - grey.min(0)
    smooth = cv2.blur(spread, (3, 3))
    changed = np.count_nonzero(smooth > CHANGE) / smooth.size
    steps = cv2.morphologyEx(grey[0], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    if np.count_nonzero(steps <= FLAT) > DRAWN * steps.size:
        return bool(changed < 2 * MAX_CHANGED)
    floor, strongest = np.sort(smooth, axis=None, kind="stable")[[smooth.size // 2, -STRAY]].tolist()
    if changed > MAX_CHANGED or strongest < FAINT:
        return False
    strong = spread > max(CHANGE - FLAT, strongest / 4, min(ABOVE_NOISE * floor, strongest / 2))
    areas = cv2.connectedComponentsWithStats(strong.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(np.count_nonzero(areas <= SPECK) - np.count_nonzero(areas > PATCH) <= MAX_SPARE_SPECKS)
