"""Third stage: compares each test view with its candidates."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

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


class Verification(NamedTuple):
    files: Sequence[Path]
    hits: dict[str, dict[tuple[int, str], list[Hit]]]
    """By test key, then by window and detector, best first."""


def verify(task: Verification) -> dict[str, list[Evidence]]:
    evidence: dict[str, list[Evidence]] = {}
    with Library.open(task.files) as library:
        for test, lists in task.hits.items():
            windows = library[test].windows(WINDOW_SECONDS)
            evidence[test] = [
                Evidence(name, window, *Contest(DETECTORS[name], windows[window], library).run(hits))
                for (window, name), hits in sorted(lists.items())
            ]
    return evidence
