"""Matches whole frames. It is the only detector that can match a still clip, or one that runs backwards."""

from collections.abc import Sequence

import numpy as np

from lineage_audit.detectors.close.placement import Placement, oriented
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.frame import keys
from lineage_audit.detectors.frame.partners import Film, compare
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.maps import MAPS

# A window of frames that were taken a second apart, and stamped 25 to the second, reaches this far.
REACH_SECONDS = 750


class WholeFrames(Detector):
    name = "frame"
    caption = "the same frames"
    signals = (MAPS,)
    lookups = {"pictures": Lookup(10), "departures": Lookup(6)}  # noqa: RUF012
    version = 2
    share = 0.05
    priority = 1
    shortlist = 6
    same_event = 0.97

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return _keys(train, asking=False)

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return _keys(test, asking=True)

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        """A test variant is an orientation: as it is, or mirrored."""
        return [
            compare(film_of(test, each.test_variant), film_of(near(each), 0), Placement(each.test_variant))
            for each in candidates
        ]


def near(candidate: Candidate) -> Fingerprint:
    return candidate.fingerprint.around(candidate.train_time, REACH_SECONDS)


@remembered
def film_of(view: Fingerprint, orientation: int) -> Film:
    return Film(oriented(view.grey, orientation), view.times, view.period)


def _keys(view: Fingerprint, asking: bool) -> dict[str, Keys]:
    samples = keys.moments(view, asking)
    if not len(samples):
        return {}
    maps, mean, times = view.grey[samples], view.grey.mean(axis=0), view.times[samples]
    departures = [keys.departures(oriented(maps, way), oriented(mean, way)) for way in range(1 + asking)]
    return {"pictures": Keys(keys.pictures(maps), times), "departures": Keys(np.hstack(departures), times)}
