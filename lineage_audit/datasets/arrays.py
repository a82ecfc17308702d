"""Views of raw frames in an array, and how to tell which of its axes is which."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Frame, View, numbers_in
from lineage_audit.datasets.decoding import pixels
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.errors import AuditError, UnreadableClipError

# Frames are read this many bytes at a time: few reads, and little memory for a long clip.
BLOCK_BYTES = 16 * 1024**2
# An array of numbers with a side shorter than this is a table of states, not frames.
MIN_SIDE = 16
# A row of fewer bytes is text or a table. This is the least of pictures in use, MNIST's 28×28.
MIN_PICTURE_BYTES = 784
# Neighbours along time must differ at most this share of what neighbours along the other axis do.
CLEAR_CONTRAST = 0.7
# How many pairs of neighbours are compared, and on how many cells a side, so that thin strokes overlap.
CONTRAST_PAIRS = 12
CONTRAST_CELLS = 4


class StoredArray(Protocol):
    def stamp(self) -> str: ...

    def load(self) -> Any:
        """Something with `shape`, `dtype` and NumPy's slicing, that reads only what is sliced."""


class Axes(NamedTuple):
    """Positions in a stored array's shape. The two that are left are rows and columns."""

    time: int = 0
    channel: int | None = None
    clip: int | None = None


@dataclass(frozen=True, slots=True)
class ArrayView:
    array: StoredArray
    axes: Axes
    frame_rate: float
    index: int = 0
    """Along the clip axis, if there is one."""
    name: str = ""

    def stamp(self) -> str:
        return f"{self.array.stamp()}:{tuple(self.axes)}:{self.index}:{self.frame_rate}"

    def digest(self) -> str:
        digest = hashlib.sha256()
        for block in self._blocks(self._load()):
            digest.update(np.ascontiguousarray(block).data)
        digest.update(f"{block.shape[1:]}{block.dtype.str}{float(self.frame_rate)}".encode())
        return digest.hexdigest()

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        array = self._load()
        numbers = numbers_in(span, self.frame_rate, array.shape[self.axes.time])
        shown, number = None, numbers.start
        for block in self._blocks(array, numbers):
            shown = shown or self._value_range(array)
            for frame in block:
                yield Frame(pixels.to_image(frame, shown), number / self.frame_rate)
                number += 1

    def _load(self) -> Any:
        with reading():
            return self.array.load()

    def read(self, array: Any, start: int, stop: int) -> np.ndarray:
        """These frames as (frame, row, column, channel)."""
        axes = self.axes
        where = {axes.time: slice(start, stop), axes.clip: slice(self.index, self.index + 1)}
        with reading():
            block = np.asarray(array[tuple(where.get(axis, slice(None)) for axis in range(len(array.shape)))])
        order = [axes.clip, axes.time, *_picture_axes(block.ndim, axes), axes.channel]
        block = block.transpose([axis for axis in order if axis is not None])
        block = block if axes.clip is None else block[0]
        return block[..., None] if axes.channel is None else block

    def _value_range(self, array: Any) -> tuple[float, float]:
        if array.dtype == np.uint8:
            return pixels.BYTE_RANGE
        times = pixels.sampled(array.shape[self.axes.time])
        return pixels.value_range(self.read(array, time, time + 1) for time in times)

    def _blocks(self, array: Any, numbers: range | None = None) -> Iterator[np.ndarray]:
        length = array.shape[self.axes.time]
        rows, columns = (array.shape[axis] for axis in _picture_axes(len(array.shape), self.axes))
        channels = 1 if self.axes.channel is None else array.shape[self.axes.channel]
        frame_bytes = rows * columns * channels * array.dtype.itemsize
        if not length * frame_bytes:
            raise UnreadableClipError("the clip has no frames")
        limits.check_frame_size(columns, rows)
        limits.check_length(length)
        limits.check_amount(length * frame_bytes, limits.MAX_ARRAY_BYTES)
        step = max(1, BLOCK_BYTES // frame_bytes)
        if chunks := getattr(array, "chunks", None):
            # A compressed chunk is unpacked whole, however few of its frames are wanted.
            depth = chunks[self.axes.time]
            step = min(math.ceil(step / depth) * depth, max(1, limits.MAX_PIECE_BYTES // 4 // frame_bytes))
        numbers = range(length) if numbers is None else numbers
        for start in numbers[::step]:
            yield self.read(array, start, min(start + step, numbers.stop))


def _picture_axes(dimensions: int, axes: Axes) -> list[int]:
    return [axis for axis in range(dimensions) if axis not in axes]


def find_axes(shape: tuple[int, ...], dtype: np.dtype, time_axis: int | None = None) -> Axes | None:
    """The axes that a shape suggests, clips before time. None if it cannot hold frames."""
    count = len(shape)
    if dtype.kind not in "biuf" or not 3 <= count <= 5:
        return None
    if time_axis is not None and not -count <= time_axis < count:
        raise AuditError(f"an array of shape {shape} has no axis {time_axis}; correct --time-axis")
    time = None if time_axis is None else time_axis % count
    # Channels come last, or before the rows, or before time as in (N, C, T, H, W).
    places = [(count - 1, (1, 3, 4))] + [(axis, (1, 3)) for axis in range(count - 3, 0, -1)]
    if time is not None and count > 3:
        places.append((0, (1, 3)))
    channel = next((axis for axis, sizes in places if shape[axis] in sizes and axis != time), None)
    others = [axis for axis in range(count) if axis not in (channel, time)]
    if time is None and len(others) >= 3:
        time = others.pop(-3)
    if time is None or len(others) not in (2, 3):
        return None
    if dtype != np.uint8 and min(shape[axis] for axis in others[-2:]) < MIN_SIDE:
        return None
    return Axes(time, channel, others[0] if len(others) == 3 else None)


def views_of(
    stored: StoredArray, shape: tuple[int, ...], dtype: np.dtype, rate: float, name: str
) -> list[View]:
    """The cameras in one episode's array, whose first axis is time. Its second may count cameras."""
    axes = find_axes(shape, dtype, 0)
    if axes is None or (axes.clip is not None and shape[axes.clip] > limits.MAX_CAMERAS):
        return []
    if axes.clip is None:
        return [ArrayView(stored, axes, rate, name=name)]
    return [ArrayView(stored, axes, rate, index, f"{name}/{index}") for index in range(shape[axes.clip])]


def may_hold_frames(shape: tuple[int, ...], dtype: np.dtype) -> bool:
    """Whether an array has room for pictures, be they raw, flattened or encoded."""
    if dtype.kind in "SV":
        return dtype.itemsize >= MIN_PICTURE_BYTES
    if dtype == np.uint8 and shape and shape[-1] >= MIN_PICTURE_BYTES:
        return True
    return len(shape) > 2 and any(min(sides) >= MIN_SIDE for sides in pairwise(shape[1:]))


def settle_time_axis(stored: StoredArray, axes: Axes) -> Axes | None:
    """Which of the two leading axes is time: frames resemble their neighbours. None if it is unclear."""
    array = stored.load()
    if axes.clip is None or min(array.shape[axes.clip], array.shape[axes.time]) < 2:
        return axes
    rows, columns = (array.shape[axis] for axis in _picture_axes(len(array.shape), axes))
    limits.check_frame_size(columns, rows)

    def cells(clip: int, time: int) -> np.ndarray:
        frame = ArrayView(stored, axes, 1, clip).read(array, time, time + 1)[0]
        for axis in (0, 1):
            edges = np.arange(CONTRAST_CELLS) * frame.shape[axis] // CONTRAST_CELLS
            frame = np.add.reduceat(frame, edges, axis, dtype=np.float64)
        return np.nan_to_num(frame, posinf=0, neginf=0)

    along_time = along_clips = 0.0
    last = (array.shape[axes.clip] - 1, array.shape[axes.time] - 1)
    for clip, time in np.random.default_rng(0).integers(last, size=(CONTRAST_PAIRS, 2)).tolist():
        here = cells(clip, time)
        along_time += np.abs(here - cells(clip, time + 1)).sum()
        along_clips += np.abs(here - cells(clip + 1, time)).sum()
    if along_time <= CLEAR_CONTRAST * along_clips:
        return axes
    return Axes(axes.clip, axes.channel, axes.time) if along_clips <= CLEAR_CONTRAST * along_time else None


@dataclass(frozen=True, slots=True)
class Tables:
    """Loads arrays of one episode side by side, as floats (step, quantity)."""

    arrays: tuple[StoredArray, ...]

    def __call__(self) -> np.ndarray:
        with reading():
            tables = [as_states(array.load()) for array in self.arrays]
        steps = min(map(len, tables))
        return np.concatenate([table[:steps] for table in tables], 1)


def as_states(table: Any) -> np.ndarray:
    """Floats (step, quantity) from anything sliceable whose first axis is time."""
    limits.check_amount(math.prod(table.shape), limits.MAX_STATE_VALUES, "state values")
    return np.asarray(table[...], np.float64).reshape(table.shape[0], math.prod(table.shape[1:]))
