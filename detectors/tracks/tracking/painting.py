"""Paints out the part of the background that an object never uncovers."""

import cv2
import numpy as np

# Sides of the squares around a pixel that it is painted from.
PAINT_SIDES = (5, 15, 45)


def paint_out(picture: np.ndarray, hole: np.ndarray) -> None:
    """Fill the hole in (height, width, 4) uint8 with the average of ever wider surroundings."""
    known = picture.copy()
    known[..., 3] = 1
    known.view(np.uint32)[hole] = 0
    sums = np.sum([cv2.boxFilter(known, cv2.CV_32F, (s, s))[hole] / s**2 for s in PAINT_SIDES], axis=0)
    # The fourth channel has counted the known pixels.
    picture[hole, :3] = (sums[:, :3] / (sums[:, 3:] + 1e-12)).round()
