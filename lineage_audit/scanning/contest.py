"""One detector's candidates for one window of a test view, and how far the best lead the rest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from lineage_audit.calibration.tail import RUNNERS_UP
from lineage_audit.detectors.change import strength
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import LEAKS, WINDOW_SECONDS, Candidate, Detector, Match, Span
from lineage_audit.fingerprints.library import Library

# A match is kept, for lists of matches and for other rates, if it is the best or leads by this much.
KEPT_LEAD = 0.2
# Rollouts of a near-deterministic system are all alike, so short of perfect a verified copy must also lead.
VERIFIED_LEAD = 0.5
PERFECT = 0.985
# A match that agrees this well in another part of the test view has its own source.
ELSEWHERE = 0.75
# An entrant this many times as strong as the weakest is a version of the best even if they agree loosely.
TOWERING = 3.0
LOOSELY = 0.15
# Detectors state chance for a train set of this size. In a larger one the best of it grows by a small power,
# even while the runners-up stay too weak to show that.
USUAL_TRAIN = 1000
CROWDING = 0.055
# Further down than this, a short list misses too many of the true runners-up for their gaps to be of use.
SPACED_RUNNERS_UP = 4


class Hit(NamedTuple):
    """A `Candidate` whose fingerprint is not loaded yet."""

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


@dataclass
class _Entrant:
    train: str
    match: Match
    twins: list[tuple[str, Match]] = field(default_factory=list)
    """Other candidates that are the same video as this one."""
    mutual: dict[str, float] = field(default_factory=dict)
    """Its agreement with each train view that has been the best."""


class Contest:
    def __init__(self, detector: Detector, test: Fingerprint, library: Library, train_views: int) -> None:
        self.detector, self.test, self.library = detector, test, library
        self.ranked: list[_Entrant] = []
        self.unmatched = 0
        self.crowding = max(1, train_views / USUAL_TRAIN) ** CROWDING

    def run(self, waiting: Iterator[Hit]) -> tuple[list[Scored], list[float]]:
        """The matches worth keeping, and the gaps between runners-up, each times its rank."""
        self._enter(waiting, self.detector.shortlist)
        if not self.ranked:
            return [], []
        rivals = self._rivals()
        while any(map(_may_be_leak, self.ranked)) and self.unmatched + len(rivals) < RUNNERS_UP:
            if not self._enter(waiting, max(RUNNERS_UP - 1, len(self.ranked) // 2)):
                break
            rivals = self._rivals()

        levels = [math.log(rival.strength) for rival in rivals[:RUNNERS_UP]]
        scored = [
            _score(train, match, levels)
            for entrant in self.ranked
            for train, match in [(entrant.train, entrant.match), *entrant.twins]
        ]
        worthy = [
            s for s in scored[1:] if s.lead > KEPT_LEAD or s.match.verified or s.match.relationship == "exact"
        ]
        floor = math.log(self.ranked[0].match.chance)
        upper = [max(level, floor) for level in levels[:SPACED_RUNNERS_UP]]
        return [scored[0], *worthy], [rank * (a - b) for rank, (a, b) in enumerate(pairwise(upper), 2)]

    def _enter(self, waiting: Iterator[Hit], count: int) -> bool:
        hits = list(islice(waiting, count))
        matches = self.detector.compare(self.test, [Candidate(self.library[h.train], *h[1:]) for h in hits])
        pairs = [
            (hit.train, replace(match, chance=match.chance * self.crowding))
            for hit, match in zip(hits, matches, strict=True)
            if match
        ]
        self.unmatched += len(hits) - len(pairs)
        for train, match in sorted(pairs, key=lambda pair: -pair[1].strength):
            for entrant in self.ranked:
                close = 0.7 < match.strength / entrant.match.strength < 1 / 0.7
                if close and self.library[train].is_twin(self.library[entrant.train]):
                    entrant.twins.append((train, match))
                    break
            else:
                self.ranked.append(_Entrant(train, match))
        self.ranked.sort(key=lambda entrant: (-entrant.match.strength, entrant.train))
        return bool(hits)

    def _rivals(self) -> list[Match]:
        """The runners-up: not other versions of the best, nor the other parts of a compilation."""
        best, *others = self.ranked
        rivals: list[Match] = []
        for entrant in others:
            span = entrant.match.test_span
            start, stop = _shared(best.match.test_span, span)
            elsewhere = entrant.match.agreement >= ELSEWHERE and stop - start < 0.3 * (span[1] - span[0])
            # Versions rank together at the top, so a few true rivals end the costly search for them.
            if not (elsewhere or (len(rivals) < 2 and _may_be_leak(entrant) and self._is_version(entrant))):
                rivals.append(entrant.match)
        return rivals

    def _is_version(self, entrant: _Entrant) -> bool:
        """Whether an entrant shows the best one's event, and is not merely the next most similar event."""
        best = self.ranked[0]
        if best.train not in entrant.mutual:
            entrant.mutual[best.train] = self._agreement(best, entrant)
        mutual = entrant.mutual[best.train]
        as_close_as_test = strength(mutual, 1) >= 0.7 * strength(best.match.agreement, 1)
        # Rerenders of one source agree only loosely, but they all tower over the rest of the list.
        rest = self.ranked[-min(3, len(self.ranked))].match
        towers = entrant.match.strength > TOWERING * max(rest.strength, entrant.match.chance)
        return (mutual >= self.detector.same_event and as_close_as_test) or (towers and mutual >= LOOSELY)

    def _agreement(self, best: _Entrant, other: _Entrant) -> float:
        middle = sum(_shared(best.match.test_span, other.match.test_span)) / 2
        ours, theirs = (
            float(np.interp(middle, e.match.test_span, e.match.train_span)) for e in (best, other)
        )
        source = self.library[best.train].around(ours, WINDOW_SECONDS / 2)
        (match,) = self.detector.compare(source, [Candidate(self.library[other.train], ours, theirs)])
        return match.agreement if match and match.relationship in LEAKS else 0.0


def _may_be_leak(entrant: _Entrant) -> bool:
    """Runners-up can only shorten a lead, so a match that hardly leads chance needs none."""
    match = entrant.match
    return match.relationship in LEAKS and math.log(match.strength / match.chance) > KEPT_LEAD


def _shared(a: Span, b: Span) -> Span:
    return max(a[0], b[0]), min(a[1], b[1])


def _score(train: str, match: Match, levels: list[float]) -> Scored:
    chance = math.log(match.chance)
    runners_up = (sum(levels) + chance * (RUNNERS_UP - len(levels))) / RUNNERS_UP
    lead = math.log(match.strength) - max(chance, runners_up)
    if match.verified and lead < VERIFIED_LEAD and match.agreement < PERFECT:
        match = replace(match, verified=False)
    return Scored(train, match, lead)
