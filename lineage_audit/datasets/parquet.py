"""Reads one episode's rows from Parquet tables. Arrow is imported only when a table is opened."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import as_states
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import open_file, read_head, reading, stamp_of
from lineage_audit.errors import UnreadableClipError

EPISODE = "episode_index"


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    # Given a name, Arrow may take it for an address; given a file, it cannot.
    with reading(), open_file(path) as file:
        read_head(file)
        table = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
        limits.check_amount(table.metadata.num_rows, limits.MAX_CLIPS, "rows")
        yield table


def column_names(path: Path) -> list[str]:
    with _open(path) as table:
        return table.schema_arrow.names


def read_records(path: Path, columns: list[str]) -> list[dict[str, Any]]:
    with _open(path) as table:
        return table.read(columns, use_threads=False).to_pylist()


def read_whole(path: Path) -> Any:
    with _open(path) as table:
        return table.read(use_threads=False)


def episodes_in(path: Path) -> list[int]:
    """The episodes that a table has rows of."""
    with _open(path) as table:
        return np.unique(_numbers(table.read([EPISODE], use_threads=False)[EPISODE])).tolist()


@lru_cache(maxsize=4)
def _by_episode(path: Path, stamp: str, column: str) -> tuple[Any, np.ndarray, np.ndarray]:
    """A column, its rows in order of episode, and their episodes. Kept, as many episodes share a table."""
    with _open(path) as file:
        if column not in file.schema_arrow.names:
            raise UnreadableClipError(f"{path.name} has no column {column}")
        table = file.read([column, EPISODE], use_threads=False)
        if EPISODE not in table.column_names:
            return table[column], np.arange(len(table)), np.empty(0)
        episodes = _numbers(table[EPISODE]).ravel()
        order = np.argsort(episodes, kind="stable")
        return table[column], order, episodes[order]


def _numbers(column: Any) -> np.ndarray:
    """(row, value) from a column of numbers or of equally long lists."""
    values = column.combine_chunks()
    while hasattr(values.type, "value_type"):
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(len(column), -1)


@dataclass(frozen=True, slots=True)
class EpisodeColumn:
    path: Path
    column: str
    episode: int

    def cells(self) -> Any:
        cells, rows, episodes = _by_episode(self.path, stamp_of(self.path), self.column)
        if episodes.size:
            rows = rows[slice(*np.searchsorted(episodes, [self.episode, self.episode + 1]))]
        if not rows.size:
            raise UnreadableClipError(f"{self.path.name} has no rows for episode {self.episode}")
        # Taking rows from a column in several chunks joins all of them first, so narrow it down before.
        return cells.slice(rows[0], rows[-1] + 1 - rows[0]).take(rows - rows[0])

    def states(self) -> np.ndarray:
        with reading():
            return as_states(_numbers(self.cells()))


@dataclass(frozen=True, slots=True)
class EpisodePictures(Pictures):
    """Pictures stored in the table itself. The paths beside them are never opened."""

    column: EpisodeColumn
    frame_rate: float
    name: str

    def stamp(self) -> str:
        return f"{stamp_of(self.column.path)}:{self.name}:{self.column.episode}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        return self.column.cells()

    def read(self, picture: Any) -> bytes:
        return picture["bytes"].as_py() or b""
