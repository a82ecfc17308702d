"""The search keys that a large index file holds, so that a scan need not derive them."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lineage_audit.scanning.index_store import reading_index, require
from lineage_audit.scanning.library import Library
from lineage_audit.scanning.search import coding, shards
from lineage_audit.scanning.search.shards import Shelf

# Raise this whenever a detector's keys change. Keys of another version are passed over, and derived anew.
VERSION = 1


class StoredShard(NamedTuple):
    path: Path
    first: int
    stop: int
    """Its views are these of the index's keys, sorted."""
    parts: list[list[tuple[str, str, int]]]
    """For each shelf of each part: its detector, its key in the store, and its CRC-32."""

    def shelves(self, detectors: Sequence[str]) -> Iterator[list[Shelf]]:
        for part in self.parts:
            with reading_index(self.path) as store:
                shelves = []
                for detector, key, checksum in part:
                    if detector in detectors:
                        require(
                            zlib.crc32(value := store.get(key) or b"") == checksum,
                            "its search keys have changed",
                        )
                        shelves.append(coding.decode(value, self.stop - self.first))
            yield shelves


def encode_shard(
    files: Sequence[Path], detectors: Sequence[str], views: Sequence[str]
) -> list[list[tuple[str, bytes]]]:
    """For each shelf of each part, its detector and its bytes."""
    parts = []
    with Library.open(files) as library:
        for shelves in shards.shelves(library, views, detectors):
            parts.append([(shelf.name.detector, coding.encode(shelf)) for shelf in shelves])
            shelves.clear()
    return parts
