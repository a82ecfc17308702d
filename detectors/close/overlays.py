"""Tells when all that two shots share is something laid over both, such as a news ticker."""

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, block_means
from lineage_audit.detectors.close.placement import sharpened

BLOCK = 4
# Grey levels of change that are more than noise.
MOVING = 2
# The correlation of a block's change at which it holds the same pixels in both, whatever shows between them.
SHARED = 0.6
# The share of the time for which it must change.
STEADY = 0.4
# An overlay lies within this share of the picture's side from one of its borders. What a clip is of does not.
MARGIN = 0.3
# A rerender moves where and when its source does. Elsewhere than under the overlay, these do not.
UNRELATED_MOTION = 0.15


class Shared:
    """Where (n, rows, columns) frames, which are paired by their times, keep changing alike."""

    def __init__(self, ours: Floats, theirs: Floats) -> None:
        self.blocks: NDArray[np.bool_] = np.zeros((0, 0), bool)
        if len(ours) < 4:
            return
        a, b = (np.diff(sharpened(frames, 2), axis=0) for frames in (ours, theirs))
        both, *self._energies = (block_means(each, BLOCK) for each in (a * b, a * a, b * b))
        # A gripper at the foot of a wrist camera's picture is shared too, but moves only now and then.
        steady = (both > MOVING**2).mean(axis=0) > STEADY
        self.blocks = steady & (both.mean(axis=0) > SHARED * np.mean(self._energies, axis=(0, 1)))

    def is_only_an_overlay(self) -> bool:
        for turn in range(4):
            along = np.rot90(self.blocks, turn)
            depth = round(MARGIN * len(along))
            if along[:depth].sum() >= max(2, 10 * along[depth:].sum()):
                return _move_apart(
                    *(np.sqrt(np.rot90(each, turn, (1, 2))[:, depth:]) for each in self._energies)
                )
        return False


def _move_apart(*rest: Floats) -> bool:
    """Of how much each of the two changes, in the blocks outside the overlay."""
    # What is left of each is where it moves more than usual, at a moment and in a place.
    u, v = (each - each.mean(axis=0) - each.mean(axis=(1, 2), keepdims=True) + each.mean() for each in rest)
    moves = max(float(each.max()) for each in rest) > 2 * MOVING
    return bool(moves and np.vdot(u, v) < UNRELATED_MOTION * np.sqrt(np.vdot(u, u) * np.vdot(v, v)) + 1e-6)
