"""The options of the commands that fingerprint and search datasets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._dataset_options import dataset_options

SPLIT = click.Path(exists=True, file_okay=False, path_type=Path)


class Share(click.ParamType):
    """Written as 0.02 or as 2%."""

    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            return float(text[:-1].strip() + "e-2") if text.endswith("%") else float(text)
        except ValueError:
            self.fail(f"{value!r} is not a share, such as 0.02 or 2%", param, ctx)


def _together(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


search_options = _together(
    click.option(
        "--false-removal-rate",
        type=Share(),
        default=0.01,
        help="The share of independent test clips that may be flagged by mistake.",
    ),
    click.option(
        "--detectors",
        metavar="A,B",
        help="Any of exact, frame, temporal, motion, states and scene.  [default: all]",
    ),
)

judging_options = _together(
    search_options,
    click.option(
        "--calibration", type=click.Path(path_type=Path), help="A file in place of the shipped one."
    ),
    click.option(
        "--decisions", type=click.Path(path_type=Path), help="Honour the decisions exported from report.html."
    ),
    click.option(
        "--allow-shared-scenes",
        is_flag=True,
        help="Let a scene be on both sides, even where that gives class labels away.",
    ),
)

local_options = _together(
    click.option(
        "--cache",
        type=click.Path(path_type=Path),
        help="Folder for fingerprints.  [default: your cache folder]",
    ),
    click.option("--workers", type=click.IntRange(1, 1024), help="Processes to use.  [default: one a core]"),
    dataset_options,
)

run_options = _together(
    local_options,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers instead."),
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else."),
    click.option("-q", "--quiet", is_flag=True, help="Print no progress and no summary."),
)


def sides_of(datasets: tuple[str, ...]) -> tuple[Any, ...]:
    """`scan`'s train and test, from the datasets on a command line. The last of several is the test set."""
    return (list(datasets[:-1]), datasets[-1]) if len(datasets) > 2 else datasets


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Leaves the library's defaults in place for what the user left out."""
    return {name: value for name, value in options.items() if value is not None}
