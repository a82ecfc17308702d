"""`lineage-audit bench SPLIT`."""

from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._outcome import show
from lineage_audit.cli._run_options import SPLIT, given, local_options, search_options
from lineage_audit.text import printable

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("split", type=SPLIT)
@click.option(
    "--development", type=SPLIT, help="The split that sets thresholds.  [default: SPLIT/development]"
)
@click.option(
    "--halves", is_flag=True, help="Score each half of SPLIT's families with thresholds from the other."
)
@click.option("--calibration", type=FILE, help="Take thresholds from this file, made by calibrate.")
@click.option(
    "--scores", type=FILE, multiple=True, help="Your own detector's table of test,train,score. May repeat."
)
@click.option("--development-scores", type=FILE, multiple=True, help="The same for the development split.")
@click.option(
    "--matcher",
    "matchers",
    metavar="NAME",
    multiple=True,
    help="Your own detector's entry point. May repeat.",
)
@click.option(
    "--out",
    default="lineage-bench",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the tables, JSON and curves.",
)
@search_options
@local_options
def bench(**options: Any) -> None:
    """Score every detector against known lineage, at one false-removal rate.

    SPLIT is a folder with train/, test/ and truth.csv. Thresholds come from other families than its own.
    """
    from lineage_audit.bench import bench

    result = bench(progress=True, **given(options))
    for note in result.notes:
        click.echo(printable(note), err=True)
    show(result.tables(), result.findings())
    click.echo(printable(f"bench.md, bench.json and curves.png are in {options['out']}"))
