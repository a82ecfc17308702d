"""Decodes one track of encoded video, and says what is wrong with it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import av

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Frame
from lineage_audit.datasets.decoding import pixels, pyav, thinning
from lineage_audit.datasets.decoding.clock import Clock, Stamped
from lineage_audit.datasets.decoding.container import (
    PIXEL_LIMIT,
    format_of,
    open_container,
    rule_out_memory,
    stream_of,
)
from lineage_audit.datasets.decoding.structure import CUT_OFF, DAMAGED, find_fault
from lineage_audit.errors import UnreadableClipError

FALLBACK_FRAME_RATE = 25
# These have an index of their key frames, and start with one.
INDEXED_FORMATS = ("mov", "matroska", "avi")
# Broadcast streams are joined with no regard for their clocks. FFmpeg's own command takes a step of over
# 10 seconds in them for a seam (`-dts_delta_threshold`).
LONGEST_STEPS = {"mpegts": 10.0, "mpeg": 10.0}
UNSTAMPED = ("h264", "hevc", "vvc")
QUICK = {"skip_loop_filter": "all"}
# With no container around it, only the decoder can notice damage, so it must not paper over any.
BARE, STRICT = ("h264", "hevc", "vvc", "mpegvideo", "m4v", "mjpeg"), {"err_detect": "explode"}


class Span(NamedTuple):
    """Part of a video, in seconds from its first frame. It stops before `end`, or after `length` frames."""

    start: float = 0.0
    end: float = math.inf
    length: int | None = None


def decode(file: BinaryIO, faithful: bool, track: int = 0) -> Iterator[Frame]:
    """Yield every frame that decodes, and then raise if any did not."""
    decoder = Decoder(file, faithful, track)
    with decoder.container:
        yield from decoder.whole()


class Decoder:
    def __init__(self, file: BinaryIO, faithful: bool, track: int = 0) -> None:
        self.file, self.container = file, open_container(file)
        self.format = format_of(self.container)
        self.stream = stream = stream_of(file, self.container, track)
        self.tick = float(stream.time_base or 0)
        self.period = 1 / float(stream.guessed_rate or FALLBACK_FRAME_RATE)
        # These know only a frame's place in the file. The clock sorts that out better than FFmpeg guesses.
        self.stamped_as_stored = self.format in ("avi", *UNSTAMPED)
        self.longest_step = LONGEST_STEPS.get(self.format, math.inf)
        self.clock = Clock(self.period, None, self.longest_step)
        self.look: pixels.Look | None = None
        self.thinner: thinning.Thinner | None = None
        self.count = 0
        self.damaged = self.sought = False
        codec = stream.codec_context
        limits.check_frame_size(codec.width, codec.height)
        codec.thread_count = 1
        codec.options = PIXEL_LIMIT | ({} if faithful else QUICK) | (STRICT if self.format in BARE else {})
        for other in self.container.streams:
            if other is not stream:
                pyav.discard(other)

    def whole(self) -> Iterator[Frame]:
        self._check_stated_length()
        if self.format in thinning.FORMATS and self.stream.codec_context.name in thinning.CODECS:
            self.thinner = thinning.Thinner(self.stream)
        yield from self.frames(self.packets())
        self.check()

    def _check_stated_length(self) -> None:
        seconds = (self.stream.duration or 0) * self.tick
        if self.format == "matroska":  # It states when it ends, not how long it runs.
            seconds = ((self.container.duration or 0) - (self.container.start_time or 0)) / av.time_base
        # A clock that jumps, or a header that was never filled in, overstates in the other formats.
        if self.format in ("mov", "matroska"):
            limits.check_length(self.stream.frames, seconds)

    def resume(self, origin: float) -> None:
        """Prepare for packets from the middle of the track, whose first frame has the stamp `origin`."""
        self.clock = Clock(self.period, origin, self.longest_step)
        self.count, self.damaged, self.sought = 0, False, True

    def packets(self) -> Iterator[av.Packet]:
        """From where the container stands."""
        # Joined transport streams have their packets marked at each seam, though nothing is lost.
        trust_marks = self.format != "mpegts"
        elapsed = 0.0
        try:
            for packet in self.container.demux(self.stream):
                if not packet.size:  # It would end the stream; Ogg marks repeated frames so.
                    continue
                if packet.is_corrupt and trust_marks:
                    self.damaged = True
                if self.format in UNSTAMPED:
                    packet.dts = round(elapsed)
                    elapsed += packet.duration or self.period / self.tick
                if self.stamped_as_stored:
                    packet.pts = packet.dts
                yield packet
        except av.FFmpegError as error:
            self._survive(error)

    def frames(self, packets: Iterable[av.Packet]) -> Iterator[Frame]:
        stream = self.stream
        pace = self.thinner.pace if self.thinner else None
        aspect, last_time = 0.0, math.inf
        for frame, time in self.clock.timed(self._stamped(packets)):
            if not aspect:
                aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
                last_time = time + limits.MAX_SECONDS
            look = self.look = self.look or pixels.look_of(frame.image)
            self.count += 1 + frame.left_out
            if time > last_time or self.count > limits.MAX_FRAMES:
                limits.check_length(self.count, time - last_time + limits.MAX_SECONDS)
            yield Frame(look.mend(frame.image), time, look.quarter_turns, aspect, frame.left_out, pace)

    def _stamped(self, packets: Iterable[av.Packet]) -> Iterator[Stamped]:
        for image in self._images(packets):
            pts = image.pts
            if image.is_corrupt:
                self.damaged = True
            left_out = self.thinner.left_out_before(pts) if self.thinner else 0
            yield Stamped(image, None if pts is None else pts * self.tick, left_out)

    def _images(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        decode_packet = self.stream.codec_context.decode
        # A recording, or a seek, may begin between key frames. What precedes the first is no one's to see.
        begun = self.format in INDEXED_FORMATS and not self.sought
        for packet in packets:
            begun = begun or packet.is_keyframe
            if self.thinner:
                self.thinner.prepare(packet)
            try:
                yield from decode_packet(packet)
            except av.FFmpegError as error:
                self._survive(error, begun)
        try:
            end = av.Packet()
            end.time_base = self.stream.time_base  # type: ignore[assignment]
            yield from decode_packet(end)
        except av.FFmpegError as error:
            self._survive(error)

    def _survive(self, error: av.FFmpegError, counts: bool = True) -> None:
        codec = self.stream.codec_context
        rule_out_memory(error, min(codec.width * codec.height, limits.MAX_PIXELS))
        self.damaged |= counts

    def check(self) -> None:
        """Raise if what was decoded is not all that the file should hold."""
        fault = find_fault(self.file, self.format) or (DAMAGED if self.damaged else None)
        stated = 0 if self.sought else self.stream.frames
        if fault == CUT_OFF and stated > self.count:
            raise UnreadableClipError(f"the file ends after {self.count} of {stated} frames")
        if fault and self.count:
            raise UnreadableClipError(f"{fault}; {self.count} frames were decoded")
        if fault == DAMAGED:
            fault += f", or its frames have over {limits.MAX_PIXELS:,} pixels"
        if not self.count:
            raise UnreadableClipError(f"{fault or 'the video is empty'}; no frame could be decoded")
