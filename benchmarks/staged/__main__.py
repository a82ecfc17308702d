"""Writes train/, test/ and truth.csv. Needs the extra `staged`, and Debian's libosmesa6 or a GPU.

MUJOCO_GL=osmesa python -m benchmarks.staged arm OUT && python -m benchmarks.accuracy OUT

MUJOCO_GL=egl renders on a GPU. A kind joins changes with `+`. Half of the independent clips look like train,
and half have the leaks' changes, so that no change gives a leak away.
"""

import csv
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np

from benchmarks.staged.filming import film
from benchmarks.staged.worlds import WORLDS
from lineage_audit.simulate.encoding import encode

EITHER = "repainted repainted+cut repainted+mirrored+cropped repainted+rate repainted+idle round60"
KINDS = {
    "arm": f"{EITHER} round60+repainted round60+repainted+cut wrist wrist+cut".split(),
    "solids": f"{EITHER} round60+repainted round15 orbit".split(),
}
CRF = 26


def write(world: str, seed: int, path: Path, event: int, kind: str) -> None:
    take = WORLDS[world](np.random.default_rng([seed, event]))
    frames, rate = film(take, kind.split("+"), np.random.default_rng([seed, event, 1]))
    encode(frames, path, CRF, rate)


@click.command(help=__doc__)
@click.argument("world", type=click.Choice(list(WORLDS)))
@click.argument("out", type=Path)
@click.option("--train", default=1000)
@click.option("--independent", default=300)
@click.option("--per-kind", default=30)
@click.option("--kind", "kinds", multiple=True)
@click.option("--seed", default=1)
@click.option("--workers", type=int)
def main(
    world: str,
    out: Path,
    train: int,
    independent: int,
    per_kind: int,
    kinds: list[str],
    seed: int,
    workers: int,
) -> None:
    kinds = kinds or KINDS[world]
    leaks = list(enumerate(kind for kind in kinds for _ in range(per_kind)))
    if len(leaks) > train:
        raise click.UsageError(f"{len(leaks)} leaks need as many train clips")
    others = [(train + n, kinds[n // 2 % len(kinds)] if n % 2 else "") for n in range(independent)]
    clips = [(out / "train" / f"{event:05}.mp4", event, "") for event in range(train)]
    rows = [["test", "relationship", "kind", "family", "source", "changes"]]
    for number, (event, kind) in enumerate(leaks + others):
        clips.append((out / "test" / (name := f"t{number:05}.mp4"), event, kind))
        if event < train:
            rows.append([name, "rerender", kind, str(event), f"{event:05}.mp4", kind])
        else:
            rows.append([name, "independent", "independent", str(event), "", kind])
    for side in ("train", "test"):
        (out / side).mkdir(parents=True)
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        list(pool.map(partial(write, world, seed), *zip(*clips, strict=True)))
    with (out / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main()
