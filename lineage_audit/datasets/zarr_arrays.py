"""Reads the arrays of a Zarr store, with release 2 or 3 of the library. It is imported only when needed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from lineage_audit.datasets import limits
from lineage_audit.datasets.decoding.stored import check_head, digest_text, open_file, reading, stamp_of
from lineage_audit.errors import AuditError, UnreadableClipError

DESCRIPTIONS = (".zarray", "zarr.json")
CHUNK_KEY = re.compile(r"(c[./])?\d+([./]\d+)*")
OLD_LIBRARY = zarr.__version__.startswith("2.")


class _Files(MutableMapping[str, Any]):
    """An array's files, as the library takes them."""

    def __init__(self, folder: Path, whole: bool) -> None:
        self.folder, self.whole = folder, whole

    def __getitem__(self, key: str) -> Any:
        try:
            with open_file(self.folder / key) as file:
                content = file.read(limits.MAX_PIECE_BYTES + 1)
        except FileNotFoundError:
            if self.whole and CHUNK_KEY.fullmatch(key):  # The library would fill in black frames.
                raise UnreadableClipError(f"the chunk {key} is missing") from None
            raise KeyError(key) from None
        check_head(content)
        limits.check_amount(len(content), limits.MAX_PIECE_BYTES)
        if key in DESCRIPTIONS:
            _check_codecs(content)
        if OLD_LIBRARY:
            return content
        from zarr.buffer import cpu

        return cpu.Buffer.from_bytes(content)

    def __setitem__(self, key: str, value: Any) -> None:
        raise PermissionError("a dataset is never written to")

    def __delitem__(self, key: str) -> None:
        raise PermissionError("a dataset is never written to")

    def __iter__(self) -> Iterator[str]:
        return iter(())  # Reading asks for files by name.

    def __len__(self) -> int:
        return 0


def _check_codecs(description: bytes) -> None:
    text = json.dumps(json.loads(description))  # JSON has many spellings of one name.
    if re.search(r'"(id|name)": "[^"]*pickle', text):
        raise UnreadableClipError("the array is pickled, which is unsafe to load; save it as plain numbers")
    if '"imagecodecs_' in text:
        if not find_spec("imagecodecs"):
            raise AuditError("a Zarr array needs imagecodecs; install lineage-audit's `codecs` extra")
        from imagecodecs.numcodecs import register_codecs

        register_codecs(verbose=False)


@lru_cache(maxsize=16)
def _opened(folder: Path, stamp: str, whole: bool) -> Any:
    files = _Files(folder, whole)
    with reading():
        store = files if OLD_LIBRARY else zarr.storage.MemoryStore(files, read_only=True)
        array = zarr.open_array(store, mode="r")
        limits.check_amount(prod(array.chunks) * array.dtype.itemsize, limits.MAX_PIECE_BYTES)
    return array


@dataclass(frozen=True, slots=True)
class ZarrArray:
    folder: Path
    description: str
    """The name of the file that describes it."""

    def load(self, whole: bool = False) -> Any:
        """Unless it must be `whole`, a chunk may be missing, as writers leave out those that are all zero."""
        return _opened(self.folder, stamp_of(self.folder / self.description), whole)


@dataclass(frozen=True, slots=True)
class ZarrRows:
    """One episode's rows of an array."""

    array: ZarrArray
    rows: range
    whole: bool = False

    def stamp(self) -> str:
        """A chunk can be rewritten while the array's description stays as it is."""
        folder, stamps = self.array.folder, []
        for key in (self.array.description, *self._chunk_keys()):
            try:
                stamps.append(stamp_of(folder / key))
            except UnreadableClipError:
                stamps.append(key)  # The frames before it can still be compared.
        return f"{stamps[0]}:{self.rows}:{digest_text(stamps)}"

    def _chunk_keys(self) -> Iterator[str]:
        array = self.array.load()
        depth, *others = getattr(array, "shards", None) or array.chunks
        counts = [range(-(-side // size)) for side, size in zip(array.shape[1:], others, strict=True)]
        along = range(self.rows.start // depth, -(-self.rows.stop // depth))
        limits.check_amount(len(along) * prod(map(len, counts)), limits.MAX_FRAMES, "chunks")
        key_of = array._chunk_key if OLD_LIBRARY else array.metadata.encode_chunk_key
        return map(key_of, product(along, *counts))

    def load(self) -> _Window:
        return _Window(self.array.load(self.whole), self.rows)


class _Window:
    def __init__(self, array: Any, rows: range) -> None:
        self.array, self.rows = array, rows
        self.shape, self.dtype, self.chunks = (len(rows), *array.shape[1:]), array.dtype, array.chunks

    def __getitem__(self, where: Any) -> np.ndarray:
        first, *others = (slice(None),) if where is Ellipsis else where
        rows = self.rows[first]
        return self.array[(slice(rows.start, rows.stop), *others)]
