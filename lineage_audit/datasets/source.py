"""What a layout is asked to read."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Set
from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets.clip import Dataset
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
        return Source(self.path / name, self.id_of(name), self.options)

    def part(self) -> Dataset:
        """An empty dataset for the layout to fill."""
        return Dataset(self.id, (), [])


def names_to_keep(names: dict[str, str]) -> Callable[[Set[str]], str]:
    """A keep-list with one name a line. `names` gives the loader's name for each id."""
    return lambda ids: "".join(f"{name}\n" for id_, name in names.items() if id_ in ids)


def indices_to_keep(indices: Collection[int], id_of: Callable[[int], str]) -> Callable[[Set[str]], str]:
    """A keep-list that is a JSON list of numbers."""
    return lambda ids: json.dumps([index for index in indices if id_of(index) in ids]) + "\n"
