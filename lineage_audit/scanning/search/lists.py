"""Finds the vectors with the highest inner products, by asking only the lists whose centres are nearest.

Each list is multiplied at once with all the queries that ask it, where faiss's own inverted files take one
query at a time. `benchmarks/libraries.py` times the two.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, dots

# Up to this many keys, or centres, share one list.
FEW_KEYS, FEW_CENTRES = 4096, 512
LONGEST_USUAL_LIST = 300
PROBES = 8
# A key need only lie in one of its nearest lists, so placing it asks fewer.
PLACING_PROBES = 3
SAMPLES_A_CENTRE, ROUNDS = 12, 3
# The products of this many keys and queries stay in the processor's cache.
BLOCK = 512
PLACED_AT_ONCE = 1 << 16

Read = Callable[[slice | NDArray], Floats]
"""Gives the vectors at some positions."""


@dataclass
class Lists:
    centres: Floats
    bounds: NDArray[np.int64]
    """List `n` is `members[bounds[n] : bounds[n + 1]]`."""
    members: NDArray[np.int32]
    """Positions among the vectors."""
    read: Callable[[int, slice], Floats]
    """Gives the vectors of a stretch of `members`, which lies in the list named."""

    @staticmethod
    def of(read: Read, members: NDArray, few: float = FEW_KEYS) -> "Lists":
        """Of the vectors at `members`, which are at most one long."""
        if len(members) <= few:
            centres, bounds = read(members[:BLOCK]).mean(axis=0, keepdims=True), np.array([0, len(members)])
        else:
            centres = _centres(
                read, members, int(max(2 * len(members) ** 0.5, len(members) / LONGEST_USUAL_LIST))
            )
            finder = _of_centres(centres)
            parts = np.split(members, range(PLACED_AT_ONCE, len(members), PLACED_AT_ONCE))
            homes = np.concatenate([finder.nearest(read(part), 1, PLACING_PROBES)[1][:, 0] for part in parts])
            order, bounds = _grouped(homes, len(centres))
            members = members[order]
            # A query must not spend its probes on empty lists.
            centres, bounds = centres[np.diff(bounds) > 0], np.unique(bounds)
        return Lists(centres, bounds, members.astype(np.int32), lambda _, stretch: read(members[stretch]))

    @cached_property
    def _finder(self) -> "Lists":
        return _of_centres(self.centres)

    def nearest(self, queries: Floats, count: int, probes: int = PROBES) -> tuple[Floats, NDArray[np.int64]]:
        """(query, count) products and positions, highest first. Where too few are found, positions are -1."""
        # Only workers load faiss: it can crash beside torch, which the caller may have loaded.
        import faiss

        if len(self.centres) == 1:
            askers, limits = np.arange(len(queries)), np.array([0, len(queries)])
        else:
            asked = self._finder.nearest(queries, min(probes, len(self.centres)))[1]
            order, limits = _grouped(asked.ravel(), len(self.centres))
            askers = order // asked.shape[1]
        best = faiss.ResultHeap(len(queries), count, keep_max=True)
        for number in np.flatnonzero(np.diff(limits)).tolist():
            asking = askers[limits[number] : limits[number + 1]]
            for stretch in _blocks(self.bounds[number], self.bounds[number + 1], 2 * BLOCK):
                keys, members = self.read(number, stretch), self.members[stretch].astype(np.int64)
                for block in _blocks(0, len(asking), BLOCK):
                    best.add_result_subset(asking[block], queries[asking[block]] @ keys.T, members)
        best.finalize()
        return best.D, best.I


def _blocks(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def _of_centres(centres: Floats) -> Lists:
    return Lists.of(centres.__getitem__, np.arange(len(centres)), FEW_CENTRES)


def _grouped(homes: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """The order that groups items by their homes, and where each group starts. -1 is no home."""
    order = np.argsort(homes.astype(np.min_scalar_type(-count)), kind="stable")
    return order, homes[order].searchsorted(np.arange(count + 1))


def _centres(read: Read, members: NDArray, count: int) -> Floats:
    """Unit vectors, by a few rounds of k-means on a sample."""
    import faiss

    size = min(len(members), SAMPLES_A_CENTRE * count)
    sample = read(np.random.default_rng(0).choice(members, size, replace=False))
    means = faiss.Kmeans(sample.shape[1], count, niter=ROUNDS, spherical=True, min_points_per_centroid=1)
    means.train(sample)
    return np.asarray(means.centroids)


def unit_rows(rows: Floats) -> Floats:
    return rows / np.sqrt(dots(rows, rows) + np.float32(1e-12))[:, None]
