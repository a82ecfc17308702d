"""Worlds of elastic discs and balls. Each draws random events, and events near a given one.

Speeds are set as travel, the arena widths covered in a whole clip, so that a longer clip shows the same
kind of event more slowly.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.simulate import physics
from lineage_audit.simulate.events import Event

# The default worlds accept more than one draw in twenty, so this many failures mean impossible settings.
MAX_DRAWS = 5000


@dataclass(frozen=True)
class NearbyRule:
    """How a nearby event's start differs from its source's. Sizes and masses stay the same."""

    position: float = 0.02
    """Standard deviation of the shift along each axis of motion, in arena widths."""
    velocity: float = 0.1
    """Standard deviation of the change along each axis of motion, as a share of the object's speed."""
    actions: float = 0.2
    """The share of actions drawn afresh, in a world that has them."""


NEARBY = NearbyRule()


class World(Protocol):
    @property
    def frames(self) -> int: ...

    def draw(self, rng: np.random.Generator) -> Event:
        """A new random event."""

    def nearby(self, source: Event, rng: np.random.Generator, rule: NearbyRule = NEARBY) -> Event:
        """A run of its own, from a start close to the source's."""


class Start(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    radii: np.ndarray
    masses: np.ndarray


class ElasticWorld(ABC):
    """Draws starts until one gives an event that the world allows."""

    def draw(self, rng: np.random.Generator) -> Event:
        return self._first_allowed(lambda: self._start(rng))

    def nearby(self, source: Event, rng: np.random.Generator, rule: NearbyRule = NEARBY) -> Event:
        position, velocity = source.positions[0], source.velocities[0]
        moves = source.velocities.any(axis=(0, 1))
        speed = np.linalg.norm(velocity, axis=-1, keepdims=True)

        def start() -> Start:
            shift, kick = rng.normal(size=(2, *position.shape)) * moves
            return Start(
                position + rule.position * shift,
                velocity + rule.velocity * speed * kick,
                source.radii,
                source.masses,
            )

        return self._first_allowed(start)

    def _first_allowed(self, draw_start: Callable[[], Start]) -> Event:
        for _ in range(MAX_DRAWS):
            start = draw_start()
            if (physics.clearances(start.position, start.radii) > 0).all() and (event := self._run(start)):
                return event
        raise AuditError(f"{self}: no event fits these settings; use fewer, smaller or slower objects")

    @abstractmethod
    def _start(self, rng: np.random.Generator) -> Start: ...

    @abstractmethod
    def _run(self, start: Start) -> Event | None:
        """The event that follows, or None if the world does not allow it."""


@dataclass(frozen=True)
class Collision(ElasticWorld):
    """Two discs that meet head on, along a level line at a random height. There are no walls."""

    frames: int = 32
    equal_mass: bool = True
    """Otherwise mass goes with area."""
    may_leave: bool = False
    """Whether a disc may leave the arena after the first frame."""
    contact: tuple[float, float] | None = None
    """When the discs may touch, in frames after the first. By default, in the middle 40% of the clip."""
    radius: tuple[float, float] = (0.05, 0.1)
    travel: tuple[float, float] = (0.06, 0.8)
    height: tuple[float, float] = (0.3, 0.7)

    def _contact(self) -> tuple[float, float]:
        return self.contact or (0.3 * (self.frames - 1), 0.7 * (self.frames - 1))

    def _start(self, rng: np.random.Generator) -> Start:
        radii = rng.uniform(*self.radius, 2)
        along = np.array([1.0, -1.0])
        speeds = rng.uniform(*self.travel, 2) / self.frames * along
        x = rng.uniform(0.3, 0.7) - radii * along - speeds * rng.uniform(*self._contact())
        position = np.column_stack([x, np.full(2, rng.uniform(*self.height))])
        masses = np.ones(2) if self.equal_mass else (radii / radii.mean()) ** 2
        return Start(position, np.column_stack([speeds, np.zeros(2)]), radii, masses)

    def _run(self, start: Start) -> Event | None:
        gap = start.position[1, 0] - start.position[0, 0] - start.radii.sum()
        closing = start.velocity[0, 0] - start.velocity[1, 0]
        earliest, latest = self._contact()
        if not (earliest * closing <= gap <= latest * closing and _inside(start.position, start.radii)):
            return None
        event = physics.run(*start, self.frames, walls=False)
        return event if self.may_leave or _inside(event.positions, event.radii) else None


@dataclass(frozen=True)
class Billiards(ElasticWorld):
    """Discs on a square table with cushions. Mass goes with area."""

    frames: int = 32
    discs: int = 3
    radius: tuple[float, float] = (0.04, 0.08)
    travel: tuple[float, float] = (0.1, 0.9)

    def _start(self, rng: np.random.Generator) -> Start:
        radii = rng.uniform(*self.radius, self.discs)
        position = rng.uniform(radii[:, None], 1 - radii[:, None], (self.discs, 2))
        velocity = _level_velocities(rng, self.discs, self.travel) / self.frames
        return Start(position, velocity, radii, (radii / radii.mean()) ** 2)

    def _run(self, start: Start) -> Event | None:
        return physics.run(*start, self.frames, walls=True) if _inside(start.position, start.radii) else None


@dataclass(frozen=True)
class Balls(ElasticWorld):
    """Balls thrown into a box with a floor and four unseen walls. Mass goes with volume."""

    frames: int = 32
    balls: int = 3
    radius: tuple[float, float] = (0.05, 0.09)
    travel: tuple[float, float] = (0.2, 1.0)
    height: tuple[float, float] = (0.15, 0.6)
    fall: float = 4.0
    """How far a ball would fall in a whole clip with no floor. The default gives one to three bounces."""

    @property
    def gravity(self) -> float:
        return 2 * self.fall / self.frames**2

    def _start(self, rng: np.random.Generator) -> Start:
        radii = rng.uniform(*self.radius, self.balls)
        ground = rng.uniform(radii[:, None], 1 - radii[:, None], (self.balls, 2))
        position = np.column_stack([ground, rng.uniform(*self.height, self.balls)])
        rise = rng.uniform(-1, 1, self.balls) * self.travel[1]
        velocity = np.column_stack([_level_velocities(rng, self.balls, self.travel), rise]) / self.frames
        return Start(position, velocity, radii, (radii / radii.mean()) ** 3)

    def _run(self, start: Start) -> Event | None:
        if not _inside(start.position, start.radii):
            return None
        return physics.run(*start, self.frames, walls=True, gravity=self.gravity)


def _level_velocities(rng: np.random.Generator, count: int, speed: tuple[float, float]) -> np.ndarray:
    heading = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(heading), np.sin(heading)]) * rng.uniform(*speed, (count, 1))


def _inside(positions: np.ndarray, radii: np.ndarray) -> bool:
    return bool((np.abs(positions - 0.5) <= 0.5 - radii[:, None]).all())
