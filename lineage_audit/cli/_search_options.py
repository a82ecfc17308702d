"""The options of the commands that search a labelled split."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._dataset_options import dataset_options

SPLIT = click.Path(exists=True, file_okay=False, path_type=Path)
OPTIONS: list[Callable[..., Any]] = [
    click.option(
        "--false-removal-rate",
        default=0.01,
        metavar="SHARE",
        help="The share of independent test clips that may be flagged by mistake.",
    ),
    click.option("--detectors", metavar="A,B", help="As for scan.  [default: all]"),
    click.option(
        "--cache", type=click.Path(path_type=Path), help="As for scan.  [default: your cache folder]"
    ),
    click.option("--workers", type=click.IntRange(1, 1024), help="Processes to use.  [default: one a core]"),
    dataset_options,
]


def search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Leaves the library's defaults in place for what the user left out."""
    return {name: value for name, value in options.items() if value is not None}
