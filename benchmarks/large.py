"""Scans 10,000 simulated test clips against 100,000 train clips, and a tenth of each against the other.

python -m benchmarks.large WORK [--train N]

WORK keeps the clips, which take half an hour of CPU to make, and the cache that `benchmarks.million` uses.
"""

import shutil
from pathlib import Path

import click

from benchmarks.accuracy import tally
from benchmarks.timing import compile_tracker, plain_decoding, timed
from lineage_audit import Report
from lineage_audit.tables import Row, read_table

AT_ONCE = [f"recoloured+background+{camera}+recompressed" for camera in ("rotated_zoomed", "tilted")]
KINDS = ["recompressed", "recoloured", "background", "rotated_zoomed", "tilted", *AT_ONCE]


def simulate(split: Path, train: int) -> None:
    counts = {"train": train, "independent": train * 9 // 100, "exact": train // 5000, "nearby": 0}
    options = {"seed": 77, "rerenders": train * 14 // 10_000, "kinds": ",".join(KINDS), **counts}
    print(
        "simulate:", timed("simulate", split, "--no-development", *(f"--{k}={v}" for k, v in options.items()))
    )


def tenth(split: Path, out: Path, truth: list[Row]) -> None:
    """Links to the test clips of `truth`, and to a tenth of train that holds their sources."""
    sources = {source for row in truth for source in row["source"].split("|") if source}
    train = sorted((path.name for path in (split / "train").iterdir()), key=lambda n: (n not in sources, n))
    for side, names in (("train", train[: len(train) // 10]), ("test", [row["test"] for row in truth])):
        (out / side).mkdir(parents=True)
        for name in names:
            (out / side / name).hardlink_to(split / side / name)


@click.command()
@click.argument("work", type=Path)
@click.option("--train", default=100_000)
def main(work: Path, train: int) -> None:
    whole, part = work / "whole", work / "tenth"
    if not whole.exists():
        simulate(whole, train)
    truth = read_table(whole / "truth.csv").rows
    if not part.exists():
        tenth(whole, part, truth[::10])
    compile_tracker()
    for split, rows in ((part, truth[::10]), (whole, truth)):
        cache, out, files = work / f"{split.name}-cache", work / "out", sorted(split.glob("t*/*.mp4"))
        shutil.rmtree(cache, ignore_errors=True)
        scan = ("scan", split / "train", split / "test", "--cache", cache, "--out", out, "--workers", 2)
        # Before and after, since a shared machine's speed drifts.
        before, cold, after = plain_decoding(files), timed(*scan), plain_decoding(files)
        print(f"{len(files):,} clips, plain decoding {before:.0f} and {after:.0f} s of CPU")
        print(f"cold scan: {2 * cold.cpu / (before + after):.1f} times that; {cold}")
        print(f"second scan: {timed(*scan)}")
        print(*(f"{kind} {a}/{b}," for kind, (a, b) in tally(Report.load(out), rows).items()), flush=True)


if __name__ == "__main__":
    main()
