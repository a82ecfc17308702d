"""Holds fetched bytes on disk for the length of a run, so that no process on a machine fetches them again."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

# A request costs about as much time as this many bytes take to come, at 50 ms and 5 MB a second.
BLOCK = 256 * 1024
# Past this, or past half of the disk's free room, the oldest blocks go.
MOST_BYTES = 16 * 1024**3
# The spool is measured each time that one process has added this share of the limit.
TRIM_SHARE = 1 / 64
# A run that was killed leaves its folder behind. Any that is untouched for this long is deleted.
ABANDONED_SECONDS = 24 * 3600
PREFIX = "lineage-audit-fetched-"
# Enough that two of the requests that are in flight on a machine seldom share one.
LOCKS = 4096
LOCK_POLL_SECONDS = 0.01


@cache
def folder_in(parent: Path | None) -> Path:
    """This process's spool, which its workers share."""
    parent = parent.absolute() if parent else Path(tempfile.gettempdir())
    return spool_at(parent / f"{PREFIX}{uuid.uuid4().hex}").folder


@cache
def spool_at(folder: Path, elsewhere: bool = False) -> Spool:
    """With `elsewhere`, a machine that lacks the folder uses one of its own."""
    return Spool(folder if folder.is_dir() or not elsewhere else Path(tempfile.gettempdir(), folder.name))


class Spool:
    """Whichever process makes the folder deletes it on its way out."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._added = folder, 0
        for other in folder.parent.glob(f"{PREFIX}*"):
            with suppress(OSError):
                if other != folder and time.time() - other.stat().st_mtime > ABANDONED_SECONDS:
                    shutil.rmtree(other)
        self._make()
        self._limit = min(MOST_BYTES, shutil.disk_usage(folder).free // 2)

    def _make(self) -> None:
        with suppress(FileExistsError):
            self.folder.mkdir(mode=0o700, parents=True)
            # Unlike `atexit`, this also runs in a worker.
            Finalize(None, shutil.rmtree, (self.folder,), {"ignore_errors": True}, exitpriority=0)

    def lock(self, key: str, part: int) -> Any:
        """For a part of a file. `key` is in hexadecimal."""
        from filelock import FileLock

        self._make()
        lock = FileLock(self.folder / f"{(int(key, 16) + part) % LOCKS}.lock")
        return lock.acquire(poll_interval=LOCK_POLL_SECONDS)

    def holds(self, key: str, number: int) -> bool:
        return (self.folder / f"{key}-{number}").exists()

    def get(self, key: str, number: int) -> bytes | None:
        try:
            return (self.folder / f"{key}-{number}").read_bytes()
        except FileNotFoundError:
            return None

    def put(self, key: str, number: int, block: bytes) -> None:
        scratch = self.folder / uuid.uuid4().hex
        with suppress(FileNotFoundError):  # Its maker has left.
            scratch.write_bytes(block)
            scratch.replace(self.folder / f"{key}-{number}")
        self._added += len(block)
        if self._added > self._limit * TRIM_SHARE:
            self._added = 0
            self._trim()

    def _trim(self) -> None:
        blocks = []
        with suppress(FileNotFoundError), os.scandir(self.folder) as entries:
            for entry in (entry for entry in entries if "-" in entry.name):
                with suppress(FileNotFoundError):  # Another process is trimming too.
                    blocks.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        room = self._limit
        for _, size, path in sorted(blocks, reverse=True):
            room -= size
            if room < 0:
                Path(path).unlink(missing_ok=True)
