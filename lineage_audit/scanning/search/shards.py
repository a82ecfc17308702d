"""Derives the keys of views, a bounded amount at a time, and makes those of train searchable."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats
from lineage_audit.detectors.interface import WINDOW_SECONDS, Detector, Lookup
from lineage_audit.fingerprints.library import Library
from lineage_audit.scanning.search.lists import FEW_KEYS, Lists
from lineage_audit.scanning.search.rows import Moments, Rows, as_floats

# Sizes depend on train alone, so that results do not depend on the number of workers.
ONE_SHARD, SHARD_VIEWS = 2000, 25_000
# At two bytes each. Long views fill this before their shard ends, which is then searched in parts.
TRAIN_NUMBERS = 160_000_000
# A detector takes this many windows in a row, so that its code stays in the processor's cache.
AT_ONCE = 16


class Name(NamedTuple):
    """Of one kind of key."""

    detector: str
    lookup: str

    def lookup_among(self, detectors: Sequence[Detector]) -> Lookup:
        return {detector.name: detector for detector in detectors}[self.detector].lookups[self.lookup]


class Shelf(NamedTuple):
    """The train keys of one kind in one part of a shard."""

    name: Name
    moments: Moments
    lists: Lists
    rotation: Floats | None = None
    """What the keys were multiplied by, as queries must then be."""


Table = tuple[Moments, NDArray[np.int16]]


def cut(views: int) -> list[slice]:
    """Into equal shards. More keep more workers busy, but each is asked every query."""
    pairs = math.ceil(max(views**0.5 / 120, views / SHARD_VIEWS / 2))
    count = 2 * pairs if views > ONE_SHARD else min(views, 1)
    return [slice(n * views // count, (n + 1) * views // count) for n in range(count)]


def tables(
    library: Library, views: Sequence[str], detectors: Sequence[Detector], most: int, asking: bool
) -> Iterator[dict[Name, Table]]:
    """The views' keys, or their queries if they are `asking`, in parts of about `most` numbers."""
    gathered: dict[Name, Rows] = defaultdict(Rows)
    numbers = 0
    windows = (
        (position, number, window)
        for position, view in enumerate(views)
        for number, window in enumerate(library.once(view).windows(WINDOW_SECONDS))
    )
    while batch := list(islice(windows, AT_ONCE)):
        if numbers > most:
            yield {name: gathered.pop(name).finish() for name in list(gathered)}
            numbers = 0
        for detector in detectors:
            for position, number, window in batch:
                # An index may predate a signal.
                if any(signal.name not in window.signals for signal in detector.signals):
                    continue
                for lookup, keys in (detector.queries if asking else detector.keys)(window).items():
                    gathered[Name(detector.name, lookup)].add(position, number, keys)
                    numbers += keys.vectors.size
    yield {name: gathered.pop(name).finish() for name in list(gathered)}


def shelves(library: Library, views: Sequence[str], detectors: Sequence[Detector]) -> Iterator[list[Shelf]]:
    for part in tables(library, views, detectors, TRAIN_NUMBERS, asking=False):
        yield [shelf_of(name, name.lookup_among(detectors), *part.pop(name)) for name in list(part)]


def shelf_of(name: Name, lookup: Lookup, moments: Moments, vectors: NDArray[np.int16]) -> Shelf:
    members = np.arange(len(vectors)) if lookup.exhaustive else _distinct(vectors, lookup.neighbours)
    few = math.inf if lookup.exhaustive else FEW_KEYS
    return Shelf(name, moments, Lists.of(lambda rows: as_floats(vectors[rows]), members, few))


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
