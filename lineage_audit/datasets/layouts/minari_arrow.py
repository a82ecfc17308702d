"""Minari's other storage: a folder for each episode, with an Arrow or Parquet table of its steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import ArrayView, Tables, find_axes
from lineage_audit.datasets.clip import NOTHING_RECORDED, Clip, Dataset, View
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import open_file, reading, stamp_of
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.settings import settings_in, text_at, value_at
from lineage_audit.datasets.source import Source, indices_to_keep
from lineage_audit.errors import UnreadableClipError


def read(source: Source) -> Dataset | None:
    described = settings_in(source.path / "metadata.json")
    storage = text_at(described, "data_format")
    if storage not in ("arrow", "parquet") or "observation_space" not in described:
        return None
    part, count = source.part(), int(described["total_episodes"])
    limits.check_amount(count, limits.MAX_CLIPS // 10, "episodes")
    rate, task = (
        source.frame_rate(part),
        text_at(described, "env_spec/id") or text_at(described, "dataset_id"),
    )
    observed = list(_boxes(described["observation_space"], ("observations",)))
    acted = list(_boxes(described.get("action_space"), ("actions",)))
    for number in range(count):
        id_, path = source.id_of(f"episode_{number}"), source.path / str(number) / f"part-0.{storage}"
        part.covered.add(place_of(path))
        views: list[View] = []
        tables = []
        for field, shape, dtype in observed:
            column, name = Column(path, field, shape), "/".join(field[1:])
            if (axes := find_axes((2, *shape), dtype, 0)) is None or axes.clip is not None:
                tables.append(column)
            elif _is_encoded(source.path / "0" / path.name, field):
                views.append(ColumnPictures(column, rate, name))
            else:
                views.append(ArrayView(column, axes, rate, name=name))
        actions = Tables(tuple(Column(path, field, shape) for field, shape, _ in acted)) if acted else None
        if views or tables or actions:
            part.clips.append(
                Clip(
                    id_,
                    tuple(views),
                    task,
                    Tables(tuple(tables)) if tables else actions,
                    actions,
                    step_rate=rate,
                )
            )
        else:
            part.unreadable[id_] = NOTHING_RECORDED
    part.keep_lists[source.id_of("episodes.json")] = indices_to_keep(
        range(count), lambda number: source.id_of(f"episode_{number}")
    )
    return part


def _boxes(space: Any, field: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], tuple[int, ...], np.dtype]]:
    """The field, shape and type of each array in one of Gymnasium's spaces."""
    if (inner := value_at(space, "subspaces")) is not None:
        for key, each in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from _boxes(each, (*field, str(key)))
    elif dtype := text_at(space, "dtype"):
        yield field, tuple(value_at(space, "shape") or np.shape(value_at(space, "nvec"))), np.dtype(dtype)


@lru_cache(maxsize=1)
def _table(path: Path, stamp: str) -> Any:
    import pyarrow.ipc
    import pyarrow.parquet

    with reading(), open_file(path) as file:
        if path.suffix == ".parquet":
            return pyarrow.parquet.ParquetFile(file, pre_buffer=False).read(use_threads=False)
        return pyarrow.ipc.open_file(file).read_all()


def _cells(path: Path, field: tuple[str, ...]) -> Any:
    with reading():
        cells = _table(path, stamp_of(path))[field[0]].combine_chunks()
        for name in field[1:]:
            cells = cells.field(name)
        return cells


def _is_encoded(path: Path, field: tuple[str, ...]) -> bool:
    """Releases differ in which pictures they store as JPEG, so the first episode is asked."""
    try:
        return _is_binary(path, stamp_of(path), field)
    except UnreadableClipError as error:
        raise UnreadableClipError(f"the first episode's table cannot be read: {error}") from error


@lru_cache(maxsize=64)
def _is_binary(path: Path, stamp: str, field: tuple[str, ...]) -> bool:
    return "binary" in str(_cells(path, field).type)


@dataclass(frozen=True, slots=True)
class Column:
    path: Path
    field: tuple[str, ...]
    shape: tuple[int, ...]
    """Of one step."""

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{self.field}"

    def load(self) -> np.ndarray:
        cells = _cells(self.path, self.field)
        values = cells.flatten() if hasattr(cells.type, "value_type") else cells
        steps = values.to_numpy(zero_copy_only=False).reshape(-1, *self.shape)
        # There is one observation more than there are actions, which are padded to match.
        return steps[:-1] if self.field[0] == "actions" else steps


@dataclass(frozen=True, slots=True)
class ColumnPictures(Pictures):
    column: Column
    frame_rate: float
    name: str

    def stamp(self) -> str:
        return f"{self.column.stamp()}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        return _cells(self.column.path, self.column.field)

    def read(self, picture: Any) -> bytes:
        return picture.as_py() or b""
