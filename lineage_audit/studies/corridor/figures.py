"""The corridor's figures, as the panels of one picture."""

from pathlib import Path

import numpy as np

from lineage_audit.measures.charts import COLOURS, bars, chart
from lineage_audit.simulate.corridor import HIDDEN
from lineage_audit.studies.corridor.model import TRUE_DYNAMICS, Episodes, Predictor
from lineage_audit.studies.corridor.probe import Probe
from lineage_audit.studies.corridor.scores import HORIZON, Scores, counterfactual, rollouts, separation


def draw(path: Path, test: Episodes, scores: dict[str, Scores], probes: dict[str, Probe]) -> None:
    names = list(scores)
    predictors = {name: Predictor(s.c1, s.c2) for name, s in scores.items()}
    with chart(path, rows=2, columns=3) as (fitted, rollout, horizon, split, matched, branches):
        learned = {name: predictor for name, predictor in predictors.items() if any(predictor)}
        bars(fitted, ["c1 (last displacement)", "c2 (action)"], {"true": TRUE_DYNAMICS, **learned})
        fitted.set(title="Fitted against true coefficients")

        rollout.axhspan(*HIDDEN, color="0.9", label="hidden")
        for (name, predictor), colour in zip(predictors.items(), COLOURS, strict=False):
            rollout.plot(range(2, HORIZON + 2), rollouts(predictor, test)[0], color=colour, label=name)
            horizon.plot(range(1, HORIZON + 1), scores[name].rmse, color=colour, label=name)
            forward, back = counterfactual(predictor)
            steps = np.arange(len(forward)) + 1
            branches.plot(steps, forward, color=colour, label=f"{name}: {scores[name].separation:.2f} apart")
            branches.plot(steps, back, color=colour)
        rollout.plot(test.x[0, : HORIZON + 2], "k.", label="true")
        rollout.set(title="One rollout", xlabel="step", ylabel="position", xticks=range(0, HORIZON + 1, 5))
        horizon.set(title="Error by horizon", xlabel="steps ahead", ylabel="RMSE", yscale="log")
        horizon.set(xticks=range(0, HORIZON + 1, 5))
        forward, back = counterfactual(TRUE_DYNAMICS)
        branches.plot(
            [*steps, *steps], [*forward, *back], "k.", label=f"true: {separation(TRUE_DYNAMICS):.2f} apart"
        )
        branches.set(title="Holding the action at +1 or −1", xlabel="step", ylabel="position")
        for panel in (rollout, horizon, branches):
            panel.legend(frameon=False, fontsize="small")

        by_step = {
            "visible": [s.visible_error for s in scores.values()],
            "hidden": [s.hidden_error for s in scores.values()],
        }
        bars(split, names, by_step)
        split.set(title="Hidden against visible steps of a rollout", ylabel="mean error")
        by_stretch = {
            "after a visible stretch as long": [p.visible for p in probes.values()],
            "on reappearance": [p.reappearance for p in probes.values()],
        }
        bars(matched, names, by_stretch)
        matched.set(title="The same, at a matched horizon", ylabel="mean error")
