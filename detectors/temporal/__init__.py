"""Finds the same footage by aligning frame sequences, through crops, turns and changes of speed."""

from collections.abc import Sequence

from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.detectors.temporal import keys
from lineage_audit.detectors.temporal.footage import verify


class Temporal(Detector):
    name = "temporal"
    caption = "frames that change together"
    signals = (MAPS, TRACKS)
    priority = 4
    share = 0.25
    lookups = {"moments": Lookup(5, variants=len(keys.TRAIN_VARIANTS))}  # noqa: RUF012
    shortlist = 3
    same_event = 0.88
    variants = keys.USUAL_VARIANTS

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return {} if train.is_still else {"moments": keys.train_keys(train)}

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        return {} if test.is_still else {"moments": keys.test_keys(test, self.variants)}

    def thorough(self) -> Detector:
        return ThoroughTemporal()

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [verify(test, candidate) for candidate in candidates]


class ThoroughTemporal(Temporal):
    """Asks for every crop mirrored too, and hears more answers."""

    lookups = {"moments": Lookup(24, variants=len(keys.TRAIN_VARIANTS))}  # noqa: RUF012
    shortlist = 24
    variants = len(keys.TEST_VARIANTS)
