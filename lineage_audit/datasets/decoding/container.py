"""Opens a video file so that it can lead to no other, and finds the tracks in it."""

import errno
import os
from collections import Counter
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from lineage_audit.datasets import limits
from lineage_audit.datasets.decoding import pyav
from lineage_audit.datasets.decoding.stored import read_head, require_memory
from lineage_audit.datasets.decoding.structure import DAMAGED, find_fault
from lineage_audit.errors import UnreadableClipError

# Playlists and other formats that name further files are left out. Sound is let in to be named as such.
CONTAINERS = (
    "mov,matroska,avi,gif,mpegts,mpeg,mpegvideo,flv,asf,ogg,ivf,obu,yuv4mpegpipe,h264,hevc,vvc,m4v,mxf,nut,"
    "apng,dv,rm,mjpeg,jpeg_pipe,wav,mp3,aac,flac"
)
SEALED = {"protocol_whitelist": "none", "format_whitelist": CONTAINERS}
# FFmpeg decodes the first frames once more just to describe a stream, unless it is allowed no codec to do
# it with. An MP4's header already says all that is needed, and small clips decode a tenth faster.
SEALED_UNDECODED = {**SEALED, "codec_whitelist": "none"}
PIXEL_LIMIT = {"max_pixels": str(limits.MAX_PIXELS)}
PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"file ", b"[playlist]")
PICTURE_CODECS = {"mjpeg", "png", "bmp", "webp"}
ARTWORK = Disposition.attached_pic | Disposition.timed_thumbnails
# Above the most that FFmpeg takes in one piece for a clip within the limits: a frame at 16 bits with alpha.
LARGEST_REQUEST = 8 * limits.MAX_PIXELS


class _Input:
    """A damaged file may lead FFmpeg to seek where no file can.

    PyAV would keep that error and raise it later, perhaps while it reads a healthy file.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._seek, self.read, self.tell = file.seek, file.read, file.tell
        self.name = str(getattr(file, "name", ""))  # Its suffix helps to tell a bare stream.

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -errno.EINVAL


def open_container(file: BinaryIO, describe: bool = True) -> InputContainer:
    """Unless asked to `describe` them, streams may lack their size and rate."""
    file.seek(0)
    head = read_head(file)
    if head.lstrip(b"\xef\xbb\xbf \r\n").startswith(PLAYLISTS):
        raise UnreadableClipError("the file is a playlist, and the files that it names are never opened")
    require_memory()  # PyAV crashes if it is refused its buffers.
    is_mp4 = head[4:8] == b"ftyp"
    try:
        if is_mp4 or not describe:
            return av.open(_Input(file), "r", container_options=SEALED_UNDECODED, **pyav.ANY_TAGS)
        return av.open(
            _Input(file), "r", container_options=SEALED, **pyav.probing(PIXEL_LIMIT), **pyav.ANY_TAGS
        )
    except av.FFmpegError as error:
        rule_out_memory(error)
        if is_mp4:
            fault = find_fault(file, "mov") or DAMAGED
            raise UnreadableClipError(f"{fault}, and has no usable index") from error
        raise UnreadableClipError("the file is not a video, or its start is damaged") from error


def rule_out_memory(error: Exception, pixels: int = 0) -> None:
    """Raise `MemoryError` if a shortage may be behind FFmpeg's error. Otherwise the file is.

    The error's type does not tell. A damaged size makes FFmpeg ask for gigabytes, and a decoder that
    is refused a frame of so many `pixels` reports invalid data.
    """
    require_memory(LARGEST_REQUEST if isinstance(error, MemoryError) else 8 * pixels)


def format_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def find_tracks(file: BinaryIO) -> list[int]:
    """The numbers of the streams that hold video and not artwork."""
    with open_container(file, describe=False) as container:
        streams = video_streams(container)
        if len(streams) > 1:
            # A cover is not always marked as one, and many formats do not state how many frames there are.
            counts = Counter({s.index: s.frames or 2 * (not _holds_pictures(s)) for s in streams})
            _count_packets(container, [stream for stream in streams if not counts[stream.index]], counts)
            streams = [stream for stream in streams if counts[stream.index] > 1] or streams[:1]
        return [stream.index for stream in streams]


def stream_of(file: BinaryIO, container: InputContainer, track: int) -> av.VideoStream:
    """The stream of one of the tracks, which are counted from 0."""
    streams = video_streams(container)
    if not streams:
        if fault := find_fault(file, format_of(container)):
            raise UnreadableClipError(f"{fault}, and no video is left in it")
        raise UnreadableClipError(f"the file has {'sound but ' if container.streams.audio else ''}no video")
    if len(streams) > 1:
        position = file.tell()
        tracks = find_tracks(file)
        file.seek(position)
        streams = [stream for stream in streams if stream.index in tracks]
    if track >= len(streams):
        raise UnreadableClipError(f"the file has no video track {track + 1}")
    if streams[track].codec_context is None:
        raise UnreadableClipError("there is no decoder for the file's codec")
    return streams[track]


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in container.streams.video if not stream.disposition & ARTWORK]


def _holds_pictures(stream: av.VideoStream) -> bool:
    return stream.codec_context is not None and stream.codec_context.name in PICTURE_CODECS


def _count_packets(container: InputContainer, streams: list[av.VideoStream], counts: Counter[int]) -> None:
    """Count until each stream is known to have more than one."""
    try:
        for packet in container.demux(streams) if streams else ():
            counts[packet.stream.index] += packet.size > 0
            if all(counts[stream.index] > 1 for stream in streams):
                return
    except av.FFmpegError as error:
        rule_out_memory(error)  # Decoding meets the same damage, and reports it.
