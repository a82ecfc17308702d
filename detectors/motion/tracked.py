"""Compares the paths of tracked objects, which survive a change of camera."""

from collections.abc import Sequence

import numpy as np

from lineage_audit.detectors import tracks
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.detectors.tracks.record import KINDS

# Evidence is in nats. This much more of it doubles the strength of a match that had none.
NATS = 20.0
# The evidence that a runner-up has where train holds nothing similar.
CHANCE_NATS = 3.0


@remembered
def _tracks(view: Fingerprint) -> tracks.Tracks:
    return tracks.Tracks(**view.arrays[TRACKS.name])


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
        if not test.is_tracked or not candidates:
            return [None] * len(candidates)
        trains = [candidate.fingerprint for candidate in candidates]
        found = tracks.compare(_tracks(test), [_tracks(train) for train in trains])
        return [_match(test, train, match) for train, match in zip(trains, found, strict=True)]


def _keys(view: Fingerprint, query: bool) -> dict[str, Keys]:
    found = tracks.keys(_tracks(view), query) if view.is_tracked else {}
    return {kind: Keys(vectors[:, None], np.zeros(len(vectors))) for kind, vectors in found.items()}


def _match(test: Fingerprint, train: Fingerprint, found: "tracks.TrackMatch") -> Match | None:
    if found.evidence <= -NATS / 2:
        return None
    start, stop = found.start, found.stop
    return Match(
        "rerender",
        strength=1 + found.evidence / NATS,
        chance=1 + CHANCE_NATS / NATS,
        agreement=max(0, found.evidence) / (abs(found.evidence) + NATS / 4),
        test_span=(start * test.period, stop * test.period),
        train_span=((start + found.offset) * train.period, (stop + found.offset) * train.period),
    )
