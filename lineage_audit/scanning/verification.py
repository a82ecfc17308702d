"""Third stage: compares each test view with its candidates, and measures how far each match stands out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from detectors.fingerprint import Fingerprint
from detectors.interface import LEAKS, WINDOW_SECONDS, Candidate, Detector, Match
from detectors.registry import DETECTORS
from lineage_audit.calibration.tail import RUNNERS_UP
from lineage_audit.scanning.library import Library

# Two train views that agree this well show one event, and neither is a runner-up to the other.
DUPLICATE = 0.8
# A match is kept, for lists of matches and for other rates, if it is the best or leads by this much.
KEPT_LEAD = 0.2
# Rollouts of a near-deterministic system are all alike, so short of perfect a verified copy must also lead.
VERIFIED_LEAD = 0.5
PERFECT = 0.985


class Hit(NamedTuple):
    train: str
    test_time: float
    train_time: float
    test_variant: int
    train_variant: int


class Scored(NamedTuple):
    train: str
    match: Match
    lead: float
    """The logarithm of its strength over the runners-up's."""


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
                _Contest(DETECTORS[detector], windows[window], library).run(hits, window)
                for (window, detector), hits in sorted(lists.items())
            ]
    return evidence


class _Entrant(NamedTuple):
    hit: Hit
    match: Match
    twins: list[tuple[Hit, Match]]
    """Weaker candidates that are the same video as this one."""


class _Contest:
    """One detector's candidates for one window, ranked as they are verified."""

    def __init__(self, detector: Detector, test: Fingerprint, library: Library) -> None:
        self.detector, self.test, self.library = detector, test, library
        self.ranked: list[_Entrant] = []

    def run(self, hits: list[Hit], window: int) -> Evidence:
        waiting = iter(hits)
        compared = self._enter(waiting, self.detector.shortlist)
        while any(e.match.relationship in LEAKS for e in self.ranked) and self._lacks_runners_up(compared):
            if not (more := self._enter(waiting, max(RUNNERS_UP - 1, compared // 2))):
                break
            compared += more
        if not self.ranked:
            return Evidence(self.detector.name, window, [], [])

        rivals = self._rivals()
        winners = self._winners(rivals)
        levels = [math.log(e.match.strength) for e in rivals[winners : winners + RUNNERS_UP]]
        scored = [s for entrant in self.ranked for s in self._score(entrant, levels)]
        kept = [s for i, s in enumerate(scored) if i == 0 or s.lead > KEPT_LEAD or s.match.verified]
        if self.detector.name == "exact":
            kept = scored
        # Further down, the short list misses too many of the true runners-up.
        floor = math.log(self.ranked[0].match.chance)
        upper = [max(level, floor) for level in levels[:4]]
        spacings = [rank * (a - b) for rank, (a, b) in enumerate(pairwise(upper), 2)]
        return Evidence(self.detector.name, window, kept, spacings)

    def _enter(self, waiting: Iterator[Hit], count: int) -> int:
        hits = list(islice(waiting, count))
        matches = self.detector.compare(self.test, [Candidate(self.library[h.train], *h[1:]) for h in hits])
        pairs = [(hit, match) for hit, match in zip(hits, matches, strict=True) if match]
        for hit, match in sorted(pairs, key=lambda pair: -pair[1].strength):
            for entrant in self.ranked:
                close = 0.7 < match.strength / entrant.match.strength < 1 / 0.7
                if close and self.library[hit.train].is_twin(self.library[entrant.hit.train]):
                    entrant.twins.append((hit, match))
                    break
            else:
                self.ranked.append(_Entrant(hit, match, []))
        self.ranked.sort(key=lambda entrant: (-entrant.match.strength, entrant.hit.train))
        return len(hits)

    def _lacks_runners_up(self, compared: int) -> bool:
        if compared - sum(len(entrant.twins) for entrant in self.ranked) <= RUNNERS_UP:
            return True
        # All that have been verified may be versions of the source.
        return len(self.ranked) > RUNNERS_UP and self._is_duplicate(self.ranked[-RUNNERS_UP])

    def _rivals(self) -> list[_Entrant]:
        """The best, and all that compete with it. Other parts of a compilation do not."""
        best = self.ranked[0]
        start, stop = best.match.test_span

        def elsewhere(match: Match) -> bool:
            shared = min(stop, match.test_span[1]) - max(start, match.test_span[0])
            return match.relationship == "copy" and shared < 0.3 * (match.test_span[1] - match.test_span[0])

        return [best, *(entrant for entrant in self.ranked[1:] if not elsewhere(entrant.match))]

    def _winners(self, rivals: list[_Entrant]) -> int:
        """How many of the best are one event: those above the steepest drop, if they match each other."""
        levels = [math.log(entrant.match.strength) for entrant in rivals]
        floor = math.log(rivals[0].match.chance)
        drops = [levels[n - 1] - max(floor, _mean(levels[n : n + RUNNERS_UP])) for n in range(1, len(levels))]
        steepest = max(range(len(drops)), key=drops.__getitem__, default=0)
        return steepest + 1 if steepest and self._is_duplicate(rivals[steepest]) else 1

    def _is_duplicate(self, entrant: _Entrant) -> bool:
        """Whether an entrant is about as close to the best one as the test view is."""
        best = self.ranked[0]
        if entrant.match.relationship not in LEAKS or entrant.match.strength < 0.5 * best.match.strength:
            return False
        source = self.library[best.hit.train].around(best.hit.train_time, WINDOW_SECONDS / 2)
        hit = entrant.hit
        moment = hit.train_time + best.hit.test_time - hit.test_time
        (match,) = self.detector.compare(
            source, [Candidate(self.library[hit.train], best.hit.train_time, moment)]
        )
        if not match or match.relationship not in LEAKS:
            return False
        return match.agreement >= DUPLICATE and match.strength >= 0.9 * entrant.match.strength

    def _score(self, entrant: _Entrant, levels: list[float]) -> Iterator[Scored]:
        for hit, match in [(entrant.hit, entrant.match), *entrant.twins]:
            chance = math.log(match.chance)
            lead = math.log(match.strength) - max(
                chance, _mean(levels + [chance] * (RUNNERS_UP - len(levels)))
            )
            if match.verified and lead < VERIFIED_LEAD and match.agreement < PERFECT:
                match = Match(*astuple(match)[:-1])
            yield Scored(hit.train, match, lead)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
