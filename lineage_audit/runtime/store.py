"""Keeps fingerprints, and other results that are costly to repeat, in SQLite."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lineage_audit.errors import AuditError
from lineage_audit.files import cannot_write

# Long enough to wait out another scan's write to a shared cache.
LOCK_SECONDS = 300
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def key_of(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


class Store:
    """Values by key. Every value is deflated, and so carries a checksum."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.used: set[str] | None = None
        """If it is a set, the keys that are found or put are added to it."""

    @staticmethod
    @contextmanager
    def open(path: Path, write: bool = False) -> Iterator["Store"]:
        address = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}"
        with closing(sqlite3.connect(address, uri=True, timeout=LOCK_SECONDS)) as connection:
            if write:
                connection.execute(
                    "CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
                )
            yield Store(connection)

    @staticmethod
    @contextmanager
    def empty() -> Iterator["Store"]:
        """For a worker that cannot see the cache."""
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("CREATE TABLE items (key, value)")
            yield Store(connection)

    def __contains__(self, key: str) -> bool:
        return bool(self._found(key, "SELECT 1 FROM items WHERE key = ?"))

    def get(self, key: str) -> bytes | None:
        rows = self._found(key, "SELECT CAST(value AS BLOB) FROM items WHERE key = ?")
        return rows[0][0] if rows else None

    def _found(self, key: str, query: str) -> list[Any]:
        rows = self._connection.execute(query, (key,)).fetchall()
        if rows:
            self.note_used(key)
        return rows

    def note_used(self, *keys: str) -> None:
        if self.used is not None:
            self.used.update(keys)

    def put(self, items: Iterable[tuple[str, bytes]]) -> None:
        """All or none."""
        if self.used is not None:
            items = list(items)
            self.used.update(key for key, _ in items)
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", items)

    def get_json(self, key: str) -> Any:
        value = self.get(key)
        return None if value is None else json.loads(zlib.decompress(value))

    def put_json(self, items: Iterable[tuple[str, Any]]) -> None:
        self.put((key, as_value(value)) for key, value in items)


def as_value(value: Any) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)


class MissingValueError(Exception):
    """A store lacks a value that it is known to have been given."""


def error_code(error: sqlite3.Error) -> int:
    """SQLite's primary result code, or 0 if the error is a misuse of its Python module."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def explained(path: Path, option: str) -> Iterator[None]:
    """Names the cause when the disk or another program is at fault, and not the stored bytes or our code."""
    try:
        yield
    except sqlite3.Error as error:
        if error_code(error) == sqlite3.SQLITE_BUSY:
            raise AuditError(
                f"another program has kept {path} locked for {LOCK_SECONDS} seconds; "
                f"let it finish, or choose another {option}"
            ) from error
        if error_code(error) in _DISK_FAULTS:
            raise cannot_write(path, str(error), option) from error
        raise
