"""What a still camera would see with the moving objects taken away.

A median over time is not enough: a slow object covers most of its path for most of the clip, and its
middle for all of it. But an object's colours are common where pixels change and rare where they do not,
which tells the two layers apart however slowly it moves.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from lineage_audit.detectors.compiled import compiled
from lineage_audit.detectors.tracks.tracking.colours import channels, distance, median
from lineage_audit.detectors.tracks.tracking.masks import filled
from lineage_audit.detectors.tracks.tracking.painting import paint_out
from lineage_audit.detectors.tracks.tracking.palette import bins_of, object_odds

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
# Copying more of the picture than this costs more than leaving the rest out saves.
WORTH_CROPPING = 0.8
# With more of the picture changing than this, too little is left to tell what the background is like.
MAX_CHANGED = 0.9
# The widest gap, in pixels, in the ring of change around a slow object.
BRIDGE = 15
# Log odds: the head start of a pixel's usual colour, and how object-like a colour must be to be painted out.
USUAL_COLOUR = 1.0
OBJECT_LIKE = 2.0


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
    """(height, width) colours."""
    spread: np.ndarray
    """(height, width) distance between the extremes of each pixel's colour."""
    noise: float
    """The distance that a pixel must move to have changed."""
    reached: np.ndarray
    """(height, width) bool: where a moving object has been in view."""


def find_change(spread: np.ndarray) -> Change | None:
    """From the distance between each pixel's extremes. None if nothing changes, or nearly everything does."""
    spread = cv2.GaussianBlur(spread, (3, 3), 0.6)
    noise = max(
        MIN_CHANGE, min(margin * _quantile(spread[::3, ::3], share) for share, margin in NOISE_MARGINS)
    )
    if not (stirred := spread > int(min(noise, 255))).any():
        return None
    changed = spread > int(max(noise, RINGING * _quantile(spread[stirred], 0.8)))
    if np.count_nonzero(changed) > MAX_CHANGED * changed.size:
        return None
    left, top, across, down = cv2.boundingRect(changed.view(np.uint8))
    rows = slice(max(top - MARGIN, 0), top + down + MARGIN)
    columns = slice(max(left - MARGIN, 0), left + across + MARGIN)
    if changed[rows, columns].size > WORTH_CROPPING * changed.size:
        rows = columns = slice(0, None)
    return Change(rows, columns, spread[rows, columns].copy(), changed[rows, columns].copy(), float(noise))


def estimate_background(frames: np.ndarray, change: Change) -> Background:
    """`frames` are cropped to the change."""
    spread, changed, noise = change.spread, change.changed.view(np.uint8), change.noise
    stack, samples = frames.reshape(len(frames), -1), evenly(len(frames), SAMPLES)
    # A slow object changes only a crescent before and behind it. Bridging their tips takes in its middle.
    ring = cv2.copyMakeBorder(cv2.dilate(changed, _square(BRIDGE)), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    filled(ring)
    swept = cv2.erode(ring[1:-1, 1:-1], _square(BRIDGE))

    picture = median(stack, samples).reshape(changed.shape)
    places = np.flatnonzero(change.changed)
    history = _history(stack, samples, places)
    bins = bins_of(history)
    odds = object_odds(bins, picture, changed, swept)

    unusual = distance(history, picture.take(places)) > int(noise)
    best = _cheapest(odds, bins, unusual, places, changed.shape)
    alike = distance(history, history[best, np.arange(len(best))]) < math.ceil(noise)
    picture.put(places, _masked_mean(history, alike))

    odd = (odds > OBJECT_LIKE).view(np.uint8).take(bins_of(picture)) * swept
    covered = cv2.dilate(cv2.morphologyEx(odd, cv2.MORPH_OPEN, _square(2)), _square(3)).view(bool)
    if covered.any():
        paint_out(channels(picture), covered)
    return Background(picture, spread, noise, (spread > int(noise)) | covered)


def evenly(frames: int, count: int) -> np.ndarray:
    """The numbers of at most `count` frames, from the first to the last."""
    count = min(count, frames)
    return np.array([round(at * (frames - 1) / (count - 1)) for at in range(count)])


@compiled
def _history(stack: np.ndarray, samples: np.ndarray, places: np.ndarray) -> np.ndarray:
    history = np.empty((len(samples), len(places)), np.uint32)
    for row, sample in enumerate(samples):
        for index, at in enumerate(places):
            history[row, index] = stack[sample, np.uint64(at)]
    return history


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values, axis=None, kind="stable")[int(share * values.size)])


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


@compiled
def _cheapest(
    odds: np.ndarray, bins: np.ndarray, unusual: np.ndarray, places: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """For each changed pixel, the sample in which it and the 5×5 around it look least like an object."""
    height, width = shape[0], shape[1] + 4
    # Each place in a picture with a margin of two, less the reach of the square up and to the left.
    corners = np.empty(len(places), np.uint32)
    for index, at in enumerate(places):
        corners[index] = at + 4 * (at // shape[1])
    padded, down = np.zeros((height + 4) * width, np.float32), np.empty(height * width, np.float32)
    costs, around = padded[2 * width + 2 :], np.empty(len(down) - 4, np.float32)
    best, least = np.zeros(len(places), np.int64), np.full(len(places), np.inf, np.float32)
    for sample in range(len(bins)):
        for index, at in enumerate(corners):
            costs[at] = odds[bins[sample, index]] + np.float32(USUAL_COLOUR) * unusual[sample, index]
        _sum_fives(padded, width, down)
        _sum_fives(down, 1, around)
        for index, at in enumerate(corners):
            cost = costs[at] + np.float32(2 / 25) * around[at]
            best[index] = sample if cost < least[index] else best[index]
            least[index] = min(cost, least[index])
    return best


@compiled
def _sum_fives(values: np.ndarray, step: int, sums: np.ndarray) -> None:
    a, b, c, d = values[step:], values[2 * step :], values[3 * step :], values[4 * step :]
    for at in range(len(sums)):
        sums[at] = values[at] + a[at] + b[at] + c[at] + d[at]


@compiled
def _masked_mean(history: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Down (sample, pixel) colours."""
    pixels = history.shape[1]
    # Y and Cb are summed in one number, and Cr and the count in another.
    outer, inner = np.zeros(pixels, np.uint32), np.zeros(pixels, np.uint32)
    for sample in range(len(history)):
        for at in range(pixels):
            outer[at] += (history[sample, at] & 0xFF00FF) * mask[sample, at]
            inner[at] += (history[sample, at] >> 8 & 255 | 0x10000) * mask[sample, at]
    for at in range(pixels):
        share, half = np.float32(1) / np.float32(inner[at] >> 16), np.float32(0.5)
        luma = np.int32(np.float32(outer[at] & 0xFFFF) * share + half)
        cr = np.int32(np.float32(inner[at] & 0xFFFF) * share + half)
        outer[at] = luma | cr << 8 | np.int32(np.float32(outer[at] >> 16) * share + half) << 16
    return outer
