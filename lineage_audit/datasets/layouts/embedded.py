"""Parquet with videos in its cells, as Hugging Face writes them. A row is a clip, and each video a view."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from lineage_audit.datasets import limits, names
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import HEAD_BYTES, open_file, stamp_of
from lineage_audit.datasets.decoding.video import EncodedVideo
from lineage_audit.datasets.lists.annotations import named_columns
from lineage_audit.datasets.settings import value_at
from lineage_audit.datasets.source import Source, indices_to_keep
from lineage_audit.errors import UnreadableClipError

# Without a buffer, Arrow reads a column's whole row group to give its first cell.
BUFFER_BYTES = 64 * 1024
# How many cells are looked through for one that is not empty, where nothing else says what a column holds.
PROBES = 16
USUAL_COLUMNS = {"label": ("label", "class", "category"), "split": ("split", "subset"), "group": ()}


@dataclass(frozen=True, slots=True)
class EmbeddedVideo(EncodedVideo):
    path: Path
    column: str
    row: int
    item: int | None
    """Its place in a cell that holds a list."""
    name: str

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{self.column}:{self.row}:{self.item}"

    def open(self) -> BinaryIO:
        cell = _cells(self.path, stamp_of(self.path), self.column).at(self.row)
        if not (content := _content(cell if self.item is None else cell[self.item])):
            raise UnreadableClipError("the cell is empty, or only names a file, which is never opened")
        return io.BytesIO(content)


class _Cells:
    """Reads on from the last cell that was asked for, so that memory holds a page and not a row group."""

    def __init__(self, path: Path, stamp: str, column: str) -> None:
        self._table, self._column = _opened(open_file(path)), column
        self._rows, self._row, self._cell = range(0), -1, None
        self._batches: Iterator[Any] = iter(())

    def at(self, row: int) -> Any:
        if row not in self._rows or row < self._row:
            self._start_group(row)
        try:
            while self._row < row:
                self._cell, self._row = next(self._batches)[0][0], self._row + 1
        except BaseException:
            self._rows = range(0)  # The reader is of no further use.
            raise
        return self._cell.as_py()  # type: ignore[attr-defined]

    def _start_group(self, row: int) -> None:
        first = 0
        for group in range(self._table.num_row_groups):
            self._rows = range(first, first := first + self._table.metadata.row_group(group).num_rows)
            if row in self._rows:
                self._batches = self._table.iter_batches(1, [group], [self._column], use_threads=False)
                self._row = self._rows.start - 1
                return


_cells = lru_cache(maxsize=limits.MAX_CAMERAS)(_Cells)


def _opened(file: BinaryIO) -> Any:
    return pyarrow.parquet.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)


def _content(value: Any) -> bytes | None:
    return value.get("bytes") if isinstance(value, dict) else value


def read(source: Source) -> Dataset | None:
    """None if it holds no video. It may then be a list, or hold frames in some other form."""
    with open_file(source.path) as file:
        table = _opened(file)
        limits.check_amount(table.metadata.num_rows, limits.MAX_CLIPS, "rows")
        described = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = value_at(described, "info/features") or {}
        packed = [field for field in table.schema_arrow if "binary" in str(field.type)]
        kinds = {field.name: _kind(table, field, json.dumps(features.get(field.name))) for field in packed}
        videos = {name: _items(table, name) for name, kind in kinds.items() if kind == "video"}
        if not videos:
            plain = not (packed or any(pa.types.is_nested(field.type) for field in table.schema_arrow))
            return source.part() if plain and not source.alone else None
        about = {role: _column(table, role, source, features) for role in USUAL_COLUMNS}
    part, count = source.part(), table.metadata.num_rows

    def id_of(row: int) -> str:
        return f"{source.id}/{row:0{len(str(count - 1))}d}"  # So that ids sort as the rows lie.

    for row in range(count):
        cells = [(column, item) for column, items in videos.items() for item in items[row]]
        views = tuple(
            EmbeddedVideo(source.path, column, row, item, f"{column}{item or ''}" * (len(cells) > 1))
            for column, item in cells
        )
        label, split, group = (about[role][row] if about[role] else None for role in USUAL_COLUMNS)
        if views:
            part.clips.append(Clip(id_of(row), views, label, group=group))
        else:
            part.unreadable[id_of(row)] = "the row has no video"
        if split:
            part.splits.setdefault(split, set()).add(id_of(row))
    for name in (name for name, kind in kinds.items() if kind is None):
        part.unreadable[source.id_of(name)] = "the column may hold video in a form that is not read"
    part.keep_lists[f"{source.id}.json"] = indices_to_keep(range(count), id_of)
    return part


def _kind(table: Any, field: Any, feature: str) -> str | None:
    """`video`, `harmless` for sound or one picture, or None if that cannot be told."""
    is_list = hasattr(field.type, "value_type")
    held = field.type.value_type if is_list else field.type
    if pa.types.is_nested(held) and not (pa.types.is_struct(held) and held.get_field_index("bytes") >= 0):
        return None
    if '"Video"' in feature:
        return "video"
    if '"Audio"' in feature or ('"Image"' in feature and not is_list):
        return "harmless"
    batches = islice(table.iter_batches(1, columns=[field.name], use_threads=False), PROBES)
    cells = filter(None, (batch[0][0].as_py() for batch in batches))
    values = (value for cell in cells for value in (cell if is_list else [cell]))
    head = next(filter(None, map(_content, values)), b"")[:HEAD_BYTES]
    return "video" if names.VIDEO_SIGNATURE.match(head) else None


def _items(table: Any, column: str) -> list[list[int | None]]:
    """For each row, the places of its videos. Their paths tell that, with no need to read their bytes."""
    leaves = [table.schema.column(at).path for at in range(len(table.schema))]
    paths = [leaf for leaf in leaves if leaf.startswith(f"{column}.") and leaf.endswith(".path")]
    if not paths and column in leaves:
        return [[None]] * table.metadata.num_rows
    batches = table.iter_batches(PROBES, columns=paths or [column], use_threads=False)
    cells = (cell for batch in batches for cell in batch[0].to_pylist())
    return [list(range(len(cell))) if isinstance(cell, list) else [None] * bool(cell) for cell in cells]


def _column(table: Any, role: str, source: Source, features: dict[str, Any]) -> list[str | None]:
    """Each row's label, split or group. Empty if no column gives it."""
    wanted = [given] if (given := named_columns(source.options).get(role)) else USUAL_COLUMNS[role]
    spelled = {name.lower(): name for name in table.schema_arrow.names}
    name = next((spelled[want.lower()] for want in wanted if want.lower() in spelled), None)
    if name is None:
        return []
    classes = dict(enumerate(value_at(features.get(name), "names") or ()))
    values = table.read([name], use_threads=False)[0].to_pylist()
    return [None if v is None else str(classes.get(v, v) if isinstance(v, int) else v) for v in values]
