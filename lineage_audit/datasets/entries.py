"""Reads what a split list says, without looking at the disk."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.layouts import CONTAINER_SUFFIXES
from lineage_audit.datasets.names import VIDEO_SUFFIXES, suffix_of
from lineage_audit.datasets.options import ReadOptions
from lineage_audit.errors import AuditError
from lineage_audit.tables import (
    JSON_START,
    MissingColumnsError,
    Row,
    Table,
    column_key,
    read_lines,
    read_table,
)

PATH_COLUMNS = (
    *("path", "video_path", "file_path", "filepath", "clip_path", "file_name", "filename", "video_file"),
    *(
        "file",
        "video",
        "clip",
        "frame_dir",
        "youtube_id",
        "video_name",
        "video_id",
        "videoid",
        "clip_id",
        "id",
    ),
)
START_COLUMNS = ("start", "start_time", "time_start", "start_sec", "start_seconds", "start_s", "start_(s)")
END_COLUMNS = ("end", "end_time", "time_end", "end_sec", "end_seconds", "end_s", "end_(s)", "stop")
LABEL_COLUMNS = ("template", "label", "class", "category")  # Something-Something's class is its template.
SPLIT_COLUMNS = ("split", "subset")
CLIP_SUFFIXES = VIDEO_SUFFIXES | CONTAINER_SUFFIXES
# A path may hold spaces, so it ends at the last suffix, or else before the numbers that end the line.
TO_SUFFIX = re.compile(rf"(.*(?:{'|'.join(map(re.escape, CLIP_SUFFIXES))}))(?:[\s,;]+(.*))?", re.IGNORECASE)
QUOTED = re.compile(r'"([^"]+)"(?:[\s,;]+(.*))?')
FIELD_SEPARATOR = re.compile(r"[\s,;]+")
CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)")
# No file system takes a longer path.
MAX_LINE = 4096
ENDLESS = 2**62
HMDB_NAME = re.compile(r".*_test_split(\d)\.txt", re.IGNORECASE)
HMDB_SPLITS = {"0": "unused", "1": "train", "2": "test"}


class Entry(NamedTuple):
    row: Row
    name: str
    label: str | None = None
    split: str | None = None
    span: Span | None = None
    frames: range | None = None
    """Frame numbers: those in a folder's file names, or a video's from 0."""
    numbers: tuple[int, ...] = ()
    """What stands between a line's name and its last label. The folders, or the user, say what it means."""
    group: str | None = None


def read_entries(path: Path, options: ReadOptions) -> tuple[Table, list[Entry], list[str]]:
    """The list, what each of its rows names, and notes for the user."""
    try:
        table = read_table(path, [PATH_COLUMNS])
        # A line such as `a.mp4,video` is no header.
        if not any(suffix_of(column) in CLIP_SUFFIXES for column in table.columns):
            return table, *_from_columns(table, options)
    except MissingColumnsError:
        table = read_lines(path)
        if JSON_START.match(table.text.lstrip("\ufeff")):
            raise
        return table, *_from_lines(table, options)
    table = read_lines(path)
    return table, *_from_lines(table, options)


def _from_columns(table: Table, options: ReadOptions) -> tuple[list[Entry], list[str]]:
    start, end = table.find(*START_COLUMNS), table.find(*END_COLUMNS)
    label, split = table.find(*LABEL_COLUMNS) or "", table.find(*SPLIT_COLUMNS) or ""
    first, last = table.find("start_frame"), table.find("end_frame", "stop_frame")
    kinetics = table.positions["path"] == table.positions.get("youtube_id")
    group = group_column(table, options)
    entries = []
    for row in table.rows:
        name, span, frames = row["path"], None, None
        if not name:
            raise row.error("the path is empty")
        if (start and row[start]) or (end and row[end]):
            span = Span(_seconds(row, start, 0), _seconds(row, end, math.inf))
            if not 0 <= span.start < span.end:
                raise row.error(f"the clip starts at {span.start:g} s and ends at {span.end:g} s")
        if kinetics and start and end:  # Its files are already cut to the span.
            name, span = f"{name}_{int(row.number(start)):06d}_{int(row.number(end)):06d}", None
        if (first and row[first]) or (last and row[last]):
            stop = int(row.number(last)) + 1 if last and row[last] else ENDLESS
            frames = range(int(row.number(first)) if first and row[first] else 0, stop)
            if not 0 <= frames.start < frames.stop:
                raise row.error(f"the clip starts at frame {frames.start} and ends at frame {stop - 1}")
        entries.append(
            Entry(
                row,
                name,
                row[label] or None,
                row[split] or None,
                span,
                frames,
                group=row[group] if group else None,
            )
        )
    unused = [column for column in table.columns if column.startswith(("start", "begin"))]
    notes = []
    if unused and not (start or first):
        notes.append(f"{unused[0]} is not used to cut videos; columns named start and end, in seconds, are")
    return entries, notes


def group_column(table: Table, options: ReadOptions) -> str:
    """Empty unless the user has named one."""
    if not options.group_column:
        return ""
    if found := table.find(column_key(options.group_column)):
        return found
    raise AuditError(
        f"{table.path}: no column is named {options.group_column} (found: {', '.join(table.columns)})"
    )


def _seconds(row: Row, column: str | None, default: float) -> float:
    if not column or not row[column]:
        return default
    if clock := CLOCK.fullmatch(row[column]):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    return row.number(column)


def _from_lines(table: Table, options: ReadOptions) -> tuple[list[Entry], list[str]]:
    lines = [(row, *_split_line(row)) for row in table.rows]
    lines = [(row, name, fields) for row, name, fields in lines if not _is_comment(name)]
    notes = []
    files = [suffix_of(name) in CLIP_SUFFIXES for _, name, _ in lines]
    title = files.index(True) if True in files else 0
    # Lines above a list of files are a title, unless one of them is the path of a folder.
    if title and all(files[title:]) and not any("/" in n and " " not in n for _, n, _ in lines[:title]):
        notes.append(f"'{lines[0][0]['line']}' is taken for a title, not a clip")
        lines = lines[title:]
    if _is_hmdb(table.path, lines):
        label = table.path.name[: -len("_test_split1.txt")] if HMDB_NAME.fullmatch(table.path.name) else None
        return [Entry(row, name, label, HMDB_SPLITS[fields[0]]) for row, name, fields in lines], notes
    entries = []
    for row, name, fields in lines:
        counts = len(fields) > 1 and all(field.isdecimal() and len(field) < 19 for field in fields[:-1])
        numbers = tuple(map(int, fields[:-1])) if counts else ()
        entries.append(Entry(row, name, fields[-1] if fields else None, numbers=numbers))
    numbered = any(len(fields) > 1 and suffix_of(name) in VIDEO_SUFFIXES for _, name, fields in lines)
    if numbered and not options.list_form:
        notes.append(
            "whole videos are read; if the numbers are frames, pass --list-form, or if times, --columns"
        )
    return entries, notes


def _is_comment(name: str) -> bool:
    return name.startswith("# ") or (name.startswith("#") and suffix_of(name) not in CLIP_SUFFIXES)


def _split_line(row: Row) -> tuple[str, list[str]]:
    line = row["line"].rstrip(",;\t ")
    if len(line) > MAX_LINE:
        raise row.error(f"the line is longer than {MAX_LINE} characters; is this a list of clips?")
    if match := QUOTED.fullmatch(line) or TO_SUFFIX.fullmatch(line):
        return match[1], [field.strip('"') for field in FIELD_SEPARATOR.split(match[2])] if match[2] else []
    pieces = re.split(r"([\s,;]+)", line)
    fields: list[str] = []
    while len(pieces) > 1 and pieces[-1].lstrip("-").isdecimal():
        fields.insert(0, pieces[-1])
        del pieces[-2:]
    return "".join(pieces), fields


def _is_hmdb(path: Path, lines: list[tuple[Row, str, list[str]]]) -> bool:
    if not all(len(fields) == 1 and fields[0] in HMDB_SPLITS for _, _, fields in lines):
        return False
    # Under another name, it takes bare AVI names and both codes to tell it from a list with three classes.
    bare = all(suffix_of(name) == ".avi" and "/" not in name for _, name, _ in lines)
    return bool(HMDB_NAME.fullmatch(path.name)) or (bare and {"1", "2"} <= {line[2][0] for line in lines})
