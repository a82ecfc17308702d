"""An index: a dataset's catalogue and fingerprints in one store, which may come from a stranger."""

import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from detectors.fingerprint import MAP_SIDE
from lineage_audit.datasets.stored import stamp_of
from lineage_audit.errors import AuditError
from lineage_audit.files import replacing
from lineage_audit.scanning import packing
from lineage_audit.scanning.fingerprinting import Catalogue, Entry
from lineage_audit.scanning.library import Library
from lineage_audit.scanning.session import Session
from lineage_audit.scanning.store import Store, as_value, key_of

FORMAT = 1
SUFFIX = ".lineage"
MAGIC = b"SQLite format 3\0"
HEADER = "lineage-audit index"
KEY = re.compile("[0-9a-f]{32}")
# Rows of the catalogue in one value, and fingerprints in one task.
PART = 5000
# The maps of a day of video take 740 MB.
FINGERPRINT_BYTES = 1 << 30
PART_BYTES = 64 << 20
# A real catalogue is far smaller than its file. This many times the file's size is a bomb.
CATALOGUE_GROWTH = 16


def is_index(source: Any) -> bool:
    if not (isinstance(source, str | Path) and Path(source).is_file()):
        return False
    with Path(source).open("rb") as file:
        return Path(source).suffix == SUFFIX or file.read(len(MAGIC)) == MAGIC


def write_index(catalogue: Catalogue, path: Path, session: Session) -> None:
    rows: list[list[str | None]] = [[*entry[:3]] for entry in catalogue.entries]
    rows += [[clip, None, reason] for clip, reason in sorted(catalogue.unchecked.items())]
    parts = range(0, len(rows), PART)
    header = {
        "format": FORMAT,
        "fingerprints": packing.VERSION,
        "parts": len(parts),
        "notes": catalogue.notes,
    }
    keys = sorted({entry.key for entry in catalogue.entries})
    with (
        replacing(path) as scratch,
        Store.open(_with_small_pages(scratch), write=True) as store,
        Library.open([session.cache_file, *catalogue.files]) as library,
    ):
        store.put([(HEADER, as_value(header | {"digest": catalogue.digest()}))])
        store.put((f"part {n}", as_value(rows[start : start + PART])) for n, start in enumerate(parts))
        store.put((key, library.packed(key)) for key in keys)


def _with_small_pages(path: Path) -> Path:
    """A fingerprint is about the size of a usual page, of which a quarter would then go to waste."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA page_size = 512; VACUUM")
    return path


@dataclass(frozen=True)
class IndexFile:
    """Stands in for a dataset."""

    path: Path

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.path,)

    def read(self, split: str, session: Session) -> Catalogue:
        """Every fingerprint is checked once, so that no later stage meets a bad one."""
        catalogue = Catalogue(split, str(self.path), files=[self.path.absolute()])
        with _reading(self.path) as store:
            self._fill(catalogue, store)
        session.workers.require(catalogue.files, "an index; it must have the same path on every machine")
        checked = key_of("index", stamp_of(self.path))
        if checked not in session.cache:
            keys = sorted({entry.key for entry in catalogue.entries})
            tasks = [keys[start : start + PART] for start in range(0, len(keys), PART)]
            list(session.run(f"Checking {split} index", partial(_check, catalogue.files[0]), tasks))
            session.cache.put_json([(checked, True)])
        return catalogue

    def _fill(self, catalogue: Catalogue, store: Store) -> None:
        if HEADER not in store:
            raise AuditError(f"{self.path}: a database, but not one that `lineage-audit index` wrote")
        header = json.loads(_inflated(store, HEADER, PART_BYTES))
        for name, ours in (("format", FORMAT), ("fingerprints", packing.VERSION)):
            if header[name] != ours:
                remedy = "upgrade lineage-audit" if header[name] > ours else "index the videos again"
                raise AuditError(f"{self.path}: its {name} version is {header[name]}, not {ours}; {remedy}")
        catalogue.notes = [str(note) for note in header["notes"]]
        room = PART_BYTES + CATALOGUE_GROWTH * self.path.stat().st_size
        for number in range(header["parts"]):
            part = _inflated(store, f"part {number}", min(room, PART_BYTES))
            room -= len(part)
            for clip, camera, value in json.loads(part):
                _require(isinstance(clip, str) and isinstance(value, str), "a name is not text")
                if camera is None:
                    catalogue.unchecked[clip] = value
                else:
                    _require(isinstance(camera, str) and KEY.fullmatch(value), "an entry is malformed")
                    catalogue.entries.append(Entry(clip, camera, value))
        _require(
            catalogue.entries and catalogue.digest() == header["digest"], "its list of clips is not whole"
        )


@contextmanager
def _reading(path: Path) -> Iterator[Store]:
    """Whatever goes wrong here is the index's fault, and must not be taken for a damaged cache."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            # A view or a computed column would run its author's SQL.
            definitions = connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
            if len(definitions) != 1 or not re.fullmatch(
                r"CREATE TABLE items \([\w ,]+\)", definitions[0][0]
            ):
                raise AuditError(f"{path}: not an index that `lineage-audit index` wrote")
            yield Store(connection)
    except (
        sqlite3.Error,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        raise AuditError(f"{path}: the index is damaged ({error}); get it or make it again") from error


def _inflated(store: Store, key: str, most: int) -> bytes:
    inflater = zlib.decompressobj()
    value = inflater.decompress(store.get(key) or b"", max(1, most))
    _require(inflater.eof, "a part is missing, cut short or too large")
    return value


def _check(path: Path, keys: list[str]) -> bool:
    with _reading(path) as store:
        for key in keys:
            _inflated(store, key, FINGERPRINT_BYTES)
            view = packing.unpack(store.get(key) or b"")
            samples = len(view.times)
            sound = (
                len(view.shape) == 3
                and all(isinstance(size, int) and size > 0 for size in view.shape)
                and view.grey.shape == (samples, MAP_SIDE, MAP_SIDE)
                and view.numbers.shape == (samples,)
                and view.duration > 0
                and bool((np.diff(view.times) >= 0).all() and (np.diff(view.numbers) > 0).all())
                and _sound_extras(view.extras)
            )
            _require(sound, "a fingerprint is malformed")
    return True


def _sound_extras(extras: dict[str, np.ndarray]) -> bool:
    if "centres" in extras:
        shape = extras["radii"].shape
        if len(shape) != 2 or extras["errors"].shape != shape or extras["centres"].shape != (*shape, 2):
            return False
    return all(array.dtype.kind in "fiub" for array in extras.values())


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
