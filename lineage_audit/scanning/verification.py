"""Third stage: compares each test view with its candidates."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from detectors.interface import WINDOW_SECONDS, Match
from detectors.registry import DETECTORS
from lineage_audit.scanning.contest import Contest, Hit, Scored
from lineage_audit.scanning.library import Library


class Evidence(NamedTuple):
    """What one detector found for one window of a test view."""

    detector: str
    window: int
    matches: list[Scored]
    spacings: list[float]
    """Between the log strengths of successive runners-up, each times its rank."""

    def to_json(self) -> Any:
        matches = [(s.train, astuple(s.match), s.lead) for s in self.matches]
        return [self.detector, self.window, matches, self.spacings]

    @staticmethod
    def from_json(data: Any) -> "Evidence":
        detector, window, matches, spacings = data
        return Evidence(detector, window, [Scored(t, Match(*m), lead) for t, m, lead in matches], spacings)


Rankings = dict[tuple[int, str], list[NDArray]]
"""By window and detector, the hits from each of the detector's indexes, best first."""


class Verification(NamedTuple):
    files: Sequence[Path]
    rankings: dict[str, Rankings]
    """By test key."""
    train: dict[int, str]
    """The key at each position in train that a hit names."""
    barred: dict[str, Set[str]]
    train_views: int


def verify(task: Verification) -> dict[str, list[Evidence]]:
    evidence: dict[str, list[Evidence]] = {test: [] for test in task.rankings}
    with Library.open(task.files) as library:
        for test, rankings in task.rankings.items():
            windows = library[test].windows(WINDOW_SECONDS)
            for (window, name), lists in sorted(rankings.items()):
                hits = _interleaved(lists, task.train, set(task.barred[test]))
                found = Contest(DETECTORS[name], windows[window], library, task.train_views).run(hits)
                evidence[test].append(Evidence(name, window, *found))
    return evidence


def _interleaved(lists: list[NDArray], train: dict[int, str], seen: set[str]) -> Iterator[Hit]:
    for rank in range(max(map(len, lists))):
        for position, _, *moments in (hits[rank].item() for hits in lists if rank < len(hits)):
            if (key := train[position]) not in seen:
                seen.add(key)
                yield Hit(key, *moments)
