"""Times every command but `study`, and the API, on a simulated split and on one ten times as large.

python -m benchmarks.commands [--train N]
"""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.timing import Took, compile_tracker, timed, timed_python

API = "import sys, lineage_audit; lineage_audit.scan(sys.argv[1], sys.argv[2], cache=sys.argv[3])"


def commands(work: Path, train: int) -> Iterator[tuple[str, Took]]:
    """The first three decode every clip. The rest find the fingerprints in the first one's cache."""
    split, cache, out = work / "split", ("--cache", work / "cache"), work / "out"
    sides = split / "train", split / "test"
    counts = {"train": train, "independent": train // 4, "rerenders": train // 200, "exact": 2, "nearby": 2}
    yield "simulate", timed("simulate", split, "--no-development", *(f"--{k}={v}" for k, v in counts.items()))
    yield "scan", timed("scan", *sides, *cache, "--out", out)
    yield "`scan()`", timed_python("-c", API, *sides, work / "other-cache")
    yield "index, cached", timed("index", sides[0], *cache, "--out", work / "train.lineage")
    against = work / "train.lineage", sides[1], "--cache", work / "third-cache"
    yield "scan against it", timed("scan", *against, "--out", work / "other-out")
    yield "split, cached", timed("split", sides[0], *cache, "--out", work / "lists")
    yield "calibrate, cached", timed("calibrate", split, *cache, "--out", work / "calibration.json")
    rows = (f"{path.name},{random.random()}\n" for path in sides[1].iterdir())
    (work / "scores.csv").write_text("clip,error\n" + "".join(rows))
    yield "impact", timed("impact", out, work / "scores.csv")
    counts["seed"] = 1
    timed("simulate", work / "other", "--no-development", *(f"--{k}={v}" for k, v in counts.items()))
    yield "bench, one half cached", timed("bench", split, "--development", work / "other", *cache)


@click.command()
@click.option("--train", default=200)
def main(train: int) -> None:
    compile_tracker()
    for size in (train, 10 * train):
        with tempfile.TemporaryDirectory() as work:
            for name, took in commands(Path(work), size):
                print(f"{size:,} in train, {name}: {took}", flush=True)


if __name__ == "__main__":
    main()
