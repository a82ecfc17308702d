"""What a signal is (something to keep of a view), and what a detector is (a way to compare signals)."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Alignment, Piece
from lineage_audit.detectors.alignment import Span as Span
from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.fingerprint import Arrays, Fingerprint

Relationship = Literal["exact", "copy", "rerender", "same-group", "nearby", "same-scene", "independent"]
LEAKS: tuple[Relationship, ...] = ("exact", "copy", "rerender", "same-group")

# Views are searched in windows of this length, so that hours cost no more per second than moments.
WINDOW_SECONDS = 30
# A match is kept if it is the best, or this many times as strong as its baseline.
STANDS_OUT = math.exp(0.2)


class Picture(Protocol):
    """One decoded frame, as a signal's reader sees it. Each form is made only if it is asked for."""

    @property
    def sampled(self) -> bool:
        """Whether the frame is one of the fingerprint's samples."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as shown, before any turn."""

    @property
    def quarter_turns(self) -> int:
        """How many `numpy.rot90` turns set `planes` upright."""

    @property
    def grey(self) -> NDArray[np.uint8]:
        """(64, 64), upright and squeezed to a square."""

    def planes(self, width: int, height: int) -> tuple[NDArray, NDArray, NDArray, bool]:
        """Y, Cb and Cr with their padding, not turned upright, and whether the last two are halved."""


class Reader(Protocol):
    """Turns the frames of one view into a signal's arrays."""

    every_frame: bool = False
    """While this is true it is given all frames, and otherwise only the samples, which decode faster."""

    def add(self, picture: Picture) -> None: ...

    def finish(self) -> Arrays:
        """Empty if the signal has nothing to say of this view."""


class Signal(Protocol):
    """A named part of a fingerprint. Subclass it to inherit the defaults, which suit one row a sample."""

    name: str
    version: int = 1
    """Raise it when the same clip would give other arrays. Those of earlier versions must still compare."""
    filmed: bool = True
    """Whether it is read from frames by `reader`, and not from a clip's recorded tables by `of_tables`."""
    derived: bool = False
    """Whether `of_view` makes it from the others, once those have been read from the frames."""
    rationed: bool = True
    """Whether it counts towards a fingerprint's size, beyond which the maps are rounded."""

    def reader(self, rest: Callable[[], None]) -> Reader:
        """Call `rest` before slow work, so that it does not pass for a stalled decoder."""
        raise TypeError(f"the signal {self.name} is not read from frames")

    def of_tables(self, tables: Mapping[str, NDArray]) -> Arrays:
        """`tables` holds whichever of `states` and `actions` the clip records, each (step, quantity)."""
        return {}

    def of_view(self, view: Fingerprint) -> Arrays:
        return {}

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        """What belongs to a part of a fingerprint that has so many samples."""
        return {name: array[part] for name, array in arrays.items()}

    def same(self, a: Arrays, b: Arrays) -> bool:
        """Whether the two differ by no more than storing them another way would make them."""
        return a.keys() == b.keys() and all(np.array_equal(a[name], b[name], equal_nan=True) for name in a)

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        """Whether numeric arrays from a stranger's index are safe to compare."""
        return all(array.shape[:1] == (samples,) for array in arrays.values())

    def packed(self, arrays: Arrays, grain: int) -> Arrays:
        """The arrays in a form that deflates well. They may be rounded to multiples of `grain`."""
        return arrays

    def unpacked(self, arrays: Arrays, grain: int) -> Arrays:
        return arrays


class Keys(NamedTuple):
    vectors: Floats
    """(moments, variants, dimensions), at most one long, compared by inner product."""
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
    """For a view's only key of its kind, if a true match may be faint. Far more keys are then compared."""
    least: float = -1.0
    """The similarity below which a key is not worth retrieving."""
    variants: int = 1
    """The most that a moment of train has."""
    probes: int = 8
    """How many lists of a large train set a query asks. A faint match may lie in one further off."""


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
    baseline: float
    """The strength of a typical runner-up, for when train holds nothing better to compare with."""
    agreement: float
    """Up to 1: how well the two agree where they overlap, however briefly."""
    test_span: Span
    train_span: Span
    verified: bool = False
    """The same footage for certain. The close look has the last word wherever it has both videos."""
    train: str = ""
    """The train view's key. The scan fills it in."""
    alignment: Alignment | None = None
    """How the two would lie on each other as a copy. A detector gives one to ask for a close look."""
    least_baseline: float | None = None
    """If `baseline` was raised because the two look alike: what it would be if they did not."""
    tentative: bool = False
    """Whether it rests on so little that, where both videos are at hand, only a close look may flag it."""
    enough: Piece | None = None
    """A part of the alignment, if a close look at that alone will do."""


class Detector(Protocol):
    """Subclass it to inherit the defaults."""

    name: str
    """`motion.field` is a part of what users choose as `motion`."""
    caption: str
    """What a match shows, as a phrase for the page."""
    signals: Sequence[Signal]
    """What it reads. Only the signals of a scan's detectors are extracted."""
    optional: Sequence[Signal] = ()
    """Further signals that it can do without, and that an index may therefore lack."""
    lookups: dict[str, Lookup]
    """One for each kind of key."""
    version: int = 1
    """Raise it when the keys change. Those that an index stores are then passed over, and derived anew."""
    scale: float = 0.2
    """For a detector that no calibration knows: by how much the leads of chance matches vary."""
    share: float = 0.1
    """Its share of the false-removal rate, relative to the other detectors'."""
    priority: int = 0
    """Of several detectors that found one pair, the one with the highest priority describes it."""
    drawn_as: Literal["frames", "tracks", "curves"] = "frames"
    """The picture that best shows a reviewer why two views match."""
    identical: bool = False
    """Whether its matches are claims that all pixels are equal, which are checked and not weighed."""
    shortlist: int = 8
    """How many candidates are always compared. More are if one of these may be a leak."""
    same_event: float = 0.9
    """The agreement that separate events hardly reach. Matches above it may be versions of one event."""

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        """Of one window, by lookup. Empty where the detector has nothing to say of it."""

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return self.keys(test)

    def thorough(self) -> "Detector | None":
        """A costlier form of itself, if it has one, for a test view that train holds many copies of."""
        return None

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        """One result for each candidate: None where the two have nothing in common."""


def notable(matches: Sequence[Match | None]) -> list[tuple[int, Match]]:
    """The strongest, and any that stand out, with their positions.

    The rest can only be runners-up, so a detector need not work out what kind of match they would be.
    """
    found = [(number, match) for number, match in enumerate(matches) if match]
    best = max((match.strength for _, match in found), default=0)
    return [
        (n, m) for n, m in found if m.strength >= min(best, STANDS_OUT * (m.least_baseline or m.baseline))
    ]


def spread(fingerprint: Fingerprint, per_second: float, least: int, reach: int = 0) -> NDArray[np.intp]:
    """Evenly spread samples, each with `reach` more after it. Never more than there are."""
    room = len(fingerprint.times) - reach
    count = min(room, max(least, round(fingerprint.duration * per_second)))
    return ((np.arange(count) + 0.5) * room / max(count, 1)).astype(np.intp)
