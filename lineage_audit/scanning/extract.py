"""Decodes a view once and keeps its fingerprint."""

from collections.abc import Callable

import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from detectors import maps, tracks
from detectors.fingerprint import Fingerprint
from detectors.motion import quiet
from detectors.tracks.record import PIXELS
from lineage_audit.datasets import Frame, View
from lineage_audit.errors import UnreadableClipError

# At most 16 samples a second. Motion holds little that is faster.
SAMPLE_SECONDS = 0.06
# Samples are reduced to maps this many at a time, so that memory does not grow with the frames.
CHUNK = 128
# Objects are tracked through this many frames from the start.
TRACKED_FRAMES = 128
# A view whose objects cannot be tracked through this many frames is not followed further.
TRIAL_FRAMES = 48

# Setting up a scaler costs as much as a dozen small frames, so each is kept from view to view.
_SCALERS = {"gray": VideoReformatter(), "rgb24": VideoReformatter()}


def extract(view: View, on_frame: Callable[[], None] = lambda: None) -> tuple[Fingerprint, str | None]:
    """The fingerprint of what decodes and, if that is not all of the view, the cause."""
    sampler, tracker = _Sampler(), _Tracker()
    problem = None
    try:
        for frame in view.frames():
            on_frame()
            grey = sampler.add(frame)
            if tracker.wanted:
                tracker.add(frame, grey)
            elif frame.pace:
                frame.pace.seconds = SAMPLE_SECONDS
    except UnreadableClipError as error:
        problem = str(error)
    if not sampler.numbers:
        raise UnreadableClipError(problem or "the video has no frames")
    return sampler.finish(tracker.finish()), problem


def _scaled(frame: Frame, width: int, height: int, pixels: str) -> np.ndarray:
    """Upright, at the size given."""
    if frame.quarter_turns % 2:
        width, height = height, width
    image = _SCALERS[pixels].reformat(
        frame.image, width, height, pixels, interpolation=Interpolation.AREA, threads=1
    )
    return np.rot90(image.to_ndarray(), frame.quarter_turns) if frame.quarter_turns else image.to_ndarray()


def _grey(frame: Frame) -> np.ndarray:
    return _scaled(frame, maps.FRAME_SIDE, maps.FRAME_SIDE, "gray")


def _upright(frame: Frame, height: float, width: float) -> tuple[int, int]:
    return (round(width), round(height)) if frame.quarter_turns % 2 else (round(height), round(width))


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
            self.size = _upright(frame, frame.image.height, frame.image.width)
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
        self.pending.append(_grey(frame))
        self.numbers.append(self.count - 1)
        self.times.append(frame.time)
        self.passed_over = None

    def _reduce(self) -> None:
        self.reduced.append(maps.reduce(np.array(self.pending)))
        self.pending = []


class _Tracker:
    """Tracking needs every frame, in colour, so it gives up on a view as early as it can."""

    def __init__(self) -> None:
        self.opening: list[tuple[Frame, np.ndarray | None]] = []
        self.pictures: list[np.ndarray] = []
        self.size = (0, 0)
        self.wanted = True
        self.found: tracks.Tracks | None = None

    def add(self, frame: Frame, grey: np.ndarray | None) -> None:
        if not self.pictures:
            self.opening.append((frame, grey))
            if len(self.opening) == tracks.GATE_FRAMES:
                self._decide()
            return
        self.pictures.append(_scaled(frame, *self.size, "rgb24"))
        if len(self.pictures) == TRIAL_FRAMES:
            self.found = tracks.track(np.array(self.pictures))
            self.wanted = self.found is not None
        elif len(self.pictures) == TRACKED_FRAMES:
            self.wanted = False

    def _decide(self) -> None:
        opening, self.opening = self.opening, []
        greys = np.array([_grey(frame) if grey is None else grey for frame, grey in opening])
        first = opening[0][0]
        height, width = _upright(first, first.image.height, first.image.width * first.pixel_aspect)
        self.wanted = (max(height, width) <= quiet.LARGE or quiet.is_quiet(greys)) and tracks.worth_tracking(
            greys
        )
        if self.wanted:
            scale = min(1, PIXELS / max(height, width))
            self.size = (max(1, round(width * scale)), max(1, round(height * scale)))
            self.pictures = [_scaled(frame, *self.size, "rgb24") for frame, _ in opening]

    def finish(self) -> dict[str, np.ndarray]:
        found = self.found
        if self.pictures and len(self.pictures) != TRIAL_FRAMES:
            found = tracks.track(np.array(self.pictures)) or found
        return {"centres": found.centres, "radii": found.radii, "errors": found.errors} if found else {}
