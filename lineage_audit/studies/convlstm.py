"""Pixels in, states out: the network against baselines that are given the true observed positions."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lineage_audit.measures.charts import bars, chart
from lineage_audit.measures.estimates import Estimate, clip_errors, gain, over_runs
from lineage_audit.measures.results import Table
from lineage_audit.simulate import PLAIN, Event
from lineage_audit.studies.baselines import aligned_retrieval, constant_velocity, persistence, retrieval
from lineage_audit.studies.footage import FUTURE_FRAMES, OBSERVED_FRAMES, WORLD, Shot, film
from lineage_audit.studies.outcome import Outcome, Progress, StudyFolder, require_within, silently

RETRIEVALS = ("retrieval", "aligned retrieval")
BASELINES = ("persistence", "constant velocity", *RETRIEVALS)
# How far below each baseline's error the published network came, after 300 updates.
PUBLISHED_MARGINS = {"persistence": 0.700, "constant velocity": 0.393}
RULES = {
    "published_margins": PUBLISHED_MARGINS,
    "beats": "the 95% interval over seeds of the baseline's error minus the network's is above zero",
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    seeds: int = 3
    train: int = 512
    test: int = 128
    updates: tuple[int, ...] = (300, 1200)
    """A network is trained afresh for each."""
    batch: int = 16

    def __post_init__(self) -> None:
        require_within(self, seed=(0, 2**63), seeds=(2, 100), train=(1, 50_000), test=(1, 50_000))
        require_within(self, batch=(1, 1024), updates=(1, 1_000_000))


def run(settings: Settings, out: Path, device: str = "auto", progress: Progress = silently) -> Outcome:
    from lineage_audit.studies.training import choose_device

    device = choose_device(device)
    folder = StudyFolder(out, "convlstm", settings, RULES, may_change=["seeds"])
    runs = [
        folder.step(f"seed-{index}", partial(run_seed, settings, index, device, progress))
        for index in progress(range(settings.seeds), "Seeds")
    ]
    by_seed = [baseline_errors(settings, index) | each["errors"] for index, each in enumerate(runs)]
    errors = {name: [each[name] for each in by_seed] for name in by_seed[0]}
    means = {name: over_runs(values) for name, values in errors.items()}
    networks = [name for name in errors if name not in BASELINES]
    margins = {net: {b: 1 - means[net].value / means[b].value for b in BASELINES} for net in networks}
    leads = {net: {b: over_runs(gain(errors[b], errors[net])) for b in RETRIEVALS} for net in networks}
    with folder.writing() as scratch, chart(scratch / "convlstm.png", width=8.5) as (panel,):
        bars(panel, [name.replace(", ", ",\n") for name in means], {"error": list(means.values())})
        panel.set(title="Error over 16 future frames, with 95% intervals", ylabel="arena widths")

    rows = [
        [name, f"{mean:.5f}", *(f"{margins[name][b]:.1%}" if name in margins else "" for b in BASELINES)]
        for name, mean in means.items()
    ]
    title = f"Error in arena widths over {settings.seeds} seeds ({runs[0]['parameters']:,} parameters)"
    table = Table(title, ["", "Error [95%]", *(f"Below {name}" for name in BASELINES)], rows)
    results = {
        "devices": sorted({each["device"] for each in runs}),
        "parameters": runs[0]["parameters"],
        "by_seed": errors,
        "errors": means,
        "margins": margins,
        "leads": leads,
    }
    findings = [_finding(name, margins[name], leads[name]) for name in networks]
    return folder.finish(Outcome(results, [table], findings))


def baseline_errors(settings: Settings, index: int) -> dict[str, float]:
    test, train, _ = _events(settings, index)
    (observed, future), (bank_observed, bank_future) = (
        np.split(np.array([event.positions for event in events]), [OBSERVED_FRAMES], axis=1)
        for events in (test, train)
    )
    predictions = (
        persistence(observed, FUTURE_FRAMES),
        constant_velocity(observed, FUTURE_FRAMES),
        retrieval(bank_observed, bank_future, observed),
        aligned_retrieval(bank_observed, bank_future, observed),
    )
    return {name: clip_errors(p, future).mean() for name, p in zip(BASELINES, predictions, strict=True)}


def run_seed(settings: Settings, index: int, device: str, progress: Progress) -> dict:
    from lineage_audit.studies.training import Learner, schedule, shuffled_batches

    *sides, seed = _events(settings, index)
    test, train = (film(Shot(event, PLAIN) for event in progress(events, "Filming")) for events in sides)
    errors = {}
    for updates in settings.updates:
        learner = Learner(seed, device)
        batches = shuffled_batches(settings.train, updates, settings.batch, np.random.default_rng(seed))
        learner.train(train, progress(schedule(batches), "Training"))
        errors[f"ConvLSTM, {updates} updates"] = learner.errors(test).mean()
    return {"device": device, "parameters": learner.parameters, "errors": errors}


def _events(settings: Settings, index: int) -> tuple[list[Event], list[Event], int]:
    """Test events, train events and the network's seed."""
    rng = np.random.default_rng([index, settings.seed])
    test, train = ([WORLD.draw(rng) for _ in range(count)] for count in (settings.test, settings.train))
    return test, train, int(rng.integers(2**63))


def _finding(name: str, margins: dict[str, float], leads: dict[str, Estimate]) -> str:
    reached = all(margins[baseline] >= margin for baseline, margin in PUBLISHED_MARGINS.items())
    parts = [f"{name}: {'reaches' if reached else 'misses'} the published margins"]
    for baseline, lead in leads.items():
        against = "beats" if lead.low > 0 else "loses to" if lead.high < 0 else "cannot be told from"
        parts.append(f"{against} {baseline} (ahead by {lead:+.5f})")
    return "; ".join(parts) + "."
