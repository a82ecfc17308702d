"""Brightness maps of the pictures within a view's picture: an inset, a tile, or one with blurred padding."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.fingerprint import MAP_SIDE, Arrays
from lineage_audit.detectors.interface import Picture, Reader, Signal
from lineage_audit.detectors.signals import borders

# Borders are looked for anew in each run of this many samples, in these of them, at this size.
CHUNK = 128
LOOKED_AT = (0, 4, 16, 48)
SIDE = 128
# A picture whose longer side is less than this has no room for another.
SMALLEST = 160
# A panel keeps every fifth sample, or more if the view is too short for that to leave a dozen.
EVERY = 5
FEWEST = 12


class Panels(Signal):
    """`boxes` is (panel, axis, end) in shares. `grey` holds maps, each with its `panel` and its `sample`."""

    name = "panels"

    def reader(self, rest: Callable[[], None]) -> Reader:
        return _Reader()

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        kept = (arrays["sample"] >= part.start) & (arrays["sample"] < part.stop)
        rows = {name: arrays[name][kept] for name in ("grey", "panel")}
        return arrays | rows | {"sample": arrays["sample"][kept] - part.start}

    def same(self, a: Arrays, b: Arrays) -> bool:
        """Panels are parts of the maps, which decide that."""
        return True

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        boxes, panel, sample = arrays["boxes"], arrays["panel"], arrays["sample"]
        return bool(
            boxes.shape[1:] == (2, 2)
            and ((boxes >= 0) & (boxes <= 1) & (np.diff(boxes) >= borders.SHORTEST / 2)).all()
            and arrays["grey"].shape == (len(sample), MAP_SIDE, MAP_SIDE)
            and panel.shape == sample.shape == (len(sample),)
            and panel.dtype == sample.dtype == np.int32
            and ((panel >= 0) & (panel < len(boxes)) & (sample >= 0) & (sample < samples)).all()
        )

    def packed(self, arrays: Arrays, grain: int) -> Arrays:
        """Never rounded: what moves in a panel may be faint, however busy the picture around it is."""
        return arrays | {"grey": np.diff(arrays["grey"], axis=0, prepend=np.uint8(0))}

    def unpacked(self, arrays: Arrays, grain: int) -> Arrays:
        return arrays | {"grey": arrays["grey"].cumsum(axis=0, dtype=np.uint8)}


PANELS = Panels()


class _Reader(Reader):
    def __init__(self) -> None:
        self.first = 0
        self.pending: list[NDArray] = []
        self.sharp: list[NDArray] = []
        self.boxes: list[NDArray] = []
        self.found: list[tuple[int, NDArray, NDArray]] = []

    def add(self, picture: Picture) -> None:
        if len(self.pending) == CHUNK:
            self._reduce()
        if len(self.pending) in LOOKED_AT and max(picture.size) >= SMALLEST:
            # Video's black is 16.
            luma = picture.planes(SIDE, SIDE)[0][:, :SIDE].clip(16) - np.uint8(16)
            self.sharp.append(np.rot90(luma, picture.quarter_turns))
        self.pending.append(picture.grey)

    def finish(self) -> Arrays:
        self._reduce()
        if not self.found:
            return {}
        panels, samples, maps = zip(*sorted(self.found, key=lambda found: found[0]), strict=True)
        return {
            "boxes": np.array(self.boxes, np.float32) / SIDE,
            "panel": np.repeat(np.array(panels, np.int32), list(map(len, samples))),
            "sample": np.concatenate(samples, dtype=np.int32),
            "grey": np.concatenate(maps),
        }

    def _reduce(self) -> None:
        # Only workers need OpenCV.
        from lineage_audit.detectors.signals.reducing import reduce_box

        kept = np.arange(0, len(self.pending), min(EVERY, max(1, len(self.pending) // FEWEST)))
        for box in borders.panels(np.array(self.sharp)) if self.sharp else ():
            panel = self._number(box)
            maps = reduce_box([self.pending[sample] for sample in kept], self.boxes[panel] / SIDE)
            self.found.append((panel, self.first + kept, maps))
        self.first += len(self.pending)
        self.pending, self.sharp = [], []

    def _number(self, box: NDArray) -> int:
        """A panel that was there just before keeps its number, and its box."""
        for panel, samples, _ in self.found[-borders.MOST_PANELS * 2 :]:
            if samples[0] < self.first and np.abs(box - self.boxes[panel]).max() <= 2:
                return panel
        self.boxes.append(box)
        return len(self.boxes) - 1
