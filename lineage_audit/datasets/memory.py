"""Clips that a program hands over directly: arrays, or paths under ids of its own."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lineage_audit.datasets.arrays import ArrayView, find_axes
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.options import ReadOptions
from lineage_audit.datasets.places.addresses import is_address, shown
from lineage_audit.datasets.places.naming import path_of
from lineage_audit.datasets.source import Source
from lineage_audit.datasets.tree import Tree
from lineage_audit.errors import AuditError

NAME = "clips in memory"


@dataclass(frozen=True, eq=False)
class MemoryArray:
    frames: np.ndarray

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(f"{self.frames.shape}{self.frames.dtype.str}".encode())
        for frame in self.frames:
            digest.update(np.ascontiguousarray(frame).data)
        return digest.hexdigest()

    def stamp(self) -> str:
        return f"memory:{self._digest}"

    def load(self) -> np.ndarray:
        return self.frames


def read(clips: Any, options: ReadOptions) -> Dataset:
    """From a mapping of id to clip, a sequence of clips, or an array with clips before time."""
    time_axis = options.time_axis
    if not isinstance(clips, Mapping | list | tuple):
        array = np.asarray(clips)
        axes = find_axes(array.shape, array.dtype, time_axis)
        if axes is None:
            raise AuditError(f"{NAME}: expected an array of shape ([N,] T, H, W[, C]), but got {array.shape}")
        clips = [array] if axes.clip is None else list(np.moveaxis(array, axes.clip, 0))
        time_axis = axes.time - (axes.clip is not None and axes.clip < axes.time)
    if not isinstance(clips, Mapping):
        clips = {shown(c) if isinstance(c, str | os.PathLike) else at: c for at, c in enumerate(clips)}
    dataset = Dataset(NAME, (), [])
    if len(set(map(str, clips))) < len(clips):
        raise AuditError(f"{NAME}: two ids are the same when written as text")
    for key, clip in clips.items():
        if isinstance(clip, str | os.PathLike):
            dataset.add(_from_path(Source(_path(clip, options), str(key), options)))
            continue
        array = np.asarray(clip)
        axes = find_axes(array.shape, array.dtype, time_axis or 0)
        if axes and axes.clip is not None and time_axis is None:  # Channels first, as in (C, T, H, W).
            axes = find_axes(array.shape, array.dtype, 1)
        if axes is None or axes.clip is not None:
            dataset.unreadable[str(key)] = f"expected numbers of shape (T, H, W[, C]), but got {array.shape}"
        else:
            view = ArrayView(MemoryArray(array), axes, Source(Path(), "", options).frame_rate(dataset))
            dataset.clips.append(Clip(str(key), (view,)))
    return dataset


def _path(clip: Any, options: ReadOptions) -> Path:
    return path_of(clip) if is_address(clip) else path_of(options.root or "", ask=False) / clip


def _from_path(source: Source) -> Dataset:
    tree = Tree()
    tree.add(source)
    if not tree.found.ids():
        tree.found.unreadable[source.id] = f"{source.path} holds no video"
    return replace(tree.found, keep_lists={})
