"""First stage: every view of a dataset gets a stored fingerprint, or a cause for having none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lineage_audit.datasets import Clip, Dataset, View
from lineage_audit.datasets.decoding.skimming import skimmed
from lineage_audit.datasets.decoding.video import count_tracks, further_tracks
from lineage_audit.datasets.groups import Declared
from lineage_audit.datasets.places import ahead
from lineage_audit.detectors.interface import Signal
from lineage_audit.detectors.registry import SIGNALS
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.packing import pack, versions
from lineage_audit.fingerprints.strips import Filmed, Strip
from lineage_audit.runtime.guard import STALL_SECONDS, guarded
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import Store, as_value, key_of

BATCH = 64
# Up to this many views keep a strip of frames for the page. Beside more, a second decoding costs little.
FILMED_VIEWS = 3000
CRASHED = f"the decoder crashed, or gave no frame for {STALL_SECONDS:.0f} seconds"


class Entry(NamedTuple):
    """One fingerprinted view. Views with the same bytes have the same key."""

    clip: str
    camera: str
    key: str
    view: View | None = None
    """None if the video is not at hand, or did not decode to its end."""


@dataclass
class Catalogue:
    """A dataset after fingerprinting."""

    split: str
    name: str
    entries: list[Entry] = field(default_factory=list)
    unchecked: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Index files that hold fingerprints which the cache may lack."""
    signals: dict[str, int] = field(default_factory=dict)
    """The version of each signal that its fingerprints attempted."""
    searchable: Any = None
    """What its index file says of the search keys of all its entries, if it holds them."""
    recorded: list[Clip] = field(default_factory=list)
    """The clips that record states or actions."""
    recordings: list[Entry] | None = None
    """Theirs, once they are read. That of a clip without views is among the `entries` too."""
    strips: dict[str, Strip] = field(default_factory=dict)
    """By key, frames kept for the page while the views were decoded."""
    declared: Declared = field(default_factory=Declared)
    gap: float = 0
    """If only key frames were read, how many seconds apart they were allowed to be. Otherwise 0."""

    def clips(self) -> dict[str, list[Entry]]:
        clips: dict[str, list[Entry]] = {}
        for entry in self.entries:
            clips.setdefault(entry.clip, []).append(entry)
        return clips

    def unfilmed(self) -> set[Entry]:
        """The entries of clips that have a recording and no pictures."""
        return set(self.recordings).intersection(self.entries) if self.recordings else set()

    def keys(self) -> list[str]:
        return sorted({entry.key for entry in self.entries})

    def digest(self) -> str:
        """Changes if any clip is added, removed, renamed or altered."""
        return key_of(
            *sorted(f"{entry.clip}\0{entry.key}" for entry in self.entries), *sorted(self.unchecked)
        )


class Job(NamedTuple):
    clip: str
    view: View


class Outcome(NamedTuple):
    key: str | None
    problem: str | None = None
    to_store: tuple[tuple[str, bytes], ...] = ()
    strip: Strip | None = None
    tracks: int = 1


def fingerprint(
    dataset: Dataset,
    split: str,
    session: Session,
    signals: Sequence[Signal] = SIGNALS,
    film: bool = False,
    gap: float = 0,
) -> Catalogue:
    """`film` keeps frames for the page. Given a `gap`, only key frames at most that far apart are read."""
    catalogue = Catalogue(split, dataset.name, unchecked=dict(dataset.unreadable), notes=list(dataset.notes))
    filmed = [signal for signal in signals if signal.filmed]
    catalogue.signals, catalogue.gap = versions(filmed), gap
    catalogue.recorded = [clip for clip in dataset.clips if clip.states or clip.actions]
    problems: dict[str, list[str]] = {}

    def record(job: Job, outcome: Outcome) -> list[Job]:
        if outcome.key:
            session.cache.note_used(outcome.key, _signals_key(outcome.key))
            view = None if outcome.problem else job.view
            catalogue.entries.append(Entry(job.clip, job.view.name, outcome.key, view))
            if outcome.strip:
                catalogue.strips[outcome.key] = outcome.strip
        if outcome.problem:
            camera = f"{job.view.name}: " if job.view.name else ""
            problems.setdefault(job.clip, []).append(camera + outcome.problem)
        # Only reading a video shows that it has further tracks.
        return [Job(job.clip, view) for view in further_tracks(job.view, outcome.tracks)]

    unknown = []
    jobs = [Job(clip.id, view) for clip in dataset.clips for view in clip.views]
    for job in jobs:
        if outcome := _recall(skimmed(job.view, gap), session.cache, filmed):
            jobs += record(job, outcome)
        else:
            unknown.append(job)

    workers = session.readers
    cache_file = session.cache_file if workers is session.workers else None
    if unknown:
        workers.require(dataset.roots, "a dataset; it must have the same path on every machine")
    read = partial(_read_batch, cache_file, filmed, film and not gap and len(unknown) <= FILMED_VIEWS, gap)
    description = f"Reading {split}"
    while unknown:
        batches, unknown = session.batches(description, read, unknown, BATCH, workers), []
        for batch in batches:
            session.cache.put(item for _, outcome in batch if outcome for item in outcome.to_store)
            for job, outcome in batch:
                unknown += record(job, outcome or Outcome(None, CRASHED))
        description = f"Reading {split}'s further tracks"

    for clip, causes in problems.items():
        known = [catalogue.unchecked[clip]] if clip in catalogue.unchecked else []
        catalogue.unchecked[clip] = "; ".join(known + sorted(causes))
    catalogue.entries.sort(key=lambda entry: entry[:3])
    return catalogue


def content_key(view: View) -> str:
    return key_of("content", view.digest())


def _recall(view: View, cache: Store, signals: Sequence[Signal]) -> Outcome | None:
    try:
        key, tracks = cache.get_json(key_of("stamp and tracks", view.stamp())) or (None, 1)
    except UnreadableClipError as error:
        return Outcome(None, str(error))
    return Outcome(key, tracks=tracks) if key and _holds(cache, key, signals) else None


def _signals_key(key: str) -> str:
    return f"signals of {key}"


def _attempted(cache: Store, key: str) -> dict[str, int]:
    return cache.get_json(_signals_key(key)) or {}


def _holds(cache: Store, key: str, signals: Sequence[Signal]) -> bool:
    return versions(signals).items() <= _attempted(cache, key).items() and key in cache


def _read_batch(
    cache_file: Path | None, signals: Sequence[Signal], film: bool, gap: float, batch: list[Job]
) -> Iterator[Outcome]:
    ahead.fetch_views(job.view for job in batch)
    with Store.open(cache_file) if cache_file else Store.empty() as cache:
        for _, view in batch:
            try:
                yield _read(Filmed(view) if film else skimmed(view, gap), view, cache, signals)
            except UnreadableClipError as error:
                yield Outcome(None, str(error))


def _read(view: View, plain: View, cache: Store, signals: Sequence[Signal]) -> Outcome:
    """`view` is the `plain` one as it is to be read: filmed, skimmed or neither."""
    # Only workers need OpenCV.
    from lineage_audit.fingerprints.extract import extract

    stamp = view.stamp()
    key = content_key(view)
    to_store, problem = [], None
    # The cache may be waited for, so it is read before the guard's time runs.
    known, theirs = _holds(cache, key, signals), _attempted(cache, key).keys() - versions(signals).keys()
    with guarded() as alive:
        if not known:
            # Scans with other detectors may share the cache, so their signals stay in the fingerprint.
            signals = [*signals, *(signal for signal in SIGNALS if signal.name in theirs)]
            extracted, problem = extract(view, alive, signals)
            if problem:
                # The cause may pass, so a part is never found under the whole's key.
                key = key_of("part", key, str(extracted.shape))
            to_store += [(key, pack(extracted)), (_signals_key(key), as_value(versions(signals)))]
            alive()
        tracks = count_tracks(plain)
    if view.stamp() != stamp:
        raise UnreadableClipError("the file changed while it was being read")
    if not problem:
        to_store.append((key_of("stamp and tracks", stamp), as_value([key, tracks])))
    return Outcome(key, problem, tuple(to_store), view.strip() if isinstance(view, Filmed) else None, tracks)
