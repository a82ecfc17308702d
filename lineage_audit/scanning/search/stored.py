"""Search keys in a file, so that they are derived once and searched many times."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lineage_audit.fingerprints.index_store import reading_index, require
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store
from lineage_audit.scanning.search import coding, shards
from lineage_audit.scanning.search.shards import Shelf

# Raise this whenever a detector's keys change. Keys of another version are passed over, and derived anew.
VERSION = 1


class StoredShard(NamedTuple):
    path: Path
    first: int
    stop: int
    """Its views are these of all that the file holds."""
    parts: list[list[tuple[str, str, int]]]
    """For each shelf of each part: its detector, its key in the store, and its CRC-32."""

    def shelves(self, detectors: Sequence[str]) -> Iterator[list[Shelf]]:
        for part in self.parts:
            shelves = []
            with reading_index(self.path) as store:
                for detector, key, checksum in part:
                    if detector in detectors:
                        value = store.get(key) or b""
                        require(zlib.crc32(value) == checksum, "its search keys have changed")
                        shelves.append(coding.decode(value, self.stop - self.first))
            yield shelves


class Searchable(NamedTuple):
    views: list[str]
    shards: list[StoredShard]

    @staticmethod
    def of(path: Path, views: list[str], listing: Any) -> "Searchable":
        """From what `store_shards` returned."""
        stops = [int(stop) for stop, _ in listing]
        whole = stops == sorted(set(stops)) and stops[0] > 0 and stops[-1] == len(views)
        require(whole, "its search keys are not whole")
        spans = zip([0, *stops], stops, listing, strict=False)
        return Searchable(views, [StoredShard(path, first, stop, parts) for first, stop, (_, parts) in spans])


def store_shards(
    views: list[str], detectors: Sequence[str], files: list[Path], store: Store, session: Session
) -> list:
    """Returns, as JSON data, where each shard stops and what its parts are."""
    cuts, listing = shards.cut(len(views)), []
    encoded = session.run("Indexing", partial(_encode, files, detectors), [views[cut] for cut in cuts])
    for cut, parts in zip(cuts, encoded, strict=True):
        listed: list[list] = [[] for _ in parts]
        for number, shelves in enumerate(parts):
            for detector, value in shelves:
                key = f"search {cut.start} {number} {len(listed[number])}"
                store.put([(key, value)])
                listed[number].append([detector, key, zlib.crc32(value)])
        listing.append([cut.stop, listed])
    return listing


def _encode(
    files: Sequence[Path], detectors: Sequence[str], views: list[str]
) -> list[list[tuple[str, bytes]]]:
    """For each shelf of each part, its detector and its bytes."""
    parts = []
    with Library.open(files) as library:
        for shelves in shards.shelves(library, views, detectors):
            parts.append([(shelf.name.detector, coding.encode(shelf)) for shelf in shelves])
            shelves.clear()
    return parts
