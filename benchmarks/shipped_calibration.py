"""Rebuilds the calibration that ships with the tool.

python -m benchmarks.shipped_calibration REAL_SPLIT WORK

Each domain is a set of separate events, all searched against each other. Only the development half of the
real scenes is used.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import edits
from benchmarks.footage import RATE, footage
from benchmarks.scenes import development_files
from lineage_audit import calibration
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.ruling import observe
from lineage_audit.calibration.tail import lead_for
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
# The tail is fitted to this share of a domain's clips, those with the longest leads.
TAIL = 0.05
# No fit may go below these. Most detectors here fire by chance too seldom for a few hundred clips to show
# their tail, and that of tracks lengthens with train: this is its scale among 1,000 collisions.
LEAST = {"frame": 0.15, "temporal": 0.09, "motion.rhythm": 0.13, "motion.tracks": 0.05}
# Other footage may be harder than this, so each fit is widened.
MARGIN = 1.2
OF_SIMULATIONS = ("motion.tracks", "states")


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
        settings = Settings(world, SEED, train=CLIPS, exact=0, rerenders=0, nearby=0, independent=0)
        write_split(folder, settings, development=False)
    dataset, states = open_dataset(folder / "train"), read_states(folder)
    tables = {clip.id: states[f"train/{clip.id}"].event.positions for clip in dataset.clips}
    clips = [
        replace(c, states=partial(np.reshape, tables[c.id], (len(tables[c.id]), -1))) for c in dataset.clips
    ]
    return replace(dataset, clips=clips)


def fitted_scales(dataset: Dataset) -> dict[str, float]:
    def job(session):
        catalogue = fingerprint(dataset, "all", session)
        return compare([catalogue], catalogue, list(DETECTORS.values()), session).clips.values()

    # Real train sets hold a few copies of their own, which are no sample of chance.
    clips = [
        observe(seen)
        for seen in run_job(job, progress=True)
        if not any(match.verified for item in seen for match in item.matches)
    ]
    scales = {}
    for name in DETECTORS:
        leads = sorted((clip[name].lead for clip in clips if name in clip), reverse=True)
        if name != "exact" and (count := int(TAIL * len(leads))) >= 3:
            expected = [lead_for((rank + 0.5) / len(leads)) for rank in range(count)]
            scales[name] = round(float(np.median(np.divide(leads[:count], expected))), 3)
    return scales


@click.command()
@click.argument("split", type=Path)
@click.argument("work", type=Path)
def main(split: Path, work: Path) -> None:
    filmed = {"real": real(split), "generated": generated(work / "generated")}
    worlds = {world: simulated(work / world, world) for world in ("collision", "billiards", "balls")}
    fits = {domain: fitted_scales(dataset) for domain, dataset in (filmed | worlds).items()}
    for domain, fit in fits.items():
        print(domain, fit)
    # Pictures of a few discs are alike far more often than footage is. A scan sees that, and adapts.
    scales = {}
    for name in DETECTORS.keys() - {"exact"}:
        widest = max(fits[domain].get(name, 0) for domain in (worlds if name in OF_SIMULATIONS else filmed))
        scales[name] = max(LEAST.get(name, 0), round(MARGIN * widest, 3))
    scales = dict(sorted((scales | {"states.actions": scales["states"]}).items()))
    counts = len(filmed["real"].clips), CLIPS * (len(fits) - 1)
    basis = "{:,} real and {:,} generated clips of separate events".format(*counts)
    Calibration(scales, basis).save(Path(calibration.__file__).with_name("shipped.json"))
    print("shipped", scales)


if __name__ == "__main__":
    main()
