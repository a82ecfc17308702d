"""Reads anywhere in compressed data."""

from __future__ import annotations

import os
import tempfile
import zlib
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from lineage_audit.datasets import limits
from lineage_audit.datasets.places.ranged import read_at

GZIP, RAW = 16 + zlib.MAX_WBITS, -zlib.MAX_WBITS
# Data is inflated in pieces of this size, from the nearest bookmark before them.
PIECE = 256 * 1024
INPUT = 16 * 1024
# A bookmark takes up to 60 KB. Past this many every other one is dropped, so they never take over 120 MB.
MAX_BOOKMARKS = 2048
# Reading a clip goes over its bytes three times, which this many pieces spare all but long clips.
KEPT_PIECES = 32


class _Bookmark(NamedTuple):
    piece: int
    position: int
    """In the compressed data."""
    state: Any


class Inflater:
    """For gzip and zip, whose decompressor can be copied: it writes nothing to disk."""

    def __init__(self, file: BinaryIO, form: int) -> None:
        self._file, self._form = file, form
        self._bookmarks = [_Bookmark(0, 0, zlib.decompressobj(form))]
        self._spacing = 4
        self._cursor = self._bookmarks[0]
        self._pieces: dict[int, bytes] = {}

    def read(self, offset: int, count: int) -> bytes:
        numbers = range(offset // PIECE, (offset + count - 1) // PIECE + 1)
        return b"".join(
            self._piece(n)[max(0, offset - n * PIECE) : offset + count - n * PIECE] for n in numbers
        )

    def measure(self) -> int:
        """How many bytes inflate before the end, or before the first fault."""
        number = 0
        try:
            while len(piece := self._piece(number)) == PIECE:
                number += 1
                limits.check_amount(number * PIECE, limits.MAX_UNPACKED_BYTES)
        except OSError as error:
            if not isinstance(error.__cause__, zlib.error):
                raise
            piece = b""
        return number * PIECE + len(piece)

    def _piece(self, number: int) -> bytes:
        if number not in self._pieces:
            mark = self._bookmarks[bisect_right(self._bookmarks, number, key=lambda mark: mark.piece) - 1]
            mark = self._cursor if mark.piece <= self._cursor.piece <= number else mark
            while mark.piece <= number:
                piece, mark = self._inflate(mark)
                self._keep(mark)
            self._cursor, self._pieces[number] = mark, piece
            if len(self._pieces) > KEPT_PIECES:
                del self._pieces[next(iter(self._pieces))]
        return self._pieces[number]

    def _inflate(self, mark: _Bookmark) -> tuple[bytes, _Bookmark]:
        state, position, piece = mark.state.copy(), mark.position, bytearray()
        while len(piece) < PIECE:
            packed = read_at(self._file, position, INPUT)
            if state.eof:  # Parallel compressors write one gzip stream after another.
                if self._form != GZIP or not packed.startswith(b"\x1f\x8b"):
                    break
                state = zlib.decompressobj(GZIP)
            try:
                more = state.decompress(packed, PIECE - len(piece))
            except zlib.error as error:
                raise OSError(f"its compression is broken ({error})") from error
            position += len(packed) - len(state.unused_data if state.eof else state.unconsumed_tail)
            piece += more
            if not (packed or more):
                break
        return bytes(piece), _Bookmark(mark.piece + 1, position, state)

    def _keep(self, mark: _Bookmark) -> None:
        if mark.piece >= self._bookmarks[-1].piece + self._spacing:
            self._bookmarks.append(mark)
            if len(self._bookmarks) > MAX_BOOKMARKS:
                self._bookmarks, self._spacing = self._bookmarks[::2], 2 * self._spacing


class Unpacked:
    """For the other compressions, which can only be read from the start: a temporary file with no name."""

    def __init__(self, stream: BinaryIO, faults: tuple[type[Exception], ...] = ()) -> None:
        """What comes before one of the `faults` is kept."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        read: Callable[[int], bytes] = getattr(stream, "read1", stream.read)
        try:
            while piece := read(PIECE):
                self._file.write(piece)
                limits.check_amount(self._file.tell(), limits.MAX_ARRAY_BYTES)
        except faults:
            pass

    def read(self, offset: int, count: int) -> bytes:
        return read_at(self._file, offset, count)

    def measure(self) -> int:
        return self._file.seek(0, os.SEEK_END)
