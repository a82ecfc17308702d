"""Search keys in a file, so that they are derived once and searched many times."""

import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lineage_audit.detectors.interface import Detector
from lineage_audit.detectors.registry import DETECTORS, QUICK
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.index_store import blaming, reading_index, require
from lineage_audit.fingerprints.packing import served
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store
from lineage_audit.scanning.search import coding
from lineage_audit.scanning.search.piles import Deriver, Pile
from lineage_audit.scanning.search.shelves import Shelf

# Of the form in which keys are stored. When one detector's keys change, raise that detector's own version.
VERSION = 1
# Indexes of 0.2.0 do not name the detectors whose keys they hold.
FIRST_DETECTORS = dict.fromkeys(
    ["exact", "frame", "temporal", "motion.field", "motion.rhythm", "motion.tracks"], 1
)


class StoredShelf(NamedTuple):
    path: Path
    views: int
    """How many its shard has."""
    detector: str
    key: str
    checksum: int
    """Its key in the store, and the CRC-32 of its value."""

    def shelf(self, detectors: Sequence[Detector]) -> Shelf:
        with reading_index(self.path) as store:
            value = store.get(self.key) or b""
            require(zlib.crc32(value) == self.checksum, "its search keys have changed")
            return coding.decode(value, self.views, detectors)


class Shard(NamedTuple):
    """Shelves that number their views alike. Only indexes of version 0.4 and earlier have several."""

    views: slice
    """Of all that the file holds."""
    shelves: list[StoredShelf]


class Searchable(NamedTuple):
    views: list[str]
    shards: list[Shard]
    detectors: dict[str, int]
    """The version of each detector whose keys it holds."""

    @staticmethod
    def of(path: Path, views: list[str], record: Any) -> "Searchable":
        """From what `store_keys` returned."""
        listing = record["shards"]
        stops = [int(stop) for stop, _ in listing]
        whole = stops == sorted(set(stops)) and stops[0] > 0 and stops[-1] == len(views)
        require(whole, "its search keys are not whole")
        spans = zip([0, *stops], stops, listing, strict=False)
        stored = [
            Shard(
                slice(first, stop),
                [StoredShelf(path, stop - first, *each) for part in parts for each in part],
            )
            for first, stop, (_, parts) in spans
        ]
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
    return store_keys(catalogue.keys(), Deriver(able, [session.cache_file, *catalogue.files], session), store)


def store_keys(views: list[str], deriver: Deriver, store: Store) -> Any:
    """Returns, as JSON data, whose keys they are, and each shelf's detector, key and checksum."""
    listed: list[list] = []
    for piles in deriver.keys(views):
        encoded = deriver.session.run("Indexing", partial(_encode, deriver.detectors), piles)
        for pile, value in zip(piles, encoded, strict=True):
            store.put([(key := f"search {len(listed)}", value)])
            listed.append([pile.name.detector, key, zlib.crc32(value)])
    detectors = {detector.name: detector.version for detector in deriver.detectors}
    return {"version": VERSION, "detectors": detectors, "shards": [[len(views), [listed]]]}


def _encode(detectors: Sequence[Detector], pile: Pile) -> bytes:
    return coding.encode(pile.shelf(detectors), pile.name.lookup_among(detectors))
