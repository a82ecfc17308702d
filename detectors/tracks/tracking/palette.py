"""How much likelier each colour is to be an object's than the background's."""

import math

import cv2
import numpy as np

# A still pixel inside a ring of change counts this little towards what the background is like.
ENCLOSED = 0.01
_BINS = (16, 32, 32)
# Blurs a histogram along one axis.
_BLUR = np.array([0.25, 1, 0.25], np.float32)


def object_odds(
    moving: np.ndarray, picture: np.ndarray, changed: np.ndarray, swept: np.ndarray
) -> np.ndarray:
    """Log odds for each bin, at least 0. `moving` holds the bins seen where the picture has `changed`."""
    # The background along an object's path is most like that beside it.
    nearness = cv2.boxFilter(changed, cv2.CV_32F, (11, 11))
    weights = np.where(swept, np.float32(ENCLOSED), 1) * (0.02 + nearness) * (changed == 0)
    return np.maximum(np.log(_density(moving) / _density(bins_of(picture), weights.ravel())), 0)


def bins_of(colours: np.ndarray) -> np.ndarray:
    """In a flat histogram of `_BINS`."""
    return ((colours >> 4 & 15) << 10 | (colours >> 11 & 31) << 5 | colours >> 19 & 31).astype(np.uint16)


def _density(bins: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A flat histogram, blurred along each of its three axes."""
    counts = np.bincount(bins.ravel(), weights, math.prod(_BINS)).astype(np.float32)
    smooth = cv2.sepFilter2D(counts.reshape(-1, _BINS[2]), -1, _BLUR, _BLUR)
    smooth = cv2.filter2D(smooth.reshape(_BINS[0], -1), -1, _BLUR)
    return smooth.ravel() / smooth.sum() + np.float32(5e-5)
