"""Hugging Face video folders whose `metadata.csv` or `metadata.jsonl` names the files."""

import os
import posixpath

from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.datasets.names import IMAGE_SUFFIXES, label_of, suffix_of
from lineage_audit.datasets.source import Source
from lineage_audit.errors import AuditError
from lineage_audit.tables import MissingColumnsError, Row, Table, read_table


def read(source: Source) -> Dataset | None:
    name = "metadata.csv" if (source.path / "metadata.csv").is_file() else "metadata.jsonl"
    part = source.part()
    try:
        table = _read_metadata(source, name)
    except AuditError as error:
        part.notes.append(f"{error}. The videos in its folder are read without it")
        return part
    columns = [column for column in table.columns if column.endswith("file_name")]
    label = table.find("label", "class", "category")
    rows: dict[str, list[Row]] = {}
    for row in table.rows:
        files = {
            column: posixpath.normpath(row[column].replace("\\", "/")) for column in columns if row[column]
        }
        files = {column: file for column, file in files.items() if suffix_of(file) not in IMAGE_SUFFIXES}
        if not files:
            continue
        id_ = source.id_of(next(iter(files.values())))
        rows.setdefault(id_, []).append(row)
        if len(rows[id_]) > 1:
            continue
        if any(file.startswith(("/", "../")) for file in files.values()):
            part.unreadable[id_] = f"{name} names a file outside its folder, which is not opened"
        elif not any(os.path.isfile(source.path / file) for file in files.values()):  # noqa: PTH113 - never raises
            part.unreadable[id_] = f"{name} lists it on line {row.line}, but the file is missing"
        else:
            views = tuple(
                VideoFile(source.path / file, key[: -len("_file_name")]) for key, file in files.items()
            )
            part.clips.append(Clip(id_, views, row[label] if label else label_of(id_)))
    if not rows:
        return None
    part.keep_lists[source.id_of(name)] = lambda ids: table.without(
        row for id_, group in rows.items() if id_ not in ids for row in group
    )
    return part


def _read_metadata(source: Source, name: str) -> Table:
    try:
        return read_table(source.path / name, ["file_name"])
    except MissingColumnsError:  # Several videos a row have columns such as `left_file_name`.
        return read_table(source.path / name)
