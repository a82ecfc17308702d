"""NumPy's `.npy` and `.npz`, holding one clip or many. They are mapped, not loaded, and never unpickled."""

from __future__ import annotations

import math
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import (
    ArrayView,
    Axes,
    StoredArray,
    find_axes,
    may_hold_frames,
    settle_time_axis,
)
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import open_file, reading, stamp_of
from lineage_audit.datasets.names import label_of
from lineage_audit.datasets.places.archives import ZIP_HEADER
from lineage_audit.datasets.places.path import VirtualPath
from lineage_audit.datasets.places.strided import StridedArray
from lineage_audit.datasets.source import Source, indices_to_keep
from lineage_audit.datasets.stacks import unstacked
from lineage_audit.errors import AuditError, UnreadableClipError

SHAPES = "([N,] T, H, W[, C])"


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

    def map(self, file: IO[bytes]) -> Any:
        """Map the values. A cut-off file gives as much of the first axis as it holds."""
        shape = self.shape
        size, step = file.seek(0, 2) - self.offset, math.prod(shape[1:]) * self.dtype.itemsize
        if size < shape[0] * step:
            if self.order == "F" or size < step:
                raise UnreadableClipError("the file is cut off")
            shape = (size // step, *shape[1:])
        if isinstance(self.path, VirtualPath) and not self.packed:
            return StridedArray.of(self.path, self.offset, self.dtype, shape, self.order)
        return np.asarray(np.memmap(file, self.dtype, "r", self.offset, shape, self.order))  # type: ignore


@lru_cache(maxsize=1)
def _unpacked(array: NpyArray, stamp: str) -> np.ndarray:
    """Unpacked once, to a nameless file: reaching each row through the compression would be quadratic."""
    with open_file(array.path) as file, zipfile.ZipFile(file) as archive, tempfile.TemporaryFile() as scratch:
        limits.check_amount(archive.getinfo(array.member).file_size, limits.MAX_ARRAY_BYTES)
        with archive.open(array.member) as packed:
            shutil.copyfileobj(packed, scratch)
        scratch.flush()
        return array.map(scratch)


class _Frames(NamedTuple):
    """An array that holds frames, as stored and as it is read."""

    stored: NpyArray
    array: StoredArray
    shape: tuple[int, ...]
    axes: Axes


def read(source: Source) -> Dataset:
    part = source.part()
    arrays = _arrays(source.path)
    found = {name: frames for name, array in arrays.items() if (frames := _frames_in(source, part, array))}
    for name, array in arrays.items():
        id_ = source.id_of(name) if name else source.id
        if array.dtype.hasobject and (array.shape or not found):
            part.unreadable[id_] = "the array is pickled, which is unsafe to load; save it as plain numbers"
        elif name not in found and may_hold_frames(array.shape, array.dtype):
            part.unreadable[id_] = f"an array of shape {array.shape} may hold frames, but not as {SHAPES}"
    if not found:
        if source.alone and not part.unreadable:
            shapes = ", ".join(str(array.shape) for array in list(arrays.values())[:5])
            raise AuditError(f"{source.path}: no frames in arrays of shape {shapes}; expected {SHAPES}")
        return part
    rate = source.frame_rate(part)
    lengths = {each.shape[each.axes.time] if each.axes.clip is None else None for each in found.values()}
    one_episode = len(found) == 1 or (len(found) <= limits.MAX_CAMERAS and not source.alone)
    if one_episode and len(lengths) == 1 and None not in lengths:
        views = [ArrayView(each.array, each.axes, rate, name=name) for name, each in found.items()]
        part.clips.append(Clip(source.id, tuple(views), label_of(source.id)))
        _report_cut(part, source.id, arrays[views[0].name])
        return part
    for name, frames in found.items():
        inner = source._replace(id=source.id_of(name) if name else source.id)
        try:
            with reading():
                _add_rows(part, inner, frames, rate)
        except UnreadableClipError as error:
            part.unreadable[inner.id] = str(error)
    return part


def _frames_in(source: Source, part: Dataset, array: NpyArray) -> _Frames | None:
    shape, time_axis = array.shape, source.options.time_axis
    if array.dtype.kind in "biuf" and (newest := unstacked(array, shape)):
        part.notes.append(f"steps of shape {shape[-3:]} are stacks of frames, and the newest of each is read")
        axes = Axes(0, 3) if len(shape) == 4 else Axes(1, 4, 0)
        return _Frames(array, newest, (*shape[:-3], *newest.load().shape[-3:]), axes)
    if not (usual := find_axes(shape, array.dtype)):
        return None
    return _Frames(array, array, shape, find_axes(shape, array.dtype, time_axis) or usual)


def _add_rows(part: Dataset, source: Source, frames: _Frames, rate: float) -> None:
    stored, array, shape, axes = frames
    if axes.clip is None:
        part.clips.append(Clip(source.id, (ArrayView(array, axes, rate),)))
        return
    limits.check_amount(max(shape[axes.clip], shape[axes.time]), limits.MAX_CLIPS, "clips or frames")
    if source.options.time_axis is None and array is stored:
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
    count = shape[axes.clip] if stored.packed else array.load().shape[axes.clip]
    for index in range(count):
        part.clips.append(Clip(f"{source.id}/{index}", (ArrayView(array, axes, rate, index),)))
    _report_cut(part, source.id, stored)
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
