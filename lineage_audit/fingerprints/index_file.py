"""An index: a dataset's catalogue and fingerprints in one store and, if they are many, their search keys."""

import json
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from lineage_audit.datasets.decoding.stored import stamp_of
from lineage_audit.datasets.places.addresses import is_address, shown
from lineage_audit.datasets.places.copies import downloaded
from lineage_audit.datasets.places.naming import path_of
from lineage_audit.errors import AuditError
from lineage_audit.files import replacing
from lineage_audit.fingerprints import packing
from lineage_audit.fingerprints.catalogue import Catalogue, Entry
from lineage_audit.fingerprints.index_store import checked, inflated, reading_index, require
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store, as_value, key_of

# Format 1 is the same without `checksums` and `search`.
FORMAT = 2
SUFFIX = ".lineage"
MAGIC = b"SQLite format 3\0"
HEADER = "lineage-audit index"
KEY = re.compile("[0-9a-f]{32}")
# Rows of the catalogue in one value, and fingerprints under one checksum.
PART = 5000
PART_BYTES = 64 << 20
# A real catalogue is far smaller than its file. This many times the file's size is a bomb.
CATALOGUE_GROWTH = 16
# Search keys can double a file, and those of fewer views than this are derived in seconds.
SEARCHABLE_VIEWS = 5000


def is_index(source: Any) -> bool:
    if is_address(source):
        return shown(source).endswith(SUFFIX)
    if not (isinstance(source, str | Path) and Path(source).is_file()):
        return False
    with Path(source).open("rb") as file:
        return Path(source).suffix == SUFFIX or file.read(len(MAGIC)) == MAGIC


def write_index(
    catalogue: Catalogue, path: Path, session: Session, add_search_keys: Callable[[Store], Any]
) -> None:
    """`add_search_keys` puts them in the store, and returns what the header is to say of them."""
    rows: list[list[str | None]] = [[*entry[:3]] for entry in catalogue.entries]
    rows += [[clip, None, reason] for clip, reason in sorted(catalogue.unchecked.items())]
    keys, files = catalogue.keys(), [session.cache_file, *catalogue.files]
    header: dict[str, Any] = {
        "format": FORMAT,
        "fingerprints": packing.VERSION,
        "signals": catalogue.signals,
        "gap": catalogue.gap,
        "parts": len(_parts(rows)),
        "notes": catalogue.notes,
        "digest": catalogue.digest(),
        "checksums": [],
    }
    with (
        replacing(path) as scratch,
        Store.open(_with_small_pages(scratch), write=True) as store,
        Library.open(files) as library,
    ):
        store.put((f"part {n}", as_value(part)) for n, part in enumerate(_parts(rows)))
        for part in _parts(keys):
            store.put((key, library.packed(key)) for key in part)
            header["checksums"].append([len(part), _checksum(store, part)])
        recorded = _parts([[*entry[:3]] for entry in catalogue.recordings or ()])
        header["recordings"] = len(recorded)
        for number, part in enumerate(recorded):
            store.put(
                [(f"recordings {number}", as_value(part)), *((key, library.packed(key)) for *_, key in part)]
            )
        if len(keys) >= SEARCHABLE_VIEWS:
            header["search"] = add_search_keys(store)
        store.put([(HEADER, as_value(header))])


def _parts(items: list) -> list[list]:
    return [items[start : start + PART] for start in range(0, len(items), PART)]


def _checksum(store: Store, keys: Iterable[str]) -> int:
    checksum = 0
    for key in keys:
        checksum = zlib.crc32(store.get(key) or b"missing", checksum)
    return checksum


def _with_small_pages(path: Path) -> Path:
    """A fingerprint is about the size of a usual page, of which a quarter would then go to waste."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA page_size = 1024; VACUUM")
    return path


@dataclass(frozen=True)
class IndexFile:
    """Stands in for a dataset."""

    path: Path
    address: str = ""
    """Where it was downloaded from, if it was."""

    @staticmethod
    def at(source: str | Path) -> "IndexFile":
        return (
            IndexFile(downloaded(path_of(source)), shown(source))
            if is_address(source)
            else IndexFile(Path(source))
        )

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.path,)

    def gap(self) -> float:
        """As a catalogue's: above 0 if it holds only key frames."""
        with reading_index(self.path) as store:
            return float(self._header(store).get("gap", 0))

    def read(self, split: str, session: Session) -> Catalogue:
        """The first scan against a file checks that every fingerprint is there, and undamaged."""
        path = self.path.absolute()
        catalogue = Catalogue(split, self.address or str(self.path), files=[path])
        with reading_index(self.path) as store:
            header = self._header(store)
            self._fill(catalogue, header, store)
            checks = _checks(catalogue.keys(), header)
            catalogue.searchable = header.get("search")
        session.workers.require(catalogue.files, "an index; it must have the same path on every machine")
        seen = key_of("index", stamp_of(self.path))
        if seen not in session.cache:
            list(session.run(f"Checking {split} index", partial(_check, path), checks))
            session.cache.put_json([(seen, True)])
        return catalogue

    def _header(self, store: Store) -> Any:
        if HEADER not in store:
            raise AuditError(f"{self.path}: a database, but not one that `lineage-audit index` wrote")
        header = json.loads(inflated(store.get(HEADER), PART_BYTES))
        for name, ours in (("format", FORMAT), ("fingerprints", packing.VERSION)):
            if not 1 <= header[name] <= ours:
                raise AuditError(
                    f"{self.path}: its {name} version is {header[name]}, and this release reads up to "
                    f"{ours}; upgrade lineage-audit"
                )
        return header

    def _fill(self, catalogue: Catalogue, header: Any, store: Store) -> None:
        catalogue.notes = [str(note) for note in header["notes"]]
        catalogue.signals = {str(n): int(v) for n, v in header.get("signals", packing.FIRST_SIGNALS).items()}
        catalogue.gap = float(header.get("gap", 0))
        room = PART_BYTES + CATALOGUE_GROWTH * self.path.stat().st_size
        for number in range(header["parts"]):
            part = inflated(store.get(f"part {number}"), min(room, PART_BYTES))
            room -= len(part)
            for clip, camera, value in json.loads(part):
                require(isinstance(clip, str) and isinstance(value, str), "a name is not text")
                if camera is None:
                    catalogue.unchecked[clip] = value
                else:
                    require(isinstance(camera, str) and KEY.fullmatch(value), "an entry is malformed")
                    catalogue.entries.append(Entry(clip, camera, value))
        clips, catalogue.recordings = catalogue.clips(), []
        for number in range(header.get("recordings", 0)):
            part = inflated(store.get(f"recordings {number}"), min(room, PART_BYTES))
            room -= len(part)
            for clip, camera, key in json.loads(part):
                sound = clip in clips and isinstance(camera, str) and KEY.fullmatch(key) and key in store
                require(sound, "a recording is missing or malformed")
                catalogue.recordings.append(Entry(clip, camera, key))
        require(
            catalogue.entries and catalogue.digest() == header["digest"], "its list of clips is not whole"
        )


def _checks(keys: list[str], header: Any) -> list[tuple[list[str], int | None]]:
    if header["format"] == 1:
        return [(part, None) for part in _parts(keys)]
    rest = iter(keys)
    checks = [(list(islice(rest, count)), checksum) for count, checksum in header["checksums"]]
    require(next(rest, None) is None, "a checksum is missing")
    return checks


def _check(path: Path, part: tuple[list[str], int | None]) -> bool:
    keys, checksum = part
    with reading_index(path) as store:
        if checksum is None:
            return all(checked(store.get(key)) for key in keys)
        require(_checksum(store, keys) == checksum, "its fingerprints have changed")
    return True
