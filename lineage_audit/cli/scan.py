"""`lineage-audit scan`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._run_options import Share, judging_options, run_options, sides_of


@click.command()
@click.argument("datasets", nargs=-1, required=True, type=click.Path(), metavar="TRAIN [TRAIN...] [TEST]")
@click.option(
    "--out", default="lineage-report", type=click.Path(path_type=Path), help="Folder for the report."
)
@click.option(
    "--real", type=click.Path(), help="If a model made TEST: real held-out clips to set it against."
)
@judging_options
@click.option("--max-leaked", type=Share(), default=0.0, help="Pass with up to this share of clips leaked.")
@click.option(
    "--max-unchecked", type=Share(), default=0.0, help="Pass with up to this share of each split unchecked."
)
@click.option(
    "--accept",
    type=click.Path(path_type=Path),
    help="Known findings that do not fail: an earlier report.json or matches.csv, or a list of test clips.",
)
@click.option("--fail-on", multiple=True, metavar="nearby,same-scene", help="Count these as leaks too.")
@click.option("--quick", is_flag=True, help="Read only train's key frames, and look only for copies.")
@run_options
def scan(
    datasets: tuple[str, ...],
    out: Path,
    max_leaked: float,
    max_unchecked: float,
    fail_on: tuple[str, ...],
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Say which test clips show an event that is already in train.

    The last dataset is the test set. Given only one, scan checks the splits that it declares or, if it
    has none, its clips against each other. A file that `index` wrote can stand in for TRAIN.

    Exit status: 0 clean or screened, 1 contaminated, 2 could not run, 3 nothing found but some
    clips unchecked.
    """
    from rich.console import Console

    from lineage_audit.audit import scan
    from lineage_audit.report import Gate, terminal

    gate = Gate(max_leaked, max_unchecked, fail_on)
    report = scan(*sides_of(datasets), out=out, gate=gate, progress=not quiet, **options)
    # A reader such as `head` may close the pipe early. rich then exits with 1, which here means a leak.
    with suppress(SystemExit):
        if as_json:
            click.echo(report.to_json(), nl=False)
        elif not quiet:
            terminal.show(report, Console())
            terminal.show_next_steps(report, out, Console())
    sys.exit(report.exit_status)
