"""How much likelier each colour is to be an object's than the background's."""

import cv2
import numpy as np

from lineage_audit.detectors.compiled import compiled

# A still pixel inside a ring of change counts this little towards what the background is like.
ENCLOSED = 0.01
_BINS = (16, 32, 32)
# The weight of a neighbouring bin.
_BESIDE = np.float32(0.25)


def object_odds(
    moving: np.ndarray, picture: np.ndarray, changed: np.ndarray, swept: np.ndarray
) -> np.ndarray:
    """Log odds for each bin, at least 0. `moving` holds the bins seen where the picture has `changed`."""
    # The background along an object's path is most like that beside it.
    nearness = cv2.boxFilter(changed, cv2.CV_32F, (11, 11))
    objects, still = _counts(moving.ravel(), bins_of(picture).ravel(), changed, swept, nearness)
    return np.maximum(np.log(_density(objects) / _density(still)), 0)


@compiled
def bins_of(colours: np.ndarray) -> np.ndarray:
    """Of (row, column) colours, in a histogram of `_BINS`."""
    bins = np.empty(colours.shape, np.uint16)
    for row in range(colours.shape[0]):
        for at in range(colours.shape[1]):
            colour = colours[row, at]
            bins[row, at] = (colour >> 4 & 15) << 10 | (colour >> 11 & 31) << 5 | colour >> 19 & 31
    return bins


@compiled
def _counts(
    moving: np.ndarray, usual: np.ndarray, changed: np.ndarray, swept: np.ndarray, nearness: np.ndarray
) -> np.ndarray:
    """Two histograms: of the `moving` bins, and of the `usual` ones where nothing has changed."""
    counts = np.zeros((2, _BINS[0] * _BINS[1] * _BINS[2]), np.float32)
    # Neighbours share a bin, and each would wait for the other's count. Far ones do not.
    quarter = len(moving) // 4
    for at in range(quarter):
        for part in range(4):
            counts[0, moving[np.uint64(at + part * quarter)]] += 1
    for at in range(len(usual)):
        if not changed.flat[at]:
            counts[1, usual[at]] += (ENCLOSED if swept.flat[at] else 1.0) * (0.02 + nearness.flat[at])
    return counts


@compiled
def _density(counts: np.ndarray) -> np.ndarray:
    """Blurs a flat histogram along each of its axes, and spoils it."""
    smooth, size = np.empty_like(counts), len(counts)
    for step in (1, _BINS[2], _BINS[1] * _BINS[2]):
        for at in range(step):
            smooth[at] = counts[at] + 2 * _BESIDE * counts[at + step]
            smooth[size - 1 - at] = counts[size - 1 - at] + 2 * _BESIDE * counts[size - 1 - at - step]
        out, middle, after = smooth[step : size - step], counts[step:], counts[2 * step :]
        for at in range(len(out)):
            out[at] = middle[at] + _BESIDE * (counts[at] + after[at])
        counts, smooth = smooth, counts
    total = np.float32(0)
    for at in range(size):
        total += counts[at]
    for at in range(size):
        counts[at] = counts[at] / total + np.float32(5e-5)
    return counts
