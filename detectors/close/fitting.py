"""Finds the placement under which two shots show the same pictures, before their frames are paired."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, soften, unit
from lineage_audit.detectors.close.placement import Grid, Placement, sharpened

# A placement that leaves less of either picture than this has drifted off.
LEAST_COVER = 0.04
# A step that moves no border by more than this share of a cell is the last.
CONVERGED = 0.03
# Mean pictures that correlate this well are of the same stretch of footage.
SAME_MEAN = 0.95


@lru_cache(maxsize=1024)
def evenly(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` of `count` positions, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def outlines(pictures: Floats) -> Floats:
    """What is left of pictures without their lighting, and with a bold logo toned down."""
    return soften(sharpened(pictures, 2), noise=4)


def refined(placement: Placement, test: NDArray, train: NDArray, cells: int, steps: int) -> Placement:
    """A better placement for pairs of pictures that are taken to be the same."""
    for _ in range(steps):
        grid = Grid(placement, test, train, cells)
        better = grid.corrected(outlines(grid.of_test(test)), outlines(grid.of_train(train)))
        if min(better.cover()) < LEAST_COVER:
            break
        moved, placement = np.abs(np.subtract(better[1:], placement[1:])).max(), better
        if moved * cells**0.5 < CONVERGED:
            break
    return placement


def settled_by_means(
    placement: Placement, test: NDArray, train: NDArray, levels: tuple[int, ...]
) -> tuple[float, Placement]:
    """As `settled`, from the mean pictures alone."""
    ours, theirs = (frames.mean(axis=0, keepdims=True, dtype=np.float32) for frames in (test, train))
    for cells in levels:
        placement = refined(placement, ours, theirs, cells, steps=3)
    grid = Grid(placement, ours, theirs, levels[-1])
    both = np.concatenate([grid.of_test(ours), grid.of_train(theirs)])
    return float(np.vdot(*unit(outlines(both)))), placement


def settled(
    placement: Placement, test: NDArray, train: NDArray, levels: tuple[int, ...]
) -> tuple[float, Placement]:
    """Pair some frames and move the placement in turn, on grids of `levels` cells.

    Returns the correlation of the closest pictures, and the placement.
    """
    test, train = test[evenly(len(test), 48)], train[evenly(len(train), 48)]
    # Where one thing fills the picture, a wrong moment passes for a wrong place. Means have no moment.
    likeness, by_means = settled_by_means(placement, test, train, levels)
    if likeness >= SAME_MEAN:
        return likeness, by_means
    test = test[evenly(len(test), 12)]
    for cells in levels:
        grid = Grid(placement, test, train, cells)
        alike = unit(outlines(grid.of_test(test))) @ unit(outlines(grid.of_train(train))).T
        closest = np.argsort(-alike.max(axis=1))[: (len(test) + 1) // 2]
        likeness = float(alike.max(axis=1)[closest].mean())
        placement = refined(placement, test[closest], train[alike[closest].argmax(axis=1)], cells, steps=3)
    return likeness, placement
