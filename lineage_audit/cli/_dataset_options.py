"""The options that say how a dataset is read, for every command that takes one."""

import functools
import shlex
from collections.abc import Callable
from typing import Any

import click

OPTIONS = {
    "root": click.option(
        "--root",
        type=click.Path(),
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
    "columns": click.option(
        "--columns",
        default="",
        show_default=False,
        metavar="ROLE=NAME,...",
        help="An annotation file's records, and its columns for path, start, end, label, group and split.",
    ),
    "preset": click.option(
        "--preset",
        metavar="NAME",
        help="The columns of activitynet, charades-sta, epic-kitchens, kinetics, msr-vtt or video-mme.",
    ),
}
FOR = click.option(
    "--for",
    "each",
    nargs=2,
    multiple=True,
    metavar="DATASET 'OPTIONS'",
    help="Reading options for one dataset only, as in --for bridge/ '--frame-rate 5'. May be repeated.",
)


def _with_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(OPTIONS.values()):
        command = option(command)
    return command


def _values_for(dataset: str, text: str) -> dict[str, Any]:
    parser = click.command(add_help_option=False)(_with_options(lambda **_: None))
    try:
        return parser.make_context("--for", shlex.split(text)).params
    except (click.UsageError, ValueError) as error:
        problem = error.format_message() if isinstance(error, click.UsageError) else error
        raise click.UsageError(f"--for {dataset}: {problem}") from error


def dataset_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which receives them as one argument, `read_options: ReadOptions`."""

    @functools.wraps(command)
    def with_read_options(*args: Any, **values: Any) -> Any:
        from lineage_audit.datasets import ReadOptions

        texts: dict[str, str] = {}
        for dataset, text in values.pop("each"):
            texts[dataset] = f"{texts.get(dataset, '')} {text}"
        each = {dataset: ReadOptions(**_values_for(dataset, text)) for dataset, text in texts.items()}
        read_options = ReadOptions(**{name: values.pop(name) for name in OPTIONS}, each=each)
        return command(*args, read_options=read_options, **values)

    return _with_options(FOR(with_read_options))
