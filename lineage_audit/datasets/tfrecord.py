"""Reads one feature of one `tf.train.Example` from a TFRecord shard, and passes over all the rest.

A Protobuf library would have to read the whole example, which for a robot is an episode from every camera.
Its nesting is Example {1: Features {1: entry {1: name, 2: Feature {1, 2 or 3: list {1: value}}}}}.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.decoding.stored import check_head, open_file, reaching, stamp_of
from lineage_audit.errors import UnreadableClipError

HEADER = struct.Struct("<Q4x")
"""What precedes a record: its length, and a checksum. Another checksum follows the record."""
CHECKSUM_BYTES = 4
BYTES, FLOATS, INTEGERS = 1, 2, 3
"""The fields of a Feature."""
DELIMITED = 2
"""The wire type of everything in an example, as TensorFlow packs its numbers."""
# A varint holds 7 bits a byte, and at most 64.
VARINT_BYTES = 10
DAMAGED = "the record is damaged"

Place = tuple[int, int]
"""Where some bytes start and stop."""


@lru_cache(maxsize=16)
def _records(path: Path, stamp: str) -> list[Place]:
    records: list[Place] = []
    with reaching(), open_file(path) as file:
        check_head(file.read(32))
        size, position = file.seek(0, io.SEEK_END), 0
        while position + HEADER.size <= size and len(records) < limits.MAX_CLIPS:
            file.seek(position)
            start = position + HEADER.size
            stop = start + HEADER.unpack(file.read(HEADER.size))[0]
            if (position := stop + CHECKSUM_BYTES) <= size:
                records.append((start, stop))
    return records


def count_records(path: Path) -> int:
    """How many whole records a shard holds."""
    return len(_records(path, stamp_of(path)))


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 7 * VARINT_BYTES, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise UnreadableClipError(DAMAGED)


def _fields(file: BinaryIO, place: Place) -> Iterator[tuple[int, Place]]:
    position, end = place
    while position < end:
        file.seek(position)
        number, kind = divmod(_varint(file), 8)
        length = _varint(file)
        start = file.tell()
        if kind != DELIMITED or (position := start + length) > end:
            raise UnreadableClipError(DAMAGED)
        yield number, (start, position)


def _content(file: BinaryIO, place: Place) -> bytes:
    limits.check_amount(place[1] - place[0], limits.MAX_PIECE_BYTES)
    file.seek(place[0])
    return file.read(place[1] - place[0])


def _integers(packed: bytes) -> np.ndarray:
    codes = np.frombuffer(packed, np.uint8)
    stops = np.flatnonzero(codes < 0x80) + 1
    if not len(codes):
        return np.empty(0, np.int64)
    if not len(stops) or stops[-1] != len(codes):
        raise UnreadableClipError(DAMAGED)
    starts = np.concatenate([[0], stops[:-1]])
    values = (codes[starts] & 0x7F).astype(np.uint64)
    for byte in range(1, min(VARINT_BYTES, int((stops - starts).max()))):
        longer = starts + byte < stops
        values[longer] |= (codes[starts[longer] + byte] & 0x7F).astype(np.uint64) << np.uint64(7 * byte)
    return values.view(np.int64)


@dataclass(frozen=True, slots=True)
class Feature:
    shard: Path
    record: int
    name: str

    def stamp(self) -> str:
        return f"{stamp_of(self.shard)}:{self.record}:{self.name}"

    def values(self, most: int | None = None) -> list[bytes] | np.ndarray:
        """Of all the steps, in one run. Of strings, only the first `most` are read."""
        records = _records(self.shard, stamp_of(self.shard))
        if self.record >= len(records):
            raise UnreadableClipError(
                f"{self.shard.name} is cut off or damaged after {len(records):,} episodes"
            )
        with reaching(), open_file(self.shard) as file:
            for kind, held in _fields(file, self._find(file, records[self.record])):
                limits.check_amount(held[1] - held[0], 8 * limits.MAX_PIECE_BYTES)
                places = islice(_fields(file, held), most if kind == BYTES else None)
                pieces = [_content(file, place) for _, place in places]
                if kind == BYTES:
                    return pieces
                packed = b"".join(pieces)
                return np.frombuffer(packed, "<f4", len(packed) // 4) if kind == FLOATS else _integers(packed)
        return []

    def _find(self, file: BinaryIO, record: Place) -> Place:
        for _, features in _fields(file, record):
            for _, entry in _fields(file, features):
                parts = dict(_fields(file, entry))
                if _content(file, parts.get(1, (0, 0))) == self.name.encode():
                    return parts.get(2, (0, 0))
        raise UnreadableClipError(f"the episode has no {self.name}")
