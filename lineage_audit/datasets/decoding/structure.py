"""Finds the cuts and holes that FFmpeg passes over in silence, from the sizes that a container records.

Stated frame counts and durations will not do: edit lists and long audio tracks make healthy files miss them.
"""

import os
import re
import uuid
import zlib
from collections.abc import Callable
from typing import BinaryIO

from lineage_audit.datasets.places.ranged import read_at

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
CHUNK_NAME = re.compile(rb"[ -~]{4}")
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
ASF_FILE_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
# Room for a cover picture before the file's properties.
ASF_HEADER_BYTES = 16 * 1024**2
MXF_KEY, MXF_FOOTER, MXF_RUN_IN = b"\x06\x0e\x2b\x34", b"\x0d\x01\x02\x01\x01\x04", 65536
# A DV frame is 10 or 12 sequences, or a multiple, and each starts with a header.
DV_SEQUENCE = 12_000
DV_FRAME_STEP = 2 * DV_SEQUENCE
# A disc's sector, in bytes. Padding is shorter than this, and what a failed copy leaves blank is not.
SECTOR = 2048
# Room for the boundary line that a webcam's stream puts after each picture.
JPEG_TRAILER = 128
BLOCK = 1024**2


def find_fault(file: BinaryIO, container: str) -> str | None:
    """`CUT_OFF`, `DAMAGED` or None. `container` is FFmpeg's first name for the format."""
    check = CHECKS.get(container)
    return check(file, file.seek(0, os.SEEK_END)) if check else None


def _mp4(file: BinaryIO, size: int) -> str | None:
    position, kind = 0, b""
    while position + 8 <= size:
        head = read_at(file, position, 16)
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
        head = read_at(file, position, 12).ljust(12, b"\xff")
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
    position = frames_end = 0
    while position + 8 <= size:
        head = read_at(file, position, 12)
        length = int.from_bytes(head[4:8], "little")
        if not CHUNK_NAME.match(head):
            return DAMAGED if position < frames_end else None
        if head.startswith((b"RIFF", b"LIST")):
            unstated = length == 0xFFFFFFFF  # Written to a pipe.
            # Some writers count the header in, so it is left out here.
            if position + length > size and not unstated:
                return CUT_OFF
            if head.endswith(b"movi"):
                frames_end = size if unstated else position + length
            position += 12
        elif position < frames_end and position + 8 + length > size:
            return CUT_OFF
        else:
            position += 8 + length + length % 2
    return None


def _gif(file: BinaryIO, size: int) -> str | None:
    def palette_bytes(flags: bytes) -> int:
        return 3 << (flags[0] & 7) + 1 if flags and flags[0] & 0x80 else 0

    position = 13 + palette_bytes(read_at(file, 10, 1))
    while (head := read_at(file, position, 10))[:1] in (b"!", b","):
        position += 2 if head.startswith(b"!") else 11 + palette_bytes(head[9:])
        while (length := read_at(file, position, 1)) not in (b"", b"\0"):
            position += 1 + length[0]
        position += 1
    return None if head.startswith(b";") else DAMAGED if head else CUT_OFF


def _transport_stream(file: BinaryIO, size: int) -> str | None:
    """A whole stream is whole packets, each with its sync byte."""
    for packet in TRANSPORT_PACKET_SIZES:
        # The time code of M2TS comes before the sync byte.
        last = size - (188 if packet == 192 else packet)
        if all(
            read_at(file, at, 1) == TRANSPORT_SYNC for at in range(last, max(-1, last - 3 * packet), -packet)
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
        position += 12 + int.from_bytes(read_at(file, position, 4), "little")
    return CUT_OFF if position > size else None


def _flv(file: BinaryIO, size: int) -> str | None:
    position = 13
    while position < size:
        head = read_at(file, position, 4)
        if not any(head):
            return DAMAGED
        position += 15 + int.from_bytes(head[1:])
    return CUT_OFF if position > size + 4 else None  # The size that follows the last tag is optional.


def _ogg(file: BinaryIO, size: int) -> str | None:
    """Each page has a checksum, and each stream's last page says that it is (RFC 3533)."""
    position = 0
    unfinished: set[bytes] = set()
    while len(head := read_at(file, position, 27)) == 27 and head.startswith(b"OggS"):
        lengths = file.read(head[26])
        page = head[:22] + bytes(4) + head[26:] + lengths + file.read(sum(lengths))
        position += 27 + head[26] + sum(lengths)
        if position > size:
            return CUT_OFF
        # Its CRC is zlib's with the bits in the other order, and with neither end inverted.
        checksum = zlib.crc32(page.translate(REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
        if checksum.to_bytes(4).translate(REVERSED_BITS) != head[22:26]:
            return DAMAGED
        (unfinished.discard if head[5] & 4 else unfinished.add)(head[14:18])
    return None if not unfinished else DAMAGED if len(head) == 27 else CUT_OFF


def _asf(file: BinaryIO, size: int) -> str | None:
    """The frames lie in packets of one size, each of which starts with flags that are never all zero."""
    data = int.from_bytes(read_at(file, 16, 8), "little")
    if data > size:
        return CUT_OFF
    header = read_at(file, 0, min(data, ASF_HEADER_BYTES))
    properties = header[max(0, header.find(ASF_FILE_PROPERTIES)) :]
    packet = int.from_bytes(properties[92:96], "little")
    if not properties.startswith(ASF_FILE_PROPERTIES) or not packet:
        return DAMAGED
    broadcast = properties[88] & 1  # Then no length is stated.
    end = size - packet if broadcast else data + int.from_bytes(read_at(file, data + 16, 8), "little")
    if end > size:
        return CUT_OFF
    starts = range(data + 50, end, packet)
    blank_index = not broadcast and read_at(file, end, 16) == bytes(16)
    return DAMAGED if blank_index or any(not any(read_at(file, at, 2)) for at in starts) else None


def _program_stream(file: BinaryIO, size: int) -> str | None:
    position = 0
    while position < size:
        head = read_at(file, position, 14).ljust(14, b"\0")
        if not head.startswith(b"\0\0\1") or head[3] < 0xB9:
            gap = read_at(file, position, SECTOR).find(b"\0\0\1", 1)  # Discs pad their sectors.
            if gap < 0:
                return DAMAGED if size - position >= SECTOR else None
            position += gap
        elif head[3] == 0xBA:  # A pack's header, as MPEG-2 or MPEG-1 writes it.
            position += 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12
        else:
            position += 4 if head[3] == 0xB9 else 6 + int.from_bytes(head[4:6])
    return CUT_OFF if position > size else None


def _mxf(file: BinaryIO, size: int) -> str | None:
    position, closed = max(0, read_at(file, 0, MXF_RUN_IN).find(MXF_KEY)), False
    while len(head := read_at(file, min(position, size), 25)) > 16 and head.startswith(MXF_KEY):
        closed = closed or head[8:14] == MXF_FOOTER
        width = head[16] & 0x7F if head[16] & 0x80 else 0
        position += 17 + width + (int.from_bytes(head[17 : 17 + width]) if width else head[16])
    return None if closed else DAMAGED if len(head) > 16 else CUT_OFF


def _real_media(file: BinaryIO, size: int) -> str | None:
    position = 0
    while not (head := read_at(file, position, 18)).startswith(b"DATA"):
        if (length := int.from_bytes(head[4:8])) < 8:
            return DAMAGED
        position += length
    position += 18
    for _ in range(int.from_bytes(head[10:14])):
        length = int.from_bytes(read_at(file, position + 2, 2))
        if position + max(length, 4) > size:
            return CUT_OFF
        if length < 12:
            return DAMAGED
        position += length
    return None


def _dv(file: BinaryIO, size: int) -> str | None:
    if size % DV_FRAME_STEP:
        return CUT_OFF
    return DAMAGED if any(not any(read_at(file, at, 4)) for at in range(0, size, DV_SEQUENCE)) else None


def _y4m(file: BinaryIO, size: int) -> str | None:
    """All frames have one size, so the first two tell where the last must end."""
    file.seek(0)
    first = len(file.readline(SECTOR))
    for position in range(first + 1, size, BLOCK):
        if (found := read_at(file, position, BLOCK + 5).find(b"FRAME\n")) >= 0:
            return CUT_OFF if (size - first) % (position + found - first) else None
    return None


def _bare_stream(file: BinaryIO, size: int) -> str | None:
    """H.264 and its successors record no sizes, but escape their data so that it has no run of zeros."""
    blank = bytes(SECTOR)
    return (
        DAMAGED if any(blank in read_at(file, at, BLOCK + SECTOR) for at in range(0, size, BLOCK)) else None
    )


def _stuffed_stream(file: BinaryIO, size: int) -> str | None:
    """Older codecs stuff zeros between frames to hold their bit rate, so only a blank end counts."""
    return None if any(read_at(file, max(0, size - SECTOR), SECTOR)) else DAMAGED


def _png(file: BinaryIO, size: int) -> str | None:
    position = 8
    while (head := read_at(file, position, 8))[4:].isalpha() and head[4:] != b"IEND":
        position += 12 + int.from_bytes(head[:4])
    return CUT_OFF if len(head) < 8 else None if head[4:] == b"IEND" else DAMAGED


def _jpegs(file: BinaryIO, size: int) -> str | None:
    return None if b"\xff\xd9" in read_at(file, max(0, size - JPEG_TRAILER), JPEG_TRAILER) else CUT_OFF


CHECKS: dict[str, Callable[[BinaryIO, int], str | None]] = {
    "mov": _mp4,
    "matroska": _matroska,
    "avi": _avi,
    "gif": _gif,
    "mpegts": _transport_stream,
    "ivf": _ivf,
    "flv": _flv,
    "ogg": _ogg,
    "asf": _asf,
    "mpeg": _program_stream,
    "mxf": _mxf,
    "rm": _real_media,
    "dv": _dv,
    "yuv4mpegpipe": _y4m,
    "apng": _png,
    "mjpeg": _jpegs,
    **dict.fromkeys(["h264", "hevc", "vvc"], _bare_stream),
    **dict.fromkeys(["mpegvideo", "m4v"], _stuffed_stream),
}
