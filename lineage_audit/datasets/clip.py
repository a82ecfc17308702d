"""What every dataset layout is turned into. Clips are small, and are sent to worker processes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import av
    import numpy as np

NOTHING_RECORDED = "the episode has no camera images, and records no states or actions"

# A span's ends may have been rounded, as fingerprints and reports round times. This is in seconds.
SPAN_TOLERANCE = 1e-3


@dataclass(slots=True)
class Pace:
    """Lets whoever takes frames tell the decoder, at any moment, that it needs fewer."""

    seconds: float = 0.0
    """Frames are needed only this far apart. Of the rest, those that no other depends on may be left out."""


class Frame(NamedTuple):
    image: av.VideoFrame
    time: float
    """Seconds since the view's first frame. Always increasing."""
    quarter_turns: int = 0
    """How many `numpy.rot90` turns set the image upright."""
    pixel_aspect: float = 1.0
    """A stored pixel's width over its height."""
    left_out: int = 0
    """How many frames just before this one were left out, as `pace` allowed."""
    pace: Pace | None = None


class View(Protocol):
    """One camera's frames of a clip. Every method raises `UnreadableClipError` with the cause."""

    @property
    def name(self) -> str:
        """The camera, or "" if the clip has only one."""

    def stamp(self) -> str:
        """Says where the content lies, without reading it, and changes whenever the content may have."""

    def digest(self) -> str:
        """A hash of the stored content, wherever it lies. Equal digests mean equal frames and times."""

    def frames(self, faithful: bool = False, span: tuple[float, float] | None = None) -> Iterator[Frame]:
        """Decode in order. A damaged view yields what it can before it raises.

        Unless `faithful`, pixels may be slightly off in exchange for speed. `span` is a start and a stop
        in the view's own seconds, both included. Only its frames are decoded, where the layout allows, and
        they have the times that they have in the whole.
        """


def numbers_in(span: tuple[float, float] | None, frame_rate: float, count: int) -> range:
    """Which of `count` evenly spaced frames lie in the span."""
    start, stop = span or (0.0, math.inf)
    first = min(count, max(0.0, (start - SPAN_TOLERANCE) * frame_rate))
    last = min(count - 1, max(-1.0, (stop + SPAN_TOLERANCE) * frame_rate))
    return range(math.ceil(first), math.floor(last) + 1)


@dataclass(frozen=True, slots=True)
class Clip:
    """One example of a dataset: the unit that a user would remove."""

    id: str
    views: tuple[View, ...]
    label: str | None = None
    states: Callable[[], np.ndarray] | None = None
    """Loads the recorded states, or else the actions, as floats (step, quantity). Raises as views do."""
    actions: Callable[[], np.ndarray] | None = None
    """Loads the recorded actions in the same way. Conversion to another layout changes these least."""
    group: str | None = field(default=None, kw_only=True)
    """Clips of one group must stay on one side, as the dataset's protocol or the user declares."""
    is_task: bool = field(default=False, kw_only=True)
    """Whether the label is what a robot was told to do, and not a class to be predicted."""
    step_rate: float = field(default=1.0, kw_only=True)
    """Rows of its states a second. Used only where it has no views, whose length would tell."""


@dataclass
class Dataset:
    """One side of a scan."""

    name: str
    """As the user would say it: the path they gave, and the split within it if any."""
    roots: tuple[Path, ...]
    """The folders and files that hold it. Nothing may be written under them."""
    clips: list[Clip]
    """Sorted by id. Ids are unique."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The cause for each clip or folder, by id, that is known to be unreadable before decoding."""
    notes: list[str] = field(default_factory=list)
    """What the user should hear about, such as files that were passed over."""
    splits: dict[str, set[str]] = field(default_factory=dict)
    """The ids in each split that the dataset's own metadata declares, under the names it uses."""
    keep_lists: dict[str, Callable[[Set[str]], str | bytes]] = field(default_factory=dict, repr=False)
    """For each file name, what turns the ids to keep into the content that the user's loader takes."""

    covered: set[str] = field(default_factory=set, repr=False)
    """The places of the files and folders that a list or metadata accounts for, so that no walk need."""

    def add(self, part: Dataset) -> None:
        """Take in another part of the same dataset. The clips are left unsorted."""
        self.clips += part.clips
        self.unreadable |= part.unreadable
        self.notes += part.notes
        self.keep_lists |= part.keep_lists
        self.covered |= part.covered
        for split, ids in part.splits.items():
            self.splits.setdefault(split, set()).update(ids)

    def ids(self) -> set[str]:
        """The id of everything in it, readable or not."""
        return {clip.id for clip in self.clips} | self.unreadable.keys()

    def select(self, ids: Set[str], name: str) -> Dataset:
        clips = [clip for clip in self.clips if clip.id in ids]
        unreadable = {id_: cause for id_, cause in self.unreadable.items() if id_ in ids}
        return replace(self, name=name, clips=clips, unreadable=unreadable, notes=list(self.notes), splits={})
