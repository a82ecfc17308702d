"""Finds the cuts and holes that FFmpeg passes over in silence, from the sizes that a container records.

Stated frame counts and durations will not do: edit lists and long audio tracks make healthy files miss them.
"""

import os
from collections.abc import Callable
from typing import BinaryIO

CUT_OFF = "the file is cut off"
DAMAGED = "the file is damaged"

EBML_HEADER, SEGMENT, CLUSTER = 0x1A45DFA3, 0x18538067, 0x1F43B675
# What a cluster may hold: time, position, previous size, silent tracks, blocks, padding and checksum.
CLUSTER_PARTS = {0xE7, 0xA7, 0xAB, 0x5854, 0xA3, 0xA0, 0xAF, 0xEC, 0xBF}
# What a segment may hold besides: seek head, info, tracks, cues, attachments, chapters and tags.
SEGMENT_PARTS = {0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367}
MATROSKA_PARTS = {EBML_HEADER, SEGMENT, CLUSTER} | CLUSTER_PARTS | SEGMENT_PARTS
# Plain, with time codes (M2TS), and with error correction.
TRANSPORT_PACKET_SIZES = (188, 192, 204)
TRANSPORT_SYNC = b"G"


def find_fault(file: BinaryIO, container: str) -> str | None:
    """`CUT_OFF`, `DAMAGED` or None. `container` is FFmpeg's first name for the format."""
    check = CHECKS.get(container)
    return check(file, file.seek(0, os.SEEK_END)) if check else None


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _mp4(file: BinaryIO, size: int) -> str | None:
    position, kind = 0, b""
    while position + 8 <= size:
        head = _read(file, position, 16)
        length, kind = int.from_bytes(head[:4]), head[4:8]
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8:  # Zero means "to the end".
            return None
        position += length
    # Phones append data that is no box, so only the boxes that carry video count.
    return CUT_OFF if kind == b"moof" or (position > size and kind in (b"mdat", b"moov")) else None


def _matroska(file: BinaryIO, size: int) -> str | None:
    position, end = 0, size
    while position < end:
        head = _read(file, position, 12).ljust(12, b"\xff")
        # The leading zero bits of an id or a length say how many bytes it takes.
        id_width = 9 - head[0].bit_length()
        element, width = int.from_bytes(head[:id_width]), 9 - head[id_width].bit_length()
        if element not in MATROSKA_PARTS:
            return DAMAGED
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[id_width : id_width + width]) & unknown
        position += id_width + width
        if position > size or (length != unknown and position + length > size):
            return CUT_OFF
        if element == SEGMENT and 0 < length != unknown:
            end = position + length
        elif element not in (SEGMENT, CLUSTER):
            position += length
    return None


def _avi(file: BinaryIO, size: int) -> str | None:
    position = 0
    while (head := _read(file, position, 8)).startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe.
            return None
        if position + length > size:  # Some writers count the header in, so it is left out here.
            return CUT_OFF
        position += 8 + length + length % 2
    return None


def _gif(file: BinaryIO, size: int) -> str | None:
    def palette_bytes(flags: bytes) -> int:
        return 3 << (flags[0] & 7) + 1 if flags and flags[0] & 0x80 else 0

    position = 13 + palette_bytes(_read(file, 10, 1))
    while (head := _read(file, position, 10))[:1] in (b"!", b","):
        position += 2 if head.startswith(b"!") else 11 + palette_bytes(head[9:])
        while (length := _read(file, position, 1)) not in (b"", b"\0"):
            position += 1 + length[0]
        position += 1
    return None if head.startswith(b";") else DAMAGED if head else CUT_OFF


def _transport_stream(file: BinaryIO, size: int) -> str | None:
    """A whole stream is whole packets, each with its sync byte."""
    for packet in TRANSPORT_PACKET_SIZES:
        # The time code of M2TS comes before the sync byte.
        last = size - (188 if packet == 192 else packet)
        if all(
            _read(file, at, 1) == TRANSPORT_SYNC for at in range(last, max(-1, last - 3 * packet), -packet)
        ):
            file.seek(last % packet)  # A recording may start in the middle of a packet.
            while block := file.read(packet * 4096):
                if block[::packet].strip(TRANSPORT_SYNC):
                    return DAMAGED
            return None
    return CUT_OFF


def _ivf(file: BinaryIO, size: int) -> str | None:
    position = 32
    while position < size:
        position += 12 + int.from_bytes(_read(file, position, 4), "little")
    return CUT_OFF if position > size else None


def _flv(file: BinaryIO, size: int) -> str | None:
    position = 13
    while position < size:
        position += 15 + int.from_bytes(_read(file, position + 1, 3))
    return CUT_OFF if position > size + 4 else None  # The size that follows the last tag is optional.


CHECKS: dict[str, Callable[[BinaryIO, int], str | None]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "gif": _gif,
    "mpegts": _transport_stream,
    "ivf": _ivf,
    "flv": _flv,
}
