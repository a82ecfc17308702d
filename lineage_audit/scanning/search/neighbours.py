"""Finds the nearest train keys to each key of the test views."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.interface import Detector, Lookup
from lineage_audit.detectors.registry import signals_of
from lineage_audit.fingerprints.library import Library
from lineage_audit.scanning.search import shards
from lineage_audit.scanning.search.rows import Moments, as_floats
from lineage_audit.scanning.search.shards import Name, Shelf, Table
from lineage_audit.scanning.search.stored import StoredShard

# At two bytes each. A worker keeps the queries of a round from shard to shard if they are no more than this.
QUERY_NUMBERS = 96_000_000
ASKED_AT_ONCE = 1 << 17

NEIGHBOUR = np.dtype([("similarity", "f4"), ("train", "i4"), ("time", "f4"), ("variant", "i4")])
NONE = np.array((-np.inf, -1, 0, 0), NEIGHBOUR)


class Found(NamedTuple):
    moments: Moments
    """Of the test views."""
    neighbours: NDArray
    """(row, rank) `NEIGHBOUR`s, nearest first."""


Nearest = dict[tuple[Name, int], Found]
"""By kind of key, and the part of the queries."""


class Search(NamedTuple):
    """One shard of train, against a round of test views."""

    files: Sequence[Path]
    detectors: Sequence[Detector]
    train: Sequence[str] | StoredShard
    positions: NDArray
    """Of each view of the shard, in the list of all train keys."""
    test: Sequence[str]


def search(task: Search) -> Nearest:
    nearest: Nearest = {}
    with Library.open(task.files, signals_of(task.detectors)) as library:
        if isinstance(task.train, StoredShard):
            parts = task.train.shelves(task.detectors)
        else:
            parts = shards.shelves(library, task.train, task.detectors)
        for shelves in parts:
            for number, queries in enumerate(_queries(library, task.test, task.detectors)):
                for shelf in shelves:
                    if shelf.name in queries:
                        lookup = shelf.name.lookup_among(task.detectors)
                        found = _ask(shelf, lookup, queries[shelf.name], task.positions)
                        merge(nearest, {(shelf.name, number): found})
            shelves.clear()
    return nearest


def merge(nearest: Nearest, more: Nearest) -> None:
    """Of equally near keys, those that were there first stay."""
    for name, found in more.items():
        if (known := nearest.setdefault(name, found).neighbours) is not found.neighbours:
            rows = np.flatnonzero(found.neighbours["similarity"][:, 0] > known["similarity"][:, -1])
            both = np.hstack([known[rows], found.neighbours[rows]])
            order = np.argsort(-both["similarity"], kind="stable")[:, : known.shape[1]]
            known[rows] = both.take(order + both.shape[1] * np.arange(len(rows))[:, None])


_kept: dict[tuple[str, ...], dict[Name, Table]] = {}


def _queries(
    library: Library, views: Sequence[str], detectors: Sequence[Detector]
) -> Iterable[dict[Name, Table]]:
    def derive() -> Iterator[dict[Name, Table]]:
        _kept.clear()
        parts = 0
        for part in shards.tables(library, views, detectors, QUERY_NUMBERS, asking=True):
            parts += 1
            yield part
        if parts == 1:
            _kept[name] = part

    name = (*views, *(f"{detector.name} {type(detector)}" for detector in detectors))
    return [_kept[name]] if name in _kept else derive()


def _ask(shelf: Shelf, lookup: Lookup, queries: Table, positions: NDArray) -> Found:
    moments, vectors = queries
    neighbours = np.empty((len(vectors), lookup.neighbours), NEIGHBOUR)
    moment_of_row = np.repeat(np.arange(len(shelf.moments.views)), np.diff(shelf.moments.starts))
    for start in range(0, len(vectors), ASKED_AT_ONCE):
        asking, out = (
            as_floats(vectors[start : start + ASKED_AT_ONCE]),
            neighbours[start : start + ASKED_AT_ONCE],
        )
        asking = asking if shelf.rotation is None else asking @ shelf.rotation
        out["similarity"], rows = shelf.lists.nearest(asking, lookup.neighbours, lookup.probes)
        found = moment_of_row[rows]
        out["train"], out["time"] = positions[shelf.moments.views[found]], shelf.moments.times[found]
        out["variant"] = rows - shelf.moments.starts[found]
        out[(rows < 0) | (out["similarity"] < lookup.least)] = NONE
    return Found(moments, neighbours)
