"""Paints out the part of the background that an object never uncovers."""

import cv2
import numpy as np

from lineage_audit.detectors.compiled import compiled

# Sides of the squares around a pixel that it is painted from.
PAINT_SIDES = (5, 15, 45)


def paint_out(picture: np.ndarray, hole: np.ndarray) -> None:
    """Fill the hole in (height, width, 4) uint8 with the average of ever wider surroundings."""
    known = picture.copy()
    known[..., 3] = 1
    known.view(np.uint32)[hole] = 0
    reach = max(PAINT_SIDES) // 2
    sums = cv2.integral(cv2.copyMakeBorder(known, reach, reach, reach, reach, cv2.BORDER_REFLECT_101))
    _paint(picture, np.flatnonzero(hole), sums, reach)


@compiled
def _paint(picture: np.ndarray, places: np.ndarray, sums: np.ndarray, margin: int) -> None:
    total = np.empty(4)
    for at in places:
        y, x = divmod(at, picture.shape[1])
        for channel in range(4):
            total[channel] = 1e-12
            for side in PAINT_SIDES:
                top, left = y + margin - side // 2, x + margin - side // 2
                square = sums[top + side, left + side, channel] - sums[top, left + side, channel]
                total[channel] += (
                    square - sums[top + side, left, channel] + sums[top, left, channel]
                ) / side**4
        for channel in range(3):
            picture[y, x, channel] = int(total[channel] / total[3] + 0.5)
