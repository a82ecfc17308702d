"""What a list says of one clip, and how a list that is only lines says it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.layouts import CONTAINER_SUFFIXES
from lineage_audit.datasets.names import VIDEO_SUFFIXES, suffix_of
from lineage_audit.datasets.options import ReadOptions
from lineage_audit.tables import Row, Table

CLIP_SUFFIXES = VIDEO_SUFFIXES | CONTAINER_SUFFIXES
# A path may hold spaces, so it ends at the last suffix, or else before the numbers that end the line.
TO_SUFFIX = re.compile(rf"(.*(?:{'|'.join(map(re.escape, CLIP_SUFFIXES))}))(?:[\s,;]+(.*))?", re.IGNORECASE)
QUOTED = re.compile(r'"([^"]+)"(?:[\s,;]+(.*))?')
FIELD_SEPARATOR = re.compile(r"[\s,;]+")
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
    others: tuple[str, ...] = ()
    """Further names that its file may have."""
    cut: bool = False
    """Whether a file of its first name is already cut to its span."""
    fault: str | None = None
    """Why it names no clip."""


def from_lines(table: Table, options: ReadOptions) -> tuple[list[Entry], list[str]]:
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
