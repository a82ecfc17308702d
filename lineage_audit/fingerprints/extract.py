"""Decodes a view once and keeps its fingerprint."""

from collections.abc import Callable

import numpy as np

from lineage_audit.datasets import Frame, View
from lineage_audit.detectors import maps
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.following import Follower
from lineage_audit.fingerprints.scaling import grey_of

# At most 16 samples a second. Motion holds little that is faster.
SAMPLE_SECONDS = 0.06
# Samples are reduced to maps this many at a time, so that memory does not grow with the frames.
CHUNK = 128


def extract(view: View, alive: Callable[..., None]) -> tuple[Fingerprint, str | None]:
    """The fingerprint of what decodes and, if that is not all of the view, the cause.

    `alive` is the guard's.
    """
    sampler, follower = _Sampler(), Follower(alive)
    problem = None
    try:
        for frame in view.frames():
            alive()
            grey = sampler.add(frame)
            if follower.wanted:
                follower.add(frame, grey)
            elif frame.pace:
                frame.pace.seconds = SAMPLE_SECONDS
    except UnreadableClipError as error:
        problem = str(error)
    if not sampler.numbers:
        raise UnreadableClipError(problem or "the video has no frames")
    return sampler.finish(follower.finish()), problem


class _Sampler:
    def __init__(self) -> None:
        self.size = (0, 0)
        self.count = 0
        self.passed_over: Frame | None = None
        self.numbers: list[int] = []
        self.times: list[float] = []
        self.pending: list[np.ndarray] = []
        self.reduced: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, frame: Frame) -> np.ndarray | None:
        """The frame in grey, if it is sampled."""
        if not self.count:
            height, width = frame.image.height, frame.image.width
            self.size = (width, height) if frame.quarter_turns % 2 else (height, width)
        self.count += 1 + frame.left_out
        if self.times and frame.time - self.times[-1] < SAMPLE_SECONDS:
            self.passed_over = frame
            return None
        self._sample(frame)
        return self.pending[-1]

    def finish(self, extras: dict[str, np.ndarray]) -> Fingerprint:
        if self.passed_over:
            self._sample(self.passed_over)
        self._reduce()
        grey, edges = map(np.concatenate, zip(*self.reduced, strict=True))
        numbers, times = np.array(self.numbers, np.int32), np.array(self.times)
        return Fingerprint((self.count, *self.size), numbers, times, grey, edges, extras)

    def _sample(self, frame: Frame) -> None:
        if len(self.pending) == CHUNK:
            self._reduce()
        self.pending.append(grey_of(frame))
        self.numbers.append(self.count - 1)
        self.times.append(frame.time)
        self.passed_over = None

    def _reduce(self) -> None:
        self.reduced.append(maps.reduce(np.array(self.pending)))
        self.pending = []
