"""Decodes encoded video."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av

from lineage_audit.datasets.clip import Frame
from lineage_audit.errors import UnreadableClipError

# Playlists and other formats that name further files are left out.
CONTAINERS = "mov,matroska,avi,gif,mpegts,mpeg,flv,asf,ogg,ivf,yuv4mpegpipe,h264,hevc,m4v,mxf,nut,apng"
FALLBACK_FRAME_RATE = 25


@dataclass(frozen=True, slots=True)
class VideoFile:
    path: Path
    name: str = ""

    def stamp(self) -> str:
        try:
            stat = self.path.stat()
        except OSError as error:
            raise UnreadableClipError(error.strerror) from error
        return f"{self.path.absolute()}:{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"

    def digest(self) -> str:
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise UnreadableClipError(error.strerror) from error

    def frames(self, faithful: bool = False) -> Iterator[Frame]:
        try:
            with self.path.open("rb") as file:
                yield from decode(file, faithful)
        except (OSError, av.FFmpegError) as error:
            raise UnreadableClipError(error.strerror) from error


def decode(file: BinaryIO, faithful: bool) -> Iterator[Frame]:
    options = {"protocol_whitelist": "none", "format_whitelist": CONTAINERS}
    with av.open(file, "r", container_options=options) as container:
        if not container.streams.video:
            raise UnreadableClipError("the file has no video stream")
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        if not faithful:
            stream.codec_context.options = {"skip_loop_filter": "all"}
        period = 1 / float(stream.guessed_rate or FALLBACK_FRAME_RATE)
        start, time = None, -period
        for image in container.decode(stream):
            stated = image.time
            if start is None:
                start = stated or 0.0
            time = stated - start if stated is not None and stated - start > time else time + period
            yield Frame(image, time, round(image.rotation / 90) % 4)
