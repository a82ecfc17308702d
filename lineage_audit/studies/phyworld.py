"""Constant velocity against retrieval on PhyWorld's collisions, scored in two windows."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.measures.charts import bars, chart
from lineage_audit.measures.estimates import RESAMPLES, Estimate, bootstrap, distances
from lineage_audit.measures.results import Table
from lineage_audit.studies.baselines import constant_velocity, retrieval
from lineage_audit.studies.outcome import Outcome, StudyFolder
from lineage_audit.text import printable

SCENE_WIDTH = 10.0
OBSERVED_FRAMES = 4
# 745 of the 932 examples in the first group of collision_eval.hdf5.
BANK_SHARE = 0.8
# Three hundred times the evaluation file, and about half a gigabyte of positions.
MOST_POSITIONS = 500_000 * 32 * 2 * 2
WINDOWS = ("all states", "in view")
RULES = {
    "observed_frames": OBSERVED_FRAMES,
    "bank": f"a random {BANK_SHARE:.0%} of the first group for the rest of it; all of it for other groups",
    "in view": "frames with both discs wholly in the scene; an example without any is left out",
    "winner": f"the 95% interval of the difference, over {RESAMPLES} paired resamples, excludes zero",
}


class Examples(NamedTuple):
    centres: np.ndarray
    """(example, frame, disc, xy) in scene widths."""
    radii: np.ndarray
    """(example, disc) in scene widths."""

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.centres[rows], self.radii[rows])

    def keys(self) -> np.ndarray:
        return np.hstack([self.radii, self.centres[:, :OBSERVED_FRAMES].reshape(len(self.radii), -1)])


@dataclass(frozen=True)
class Comparison:
    examples: int
    constant_velocity: float
    retrieval: float
    difference: Estimate
    winner: str | None


def run(file: Path, out: Path, seed: int = 0) -> Outcome:
    groups = read_groups(file)
    folder = StudyFolder(out, "phyworld", {"file": file.name, "seed": seed}, RULES)
    windows, outside = {}, {}
    for name, (bank, test) in partitions(groups, seed).items():
        windows[name] = compare(bank, test, seed)
        future = test.centres[:, OBSERVED_FRAMES:]
        outside[name] = ((future < 0) | (future > 1)).any(axis=-1).mean()
    with folder.writing() as scratch:
        _draw(scratch / "phyworld.png", windows)

    findings = [
        f"The window changes the {'winner' if everything.winner and seen.winner else 'verdict'} on {name}: "
        f"{everything.winner or 'neither'} wins on all states, {seen.winner or 'neither'} on frames in view."
        for name, (everything, seen) in windows.items()
        if everything.winner != seen.winner and seen.examples
    ]
    results = {
        name: {"outside_share": outside[name], **dict(zip(WINDOWS, pair, strict=True))}
        for name, pair in windows.items()
    }
    findings = findings or ["The window changes the winner on no partition."]
    return folder.finish(Outcome(results, _tables(windows, outside), findings))


def read_groups(file: Path) -> dict[str, Examples]:
    try:
        with h5py.File(file, "r") as store:
            positions, starts = (_batches(store, name) for name in ("position_streams", "init_streams"))
            if sum(batch.size or 0 for batch in positions.values()) > MOST_POSITIONS:
                raise ValueError("it holds over 500,000 examples; this study is for the evaluation file")
            groups = {name: _examples(name, positions[name], starts.get(name)) for name in sorted(positions)}
    except (OSError, ValueError) as error:
        raise AuditError(f"{file} cannot be read as a PhyWorld collision file: {error}") from error
    if len(next(iter(groups.values())).radii) < 2:
        raise AuditError(f"{file}: the first group needs at least two examples, to hold one out")
    if len({group.centres.shape[1] for group in groups.values()}) > 1:
        raise AuditError(f"{file}: the groups differ in their number of frames")
    return groups


def _batches(store: h5py.File, name: str) -> dict[str, h5py.Dataset]:
    node = store.get(name)
    batches = dict(node) if isinstance(node, h5py.Group) else {"00000": node}
    if not batches or not all(isinstance(batch, h5py.Dataset) for batch in batches.values()):
        raise ValueError(f"it has no {name}")
    return {printable(key): batch for key, batch in batches.items()}


def _examples(name: str, positions: h5py.Dataset, starts: h5py.Dataset | None) -> Examples:
    shape: tuple[int, ...] = positions.shape or ()
    if shape[2:] != (2, 2) or shape[0] == 0 or shape[1] <= OBSERVED_FRAMES:
        raise ValueError(f"position_streams/{name} has shape {shape}, not (examples, 32, 2, 2)")
    if starts is None or starts.shape != (shape[0], 4):
        raise ValueError(f"init_streams/{name} is missing or does not have shape ({shape[0]}, 4)")
    # The other two columns are the true velocities, which retrieval must not see.
    examples = Examples(*(array.astype(float) / SCENE_WIDTH for array in (positions[:], starts[:, :2])))
    if not all(np.isfinite(array).all() for array in examples):
        raise ValueError(f"group {name} holds a number that is not finite")
    return examples


def partitions(groups: dict[str, Examples], seed: int) -> dict[str, tuple[Examples, Examples]]:
    """The bank and the test examples of each."""
    (first_name, first), *others = groups.items()
    order = np.random.default_rng(seed).permutation(len(first.radii))
    bank, held_out = np.split(order, [int(BANK_SHARE * len(order))])
    own = {f"held-out {first_name}": (first.take(bank), first.take(held_out))}
    return own | {name: (first, group) for name, group in others}


def compare(bank: Examples, test: Examples, seed: int) -> list[Comparison]:
    """One comparison for each of `WINDOWS`."""
    observed, future = np.split(test.centres, [OBSERVED_FRAMES], axis=1)
    spread = bank.keys().std(axis=0)
    # A feature that never varies in the bank cannot say which example is nearest.
    spread[np.isclose(spread, 0)] = np.inf
    predictions = (
        constant_velocity(observed, future.shape[1]),
        retrieval(bank.keys() / spread, bank.centres[:, OBSERVED_FRAMES:], test.keys() / spread),
    )
    errors = np.stack([distances(predicted, future).mean(axis=2) for predicted in predictions], axis=-1)
    radii = test.radii[:, None, :, None]
    in_view = ((future >= radii) & (future <= 1 - radii)).all(axis=(2, 3))
    return [_compare_within(window, errors, seed) for window in (np.ones_like(in_view), in_view)]


def _compare_within(window: np.ndarray, errors: np.ndarray, seed: int) -> Comparison:
    """`window` is (example, frame) and `errors` is (example, frame, predictor)."""
    scored = window.any(axis=1)
    if not scored.any():
        return Comparison(0, np.nan, np.nan, Estimate(np.nan, np.nan, np.nan), None)
    means = errors[scored].mean(axis=1, where=window[scored, :, None])
    difference = bootstrap(means, lambda total: (total[0] - total[1]) / len(means), seed)
    winner = "retrieval" if difference.low > 0 else "constant velocity" if difference.high < 0 else None
    return Comparison(len(means), means[:, 0].mean(), means[:, 1].mean(), difference, winner)


def _tables(windows: dict[str, list[Comparison]], outside: dict[str, float]) -> list[Table]:
    columns = [
        "Partition",
        "Window",
        "Examples",
        "Constant velocity",
        "Retrieval",
        "Difference [95%]",
        "Winner",
    ]
    rows = [
        [
            *(name, window, str(c.examples), f"{c.constant_velocity:.4f}", f"{c.retrieval:.4f}"),
            *(f"{c.difference:+.4f}", c.winner or "neither"),
        ]
        for name, pair in windows.items()
        for window, c in zip(WINDOWS, pair, strict=True)
    ]
    shares = [[name, f"{share:.1%}"] for name, share in outside.items()]
    return [
        Table("Error in scene widths", columns, rows),
        Table("Future centres outside the scene", ["Partition", "Share"], shares),
    ]


def _draw(path: Path, windows: dict[str, list[Comparison]]) -> None:
    with chart(path, columns=len(WINDOWS), sharey=True) as panels:
        for panel, window, each in zip(panels, WINDOWS, zip(*windows.values(), strict=True), strict=True):
            series = {
                "constant velocity": [c.constant_velocity for c in each],
                "retrieval": [c.retrieval for c in each],
            }
            bars(panel, [name.replace("$", r"\$") for name in windows], series)
            panel.set(title=window.capitalize(), ylabel="error (scene widths)")
