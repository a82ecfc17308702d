"""`lineage-audit simulate`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from lineage_audit.text import printable


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.option(
    "--world",
    default="billiards",
    metavar="NAME",
    help="collision, collision-unequal, billiards, balls (3-D) or corridor.",
)
@click.option("--seed", default=0, help="The same seed and options give the same files.")
@click.option("--train", default=200, help="Train clips, each of its own event.")
@click.option("--exact", default=10, help="Test clips that repeat a train clip's bytes.")
@click.option("--rerenders", default=10, help="Test clips of each kind that give a train event a new look.")
@click.option("--nearby", default=30, help="Test clips of separate events that start close to a train event.")
@click.option("--independent", default=300, help="Test clips of new events.")
@click.option(
    "--kinds",
    metavar="A,B+C",
    help="Kinds of rerender, such as recoloured,background+tilted,all.  [default: every kind]",
)
@click.option("--train-look", default="plain", metavar="KIND", help="How looks vary among train clips.")
@click.option(
    "--backgrounds",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of pictures to use in place of generated background textures.",
)
@click.option("--size", default=128, help="Pixels along each side.")
@click.option("--frames", default=32, help="Frames in a clip.")
@click.option("--development/--no-development", default=True, help="Also write OUT/development.")
@click.option(
    "--workers", type=click.IntRange(1, 1024), help="Clips rendered at once.  [default: one a core]"
)
def simulate(
    out: Path,
    kinds: str | None,
    backgrounds: Path | None,
    development: bool,
    workers: int | None,
    **options: Any,
) -> None:
    """Write a train/test split of simulated clips with known lineage.

    OUT, a new or empty folder, gets train/, test/, truth.csv, the true states, and a second split of
    separate families in development/.
    """
    from rich.console import Console
    from rich.progress import Progress

    from lineage_audit.simulate import Settings, find_backgrounds, write_split

    settings = Settings(
        kinds=tuple((kinds or "").lower().replace(",", " ").split()),
        backgrounds=find_backgrounds(backgrounds) if backgrounds else (),
        **options,
    )
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Rendering", total=None)
        clips = write_split(
            out,
            settings,
            development=development,
            workers=workers,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    counts = Counter(clip.relationship for clip in clips)
    tests = ", ".join(f"{counts[name]} {name}" for name in ("exact", "rerender", "nearby", "independent"))
    click.echo(printable(f"{out}: {settings.train} train clips; test clips: {tests}"))
    if development:
        click.echo(printable(f"{out / 'development'}: as many again, of separate families"))
