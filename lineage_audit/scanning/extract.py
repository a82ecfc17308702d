"""Decodes a view once and keeps its fingerprint."""

from collections.abc import Callable

import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from detectors import maps
from detectors.fingerprint import Fingerprint
from lineage_audit.datasets import Frame, View
from lineage_audit.errors import UnreadableClipError

# At most 15 samples a second from usual frame rates. Motion holds little that is faster.
SAMPLE_SECONDS = 0.06
# Samples are reduced to maps this many at a time, so that memory does not grow with the frames.
CHUNK = 256


def extract(view: View, on_frame: Callable[[], None] = lambda: None) -> tuple[Fingerprint, str | None]:
    """The fingerprint of what decodes and, if that is not all of the view, the cause."""
    sampler = _Sampler()
    problem = None
    try:
        for frame in view.frames():
            on_frame()
            sampler.add(frame)
    except UnreadableClipError as error:
        problem = str(error)
    if not sampler.numbers:
        raise UnreadableClipError(problem or "the video has no frames")
    return sampler.finish(), problem


class _Sampler:
    def __init__(self) -> None:
        self.reformatter = VideoReformatter()
        self.size = (0, 0)
        self.count = 0
        self.passed_over: Frame | None = None
        self.numbers: list[int] = []
        self.times: list[float] = []
        self.pending: list[np.ndarray] = []
        self.reduced: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, frame: Frame) -> None:
        if not self.count:
            size = (frame.image.height, frame.image.width)
            self.size = size[::-1] if frame.quarter_turns % 2 else size
        self.count += 1
        if self.times and frame.time - self.times[-1] < SAMPLE_SECONDS:
            self.passed_over = frame
        else:
            self._sample(frame)

    def finish(self) -> Fingerprint:
        if self.passed_over:
            self._sample(self.passed_over)
        self._reduce()
        grey, edges = map(np.concatenate, zip(*self.reduced, strict=True))
        return Fingerprint(
            (self.count, *self.size), np.array(self.numbers, np.int32), np.array(self.times), grey, edges
        )

    def _sample(self, frame: Frame) -> None:
        if len(self.pending) == CHUNK:
            self._reduce()
        side = maps.FRAME_SIDE
        small = self.reformatter.reformat(
            frame.image, side, side, "gray", interpolation=Interpolation.AREA, threads=1
        ).to_ndarray()
        self.pending.append(np.rot90(small, frame.quarter_turns) if frame.quarter_turns else small)
        self.numbers.append(self.count - 1)
        self.times.append(frame.time)
        self.passed_over = None

    def _reduce(self) -> None:
        self.reduced.append(maps.reduce(np.array(self.pending)))
        self.pending = []
