"""Views of a log's camera topics: raw pictures, encoded pictures, or the packets of a video."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import SPAN_TOLERANCE, Frame
from lineage_audit.datasets.decoding import pixels
from lineage_audit.datasets.decoding.container import PIXEL_LIMIT, rule_out_memory
from lineage_audit.datasets.decoding.decoder import FALLBACK_FRAME_RATE
from lineage_audit.datasets.decoding.stills import StillDecoder
from lineage_audit.datasets.decoding.stored import (
    digest_text,
    reading,
    stamp_of,
)
from lineage_audit.datasets.decoding.video import file_digest
from lineage_audit.datasets.logs.readers import Topic, messages, open_log
from lineage_audit.errors import UnreadableClipError

CAMERA_TYPE = re.compile(r"(.*[./])?(Image|RawImage|CompressedImage|CompressedVideo|FFMPEGPacket)")
CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}
"""By what a message's `format` or `encoding` has in it."""
NAMED_PIXELS = re.compile(r"(rgba?|bgra?|mono|bayer_[a-z]{4})(8|16)")
TYPED_PIXELS = re.compile(r"(8|16|32|64)([usf])c([134])")
"""OpenCV's types, such as `16UC1`. Their colours are in its order, blue first."""
YUV_PIXELS = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}
"""Which of each two bytes is the brightness."""
# `compressedDepth` puts the two numbers that scale its values, and its kind, before the PNG.
DEPTH_HEADER_BYTES = 12
# Messages that are stamped alike, or out of order, are shown this many seconds apart.
LEAST_STEP = 1e-3
# Decoding starts this many seconds before a span, since a frame's time depends on those just before it.
SPAN_LEAD = 1.0


@dataclass(frozen=True, slots=True)
class LogCamera:
    path: Path
    files: tuple[Path, ...]
    """Those that hold the messages. A ROS 2 bag may have several."""
    topic: Topic

    @property
    def name(self) -> str:
        return self.topic.name

    def stamp(self) -> str:
        return ":".join([*map(stamp_of, self.files), self.topic.name, self.topic.type])

    def digest(self) -> str:
        return digest_text([file_digest(file, stamp_of(file)) for file in self.files], self.topic)

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        start, stop = span or (0.0, math.inf)
        decoder, latest, count = _Decoder(), -math.inf, 0
        with open_log(self.path) as log:
            for time, image, look in decoder.images(_timed(messages(log, self.topic)), start - SPAN_LEAD):
                latest, count = max(time, latest + LEAST_STEP), count + 1
                limits.check_length(count, latest)
                if latest > stop + SPAN_TOLERANCE:
                    break
                if latest >= start - SPAN_TOLERANCE:
                    yield Frame(look.mend(image), latest, look.quarter_turns)
        if decoder.failures:
            raise UnreadableClipError(f"{decoder.failures} of its messages cannot be read ({decoder.cause})")
        if not count:
            raise UnreadableClipError("the topic has no frames")


def _timed(logged: Iterator[tuple[int, Any]]) -> Iterator[tuple[float, Any]]:
    """Seconds by the camera's own stamps, or else the logger's. A converter may have filled in only one."""
    first = list(islice(logged, 2))
    clocks = [lambda time, message: _stamp(message), lambda time, message: time]
    clock = next((clock for clock in clocks if len(first) < 2 or clock(*first[0]) < clock(*first[1])), None)
    for number, (time, message) in enumerate(chain(first, logged)):
        yield (
            (clock(time, message) - clock(*first[0])) / 1e9 if clock else number / FALLBACK_FRAME_RATE,
            message,
        )


def _stamp(message: Any) -> int:
    """In nanoseconds, from ROS's header or Foxglove's `timestamp`. 0 if there is none."""
    stamp = getattr(getattr(message, "header", None), "stamp", None) or getattr(message, "timestamp", None)
    seconds, nanoseconds = (
        next((getattr(stamp, name) for name in names if hasattr(stamp, name)), 0)
        for names in (("sec", "seconds"), ("nanosec", "nsec", "nanos"))
    )
    return int(seconds) * 10**9 + int(nanoseconds)


Timed = tuple[float, av.VideoFrame, pixels.Look]


class _Decoder:
    def __init__(self) -> None:
        self.stills, self.failures, self.cause = StillDecoder(), 0, ""
        self.video: Any = None
        self.shown: tuple[float, float] | None = None
        self.origin: float | None = None

    def images(self, timed: Iterator[tuple[float, Any]], since: float) -> Iterator[Timed]:
        """With times from the first. Of those before `since`, only what is needed for that is decoded."""
        for time, image, look in self._images(timed, since):
            self.origin = time if self.origin is None else self.origin
            yield time - self.origin, image, look

    def _images(self, timed: Iterator[tuple[float, Any]], since: float) -> Iterator[Timed]:
        """A message that is damaged is counted and left out."""
        for time, message in timed:
            with reading():
                form = str(getattr(message, "format", None) or getattr(message, "encoding", "")).lower()
                content = bytes(message.data)
            try:
                if codec := next((name for word, name in CODECS.items() if word in form), None):
                    yield from self._packet(codec, content, time)
                elif self.origin is None or time - self.origin >= since:
                    yield time, *self._picture(message, form, content)
            except UnreadableClipError as error:
                self.failures, self.cause = self.failures + 1, self.cause or str(error)
        if self.video:
            yield from self._packet("", None, 0)

    def _picture(self, message: Any, form: str, content: bytes) -> tuple[av.VideoFrame, pixels.Look]:
        if hasattr(message, "step"):
            with reading():
                values = _raw(message, form, content)
            if values.dtype != np.uint8:
                self.shown = self.shown or pixels.value_range([values])
            return pixels.to_image(values, self.shown or pixels.BYTE_RANGE), pixels.Look()
        image, look = self.stills.decode(
            content[DEPTH_HEADER_BYTES:] if "compresseddepth" in form else content
        )
        if pixels.is_depth(image):
            self.shown = self.shown or pixels.value_range([image.to_ndarray()])
        return image, look._replace(shown=self.shown)

    def _packet(self, codec: str, content: bytes | None, time: float) -> Iterator[Timed]:
        if self.video is None:
            self.video = av.CodecContext.create(codec, "r")
            self.video.thread_count, self.video.options = 1, dict(PIXEL_LIMIT)
        packet = av.Packet(content) if content else None
        if packet is not None:
            packet.pts = round(time * 1e6)
        elif content is not None:  # An empty packet would end the stream.
            return
        try:
            images = self.video.decode(packet)
        except av.FFmpegError as error:
            rule_out_memory(error)
            # A recording may begin between key frames. What precedes the first is no one's to see.
            if self.origin is not None:
                raise UnreadableClipError("the video is damaged") from error
            return
        yield from (((image.pts or 0) / 1e6, image, pixels.Look()) for image in images)


def _raw(message: Any, encoding: str, content: bytes) -> np.ndarray:
    """(row, column, channel), with red first."""
    rows, columns = message.height, message.width
    limits.check_frame_size(columns, rows)
    if named := NAMED_PIXELS.fullmatch(encoding):
        order, kind, bits = named[1], "u", named[2]
    elif typed := TYPED_PIXELS.fullmatch(encoding):
        order, kind, bits = (
            {"1": "mono", "3": "bgr", "4": "bgra"}[typed[3]],
            typed[2].replace("s", "i"),
            typed[1],
        )
    elif encoding in YUV_PIXELS:
        order, kind, bits = "yu", "u", "8"
    else:
        raise UnreadableClipError(f"pictures encoded as {encoding} are not read")
    channels = 1 if order.startswith(("mono", "bayer")) else len(order)
    dtype = np.dtype(f"{'>' if getattr(message, 'is_bigendian', False) else '<'}{kind}{int(bits) // 8}")
    step = message.step or columns * channels * dtype.itemsize
    values = np.ndarray(
        (rows, columns, channels), dtype, content, 0, (step, channels * dtype.itemsize, dtype.itemsize)
    )
    if order == "yu":
        return values[..., YUV_PIXELS[encoding], None]
    if order.startswith("bayer"):  # Each square of four has every colour once, and green twice.
        planes = {
            c: values[at // 2 : rows // 2 * 2 : 2, at % 2 : columns // 2 * 2 : 2]
            for at, c in enumerate(order[6:])
        }
        return np.concatenate([planes[colour] for colour in "rgb"], 2)
    return values[..., 2::-1] if order.startswith("bgr") else values[..., :3]
