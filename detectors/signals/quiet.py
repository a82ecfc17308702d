"""Tells a large rendered picture from a filmed one, before either is tracked."""

import cv2
import numpy as np

# Shrinking a picture of more than this side averages a renderer's noise away, but not a camera's shimmer.
LARGE = 256
# The share of the picture away from what moves that may stir by more than two grey levels.
MOST_STIRRING = 0.03
# Faintly changed pixels for each strongly changed one: solid objects have a thin rim of them, people a haze.
MOST_HAZE = 3.0


def strongest(spread: np.ndarray) -> int:
    """The largest change in a (64, 64) picture, past a few stray pixels."""
    return int(np.partition(spread.ravel(), -8)[-8])


def is_quiet(grey: np.ndarray) -> bool:
    """Whether only solid things move in the first frames, (frame, 64, 64) uint8."""
    spread = grey.max(axis=0) - grey.min(axis=0)
    strong = spread > strongest(spread) / 3
    away = cv2.dilate(strong.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    stirring, faint = np.count_nonzero(spread[away] > 2), np.count_nonzero(spread > 4)
    return bool(stirring <= MOST_STIRRING * away.sum() and faint <= MOST_HAZE * strong.sum())
