"""Rebuilds the calibration that ships with the tool.

python -m benchmarks.shipped_calibration REAL_SPLIT WORK [--also FOLDER]...

Each domain is a set of separate events, all searched against each other. Only the development half of the
real scenes is used.
"""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import click
import numpy as np

from benchmarks import edits
from benchmarks.footage import RATE, footage
from benchmarks.scenes import development_files
from lineage_audit.calibration.leads import best_leads
from lineage_audit.calibration.model import SHIPPED, Calibration
from lineage_audit.calibration.tail import Tail
from lineage_audit.datasets import Dataset, open_dataset
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.fingerprints.catalogue import fingerprint
from lineage_audit.runtime.session import run_job
from lineage_audit.scanning.comparison import compare
from lineage_audit.simulate import Settings, read_states, write_split
from lineage_audit.tables import read_table

# No figure in the docs is measured on this seed's families.
SEED = 7001
CLIPS = 300
# Tracks hardly ever agree by chance among fewer collisions than this.
WORLDS = {"collision": 1000, "billiards": CLIPS, "balls": CLIPS}
# A domain shows a detector's tail if this many of its clips have a lead at all.
FEWEST = 15
# A lead shows a family if it is this many times the longest that any domain gave.
BEYOND = 1.2
# Each fit starts from a tail so vague, and is repeated from its own result so often, that the data decides.
START, ROUNDS = Tail(1.0, 0.4, 6.0), 6


def real(split: Path) -> Dataset:
    leaks = {f"test/{row['test']}" for row in read_table(split / "truth.csv").rows if row["source"]}
    return open_dataset({file: split / file for file in development_files(split) - leaks})


def generated(folder: Path) -> Dataset:
    """Scenes with from one event to dozens, a third of them under a moving camera."""
    if not folder.exists():
        folder.mkdir(parents=True)
        rng = np.random.default_rng(SEED)
        for event in range(SEED, SEED + CLIPS):
            scene = SEED + int(rng.geometric(0.02))
            frames = footage(event, scene, frames=int(rng.integers(24, 97)), pan=scene % 3 == 0)
            edits.write(edits.Video(frames, RATE), folder / f"{event}.mp4")
    return open_dataset(folder)


def simulated(folder: Path, world: str) -> Dataset:
    if not folder.exists():
        settings = Settings(world, SEED, train=WORLDS[world], exact=0, rerenders=0, nearby=0, independent=0)
        write_split(folder, settings, development=False)
    dataset, states = open_dataset(folder / "train"), read_states(folder)
    clips = []
    for clip in dataset.clips:
        positions = states[f"train/{clip.id}"].event.positions
        rows = positions.reshape(len(positions), -1)
        # The worlds take no actions, so their velocities stand in for them.
        clips.append(replace(clip, states=partial(np.array, rows), actions=partial(np.diff, rows, axis=0)))
    return replace(dataset, clips=clips)


def fitted_tails(dataset: Dataset) -> dict[str, Tail]:
    def job(session):
        catalogue = fingerprint(dataset, "all", session)
        # Only the probes are wanted, so one clip will do for test.
        test = fingerprint(dataset.select({dataset.clips[0].id}, "test"), "test", session)
        return compare([catalogue], test, list(DETECTORS.values()), session).probes

    # Real train sets hold a few copies of their own, which are no sample of chance.
    probes = [
        leads for leads in map(best_leads, run_job(job, progress=True)) if math.inf not in leads.values()
    ]
    tails = {}
    for name in (name for name, detector in DETECTORS.items() if not detector.identical):
        leads = np.array([probe[name] for probe in probes if name in probe])
        if np.count_nonzero(leads) >= FEWEST:
            tail = replace(START, limit=leads.max() + START.scale)
            for _ in range(ROUNDS):
                tail = tail.fitted(leads)
            tails[name] = replace(tail, limit=BEYOND * leads.max())
    return tails


def prior(usual: list[Tail], every: list[Tail]) -> Tail:
    """A scan allows for its train set to differ from this, so the level need only be typical."""
    level, scale = median(t.level for t in usual), max(t.scale for t in usual)
    return Tail(round(level, 4), round(scale, 4), round(max(tail.limit for tail in every), 4))


@click.command()
@click.argument("split", type=Path)
@click.argument("work", type=Path)
@click.option("--also", multiple=True, type=Path, help="More real clips of separate events.")
def main(split: Path, work: Path, also: list[Path]) -> None:
    filmed = {"real": real(split), "generated": generated(work / "generated")}
    filmed |= {str(folder): open_dataset(folder) for folder in also}
    worlds = {world: simulated(work / world, world) for world in WORLDS}
    made = CLIPS + sum(WORLDS.values())
    counts = sum(len(each.clips) for each in (filmed | worlds).values()) - made, made
    few = worlds["collision"].select(
        {clip.id for clip in worlds["collision"].clips[:CLIPS]}, "few collisions"
    )
    worlds = {few.name: few} | worlds
    fits = {domain: fitted_tails(dataset) for domain, dataset in (filmed | worlds).items()}
    tails = {}
    for name in sorted(set().union(*fits.values())):
        by_domain = {domain: fit[name] for domain, fit in fits.items() if name in fit}
        print(name, {domain: (tail.level, tail.scale) for domain, tail in by_domain.items()})
        # Pictures of a few discs are alike far more often than footage is. A scan sees that, and adapts.
        # A detector that fires on no footage goes by the first world in which it does.
        usual = [d for d in filmed if d in by_domain] or [next(iter(by_domain))]
        counted = by_domain if usual[0] in filmed else usual
        tails[name] = prior([by_domain[d] for d in usual], [by_domain[d] for d in counted])
    Calibration("{:,} real and {:,} generated clips of separate events".format(*counts), tails).save(SHIPPED)


if __name__ == "__main__":
    main()
