"""The options that say how a dataset is read, for every command that takes one."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

OPTIONS = {
    "root": click.option(
        "--root",
        type=click.Path(exists=True, path_type=Path),
        help="What the entries of a list are relative to, if not the list's own folder.",
    ),
    "time_axis": click.option(
        "--time-axis", type=int, metavar="AXIS", help="Which axis of an array is time, from 0."
    ),
    "frame_rate": click.option(
        "--frame-rate", type=float, metavar="FPS", help="Frames a second of arrays and folders of frames."
    ),
    "fold": click.option(
        "--fold", type=int, default=1, help="Which fold to take from a folder of numbered split lists."
    ),
    "ignore": click.option(
        "--ignore",
        multiple=True,
        metavar="GLOB",
        help="Files, folders or clips to leave out, such as '*.pkl'. May be repeated.",
    ),
    "list_form": click.option(
        "--list-form",
        type=click.Choice(["first-last", "offset-count", "count"]),
        help="What the numbers after each name in a list of frame folders mean.",
    ),
    "group": click.option(
        "--group",
        metavar="PATTERN",
        help="A regular expression whose first capture in a clip's id names its group, or 'none'.",
    ),
    "group_column": click.option(
        "--group-column", metavar="NAME", help="The column of a list that names each clip's group."
    ),
}


def dataset_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which receives them as one argument, `read_options: ReadOptions`."""

    @functools.wraps(command)
    def with_read_options(*args: Any, **values: Any) -> Any:
        from lineage_audit.datasets import ReadOptions

        read_options = ReadOptions(**{name: values.pop(name) for name in OPTIONS})
        return command(*args, read_options=read_options, **values)

    decorated: Callable[..., Any] = with_read_options
    for option in reversed(OPTIONS.values()):
        decorated = option(decorated)
    return decorated
