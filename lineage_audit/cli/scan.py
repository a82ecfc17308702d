"""`lineage-audit scan`."""

import sys
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._dataset_options import dataset_options
from lineage_audit.text import printable


@click.command()
@click.argument("datasets", nargs=-1, required=True, type=click.Path(), metavar="TRAIN [TRAIN...] [TEST]")
@click.option(
    "--out", default="lineage-report", type=click.Path(path_type=Path), help="Folder for the report."
)
@click.option(
    "--false-removal-rate",
    default=0.01,
    metavar="SHARE",
    help="The share of independent test clips that may be flagged by mistake.",
)
@click.option(
    "--detectors", metavar="A,B", help="Any of exact, frame, temporal, motion and states.  [default: all]"
)
@click.option("--calibration", type=click.Path(path_type=Path), help="A file in place of the shipped one.")
@click.option(
    "--cache", type=click.Path(path_type=Path), help="Folder for fingerprints.  [default: your cache folder]"
)
@click.option("--workers", type=click.IntRange(1, 1024), help="Processes to use.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers instead.")
@dataset_options
def scan(datasets: tuple[str, ...], out: Path, detectors: str | None, **options: Any) -> None:
    """Say which test clips show an event that is already in train.

    The last dataset is the test set. Given only one, scan checks the splits that it declares or, if it
    has none, its clips against each other.

    Exit status: 0 clean, 1 contaminated, 2 could not run, 3 nothing found but some clips unchecked.
    """
    from rich.console import Console

    from lineage_audit.report import EXIT_STATUS, terminal
    from lineage_audit.scanning.run import scan

    *train, test = datasets
    sides = (train[0] if len(train) == 1 else train, test) if train else (test,)
    if detectors is not None:
        options["detectors"] = detectors
    report = scan(*sides, out=out, progress=True, **options)
    terminal.show(report, Console())
    click.echo(printable(f"The report, the matches and the list of clean clips are in {out}"))
    sys.exit(EXIT_STATUS[report.verdict])
