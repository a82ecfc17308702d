"""Decodes a view once and keeps its fingerprint."""

from collections.abc import Callable
from typing import Any

import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from detectors import maps, tracks
from detectors.fingerprint import Fingerprint
from detectors.motion import quiet
from detectors.tracks.record import MAX_FRAMES, PIXELS
from lineage_audit.datasets import Frame, View
from lineage_audit.errors import UnreadableClipError

# At most 16 samples a second. Motion holds little that is faster.
SAMPLE_SECONDS = 0.06
# Samples are reduced to maps this many at a time, so that memory does not grow with the frames.
CHUNK = 128
# A view whose objects cannot be tracked through this many frames is not followed further.
TRIAL_FRAMES = 48

# Setting up a scaler costs as much as a dozen small frames, so each is kept from view to view.
_GREY, _COLOUR = VideoReformatter(), VideoReformatter()


def extract(view: View, alive: Callable[..., None]) -> tuple[Fingerprint, str | None]:
    """The fingerprint of what decodes and, if that is not all of the view, the cause.

    `alive` is the guard's.
    """
    sampler, tracker = _Sampler(), _Tracker(alive)
    problem = None
    try:
        for frame in view.frames():
            alive()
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


def _grey(frame: Frame) -> np.ndarray:
    """Upright, and squeezed to a square."""
    side = maps.FRAME_SIDE
    image = _GREY.reformat(frame.image, side, side, "gray", interpolation=Interpolation.AREA, threads=1)
    grey = _rows(image.planes[0])[:, :side]
    return np.rot90(grey, frame.quarter_turns) if frame.quarter_turns else grey


def _rows(plane: Any) -> np.ndarray:
    """With their padding. This takes half as long as PyAV's own conversion."""
    return np.ndarray((plane.height, plane.line_size), np.uint8, plane)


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
        self.pending.append(_grey(frame))
        self.numbers.append(self.count - 1)
        self.times.append(frame.time)
        self.passed_over = None

    def _reduce(self) -> None:
        self.reduced.append(maps.reduce(np.array(self.pending)))
        self.pending = []


class _Tracker:
    """Tracking needs every frame, in colour, so it gives up on a view as early as it can."""

    def __init__(self, alive: Callable[..., None]) -> None:
        self.alive = alive
        self.opening: list[tuple[Frame, np.ndarray | None]] = []
        self.film: tracks.Film | None = None
        self.size = (0, 0)
        self.turns = 0
        self.wanted = True
        self.found: tracks.Tracks | None = None

    def add(self, frame: Frame, grey: np.ndarray | None) -> None:
        if not self.film:
            self.opening.append((frame, grey))
            if len(self.opening) == tracks.GATE_FRAMES:
                self._decide()
            return
        self._record(self.film, frame)
        if self.film.count == TRIAL_FRAMES:
            self.found = self._track(self.film)
            self.wanted = self.found is not None
        elif self.film.count == MAX_FRAMES:
            self.wanted = False

    def _decide(self) -> None:
        opening, self.opening = self.opening, []
        greys = np.array([_grey(frame) if grey is None else grey for frame, grey in opening])
        first = opening[0][0]
        height, width = first.image.height, round(first.image.width * first.pixel_aspect)
        small = max(height, width) <= quiet.LARGE
        self.wanted = (small or quiet.is_quiet(greys)) and tracks.worth_tracking(greys)
        if self.wanted:
            scale = min(1, PIXELS / max(height, width))
            self.size = (max(1, round(width * scale)), max(1, round(height * scale)))
            self.film, self.turns = tracks.Film(*self.size[::-1], MAX_FRAMES), first.quarter_turns
            for frame, _ in opening:
                self._record(self.film, frame)

    def _record(self, film: "tracks.Film", frame: Frame) -> None:
        image = frame.image
        usual = image.format.name == "yuv420p" and image.color_range != ColorRange.JPEG
        if not (
            halved := usual and (image.width, image.height) == self.size and image.planes[0].line_size > 0
        ):
            image = _COLOUR.reformat(
                image,
                *self.size,
                "yuv444p",
                interpolation=Interpolation.AREA,
                dst_color_range="MPEG",
                threads=1,
            )
        luma, cb, cr = map(_rows, image.planes)
        film.add(luma, cb, cr, halved)

    def _track(self, film: "tracks.Film") -> tracks.Tracks | None:
        # The first use of the tracker compiles it, which must not pass for a stalled decoder.
        self.alive(rest=True)
        return tracks.track(film)

    def finish(self) -> dict[str, np.ndarray]:
        found = self.found
        if self.film and self.film.count != TRIAL_FRAMES:
            found = self._track(self.film) or found
        if not found:
            return {}
        centres = found.centres
        for _ in range(self.turns):
            centres = centres[..., ::-1] * np.array([1, -1], centres.dtype)
        return {"centres": centres, "radii": found.radii, "errors": found.errors}
