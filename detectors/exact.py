"""Finds views that may hold the same pixels. Only a faithful decode of both can confirm it."""

from collections.abc import Sequence

import numpy as np

from detectors.change import unit
from detectors.fingerprint import Fingerprint
from detectors.interface import Candidate, Keys, Match

# Fast decoding leaves out the codec's smoothing, which moves a map's cells by this much at worst.
FAST_DECODING_ERROR = 8


class Exact:
    name = "exact"
    share = 0.0
    neighbours = {"ends": 8}  # noqa: RUF012
    shortlist = 8
    same_event = 1.0

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        # The first and last frames are the only ones sampled whatever the container's frame rate.
        ends = train.grey[[0, -1]].reshape(2, 8, 2, 8, 2).mean(axis=(2, 4))
        # A direction drawn from the shape keeps views of other lengths and sizes away.
        shape = np.random.default_rng(train.shape).standard_normal((1, 16))
        key = np.hstack([unit(ends[None], floor=20), unit(shape)])
        return {"ends": Keys.whole(key / np.linalg.norm(key), train)}

    queries = keys

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [
            Match("exact", 1, 1, 1, test.span, train.span) if _may_be_equal(test, train) else None
            for train, *_ in candidates
        ]


def _may_be_equal(test: Fingerprint, train: Fingerprint) -> bool:
    if test.shape != train.shape:
        return False
    _, ours, theirs = np.intersect1d(test.numbers, train.numbers, assume_unique=True, return_indices=True)
    difference = test.grey[ours].astype(np.int16) - train.grey[theirs]
    # Brightness may come from colour by another formula on each side, which shifts whole regions a little.
    tolerance = FAST_DECODING_ERROR + 0.2 * np.ptp(test.grey, axis=0)
    steady = (np.ptp(difference, axis=0) <= tolerance).all()
    return bool(steady and np.abs(difference).mean() <= 2 * FAST_DECODING_ERROR)
