"""Actions and occlusion: what a predictor must know to follow an object that it cannot see."""

from pathlib import Path

from lineage_audit.measures.results import Table
from lineage_audit.studies.corridor import figures
from lineage_audit.studies.corridor.model import TRUE_DYNAMICS, fit_predictors, run_episodes
from lineage_audit.studies.corridor.probe import Probe, probe
from lineage_audit.studies.corridor.scores import HORIZON, Scores, score, separation
from lineage_audit.studies.outcome import Outcome, StudyFolder

# The ten test episodes hold too few hidden intervals for an interval, so the probe runs on past them.
SEEDS = {"train": range(24), "test": range(100, 110), "probe": range(100, 400)}
RULES = {
    "fit": "least squares where the previous, current and next positions are all visible",
    "probe": "each hidden interval against its own episode's visible stretches of the same length",
}


def run(out: Path) -> Outcome:
    settings = {f"{name}_seeds": [seeds[0], seeds[-1]] for name, seeds in SEEDS.items()}
    folder = StudyFolder(out, "corridor", settings, RULES)
    train, test, probed = map(run_episodes, SEEDS.values())
    predictors = fit_predictors(train)
    scores = {name: score(predictor, test) for name, predictor in predictors.items()}
    probes = {name: probe(predictor, probed) for name, predictor in predictors.items()}
    with folder.writing() as scratch:
        figures.draw(scratch / "corridor.png", test, scores, probes)

    share, true_separation = test.hidden.mean(), separation(TRUE_DYNAMICS)
    results = {"hidden_share": share, "true_separation": true_separation, "scores": scores, "probe": probes}
    findings = [
        f"The hidden share of test steps is {share:.3f}. The true separation is {true_separation:.4f}.",
        "The action-blind c1 is the best fit of a wrong model; it does not measure the damping.",
        *(f"At a matched horizon, {name} {_reading(result)}." for name, result in probes.items()),
        "Reappearing usually takes a run across the band, so hidden intervals also hold more travel.",
    ]
    return folder.finish(Outcome(results, [_score_table(scores), _probe_table(probes)], findings))


def _reading(result: Probe) -> str:
    if result.difference.low > 0:
        return "does worse on reappearance"
    return "does better on reappearance" if result.difference.high < 0 else "shows no cost of occlusion"


def _score_table(scores: dict[str, Scores]) -> Table:
    each = scores.values()
    rows = [
        ["c1, c2", *(", ".join(f"{c:.3f}" for c in (s.c1, s.c2) if c) for s in each)],
        ["One-step mean absolute error", *(f"{s.one_step_error:.4f}" for s in each)],
        [f"Rollout RMSE at step {HORIZON}", *(f"{s.rmse[-1]:.4f}" for s in each)],
        ["Mean rollout error, hidden", *(f"{s.hidden_error:.4f}" for s in each)],
        ["Mean rollout error, visible", *(f"{s.visible_error:.4f}" for s in each)],
        ["Counterfactual separation", *(f"{s.separation:.4f}" for s in each)],
    ]
    return Table("Three predictors in the corridor", ["", *scores], rows)


def _probe_table(probes: dict[str, Probe]) -> Table:
    intervals = next(iter(probes.values())).intervals
    return Table(
        f"Error after {intervals} hidden intervals, and after visible stretches as long",
        ["", "On reappearance", "Visible", "Difference [95%]"],
        [
            [name, f"{p.reappearance.value:.4f}", f"{p.visible.value:.4f}", f"{p.difference:+.4f}"]
            for name, p in probes.items()
        ],
    )
