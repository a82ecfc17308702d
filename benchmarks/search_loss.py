"""Bounds the leaks that the search loses for `motion` in a large train set, where verifying all is too slow.

python -m benchmarks.search_loss SPLIT [--also FOLDER]...

The folders' clips are added to train. The second scan hands every leak its true source as a candidate. Trying
every offset of every clip could trace no more than that, since it would also meet stronger runners-up.
"""

import secrets
from functools import partial
from itertools import islice
from pathlib import Path

import click

from benchmarks.accuracy import tally
from benchmarks.exhaustive import InThisProcess
from lineage_audit import scan
from lineage_audit.datasets import open_dataset
from lineage_audit.detectors.interface import Candidate
from lineage_audit.fingerprints.catalogue import content_key
from lineage_audit.runtime import session
from lineage_audit.scanning import matching, rounds
from lineage_audit.tables import read_table


def hand_over(sources: dict[str, str]) -> None:
    """`sources` holds a train key for each leak's key."""

    class Helped(matching.Ranking):
        def run(self, waiting):
            if source := next((sources[key] for key in asked if self.library[key] is self.test), None):
                train = self.library[source]
                first = source, Candidate(train, sum(self.test.span) / 2, sum(train.span) / 2)
                waiting = iter([first, *(each for each in islice(waiting, 60) if each[0] != source)])
            return super().run(waiting)

    def match(task):
        asked[:] = sources.keys() & task.barred.keys()
        return matching.match(task)

    asked: list[str] = []
    session.start_workers = lambda *_: InThisProcess(1)
    matching.Ranking, rounds.match, rounds.code_digest = Helped, match, partial(str, secrets.token_hex())


@click.command(help=__doc__)
@click.argument("split", type=Path)
@click.option("--also", multiple=True, type=Path)
def main(split: Path, also: list[Path]) -> None:
    truth = [row for row in read_table(split / "truth.csv").rows if row["source"]]
    tests = {row["test"]: split / "test" / row["test"] for row in truth}
    train = {path.name: path for path in (split / "train").iterdir()}
    train |= {str(path).strip("/"): path for folder in also for path in folder.rglob("*.mp4")}

    def key(path: Path) -> str:
        return content_key(open_dataset({"clip": path}).clips[0].views[0])

    for name in ("searched", "handed its source"):
        counts = tally(scan(train, tests, detectors="motion"), truth)
        print(f"{name}, among {len(train):,}:", *(f"{kind} {a}/{b}," for kind, (a, b) in counts.items()))
        hand_over({key(tests[row["test"]]): key(train[row["source"].split("|")[0]]) for row in truth})


if __name__ == "__main__":
    main()
