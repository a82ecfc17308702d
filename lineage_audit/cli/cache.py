"""`lineage-audit cache`."""

import time
from pathlib import Path

import click

from lineage_audit.text import printable

NAMED = 3


@click.command()
@click.option(
    "--cache", "given", type=click.Path(path_type=Path), help="As for scan.  [default: your cache folder]"
)
@click.option(
    "--prune",
    "days",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="Delete what no run has used for so many days. 0 deletes all fingerprints.",
)
def cache(given: Path | None, days: float | None) -> None:
    """Show what the cache holds, or prune it.

    Whatever is pruned is made again when a scan next needs it.
    """
    from rich.filesize import decimal

    from lineage_audit.runtime import usage
    from lineage_audit.runtime.cache import cache_folder

    folder = cache_folder(given)

    def size() -> int:
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    if days is not None:
        before = size()
        usage.prune(folder, days)
        click.echo(f"Freed {decimal(max(0, before - size()))}.")
    click.echo(printable(f"{folder} holds {decimal(size())}."))
    if runs := usage.runs(folder):
        click.echo(f"\n{'Last used':12}{'Needs':>10}  Datasets")
    for run in runs:
        names = (
            ", ".join(run.datasets[:NAMED] + ["..."] * (len(run.datasets) > NAMED))
            or "(remote, or in memory)"
        )
        day = time.strftime("%Y-%m-%d", time.localtime(run.time))
        click.echo(printable(f"{day:12}{decimal(run.size):>10}  {names}"))
