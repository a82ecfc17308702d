"""The control: a predictor that does nothing but remember must show a gap, or the measures are wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineage_audit.measures.charts import COLOURS, chart
from lineage_audit.measures.estimates import clip_errors, gain, gap, inflation, over_runs
from lineage_audit.measures.results import Table
from lineage_audit.studies.baselines import retrieval
from lineage_audit.studies.footage import OBSERVED_FRAMES, WORLD
from lineage_audit.studies.outcome import Outcome, Progress, StudyFolder, require_within, silently

SHARE = 0.5
# One pixel of a 64-pixel frame, in arena widths.
PASS_MARK = 1 / 64
RULES = {
    "retrieved": "source events are retrieved exactly",
    "large": f"mean inflation at a share of {SHARE} exceeds {PASS_MARK}",
    "certain": "the lower end of its normal-approximation 95% interval over runs is above zero",
    "direct": "in every run, inflation equals the extra gain seen on a test set that is really mixed",
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    runs: int = 64
    bank: int = 32
    independent: int = 128

    def __post_init__(self) -> None:
        require_within(self, seed=(0, 2**63), runs=(2, 10_000), bank=(1, 100_000), independent=(1, 100_000))


class Run(NamedTuple):
    source_error: float
    source_gain: float
    independent_gain: float
    inflation: float
    direct_inflation: float


def run(settings: Settings, out: Path, progress: Progress = silently) -> Outcome:
    folder = StudyFolder(out, "memory", settings, RULES)
    counts = (settings.bank, settings.bank, settings.independent)
    runs = []
    for index in progress(range(settings.runs), "Runs"):
        rng = np.random.default_rng([index, settings.seed])
        runs.append(measure(*(np.array([WORLD.draw(rng).positions for _ in range(n)]) for n in counts)))
    with folder.writing() as scratch:
        _draw(scratch / "memory.png", runs)

    estimates = {name: over_runs([getattr(r, name) for r in runs], normal=True) for name in Run._fields}
    checks = {
        "retrieved": all(r.source_error == 0 for r in runs),
        "large": estimates["inflation"].value > PASS_MARK,
        "certain": estimates["inflation"].low > 0,
        "direct": all(np.isclose(r.inflation, r.direct_inflation) for r in runs),
    }
    labels = ["Error on source events", "Gain on source events", "Gain on independent events"]
    labels += [f"Inflation at a share of {SHARE}", "The same, on a mixed test set"]
    rows = [[label, f"{estimate:.5f}"] for label, estimate in zip(labels, estimates.values(), strict=True)]
    table = Table(f"A predictor that remembers, over {settings.runs} runs", ["", "Arena widths [95%]"], rows)
    findings = [f"{'Met' if met else 'NOT met'}: {RULES[name]}." for name, met in checks.items()]
    passed = all(checks.values())
    findings.append(f"The control {'passes' if passed else 'fails'}.")
    return folder.finish(Outcome({**estimates, "checks": checks}, [table], findings, passed))


def measure(sources: np.ndarray, replacements: np.ndarray, fresh: np.ndarray) -> Run:
    """Each argument is (trajectory, frame, disc, xy)."""
    source_errors = _errors(sources, sources)
    source_gains = gain(_errors(replacements, sources), source_errors)
    fresh_gains = gain(_errors(replacements, fresh), _errors(sources, fresh))
    inflated = inflation(SHARE, gap(source_gains, fresh_gains))

    # Worked out without the shared measures, so that an average which is too large fails as well.
    mixed = np.concatenate([sources, fresh])
    weights = np.repeat([SHARE / len(sources), (1 - SHARE) / len(fresh)], [len(sources), len(fresh)])
    edge = _errors(replacements, mixed) - _errors(sources, mixed)
    direct = edge @ weights - edge[len(sources) :].mean()
    return Run(source_errors.mean(), source_gains.mean(), fresh_gains.mean(), inflated, direct)


def _errors(bank: np.ndarray, test: np.ndarray) -> np.ndarray:
    predicted = retrieval(bank[:, :OBSERVED_FRAMES], bank[:, OBSERVED_FRAMES:], test[:, :OBSERVED_FRAMES])
    return clip_errors(predicted, test[:, OBSERVED_FRAMES:])


def _draw(path: Path, runs: Sequence[Run]) -> None:
    with chart(path, width=6.5) as (panel,):
        panel.plot([r.source_gain for r in runs], ".", color=COLOURS[1], label="gain on source events")
        panel.plot(
            [r.inflation for r in runs], ".", color=COLOURS[2], label=f"inflation at a share of {SHARE}"
        )
        panel.plot(
            [r.independent_gain for r in runs], ".", color=COLOURS[0], label="gain on independent events"
        )
        panel.axhline(PASS_MARK, color=COLOURS[2], linestyle="--", label="pass mark for mean inflation")
        panel.set(title="A predictor that remembers", xlabel="run", ylabel="arena widths")
        panel.figure.legend(frameon=False, fontsize="small", loc="outside lower center", ncols=2)
