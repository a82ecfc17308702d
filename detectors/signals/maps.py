"""Two small maps of each sample: brightness and edge strength. Every view's fingerprint has them."""

from collections.abc import Callable

import numpy as np

from lineage_audit.detectors.fingerprint import ENCODING_NOISE, MAP_SIDE, Arrays
from lineage_audit.detectors.interface import Picture, Reader, Signal

# Samples are reduced to maps this many at a time, so that memory does not grow with the frames.
CHUNK = 128


class Maps(Signal):
    name = "maps"

    def reader(self, rest: Callable[[], None]) -> Reader:
        return Chunked(_maps)

    def same(self, a: Arrays, b: Arrays) -> bool:
        if a["grey"].shape != b["grey"].shape:
            return False
        return int(np.abs(a["grey"].astype(np.int16) - b["grey"]).max()) <= ENCODING_NOISE

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        return arrays["grey"].shape == (samples, MAP_SIDE, MAP_SIDE)

    def packed(self, arrays: Arrays, grain: int) -> Arrays:
        maps = np.stack([arrays["grey"], arrays["edges"]]) // grain
        return {"changes": np.diff(maps, axis=1, prepend=np.uint8(0))}

    def unpacked(self, arrays: Arrays, grain: int) -> Arrays:
        maps = arrays["changes"].astype(np.uint8)
        # A running sum by doubling: `cumsum` walks down each cell in turn, which takes five times as long.
        for step in range((maps.shape[1] - 1).bit_length()):
            maps[:, 1 << step :] += maps[:, : -(1 << step)].copy()
        grey, edges = maps if grain == 1 else maps * np.uint8(grain) + np.uint8(grain // 2)
        return {"grey": grey, "edges": edges}


MAPS = Maps()


class Chunked(Reader):
    """Reduces (n, 64, 64) grey samples to arrays that have a row for each."""

    def __init__(self, reduce: Callable[[np.ndarray], Arrays]) -> None:
        self.reduce = reduce
        self.pending: list[np.ndarray] = []
        self.reduced: list[Arrays] = []

    def add(self, picture: Picture) -> None:
        if len(self.pending) == CHUNK:
            self.reduced.append(self.reduce(np.array(self.pending)))
            self.pending = []
        self.pending.append(picture.grey)

    def finish(self) -> Arrays:
        parts = [*self.reduced, self.reduce(np.array(self.pending))]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _maps(frames: np.ndarray) -> Arrays:
    # Only workers need OpenCV.
    from lineage_audit.detectors.signals.reducing import reduce

    return dict(zip(("grey", "edges"), reduce(frames), strict=True))
