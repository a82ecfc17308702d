"""Keeps what listing reads of files that are slow to reach, such as a shard's headers, for the next scan."""

from __future__ import annotations

import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import BinaryIO

from lineage_audit.datasets.places.ranged import ranged_file, read_at
from lineage_audit.runtime.store import Store, key_of

FILE_NAME = "listed-v1.sqlite"
# Of each file, this many bytes are kept and this share of the rest. A tar of 16 KB clips is one part in 16
# headers. Keeping more would make the cache a copy of the dataset.
KEPT_BYTES, KEPT_SHARE = 1024**2, 1 / 16
# Other scans may be waiting to write, so it is done in short bursts.
UNSAVED_BYTES = 8 * 1024**2
# All that is kept can be read again, so trouble with the cache is left for the fingerprints to report.
TROUBLE = (sqlite3.Error, zlib.error, OSError)


class _Memory:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.store = cache(self._open)
        self.kept: Counter[str] = Counter()
        self._unsaved: dict[str, bytes] = {}
        self._unsaved_bytes = 0

    def _open(self) -> Store:
        self.folder.mkdir(parents=True, exist_ok=True)
        with Store.open(self.folder / FILE_NAME, write=True):
            pass  # That makes the file. Zarr then reads from a thread of its own, while the caller waits.
        connection = sqlite3.connect(self.folder / FILE_NAME, check_same_thread=False)
        return Store(self._stack.enter_context(closing(connection)))

    def get(self, key: str) -> bytes | None:
        with suppress(*TROUBLE):
            if value := self._unsaved.get(key) or self.store().get(key):
                return zlib.decompress(value)
        return None

    def put(self, key: str, content: bytes) -> None:
        self._unsaved[key] = zlib.compress(content, 1)
        self._unsaved_bytes += len(content)
        if self._unsaved_bytes > UNSAVED_BYTES:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            with suppress(*TROUBLE):
                self.store().put(self._unsaved.items())
        self._unsaved, self._unsaved_bytes = {}, 0


_memory: ContextVar[_Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(folder: Path) -> Iterator[None]:
    """For reading that every scan repeats. `folder` is the cache's, which local files leave untouched."""
    with ExitStack() as stack, _using(memory := _Memory(folder, stack)):
        try:
            yield
        finally:
            memory.save()


@contextmanager
def _using(memory: _Memory | None) -> Iterator[None]:
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


def forgetting() -> AbstractContextManager[None]:
    return _using(None)


def cache_folder() -> Path | None:
    memory = _memory.get()
    return memory.folder if memory else None


def is_new(stamp: str) -> bool:
    """Whether no listing has met this file before."""
    memory, key = _memory.get(), key_of("met", stamp)
    if memory is None or memory.get(key):
        return memory is None
    memory.put(key, b"met")
    return True


def fact(key: str, find: Callable[[], bytes]) -> bytes:
    """What `find` gives. The reading that it does to find out is not kept."""
    memory = _memory.get()
    if memory is None or (found := memory.get(key)) is None:
        with forgetting():
            found = find()
        if memory:
            memory.put(key, found)
    return found


def opened(stamp: str, size: int, open_: Callable[[], BinaryIO]) -> BinaryIO:
    """While remembering, the file itself is opened only for what has not been read of it before."""
    stack = ExitStack()
    file = cache(lambda: stack.enter_context(open_()))

    def read(offset: int, count: int) -> bytes:
        if (memory := _memory.get()) is None:
            return read_at(file(), offset, count)
        if memory.kept[stamp] + count > KEPT_BYTES + KEPT_SHARE * size:
            with forgetting():
                return read_at(file(), offset, count)
        memory.kept[stamp] += count
        return fact(key_of(stamp, f"{offset}+{count}"), lambda: read_at(file(), offset, count))

    return ranged_file(size, read, stack.close)
