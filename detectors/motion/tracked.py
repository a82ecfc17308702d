"""Compares the paths of tracked objects, which survive a change of camera."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors import tracks
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.tracks import PARTS, TRACKS, stretches
from lineage_audit.detectors.tracks.record import KINDS

# Evidence is in nats. This much more of it doubles the strength of a match that had none.
NATS = 20.0
# The evidence that a runner-up has where train holds nothing similar.
BASELINE_NATS = 3.0


class Stretch(NamedTuple):
    start: float
    middle: float
    """In seconds."""
    tracks: "tracks.Tracks"


@remembered
def _stretches(view: Fingerprint) -> list[Stretch]:
    """Those whose middle lies in the view, which may be a window."""
    if not view.is_tracked:
        return []
    arrays, found = view.arrays[TRACKS.name], []
    for first, stop in stretches(arrays).tolist():
        if view.numbers[0] <= (first + stop - 1) / 2 <= view.numbers[-1]:
            seen = np.isfinite(arrays["radii"][first:stop]).any(axis=0)
            middle, half = float(np.interp((first + stop) / 2, view.numbers, view.times)), (stop - first) / 2
            held = tracks.Tracks(*(arrays[name][first:stop, seen] for name in PARTS))
            found += [Stretch(max(0, middle - half * view.period), middle, held)] if seen.any() else []
    return found


def _nearest(view: Fingerprint, time: float) -> Stretch | None:
    return min(_stretches(view), key=lambda stretch: abs(stretch.middle - time), default=None)


class TrackedMotion(Detector):
    name = "motion.tracks"
    caption = "objects on the same paths"
    signals = (TRACKS,)
    priority = 2
    drawn_as = "tracks"
    share = 2.0
    lookups = dict.fromkeys(KINDS, Lookup(32, exhaustive=True))
    shortlist = 24
    same_event = 0.7

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return _keys(train, query=False)

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return _keys(test, query=True)

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        matches: list[Match | None] = [None] * len(candidates)
        for ours in _stretches(test):
            asked = {
                number: theirs
                for number, each in enumerate(candidates)
                if _nearest(test, each.test_time) is ours
                and (theirs := _nearest(each.fingerprint, each.train_time))
            }
            compared = (
                tracks.compare(ours.tracks, [theirs.tracks for theirs in asked.values()]) if asked else []
            )
            for (number, theirs), found in zip(asked.items(), compared, strict=True):
                frames = np.array([found.start, found.stop])
                train_span = theirs.start + (frames + found.offset) * candidates[number].fingerprint.period
                matches[number] = _match(found, ours.start + frames * test.period, train_span)
        return matches


def _keys(view: Fingerprint, query: bool) -> dict[str, Keys]:
    kinds = defaultdict(list)
    for stretch in _stretches(view):
        for kind, vectors in tracks.keys(stretch.tracks, query).items():
            kinds[kind].append((vectors[:, None], np.full(len(vectors), stretch.middle)))
    return {kind: Keys(*map(np.concatenate, zip(*parts, strict=True))) for kind, parts in kinds.items()}


def _match(found: "tracks.TrackMatch", test_span: NDArray, train_span: NDArray) -> Match | None:
    if found.evidence <= -NATS / 2:
        return None
    return Match(
        "rerender",
        strength=1 + found.evidence / NATS,
        baseline=1 + BASELINE_NATS / NATS,
        agreement=max(0, found.evidence) / (abs(found.evidence) + NATS / 4),
        test_span=tuple(test_span.tolist()),
        train_span=tuple(train_span.tolist()),
    )
