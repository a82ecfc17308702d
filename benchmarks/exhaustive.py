"""Counts the leaks that the search for candidates loses, against verifying nearly everything.

python -m benchmarks.exhaustive SPLIT

In the second scan every key is compared with every other. Motion then verifies every train clip.
The other detectors, which need the moment that a key names, verify ten times as many as usual.
"""

import math
import tempfile
from pathlib import Path

import click

from lineage_audit.runtime import session
from lineage_audit.runtime.workers import Workers


class InThisProcess(Workers):
    """Other processes would not see the settings that are changed here."""

    def run(self, work, tasks):
        while tasks:
            task = tasks.popleft()
            yield task, work(task)


def search_everything(train: int) -> None:
    from lineage_audit.detectors.registry import DETECTORS, group_of
    from lineage_audit.scanning import rounds
    from lineage_audit.scanning.search import shelves, votes

    session.start_workers = lambda *_: InThisProcess(1)
    shelves.FEW_KEYS, shelves.THOROUGH_KEYS, votes.DEEPEST = math.inf, math.inf, train
    rounds.code_digest = lambda: "exhaustive"
    for name, detector in DETECTORS.items():
        detector.shortlist = train if group_of(name) == "motion" else 10 * detector.shortlist
        detector.lookups = {
            kind: lookup._replace(neighbours=train if lookup.exhaustive else 10 * lookup.neighbours, least=-1)
            for kind, lookup in detector.lookups.items()
        }


@click.command()
@click.argument("split", type=Path)
def main(split: Path) -> None:
    from benchmarks.accuracy import tally
    from lineage_audit import scan
    from lineage_audit.tables import read_table

    truth = read_table(split / "truth.csv").rows
    with tempfile.TemporaryDirectory() as cache:
        for name in ("default", "exhaustive"):
            report = scan(split / "train", split / "test", cache=cache)
            counts = tally(report, truth)
            print(f"{name}:", *(f"{kind} {a}/{b}," for kind, (a, b) in counts.items()), flush=True)
            search_everything(report.datasets[0].clips)


if __name__ == "__main__":
    main()
