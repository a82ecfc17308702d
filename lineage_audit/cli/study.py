"""`lineage-audit study NAME`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lineage_audit.cli._outcome import show
from lineage_audit.cli._run_options import Share

if TYPE_CHECKING:
    from lineage_audit.studies.outcome import Outcome, Progress

MOST_PROGRESS_LINES = 16


class Numbers(click.ParamType):
    name = "N,N,…"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, ...]:
        return tuple(click.INT.convert(part, param, ctx) for part in value.split(","))


def out_option(study: str) -> Callable:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option(
        "--out", type=folder, default=f"lineage-studies/{study}", help="Folder for the results."
    )


seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="Repeats a run exactly on the CPU."
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    default="auto",
    help="Where to train; auto takes a GPU if there is one.",
)


@click.group()
def study() -> None:
    """Measure what a leak does to a model's score, by experiment."""


@study.command()
@out_option("memory")
@seed_option
@click.option("--runs", default=64, help="Independent runs.")
@click.option("--bank", default=32, help="Trajectories that the predictor stores.")
@click.option("--independent", default=128, help="Fresh test trajectories in each run.")
def memory(out: Path, **settings: Any) -> None:
    """The control: a predictor that only remembers. Exits with 1 if it fails."""
    from lineage_audit.studies.memory import Settings, run

    with _progress() as progress:
        outcome = run(Settings(**settings), out, progress)
    _finish(outcome, out)


@study.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@out_option("phyworld")
@seed_option
def phyworld(file: Path, out: Path, seed: int) -> None:
    """Constant velocity against retrieval, in two scoring windows.

    FILE is PhyWorld's collision_eval.hdf5, or another file in its layout.
    """
    from lineage_audit.studies.phyworld import run

    _finish(run(file, out, seed), out)


@study.command()
@out_option("convlstm")
@seed_option
@device_option
@click.option("--seeds", default=3, help="Independent runs, each with its own videos and network.")
@click.option("--train", default=512, help="Training videos.")
@click.option("--test", default=128, help="Independent test videos.")
@click.option("--updates", type=Numbers(), default="300,1200", help="A network is trained for each.")
@click.option("--batch", default=16, help="Videos in each update.")
def convlstm(out: Path, device: str, **settings: Any) -> None:
    """A network that sees pixels, against baselines that are given true positions. Needs torch.

    An interrupted run resumes when the command is repeated.
    """
    from lineage_audit.studies.convlstm import Settings, run

    with _progress() as progress:
        outcome = run(Settings(**settings), out, device, progress)
    _finish(outcome, out)


@study.command()
@out_option("exposure")
@seed_option
@device_option
@click.option("--blocks", default=10, help="Independent rounds. Raise it to extend a finished run.")
@click.option("--doses", type=Numbers(), default="4,16,64", help="How many times a branch sees an event.")
@click.option("--sources", default=32, help="Source events at each dose.")
@click.option("--independent", default=168, help="Independent test clips in each block.")
@click.option("--pool", default=2048, help="Videos that the starting model trains on.")
@click.option("--updates", default=1500, help="Updates of the starting model.")
@click.option("--detectors", default="exact,frame,temporal,motion", help="Run alone and together; or 'none'.")
@click.option(
    "--false-removal-rate",
    type=Share(),
    default=0.01,
    help="The one rate that every detector is calibrated to.",
)
@click.option("--searched", default=400, help="Pool videos that are searched along with the source videos.")
def exposure(out: Path, device: str, detectors: str, **settings: Any) -> None:
    """What training on an event does to its score, and which misses matter. Needs torch.

    An interrupted run resumes when the command is repeated. The last three options can be changed
    without training again.
    """
    from lineage_audit.studies.exposure import Settings, run

    names = dict.fromkeys(name.strip().lower() for name in detectors.split(","))
    chosen = () if list(names) == ["none"] else tuple(names)
    with _progress() as progress:
        outcome = run(Settings(detectors=chosen, **settings), out, device, progress)
    _finish(outcome, out)


@study.command()
@out_option("corridor")
def corridor(out: Path) -> None:
    """Predicting a pushed object while it is hidden, with and without its actions."""
    from lineage_audit.studies.corridor import run

    _finish(run(out), out)


@contextmanager
def _progress() -> Iterator[Progress]:
    """Nested bars on a terminal; elsewhere, a few lines from the outermost loop."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def track(items: Sequence[Any], description: str) -> Iterator[Any]:
            task = bars.add_task(description, total=len(items))
            stride = -(-len(items) // MOST_PROGRESS_LINES)
            for done, item in enumerate(items, 1):
                yield item
                bars.advance(task)
                if not console.is_terminal and len(bars.task_ids) == 1 and done % stride == 0:
                    click.echo(f"{description}: {done} of {len(items)}", err=True)
            bars.remove_task(task)

        yield track


def _finish(outcome: Outcome, out: Path) -> None:
    show(outcome.tables, outcome.findings)
    click.echo(f"Settings, results and figures are in {click.format_filename(out)}", err=True)
    if not outcome.passed:
        sys.exit(1)
