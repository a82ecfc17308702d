"""One object, pushed at random along an endless track, that passes behind a screen.

The dynamics are the corridor example of Michael Brenndoerfer's World Models Handbook, in its own units.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineage_audit.simulate.events import Event
from lineage_audit.simulate.worlds import NEARBY, NearbyRule

DAMPING = 0.5
STEP = 0.4
NOISE = 0.02
HIDDEN = (4.0, 6.0)
FIRST_X = (1.0, 3.0)
ACTIONS = (-1, 0, 1)
ACTION_ODDS = (0.2, 0.25, 0.55)

# The stretch of track that fills the arena: most episodes of 32 steps end inside it.
IN_VIEW = (-1.0, 15.0)
_SPAN = IN_VIEW[1] - IN_VIEW[0]


class Episode(NamedTuple):
    """(step,) arrays in track units. `a[t]` takes the state at `t` to the one at `t + 1`."""

    x: np.ndarray
    v: np.ndarray
    a: np.ndarray


def advance(x: float, v: float, a: float, noise: float = 0.0) -> tuple[float, float]:
    v = DAMPING * v + a
    return x + STEP * v + noise, v


def episode(rng: np.random.Generator, steps: int) -> Episode:
    x = rng.uniform(*FIRST_X)
    # Action and noise alternate in the generator's stream, as in the worked example.
    draws = [(rng.choice(ACTIONS, p=ACTION_ODDS), rng.normal(0, NOISE)) for _ in range(steps)]
    actions, noise = np.array(draws).T
    return _follow(x, actions, noise)


def _follow(x: float, actions: np.ndarray, noise: np.ndarray) -> Episode:
    states = [(x, 0.0)]
    for a, jolt in zip(actions[:-1], noise, strict=False):
        states.append(advance(*states[-1], a, jolt))
    xs, vs = np.array(states).T
    return Episode(xs, vs, actions)


@dataclass(frozen=True)
class Corridor:
    """The corridor drawn into the arena. The disc is wholly hidden exactly while its x is in `HIDDEN`."""

    frames: int = 32
    radius: float = 0.035

    def draw(self, rng: np.random.Generator) -> Event:
        return self._event(episode(rng, self.frames))

    def nearby(self, source: Event, rng: np.random.Generator, rule: NearbyRule = NEARBY) -> Event:
        assert source.actions is not None
        x = IN_VIEW[0] + _SPAN * (source.positions[0, 0, 0] + rng.normal(0, rule.position))
        fresh = rng.choice(ACTIONS, self.frames, p=ACTION_ODDS)
        actions = np.where(rng.random(self.frames) < rule.actions, fresh, source.actions)
        return self._event(_follow(x, actions, rng.normal(0, NOISE, self.frames)))

    def _event(self, run: Episode) -> Event:
        positions = np.column_stack([(run.x - IN_VIEW[0]) / _SPAN, np.full(self.frames, 0.5)])
        velocities = np.column_stack([STEP * run.v / _SPAN, np.zeros(self.frames)])
        left, right = ((x - IN_VIEW[0]) / _SPAN for x in HIDDEN)
        screen = (left - self.radius, right + self.radius)
        return Event(
            positions[:, None], velocities[:, None], np.array([self.radius]), np.ones(1), run.a, screen
        )
