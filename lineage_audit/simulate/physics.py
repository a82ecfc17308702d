"""Elastic balls, solved exactly from one impact to the next, so that no step size limits the accuracy."""

import numpy as np

from lineage_audit.simulate.events import Event


def run(
    position: np.ndarray,
    velocity: np.ndarray,
    radii: np.ndarray,
    masses: np.ndarray,
    frames: int,
    *,
    walls: bool,
    gravity: float = 0.0,
) -> Event:
    """Advance a first state, given as (object, axis) arrays, through `frames` frames.

    `gravity`, in arena widths per frame squared, pulls down the last axis, which then has no ceiling.
    """
    position, velocity = position.astype(float), velocity.astype(float)
    pull = np.zeros(position.shape[1])
    pull[-1] = -gravity
    positions, velocities = np.empty((2, frames, *position.shape))
    now = 0.0
    while now <= frames - 1:
        to_pair = _times_to_pairs(position, velocity, radii)
        to_wall = _times_to_walls(position, velocity, radii, gravity) if walls else np.array([np.inf])
        flight = min(to_pair.min(), to_wall.min(), frames - now)

        seen = np.arange(np.ceil(now), min(np.floor(now + flight) + 1, frames)).astype(int)
        elapsed = (seen - now)[:, None, None]
        positions[seen] = position + velocity * elapsed + pull * elapsed**2 / 2
        velocities[seen] = velocity + pull * elapsed

        position = position + velocity * flight + pull * flight**2 / 2
        velocity = velocity + pull * flight
        now += flight
        if flight == to_wall.min():
            velocity.flat[to_wall.argmin()] *= -1
        elif flight == to_pair.min():
            a, b = divmod(int(to_pair.argmin()), len(radii))
            normal = (position[a] - position[b]) / np.linalg.norm(position[a] - position[b])
            impulse = 2 * (velocity[a] - velocity[b]) @ normal / (1 / masses[a] + 1 / masses[b]) * normal
            velocity[a] -= impulse / masses[a]
            velocity[b] += impulse / masses[b]
    return Event(positions, velocities, radii, masses)


def clearances(position: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The gap between the surfaces of each pair of objects; negative where they overlap."""
    a, b = np.triu_indices(len(radii), 1)
    return np.linalg.norm(position[a] - position[b], axis=-1) - radii[a] - radii[b]


def _times_to_pairs(position: np.ndarray, velocity: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(object, object) frames until each pair touches. Gravity acts on both alike, and so drops out."""
    apart, closing = position[:, None] - position, velocity[:, None] - velocity
    speed2, approach = (closing**2).sum(-1), (apart * closing).sum(-1)
    discriminant = approach**2 - speed2 * ((apart**2).sum(-1) - (radii[:, None] + radii) ** 2)
    meets = (approach < 0) & (discriminant > 0)
    times = np.full(meets.shape, np.inf)
    times[meets] = np.maximum((-approach[meets] - np.sqrt(discriminant[meets])) / speed2[meets], 0)
    return times


def _times_to_walls(
    position: np.ndarray, velocity: np.ndarray, radii: np.ndarray, gravity: float
) -> np.ndarray:
    """(object, axis) frames until each object meets a wall across each axis."""
    room = np.maximum(np.where(velocity > 0, 1 - position, position) - radii[:, None], 0)
    times = np.divide(room, np.abs(velocity), out=np.full(room.shape, np.inf), where=velocity != 0)
    if gravity:
        height, rise = np.maximum(position[:, -1] - radii, 0), velocity[:, -1]
        times[:, -1] = (rise + np.sqrt(rise**2 + 2 * gravity * height)) / gravity
    return times
