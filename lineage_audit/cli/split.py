"""`lineage-audit split`."""

import sys
from pathlib import Path
from typing import Any

import click

from lineage_audit.cli._run_options import Share, judging_options, run_options
from lineage_audit.text import printable


@click.command()
@click.argument("dataset", type=click.Path())
@click.option("--test-fraction", type=Share(), default=0.2, help="The share of clips for test.txt.")
@click.option("--val-fraction", type=Share(), default=0.0, help="The share of clips for val.txt.")
@click.option("--keep-scenes", is_flag=True, help="Keep the clips of one set-up or source video together.")
@click.option("--remove-repeats", is_flag=True, help="Leave out clips whose event a longer clip shows.")
@click.option("--seed", default=0, help="The same seed and clips give the same lists.")
@click.option("--out", default="lineage-split", type=click.Path(path_type=Path), help="Folder for the lists.")
@judging_options
@run_options
def split(dataset: str, out: Path, as_json: bool, quiet: bool, **options: Any) -> None:
    """Write train and test lists that have no event in common.

    All clips are dealt anew, whatever splits the dataset has now, and evenly by label if it has labels.
    Declared groups stay whole, and so do scenes that would give class labels away.

    Exit status: 0 written, 1 written but a scan of them fails, 2 could not run, 3 written without some
    clips that could not be read.
    """
    from rich.console import Console

    from lineage_audit import splitting
    from lineage_audit.report import EXIT_STATUS, terminal

    result = splitting.split(dataset, out=out, progress=not quiet, **options)
    if as_json:
        click.echo(result.to_json(), nl=False)
    elif not quiet:
        total = sum(map(len, result.lists.values()))
        for name, clips in result.lists.items():
            click.echo(printable(f"{len(clips):>9,} clips {len(clips) / total:6.1%}  {out / name}.txt"))
        related = sum(map(len, result.families))
        click.echo(f"Families kept whole: {len(result.families):,}, with {related:,} clips between them.")
        if result.scenes:
            click.echo(
                printable(f"Scenes kept whole: {len(result.scenes):,}, listed in {out / 'scenes.csv'}.")
            )
        if result.repeats:
            click.echo(
                printable(f"Repeats left out: {len(result.repeats):,}, listed in {out / 'repeats.txt'}.")
            )
        click.echo(f"A scan of these lists {'passes' if result.passes else 'fails'}.")
        if own := sorted(path.name for path in out.glob("keep-*")):
            click.echo(printable(f"In the form that your loader takes: {', '.join(own)}"))
    if not quiet:
        terminal.show_gaps(Console(stderr=True), result.unchecked.items(), result.notes, "split.json")
    status = EXIT_STATUS["incomplete" if result.unchecked else "clean"]
    sys.exit(status if result.passes else EXIT_STATUS["contaminated"])
