"""How well one predictor does in the corridor."""

from dataclasses import dataclass

import numpy as np

from lineage_audit.simulate.corridor import STEP
from lineage_audit.studies.corridor.model import Episodes, Predictor, visible_transitions

HORIZON = 20
COUNTERFACTUAL_X = 3.0
COUNTERFACTUAL_VELOCITY = 0.3
COUNTERFACTUAL_STEPS = 12


@dataclass(frozen=True)
class Scores:
    c1: float
    c2: float
    one_step_error: float
    rmse: np.ndarray
    """(rollout step,)."""
    hidden_error: float
    visible_error: float
    separation: float


def rollouts(predictor: Predictor, episodes: Episodes) -> np.ndarray:
    """(episode, rollout step): the predictions of positions 2 onwards, from the first two."""
    return np.array(
        [predictor.roll_out(x[0], x[1], a[1 : HORIZON + 1]) for x, a in zip(*episodes, strict=True)]
    )


def counterfactual(predictor: Predictor) -> np.ndarray:
    """(branch, step): positions while the action is held at +1, and at -1."""
    previous = COUNTERFACTUAL_X - STEP * COUNTERFACTUAL_VELOCITY
    held = [[action] * COUNTERFACTUAL_STEPS for action in (1, -1)]
    return np.array([predictor.roll_out(previous, COUNTERFACTUAL_X, actions) for actions in held])


def separation(predictor: Predictor) -> float:
    forward, back = counterfactual(predictor)[:, -1]
    return float(forward - back)


def score(predictor: Predictor, episodes: Episodes) -> Scores:
    inputs, steps = visible_transitions(episodes)
    errors = np.abs(rollouts(predictor, episodes) - episodes.x[:, 2 : HORIZON + 2])
    hidden = episodes.hidden[:, 2 : HORIZON + 2]
    return Scores(
        *predictor,
        one_step_error=np.abs(inputs @ predictor - steps).mean(),
        rmse=np.sqrt((errors**2).mean(axis=0)),
        hidden_error=errors[hidden].mean(),
        visible_error=errors[~hidden].mean(),
        separation=separation(predictor),
    )
