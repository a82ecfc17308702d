"""A strip: a few small frames of a view, stacked into one JPEG."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image

from lineage_audit.datasets import Frame, View
from lineage_audit.datasets.decoding.pyav import ONE_THREAD

# 128 by 72, or 96 by 96. With the next two, a strip costs about a twentieth of a small clip's scan.
PIXELS = 9216
INTERVAL_SECONDS = 0.24
MOST_FRAMES = 32
# The first frames are closer, since the clip may turn out to be brief.
FIRST_INTERVAL_SECONDS = 0.08
# JPEG's blocks must not straddle two frames.
BLOCK = 8
LONGEST_SIDE = 384
QUALITY = 60
# Frames no larger than this cost less to decode again for the findings than to keep for every clip.
SMALL_PIXELS = 160 * 160

Strip = dict[str, Any]

_PICKER, _SCALER = VideoReformatter(), VideoReformatter()


@dataclass
class Filmed:
    """A view that keeps a strip of its frames as they are decoded for another purpose."""

    view: View
    interval: float = INTERVAL_SECONDS
    pixels: int = PIXELS
    times: list[float] = field(default_factory=list)
    pictures: list[np.ndarray] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)
    aspect: float = 1.0
    turns: int = 0

    @property
    def name(self) -> str:
        return self.view.name

    def stamp(self) -> str:
        return self.view.stamp()

    def digest(self) -> str:
        return self.view.digest()

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        for frame in self.view.frames(faithful, span):
            if frame.image.width * frame.image.height > SMALL_PIXELS:
                self.add(frame)
            yield frame

    def add(self, frame: Frame) -> None:
        if not self.times:
            self.aspect, self.turns = aspect_of(frame), frame.quarter_turns
            pixels = min(self.pixels, frame.image.width * frame.image.height)
            stored = 1 / self.aspect if self.turns % 2 else self.aspect
            self.size = _side(stored, pixels), _side(1 / stored, pixels)
        elif frame.time - self.times[-1] < min(
            self.interval, max(FIRST_INTERVAL_SECONDS, self.times[-1] / 2)
        ):
            return
        if len(self.times) == MOST_FRAMES:
            self.times, self.pictures, self.interval = self.times[::2], self.pictures[::2], 2 * self.interval
        self.pictures.append(_shrunk(frame.image, *self.size))
        self.times.append(frame.time)

    def strip(self) -> Strip | None:
        upright = [np.rot90(picture, self.turns) for picture in self.pictures]
        return strip_of(upright, self.times, self.aspect) if upright else None


def aspect_of(frame: Frame) -> float:
    """Width over height, as shown upright."""
    stored = frame.image.width * frame.pixel_aspect / frame.image.height
    return 1 / stored if frame.quarter_turns % 2 else stored


def _shrunk(image: VideoFrame, width: int, height: int) -> np.ndarray:
    if image.format.name == "yuv420p" and image.width >= 4 * width and image.height >= 4 * height:
        # Averaging four pixels in place of all takes a third of the time.
        image = _PICKER.reformat(
            image, 2 * width, 2 * height, interpolation=Interpolation.POINT, **ONE_THREAD
        )
    small = _SCALER.reformat(image, width, height, "rgb24", interpolation=Interpolation.AREA, **ONE_THREAD)
    return small.to_ndarray()


def strip_of(pictures: Sequence[np.ndarray], times: Sequence[float], aspect: float) -> Strip:
    """`pictures` are (height, width[, RGB]) bytes, and `aspect` is the width over height to show them at."""
    encoded = io.BytesIO()
    Image.fromarray(np.concatenate(pictures)).save(encoded, "JPEG", quality=QUALITY)
    return {
        "image": base64.b64encode(encoded.getvalue()).decode(),
        "times": [round(float(time), 2) for time in times],
        "aspect": round(aspect, 3),
    }


def _side(ratio: float, pixels: int) -> int:
    return min(LONGEST_SIDE, BLOCK * max(1, round(math.sqrt(pixels * ratio) / BLOCK)))
