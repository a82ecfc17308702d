"""Colours as uint32, with Y, Cr and Cb in the low three bytes. A pixel is then read in one step."""

import cv2
import numpy as np
from numpy import float32, int32

from lineage_audit.detectors.compiled import array, compiled, compiled_for

# To the Y, Cb and Cr of video, by BT.601.
_FROM_RGB = np.array([[0.257, 0.504, 0.098, 16], [-0.148, -0.291, 0.439, 128], [0.439, -0.368, -0.071, 128]])


def channels(colours: np.ndarray) -> np.ndarray:
    """The same colours as (..., YCrCb and a spare) uint8."""
    return colours[..., None].view(np.uint8)


class Film:
    """Gathers frames as colours, and each pixel's extremes, while each is still in the processor's cache."""

    def __init__(self, height: int, width: int, most: int) -> None:
        self._colours = np.empty((most, height, width), np.uint32)
        self._extremes = np.zeros((2, height, width), np.uint32)
        self._extremes[0] = 0xFFFFFF
        self.count = 0

    @staticmethod
    def of(frames: np.ndarray) -> "Film":
        """From (frame, height, width, RGB) uint8."""
        film = Film(frames.shape[1], frames.shape[2], len(frames))
        for frame in frames:
            luma, cb, cr = cv2.split(cv2.transform(frame, _FROM_RGB))
            film.add(luma, cb, cr, halved=False)
        return film

    def add(self, luma: np.ndarray, cb: np.ndarray, cr: np.ndarray, halved: bool) -> None:
        """From planes of video's usual range, whose rows may be padded. Chroma may be `halved` both ways."""
        _, height, width = self._colours.shape
        chroma = min(cb.shape[0], cr.shape[0]) << halved, min(cb.shape[1], cr.shape[1]) << halved
        if min(luma.shape[0], chroma[0]) < height or min(luma.shape[1], chroma[1]) < width:
            raise ValueError("a plane is smaller than the picture")
        _convert(luma, cb, cr, int(halved), self._colours[self.count], self._extremes)
        self.count += 1

    @property
    def colours(self) -> np.ndarray:
        """(frame, height, width)"""
        return self._colours[: self.count]

    @property
    def spread(self) -> np.ndarray:
        """(height, width) distance between each pixel's extremes."""
        return distance(*self._extremes)


@compiled
def _convert(
    luma: np.ndarray, cb: np.ndarray, cr: np.ndarray, halved: int, colours: np.ndarray, extremes: np.ndarray
) -> None:
    height, width = colours.shape
    tints = np.empty(width + 1, np.uint32)
    pairs = tints[: (width + 1) // 2 * 2].view(np.uint64)
    for y in range(height):
        reds, blues = cr[y >> halved], cb[y >> halved]
        if not halved:
            for x in range(width):
                tints[x] = _tint(reds[x], blues[x])
        elif y % 2 == 0:
            for x in range(len(pairs)):
                pairs[x] = _tint(reds[x], blues[x]) * 0x100000001
        for x in range(width):
            colours[y, x] = tints[x] | _stretched(luma[y, x], 255 / 219, -16 * 255 / 219)
    levels, bounds = colours.ravel().view(np.uint8), extremes.reshape(2, -1).view(np.uint8)
    for at in range(len(levels)):
        bounds[0, at], bounds[1, at] = min(bounds[0, at], levels[at]), max(bounds[1, at], levels[at])


@compiled
def _tint(red: int, blue: int) -> int32:
    gain = 255 / 224
    return _stretched(red, gain, 128 - 128 * gain) << 8 | _stretched(blue, gain, 128 - 128 * gain) << 16


@compiled
def _stretched(level: int, gain: float, offset: float) -> int32:
    return int32(min(max(float32(level) * float32(gain) + float32(offset + 0.5), float32(0)), float32(255)))


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sum of absolute differences as uint8, capped at 255. `a` may be a stack of `b`'s shape."""
    return _distances(a.reshape(-1, b.size), b.ravel()).reshape(a.shape)


@compiled
def _distances(stack: np.ndarray, colours: np.ndarray) -> np.ndarray:
    gaps = np.empty(stack.shape, np.uint8)
    steps, theirs = np.empty(len(colours), np.uint32), colours.view(np.uint8)
    levels = steps.view(np.uint8)
    for row in range(len(stack)):
        ours, out = stack[row].view(np.uint8), gaps[row]
        for at in range(len(levels)):
            levels[at] = max(ours[at], theirs[at]) - min(ours[at], theirs[at])
        for at in range(len(out)):
            out[at] = min((steps[at] & 255) + (steps[at] >> 8 & 255) + (steps[at] >> 16 & 255), 255)
    return gaps


@compiled_for(array("u4", 2), array("i8", 1))
def median(stack: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Of each channel, down the `chosen` rows of (frame, pixel) colours."""
    count, medians = len(chosen), np.empty(stack.shape[1], np.uint32)
    # Exchanges of whole stretches are many times faster than sorting each pixel in turn.
    stretches = np.zeros((count, 512), np.uint32)
    rows = stretches.view(np.uint8)
    for start in range(0, len(medians), 512):
        out = medians[start : start + 512]
        for row in range(count):
            source = stack[chosen[row], start:]
            for at in range(len(out)):
                stretches[row, at] = source[at]
        for end in range(count - 1, count // 2 - 1, -1):
            for row in range(end):
                low, high = rows[row], rows[row + 1]
                for at in range(len(low)):
                    low[at], high[at] = min(low[at], high[at]), max(low[at], high[at])
        for at in range(len(out)):
            out[at] = stretches[count // 2, at]
    return medians
