"""Plans a split: which event each clip shows, in which look, and how it is related to train."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.simulate.corridor import Corridor
from lineage_audit.simulate.events import Event
from lineage_audit.simulate.looks import Look, draw_look, kinds_for
from lineage_audit.simulate.worlds import NEARBY, Balls, Billiards, Collision, NearbyRule, World

WORLDS: dict[str, Callable[..., World]] = {
    "collision": Collision,
    "collision-unequal": partial(Collision, equal_mass=False, may_leave=True),
    "billiards": Billiards,
    "balls": Balls,
    "corridor": Corridor,
}

# A clip is rendered whole, so the largest takes 0.8 GB, and a split is planned in memory.
LIMITS = {
    "seed": (0, 2**63),
    "size": (16, 1024),
    "frames": (8, 256),
    "train": (1, 1_000_000),
    "exact": (0, 1_000_000),
    "rerenders": (0, 100_000),
    "nearby": (0, 1_000_000),
    "independent": (0, 1_000_000),
}


@dataclass(frozen=True)
class Settings:
    """Everything that decides a simulated split."""

    world: str = "billiards"
    seed: int = 0
    size: int = 128
    frames: int = 32
    train: int = 200
    exact: int = 10
    rerenders: int = 10
    """Of each kind."""
    nearby: int = 30
    independent: int = 300
    """A 1% rate needs 299 to calibrate."""
    kinds: tuple[str, ...] = ()
    """The kinds of rerender. By default, all that the world has."""
    train_look: str = "plain"
    backgrounds: tuple[Path, ...] = ()
    rule: NearbyRule = NEARBY

    def __post_init__(self) -> None:
        if self.world not in WORLDS:
            raise AuditError(f"no world is called {self.world!r}; choose from {', '.join(WORLDS)}")
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise AuditError(f"{name} must be from {least:,} to {most:,}, not {value:,}")
        known = self._world_kinds()
        train_looks = [] if self.train_look == "plain" else [self.train_look]
        for part in (part for kind in [*self.kinds, *train_looks] for part in kind.split("+")):
            if part not in known:
                raise AuditError(f"the {self.world} world has no look {part!r}; it has {', '.join(known)}")

    def make_world(self) -> World:
        return WORLDS[self.world](frames=self.frames)

    def rerender_kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.kinds)) or self._world_kinds()

    def _world_kinds(self) -> tuple[str, ...]:
        return kinds_for(isinstance(self.make_world(), Balls))


@dataclass(frozen=True)
class Planned:
    """One clip of a split."""

    side: str
    name: str
    family: str
    event: Event
    look: Look
    look_kind: str
    relationship: str | None = None
    """None in train."""
    source: str | None = None
    """The name of the train clip that it repeats, or is near to."""

    @property
    def id(self) -> str:
        return f"{self.side}/{self.name}"


def plan(settings: Settings, part: str = "main") -> list[Planned]:
    """The clips of one split, sorted by id. Each `part` has families of its own."""
    world = settings.make_world()

    def generators(role: str, count: int) -> Iterator[np.random.Generator]:
        # A stream for each clip, so that asking for more of one role leaves the others' events alone.
        label = zlib.crc32(f"{settings.world} {part} {role}".encode())
        return (np.random.default_rng([label, index, settings.seed]) for index in range(count))

    def new_family(side: str, event: Event, rng: np.random.Generator) -> Planned:
        look = draw_look(rng, settings.train_look, backgrounds=settings.backgrounds)
        return Planned(side, _file_name(rng), f"f{rng.bytes(8).hex()}", event, look, "plain")

    def restyle(clip: Planned, kind: str, rng: np.random.Generator) -> Planned:
        if kind == "plain":
            return clip
        return replace(clip, look=draw_look(rng, kind, clip.look, settings.backgrounds), look_kind=kind)

    train = [new_family("train", world.draw(rng), rng) for rng in generators("train", settings.train)]
    leaked = ["plain"] * settings.exact + [*settings.rerender_kinds()] * settings.rerenders
    test = []
    for index, (kind, rng) in enumerate(zip(leaked, generators("leak", len(leaked)), strict=True)):
        source = train[index % len(train)]
        relationship = "exact" if kind == "plain" else "rerender"
        clip = replace(source, side="test", name=_file_name(rng), source=source.name)
        test.append(restyle(replace(clip, relationship=relationship), kind, rng))

    # Other clips take their looks in the same proportions, or a new look alone would give a leak away.
    for index, rng in enumerate(generators("nearby", settings.nearby)):
        source = train[-1 - index % len(train)]
        clip = new_family("test", world.nearby(source.event, rng, settings.rule), rng)
        clip = replace(clip, look=source.look, relationship="nearby", source=source.name)
        test.append(restyle(clip, _one_of(leaked, rng), rng))
    for rng in generators("independent", settings.independent):
        clip = replace(new_family("test", world.draw(rng), rng), relationship="independent")
        test.append(restyle(clip, _one_of(leaked, rng), rng))
    return sorted(train + test, key=lambda clip: clip.id)


def _one_of(kinds: list[str], rng: np.random.Generator) -> str:
    return kinds[rng.integers(len(kinds))] if kinds else "plain"


def _file_name(rng: np.random.Generator) -> str:
    return f"{rng.bytes(8).hex()}.mp4"
