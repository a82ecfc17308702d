"""Third stage: compares each test view with its candidates."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.interface import WINDOW_SECONDS, Match
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.fingerprints.library import Library
from lineage_audit.scanning.contest import Contest, Hit, Scored
from lineage_audit.scanning.search import votes
from lineage_audit.scanning.search.neighbours import Found
from lineage_audit.scanning.search.shards import Name

_as_tuple = attrgetter(*(field.name for field in fields(Match)))


class Evidence(NamedTuple):
    """What one detector found for one window of a test view."""

    detector: str
    window: int
    matches: list[Scored]
    spacings: list[float]
    """Between the log strengths of successive runners-up, each times its rank."""

    def to_json(self) -> Any:
        matches = [(s.train, _as_tuple(s.match), s.lead) for s in self.matches]
        return [self.detector, self.window, matches, self.spacings]

    @staticmethod
    def from_json(data: Any) -> "Evidence":
        detector, window, matches, spacings = data
        return Evidence(detector, window, [Scored(t, Match(*m), lead) for t, m, lead in matches], spacings)


class Verification(NamedTuple):
    files: Sequence[Path]
    barred: dict[str, Set[str]]
    """Each test key, with the train keys that it must not be compared with."""
    found: list[tuple[Name, Found]]
    positions: NDArray
    """The positions in train that the search found, sorted."""
    keys: NDArray[np.bytes_]
    """The key at each of those."""
    train_views: int


def verify(task: Verification) -> dict[str, list[Evidence]]:
    rankings: list[dict[tuple[int, str], list[NDArray]]] = [{} for _ in task.barred]
    for name, found in task.found:
        for view, window, hits in votes.rankings(found):
            hits["train"] = task.positions.searchsorted(hits["train"])
            rankings[view].setdefault((window, name.detector), []).append(hits)
    evidence: dict[str, list[Evidence]] = {test: [] for test in task.barred}
    with Library.open(task.files) as library:
        for test, of_test in zip(task.barred, rankings, strict=True):
            windows = library[test].windows(WINDOW_SECONDS)
            for (window, detector), lists in sorted(of_test.items()):
                contest = Contest(DETECTORS[detector], windows[window], library, task.train_views)
                ruling = contest.run(_interleaved(lists, task.keys, set(task.barred[test])))
                evidence[test].append(Evidence(detector, window, *ruling))
    return evidence


def _interleaved(lists: list[NDArray], keys: NDArray[np.bytes_], seen: set[str]) -> Iterator[Hit]:
    for rank in range(max(map(len, lists))):
        for position, *moments in (hits[rank].item() for hits in lists if rank < len(hits)):
            if (key := keys[position].decode()) not in seen:
                seen.add(key)
                yield Hit(key, *moments)
