"""An object pushed along a track that is partly hidden, and three linear predictors of it.

The example is from Michael Brenndoerfer's World Models Handbook.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lineage_audit.simulate.corridor import DAMPING, HIDDEN, STEP, episode

STEPS = 30


class Episodes(NamedTuple):
    x: np.ndarray
    """(episode, step): the position before that step's action."""
    actions: np.ndarray
    """(episode, step)."""

    @property
    def hidden(self) -> np.ndarray:
        return (self.x >= HIDDEN[0]) & (self.x <= HIDDEN[1])


class Predictor(NamedTuple):
    """The next displacement is c1 × the last displacement + c2 × the action."""

    c1: float = 0.0
    c2: float = 0.0

    def roll_out(self, previous: float, current: float, actions: Iterable[float]) -> np.ndarray:
        """The position after each action, feeding on its own output."""
        step, positions = current - previous, []
        for action in actions:
            step = self.c1 * step + self.c2 * action
            current += step
            positions.append(current)
        return np.array(positions)


# Without noise a displacement is STEP × velocity, so the true dynamics are a predictor too.
TRUE_DYNAMICS = Predictor(DAMPING, STEP)


def run_episodes(seeds: Iterable[int]) -> Episodes:
    runs = [episode(np.random.default_rng(seed), STEPS) for seed in seeds]
    return Episodes(np.array([run.x for run in runs]), np.array([run.a for run in runs]))


def visible_transitions(episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
    """(last displacement, action) and the next displacement, wherever all three positions are seen."""
    hidden, steps = episodes.hidden, np.diff(episodes.x)
    seen = ~(hidden[:, :-2] | hidden[:, 1:-1] | hidden[:, 2:])
    return np.column_stack([steps[:, :-1][seen], episodes.actions[:, 1:-1][seen]]), steps[:, 1:][seen]


def fit_predictors(episodes: Episodes) -> dict[str, Predictor]:
    inputs, steps = visible_transitions(episodes)
    return {
        "persistence": Predictor(),
        "action-blind": Predictor(*np.linalg.lstsq(inputs[:, :1], steps)[0]),
        "action-conditioned": Predictor(*np.linalg.lstsq(inputs, steps)[0]),
    }
