"""One vector for a whole view: its mix of colours, its mix of textures and its rough layout.

The parts, their weights and the size were chosen on three of the classes in `benchmarks/grouped.py`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.fingerprint import ENCODING_NOISE, Arrays
from lineage_audit.detectors.interface import Picture, Reader, Signal

SIDE = 64
# Two frames a second are read. A long view thins them out to this many at most.
STRIDE, MOST_FRAMES = 8, 16
# Counts are raised to these powers, so that a small patch of a rare colour weighs beside a wide sky.
COLOUR_POWER, TEXTURE_POWER = 0.35, 0.5
TEXTURE_WEIGHT, LAYOUT_WEIGHT = 1.5, 0.3
# Sorts a pixel's difference from its neighbour, plus 255, into five grades.
_GRADES = np.digitize(np.arange(-255, 256), [-14, -2.5, 2.5, 14]).astype(np.int16)
SIZE = 1024
# The length of the stored vector. Its numbers then deflate to about four bits each.
LENGTH = 100


class Colour(Signal):
    name = "colour"

    def reader(self, rest: Callable[[], None]) -> Reader:
        return _Reader()

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        return arrays

    def same(self, a: Arrays, b: Arrays) -> bool:
        """A copy in other colours is still the same footage, which the maps tell."""
        return True

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        return len(arrays) == 1 and arrays["mix"].shape == (SIZE,) and arrays["mix"].dtype == np.int8


COLOUR = Colour()


class _Reader(Reader):
    def __init__(self) -> None:
        self.frames: list[NDArray] = []
        self.stride, self.seen = STRIDE, 0
        self.last: Picture | None = None

    def add(self, picture: Picture) -> None:
        self.last = picture
        if self.seen % self.stride == 0:
            self._take(picture)
        if len(self.frames) == MOST_FRAMES:
            self.frames, self.stride = self.frames[::2], 2 * self.stride
        self.seen += 1

    def _take(self, picture: Picture) -> None:
        luma, *tints, halved = picture.planes(SIDE, SIDE)
        tints = [plane.repeat(2, axis=0).repeat(2, axis=1) if halved else plane for plane in tints]
        frame = np.array([plane[:SIDE, :SIDE] for plane in (luma, *tints)])
        self.frames.append(np.rot90(frame, picture.quarter_turns, axes=(1, 2)))
        self.last = None

    def finish(self) -> Arrays:
        if self.last:
            self._take(self.last)
        frames = np.array(self.frames)
        # A blank frame, as in a fade or from a dead camera, is in no scene.
        frames = frames[np.ptp(frames, axis=(2, 3)).max(axis=1) > ENCODING_NOISE]
        return {"mix": describe(frames)} if len(frames) else {}


def describe(frames: NDArray[np.uint8]) -> NDArray[np.int8]:
    """From (frame, Y Cb Cr, 64, 64) to (`SIZE`,), about `LENGTH` long."""
    luma, cb, cr = frames.astype(np.int32).swapaxes(0, 1)
    colours = (luma >> 5) << 12 | (cb >> 2) << 6 | cr >> 2
    middle = luma[:, 1:-1, 1:-1] - 255
    around = luma[:, :-2, 1:-1], luma[:, 1:-1, :-2], luma[:, 1:-1, 2:], luma[:, 2:, 1:-1]
    textures = sum(_GRADES.take(other - middle) * 5**place for place, other in enumerate(around))
    layout = luma.sum(axis=0).reshape(8, SIDE // 8, 8, SIDE // 8).sum(axis=1).sum(axis=2).ravel()
    parts = [
        (1.0, *_counted(colours, COLOUR_POWER)),
        (TEXTURE_WEIGHT, *_counted(np.asarray(textures), TEXTURE_POWER)),
        (LAYOUT_WEIGHT, np.arange(len(layout)), layout - layout.mean()),
    ]
    mix = np.zeros(SIZE)
    for number, (weight, bins, values) in enumerate(parts):
        mix += _folded(bins * len(parts) + number, weight * values / (np.linalg.norm(values) + 1e-9))
    return (mix * LENGTH / np.linalg.norm(mix)).round().astype(np.int8)


def _counted(codes: NDArray, power: float) -> tuple[NDArray, NDArray]:
    """The bins that occur, and their counts to a power. The upper and lower half are counted apart."""
    lower = np.arange(codes.shape[1])[:, None] >= codes.shape[1] // 2
    counts = np.bincount((2 * codes + lower).ravel())
    bins = np.flatnonzero(counts > 0)
    return bins, counts[bins] ** power


def _folded(bins: NDArray, values: NDArray) -> NDArray:
    """Feature hashing: each bin adds to one number, with a sign, which keeps inner products on average."""
    # MurmurHash3's finaliser. Stored vectors need the same hash for ever, which no random generator promises.
    hashes = bins.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes = (hashes ^ hashes >> shift) * np.uint32(factor)
    return np.bincount(hashes % SIZE, np.where(hashes >> 31, values, -values), SIZE)
