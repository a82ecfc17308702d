"""Second stage: for each window of each test view, a short list of train views worth verifying."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.fingerprint import Fingerprint
from detectors.interface import WINDOW_SECONDS, Keys
from detectors.registry import DETECTORS
from lineage_audit.scanning.library import Library

# Matrix products compare a query with every key far faster than an inverted file visits each. Such a file
# pays only when there are many keys, and so many to a view that the loss of one does not matter.
FLAT_KEYS = 10_000
FLAT_KEYS_PER_VIEW = 16
PROBES = 6
# An index takes train views until it holds this many numbers (256 MB), is searched, and is dropped.
INDEX_NUMBERS = 64_000_000
QUERY_WINDOWS = 256
# Enough to see past a source that is in train many times.
DEEPEST = 128
# Votes are similarities to this power: one close match outweighs many loose ones, yet all count.
VOTE_POWER = 8

HIT = np.dtype(
    [
        ("train", "i4"),
        ("vote", "f4"),
        ("test_time", "f4"),
        ("train_time", "f4"),
        ("test_variant", "i2"),
        ("train_variant", "i2"),
    ]
)


class Query(NamedTuple):
    test: str
    window: int
    detector: str
    index_name: str


Hits = dict[Query, NDArray]


class Search(NamedTuple):
    """One shard of train, against all test views."""

    files: Sequence[Path]
    detectors: Sequence[str]
    train: Sequence[str]
    first: int
    """The position of the shard in the list of all train keys."""
    test: Sequence[str]


def merge(hits: Hits, more: Hits) -> None:
    for query, found in more.items():
        both = np.concatenate([hits[query], found]) if query in hits else found
        hits[query] = both[np.lexsort((both["train"], -both["vote"]))[:DEEPEST]]


def search(task: Search) -> Hits:
    hits: Hits = {}
    with Library.open(task.files) as library:
        for indexes in _indexes(task, library):
            windows = _test_windows(task, library)
            while batch := list(islice(windows, QUERY_WINDOWS)):
                merge(hits, _ask(indexes, batch, task.detectors))
            indexes.clear()
    return hits


def _indexes(task: Search, library: Library) -> Iterator[dict[tuple[str, str], "_Index"]]:
    gathered: dict[tuple[str, str], list[tuple[int, Keys]]] = {}
    numbers = 0
    for position, key in enumerate(task.train, task.first):
        for window in library[key].windows(WINDOW_SECONDS):
            if numbers > INDEX_NUMBERS:
                yield {name: _Index(gathered.pop(name)) for name in list(gathered)}
                numbers = 0
            for detector in task.detectors:
                for name, keys in DETECTORS[detector].keys(window).items():
                    gathered.setdefault((detector, name), []).append((position, keys))
                    numbers += keys.vectors.size
    yield {name: _Index(gathered.pop(name)) for name in list(gathered)}


def _test_windows(task: Search, library: Library) -> Iterator[tuple[str, int, Fingerprint]]:
    for test in task.test:
        for number, window in enumerate(library[test].windows(WINDOW_SECONDS)):
            yield test, number, window


def _ask(
    indexes: dict[tuple[str, str], "_Index"],
    windows: list[tuple[str, int, Fingerprint]],
    detectors: Sequence[str],
) -> Hits:
    asked: dict[tuple[str, str], dict[Query, Keys]] = {name: {} for name in indexes}
    for test, number, window in windows:
        for detector in detectors:
            for name, keys in DETECTORS[detector].queries(window).items():
                if (detector, name) in asked:
                    asked[detector, name][Query(test, number, detector, name)] = keys
    hits: Hits = {}
    for (detector, name), queries in asked.items():
        if queries:
            found = indexes[detector, name].search(
                list(queries.values()), DETECTORS[detector].neighbours[name]
            )
            hits.update(zip(queries, found, strict=True))
    return hits


class _Rows(NamedTuple):
    """The keys of many views, one row each."""

    vectors: NDArray[np.float32]
    owners: NDArray
    moments: NDArray
    times: NDArray
    variants: NDArray

    @staticmethod
    def of(keys: Sequence[Keys]) -> "_Rows":
        moments, variants = np.array([k.vectors.shape[:2] for k in keys]).T
        per_moment = np.repeat(variants, moments)
        moment = np.repeat(np.arange(len(per_moment)), per_moment)
        return _Rows(
            np.concatenate([k.vectors.reshape(-1, k.vectors.shape[2]) for k in keys], dtype=np.float32),
            np.repeat(np.arange(len(keys)), moments * variants),
            moment,
            np.concatenate([k.times for k in keys])[moment],
            np.arange(len(moment)) - (per_moment.cumsum() - per_moment)[moment],
        )


class _Index:
    def __init__(self, keys: list[tuple[int, Keys]]) -> None:
        """Takes the keys of each window, with its view's position in train, and empties the list."""
        rows = _Rows.of([of_window for _, of_window in keys])
        positions = np.array([position for position, _ in keys])
        keys.clear()
        self._index = faiss_index(rows.vectors, max(FLAT_KEYS, FLAT_KEYS_PER_VIEW * len(positions)))
        self._train = positions[rows.owners]
        self._times, self._variants = rows.times, rows.variants

    def search(self, queries: Sequence[Keys], neighbours: int) -> list[NDArray]:
        """For each set of queries, one hit for every train view that any of them found."""
        rows = _Rows.of(queries)
        similarities, found = self._index.search(rows.vectors, min(neighbours, len(self._train)))
        query, column = np.nonzero(found >= 0)
        found, votes = found[query, column], similarities[query, column].clip(0) ** VOTE_POWER
        pairs = rows.owners[query].astype(np.int64) << 32 | self._train[found]

        # Each moment of a test view votes once for a train view, with its best variant.
        order = np.lexsort((-votes, rows.moments[query], pairs))
        order = order[_firsts(pairs[order], rows.moments[query][order])]
        order = order[np.lexsort((-votes[order], pairs[order]))]
        starts = np.flatnonzero(_firsts(pairs[order]))
        query, found = query[order[starts]], found[order[starts]]

        hits = np.empty(len(starts), HIT)
        hits["train"], hits["vote"] = self._train[found], np.add.reduceat(votes[order], starts)
        hits["test_time"], hits["train_time"] = rows.times[query], self._times[found]
        hits["test_variant"], hits["train_variant"] = rows.variants[query], self._variants[found]
        return np.split(hits, rows.owners[query].searchsorted(np.arange(1, len(queries))))


def _firsts(*columns: NDArray) -> NDArray[np.bool_]:
    """Marks each row of sorted columns that differs from the row before."""
    return np.any([np.diff(column, prepend=-1) != 0 for column in columns], axis=0)


def faiss_index(vectors: NDArray[np.float32], flat_up_to: int = FLAT_KEYS) -> Any:
    # Only workers load faiss: it can crash beside torch, which the caller may have loaded.
    import faiss

    count, dimensions = vectors.shape
    index: Any
    if count <= flat_up_to:
        index = faiss.IndexFlatIP(dimensions)
    else:
        index = faiss.index_factory(dimensions, f"IVF{int(2 * count**0.5)},Flat", faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid = index.cp.max_points_per_centroid = 24
        index.cp.niter, index.nprobe = 4, PROBES
        index.train(vectors)
    index.add(vectors)
    return index
