"""Compares each test view with the candidates that the search found for it."""

from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.interface import WINDOW_SECONDS, Candidate, Detector
from lineage_audit.detectors.registry import signals_of
from lineage_audit.fingerprints.library import Library
from lineage_audit.scanning.evidence import Evidence, encoded
from lineage_audit.scanning.ranking import Ranking
from lineage_audit.scanning.search import votes
from lineage_audit.scanning.search.neighbours import Found
from lineage_audit.scanning.search.shelves import Name


class Matching(NamedTuple):
    """One worker's task."""

    files: Sequence[Path]
    detectors: Sequence[Detector]
    barred: dict[str, Set[str]]
    """Each test key, with the train keys that it must not be compared with."""
    found: list[tuple[Name, Found]]
    positions: NDArray
    """The positions in train that the search found, sorted."""
    keys: NDArray[np.bytes_]
    """The key at each of those."""
    train_views: int


def match(task: Matching) -> dict[str, bytes]:
    """The evidence for each test key, `encoded`."""
    rankings: list[dict[tuple[int, str], list[NDArray]]] = [{} for _ in task.barred]
    for name, found in task.found:
        for view, window, hits in votes.rankings(found):
            hits["train"] = task.positions.searchsorted(hits["train"])
            rankings[view].setdefault((window, name.detector), []).append(hits)
    detectors = {detector.name: detector for detector in task.detectors}
    evidence: dict[str, list[Evidence]] = {test: [] for test in task.barred}
    with Library.open(task.files, signals_of(task.detectors)) as library:
        for test, of_test in zip(task.barred, rankings, strict=True):
            windows = library[test].windows(WINDOW_SECONDS)
            for (window, detector), lists in sorted(of_test.items()):
                ranking = Ranking(detectors[detector], windows[window], library, task.train_views)
                candidates = _in_turn(lists, task.keys, set(task.barred[test]), library)
                evidence[test].append(Evidence(detector, window, *ranking.run(candidates)))
    return {test: encoded(found) for test, found in evidence.items()}


def _in_turn(
    lists: list[NDArray], keys: NDArray[np.bytes_], seen: set[str], library: Library
) -> Iterator[tuple[str, Candidate]]:
    """Each kind of key in turn names its next train view, which is loaded only then."""
    for rank in range(max(map(len, lists))):
        for position, *moments in (hits[rank].item() for hits in lists if rank < len(hits)):
            if (key := keys[position].decode()) not in seen:
                seen.add(key)
                yield key, Candidate(library[key], *moments)
