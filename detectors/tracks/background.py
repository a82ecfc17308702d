"""What a still camera would see with the moving objects taken away.

A median over time is not enough: a slow object covers most of its path for most of the clip, and its
middle for all of it. But an object's colours are common where pixels change and rare where they do not,
which tells the two layers apart however slowly it moves.
"""

from dataclasses import dataclass

import cv2
import numpy as np

# Frames that the background is made from. Odd, so that there is a median.
SAMPLES = 13
# Colour distances, in the units of `distance`. Compression alone moves a still pixel by less than this.
MIN_CHANGE = 14
# (quantile of the spread, factor on it). The second holds where objects cross most of the picture.
NOISE_MARGINS = ((0.3, 2.5), (0.08, 8.0))
# Compression rings around an object, by up to this share of its contrast.
RINGING = 0.25
# Pixels kept around the change, so that edges can be found and still colours sampled.
MARGIN = 10
# With more of the picture changing than this, too little is left to tell what the background is like.
MAX_CHANGED = 0.9
# The widest gap, in pixels, in the ring of change around a slow object.
BRIDGE = 15
# A still pixel inside such a ring counts this little towards what the background is like.
ENCLOSED = 0.01
# Log odds: the head start of a pixel's usual colour, and how object-like a colour must be to be painted out.
USUAL_COLOUR = 1.0
OBJECT_LIKE = 2.0
_BINS = (16, 32, 32)


@dataclass(frozen=True)
class Change:
    """The part of the picture in which anything happens, and `Background`'s arrays within it."""

    rows: slice
    columns: slice
    spread: np.ndarray
    changed: np.ndarray
    noise: float


@dataclass(frozen=True)
class Background:
    picture: np.ndarray
    """(height, width, YCrCb) uint8."""
    spread: np.ndarray
    """(height, width) distance between the extremes of each pixel's colour."""
    noise: float
    """The distance that a pixel must move to have changed."""
    reached: np.ndarray
    """(height, width) bool: where a moving object has been in view."""


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sum of absolute differences of uint8 colours, capped at 255. `a` may be a stack of `b`'s shape."""
    rows = a.reshape(-1, b.size)
    gaps = cv2.absdiff(rows, cv2.repeat(b.reshape(1, -1), len(rows), 1)).reshape(-1, a.shape[-2], 3)
    first, second, third = cv2.split(gaps)
    return cv2.add(cv2.add(first, second), third).reshape(a.shape[:-1])


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """A uint8 mask of 0 and 1, with everything that it encloses set too."""
    outside = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(outside, None, (0, 0), 2)
    return (outside[1:-1, 1:-1] != 2).view(np.uint8)


def find_change(frames: np.ndarray) -> Change | None:
    """From (frame, height, width, YCrCb) uint8. None if nothing changes, or nearly everything does."""
    spread = cv2.GaussianBlur(distance(frames.max(0), frames.min(0)), (3, 3), 0.6)
    noise = max(
        MIN_CHANGE, min(margin * _quantile(spread[::3, ::3], share) for share, margin in NOISE_MARGINS)
    )
    if not (spread > noise).any():
        return None
    changed = spread > max(noise, RINGING * _quantile(spread[spread > noise], 0.8))
    if np.count_nonzero(changed) > MAX_CHANGED * changed.size:
        return None
    left, top, across, down = cv2.boundingRect(changed.view(np.uint8))
    rows = slice(max(top - MARGIN, 0), top + down + MARGIN)
    columns = slice(max(left - MARGIN, 0), left + across + MARGIN)
    return Change(rows, columns, spread[rows, columns].copy(), changed[rows, columns].copy(), noise)


def estimate_background(frames: np.ndarray, change: Change) -> Background:
    """`frames` are cropped to the change."""
    spread, changed, noise = change.spread, change.changed, change.noise
    samples = evenly(frames, SAMPLES)
    # A slow object changes only a crescent before and behind it. Bridging their tips takes in its middle.
    swept = cv2.erode(fill_holes(cv2.dilate(changed.view(np.uint8), _square(BRIDGE))), _square(BRIDGE))

    picture = _median(samples)
    history = np.take(samples.reshape(len(samples), -1, 3), np.flatnonzero(changed), axis=1)
    # The background along an object's path is most like that beside it.
    still = (np.where(swept, ENCLOSED, 1.0) * (0.02 + cv2.blur(changed.astype(np.float32), (11, 11))))[
        ~changed
    ]
    bins = _bins(history)
    odds = np.maximum(np.log(_density(bins.ravel()) / _density(_bins(picture)[~changed], still)), 0)
    unusual = distance(history, picture[changed]) > noise
    costs = np.zeros((*changed.shape, len(samples)), np.float32)
    costs[changed] = (odds[bins] + USUAL_COLOUR * unusual).T
    best = (costs + 2 * cv2.blur(costs, (5, 5)))[changed].argmin(1)
    chosen = history[best, np.arange(len(best))]
    alike = distance(history, chosen) < noise
    picture[changed] = np.rint(_masked_mean(history, alike))

    odd = ((odds[_bins(picture)] > OBJECT_LIKE) & (swept > 0)).view(np.uint8)
    covered = cv2.dilate(cv2.morphologyEx(odd, cv2.MORPH_OPEN, _square(2)), _square(3)) > 0
    return Background(_paint_out(picture, covered), spread, noise, (spread > noise) | covered)


def evenly(frames: np.ndarray, count: int) -> np.ndarray:
    """At most `count` frames, from the first to the last."""
    return frames[np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)]


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values, axis=None, kind="stable")[int(share * values.size)])


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _median(samples: np.ndarray) -> np.ndarray:
    # Whole-picture exchanges are many times faster than numpy's median of each pixel in turn.
    rows = list(samples)
    for end in range(len(rows) - 1, len(rows) // 2 - 1, -1):
        for at in range(end):
            rows[at], rows[at + 1] = np.minimum(rows[at], rows[at + 1]), np.maximum(rows[at], rows[at + 1])
    return rows[len(rows) // 2].copy()


def _masked_mean(history: np.ndarray, mask: np.ndarray) -> np.ndarray:
    weights = mask.T.astype(np.float32)
    return (weights[:, None] @ history.swapaxes(0, 1).astype(np.float32))[:, 0] / weights.sum(1)[:, None]


def _bins(colours: np.ndarray) -> np.ndarray:
    luma, red, blue = (colours[..., channel] // (256 // count) for channel, count in enumerate(_BINS))
    return (luma.astype(np.uint16) * _BINS[1] + red) * _BINS[2] + blue


def _density(bins: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    counts = np.bincount(bins, weights, np.prod(_BINS)).astype(np.float32)
    over_chroma = cv2.GaussianBlur(counts.reshape(-1, _BINS[2]), (3, 3), 0.6)
    smooth = cv2.GaussianBlur(over_chroma.reshape(_BINS[0], -1), (1, 3), 0.6).ravel()
    return smooth / smooth.sum() + 5e-5


def _paint_out(picture: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Fill the hole with the average of ever wider surroundings."""
    if not hole.any():
        return picture
    known = np.dstack([picture, np.ones_like(hole)]).astype(np.float32)
    known[hole] = 0
    total = np.sum([cv2.blur(known, (side, side))[hole] / side**2 for side in (5, 15, 45)], axis=0) + 1e-12
    picture[hole] = np.rint(total[:, :3] / total[:, 3:])
    return picture
