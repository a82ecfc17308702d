"""`lineage-audit index`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._run_options import run_options
from lineage_audit.text import printable


@click.command()
@click.argument("dataset", type=click.Path())
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="The file, such as train.lineage."
)
@click.option("--states", is_flag=True, help="Include recorded states and actions, for anyone to read.")
@click.option(
    "--quick", is_flag=True, help="Keep only key frames. A scan against it then looks only for copies."
)
@click.option(
    "--gap", default=11.0, metavar="SECONDS", help="With --quick, decode between key frames further apart."
)
@run_options
def index(dataset: str, out: Path, as_json: bool, quiet: bool, **options: Any) -> None:
    """Write a dataset's fingerprints to one file, which can stand in for TRAIN in a scan.

    The file shows each clip's name, and a 16 by 16 grey version of it, or with --quick its key frames at
    32 by 32. DATASET::train takes one split.

    Exit status: 0 written, 2 could not run, 3 written but some clips could not be read.
    """
    from rich.console import Console

    from lineage_audit import indexing
    from lineage_audit.report import EXIT_STATUS, terminal

    written = indexing.index(dataset, out, progress=not quiet, **options)
    if as_json:
        click.echo(json.dumps(written._asdict(), default=str, indent=1))
    elif not quiet:
        size = f"{out.stat().st_size / 1e6:,.1f} MB"
        click.echo(
            printable(f"{out} holds {written.clips:,} clips in {size}. Its digest is {written.digest}.")
        )
        click.echo(printable(f"Scan against it with: lineage-audit scan {shlex.quote(str(out))} TEST"))
    if not quiet:
        terminal.show_gaps(Console(stderr=True), written.unchecked.items(), written.notes, "--json")
    sys.exit(EXIT_STATUS["incomplete" if written.unchecked else "clean"])
