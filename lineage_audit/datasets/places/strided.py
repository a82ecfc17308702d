"""An array in a file that cannot be mapped into memory. Slicing it reads nothing; `numpy.asarray` does."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lineage_audit.datasets.places.ranged import read_at

# A stretch of the file is read whole if it is no longer than this, or if this share of it is wanted.
SHORT_STRETCH, DENSE_SHARE = 64 * 1024, 1 / 16


@dataclass(frozen=True)
class StridedArray:
    path: Path
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...], order: str) -> StridedArray:
        faster = [shape[axis + 1 :] if order == "C" else shape[:axis] for axis in range(len(shape))]
        return StridedArray(path, offset, dtype, shape, tuple(math.prod(f) * dtype.itemsize for f in faster))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def transpose(self, axes: list[int]) -> StridedArray:
        shape, strides = (tuple(sizes[axis] for axis in axes) for sizes in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def __getitem__(self, key: Any) -> StridedArray:
        keys = list(key) if isinstance(key, tuple) else [key]
        at = keys.index(...) if ... in keys else len(keys)
        keys = [*keys[:at], *[slice(None)] * (self.ndim - len(keys[:at] + keys[at + 1 :])), *keys[at + 1 :]]
        chosen = [range(size)[each] for size, each in zip(self.shape, keys, strict=True)]
        pairs = list(zip(chosen, self.strides, strict=True))
        kept = [(len(part), part.step * stride) for part, stride in pairs if isinstance(part, range)]
        skipped = sum((part.start if isinstance(part, range) else part) * stride for part, stride in pairs)
        shape, strides = tuple(size for size, _ in kept), tuple(stride for _, stride in kept)
        return replace(self, offset=self.offset + skipped, shape=shape, strides=strides)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if not math.prod(self.shape):
            return np.empty(self.shape, dtype or self.dtype)
        with self.path.open("rb") as file:
            return np.asarray(self._read(file), dtype)

    def _read(self, file: BinaryIO) -> np.ndarray:
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        stretch = sum(reaches) + self.dtype.itemsize
        if stretch <= SHORT_STRETCH or math.prod(self.shape) * self.dtype.itemsize >= DENSE_SHARE * stretch:
            return np.ndarray(self.shape, self.dtype, read_at(file, self.offset, stretch), 0, self.strides)
        axis = int(np.argmax(reaches))
        return np.stack(
            [self[(*[slice(None)] * axis, at)]._read(file) for at in range(self.shape[axis])], axis
        )
