"""Hugging Face video folders whose `metadata.csv`, `.jsonl` or `.parquet` names the files."""

import ast
import json
import posixpath
from collections.abc import Iterator
from pathlib import Path

from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.datasets.lists.annotations import Columns, named_columns
from lineage_audit.datasets.lists.records import Records, from_parquet
from lineage_audit.datasets.names import HARMLESS_SUFFIXES, label_of, suffix_of
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.places.path import is_file
from lineage_audit.datasets.source import Source
from lineage_audit.errors import AuditError
from lineage_audit.tables import MissingColumnsError, Row, read_table

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def read(source: Source) -> Dataset | None:
    name = next((name for name in METADATA if (source.path / name).is_file()), METADATA[0])
    part = source.part()
    try:
        table, without = _read_metadata(source.path / name)
    except AuditError as error:
        part.notes.append(f"{error}. The videos in its folder are read without it")
        return part
    columns = [column for column in table.columns if column.endswith(("file_name", "file_names"))]
    if not columns:
        return None
    named = {
        role: name
        for role, name in named_columns(source.options).items()
        if role in ("label", "group", "split")
    }
    label, group, split = map(
        Columns(table, named | {"path": columns[0]}, named).column, ("label", "group", "split")
    )
    rows: dict[str, list[Row]] = {}
    for row in table.rows:
        files = {camera: posixpath.normpath(file.replace("\\", "/")) for camera, file in _files(row, columns)}
        files = {camera: file for camera, file in files.items() if suffix_of(file) not in HARMLESS_SUFFIXES}
        if not files:
            continue
        id_ = source.id_of(next(iter(files.values())))
        rows.setdefault(id_, []).append(row)
        if split and row[split]:
            part.splits.setdefault(row[split], set()).add(id_)
        if len(rows[id_]) > 1:  # Any other files of this row are left to the walk.
            continue
        if any(file.startswith(("/", "../")) for file in files.values()):
            part.unreadable[id_] = f"{name} names a file outside its folder, which is not opened"
        elif not any(is_file(source.path / file) for file in files.values()):
            part.unreadable[id_] = f"{name} lists it on line {row.line}, but the file is missing"
        else:
            views = tuple(VideoFile(source.path / file, camera) for camera, file in files.items())
            part.covered.update(place_of(view.path) for view in views)
            part.clips.append(
                Clip(id_, views, row[label] if label else label_of(id_), group=row[group] if group else None)
            )
    if not rows:
        return None
    if name.endswith(".parquet"):  # Unlike text, it is not known to be harmless.
        part.covered.add(place_of(source.path / name))
    part.keep_lists[source.id_of(name)] = lambda ids: without(
        row for id_, its_rows in rows.items() if id_ not in ids for row in its_rows
    )
    return part


def _files(row: Row, columns: list[str]) -> Iterator[tuple[str, str]]:
    """Each camera and its file. A `file_names` cell is a list, in JSON or as pandas writes one."""
    for column in columns:
        camera, cell = column.rpartition("file_name")[0].rstrip("_"), row[column]
        if not (column.endswith("s") and cell.startswith("[")):
            yield from [(camera, cell)] if cell else []
            continue
        try:
            files = json.loads(cell) if cell.startswith('["') else ast.literal_eval(cell)
        except (ValueError, SyntaxError, MemoryError, RecursionError) as error:
            raise row.error(f'{column} should be a list such as ["a.mp4", "b.mp4"]') from error
        yield from ((f"{camera}{at}", str(file)) for at, file in enumerate(files) if file)


def _read_metadata(path: Path) -> Records:
    if path.suffix == ".parquet":
        return from_parquet(path, ())
    try:
        table = read_table(path, [("file_name", "file_names")])
    except MissingColumnsError:  # Several videos a row have columns such as `left_file_name`.
        table = read_table(path)
    return Records(table, table.without)
