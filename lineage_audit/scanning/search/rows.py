"""The keys of many windows in one table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.interface import Keys

# Keys are at most one long, so they keep four decimal places in half the room.
_ONE = 32000


class Moments(NamedTuple):
    """Where keys come from. Each moment has one row for each of its variants."""

    views: NDArray[np.int32]
    windows: NDArray[np.int32]
    times: NDArray[np.float32]
    starts: NDArray[np.int32]
    """The first row of each moment, and then the number of rows."""

    def of_rows(self, rows: NDArray) -> tuple[NDArray, NDArray]:
        """Each row's moment and variant."""
        moments = self.starts.searchsorted(rows, "right") - 1
        return moments, rows - self.starts[moments]


class Rows:
    def __init__(self) -> None:
        self._parts: list[tuple[int, int, NDArray, NDArray]] = []

    def add(self, view: int, window: int, keys: Keys) -> None:
        vectors = (keys.vectors * np.float32(_ONE)).astype(np.int16)
        if vectors.shape[2] % 2:  # Rows are hashed two numbers at a time.
            vectors = np.pad(vectors, [(0, 0), (0, 0), (0, 1)])
        self._parts.append((view, window, keys.times, vectors))

    def finish(self) -> dict[str, NDArray]:
        """Each moment's view, window, time and count of variants, and then the rows, for `as_floats`."""
        views, windows, times, vectors = zip(*self._parts, strict=True)
        self._parts.clear()
        moments, variants = np.array([part.shape[:2] for part in vectors], np.int32).T
        return {
            "views": np.repeat(np.array(views, np.int32), moments),
            "windows": np.repeat(np.array(windows, np.int32), moments),
            "times": np.concatenate(times, dtype=np.float32),
            "variants": np.repeat(variants, moments),
            "vectors": np.concatenate(vectors, axis=None).reshape(-1, vectors[0].shape[2]),
        }


def as_floats(vectors: NDArray[np.int16]) -> Floats:
    return vectors * np.float32(1 / _ONE)
