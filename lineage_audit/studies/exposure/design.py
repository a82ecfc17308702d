"""What each block of the exposure study trains and tests on. All of it follows from the seed."""

from dataclasses import dataclass, replace

import numpy as np

from lineage_audit.detectors.registry import GROUPS
from lineage_audit.errors import AuditError
from lineage_audit.simulate import Look, draw_look
from lineage_audit.studies.footage import WORLD, Shot
from lineage_audit.studies.outcome import require_within

REFERENCE = "replacement"
CHECKPOINT = "checkpoint"
BRANCHES = (REFERENCE, "source", "nearby", "exact")

_REPAINT = "recoloured+reshaped+patterned+background+noisy+recompressed"
KINDS = {
    "recompressed": "recompressed",
    "recoloured": "recoloured",
    "background": "background",
    "repainted": _REPAINT,
    "tilted": "tilted",
    "everything": f"{_REPAINT}+shifted+zoomed+tilted",
}
"""Each kind of rerender, and the simulator's changes that make it from a source video's look."""
LEAKS = ("exact", *KINDS)
# The network tells the discs apart as left and right, so the camera never turns far. In radians.
MOST_ROLL = 0.4

BATCH = 16
# The rest of each batch is the starting model's own data, without which a branch forgets the other looks.
EXPOSED_PER_BATCH = 8
# The starting model has settled, so branches take shorter steps than it did.
BRANCH_RATE = 0.5


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    blocks: int = 10
    doses: tuple[int, ...] = (4, 16, 64)
    """How many times a branch sees an event. Each dose has source events of its own."""
    sources: int = 32
    """Events at each dose."""
    independent: int = 168
    pool: int = 2048
    """Videos that the starting model trains on."""
    updates: int = 1500
    """Of the starting model."""
    detectors: tuple[str, ...] = ("exact", "frame", "temporal", "motion")
    false_removal_rate: float = 0.01
    searched: int = 400
    """How many of the pool's videos are searched along with the source videos."""

    def __post_init__(self) -> None:
        require_within(self, seed=(0, 2**63), blocks=(2, 1000), sources=(1, 1000), independent=(2, 10_000))
        require_within(self, pool=(1, 50_000), updates=(1, 1_000_000), searched=(0, 50_000), doses=(1, 1000))
        if unknown := [name for name in self.detectors if name not in GROUPS]:
            raise AuditError(f"there is no detector {unknown[0]!r}; choose from {', '.join(GROUPS)}, or none")
        if not 0.001 <= self.false_removal_rate <= 0.5:
            raise AuditError(f"false-removal-rate must be from 0.001 to 0.5, not {self.false_removal_rate}")

    def dose_of_sources(self) -> np.ndarray:
        return np.repeat(self.doses, self.sources)


@dataclass(frozen=True)
class Cast:
    """One block's clips. Every list but `pool` and tests["independent"] has one shot per source event."""

    pool: list[Shot]
    branches: dict[str, list[Shot]]
    tests: dict[str, list[Shot]]


def generator(settings: Settings, block: int, role: str) -> np.random.Generator:
    """Each role has a stream of its own, so that changing one setting leaves the other clips alone."""
    return np.random.default_rng([block, *role.encode(), settings.seed])


def cast(settings: Settings, block: int) -> Cast:
    rng = generator(settings, block, "sources")
    sources = [Shot(WORLD.draw(rng), _own_look(rng)) for _ in settings.dose_of_sources()]
    # Every branch draws its looks as the source videos did, so that they differ in their events alone.
    branches = {
        REFERENCE: [Shot(WORLD.draw(rng), _own_look(rng)) for _ in sources],
        "source": [Shot(event, _own_look(rng)) for event, _ in sources],
        "nearby": [Shot(WORLD.nearby(event, rng), _own_look(rng)) for event, _ in sources],
        "exact": sources,
    }
    tests = {kind: [Shot(event, _restyle(look, kind, rng)) for event, look in sources] for kind in LEAKS}
    tests["nearby"] = [Shot(WORLD.nearby(event, rng), _own_look(rng)) for event, _ in sources]
    tests["independent"] = varied_shots(generator(settings, block, "independent"), settings.independent)
    return Cast(varied_shots(generator(settings, block, "pool"), settings.pool), branches, tests)


def development(settings: Settings, independent: int) -> tuple[list[Shot], list[Shot]]:
    """Train and test clips like a block's, of families that no block has, and with no leak."""
    rng = generator(settings, 0, "development")
    sources = [Shot(WORLD.draw(rng), _own_look(rng)) for _ in settings.dose_of_sources()]
    return sources + varied_shots(rng, min(settings.searched, settings.pool)), varied_shots(rng, independent)


def varied_shots(rng: np.random.Generator, count: int) -> list[Shot]:
    """New events, in every look that a leak can have and in the same proportions."""
    kinds = (LEAKS[index % len(LEAKS)] for index in range(count))
    return [Shot(WORLD.draw(rng), _restyle(_own_look(rng), kind, rng)) for kind in kinds]


def branch_batches(settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """(update, position) rows of the pool followed by a branch's own clips. All branches share them."""
    doses = settings.dose_of_sources()
    exposures = settings.pool + rng.permutation(np.repeat(np.arange(len(doses)), doses))
    batches = rng.integers(settings.pool, size=(-(-len(exposures) // EXPOSED_PER_BATCH), BATCH))
    batches[divmod(np.arange(len(exposures)), EXPOSED_PER_BATCH)] = exposures
    return batches


def _own_look(rng: np.random.Generator) -> Look:
    return draw_look(rng, "recoloured")


def _restyle(look: Look, kind: str, rng: np.random.Generator) -> Look:
    if kind == "exact":
        return look
    look = draw_look(rng, KINDS[kind], look)
    if kind == "everything":
        return replace(look, camera=replace(look.camera, roll=rng.uniform(-MOST_ROLL, MOST_ROLL)))
    return look
