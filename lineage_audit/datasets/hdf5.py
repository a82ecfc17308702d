"""Reads HDF5 without following it into any other file."""

from __future__ import annotations

import atexit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import Tables, find_axes, may_hold_frames, views_of
from lineage_audit.datasets.clip import View
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import open_file, stamp_of
from lineage_audit.datasets.names import PICTURE_SIGNATURE
from lineage_audit.errors import UnreadableClipError

# HDF5's own limit on a chain of soft links.
MAX_LINKS = 16
# An episode has tens of arrays. A group that holds itself would have no end of them.
MAX_NODES = 2000


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    # Through a Python file HDF5 takes no lock, so a read-only dataset works and a writer is not kept out.
    with open_file(path) as handle, h5py.File(handle, "r") as file:
        yield file


def member(group: Any, name: str) -> Any:
    """The group or array at this path, or None. Refuses whatever is stored in another file."""
    steps, links = name.split("/"), 0
    while steps:
        step = steps.pop(0)
        if step in ("", "."):
            continue
        link = group.get(step, getlink=True) if isinstance(group, h5py.Group) else None
        if link is None:
            return None
        if isinstance(link, h5py.HardLink):
            group = group[step]
        elif isinstance(link, h5py.SoftLink) and links < MAX_LINKS:
            group = group.file if link.path.startswith("/") else group
            steps, links = link.path.split("/") + steps, links + 1
        else:
            raise UnreadableClipError(f"{name} links to another file or to itself, and is not followed")
    if isinstance(group, h5py.Dataset):
        if group.is_virtual or group.external:
            raise UnreadableClipError(f"{name} is stored in other files, which are never opened")
        limits.check_amount(prod(group.chunks or ()) * group.dtype.itemsize, limits.MAX_PIECE_BYTES)
    return group


def is_array(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and bool(node.shape)


def names_in(node: Any) -> list[str]:
    return [name for name in node if isinstance(name, str)] if isinstance(node, h5py.Group) else []


@lru_cache(maxsize=4)
def _file(path: Path, stamp: str) -> h5py.File:
    return h5py.File(open_file(path), "r")


def kept_open(path: Path) -> h5py.File:
    return _file(path, stamp_of(path))


@lru_cache(maxsize=8)
def _array(path: Path, stamp: str, name: str) -> h5py.Dataset:
    """Kept open, because opening costs more than reading a row."""
    array = member(_file(path, stamp), name)
    if not is_array(array):
        raise UnreadableClipError(f"the file has no array {name}")
    return array


# HDF5 would otherwise close these files by calling into a Python that has already shut down.
atexit.register(_file.cache_clear)
atexit.register(_array.cache_clear)


@dataclass(frozen=True, slots=True)
class Hdf5Array:
    path: Path
    name: str

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{self.name}"

    def load(self) -> h5py.Dataset:
        return _array(self.path, stamp_of(self.path), self.name)


@dataclass(frozen=True, slots=True)
class Hdf5Pictures(Pictures):
    """One picture a row. The zeros that pad a JPEG do no harm, so its true length is not needed."""

    array: Hdf5Array
    frame_rate: float
    name: str
    swapped: bool = False

    def stamp(self) -> str:
        return f"{self.array.stamp()}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        array = self.array.load()
        limits.check_amount(prod(array.shape[1:]) * array.dtype.itemsize, limits.MAX_PIECE_BYTES)
        return array

    def read(self, picture: Any) -> bytes:
        return picture if isinstance(picture, bytes) else picture.tobytes()


def arrays_in(file: h5py.File, name: str) -> Iterator[tuple[str, h5py.Dataset]]:
    """The array at this path, or each one in the group there and in the groups inside it, by path."""
    pending, seen = [(name, member(file, name))], 0
    while pending:
        name, node = pending.pop()
        limits.check_amount(seen := seen + 1, MAX_NODES, "arrays and groups")
        if is_array(node):
            yield name, node
        pending += [
            (f"{name}/{inner}", member(node, inner)) for inner in sorted(names_in(node), reverse=True)
        ]


def cameras(path: Path, file: h5py.File, groups: Sequence[str], frame_rate: float) -> tuple[list[View], str]:
    """A view for each array of frames, raw or encoded, and the cause if another may hold frames too."""
    views: list[View] = []
    unread = ""
    for group in groups:
        for where, array in arrays_in(file, group):
            stored, name = Hdf5Array(path, where), where[len(group) + 1 :]
            if found := views_of(stored, array.shape, array.dtype, frame_rate, name):
                views += found
            elif _holds_pictures(array):
                # ALOHA's recorder hands RGB frames to OpenCV's encoder, which takes them for BGR.
                views.append(Hdf5Pictures(stored, frame_rate, name, swapped=bool(file.attrs.get("compress"))))
            elif may_hold_frames(array.shape, array.dtype):
                unread = f"{where}, of shape {array.shape}, may hold frames, but not as (T, H, W[, C])"
    return views, unread


def _holds_pictures(array: h5py.Dataset) -> bool:
    """Whether its rows are bytes, of which the first or the last is a picture."""
    of_bytes = array.dtype == np.uint8 if array.ndim == 2 else array.ndim == 1 and array.dtype.kind in "OSV"
    if not (of_bytes and array.size):
        return False
    limits.check_amount(prod(array.shape[1:]) * array.dtype.itemsize, limits.MAX_PIECE_BYTES)
    rows = (row if isinstance(row, bytes) else np.asarray(row).tobytes() for row in (array[0], array[-1]))
    return any(map(PICTURE_SIGNATURE.match, rows))


def first_table(path: Path, file: h5py.File, names: Sequence[str]) -> Tables | None:
    """The first of these arrays that is a table of numbers. A group stands for all the tables in it."""
    for name in names:
        if found := tuple(
            Hdf5Array(path, where) for where, array in arrays_in(file, name) if is_table(array)
        ):
            return Tables(found)
    return None


def is_table(array: h5py.Dataset) -> bool:
    if array.dtype.kind not in "iuf" or not array.size:
        return False
    return not (
        find_axes(array.shape, array.dtype, 0)
        or may_hold_frames(array.shape, array.dtype)
        or _holds_pictures(array)
    )
