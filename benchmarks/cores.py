"""Measures how much of a cold scan is serial, and from that how many cores it would keep busy.

python -m benchmarks.cores TRAIN TEST [--cores 16] [--cache FOLDER]

The scan is cut into tasks as for that many workers, but runs in this process, where each task is timed. The
tasks of each stage are then dealt out on paper, so the figures leave out start-up and the passing of data.
"""

import heapq
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click

from benchmarks.timing import compile_tracker
from lineage_audit import scan
from lineage_audit.runtime import session
from lineage_audit.runtime.workers import Workers


class OnPaper(Workers):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.stage = ""
        self.work, self.wall = defaultdict(float), defaultdict(float)
        self.beside = 0.0
        """What the scanning process did with results while the workers went on."""

    def run(self, work, tasks):
        stage, free, beside = self.stage, [0.0] * self.count, 0.0
        while tasks:
            task, start = tasks.popleft(), time.process_time()
            result, done = work(task), time.process_time()
            heapq.heapreplace(free, free[0] + done - start)
            yield task, result
            beside += time.process_time() - done
        self.work[stage] += sum(free)
        self.wall[stage] += max(*free, beside)
        self.beside += beside


@click.command(help=__doc__)
@click.argument("train", type=Path)
@click.argument("test", type=Path)
@click.option("--cores", default=16)
@click.option("--cache", type=Path, help="A new folder, to keep the fingerprints in.")
def main(train: Path, test: Path, cores: int, cache: Path | None) -> None:
    compile_tracker()
    workers, bar = OnPaper(cores), session.Session.bar

    def named(self, description, total):
        workers.stage = description
        return bar(self, description, total)

    session.start_workers, session.Session.bar = lambda *_: workers, named
    with tempfile.TemporaryDirectory() as scratch:
        scan(train, test, out=Path(scratch, "out"), cache=cache or Path(scratch, "cache"))
    total = time.process_time()
    serial = total - sum(workers.work.values()) - workers.beside
    for stage, work in workers.work.items():
        print(f"{stage}: {work:.1f} s of CPU, {workers.wall[stage]:.1f} s on {cores} cores")
    print(f"{total:.0f} s: {serial / total:.1%} serial, {workers.beside / total:.1%} beside the workers")
    print(f"{total / (serial + sum(workers.wall.values())):.1f} of {cores} cores would be busy")


if __name__ == "__main__":
    main()
