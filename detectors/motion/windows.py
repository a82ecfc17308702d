"""Keys for stretches of a view, so that an excerpt finds its source wherever it was cut."""

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, unit
from lineage_audit.detectors.interface import Keys

# Train has this many keys in the length of one, and test asks at each phase between two of those.
OVERLAP = 4


def starts(ticks: int, length: int, phase: int = 0, most: int = 0) -> NDArray[np.intp]:
    """Where windows begin. A test view gives `phase`, the ticks between queries, and asks `most` of them."""
    room, stride = ticks - length + 1, length // OVERLAP
    if room <= 0:
        return np.zeros(0, np.intp)
    if not phase:
        return np.unique([*range(0, room, stride), room - 1])
    if room <= phase * most:
        return np.arange(0, room, phase)
    runs = np.linspace(0, room - stride, max(1, most * phase // stride)).astype(np.intp)
    return (runs[:, None] + np.arange(0, stride, phase)).ravel()


def window_keys(rows: Floats, begins: NDArray, length: int, bins: int, first: float, tick: float) -> Keys:
    """From (variants, ticks, d) rows, the first of which is at `first` seconds."""
    totals = np.zeros((rows.shape[1] + 1, len(rows), rows.shape[2]), np.float32)
    np.cumsum(rows.swapaxes(0, 1), axis=0, out=totals[1:])
    binned = np.diff(totals[begins[:, None] + np.arange(bins + 1) * length // bins], axis=1).swapaxes(1, 2)
    binned = binned - binned.mean(axis=2, keepdims=True)
    vectors = unit(binned.reshape(len(begins) * len(rows), -1), floor=0.1)
    return Keys(vectors.reshape(len(begins), len(rows), -1), first + (begins + length / 2) * tick)
