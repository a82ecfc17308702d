"""`lineage-audit calibrate SPLIT --out FILE`."""

from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._run_options import SPLIT, given, local_options, search_options
from lineage_audit.text import printable


@click.command()
@click.argument("split", type=SPLIT)
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
@search_options
@local_options
def calibrate(**options: Any) -> None:
    """Fix thresholds on clips whose lineage you know, for scan --calibration.

    SPLIT is a folder with train/, test/ and truth.csv. Only its independent test clips set the thresholds:
    299 guarantee a rate of 1%, and 2,995 one of 0.1%. The file serves any rate; --false-removal-rate only
    says which one to check.
    """
    from lineage_audit.bench import calibrate

    result = calibrate(progress=True, **given(options))
    for note in result.notes:
        click.echo(printable(note), err=True)
    click.echo(
        printable(f"At a false-removal rate of {100 * options['false_removal_rate']:g}%: {result.rests_on}")
    )
    click.echo(printable(f"Use it with: lineage-audit scan TRAIN TEST --calibration {options['out']}"))
