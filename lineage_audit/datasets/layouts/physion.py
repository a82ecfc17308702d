"""Physion: one trial a file, with an encoded picture in each `frames/NNNN/images/_img`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import as_states
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import reading, stamp_of
from lineage_audit.datasets.hdf5 import Hdf5Array, kept_open, member, names_in
from lineage_audit.datasets.names import label_of, natural_key
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

# That of the benchmark's own videos.
FRAME_RATE = 30.0


def read(source: Source, file: Any) -> Dataset | None:
    first = min(names_in(member(file, "frames")), key=natural_key, default=None)
    if first is None or not (passes := names_in(member(file, f"frames/{first}/images"))):
        return None
    part = source.part()
    rate = source.frame_rate(part, usual=FRAME_RATE)
    cameras = sorted(name for name in passes if name.startswith("_img"))
    if not cameras:
        raise UnreadableClipError(f"the trial has no _img pass, only {', '.join(passes[:5])}")
    if others := sorted(set(passes).difference(cameras)):
        part.notes.append(f"Physion's passes {', '.join(others)} are not read, as they show what _img does")
    views = tuple(TrialPictures(EachFrame(source.path, f"images/{name}"), rate, name) for name in cameras)
    positions = sorted(
        n for n in names_in(member(file, f"frames/{first}/objects")) if n.startswith("positions")
    )
    states = EachFrame(source.path, f"objects/{positions[0]}").states if positions else None
    part.clips.append(Clip(source.id, views, label_of(source.id), states))
    return part


@dataclass(frozen=True, slots=True)
class EachFrame:
    """The array of one name in every frame's group."""

    path: Path
    name: str

    def arrays(self) -> list[Hdf5Array]:
        frames = sorted(names_in(member(kept_open(self.path), "frames")), key=natural_key)
        return [Hdf5Array(self.path, f"frames/{frame}/{self.name}") for frame in frames]

    def states(self) -> np.ndarray:
        """Physion++ adds objects part way, so only those of every frame are kept."""
        with reading():
            steps = [as_states(array.load()).ravel() for array in self.arrays()]
        width = min(map(len, steps))
        return np.array([step[:width] for step in steps])


@dataclass(frozen=True, slots=True)
class TrialPictures(Pictures):
    stored: EachFrame
    frame_rate: float
    name: str

    def stamp(self) -> str:
        return f"{stamp_of(self.stored.path)}:{self.name}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        return self.stored.arrays()

    def read(self, picture: Hdf5Array) -> bytes:
        array = picture.load()
        limits.check_amount(array.nbytes, limits.MAX_PIECE_BYTES)
        return array[...].tobytes()
