"""Decodes encoded video, wherever its bytes lie."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding import pixels, thinning
from lineage_audit.datasets.decoding.stored import read_head
from lineage_audit.datasets.decoding.structure import CUT_OFF, DAMAGED, find_fault
from lineage_audit.errors import UnreadableClipError

# Playlists and other formats that name further files are left out. Sound is let in to be named as such.
CONTAINERS = (
    "mov,matroska,avi,gif,mpegts,mpeg,mpegvideo,flv,asf,ogg,ivf,obu,yuv4mpegpipe,h264,hevc,vvc,m4v,mxf,nut,"
    "apng,dv,rm,mjpeg,jpeg_pipe,wav,mp3,aac,flac"
)
SEALED = {"protocol_whitelist": "none", "format_whitelist": CONTAINERS}
# FFmpeg decodes the first frames once more just to describe a stream, unless it is allowed no codec to do
# it with. An MP4's header already says all that is needed, and small clips decode a tenth faster.
SEALED_MP4 = {**SEALED, "codec_whitelist": "none"}
PIXEL_LIMIT = {"max_pixels": str(limits.MAX_PIXELS)}
PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"file ", b"[playlist]")
PICTURE_CODECS = {"mjpeg", "png", "bmp", "webp"}
# A damaged count or size makes FFmpeg ask for gigabytes, so it reports both alike.
NO_MEMORY = f"{DAMAGED}, or decoding it ran out of memory"
FALLBACK_FRAME_RATE = 25
# A clock that goes back further than this, in seconds, was restarted; less is frames stamped out of order.
CLOCK_RESTART = 0.5
# How many seconds before a span to seek, in turn, since a seek may land past its target.
SEEK_LEADS = (0, 2, 20)
# Times in lists, and in Matroska, are rounded to milliseconds.
TIME_TOLERANCE = 1e-3


class Span(NamedTuple):
    """Part of a video, in seconds from its first frame. It stops before `end`, or after `length` frames."""

    start: float = 0.0
    end: float = math.inf
    length: int | None = None


def decode(file: BinaryIO, faithful: bool, span: Span | None = None) -> Iterator[Frame]:
    """Yield every frame that decodes, and then raise if any did not."""
    if span is not None:
        yield from _decode_span(file, faithful, span)
        return
    with _open(file) as container:
        decoder = _Decoder(file, container, faithful)
        decoder.check_stated_length()
        decoder.allow_thinning()
        yield from decoder.frames()
        decoder.check()


def _decode_span(file: BinaryIO, faithful: bool, span: Span) -> Iterator[Frame]:
    limits.check_length(span.length or 0, span.end - span.start if span.end < math.inf else 0)
    start, end = span.start - TIME_TOLERANCE, span.end - TIME_TOLERANCE
    for target in [*(span.start - lead for lead in SEEK_LEADS if lead < span.start), None]:
        file.seek(0)
        with _open(file) as container:
            decoder = _Decoder(file, container, faithful)
            if target is not None and not decoder.seek(target):
                continue
            frames = decoder.frames()
            first = next(frames, None)
            if target is not None and (first is None or first.time > span.start + TIME_TOLERANCE):
                continue
            count, origin, finished = 0, 0.0, False
            for frame in chain([first] if first else [], frames):
                if frame.time < start:
                    continue
                origin = origin if count else frame.time
                if finished := frame.time >= end and count > 0:
                    break
                yield frame._replace(time=frame.time - origin)
                count += 1
                if finished := count == span.length:
                    break
            if decoder.damaged or not finished:
                decoder.check()
            if not count:
                raise UnreadableClipError(f"the video ends before the clip starts, at {span.start:g} s")
            if span.length and count < span.length:
                raise UnreadableClipError(f"the video ends after {count} of the clip's {span.length} frames")
            return


def _open(file: BinaryIO) -> InputContainer:
    head = read_head(file)
    if head.lstrip(b"\xef\xbb\xbf \r\n").startswith(PLAYLISTS):
        raise UnreadableClipError("the file is a playlist, and the files that it names are never opened")
    is_mp4 = head[4:8] == b"ftyp"
    try:
        if is_mp4:
            return av.open(file, "r", container_options=SEALED_MP4, metadata_errors="ignore")
        return av.open(file, "r", container_options=SEALED, options=PIXEL_LIMIT, metadata_errors="ignore")
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise UnreadableClipError(NO_MEMORY) from error
        if is_mp4:
            raise UnreadableClipError(
                f"{find_fault(file, 'mov') or DAMAGED}, and has no usable index"
            ) from error
        raise UnreadableClipError("the file is not a video, or its start is damaged") from error


def _main_stream(container: InputContainer) -> av.VideoStream:
    def rank(stream: av.VideoStream) -> tuple[bool, bool, int]:
        # A cover picture is not always marked as one.
        codec = stream.codec_context
        moves = stream.frames > 1 or (stream.frames == 0 and codec.name not in PICTURE_CODECS)
        return moves, bool(stream.disposition & Disposition.default), codec.width * codec.height

    videos = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not videos:
        raise UnreadableClipError(f"the file has {'sound but ' if container.streams.audio else ''}no video")
    videos = [stream for stream in videos if stream.codec_context is not None]
    if not videos:
        raise UnreadableClipError("there is no decoder for the file's codec")
    return max(videos, key=rank) if len(videos) > 1 else videos[0]


class _Decoder:
    def __init__(self, file: BinaryIO, container: InputContainer, faithful: bool) -> None:
        self.file, self.container = file, container
        self.format = container.format.name.partition(",")[0]
        if not container.streams.video and (fault := find_fault(file, self.format)):
            raise UnreadableClipError(f"{fault}, and no video is left in it")
        self.stream = _main_stream(container)
        self.tick = float(self.stream.time_base or 0)
        self.origin: float | None = None
        self.packets = self.count = 0
        self.damaged = self.sought = False
        self.thinner: thinning.Thinner | None = None
        codec = self.stream.codec_context
        # AVI stamps frames in the order they are stored, which is not always the order they are shown in.
        self.stamps_out_of_order = self.format == "avi" and codec.has_b_frames
        limits.check_frame_size(codec.width, codec.height)
        codec.thread_count = 1
        codec.options = dict(PIXEL_LIMIT) if faithful else {**PIXEL_LIMIT, "skip_loop_filter": "all"}
        for other in container.streams:
            if other is not self.stream:
                other.discard = Discard.all

    def check_stated_length(self) -> None:
        seconds = (self.stream.duration or 0) * self.tick
        if self.format == "matroska":  # It states when it ends, not how long it runs.
            seconds = ((self.container.duration or 0) - (self.container.start_time or 0)) / av.time_base
        # A clock that jumps, or a header that was never filled in, overstates in the other formats.
        if self.format in ("mov", "matroska"):
            limits.check_length(self.stream.frames, seconds)

    def allow_thinning(self) -> None:
        if self.format in thinning.FORMATS and self.stream.codec_context.name in thinning.CODECS:
            self.thinner = thinning.Thinner(self.stream)

    def seek(self, seconds: float) -> bool:
        if self.stream.start_time is None or not self.tick or self.stamps_out_of_order:
            return False
        try:
            self.container.seek(self.stream.start_time + round(seconds / self.tick), stream=self.stream)
        except av.FFmpegError:
            return False
        self.origin, self.sought = self.stream.start_time * self.tick, True
        return True

    def frames(self) -> Iterator[Frame]:
        images = self._images()
        first = next(images, None)
        if first is None:
            return
        stream = self.stream
        repair = _repair_for(first)
        turns = round(first.rotation / 90) % 4
        aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        period = 1 / float(stream.guessed_rate or FALLBACK_FRAME_RATE)
        by_count = self.stamps_out_of_order
        tick = self.tick
        origin = (first.pts or 0) * tick if self.origin is None else self.origin
        time = (first.pts or 0) * tick - origin - period
        last_time = time + limits.MAX_SECONDS
        thinner = self.thinner
        pace = thinner.pace if thinner else None
        for image in chain([first], images):
            pts = image.pts
            left_out = thinner.left_out_before(pts) if thinner else 0
            self.count += 1 + left_out
            if pts is None or by_count:
                time += period
            elif (stated := pts * tick - origin) > time:
                time = stated
            elif stated > time - CLOCK_RESTART:
                time += min(period, TIME_TOLERANCE)
            else:
                time += period
                origin = pts * tick - time
            if time > last_time or self.count > limits.MAX_FRAMES:
                limits.check_length(self.count, time - last_time + limits.MAX_SECONDS)
            if image.is_corrupt:
                self.damaged = True
            yield Frame(repair(image) if repair else image, time, turns, aspect, left_out, pace)

    def _images(self) -> Iterator[av.VideoFrame]:
        decode_packet = self.stream.codec_context.decode
        # Joined transport streams have their packets marked at each seam, though nothing is lost.
        trust_marks = self.format != "mpegts"
        # A recording, or a seek, may begin between key frames. What precedes the first is no one's to see.
        begun = self.format in ("mov", "matroska", "avi") and not self.sought
        try:
            for packet in self.container.demux(self.stream):
                if not packet.size:  # It would end the stream; Ogg marks repeated frames so.
                    continue
                self.packets += 1
                begun = begun or packet.is_keyframe
                if packet.is_corrupt and trust_marks:
                    self.damaged = True
                if self.thinner:
                    self.thinner.prepare(packet)
                try:
                    yield from decode_packet(packet)
                except av.FFmpegError as error:
                    self._survive(error, begun)
        except av.FFmpegError as error:
            self._survive(error)
        try:
            end = av.Packet()
            end.time_base = self.stream.time_base  # type: ignore[assignment]
            yield from decode_packet(end)
        except av.FFmpegError as error:
            self._survive(error)

    def _survive(self, error: av.FFmpegError, counts: bool = True) -> None:
        if isinstance(error, MemoryError):
            raise UnreadableClipError(NO_MEMORY) from error
        self.damaged |= counts

    def check(self) -> None:
        """Raise if what was decoded is not all that the file should hold."""
        skipped = self.format == "avi" and not self.sought and self.packets < len(self.stream.index_entries)
        fault = find_fault(self.file, self.format) or (DAMAGED if self.damaged or skipped else None)
        stated = 0 if self.sought else self.stream.frames
        if fault == CUT_OFF and stated > self.count:
            raise UnreadableClipError(f"the file ends after {self.count} of {stated} frames")
        if fault and self.count:
            raise UnreadableClipError(f"{fault}; {self.count} frames were decoded")
        if fault == DAMAGED:
            fault += f", or its frames have over {limits.MAX_PIXELS:,} pixels"
        if not self.count:
            raise UnreadableClipError(f"{fault or 'the video is empty'}; no frame could be decoded")


def _repair_for(first: av.VideoFrame) -> Callable[[av.VideoFrame], av.VideoFrame] | None:
    """What the rare video needs whose frames a turn and a plain conversion would not show as they look."""
    if pixels.is_depth(first):
        shown = pixels.value_range([first.to_ndarray()])
        return lambda image: pixels.to_image(image.to_ndarray(), shown)
    if (tag := first.side_data.get("DISPLAYMATRIX")) is not None:
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist()
        if a * d < b * c:  # It mirrors. FFmpeg's angle is what is left after turning the rows over.
            return lambda image: pixels.to_image(image.to_ndarray(format="rgb24")[::-1])
    return None
