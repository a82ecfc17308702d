"""Finds the picture inside letterbox and pillarbox bars."""

import numpy as np
from numpy.typing import NDArray

# Grey levels by which compression makes a flat bar ripple.
RIPPLE = 6
# A picture's side differs from the bar along most of its length. An object on a plain ground does not.
STRAIGHT_SHARE = 0.55
NARROWEST_PICTURE = 0.2


def picture(frames: NDArray[np.uint8]) -> tuple[slice, slice]:
    """The rows and columns inside the bars of one shot, (frames, height, width)."""
    frames = frames[:: max(1, len(frames) // 8)]
    colour = int(frames[0, 0, 0])
    marked = (frames.max(axis=0) > min(colour + RIPPLE, 255)) | (frames.min(axis=0) < max(colour - RIPPLE, 0))
    rows, columns = _between_bars(marked), _between_bars(marked.T)
    if not _has_straight_sides(marked[:, columns], rows):
        rows = slice(0, marked.shape[0])
    if not _has_straight_sides(marked[rows].T, columns):
        columns = slice(0, marked.shape[1])
    return rows, columns


def _between_bars(marked: NDArray[np.bool_]) -> slice:
    """The rows between two bars. A row may be partly marked and still be bar: logos sit there."""
    size = len(marked)
    share = marked.sum(axis=1) / marked.shape[1]
    inside = np.flatnonzero(share > STRAIGHT_SHARE / 2)
    if not len(inside):
        return slice(0, size)
    first, last = int(inside[0]), int(inside[-1])
    centred = first > 0 and last < size - 1 and abs(first - (size - 1 - last)) <= 2
    has_bars = centred and min(share[:first].min(), share[last + 1 :].min()) == 0
    if not has_bars or last - first < NARROWEST_PICTURE * size:
        return slice(0, size)
    return slice(first, last + 1)


def _has_straight_sides(marked: NDArray[np.bool_], rows: slice) -> bool:
    """Whether the picture begins all at once along both bars. Its outermost row may be part bar."""
    if rows == slice(0, len(marked)):
        return True
    share = np.concatenate([[0, 0], marked.sum(axis=1) / marked.shape[1], [0, 0]])
    rises = share[rows.start + 3] - share[rows.start], share[rows.stop] - share[rows.stop + 3]
    return bool(min(rises) >= STRAIGHT_SHARE)
