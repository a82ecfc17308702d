"""Ranks one detector's candidates for one window of a test view, and picks the runners-up."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import geometric_mean

from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import LEAKS, STANDS_OUT, Candidate, Detector, Match
from lineage_audit.fingerprints.library import Library
from lineage_audit.scanning.evidence import CLOSE, RUNNERS_UP

# A match that agrees this well in another part of the test view has its own source.
ELSEWHERE = 0.75
# A match this many times as strong as those below it is a version of the best, however loosely it agrees.
# One that agrees as one event does needs only the second figure. Smaller steps are common among look-alikes.
TOWERING, RISING = 3.0, 1.5
# Takes of one task all stand above chance, but they fade. So beyond this many candidates, one that agrees
# loosely may be a version only if it has this share of the best one's strength.
LOOSE_VERSIONS, LEVEL = 18, 0.55
# Detectors state baselines for a train set of this size. In a larger one they grow by a small power,
# even while the runners-up stay too weak to show that.
USUAL_TRAIN = 1000
CROWDING = 0.055


class Ranking:
    def __init__(self, detector: Detector, test: Fingerprint, library: Library, train_views: int) -> None:
        self.detector, self.test, self.library = detector, test, library
        self.ranked: list[Match] = []
        self.twins: dict[str, list[Match]] = {}
        """For a ranked match's train key, the candidates that are the same video as it."""
        self.unmatched = 0
        self.latest: list[Match] = []
        """Those of the last candidates."""
        self.crowding = max(1, train_views / USUAL_TRAIN) ** CROWDING

    def run(self, waiting: Iterator[tuple[str, Candidate]]) -> tuple[list[Match], list[float]]:
        """The matches worth keeping, and the strengths of the runners-up."""
        self._enter(waiting, self.detector.shortlist)
        if not self.ranked:
            return [], []
        while self._found_version() or (
            any(map(_may_be_leak, self.ranked)) and self._ordinary() < RUNNERS_UP
        ):
            if not self._enter(waiting, max(RUNNERS_UP - 1, len(self.ranked) // 2)):
                break
        rivals = self._rivals()[:RUNNERS_UP]
        runners_up = [rival.strength for rival in rivals]
        usual = runners_up[-1] if len(runners_up) == RUNNERS_UP else 0
        matches = (each for match in self.ranked for each in (match, *self.twins.get(match.train, ())))
        shortfall = math.prod(rival.strength / rival.baseline for rival in rivals) ** (1 / RUNNERS_UP)
        best, *others = (_relieved(match, shortfall) for match in matches)
        worthy = [
            match
            for match in others
            if _may_be_copy(match)
            or self.detector.identical
            or match.strength > STANDS_OUT * max(match.baseline, usual)
        ]
        return [best, *worthy], runners_up

    def _enter(self, waiting: Iterator[tuple[str, Candidate]], count: int) -> bool:
        candidates = dict(islice(waiting, count))
        compared = zip(candidates, self.detector.compare(self.test, list(candidates.values())), strict=True)
        matches = [replace(m, train=key, baseline=m.baseline * self.crowding) for key, m in compared if m]
        self.unmatched += len(candidates) - len(matches)
        for match in sorted(matches, key=lambda match: -match.strength):
            for known in self.ranked:
                close = 0.7 < match.strength / known.strength < 1 / 0.7
                if close and self.library[match.train].is_twin(self.library[known.train]):
                    self.twins.setdefault(known.train, []).append(match)
                    break
            else:
                self.ranked.append(match)
        self.ranked.sort(key=lambda match: (-match.strength, match.train))
        self.latest = matches
        return bool(candidates)

    def _found_version(self) -> bool:
        """The list is followed for as long as it gives copies, or further versions of the best."""
        if any(_may_be_copy(m) and m.agreement >= self.detector.same_event for m in self.latest):
            return True
        further = [match for match in self.latest if match is not self.ranked[0] and _may_be_leak(match)]
        rivals = self._rivals() if further else []
        return any(self._stands_above(match, rival.strength) for match in further for rival in rivals[:1])

    def _others(self) -> list[Match]:
        """All but the best, and but the sources of the other parts of a compilation."""
        best, *others = self.ranked
        return [match for match in others if not _is_elsewhere(match, best)]

    def _ordinary(self) -> int:
        """How many candidates cannot be versions of the best. The list is followed until there are enough."""
        least = LEVEL * self.ranked[0].strength if len(self.ranked) >= LOOSE_VERSIONS else 0
        likely = [m for m in self._others() if m.strength >= least or m.agreement >= self.detector.same_event]
        return self.unmatched + len(self._others()) - sum(self._stands_above(match, 0) for match in likely)

    def _rivals(self) -> list[Match]:
        """Runners-up must be separate events, so that a source which is in train fifty times still leads.

        Versions of one event end in a cliff, where look-alikes fade gradually. So the runners-up start
        below the last match that stands far above those which follow it.
        """
        others = self._others()
        for count in range(len(others), 0, -1):
            match, below = others[count - 1], [each.strength for each in others[count : count + RUNNERS_UP]]
            # A list that merely ends is no cliff, since train may be a few takes of one task.
            ended = RUNNERS_UP if match.agreement >= self.detector.same_event else self.unmatched
            below = (below + [match.baseline] * ended)[:RUNNERS_UP]
            if below and self._stands_above(match, 0) and self._stands_above(match, geometric_mean(below)):
                return others[count:]
        return others

    def _stands_above(self, match: Match, usual: float) -> bool:
        if match.agreement >= self.detector.same_event:
            return _may_be_leak(match) and match.strength > RISING * usual
        return match.relationship in LEAKS and match.strength > TOWERING * max(usual, match.baseline)


def _may_be_leak(match: Match) -> bool:
    """Runners-up can only shorten a lead, so a match that hardly leads chance needs none."""
    return match.relationship in LEAKS and match.strength > STANDS_OUT * match.baseline


def _relieved(match: Match, shortfall: float) -> Match:
    """Where the runners-up fall short of what was feared from their looks, so would a retake.

    Otherwise train, which has one look, would lead less against itself than repainted clips lead against it.
    """
    if match.least_baseline is None or shortfall >= 1:
        return match
    return replace(match, baseline=min(match.baseline, max(match.least_baseline, match.baseline * shortfall)))


def _may_be_copy(match: Match) -> bool:
    return match.verified or (match.alignment is not None and match.agreement >= CLOSE)


def _is_elsewhere(match: Match, best: Match) -> bool:
    """A match that covers a brief best one is its rival, however much else it covers."""
    (a, b), (c, d) = match.test_span, best.test_span
    return match.agreement >= ELSEWHERE and min(b, d) - max(a, c) < 0.3 * min(b - a, d - c)
