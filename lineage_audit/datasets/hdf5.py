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
from lineage_audit.datasets.arrays import ArrayView, as_states, find_axes
from lineage_audit.datasets.clip import View
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import open_file, reading, stamp_of
from lineage_audit.errors import UnreadableClipError

# HDF5's own limit on a chain of soft links.
MAX_LINKS = 16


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

    def states(self) -> np.ndarray:
        with reading():
            return as_states(self.load())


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


def cameras(path: Path, file: h5py.File, group: str, frame_rate: float, packed: bool = False) -> list[View]:
    """A view for each array of frames in a group. If `packed`, rows of bytes are encoded pictures."""
    views: list[View] = []
    node = member(file, group)
    for name in sorted(names_in(node)):
        array, stored = member(node, name), Hdf5Array(path, f"{group}/{name}")
        if not is_array(array):
            continue
        if axes := find_axes(array.shape, array.dtype, 0):
            if axes.clip is None:
                views.append(ArrayView(stored, axes, frame_rate, name=name))
        elif packed and array.ndim <= 2:
            # ALOHA's recorder hands RGB frames to OpenCV's encoder, which takes them for BGR.
            views.append(Hdf5Pictures(stored, frame_rate, name, swapped=bool(file.attrs.get("compress"))))
    return views


def first_table(path: Path, file: h5py.File, names: Sequence[str]) -> Hdf5Array | None:
    """The first of these arrays that holds numbers."""
    for name in names:
        array = member(file, name)
        if is_array(array) and array.dtype.kind in "iuf" and array.size:
            return Hdf5Array(path, name)
    return None
