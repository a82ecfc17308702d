"""NumPy's `.npy` and `.npz`, holding one clip or many. They are mapped, not loaded, and never unpickled."""

from __future__ import annotations

import math
import shutil
import struct
import tempfile
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Literal

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import ArrayView, Axes, find_axes, settle_time_axis
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.decoder import FALLBACK_FRAME_RATE
from lineage_audit.datasets.decoding.stored import open_file, reading, stamp_of
from lineage_audit.datasets.names import label_of
from lineage_audit.datasets.source import Source, indices_to_keep
from lineage_audit.errors import AuditError, UnreadableClipError

# In a folder of `.npz` files, up to this many arrays of one length are the cameras of one episode.
MAX_CAMERAS = 8
ZIP_HEADER = struct.Struct("<26xHH")
"""What precedes a member, ending in the lengths of its name and extra field."""


@dataclass(frozen=True, slots=True)
class NpyArray:
    path: Path
    member: str
    """Its name in an `.npz`, or ""."""
    shape: tuple[int, ...]
    dtype: np.dtype
    order: Literal["C", "F"]
    offset: int
    """Of the values: in the file, or if `packed` in the unpacked member."""
    packed: bool = False

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{self.member}:{self.offset}"

    def load(self) -> np.ndarray:
        if not math.prod(self.shape):
            return np.empty(self.shape, self.dtype)
        if self.packed:
            return _unpacked(self, self.stamp())
        with open_file(self.path) as file:
            return self.map(file)

    def map(self, file: IO[bytes]) -> np.ndarray:
        """Map the values. A cut-off file gives as much of the first axis as it holds."""
        shape = self.shape
        size, step = file.seek(0, 2) - self.offset, math.prod(shape[1:]) * self.dtype.itemsize
        if size < shape[0] * step:
            if self.order == "F" or size < step:
                raise UnreadableClipError("the file is cut off")
            shape = (size // step, *shape[1:])
        return np.asarray(np.memmap(file, self.dtype, "r", self.offset, shape, self.order))  # type: ignore


@lru_cache(maxsize=1)
def _unpacked(array: NpyArray, stamp: str) -> np.ndarray:
    """Unpacked once, to a nameless file: reaching each row through the compression would be quadratic."""
    with zipfile.ZipFile(array.path) as archive, tempfile.TemporaryFile() as scratch:
        limits.check_amount(archive.getinfo(array.member).file_size, limits.MAX_ARRAY_BYTES)
        with archive.open(array.member) as packed:
            shutil.copyfileobj(packed, scratch)
        scratch.flush()
        return array.map(scratch)


def read(source: Source) -> Dataset:
    part = source.part()
    arrays = _arrays(source.path)
    found = {name: axes for name, a in arrays.items() if (axes := find_axes(a.shape, a.dtype))}
    if (time_axis := source.options.time_axis) is not None:
        found = {
            name: find_axes(arrays[name].shape, arrays[name].dtype, time_axis) or found[name]
            for name in found
        }
    rate = source.options.frame_rate or FALLBACK_FRAME_RATE
    for name, array in arrays.items():
        if array.dtype.hasobject and (array.shape or not found):
            cause = "the array is pickled, which is unsafe to load; save it as plain numbers"
            part.unreadable[source.id_of(name) if name else source.id] = cause
    if not found and not part.unreadable:
        shapes = ", ".join(str(array.shape) for array in list(arrays.values())[:5])
        if source.alone:
            raise AuditError(
                f"{source.path}: no frames in arrays of shape {shapes}; expected ([N,] T, H, W[, C])"
            )
        return part
    lengths = {arrays[name].shape[axes.time] if axes.clip is None else None for name, axes in found.items()}
    one_episode = len(found) == 1 or (len(found) <= MAX_CAMERAS and not source.alone)
    if one_episode and len(lengths) == 1 and None not in lengths:
        views = [ArrayView(arrays[name], axes, rate, name=name) for name, axes in found.items()]
        part.clips.append(Clip(source.id, tuple(views), label_of(source.id)))
        _report_cut(part, source.id, arrays[views[0].name])
        return part
    for name, axes in found.items():
        inner = source._replace(id=source.id_of(name) if name else source.id)
        try:
            with reading():
                _add_rows(part, inner, arrays[name], axes, rate)
        except UnreadableClipError as error:
            part.unreadable[inner.id] = str(error)
    return part


def _add_rows(part: Dataset, source: Source, array: NpyArray, axes: Axes, rate: float) -> None:
    shape = array.shape
    if axes.clip is None:
        part.clips.append(Clip(source.id, (ArrayView(array, axes, rate),)))
        return
    limits.check_amount(max(shape[axes.clip], shape[axes.time]), limits.MAX_CLIPS, "clips or frames")
    if source.options.time_axis is None:
        settled = settle_time_axis(array, axes)
        if settled is None:
            raise AuditError(
                f"{source.path}: an array of shape {shape} may be {shape[axes.clip]:,} clips of "
                f"{shape[axes.time]:,} frames (--time-axis {axes.time}) or {shape[axes.time]:,} clips of "
                f"{shape[axes.clip]:,} frames (--time-axis {axes.clip}); say which"
            )
        part.notes.append(
            f"{source.id}: shape {shape} is read with time on axis {settled.time}; "
            f"if that is wrong, pass --time-axis {settled.clip}"
        )
        axes = settled
    assert axes.clip is not None
    count = shape[axes.clip] if array.packed else array.load().shape[axes.clip]
    for index in range(count):
        part.clips.append(Clip(f"{source.id}/{index}", (ArrayView(array, axes, rate, index),)))
    _report_cut(part, source.id, array)
    part.keep_lists[f"{source.id}.json"] = indices_to_keep(range(count), lambda index: f"{source.id}/{index}")


def _report_cut(part: Dataset, id_: str, array: NpyArray) -> None:
    if not array.packed and (held := len(array.load())) < array.shape[0]:
        part.unreadable[f"{id_}/{held}:"] = f"the file ends after {held} of {array.shape[0]} rows"


def array_at(path: Path, file: IO[bytes], offset: int) -> NpyArray:
    """The `.npy` that starts this far into an open file."""
    file.seek(offset)
    return NpyArray(path, "", *_header(file))


def _arrays(path: Path) -> dict[str, NpyArray]:
    with open_file(path) as file:
        if file.read(2) != b"PK":
            return {"": array_at(path, file, 0)}
        arrays = {}
        with zipfile.ZipFile(file) as archive:
            for info in archive.infolist():
                if info.filename.endswith(".npy"):
                    with archive.open(info) as member:
                        shape, dtype, order, offset = _header(member)
                    packed = info.compress_type != zipfile.ZIP_STORED
                    if not packed:
                        file.seek(info.header_offset)
                        offset += sum(ZIP_HEADER.unpack(file.read(ZIP_HEADER.size))) + file.tell()
                    arrays[info.filename[:-4]] = NpyArray(
                        path, info.filename, shape, dtype, order, offset, packed
                    )
        return arrays


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype, Literal["C", "F"], int]:
    first = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    return shape, dtype, "F" if fortran else "C", file.tell()
