"""What a still camera would see with the moving objects taken away.

A median over time is not enough: a slow object covers most of its path for most of the clip, and its
middle for all of it. But an object's colours are common where pixels change and rare where they do not,
which tells the two layers apart however slowly it moves.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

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
    history = stack[samples].take(places, axis=1)
    bins = bins_of(history)
    odds = object_odds(bins, picture, changed, swept)

    unusual = distance(history, picture.take(places)) > int(noise)
    best = _cheapest(odds.take(bins) + np.float32(USUAL_COLOUR) * unusual, places, changed.shape)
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


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values, axis=None, kind="stable")[int(share * values.size)])


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _cheapest(costs: np.ndarray, places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From (sample, place) costs: the sample in which each place, and the 5×5 around it, cost least."""
    picture = np.zeros(shape, np.float32)
    for row in costs:
        picture.ravel()[places] = row
        row += 2 * cv2.blur(picture, (5, 5), borderType=cv2.BORDER_CONSTANT).take(places)
    return costs.argmin(axis=0)


def _masked_mean(history: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Down (sample, pixel) colours."""
    sums = channels(history * mask).sum(axis=0, dtype=np.uint16)
    means = sums / mask.sum(axis=0, dtype=np.float32)[:, None]
    return means.round().astype(np.uint8).view(np.uint32)[:, 0]
