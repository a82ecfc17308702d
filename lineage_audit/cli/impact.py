"""`lineage-audit impact REPORT SCORES`."""

from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._dataset_options import OPTIONS
from lineage_audit.cli._outcome import show

TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("report", type=click.Path(exists=True, path_type=Path))
@click.argument("scores", type=TABLE)
@click.option("--reference", type=TABLE, help="The same for a model that never trained on what leaked.")
@click.option("--split", help="The split that was scored, where the report has several.")
@click.option("--column", help="The column that holds the results, where SCORES has several.")
@click.option("--reference-column", help="The reference's column; in SCORES, if there is no --reference.")
@click.option(
    "--higher-is-better/--lower-is-better",
    default=None,
    help="Needed only if the column's name (error, loss, accuracy, psnr…) does not say.",
)
@OPTIONS["group"]
@OPTIONS["group_column"]
@OPTIONS["root"]
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON in place of the tables.")
def impact(as_json: bool, **arguments: Any) -> None:
    """Say what the leaks that a scan found did to your model's score.

    REPORT is a scan's report.json, or its folder. SCORES is a CSV or JSON Lines file with a row for each
    test clip, or for each question about one, such as clip,error or clip,label,prediction.
    """
    from lineage_audit.impact import measure_impact, summary
    from lineage_audit.measures.results import to_json

    result = measure_impact(**arguments)
    for warning in summary.warnings(result):
        click.echo(warning, err=True)
    if as_json:
        click.echo(to_json(vars(result)))
    else:
        show(summary.tables(result), summary.findings(result))
