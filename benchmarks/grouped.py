"""Measures the scene detector on clips whose source videos are known.

python -m benchmarks.grouped fit FOLDER       # the tail in calibration/scenes.py
python -m benchmarks.grouped measure FOLDER   # [--classes A,B] [--seeds 5] [--cache FOLDER]

FOLDER holds `clips/CLASS/` and a `truth.csv` with the columns `file` and `group`.
"""

import random
import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np

from lineage_audit import Report, scan, split
from lineage_audit.calibration.scenes import SURE_P, TAIL_SHARE
from lineage_audit.datasets import ReadOptions, open_dataset
from lineage_audit.detectors import scene
from lineage_audit.fingerprints.catalogue import fingerprint
from lineage_audit.fingerprints.library import Library
from lineage_audit.impact import measure_impact
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.scanning.search.lists import unit_rows
from lineage_audit.tables import read_table

# Every constant was chosen on these. Any others are only for reporting.
TUNING = "ApplyEyeMakeup,Archery,BandMarching"
TEST_SHARE = 0.2


def class_of(clip: str) -> str:
    return clip.partition("/")[0]


class Grouped:
    def __init__(self, folder: Path, classes: str | None, cache: Path | None) -> None:
        rows = read_table(folder / "truth.csv", ["file", "group"]).rows
        self.group = {
            r["file"]: r["group"] for r in rows if not classes or class_of(r["file"]) in classes.split(",")
        }
        self.clips, self.root, self.cache = sorted(self.group), folder / "clips", cache
        self.scratch = tempfile.TemporaryDirectory()

    def listed(self, name: str, clips: list[str]) -> Path:
        (path := Path(self.scratch.name, name)).write_text("\n".join(clips))
        return path

    def scan(self, test: list[str]) -> Report:
        train = sorted(set(self.clips).difference(test))
        lists = self.listed("train.txt", train), self.listed("test.txt", test)
        return scan(*lists, detectors="scene", cache=self.cache, read_options=ReadOptions(root=self.root))

    def signals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's colour signal and its mean grey and edge maps, as unit vectors."""
        dataset = open_dataset(self.root).select(self.group.keys(), "grouped")

        def job(session: Session) -> tuple[np.ndarray, np.ndarray]:
            entries = fingerprint(dataset, "all", session).entries
            with Library.open([session.cache_file]) as library:
                views = [library[entry.key] for entry in entries]
            maps = np.array([[view.grey.mean(0), view.edges.mean(0)] for view in views], np.float32)
            maps -= maps.mean((2, 3), keepdims=True)
            mixes = np.array([view.arrays["colour"]["mix"] for view in views], np.float32)
            return unit_rows(mixes), unit_rows(maps.reshape(len(views), -1))

        return run_job(job, cache=self.cache)


def options(command: click.Command) -> click.Command:
    command = click.option("--cache", type=Path)(command)
    return click.argument("folder", type=Path)(command)


@click.group()
def main() -> None:
    pass


@main.command()
@options
def fit(folder: Path, cache: Path | None) -> None:
    """Each clip against the other classes alone, as one with no classmates among its neighbours would be."""
    data = Grouped(folder, TUNING, cache)
    mixes, classes, best = data.signals()[0], np.array(list(map(class_of, data.clips))), []

    def levels(similarities: np.ndarray) -> np.ndarray:
        return scene.levels(-np.sort(-similarities), np.ones(similarities.shape, bool))

    for absent in np.unique(classes):
        test, train = mixes[classes == absent], mixes[classes != absent]
        theirs = levels(train @ train.T - 2 * np.eye(len(train)))
        best += scene.leads(test @ train.T, levels(test @ train.T)[:, None], theirs).max(axis=1).tolist()
    start = np.quantile(leads := np.array(best), 1 - TAIL_SHARE)
    print(f"TAIL_START {start:.3f}, TAIL_SCALE {(leads[leads > start] - start).mean():.3f}")


@main.command()
@options
@click.option("--classes", help="Report on only these. All the classes are still scanned.")
@click.option("--seeds", default=5)
def measure(folder: Path, cache: Path | None, classes: str | None, seeds: int) -> None:
    data = Grouped(folder, None, cache)
    group, rows = data.group, dict[str, list[float]]()

    def note(row: str, values: dict[str, bool]) -> None:
        kept = [
            value for clip, value in values.items() if not classes or class_of(clip) in classes.split(",")
        ]
        rows.setdefault(row, []).append(float(np.mean(kept)))

    absent = {}
    for name in sorted(set(map(class_of, data.clips))):
        report = data.scan([clip for clip in data.clips if class_of(clip) == name])
        absent |= {f.test: f.relationship == "same-scene" for f in report.clips}
    note("Linked, with their whole class absent from train", absent)
    for seed in range(seeds):
        rng = random.Random(seed)
        report = data.scan(rng.sample(data.clips, round(TEST_SHARE * len(data.clips))))
        note("Random split: traced", {f.test: group.get(f.train) == group[f.test] for f in report.clips})
        rows.setdefault("Random split: contaminated", []).append(report.verdict == "contaminated")
        rows.setdefault("Random split: impact less the truth", []).append(impact_error(data, report))

        names = sorted(set(group.values()))
        held = set(rng.sample(names, round(TEST_SHARE * len(names))))
        report = data.scan([clip for clip in data.clips if group[clip] in held])
        note("Split by group: linked", {f.test: f.train is not None for f in report.clips})
        sure = {f.test: any(link.p_value <= SURE_P for link in f.links) for f in report.clips}
        note("Split by group: surely linked", sure)
        rows.setdefault("Split by group: contaminated", []).append(report.verdict == "contaminated")

        lists = split(data.root, TEST_SHARE, keep_scenes=True, seed=seed, detectors="scene", cache=cache)
        in_train = set(map(group.get, lists.train))
        note("--keep-scenes: a sibling in train", {clip: group[clip] in in_train for clip in lists.test})
        held_out, sizes = Counter(map(class_of, lists.test)), Counter(map(class_of, data.clips))
        rows.setdefault("--keep-scenes: a class's share in test", []).extend(
            held_out[c] / sizes[c] for c in sizes
        )
    for row, values in rows.items():
        print(f"{row}: {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")


def impact_error(data: Grouped, report: Report) -> float:
    """For a nearest-neighbour classifier on the mean maps, against itself with the siblings withheld."""
    maps, groups = data.signals()[1], np.array([data.group[clip] for clip in data.clips])
    classes = np.array(list(map(class_of, data.clips)))
    test = np.isin(data.clips, [finding.test for finding in report.clips])
    similarities = maps[test] @ maps[~test].T
    seen = classes[~test][similarities.argmax(axis=1)] == classes[test]
    unseen = (
        classes[~test][(similarities - 2 * (groups[test, None] == groups[~test])).argmax(axis=1)]
        == classes[test]
    )
    lines = [f"{clip},{a},{b}" for clip, a, b in zip(np.array(data.clips)[test], seen, unseen, strict=True)]
    scores = data.listed("scores.csv", ["clip,correct,reference_correct", *lines])
    impact = measure_impact(report, scores, column="correct", reference_column="reference_correct")
    assert impact.against_reference
    return impact.against_reference.inflation.value - (seen.mean() - unseen.mean())


if __name__ == "__main__":
    main()
