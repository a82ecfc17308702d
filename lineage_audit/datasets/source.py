"""What a layout is asked to read."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.decoding.decoder import FALLBACK_FRAME_RATE
from lineage_audit.datasets.options import ReadOptions


class Source(NamedTuple):
    path: Path
    id: str
    """Its path from the dataset's root, with which the ids of its clips begin. "" for the root itself."""
    options: ReadOptions
    alone: bool = False
    """Whether this file is the whole dataset."""

    def id_of(self, name: str) -> str:
        return f"{self.id}/{name}" if self.id else name

    def child(self, name: str) -> Source:
        path = self.path / name
        return Source(path, self.id_of(name), self.options.of(path))

    def part(self) -> Dataset:
        """An empty dataset for the layout to fill."""
        return Dataset(self.id, (), [])

    def frame_rate(
        self, part: Dataset, recorded: float | None = None, usual: float = FALLBACK_FRAME_RATE
    ) -> float:
        """The user's rate, or else the `recorded` one. Failing both, `part` notes that `usual` is assumed."""
        if rate := self.options.frame_rate or (recorded and 0 < recorded < math.inf and recorded):
            return rate
        note = f"where no frame rate is recorded, {usual:g} frames a second is assumed; --frame-rate sets it"
        if note not in part.notes[-1:]:
            part.notes.append(note)
        return usual


@dataclass(frozen=True)
class KeepList:
    """A loader's own form for a selection of one container's clips, which is no list of paths."""

    render: Callable[[Set[str]], str]
    ids_in: Callable[[str], list[str]]
    """The reverse. Raises `ValueError`, `LookupError` or `TypeError` for text in another form."""

    def __call__(self, ids: Set[str]) -> str:
        return self.render(ids)


def names_to_keep(names: dict[str, str]) -> KeepList:
    """A keep-list with one name a line. `names` gives the loader's name for each id."""

    def ids_in(text: str) -> list[str]:
        ids: dict[str, list[str]] = {}
        for id_, name in names.items():
            ids.setdefault(name, []).append(id_)
        return [id_ for line in text.splitlines() if line.strip() for id_ in ids[line.strip()]]

    return KeepList(lambda ids: "".join(f"{name}\n" for id_, name in names.items() if id_ in ids), ids_in)


def indices_to_keep(indices: Collection[int], id_of: Callable[[int], str]) -> KeepList:
    """A keep-list that is a JSON list of numbers."""
    return KeepList(
        lambda ids: json.dumps([index for index in indices if id_of(index) in ids]) + "\n",
        lambda text: [id_of(index) for index in msgspec.json.decode(text, type=list[int])],
    )
