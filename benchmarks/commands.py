"""Times the commands and the API, but for `review` and `study`, on two sizes of simulated split.

python -m benchmarks.commands [--train N]
"""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.timing import Took, compile_tracker, timed, timed_python

API = "import sys; from lineage_audit import *; a = sys.argv[1:]; "


def commands(work: Path, train: int) -> Iterator[tuple[str, Took]]:
    """A cold run decodes every clip. The rest find the fingerprints in the first scan's cache."""
    split, cache, out = work / "split", ("--cache", work / "cache"), work / "out"
    sides, other = (split / "train", split / "test"), ("--out", work / "other-out")
    counts = {"train": train, "independent": train // 4, "rerenders": train // 200, "exact": 2, "nearby": 2}
    index = work / "train.lineage"

    def cold() -> str:
        return tempfile.mkdtemp(dir=work)

    yield "simulate", timed("simulate", split, "--no-development", *(f"--{k}={v}" for k, v in counts.items()))
    yield "scan, cold", timed("scan", *sides, *cache, "--out", out)
    yield "scan(), cold", timed_python("-c", API + "scan(*a[:2], cache=a[2])", *sides, cold())
    yield "scan, again", timed("scan", *sides, *cache, *other)
    yield (
        "scan --detectors scene, cold",
        timed("scan", *sides, "--detectors=scene", "--cache", cold(), *other),
    )
    yield "scan --quick, cold", timed("scan", *sides, "--quick", "--cache", cold(), *other)
    yield (
        "scan(quick=True), cold",
        timed_python("-c", API + "scan(*a[:2], cache=a[2], quick=True)", *sides, cold()),
    )
    yield "index", timed("index", sides[0], *cache, "--out", index)
    yield "index()", timed_python("-c", API + "index(*a[:2], cache=a[2])", sides[0], index, cache[1])
    yield "scan against it, cold", timed("scan", index, sides[1], "--cache", cold(), *other)
    yield "index --quick, cold", timed("index", sides[0], "--quick", "--cache", cold(), "--out", index)
    yield "split", timed("split", sides[0], *cache, "--out", work / "lists")
    yield "split(), again", timed_python("-c", API + "split(a[0], cache=a[1])", sides[0], cache[1])
    yield "calibrate", timed("calibrate", split, *cache, "--out", work / "calibration.json")
    rows = (f"{path.name},{random.random()}\n" for path in sides[1].iterdir())
    (work / "scores.csv").write_text("clip,error\n" + "".join(rows))
    yield "impact", timed("impact", out, work / "scores.csv")
    counts["seed"] = 1
    timed("simulate", work / "other", "--no-development", *(f"--{k}={v}" for k, v in counts.items()))
    yield "bench, one half cached", timed("bench", split, "--development", work / "other", *cache)
    real = "--real", work / "other/test"
    yield "scan --real, with those clips cached", timed("scan", *sides, *real, *cache, *other)
    yield "cache", timed("cache", *cache)
    yield "cache --prune", timed("cache", *cache, "--prune", 30)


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
