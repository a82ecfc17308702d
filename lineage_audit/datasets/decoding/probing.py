"""What a video's container says without any decoding: whether it is only sound, and when its frames are."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from av.stream import Disposition

from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding.container import open_container
from lineage_audit.datasets.decoding.decoder import FALLBACK_FRAME_RATE, Span
from lineage_audit.datasets.decoding.stored import digest_text, open_file, reading, stamp_of
from lineage_audit.datasets.decoding.video import VideoSpan
from lineage_audit.errors import UnreadableClipError


def is_sound_only(file: BinaryIO) -> bool:
    """Whether the file has sound, and no picture but its cover."""
    with open_container(file) as container:
        return bool(container.streams.audio) and not _moving(container)


@dataclass(frozen=True, slots=True)
class NumberedSpan(VideoSpan):
    """A range of a video's frames, which count from 0. Their times are looked up when they are needed."""

    numbers: range = range(0)

    def stamp(self) -> str:
        return f"{VideoSpan.stamp(self)}:{self.numbers}"

    def digest(self) -> str:
        return digest_text(VideoSpan.digest(self), self.numbers)

    def frames(self, *how: Any, **named: Any) -> Iterator[Frame]:
        times, first, stop = _times(self.path, stamp_of(self.path)), self.numbers.start, self.numbers.stop
        if first >= len(times):
            raise UnreadableClipError(f"the video ends before the clip starts, at frame {first}")
        span = Span(float(times[first]), float(times[stop]) if stop < len(times) else math.inf)
        yield from VideoSpan.frames(replace(self, span=span), *how, **named)


def _moving(container: Any) -> list[Any]:
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


@lru_cache(maxsize=16)
def _times(path: Path, stamp: str) -> np.ndarray:
    """Each frame's seconds since the first. Kept, since many clips may be cut from one video."""
    with reading(), open_file(path) as file, open_container(file) as container:
        if not (streams := _moving(container)):
            raise UnreadableClipError("the file has no video")
        stream = streams[0]
        packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        # AVI stamps only a frame's place in the file, and bare streams stamp nothing.
        stamps = [packet.dts if container.format.name == "avi" else packet.pts for packet in packets]
        if not stamps or None in stamps:
            return np.arange(len(stamps)) / float(stream.guessed_rate or FALLBACK_FRAME_RATE)
        return (np.sort(stamps) - min(stamps)) * float(stream.time_base)
