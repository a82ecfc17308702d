"""Views of encoded video."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import SPAN_TOLERANCE, Frame, View
from lineage_audit.datasets.decoding.container import find_tracks
from lineage_audit.datasets.decoding.decoder import Decoder, Span, decode
from lineage_audit.datasets.decoding.seeking import Seeker, seeker_of
from lineage_audit.datasets.decoding.stored import (
    digest_of,
    digest_text,
    open_file,
    reaching,
    read_head,
    reading,
    stamp_of,
)
from lineage_audit.datasets.places.ahead import Stretch
from lineage_audit.errors import UnreadableClipError

# Times in lists, and in Matroska, are rounded to milliseconds.
TIME_TOLERANCE = 1e-3


class EncodedVideo:
    """A view of one whole video. Its digest is that of its bytes, in a file, a shard or a table alike."""

    __slots__ = ()

    def stamp(self) -> str:
        raise NotImplementedError

    def open(self) -> BinaryIO:
        raise NotImplementedError

    def opened(self) -> BinaryIO:
        with reading():
            return self.open()

    def digest(self) -> str:
        with reaching(), self.opened() as file:
            read_head(file)
            return digest_of(file)

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        return self.track_frames(0, faithful, span)

    def track_frames(self, track: int, faithful: bool, span: tuple[float, float] | None) -> Iterator[Frame]:
        with reaching():
            if span is None:
                with self.opened() as file:
                    yield from decode(file, faithful, track)
            else:
                with seeker_of(self.stamp(), self.opened, faithful, track) as seeker:
                    yield from _between(seeker, span[0] - SPAN_TOLERANCE, span[1] + SPAN_TOLERANCE)


@dataclass(frozen=True, slots=True)
class VideoFile(EncodedVideo):
    path: Path
    name: str = ""

    def stamp(self) -> str:
        return stamp_of(self.path)

    def stretches(self) -> list[Stretch]:
        return [Stretch(self.path)]

    def open(self) -> BinaryIO:
        return open_file(self.path)


@dataclass(frozen=True, slots=True)
class FurtherTrack:
    """A video track after the first."""

    video: EncodedVideo
    track: int
    name: str

    def stamp(self) -> str:
        return f"{self.video.stamp()}:track {self.track}"

    def digest(self) -> str:
        return digest_text(self.video.digest(), self.track)

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        return self.video.track_frames(self.track, faithful, span)


@dataclass(frozen=True, slots=True)
class VideoSpan:
    """A time range of a video file."""

    path: Path
    span: Span
    name: str = ""
    track: int = 0

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{tuple(self.span)}:{self.track}"

    def digest(self) -> str:
        whole = file_digest(self.path, stamp_of(self.path))
        return digest_text(whole, tuple(self.span), *[self.track] * (self.track > 0))

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        video = VideoFile(self.path)
        with reaching(), seeker_of(video.stamp(), video.opened, faithful, self.track) as seeker:
            frames = self._in_file(seeker)
            first = next(frames)
            start, stop = span or (0.0, math.inf)
            start, stop = first.time + start - SPAN_TOLERANCE, first.time + stop + SPAN_TOLERANCE
            if start <= first.time <= stop:
                yield first._replace(time=0.0)
            if start > first.time and (end := self._end(seeker.decoder, first.time)):
                frames = _between(seeker, start, min(stop, end))
            for frame in frames:
                if frame.time > stop:
                    return
                if frame.time >= start:
                    yield frame._replace(time=frame.time - first.time)

    def _end(self, decoder: Decoder, origin: float) -> float | None:
        """When the range ends in the file. None if only counting its frames would tell."""
        end = self.span.end - TIME_TOLERANCE
        if self.span.length is None:
            return end
        steady = math.isclose((decoder.stream.average_rate or 0) * decoder.period, 1, rel_tol=1e-4)
        return min(end, origin + (self.span.length - 0.5) * decoder.period) if steady else None

    def _in_file(self, seeker: Seeker) -> Iterator[Frame]:
        """At least one frame, with the file's own times."""
        start, end, length = self.span
        limits.check_length(length or 0, end - start if end < math.inf else 0)
        count, finished = 0, False
        for frame in seeker.frames_from(start + TIME_TOLERANCE):
            if frame.time < start - TIME_TOLERANCE:
                continue
            if finished := frame.time >= end - TIME_TOLERANCE and count > 0:
                break
            yield frame
            count += 1
            if finished := count == length:
                break
        if seeker.decoder.damaged or not finished:
            seeker.decoder.check()
        if not count:
            raise UnreadableClipError(f"the video ends before the clip starts, at {start:g} s")
        if length and count < length:
            raise UnreadableClipError(f"the video ends after {count} of the clip's {length} frames")


def _between(seeker: Seeker, start: float, stop: float) -> Iterator[Frame]:
    finished = False
    for frame in seeker.frames_from(start + 2 * SPAN_TOLERANCE):
        if finished := frame.time > stop:
            break
        if frame.time >= start:
            yield frame
    if seeker.decoder.damaged or not finished:
        seeker.decoder.check()


def count_tracks(view: View) -> int:
    """How many video tracks lie in the bytes of a view, itself included. A further track has only itself."""
    if isinstance(view, VideoSpan) and not view.track:
        return _file_tracks(view.path, stamp_of(view.path))
    if isinstance(view, EncodedVideo):
        with reaching(), view.opened() as file:
            return len(find_tracks(file))
    return 1


def further_tracks(view: View, count: int) -> list[View]:
    """The other views in the bytes of this one, given what `count_tracks` says of it."""
    names = {track: f"{view.name} track {track + 1}".lstrip() for track in range(1, count)}
    if isinstance(view, VideoSpan):
        return [replace(view, name=name, track=track) for track, name in names.items()]
    assert isinstance(view, EncodedVideo) or not names
    return [FurtherTrack(view, track, name) for track, name in names.items()]  # type: ignore[arg-type]


# These are remembered, since a thousand episodes may share one file.
@lru_cache(maxsize=4096)
def file_digest(path: Path, stamp: str) -> str:
    return VideoFile(path).digest()


@lru_cache(maxsize=4096)
def _file_tracks(path: Path, stamp: str) -> int:
    return count_tracks(VideoFile(path))
