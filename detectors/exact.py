"""Finds views that may hold the same pixels. Only a faithful decode of both can confirm it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lineage_audit.detectors.change import Floats, halved, unit
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.signals.maps import MAPS

# Fast decoding leaves out the codec's smoothing, which moves a map's cells by this much at worst.
FAST_DECODING_ERROR = 8


class Exact(Detector):
    name = "exact"
    caption = "the same bytes or pixels"
    signals = (MAPS,)
    priority = 5
    identical = True
    share = 0.0
    lookups = {"ends": Lookup(8, least=0.9)}  # noqa: RUF012
    shortlist = 8
    same_event = 1.0

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        # The first and last frames are the only ones sampled whatever the container's frame rate.
        ends = halved(train.grey[[0, -1]].astype(np.float32)) / 4
        key = np.hstack([unit(ends[None], floor=20), _direction(train.shape)])
        return {"ends": Keys.whole(key / np.linalg.norm(key), train)}

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [
            Match("exact", 1, 1, 1, test.span, train.span) if _may_be_equal(test, train) else None
            for train, *_ in candidates
        ]


@lru_cache
def _direction(shape: tuple[int, ...]) -> Floats:
    """Keeps views of other lengths and sizes away. Only this generator is the same in every numpy."""
    return unit(np.random.RandomState([size % 2**32 for size in shape]).standard_normal((1, 16)))


def _may_be_equal(test: Fingerprint, train: Fingerprint) -> bool:
    if test.shape != train.shape:
        return False
    theirs = train.numbers[:-1].searchsorted(test.numbers)
    both = train.numbers[theirs] == test.numbers
    if not both.any():
        return False
    difference = test.grey[both].astype(np.int16) - train.grey[theirs[both]]
    # Brightness may come from colour by another formula on each side, which shifts whole regions a little.
    tolerance = FAST_DECODING_ERROR + 0.2 * np.ptp(test.grey, axis=0)
    steady = (np.ptp(difference, axis=0) <= tolerance).all()
    return bool(steady and np.abs(difference).mean() <= 2 * FAST_DECODING_ERROR)
