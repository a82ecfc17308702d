"""Finds the nearest train keys to each key of the test views."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.interface import Detector, Lookup
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.search.piles import Pile, Table
from lineage_audit.scanning.search.rows import Moments, as_floats
from lineage_audit.scanning.search.shelves import Name, Shelf, probes_of
from lineage_audit.scanning.search.stored import StoredShelf

ASKED_AT_ONCE = 1 << 17

NEIGHBOUR = np.dtype([("similarity", "f4"), ("train", "i4"), ("time", "f4"), ("variant", "i4")])
NONE = np.array((-np.inf, -1, 0, 0), NEIGHBOUR)


class Found(NamedTuple):
    moments: Moments
    """Of the test views."""
    neighbours: NDArray
    """(row, rank) `NEIGHBOUR`s, nearest first."""


Nearest = dict[tuple[Name, int], Found]
"""By kind of key, and the number of the pile of queries."""


class Search(NamedTuple):
    """A round of test views, against train."""

    detectors: Sequence[Detector]
    queries: Sequence[Pile]
    train_views: int
    nearest: Nearest
    """What has been found so far."""

    def ask(self, shelves: Iterable[Pile | StoredShelf], positions: NDArray, session: Session) -> None:
        """`positions` says where in train each view lies that the shelves name by its number."""
        tasks = []
        for shelf in shelves:
            # An index does not say which of a detector's kinds a shelf holds.
            kind = shelf.name if isinstance(shelf, Pile) else (shelf.detector,)
            if asking := {n: pile for n, pile in enumerate(self.queries) if pile.name[: len(kind)] == kind}:
                tasks.append(_Task(self.detectors, shelf, asking, self.train_views))
        positions = np.append(positions, -1).astype(np.int32)
        for more in session.run("Searching", _search, tasks):
            for name, found in more.items():
                found.neighbours["train"] = positions[found.neighbours["train"]]
                if (known := self.nearest.setdefault(name, found)) is not found:
                    _merge(known.neighbours, found.neighbours)


class _Task(NamedTuple):
    detectors: Sequence[Detector]
    train: Pile | StoredShelf
    queries: dict[int, Pile]
    train_views: int


def _search(task: _Task) -> Nearest:
    shelf = task.train.shelf(task.detectors)
    lookup = shelf.name.lookup_among(task.detectors)
    probes = probes_of(shelf, lookup, task.train_views)
    return {
        (shelf.name, number): _ask(shelf, lookup, probes, pile.table())
        for number, pile in task.queries.items()
        if pile.name == shelf.name
    }


def _merge(known: NDArray, more: NDArray) -> None:
    """Of equally near keys, those that were there first stay."""
    rows = np.flatnonzero(more["similarity"][:, 0] > known["similarity"][:, -1])
    both = np.hstack([known[rows], more[rows]])
    order = np.argsort(-both["similarity"], kind="stable")[:, : known.shape[1]]
    known[rows] = both.take(order + both.shape[1] * np.arange(len(rows))[:, None])


def _ask(shelf: Shelf, lookup: Lookup, probes: int, queries: Table) -> Found:
    moments, vectors = queries
    neighbours = np.empty((len(vectors), lookup.neighbours), NEIGHBOUR)
    moment_of_row = np.repeat(np.arange(len(shelf.moments.views)), np.diff(shelf.moments.starts))
    for start in range(0, len(vectors), ASKED_AT_ONCE):
        asking, out = (
            as_floats(vectors[start : start + ASKED_AT_ONCE]),
            neighbours[start : start + ASKED_AT_ONCE],
        )
        asking = asking if shelf.rotation is None else asking @ shelf.rotation
        out["similarity"], rows = shelf.lists.nearest(asking, lookup.neighbours, probes)
        found = moment_of_row[rows]
        out["train"], out["time"] = shelf.moments.views[found], shelf.moments.times[found]
        out["variant"] = rows - shelf.moments.starts[found]
        out[(rows < 0) | (out["similarity"] < lookup.least)] = NONE
    return Found(moments, neighbours)
