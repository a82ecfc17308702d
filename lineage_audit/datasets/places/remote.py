"""What all remote stores share: requests that overlap and are retried, and bytes that are fetched once."""

from __future__ import annotations

import errno
import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any, BinaryIO, TypeVar

from lineage_audit.datasets.places import remembered, spool
from lineage_audit.datasets.places.path import Node, Steps, Volume
from lineage_audit.datasets.places.ranged import ranged_file
from lineage_audit.datasets.places.spool import BLOCK
from lineage_audit.errors import AuditError
from lineage_audit.runtime.store import key_of

T = TypeVar("T")

# Requests in flight from one process. At 50 ms each, they bring small clips faster than a core decodes them.
OVERLAP = 32
# Seconds to wait before each further try.
RETRY_WAITS = (0.25, 1.0, 3.0)
# A reader that goes straight on is fetched twice as much each time, up to this many blocks (16 MiB).
MOST_BLOCKS = 64
# Where stores put what changes with a file's content, best first.
VERSION_FIELDS = ("ETag", "etag", "blob_id", "generation", "Last-Modified", "LastModified", "updated")
CHANGED = "the file changed while it was being read"


class RequestError(Exception):
    """Its message holds no address, since an address may hold credentials."""

    def __init__(self, cause: str, may_pass: bool = True) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


@cache
def threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(OVERLAP)


def node_from(info: dict[str, Any]) -> Node:
    """From what fsspec says of a file. One with no version is taken to have changed since any other scan."""
    if info["type"] == "directory":
        return Node(is_dir=True)
    if info.get("size") is None:
        return Node(problem="the server does not say how large the file is")
    version = next((str(info[field]) for field in VERSION_FIELDS if info.get(field)), "")
    return Node(False, info["size"], version.strip('"') or uuid.uuid4().hex)


class Remote(Volume):
    def __init__(self, name: str) -> None:
        self.name = name
        self._spool = spool.folder_in(remembered.cache_folder())
        self._known: dict[Any, Any] = {}
        """What the store has said so far."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_known": {}}

    def fetch(self, steps: Steps, start: int, stop: int, size: int) -> BinaryIO:
        """These bytes or, from a server that cannot do that, the whole file."""
        raise NotImplementedError

    def explain(self, error: Exception) -> Exception:
        """The `RequestError` or `FileNotFoundError` that a client's error stands for, or else the error."""
        raise NotImplementedError

    def request(self, send: Callable[[], T]) -> T:
        waits = iter(RETRY_WAITS)
        while True:
            try:
                return send()
            except Exception as raw:
                error = raw if isinstance(raw, RequestError) else self.explain(raw)
            if not isinstance(error, RequestError) or not error.may_pass:
                raise error
            if (wait := next(waits, None)) is None:
                raise RequestError(f"{error}, in {len(RETRY_WAITS) + 1} tries")
            time.sleep(wait)

    def unlisted(self, steps: Steps, error: RequestError) -> AuditError:
        """With part of a listing missing, nobody could say which clips went unchecked."""
        return AuditError(f"{'/'.join((self.name, *steps))}: it cannot be listed: {error}")

    def open(self, steps: Steps, node: Node) -> BinaryIO:
        blocks = _Blocks(self, steps, node)
        return ranged_file(node.size, blocks.read)

    def fetch_ahead(self, steps: Steps, node: Node | None, start: int, stop: int) -> None:
        def work(node: Node) -> None:
            blocks, last = _Blocks(self, steps, node), -(-min(stop, node.size) // BLOCK)
            with suppress(OSError):  # Reading tries again, and gives the cause.
                for number in range(start // BLOCK, last):
                    if not blocks.spool.holds(blocks.key, number):
                        blocks.fetch(number, last - number)

        if (node := node or self.node(steps)) and not (node.is_dir or node.problem):
            threads().submit(work, node)


class _Blocks:
    def __init__(self, volume: Remote, steps: Steps, node: Node) -> None:
        self.volume, self.steps, self.size = volume, steps, node.size
        self.key = key_of(volume.name, *steps, str(node.size), node.version)
        self.spool = spool.spool_at(volume._spool, elsewhere=True)
        self._number, self._block, self._stride = -2, b"", 1

    def read(self, offset: int, count: int) -> bytes:
        pieces, last = [], (offset + count - 1) // BLOCK
        for number in range(offset // BLOCK, last + 1):
            if number != self._number:
                self._stride = min(2 * self._stride, MOST_BLOCKS) if number == self._number + 1 else 1
                wanted = max(self._stride, last + 1 - number)
                self._block = self.spool.get(self.key, number) or self.fetch(number, wanted)
                self._number = number
            pieces.append(self._block[max(0, offset - number * BLOCK) : offset + count - number * BLOCK])
        return b"".join(pieces)

    def fetch(self, first: int, count: int) -> bytes:
        """Get up to `count` blocks that no one has got, and return the first."""
        part = first // MOST_BLOCKS
        numbers = range(first, min(first + count, (part + 1) * MOST_BLOCKS, -(-self.size // BLOCK)))
        with self.spool.lock(self.key, part):
            if block := self.spool.get(self.key, first):
                return block
            missing = 1 + len(list(takewhile(lambda n: not self.spool.holds(self.key, n), numbers[1:])))
            start, stop = first * BLOCK, min((first + missing) * BLOCK, self.size)
            try:
                fetched = self.volume.request(lambda: self.volume.fetch(self.steps, start, stop, self.size))
            except RequestError as error:
                raise OSError(errno.EIO, f"it could not be fetched: {error}") from None
            with fetched:
                length = fetched.seek(0, os.SEEK_END)
                if length not in (stop - start, self.size):
                    raise OSError(errno.EIO, CHANGED)
                fetched.seek(0)
                origin = 0 if length == self.size else first
                for number, piece in enumerate(iter(lambda: fetched.read(BLOCK), b""), origin):
                    self.spool.put(self.key, number, piece)
                    block = piece if number == first else block
        assert block
        return block
