"""Search keys in a file, so that they are derived once and searched many times."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lineage_audit.detectors.interface import Detector
from lineage_audit.detectors.registry import DETECTORS, QUICK, signals_of
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.index_store import blaming, reading_index, require
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.packing import served
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store
from lineage_audit.scanning.search import coding, shards
from lineage_audit.scanning.search.shards import Shelf

# Of the form in which keys are stored. When one detector's keys change, raise that detector's own version.
VERSION = 1
# Indexes of 0.2.0 do not name the detectors whose keys they hold.
FIRST_DETECTORS = dict.fromkeys(
    ["exact", "frame", "temporal", "motion.field", "motion.rhythm", "motion.tracks"], 1
)


class StoredShard(NamedTuple):
    path: Path
    first: int
    stop: int
    """Its views are these of all that the file holds."""
    parts: list[list[tuple[str, str, int]]]
    """For each shelf of each part: its detector, its key in the store, and its CRC-32."""

    def shelves(self, detectors: Sequence[Detector]) -> Iterator[list[Shelf]]:
        for part in self.parts:
            shelves = []
            with reading_index(self.path) as store:
                for detector, key, checksum in part:
                    if any(detector == wanted.name for wanted in detectors):
                        value = store.get(key) or b""
                        require(zlib.crc32(value) == checksum, "its search keys have changed")
                        shelves.append(coding.decode(value, self.stop - self.first, detectors))
            yield shelves


class Searchable(NamedTuple):
    views: list[str]
    shards: list[StoredShard]
    detectors: dict[str, int]
    """The version of each detector whose keys it holds."""

    @staticmethod
    def of(path: Path, views: list[str], record: Any) -> "Searchable":
        """From what `store_shards` returned."""
        listing = record["shards"]
        stops = [int(stop) for stop, _ in listing]
        whole = stops == sorted(set(stops)) and stops[0] > 0 and stops[-1] == len(views)
        require(whole, "its search keys are not whole")
        spans = zip([0, *stops], stops, listing, strict=False)
        stored = [StoredShard(path, first, stop, parts) for first, stop, (_, parts) in spans]
        return Searchable(views, stored, dict(record.get("detectors", FIRST_DETECTORS)))

    def serves(self, detector: Detector) -> bool:
        return self.detectors.get(detector.name) == detector.version


def search_keys_of(catalogue: Catalogue) -> Searchable | None:
    """Those that its index file holds, unless they are in a form that this version cannot read."""
    if catalogue.searchable is None:
        return None
    with blaming(path := catalogue.files[0]):
        if catalogue.searchable["version"] != VERSION:
            return None
        return Searchable.of(path, catalogue.keys(), catalogue.searchable)


def store_search_keys(catalogue: Catalogue, session: Session, store: Store) -> Any:
    """For an index: the keys of every detector that its fingerprints serve."""
    offered = QUICK if catalogue.gap else list(DETECTORS.values())
    able = [d for d in offered if served(d.signals, catalogue.signals) == list(d.signals)]
    return store_shards(catalogue.keys(), able, [session.cache_file, *catalogue.files], store, session)


def store_shards(
    views: list[str], detectors: Sequence[Detector], files: list[Path], store: Store, session: Session
) -> Any:
    """Returns, as JSON data, whose keys they are, where each shard stops and what its parts are."""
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
    return {"version": VERSION, "detectors": {d.name: d.version for d in detectors}, "shards": listing}


def _encode(
    files: Sequence[Path], detectors: Sequence[Detector], views: list[str]
) -> list[list[tuple[str, bytes]]]:
    """For each shelf of each part, its detector and its bytes."""
    parts = []
    with Library.open(files, signals_of(detectors)) as library:
        for shelves in shards.shelves(library, views, detectors):
            parts.append([(shelf.name.detector, coding.encode(shelf)) for shelf in shelves])
            shelves.clear()
    return parts
