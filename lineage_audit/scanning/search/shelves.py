"""Makes one pile of train's keys searchable."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.interface import Detector, Lookup
from lineage_audit.scanning.search.lists import FEW_KEYS, Lists
from lineage_audit.scanning.search.rows import Moments, as_floats

# Keys whose matches may be faint ask this many lists. Up to so many keys, that is half of them or more, and
# comparing them all costs less than sorting them does.
THOROUGH_PROBES, THOROUGH_KEYS = 128, 16_384
# The more shelves there are, the fewer lists are asked on each, from this many shelves on.
FEW_SHELVES, FEWEST_PROBES = 4, 3


class Name(NamedTuple):
    """Of one kind of key."""

    detector: str
    lookup: str

    def lookup_among(self, detectors: Sequence[Detector]) -> Lookup:
        return {detector.name: detector for detector in detectors}[self.detector].lookups[self.lookup]


class Shelf(NamedTuple):
    """Train keys of one kind, for a run of its views."""

    name: Name
    moments: Moments
    lists: Lists
    rotation: Floats | None = None
    """What the keys were multiplied by, as queries must then be."""


def shelf_of(name: Name, lookup: Lookup, moments: Moments, vectors: NDArray[np.int16]) -> Shelf:
    members = np.arange(len(vectors)) if lookup.exhaustive else _distinct(vectors, lookup.neighbours)
    few = THOROUGH_KEYS if lookup.exhaustive else FEW_KEYS
    return Shelf(name, moments, Lists.of(lambda rows: as_floats(vectors[rows]), members, few))


def probes_of(shelf: Shelf, lookup: Lookup, train_views: int) -> int:
    """How many lists a query asks. Over all shelves, that grows as the square root of train."""
    share = (int(np.ptp(shelf.moments.views)) + 1) / train_views
    if lookup.exhaustive:
        return math.ceil(THOROUGH_PROBES * share**0.5)
    return max(FEWEST_PROBES, round(lookup.probes * min(1, FEW_SHELVES * share) ** 0.5))


def _distinct(vectors: NDArray[np.int16], repeats: int) -> NDArray:
    """The rows, less those that repeat one vector more often than a query could find it.

    A fixed camera gives thousands of equal keys, and no centre could part their list.
    """
    words = vectors.view(np.uint32)
    factors = np.random.default_rng(0).integers(1 << 32, size=words.shape[1], dtype=np.uint32) | 1
    hashes = np.einsum("ij,j->i", words, factors)
    order = hashes.argsort(kind="stable")
    kept = np.ones(len(order), bool)
    kept[order[repeats:]] = hashes[order[repeats:]] != hashes[order[:-repeats]]
    return np.flatnonzero(kept)
