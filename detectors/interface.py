"""What a detector is: keys to find candidates by, and a comparison to verify them with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.fingerprint import Fingerprint

Relationship = Literal["exact", "copy", "rerender", "nearby", "same-scene", "independent"]
LEAKS: tuple[Relationship, ...] = ("exact", "copy", "rerender")
Span = tuple[float, float]

# Views are searched in windows of this length, so that hours cost no more per second than moments.
WINDOW_SECONDS = 30


class Keys(NamedTuple):
    vectors: Floats
    """(moments, variants, dimensions), at most one long and of even size, compared by inner product."""
    times: NDArray[np.float64]
    """(moments,) seconds."""

    @staticmethod
    def whole(vectors: NDArray, fingerprint: Fingerprint) -> "Keys":
        """(variants, dimensions) keys for the fingerprint as a whole."""
        return Keys(vectors[None].astype(np.float32), np.array([sum(fingerprint.span) / 2]))


class Lookup(NamedTuple):
    """How one kind of key is searched."""

    neighbours: int
    """How many keys a query retrieves."""
    exhaustive: bool = False
    """For a view's only key of its kind, if a true match may be a faint one."""
    least: float = -1.0
    """The similarity below which a key is not worth retrieving."""
    variants: int = 1
    """The most that a moment of train has."""


class Candidate(NamedTuple):
    """A train view, with the pair of keys that retrieved it."""

    fingerprint: Fingerprint
    test_time: float
    train_time: float
    test_variant: int = 0
    train_variant: int = 0


@dataclass(frozen=True, slots=True)
class Match:
    relationship: Relationship
    """What the pair is, should it stand out from the other candidates."""
    strength: float
    """Positive; only ratios of strengths within one detector matter."""
    chance: float
    """The strength of a typical runner-up, for when train holds nothing better to compare with."""
    agreement: float
    """Up to 1: how well the two agree where they overlap, however briefly."""
    test_span: Span
    train_span: Span
    verified: bool = False
    """So much changes, and agrees so closely, that no two separate events could do it."""


class Detector(Protocol):
    name: str
    """`motion.field` is a part of what users choose as `motion`."""
    share: float
    """Its share of the false-removal rate, relative to the other detectors'."""
    lookups: dict[str, Lookup]
    """One for each kind of key."""
    shortlist: int
    """How many candidates are always verified. More are if one of these may be a leak."""
    same_event: float
    """The agreement above which two train views are versions of one event, and not each other's rivals."""

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        """Of one window, by lookup. Empty where the detector has nothing to say of it."""

    def queries(self, test: Fingerprint) -> dict[str, Keys]: ...

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        """One result for each candidate: None where the two have nothing in common."""


def spread(fingerprint: Fingerprint, per_second: float, least: int, reach: int = 0) -> NDArray[np.intp]:
    """Evenly spread samples, each with `reach` more after it. Never more than there are."""
    room = len(fingerprint.times) - reach
    count = min(room, max(least, round(fingerprint.duration * per_second)))
    return ((np.arange(count) + 0.5) * room / max(count, 1)).astype(np.intp)
