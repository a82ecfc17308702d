"""Frame stacks, in which each step of an episode holds the last few frames as its channels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import MIN_SIDE, StoredArray

# How many frames may be stacked, by the channels of one. Control tasks stack 3 in colour and Atari 4 in
# grey. Longer runs of grey frames are overlapping clips.
MAX_STACKED = {3: 5, 1: 4}
# How many steps, spread over the episode, are compared with the next.
PROBES = 8


@dataclass(frozen=True, slots=True)
class NewestFrames:
    """A stack's newest frame at each step."""

    stack: StoredArray
    axis: int
    channels: int

    def stamp(self) -> str:
        return f"{self.stack.stamp()}:newest:{self.axis}:{self.channels}"

    def load(self) -> np.ndarray:
        return np.moveaxis(self.stack.load(), self.axis, -1)[..., -self.channels :]


def unstacked(stored: StoredArray, shape: tuple[int, ...]) -> NewestFrames | None:
    """If each step of ([N,] T, C, H, W) or ([N,] T, H, W, C) is the one before, moved on by a frame."""
    for axis in (-3, -1) if len(shape) in (4, 5) and all(shape) else ():
        rows, columns = shape[-2:] if axis == -3 else shape[-3:-1]
        if min(rows, columns) < MIN_SIDE or rows * columns > limits.MAX_PIXELS:
            continue
        for channels, most in MAX_STACKED.items():
            stacked, rest = divmod(shape[axis], channels)
            # Three channels are a colour picture, and that is by far the commonest array.
            if not rest and 1 < stacked <= most and shape[axis] != 3:
                steps = np.moveaxis(stored.load(), axis, -1)
                if _slides(steps[0] if len(shape) == 5 else steps, channels):
                    return NewestFrames(stored, axis, channels)
    return None


def _slides(steps: Any, channels: int) -> bool:
    if len(steps) < 2:
        return False
    pairs = [(steps[at], steps[at + 1]) for at in np.linspace(0, len(steps) - 2, PROBES).astype(int)]
    moves = not all(np.array_equal(*pair) for pair in pairs)
    return moves and all(np.array_equal(now[..., channels:], then[..., :-channels]) for now, then in pairs)
