"""Reads every table or list that a user gives to any command, as people really save them.

    table = read_table("scores.csv", required=[("test", "clip"), "score"])
    scores = {row["test"]: row.number("score") for row in table.rows}

CSV (commas, semicolons or tabs), JSON and JSON Lines are told apart by their content. Every cell is
text. Column names are compared in lower case, with spaces and hyphens as underscores.
"""

from __future__ import annotations

import csv
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from lineage_audit.errors import AuditError

# Ten times a list of three million clips. A larger file is some other kind of file.
MAX_BYTES = 2 * 1024**3
# How many lines of title or comment may stand above the header.
MAX_TITLE_LINES = 50
# Rows are stored at full width, so JSON whose keys never repeat would cost the square of its length.
MAX_COLUMNS = 2000
SEPARATORS = "\t;,"  # A table of one column takes the first, so that its commas stay in its cells.
BYTE_ORDER_MARK = "\ufeff"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
JSON_START = re.compile(r'\s*(\[\s*[\[{"\]]|\{\s*["}])')
# In JSON Lines an object ends one line and another starts the next, which no JSON document has.
JSON_LINES = re.compile(r"\}[ \t]*[\r\n]\s*\{")
WRAPPED = re.compile(r'\ufeff?(```|(//|#).*\s+[\[{]\s*[{"])')
GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
"""Numbers with thousands separators, by their decimal mark."""

Column = str | tuple[str, ...]
"""A column's name, or the names that it may go by. Rows answer to the first."""


class MissingColumnsError(AuditError):
    """The file is readable, but has no header with the required columns."""


@dataclass(slots=True, eq=False)
class Row:
    table: Table = field(repr=False)
    line: int
    """Where the row starts, from 1. In a JSON document, which entry it is."""
    cells: Sequence[str]
    height: int = 1
    """How many lines it takes up."""

    def __getitem__(self, column: str) -> str:
        """The cell without surrounding spaces, or "" if the row or the table lacks it."""
        position = self.table.positions.get(column, len(self.cells))
        return self.cells[position].strip() if position < len(self.cells) else ""

    def number(self, column: str) -> float:
        """The cell as a finite number, written with a decimal point or a decimal comma."""
        text = self[column]
        if not text.isascii() or " " in text:
            text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
            text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", text)  # 1 200,5
        marks = _decimal_marks(text)
        if len(marks) > 1:
            marks = self.table.decimal_marks(column)
        if len(marks) > 1:
            raise self.error(f"{column} is '{text}', which reads two ways; use a decimal point and no comma")
        mark = "," if marks == {","} else "."
        if GROUPED[mark].fullmatch(text):
            text = text.replace("," if mark == "." else ".", "")
        try:
            value = float(text.replace(mark, "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} should be a number, but is {repr(self[column]) if text else 'empty'}")
        return value

    def error(self, problem: str) -> AuditError:
        """An error to raise, which names the file and the line."""
        return AuditError(f"{self.table.path}, {self.table.unit} {self.line}: {problem}")


@dataclass(eq=False)
class Table:
    path: Path
    text: str = field(repr=False)
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list, repr=False)
    positions: dict[str, int] = field(default_factory=dict, repr=False)
    unit: str = "line"
    separator: str = ""
    _marks: dict[str, set[str]] = field(default_factory=dict, repr=False)

    def __contains__(self, column: str) -> bool:
        return column in self.positions

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has."""
        return next((name for name in names if name in self.positions), None)

    def decimal_marks(self, column: str) -> set[str]:
        """What the column's other cells say about a number such as 1,234. Both marks if they say nothing."""
        if column not in self._marks:
            cells = [row[column] for row in self.rows]
            shown = {mark for cell in cells if len(marks := _decimal_marks(cell)) == 1 for mark in marks}
            if not shown and not any("," in cell for cell in cells):
                shown = {"."}
            elif not shown and self.separator == ";":
                shown = {","}  # Spreadsheets use semicolons where the comma is the decimal mark.
            self._marks[column] = shown or {".", ","}
        return self._marks[column]

    def without(self, rows: Iterable[Row]) -> str:
        """The file's text less these rows, with its title, header and formatting."""
        dropped = {line for row in rows for line in range(row.line, row.line + row.height)}
        mark = BYTE_ORDER_MARK if self.text.startswith(BYTE_ORDER_MARK) else ""
        if self.unit == "line":
            return mark + "".join(line for at, line in enumerate(_lines(self.text), 1) if at not in dropped)
        document = json.loads(self.text.removeprefix(mark))
        entries = _entries(document)
        keys = list(entries) if isinstance(entries, dict) else range(len(entries))
        for line in sorted(dropped, reverse=True):
            del entries[keys[line - 1]]
        indent = re.search(r"\n([ \t]*)\S", self.text)
        return (
            mark + json.dumps(document, indent=indent and indent[1], ensure_ascii=self.text.isascii()) + "\n"
        )


def _path(path: str | Path) -> Path:
    """A path that is not on a local disk must stay as it is."""
    return Path(path) if isinstance(path, str) else path


def read_table(path: str | Path, required: Sequence[Column] = ()) -> Table:
    """Read a table that has the `required` columns, leaving out its empty rows.

    JSON may be a list of objects, or an object that holds one such list. It may also be a list of values
    or an object of `name: value` or `name: {...}`; names and values then fill the required columns in order.
    """
    table = Table(_path(path), read_text(path))
    if WRAPPED.match(table.text):
        raise AuditError(f"{path}, line 1: remove the comment or code fence around the data")
    wanted = [(column,) if isinstance(column, str) else column for column in required]
    if JSON_START.match(table.text.removeprefix(BYTE_ORDER_MARK)):
        _fill_from_json(table, wanted)
    else:
        _fill_from_csv(table, wanted)
    for names in wanted:
        found = table.find(*map(column_key, names))
        if found is None and (table.rows or table.columns):
            has = ", ".join(table.columns[:20])[:200]
            raise MissingColumnsError(f"{path}: no column is named {' or '.join(names)} (found: {has})")
        table.positions[names[0]] = table.positions[found] if found else len(table.positions)
    return table


def read_lines(path: str | Path) -> Table:
    """Read a list that has no header. Each line that is not empty is a row, with the one column `line`."""
    table = Table(_path(path), read_text(path), ["line"], positions={"line": 0})
    lines = enumerate(_lines(table.text), 1)
    table.rows = [Row(table, at, (line,)) for at, line in lines if line.strip(f"{SEPARATORS} \xa0\r\n")]
    return table


def read_json(path: str | Path) -> Any:
    """Read a JSON document that is not a table."""
    return parse_json(read_text(path).removeprefix(BYTE_ORDER_MARK), path)


def read_text(path: str | Path) -> str:
    """Read UTF-8. Other bytes are kept as file names keep them, so that a list can name any file."""
    try:
        if _path(path).stat().st_size > MAX_BYTES:
            raise AuditError(f"{path}: larger than the {MAX_BYTES // 1024**3} GB that a table may be")
        text = _path(path).read_bytes().decode("utf-8", "surrogateescape")
    except OSError as error:
        raise AuditError(f"{path}: {error.strerror}") from error
    if "\0" in text:
        raise AuditError(f"{path}: not UTF-8 text; save it as UTF-8 CSV or JSON")
    return text


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lstrip("#").strip()).casefold()


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in LINE.finditer(text, int(text.startswith(BYTE_ORDER_MARK))))


def _decimal_marks(text: str) -> set[str]:
    """The decimal marks under which `text` is a number, where that matters."""
    if "," not in text and "." not in text:
        return set()
    plain = {mark for mark, other in (".,", ",.") if other not in text and text.count(mark) == 1}
    return plain | {mark for mark, pattern in GROUPED.items() if pattern.fullmatch(text)}


def _find_header(table: Table, wanted: list[tuple[str, ...]]) -> tuple[int, str, list[str]]:
    """The line, separator and names of the row that has most of the wanted columns, and then most columns."""
    candidates = []
    for at, line in zip(range(1, MAX_TITLE_LINES + 2), _lines(table.text), strict=False):
        for separator in SEPARATORS:
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            )
            names = [column_key(cell) for cell in cells]
            while names and not names[-1]:
                names.pop()
            found = sum(any(column_key(name) in names for name in choices) for choices in wanted)
            if line.strip(f"{SEPARATORS} \r\n"):
                candidates.append(((found, len(names) if found else len(names) > 1), at, separator, names))
    if not candidates:
        raise AuditError(f"{table.path}: the file is empty")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _fill_from_csv(table: Table, wanted: list[tuple[str, ...]]) -> None:
    header_line, table.separator, table.columns = _find_header(table, wanted)
    table.positions = {name: position for position, name in enumerate(table.columns) if name}
    if not all(table.find(*map(column_key, names)) for names in wanted):
        return
    for name, position in table.positions.items():
        if table.columns.index(name) != position:
            raise AuditError(f"{table.path}, line {header_line}: two columns are named {name}")
    lines = _lines(table.text)
    for _ in range(header_line):
        next(lines)
    reader = csv.reader(lines, delimiter=table.separator, skipinitialspace=True, strict=True)
    width, start = len(table.columns), header_line + 1
    try:
        for cells in reader:
            row = Row(table, start, cells, header_line + reader.line_num + 1 - start)
            start += row.height
            if len(cells) > width and "".join(cells[width:]).strip():
                raise row.error(
                    f"{len(cells)} cells under {width} columns; quote cells that hold {table.separator!r}"
                )
            if "".join(cells).strip():
                table.rows.append(row)
    except csv.Error as error:
        raise AuditError(f"{table.path}, line {start}: {error}; check the quotes") from error


def parse_json(text: str, path: str | Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise AuditError(
            f"{path}, line {first_line + error.lineno - 1}: invalid JSON: {error.msg}"
        ) from error
    except (RecursionError, ValueError) as error:
        raise AuditError(f"{path}: the JSON is nested too deeply, or holds too long a number") from error


def _entries(document: Any) -> Any:
    """The list or object whose items are the rows."""
    if isinstance(document, dict):
        lists = [v for v in document.values() if isinstance(v, list) and all(isinstance(e, dict) for e in v)]
        if len(lists := [entries for entries in lists if entries] or lists) == 1:
            return lists[0]
    return document


def _json_records(table: Table, wanted: list[tuple[str, ...]]) -> Iterator[tuple[int, Any]]:
    text = table.text.removeprefix(BYTE_ORDER_MARK)
    if JSON_LINES.search(text) and text.lstrip().startswith("{"):
        lines = enumerate(_lines(text), 1)
        yield from ((at, parse_json(line.rstrip(), table.path, at)) for at, line in lines if line.strip())
        return
    document = parse_json(text, table.path)
    entries = _entries(document)
    if isinstance(document, dict):
        keys = set(map(column_key, document))
        if any(column_key(name) in keys for names in wanted[:1] for name in names) and entries is document:
            yield 1, document  # JSON Lines with one line.
            return
    table.unit = "entry"
    first, second = [*(names[0] for names in wanted), "name", "value"][:2]
    if isinstance(entries, list):
        records = (entry if isinstance(entry, dict) else {first: entry} for entry in entries)
    else:
        records = ({first: k, **(v if isinstance(v, dict) else {second: v})} for k, v in entries.items())
    yield from enumerate(records, 1)


def _fill_from_json(table: Table, wanted: list[tuple[str, ...]]) -> None:
    positions = table.positions
    for line, record in _json_records(table, wanted):
        row = Row(table, line, ())
        if not isinstance(record, dict):
            raise row.error("expected a JSON object")
        cells = {
            positions.setdefault(column_key(key), len(positions)): value for key, value in record.items()
        }
        if len(positions) > MAX_COLUMNS:
            raise row.error(f"more than {MAX_COLUMNS} different keys; each entry should have the same ones")
        row.cells = [_json_cell(cells.get(position)) for position in range(len(positions))]
        if any(row.cells):
            table.rows.append(row)
    table.columns = list(positions)
    table._marks = {name: {"."} for name in positions}


def _json_cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
