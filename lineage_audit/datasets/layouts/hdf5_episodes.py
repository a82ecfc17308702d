"""What the HDF5 layouts share that keep each episode in a group of its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from lineage_audit.datasets.clip import NOTHING_RECORDED, Clip, Dataset
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.datasets.hdf5 import cameras, first_table
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError


@dataclass(frozen=True)
class Episodes:
    """Where things lie inside an episode's group."""

    cameras: tuple[str, ...]
    states: tuple[str, ...]
    frame_rate: float
    label: str | None = None

    def add(self, part: Dataset, source: Source, file: Any, groups: Iterable[str]) -> None:
        for group in groups:
            id_ = source.id_of(group.rpartition("/")[2])
            try:
                with reading():
                    self._add_one(part, source, file, group, id_)
            except UnreadableClipError as error:
                part.unreadable[id_] = str(error)

    def _add_one(self, part: Dataset, source: Source, file: Any, group: str, id_: str) -> None:
        views, unread = cameras(
            source.path, file, [f"{group}/{name}" for name in self.cameras], self.frame_rate
        )
        actions = first_table(source.path, file, [f"{group}/actions"])
        states = first_table(source.path, file, [f"{group}/{name}" for name in self.states]) or actions
        if unread:
            part.unreadable[id_] = unread
        elif not (views or states):
            raise UnreadableClipError(NOTHING_RECORDED)
        if views or not unread:
            part.clips.append(
                Clip(id_, tuple(views), self.label, states, actions, is_task=True, step_rate=self.frame_rate)
            )
