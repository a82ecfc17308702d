"""From each clip's error to gains, gaps and a verdict. Every interval is over blocks."""

from dataclasses import dataclass

import numpy as np

from lineage_audit.measures.estimates import Estimate, gain, gap, over_runs, runs_needed
from lineage_audit.studies.exposure.design import CHECKPOINT, KINDS, REFERENCE, Settings

Errors = dict[str, dict[str, np.ndarray]]
"""By model and test set: (block, clip) errors."""

RELATIONSHIPS = ("exact", "rerender", "nearby")
# An effect under this share of the clean error is taken as none.
NEGLIGIBLE = 0.05
RULES = {
    "source learning": "on rerenders, the source branch's gap, its gain and its lead over the checkpoint all "
    "have 95% intervals above zero",
    "no gap": f"the gap's interval is not above zero and ends below {NEGLIGIBLE:.0%} of the clean error",
    "resemblance is enough": "there is a gap, and the source branch's lead over the nearby branch is none "
    "by the same rule",
    "open": "an interval holds both zero and that share of the clean error",
}


@dataclass(frozen=True)
class Cell:
    """One model on one test set."""

    model: str
    test: str
    dose: int | None
    """None for independent clips, which no model saw."""
    error: Estimate
    change: Estimate
    """Since the checkpoint. Below zero is better."""
    gain: Estimate
    gap: Estimate


@dataclass(frozen=True)
class Verdict:
    dose: int
    finding: str
    reading: str
    blocks_needed: int | None = None


def gather(blocks: list[dict]) -> Errors:
    """Stack the blocks, and add the test set "rerender": each event's mean over the kinds."""
    errors = {
        model: {test: np.array([block["errors"][model][test] for block in blocks]) for test in tests}
        for model, tests in blocks[0]["errors"].items()
    }
    for tests in errors.values():
        tests["rerender"] = np.mean([tests[kind] for kind in KINDS], axis=0)
    return errors


def clean_error(errors: Errors, model: str) -> float:
    return float(errors[model]["independent"].mean())


def cells(errors: Errors, settings: Settings) -> list[Cell]:
    sets = [(test, dose) for dose in settings.doses for test in (*RELATIONSHIPS, *KINDS)]
    found = []
    for test, dose in [("independent", None), *sets]:
        for model in errors:
            means = {name: _means(errors, settings, name, test, dose) for name in errors}
            change = over_runs(means[model] - means[CHECKPOINT])
            gains = over_runs(gain(means[REFERENCE], means[model]))
            gaps = over_runs(_gaps(errors, settings, model, test, dose))
            found.append(Cell(model, test, dose, over_runs(means[model]), change, gains, gaps))
    return found


def verdicts(errors: Errors, settings: Settings, dose: int) -> list[Verdict]:
    negligible = NEGLIGIBLE * clean_error(errors, REFERENCE)
    means = {model: _means(errors, settings, model, "rerender", dose) for model in errors}
    leads = {model: gain(means[model], means["source"]) for model in errors}
    gaps = _gaps(errors, settings, "source", "rerender", dose)

    def unresolved(values: np.ndarray, question: str) -> Verdict | None:
        estimate = over_runs(values)
        if estimate.low > 0 or estimate.high < negligible:
            return None
        needed = max(runs_needed(values, max(estimate.value, negligible)), len(values) + 1)
        reading = f"whether {question} is unresolved at {estimate:+.5f}; it would take about {needed} blocks"
        return Verdict(dose, "open", reading, needed)

    if over_runs(gaps).low <= 0:
        none = Verdict(dose, "no gap", "seeing the event itself gave no special edge")
        return [unresolved(gaps, "there is a gap") or none]

    unbeaten = [model for model in (CHECKPOINT, REFERENCE) if over_runs(leads[model]).low <= 0]
    size = f"a gap of {over_runs(gaps):+.5f} on rerenders"
    if unbeaten:
        reading = f"{size}, but no lead over the {' or the '.join(unbeaten)}"
        learning = Verdict(dose, "gap without source learning", reading)
    else:
        learning = Verdict(
            dose, "source learning", f"{size}, and a lead over the checkpoint and the reference"
        )

    over_nearby = over_runs(leads["nearby"])
    lead = f"the source branch leads the nearby branch by {over_nearby:+.5f}"
    identity = Verdict(dose, "identity matters" if over_nearby.low > 0 else "resemblance is enough", lead)
    return [learning, unresolved(leads["nearby"], "identity adds to resemblance") or identity]


def _means(errors: Errors, settings: Settings, model: str, test: str, dose: int | None) -> np.ndarray:
    """(block,)."""
    clips = errors[model][test]
    return (clips if dose is None else clips[:, settings.dose_of_sources() == dose]).mean(axis=1)


def _gaps(errors: Errors, settings: Settings, model: str, test: str, dose: int | None) -> np.ndarray:
    """(block,)."""
    source, independent = (
        gain(_means(errors, settings, REFERENCE, *clips), _means(errors, settings, model, *clips))
        for clips in ((test, dose), ("independent", None))
    )
    return np.array([gap(*block) for block in zip(source, independent, strict=True)])
