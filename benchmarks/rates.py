"""Counts the independent clips that a default scan flags, in each world and at each size of train.

python -m benchmarks.rates WORK [--world NAME]... [--train N]... [--independent N]
"""

from pathlib import Path

import click

from lineage_audit import scan
from lineage_audit.simulate import WORLDS, Settings, write_split

RATES = (0.01, 0.001)


@click.command()
@click.argument("work", type=Path)
@click.option("--world", "worlds", multiple=True, default=list(WORLDS))
@click.option("--train", "sizes", multiple=True, default=[100, 1000, 10000])
@click.option("--independent", default=2000)
@click.option("--workers", type=int)
def main(work: Path, worlds: list[str], sizes: list[int], independent: int, workers: int | None) -> None:
    for world in worlds:
        if not (split := work / f"{world}-{max(sizes)}-{independent}").exists():
            settings = Settings(
                world, 11, train=max(sizes), exact=0, rerenders=0, nearby=0, independent=independent
            )
            write_split(split, settings, development=False, workers=workers)
        train = sorted((split / "train").iterdir())
        for size in sizes:
            report = scan({path.name: path for path in train[:size]}, split / "test", workers=workers)
            flagged = (f"{len(report.at_rate(rate).flagged)} at {rate:g}" for rate in RATES)
            print(
                f"{world}, {size} in train: of {len(report.clips)},",
                ", ".join(flagged),
                report.verdict,
                flush=True,
            )


if __name__ == "__main__":
    main()
