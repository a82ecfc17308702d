"""Makes tables of the annotation files that are not plain ones: nested JSON, Parquet, and bare columns."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lineage_audit.datasets import parquet
from lineage_audit.errors import AuditError
from lineage_audit.tables import (
    BYTE_ORDER_MARK,
    JSON_LINES,
    MAX_COLUMNS,
    SEPARATORS,
    Row,
    Table,
    column_key,
    parse_json,
    read_lines,
)

Trail = tuple[str | int, ...]
"""The keys and positions that lead to a record in its document."""


class Records(NamedTuple):
    table: Table
    without: Callable[[Iterable[Row]], str | bytes]
    """The file as it would be without these rows."""


def by_position(path: Path) -> Records:
    """For a list with no header. Its columns are named 1, 2 and so on."""
    table = read_lines(path)
    table.rows = [row for row in table.rows if not row["line"].startswith("#")]
    lines = [row["line"] for row in table.rows]
    marks = [mark for mark in SEPARATORS if all(mark in line.partition("##")[0] for line in lines)]
    for row, line in zip(table.rows, lines, strict=True):
        cells = next(csv.reader([line], delimiter=marks[0])) if marks else re.split(r"\s*##\s*|\s+", line)
        row.cells = cells[:MAX_COLUMNS]
    table.columns = [str(at + 1) for at in range(max((len(row.cells) for row in table.rows), default=0))]
    table.positions = {name: at for at, name in enumerate(table.columns)}
    table.separator = marks[0] if marks else ""
    return Records(table, table.without)


def from_parquet(path: Path, dotted: Iterable[str]) -> Records:
    stored = parquet.read_whole(path)
    entries = stored.to_pylist()
    for name in (name for name in stored.column_names if name.endswith("file_names")):
        for entry in entries:  # A table's cells are text, and other lists are left out of it.
            entry[name] = entry[name] and json.dumps(entry[name])
    table = _table(path, entries, dotted)

    def without(rows: Iterable[Row]) -> bytes:
        import pyarrow.parquet

        dropped, file = {row.line for row in rows}, io.BytesIO()
        kept = pyarrow.array([line not in dropped for line in range(1, len(stored) + 1)], pyarrow.bool_())
        pyarrow.parquet.write_table(stored.filter(kept), file)
        return file.getvalue()

    return Records(table, without)


def from_json(path: Path, where: str, dotted: Iterable[str], naming: str) -> Records:
    """`where` leads to the records, as `database.*.annotations` does. The column `naming` names clips."""
    lines = read_lines(path)
    if JSON_LINES.search(lines.text):
        entries = (parse_json(row["line"], path, row.line) for row in lines.rows)
        table = _table(path, (entry if isinstance(entry, dict) else {} for entry in entries), dotted)
        return Records(table, lambda rows: lines.without(lines.rows[row.line - 1] for row in rows))
    document = parse_json(lines.text.removeprefix(BYTE_ORDER_MARK), path)
    found: list[tuple[Trail, dict[str, Any]]] = []
    for choice in where.split("|"):
        found = found or list(_walk(document, [*choice.split("."), "*"] if choice else ["*"], (), {}))
    if not found:
        keys = ", ".join(list(document)[:20])[:200] if isinstance(document, dict) else "a list"
        raise AuditError(
            f"{path}: there are no records at {where} (at the top is: {keys}); correct --columns"
        )
    table = _table(path, (record for _, record in found), dotted)

    def without(rows: Iterable[Row]) -> str:
        dropped, edited = {row.line - 1 for row in rows}, json.loads(json.dumps(document))
        for at in sorted(dropped, reverse=True):
            *steps, last = found[at][0]
            del _follow(edited, steps)[last]
        # Other lists may describe the same clips, as MSR-VTT's captions do.
        gone = {str(found[at][1].get(naming)) for at in dropped if naming in found[at][1]}
        holders = {trail[0] for trail, _ in found}
        for key, others in edited.items() if gone and isinstance(edited, dict) else ():
            if key not in holders and isinstance(others, list):
                edited[key] = [o for o in others if not (isinstance(o, dict) and str(o.get(naming)) in gone)]
        return json.dumps(edited) + "\n"

    return Records(table, without)


def _walk(node: Any, steps: list[str], trail: Trail, around: dict[str, Any]) -> Iterator[tuple[Trail, dict]]:
    """A record has its own fields, those of the objects around it, and the `key` that it is stored under."""
    if not steps:
        yield trail, around | (node if isinstance(node, dict) else {"value": node})
    elif steps[0] == "*" and isinstance(node, dict):
        for key, inner in node.items():
            yield from _walk(inner, steps[1:], (*trail, key), around | {"key": key})
    elif steps[0] == "*" and isinstance(node, list):
        for at, inner in enumerate(node):
            yield from _walk(inner, steps[1:], (*trail, at), around)
    elif isinstance(node, dict) and steps[0] in node:
        plain = {key: value for key, value in node.items() if not isinstance(value, dict | list)}
        yield from _walk(node[steps[0]], steps[1:], (*trail, steps[0]), around | plain)


def _follow(node: Any, steps: Iterable[str | int]) -> Any:
    """None where the steps lead nowhere."""
    try:
        for step in steps:
            node = node[int(step) if isinstance(node, list) else step]
    except (KeyError, IndexError, TypeError, ValueError):
        return None
    return node


def _table(path: Path, records: Iterable[dict[str, Any]], dotted: Iterable[str]) -> Table:
    """`dotted` are further columns, such as `segment.0`, that lie inside the records' fields."""
    table, inside = Table(path, "", unit="entry"), [name for name in dotted if "." in name]
    for line, record in enumerate(records, 1):
        values = {name: value for name in inside if (value := _follow(record, name.split("."))) is not None}
        cells = {
            table.positions.setdefault(column_key(name), len(table.positions)): str(value)
            for name, value in (record | values).items()
            if value is not None and not isinstance(value, dict | list | bytes)
        }
        if len(table.positions) > MAX_COLUMNS:
            raise AuditError(
                f"{path}: more than {MAX_COLUMNS} different keys; name the records with --columns"
            )
        table.rows.append(Row(table, line, [cells.get(at, "") for at in range(len(table.positions))]))
    table.columns = list(table.positions)
    return table
