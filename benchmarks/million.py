"""Scans simulated test clips against an index, and against one that is ten times as large.

python -m benchmarks.large WORK [--train N] && python -m benchmarks.million WORK

The first index holds the train clips of `benchmarks.large`. The second also holds nine times as many
fingerprints, made from those that no test clip repeats: turned, mirrored or played backwards. So 100,000
train clips give an index of a million, which would take five hours to simulate.
"""

import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.accuracy import tally
from benchmarks.timing import timed
from lineage_audit import Report
from lineage_audit.datasets import open_dataset
from lineage_audit.detectors.close.placement import oriented
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.fingerprints.catalogue import Entry, fingerprint
from lineage_audit.fingerprints.index_file import write_index
from lineage_audit.fingerprints.library import Library
from lineage_audit.fingerprints.packing import pack
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.runtime.store import key_of
from lineage_audit.scanning.search.stored import store_search_keys
from lineage_audit.tables import read_table

BATCH = 2000


def variant(view: Fingerprint, number: int) -> Fingerprint:
    """`number` is from 1 to 15."""
    way, orientation = -1 if number & 8 else 1, number & 7
    tracks = {name: array[::way] for name, array in view.arrays["tracks"].items()}
    if view.is_tracked:
        centres = tracks["centres"] * np.array([-1 if orientation & bit else 1 for bit in (1, 2)], np.float16)
        tracks["centres"] = centres[..., ::-1] if orientation & 4 else centres
    grey, edges = (oriented(maps[::way], orientation) for maps in (view.grey, view.edges))
    return replace(view, arrays=view.arrays | {"maps": {"grey": grey, "edges": edges}, "tracks": tracks})


def vary(cache: Path, jobs: list[tuple[str, int]]) -> list[tuple[str, bytes]]:
    with Library.open([cache]) as library:
        return [(key_of(key, str(number)), pack(variant(library[key], number))) for key, number in jobs]


def make_indexes(split: Path, paths: list[Path], session: Session) -> None:
    catalogue = fingerprint(open_dataset(split / "train"), "train", session)

    def write(path: Path) -> None:
        start = time.monotonic()
        write_index(catalogue, path, session, partial(store_search_keys, catalogue, session))
        print(f"{len(catalogue.entries):,} clips indexed in {time.monotonic() - start:.0f} s of wall time")

    write(paths[0])
    sources = {row["source"] for row in read_table(split / "truth.csv").rows}
    spare, wanted = [e.key for e in catalogue.entries if e.clip not in sources], 9 * len(catalogue.entries)
    jobs = sorted((spare[n % len(spare)], 15 - n // len(spare)) for n in range(wanted))
    batches = [jobs[start : start + BATCH] for start in range(0, wanted, BATCH)]
    for made in session.run("Varying", partial(vary, session.cache_file), batches):
        session.cache.put(made)
        catalogue.entries += [Entry(f"made/{key}.mp4", "", key) for key, _ in made]
    write(paths[1])


@click.command()
@click.argument("work", type=Path)
def main(work: Path) -> None:
    split, indexes = work / "whole", [work / "once.lineage", work / "tenfold.lineage"]
    if not indexes[1].exists():
        run_job(partial(make_indexes, split, indexes), cache=work / "whole-cache", workers=2)
    for index in indexes:
        with tempfile.TemporaryDirectory() as cache:
            scan = ("scan", index, split / "test", "--cache", cache, "--out", work / "out", "--workers", 2)
            print(f"index of {index.stat().st_size / 1e9:.2f} GB; cold scan: {timed(*scan)}")
            print(f"second scan: {timed(*scan)}")
        counts = tally(Report.load(work / "out"), read_table(split / "truth.csv").rows)
        print(*(f"{kind} {a}/{b}," for kind, (a, b) in counts.items()), flush=True)


if __name__ == "__main__":
    from benchmarks import million  # Workers must find `vary` under its module's name.

    million.main()
