"""Prints the tables and findings of a study or of `impact`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lineage_audit.measures.results import Table

# In a pipe or a log no figure should be folded, however wide its table.
UNFOLDED_WIDTH = 1000


def show(tables: Sequence[Table], findings: Sequence[str]) -> None:
    from rich import box, table
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = UNFOLDED_WIDTH
    for each in tables:
        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(each.columns):
            grid.add_column(name, justify="right" if index else "left", overflow="fold")
        for row in each.rows:
            grid.add_row(*row)
        console.print(each.title, style="bold")
        console.print(grid, "")
    for finding in findings:
        console.print(finding)
