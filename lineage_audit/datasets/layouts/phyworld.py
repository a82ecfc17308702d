"""PhyWorld: a whole MP4 in each row of `video_streams`, and the discs' positions in `position_streams`."""

import io
import json
from collections.abc import Set
from dataclasses import dataclass
from math import prod
from typing import Any, BinaryIO

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import as_states
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.datasets.decoding.video import EncodedVideo
from lineage_audit.datasets.hdf5 import Hdf5Array, is_array, member, names_in
from lineage_audit.datasets.source import KeepList, Source
from lineage_audit.errors import UnreadableClipError

VIDEOS, POSITIONS = "video_streams", "position_streams"


@dataclass(slots=True, unsafe_hash=True)  # Not frozen: three million are made, and freezing triples the cost.
class Row(EncodedVideo):
    videos: Hdf5Array
    positions: Hdf5Array | None
    index: int

    @property
    def name(self) -> str:
        return ""

    def stamp(self) -> str:
        return f"{self.videos.stamp()}:{self.index}"

    def open(self) -> BinaryIO:
        videos = self.videos.load()
        limits.check_amount(prod(videos.shape[1:]) * videos.dtype.itemsize, limits.MAX_PIECE_BYTES)
        row = videos[self.index]
        return io.BytesIO(row if isinstance(row, bytes) else row.tobytes())

    def __call__(self) -> np.ndarray:
        """The positions as (frame, x and y of each disc), in world units."""
        assert self.positions is not None
        with reading():
            positions = self.positions.load()
            limits.check_amount(prod(positions.shape[1:]), limits.MAX_STATE_VALUES, "state values")
            return as_states(positions[self.index])


def read(source: Source, file: Any) -> Dataset | None:
    top = member(file, VIDEOS)
    if top is None:
        return None
    part = source.part()
    counts = {}
    # An unmerged file is one batch, with no name.
    for batch in [""] if is_array(top) else [f"/{name}" for name in names_in(top)]:
        try:
            with reading():
                rows = _rows(source, file, batch, len(part.clips))
        except UnreadableClipError as error:
            part.unreadable[source.id + batch] = str(error)
        else:
            part.clips += rows
            counts[batch] = len(rows)

    def rows_to_keep(ids: Set[str]) -> str:
        kept = {
            batch[1:]: [row for row in range(count) if f"{source.id}{batch}/{row}" in ids]
            for batch, count in counts.items()
        }
        return json.dumps(kept.get("", kept)) + "\n"

    def ids_in(text: str) -> list[str]:
        if isinstance(kept := json.loads(text), list):
            return [f"{source.id}/{row}" for row in kept]
        return [f"{source.id}/{batch}/{row}" for batch in kept for row in kept[batch]]

    part.keep_lists[f"{source.id}.json"] = KeepList(rows_to_keep, ids_in)
    return part


def _rows(source: Source, file: Any, batch: str, so_far: int) -> list[Clip]:
    array = member(file, VIDEOS + batch)
    if not is_array(array):
        raise UnreadableClipError(f"{VIDEOS}{batch} is not an array of videos")
    limits.check_amount(so_far + len(array), limits.MAX_CLIPS, "clips")
    videos = Hdf5Array(source.path, VIDEOS + batch)
    held = member(file, POSITIONS + batch)
    numbers = is_array(held) and held.dtype.kind in "iuf" and held.size
    positions = Hdf5Array(source.path, POSITIONS + batch) if numbers else None
    rows = (Row(videos, positions, index) for index in range(len(array)))
    return [Clip(f"{source.id}{batch}/{row.index}", (row,), None, row if positions else None) for row in rows]
