"""Finds pictures within a picture: insets and tiles by their straight borders, padded ones by detail."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.signals.bars import RIPPLE

# The shortest side of a panel, and its least and greatest area, as shares of the picture's.
SHORTEST = 0.2
AREAS = (0.06, 0.8)
# The lines that are tried each way, besides the picture's own two borders.
LINES = 8
# How clear a step must be along each border, and along all of them, from -1 to 1. At these values a filmed
# scene has about one false panel, such as a door, which costs a little time and nothing else.
WEAKEST = 0.1
CLEAR = 0.2
# Grey levels. Much smaller steps count for little, since a coarse blur is full of them.
STEP = 20
MOST_PANELS = 4
# Two boxes that overlap by more than this are one panel.
SAME_PANEL = 0.75
# Padding has less than this share of the detail of the picture that it surrounds.
BLURRED = 0.4


def panels(frames: NDArray[np.uint8]) -> NDArray[np.intp]:
    """(panel, axis, end) in pixels, of (n, side, side) frames, clearest first."""
    whole, in_bar = (0, frames.shape[1]), _in_bars(frames)
    turned = frames.swapaxes(1, 2)
    boxes = [(rows, whole) for rows in _within_padding(frames, in_bar)]
    boxes += [(whole, columns) for columns in _within_padding(turned, in_bar.T)]
    chosen: list[NDArray] = []
    for box in map(np.array, [*boxes, *_bordered(_steps(frames, in_bar), _steps(turned, in_bar.T))]):
        if len(chosen) < MOST_PANELS and all(overlap(box, other) < SAME_PANEL for other in chosen):
            chosen.append(box)
    return np.array(chosen, np.intp).reshape(-1, 2, 2)


def overlap(a: NDArray, b: NDArray) -> float:
    """Of two (axis, end) boxes, the intersection over the union."""
    shared = (np.minimum(a[:, 1], b[:, 1]) - np.maximum(a[:, 0], b[:, 0])).clip(0).prod()
    return float(shared / (np.diff(a).prod() + np.diff(b).prod() - shared))


def _in_bars(frames: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The pixels that stay black, all the way from a border of the picture."""
    black = frames.max(axis=0) <= RIPPLE
    ways = [np.rot90(np.logical_and.accumulate(np.rot90(black, turn)), -turn) for turn in range(4)]
    return np.logical_or.reduce(ways)


def _within_padding(frames: NDArray[np.uint8], in_bar: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The rows between two equal margins that are blurred, if there are such."""
    side = frames.shape[1]
    detail = np.abs(np.diff(frames.astype(np.int16), n=2)).mean(axis=(0, 2))
    detail = (detail + detail[::-1])[: side // 2] / 2 + 0.1
    margins = np.arange(side // 10, round(side * (1 - SHORTEST) / 2))
    rises = (detail[margins] + detail[margins + 1]) / (detail[margins - 1] + detail[margins - 2])
    margin = int(margins[rises.argmax()])
    is_blurred = detail[:margin].mean() < BLURRED * detail[margin:].mean() and rises.max() > 1.3
    return [(margin, side - margin)] if is_blurred and not in_bar[: margin - 1].all() else []


def _steps(frames: NDArray[np.uint8], in_bar: NDArray[np.bool_]) -> Floats:
    """(2, side + 1, side + 1) running sums along the line above each row: of its clearness, and its length.

    The border of a bar, like the picture's own, counts for nothing either way.
    """
    gaps = np.abs(np.diff(frames.astype(np.int16), axis=1)).astype(np.float32)
    # A border may fall within a row, so a step is set against the gaps that are two rows from it.
    here, beside = gaps[:, 2:-2], (gaps[:, :-4] + gaps[:, 4:]) / 2
    clear = ((here - beside) / (here + beside + STEP)).mean(axis=0)
    on_bar = in_bar[1:-4] != in_bar[4:-1]
    spans_picture = (on_bar[:, 0] | on_bar[:, -1] | (on_bar.mean(axis=1) > 0.8)) & (on_bar.mean(axis=1) > 0.3)
    counts = ~(on_bar & spans_picture[:, None])
    return np.pad(np.stack([clear * counts, counts]), ((0, 0), (3, 3), (1, 0))).cumsum(axis=2)


def _bordered(across: Floats, down: Floats) -> list[NDArray]:
    """The boxes whose four borders are steps, longest and clearest first."""
    rows, columns = _stretches(across[0]), _stretches(down[0])
    # Both are (rows, columns, border), for the top, bottom, left and right.
    sums = [_along(across, rows, columns), _along(down, columns, rows).swapaxes(1, 2)]
    totals, lengths = np.concatenate(sums, axis=3)
    gains = (totals - CLEAR * lengths).sum(axis=2)
    areas = np.diff(rows) * np.diff(columns).T / (across.shape[1] - 1) ** 2
    fits = (totals >= WEAKEST * lengths).all(axis=2) & (gains > 0) & (areas >= AREAS[0]) & (areas <= AREAS[1])
    best = np.argwhere(fits)[np.argsort(-gains[fits], kind="stable")][: 8 * MOST_PANELS]
    return [np.array([rows[row], columns[column]]) for row, column in best]


def _stretches(sums: Floats) -> NDArray[np.intp]:
    """(n, 2) pairs of the lines that are clearest along some part of them."""
    side = len(sums) - 1
    length = round(1.5 * SHORTEST * side)
    best = (sums[:, length:] - sums[:, :-length]).max(axis=1) / length
    peaks = 1 + np.flatnonzero((best[1:-1] >= np.maximum(best[:-2], WEAKEST)) & (best[1:-1] > best[2:]))
    lines = sorted([0, *peaks[np.argsort(-best[peaks])[:LINES]].tolist(), side])
    return np.array([(a, b) for a, b in combinations(lines, 2) if b - a >= SHORTEST * side])


def _along(sums: Floats, between: NDArray, along: NDArray) -> NDArray:
    """(2, between, along, 2) both sums, for the two lines of each stretch `between` over each `along`."""
    return (sums[..., along[:, 1]] - sums[..., along[:, 0]])[:, between].swapaxes(2, 3)
