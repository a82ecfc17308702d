"""The cache's file, which other runs may be using: finding it, trying it, and mending it."""

import logging
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

import platformdirs

from lineage_audit.errors import AuditError
from lineage_audit.files import require_writable
from lineage_audit.runtime.store import LOCK_SECONDS, error_code, explained
from lineage_audit.text import printable
from lineage_audit.version import FINGERPRINT_VERSION

# Another run's write takes far less, so a longer wait deserves a word.
QUIET_WAIT_SECONDS = 3
# A run keeps its temporary files in a folder beside the cache, whose name starts so.
SCRATCH = ".lineage-audit-scratch-"

log = logging.getLogger(__name__)


def cache_folder(cache: str | Path | None) -> Path:
    return Path(cache) if cache else platformdirs.user_cache_path("lineage-audit")


def cache_file(folder: Path) -> Path:
    return folder.absolute() / f"fingerprints-v{FINGERPRINT_VERSION}.sqlite"


def usable_file(folder: Path) -> Path:
    """The cache's file within a folder. Raises at once if the folder could not hold one."""
    require_writable(folder, "--cache")
    # SQLite takes a refused lock for another's, and would wait. Nobody else can hold one on this file.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".trying-") as private:
        if not _can_lock(Path(private, "locks.sqlite"), seconds=0):
            raise AuditError(
                f"{folder} is on a file system without file locks, which the cache needs; "
                "choose a --cache on a local disk, or mount this one with locks (on Lustre, `-o flock`)"
            )
    file = cache_file(folder)
    if file.exists() and not _can_lock(file, QUIET_WAIT_SECONDS):
        log.warning(printable(f"Another program is writing to {file}. Waiting up to {LOCK_SECONDS} seconds."))
    return file


def _can_lock(file: Path, seconds: float) -> bool:
    try:
        with closing(sqlite3.connect(file, timeout=seconds)) as connection:
            connection.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        # Any other trouble comes up again, and is named, when the cache is opened.
        name = error.sqlite_errorname
        return not (error_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PERM) or name.endswith("LOCK"))
    return True


def mend(file: Path) -> bool:
    """Look the whole cache over, and return whether it was damaged. Only what is damaged is lost."""
    try:
        with explained(file, "--cache"), closing(sqlite3.connect(file, timeout=LOCK_SECONDS)) as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                rows = connection.execute("SELECT rowid, CAST(value AS BLOB) FROM items")
                damaged = [(row,) for row, value in rows if not _inflates(value)]
                with connection:
                    connection.executemany("DELETE FROM items WHERE rowid = ?", damaged)
                return bool(damaged)
    except sqlite3.Error as error:
        if error_code(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise
    aside = file.replace(file.with_suffix(".damaged"))
    file.with_name(f"{file.name}-journal").unlink(missing_ok=True)
    log.warning(printable(f"The cache was damaged, so a new one is being filled. You can delete {aside}."))
    return True


def _inflates(value: bytes | None) -> bool:
    try:
        zlib.decompress(value or b"")
    except zlib.error:
        return False
    return True
