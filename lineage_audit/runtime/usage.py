"""Remembers which runs used which of the cache's values, so that the rest can be pruned."""

import json
import re
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lineage_audit.runtime.cache import SCRATCH, cache_file
from lineage_audit.runtime.store import LOCK_SECONDS, Store, as_value, explained, key_of
from lineage_audit.version import FINGERPRINT_VERSION

# Runs that used the same values share one record, under a key that starts so.
RUN = "run of "
DAY = 24 * 60 * 60
OUTDATED = re.compile(r"fingerprints-v(\d+)\.(sqlite|damaged)")


class Run(NamedTuple):
    datasets: list[str]
    time: float
    size: int
    """Bytes of the values that it used. Runs may share them."""


@contextmanager
def recording(cache: Store, roots: Iterable[Path]) -> Iterator[None]:
    """A run that fails or is interrupted is recorded too, since its work is worth keeping."""
    datasets = list(dict.fromkeys(str(root.absolute()) for root in roots))
    cache.used = used = set[str]()
    try:
        yield
    finally:
        cache.used = None
        # If the disk is full, the run has said so already or did not need it.
        with suppress(sqlite3.Error):
            record = {"datasets": datasets, "time": time.time(), "keys": (keys := sorted(used))}
            cache.put([(RUN + key_of(*datasets, *keys), as_value(record))] if keys else [])


def runs(folder: Path) -> list[Run]:
    """Of each set of datasets, the latest. Those come first that were used last."""
    if not (file := cache_file(folder)).exists():
        return []
    with _opened(file) as connection:
        sizes = dict(connection.execute("SELECT key, length(value) FROM items"))
        found = [
            Run(record["datasets"], record["time"], sum(sizes.get(key, 0) for key in record["keys"]))
            for _, record in _records(connection)
        ]
    latest = {tuple(run.datasets): run for run in sorted(found, key=lambda run: run.time)}
    return sorted(latest.values(), key=lambda run: -run.time)


def prune(folder: Path, days: float) -> None:
    """Delete what no run has used for so many days, and the files of earlier versions and killed runs."""
    for path in folder.glob(f"{SCRATCH}*"):
        # One that was touched lately may be that of a run which is still going.
        if time.time() - path.stat().st_mtime > DAY:
            shutil.rmtree(path)
    for path in folder.glob("fingerprints-v*"):
        name = OUTDATED.fullmatch(path.name)
        if name and (int(name[1]) < FINGERPRINT_VERSION or name[2] == "damaged"):
            path.unlink()
    if not (file := cache_file(folder)).exists():
        return
    with _opened(file) as connection:
        with connection:
            connection.execute("CREATE TEMP TABLE kept (key TEXT PRIMARY KEY)")
            for key, record in _records(connection):
                if time.time() - record["time"] < days * DAY:
                    connection.executemany(
                        "INSERT OR IGNORE INTO kept VALUES (?)", zip([key, *record["keys"]])
                    )
            connection.execute("DELETE FROM items WHERE key NOT IN kept")
        connection.execute("VACUUM")


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    with explained(file, "--cache"), closing(sqlite3.connect(file, timeout=LOCK_SECONDS)) as connection:
        yield connection


def _records(connection: sqlite3.Connection) -> Iterator[tuple[str, dict]]:
    for key, value in connection.execute(
        "SELECT key, value FROM items WHERE key GLOB ?", (f"{RUN}*",)
    ).fetchall():
        yield key, json.loads(zlib.decompress(value))
