"""`lineage-audit review`."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._dataset_options import dataset_options
from lineage_audit.cli._run_options import sides_of
from lineage_audit.text import printable


@click.command()
@click.argument("report", type=click.Path(exists=True, path_type=Path))
@click.argument("datasets", nargs=-1, type=click.Path(), metavar="[TRAIN... [TEST]]")
@click.option(
    "--decisions",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to save decisions in.  [default: decisions.json beside the report]",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes any free port.")
@click.option("--open/--no-open", "opens", default=True, help="Open the page in your browser.")
@dataset_options
def review(report: Path, datasets: tuple[str, ...], opens: bool, **options: Any) -> None:
    """Look through a scan's findings in your browser, playing the real clips.

    REPORT is a scan's folder, or its report.json. Name the datasets, as you did for scan, only if they
    have moved. Decisions are saved as you make them. Only this machine can reach the page.
    """
    import webbrowser

    from lineage_audit.review.opening import reviewing

    with reviewing(report, *sides_of(datasets), **options) as server, suppress(KeyboardInterrupt):
        click.echo(f"The review is at {server.url}")
        click.echo(printable(f"Decisions are saved in {server.decisions.path}. Press Ctrl-C to stop."))
        if opens:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
