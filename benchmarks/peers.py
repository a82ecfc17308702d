"""Scores lineage-audit and its peers on the same splits, and writes benchmarks/results/peers.md and .json.

python benchmarks/peers.py WORK [--real TITLE SPLIT]... [--peers-python PYTHON]

WORK keeps the simulated splits and the peers' pair scores, so a second run only scores them again.
PYTHON has the packages that peers_pairs.py lists, and is needed only while some pair scores are missing.
"""

import json
import subprocess
import sys
from pathlib import Path

import click

from lineage_audit.bench import bench
from lineage_audit.bench.metrics import ALL, Result
from lineage_audit.bench.results import COMBINED, LABEL_FREE
from lineage_audit.files import write_text
from lineage_audit.measures.results import Table, write_json
from lineage_audit.simulate import Settings, write_split
from lineage_audit.version import __version__

HERE = Path(__file__).parent
PEERS = {"vpdq": "vPDQ", "tmk": "TMK", "imagehash": "imagehash", "dinov2": "DINOv2-small"}
OURS = {COMBINED: "lineage-audit", LABEL_FREE: "lineage-audit, no labels"}
TITLES = {"collision": "1-D collisions", "billiards": "2-D billiards"}
KINDS = ("recompressed", "recoloured", "background", "rotated_zoomed", "tilted", "all")
KINDS += ("recoloured+cut", "recoloured+resampled", "recoloured+mirrored+zoomed")
# No detector was tuned on this seed. Each half has the 299 independent clips that guarantee 1%.
SIMULATED = {"seed": 31, "train": 1000, "rerenders": 40, "independent": 600, "kinds": KINDS}
# These are long, or name this machine's folders.
LEFT_OUT = ("curve", "missed", "falsely_removed", "rests_on")
PREAMBLE = """# Peers

The share of leaks that are flagged and traced to their source, at a false-removal rate of 1%. In brackets:
the same with the threshold chosen in hindsight. Written by `benchmarks/peers.py`; the method is in
[docs/benchmarking.md](../../docs/benchmarking.md#peers)."""


def score(split: Path, pairs: Path, cache: Path, workers: int | None) -> dict:
    """Each peer at whichever of its settings does best on this very split, which can only flatter it."""
    benchmark = bench(split, halves=True, scores=sorted(pairs.glob("*.csv")), cache=cache, workers=workers)
    every, notes = benchmark.methods, [note.replace(f"{split}/", "") for note in benchmark.notes]
    chosen, settings = {}, {}
    for peer, title in PEERS.items():
        own = [name for name in every if name.startswith(f"{peer} ")]
        best = max(own, key=lambda name: every[name].recall.value + every[name].recall_in_hindsight[ALL])
        chosen[title] = every[best]
        settings[title] = {
            "setting": best.partition(" ")[2],
            **json.loads((pairs / f"{peer}.json").read_text()),
        }
    chosen |= {title: every[name] for name, title in OURS.items()}
    recall = {name: result.recall.value for name, result in every.items()}
    return {"methods": chosen, "peers": settings, "recall_of_every_method": recall, "notes": notes}


def table(title: str, methods: dict[str, Result], peers: dict[str, dict]) -> Table:
    results = list(methods.values())
    rows = [
        [
            f"{kind} ({size.clips})",
            *(f"{r.by_kind[kind].value:.2f} ({r.recall_in_hindsight[kind]:.2f})" for r in results),
        ]
        for kind, size in results[0].by_kind.items()
    ]
    rows += [
        ["All leaks [95%]", *(f"{r.recall:.2f}" for r in results)],
        ["False removals", *(f"{r.false_removals.count}/{r.false_removals.clips}" for r in results)],
        ["Micro AP", *(f"{r.micro_average_precision:.2f}" for r in results)],
        ["Best setting", *(peers[name]["setting"] if name in peers else "default" for name in methods)],
    ]
    return Table(title, ["Kind (clips)", *methods], rows)


def brief(result: Result) -> dict:
    return {name: value for name, value in vars(result).items() if name not in LEFT_OUT}


@click.command(help=__doc__)
@click.argument("work", type=click.Path(path_type=Path))
@click.option(
    "--real", type=(str, Path), multiple=True, help="A title, and a labelled split of real footage."
)
@click.option("--peers-python", default=sys.executable)
@click.option("--workers", type=int)
@click.option("--out", default=HERE / "results", type=click.Path(path_type=Path))
def main(work: Path, real: list[tuple[str, Path]], peers_python: str, workers: int | None, out: Path) -> None:
    splits = {split.name: split for _, split in real}
    titles = TITLES | {split.name: title for title, split in real}
    for world in TITLES:
        splits[world] = work / "splits" / world
        if not (splits[world] / "truth.csv").exists():
            write_split(splits[world], Settings(world=world, **SIMULATED), development=False, workers=workers)

    parts, saved = [PREAMBLE], {}
    for name, split in splits.items():
        pairs = work / "pairs" / name
        for peer in PEERS:
            if not (pairs / f"{peer}.json").exists():
                subprocess.run([peers_python, HERE / "peers_pairs.py", split, pairs, peer], check=True)
        found = score(split, pairs, work / "cache", workers)
        parts.append(table(titles[name], found["methods"], found["peers"]).markdown())
        saved[name] = found | {"methods": {title: brief(r) for title, r in found["methods"].items()}}
        parts += found["notes"]
    click.echo(text := "\n\n".join(parts))
    write_text(out / "peers.md", text + "\n")
    write_json(
        out / "peers.json", {"version": __version__, "simulated": SIMULATED, "splits": saved}, indent=None
    )


if __name__ == "__main__":
    main()
