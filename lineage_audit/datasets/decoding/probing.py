"""What a video's container says without any decoding: whether it is only sound, and when its frames are."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding.container import open_container, video_streams
from lineage_audit.datasets.decoding.decoder import Decoder, Span
from lineage_audit.datasets.decoding.stored import digest_text, open_file, reaching, stamp_of
from lineage_audit.datasets.decoding.video import VideoSpan
from lineage_audit.errors import UnreadableClipError


def is_sound_only(file: BinaryIO) -> bool:
    """Whether the file has sound, and no picture but its cover."""
    with open_container(file) as container:
        return bool(container.streams.audio) and not video_streams(container)


@dataclass(frozen=True, slots=True)
class NumberedSpan(VideoSpan):
    """A range of a video's frames, which count from 0. Their times are looked up when they are needed."""

    numbers: range = range(0)

    def stamp(self) -> str:
        return f"{VideoSpan.stamp(self)}:{self.numbers}"

    def digest(self) -> str:
        return digest_text(VideoSpan.digest(self), self.numbers)

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        times = _times(self.path, stamp_of(self.path), self.track)
        first, stop = self.numbers.start, self.numbers.stop
        if first >= len(times):
            raise UnreadableClipError(f"the video ends before the clip starts, at frame {first}")
        timed = Span(float(times[first]), float(times[stop]) if stop < len(times) else math.inf)
        yield from VideoSpan.frames(replace(self, span=timed), faithful, span)


@lru_cache(maxsize=16)
def _times(path: Path, stamp: str, track: int) -> np.ndarray:
    """Each frame's seconds since the first. Kept, since many clips may be cut from one video."""
    with reaching(), open_file(path) as file:
        decoder = Decoder(file, False, track)
        with decoder.container:
            stamps = [packet.pts for packet in decoder.packets() if not packet.is_discard]
    known = [stamp for stamp in stamps if stamp is not None]
    if not known or len(known) < len(stamps):
        return np.arange(len(stamps)) * decoder.period
    return (np.sort(known) - min(known)) * decoder.tick
