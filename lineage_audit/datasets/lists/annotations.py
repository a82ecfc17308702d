"""Reads what a list or an annotation file says of its clips, without looking for them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from pathlib import Path

from lineage_audit.datasets import parquet
from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.lists import records
from lineage_audit.datasets.lists.columns import NO_PRESET, USUAL, columns_of, parse_columns, recognise
from lineage_audit.datasets.lists.entries import CLIP_SUFFIXES, ENDLESS, Entry, from_lines
from lineage_audit.datasets.lists.records import Records
from lineage_audit.datasets.names import suffix_of
from lineage_audit.datasets.options import ReadOptions
from lineage_audit.errors import AuditError, UnreadableClipError
from lineage_audit.tables import (
    JSON_START,
    MissingColumnsError,
    Row,
    Table,
    column_key,
    read_lines,
    read_table,
    read_text,
)

PLACEHOLDER = re.compile(r"\{([^{}:]+)(?::0?(\d)d)?\}")
CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)")
# What a record is called when it is a bare name, or has its name for a key.
UNNAMED = "|value|key"


def read_entries(path: Path, options: ReadOptions) -> tuple[Records, list[Entry], list[str]]:
    """The file, what each of its rows names, and notes for the user."""
    is_parquet = suffix_of(path.name) == ".parquet"
    try:
        text = ",".join(parquet.column_names(path)) if is_parquet else read_text(path)
        preset = options.preset or recognise(text) or NO_PRESET
        required = named_columns(options)
        named = columns_of(preset) | required
        if "path" in required and "cut" not in required:
            named.pop("cut", None)
        is_json = bool(JSON_START.match(text.removeprefix("\ufeff")))
        found = _records(path, named, is_parquet, is_json)
    except UnreadableClipError as error:
        raise AuditError(f"{path}: {error}") from error
    if found is None:
        if required:
            raise AuditError(f"{path}: it has no header; name its columns by position, as in path=1,label=2")
        table = read_lines(path)
        return Records(table, table.without), *from_lines(table, options)
    entries, notes = _from_columns(found.table, named, required)
    if preset != NO_PRESET and not options.preset:
        notes.insert(0, f"it is read with the preset {preset}; --preset or --columns says otherwise")
    return found, entries, notes


def named_columns(options: ReadOptions) -> dict[str, str]:
    """Those that the user has named."""
    return ({"group": options.group_column} if options.group_column else {}) | parse_columns(options.columns)


def _names_in(choices: str) -> list[str]:
    """The columns that `v_{key}|id` speaks of."""
    return [name for choice in choices.split("|") for name in _names_of(choice)]


def _names_of(choice: str) -> list[str]:
    return [match[1] for match in PLACEHOLDER.finditer(choice)] or [choice] * bool(choice)


def _records(path: Path, named: dict[str, str], is_parquet: bool, is_json: bool) -> Records | None:
    """None for a list that is only lines."""
    used = [name for role, choices in named.items() if role != "records" for name in _names_in(choices)]
    paths = _names_in(named.get("path") or USUAL["path"])
    if is_parquet:
        return records.from_parquet(path, used)
    if is_json and (named.get("records") or "key" in used or any("." in name for name in used)):
        return records.from_json(path, named.get("records", ""), used, paths[-1])
    if paths[0].isdecimal() and not is_json:
        return records.by_position(path)
    try:
        table = read_table(path, [tuple(map(column_key, paths))])
    except MissingColumnsError as error:
        if is_json or "path" in named:
            raise MissingColumnsError(f"{error}; name the records and the path with --columns") from error
        return None
    # A line such as `a.mp4,video` is no header.
    is_line = any(suffix_of(column) in CLIP_SUFFIXES for column in table.columns)
    return None if is_line else Records(table, table.without)


class Columns:
    """Which of a table's columns has each role. The user's must be there, and a preset's need not."""

    def __init__(self, table: Table, named: dict[str, str], required: dict[str, str]) -> None:
        self.choices: dict[str, list[str]] = {}
        usual = USUAL | {"path": USUAL["path"] + UNNAMED}
        for role, choices in (usual | named).items():
            present = [
                choice
                for choice in choices.split("|")
                if choice and all(column_key(name) in table for name in _names_of(choice))
            ]
            if role != "records" and table.rows and not present and (required.get(role) or role == "path"):
                has = ", ".join(table.columns[:20])[:200]
                wanted = named.get(role) or "path, or the like"
                raise MissingColumnsError(
                    f"{table.path}: no column is named {wanted} (found: {has}); correct --columns"
                )
            # Only a path that was named has choices for the disk to settle.
            self.choices[role] = present if role == "path" and role in named else present[:1]

    def column(self, role: str) -> str:
        """Empty if none has the role."""
        return column_key(self.choices[role][0]) if self.choices[role] else ""

    def texts(self, row: Row, role: str) -> list[str]:
        return [
            _fill(choice, row) if "{" in choice else row[column_key(choice)] for choice in self.choices[role]
        ]

    def text(self, row: Row, role: str) -> str | None:
        return (self.choices[role] and self.texts(row, role)[0]) or None


def _fill(template: str, row: Row) -> str:
    def value(match: re.Match[str]) -> str:
        column = column_key(match[1])
        return str(int(row.number(column))).zfill(int(match[2])) if match[2] else row[column]

    return PLACEHOLDER.sub(value, template)


def _from_columns(
    table: Table, named: dict[str, str], required: dict[str, str]
) -> tuple[list[Entry], list[str]]:
    columns = Columns(table, named, required)
    entries = list(map(_reader(columns), table.rows))
    faults = [entry.fault for entry in entries if entry.fault]
    if len(faults) > len(entries) / 2:  # A few such rows are slips, as in Charades-STA.
        raise AuditError(faults[0])
    unused = [column for column in table.columns if column.startswith(("start", "begin"))]
    if unused and not ("start" in named or columns.column("start") or columns.column("start_frame")):
        return entries, [
            f"{unused[0]} is not used to cut videos; to use it, pass --columns start=...,end=..."
        ]
    return entries, []


def _reader(columns: Columns) -> Callable[[Row], Entry]:
    start, end, first, last = map(columns.column, ("start", "end", "start_frame", "end_frame"))

    def read(row: Row) -> Entry:
        cut = columns.texts(row, "cut")
        name, *others = cut + columns.texts(row, "path")
        if not name:
            raise row.error("the path is empty")
        span = frames = fault = None
        if row[start] or row[end]:
            span = Span(_seconds(row, start, 0), _seconds(row, end, math.inf))
            if not 0 <= span.start < span.end:
                fault = f"the clip starts at {span.start:g} s and ends at {span.end:g} s"
        if row[first] or row[last]:
            stop = int(row.number(last)) + 1 if row[last] else ENDLESS
            frames = range(int(row.number(first)) if row[first] else 0, stop)
            if not 0 <= frames.start < frames.stop and not span:
                fault = f"the clip starts at frame {frames.start} and ends at frame {stop - 1}"
        label, split, group = (columns.text(row, role) for role in ("label", "split", "group"))
        fault = fault and str(row.error(fault))
        return Entry(row, name, label, split, span, frames, (), group, tuple(others), bool(cut), fault)

    return read


def _seconds(row: Row, column: str, default: float) -> float:
    if not row[column]:
        return default
    if clock := CLOCK.fullmatch(row[column]):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    return row.number(column)
