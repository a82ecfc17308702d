"""Ranks one detector's candidates for one window of a test view, and picks the runners-up."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from lineage_audit.detectors.change import strength
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import LEAKS, WINDOW_SECONDS, Candidate, Detector, Match, Span
from lineage_audit.fingerprints.library import Library
from lineage_audit.scanning.evidence import CLOSE, RUNNERS_UP

# A match is kept if it is the best, or this many times as strong as chance.
KEPT = math.exp(0.2)
# A match that agrees this well in another part of the test view has its own source.
ELSEWHERE = 0.75
# A match this many times as strong as the weakest is a version of the best even if they agree loosely.
TOWERING = 3.0
LOOSELY = 0.15
# Detectors state chance for a train set of this size. In a larger one the best of it grows by a small power,
# even while the runners-up stay too weak to show that.
USUAL_TRAIN = 1000
CROWDING = 0.055


class Ranking:
    def __init__(self, detector: Detector, test: Fingerprint, library: Library, train_views: int) -> None:
        self.detector, self.test, self.library = detector, test, library
        self.ranked: list[Match] = []
        self.twins: dict[str, list[Match]] = {}
        """For a ranked match's train key, the candidates that are the same video as it."""
        self.mutual: dict[tuple[str, str], float] = {}
        self.unmatched = 0
        self.found_copy = False
        """Among the last candidates. The list is followed for as long as it gives copies."""
        self.crowding = max(1, train_views / USUAL_TRAIN) ** CROWDING

    def run(self, waiting: Iterator[tuple[str, Candidate]]) -> tuple[list[Match], list[float]]:
        """The matches worth keeping, and the strengths of the runners-up."""
        self._enter(waiting, self.detector.shortlist)
        if not self.ranked:
            return [], []
        rivals = self._rivals()
        while self.found_copy or (
            any(map(_may_be_leak, self.ranked)) and self.unmatched + len(rivals) < RUNNERS_UP
        ):
            if not self._enter(waiting, max(RUNNERS_UP - 1, len(self.ranked) // 2)):
                break
            rivals = self._rivals()
        runners_up = [rival.strength for rival in rivals[:RUNNERS_UP]]
        usual = runners_up[-1] if len(runners_up) == RUNNERS_UP else 0
        best, *others = (each for match in self.ranked for each in (match, *self.twins.get(match.train, ())))
        worthy = [
            match
            for match in others
            if _may_be_copy(match)
            or self.detector.identical
            or match.strength > KEPT * max(match.chance, usual)
        ]
        return [best, *worthy], runners_up

    def _enter(self, waiting: Iterator[tuple[str, Candidate]], count: int) -> bool:
        candidates = dict(islice(waiting, count))
        compared = zip(candidates, self.detector.compare(self.test, list(candidates.values())), strict=True)
        matches = [replace(m, train=key, chance=m.chance * self.crowding) for key, m in compared if m]
        self.found_copy = any(map(_may_be_copy, matches))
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
        return bool(candidates)

    def _rivals(self) -> list[Match]:
        """The runners-up: not other versions of the best, nor the other parts of a compilation."""
        best, *others = self.ranked
        rivals: list[Match] = []
        for match in others:
            span = match.test_span
            start, stop = _shared(best.test_span, span)
            elsewhere = match.agreement >= ELSEWHERE and stop - start < 0.3 * (span[1] - span[0])
            # Versions rank together at the top, so a few true rivals end the costly search for them.
            if not (elsewhere or (len(rivals) < 2 and _may_be_leak(match) and self._is_version(match))):
                rivals.append(match)
        return rivals

    def _is_version(self, match: Match) -> bool:
        """Whether a match shows the best one's event, and is not merely the next most similar event."""
        best = self.ranked[0]
        if (pair := (best.train, match.train)) not in self.mutual:
            self.mutual[pair] = self._agreement(best, match)
        mutual = self.mutual[pair]
        as_close_as_test = strength(mutual, 1) >= 0.7 * strength(best.agreement, 1)
        # Rerenders of one source agree only loosely, but they all tower over the rest of the list.
        rest = self.ranked[-min(3, len(self.ranked))]
        towers = match.strength > TOWERING * max(rest.strength, match.chance)
        return (mutual >= self.detector.same_event and as_close_as_test) or (towers and mutual >= LOOSELY)

    def _agreement(self, best: Match, other: Match) -> float:
        middle = sum(_shared(best.test_span, other.test_span)) / 2
        ours, theirs = (float(np.interp(middle, m.test_span, m.train_span)) for m in (best, other))
        source = self.library[best.train].around(ours, WINDOW_SECONDS / 2)
        (match,) = self.detector.compare(source, [Candidate(self.library[other.train], ours, theirs)])
        return match.agreement if match and match.relationship in LEAKS else 0.0


def _may_be_leak(match: Match) -> bool:
    """Runners-up can only shorten a lead, so a match that hardly leads chance needs none."""
    return match.relationship in LEAKS and match.strength > KEPT * match.chance


def _may_be_copy(match: Match) -> bool:
    return match.verified or (match.alignment is not None and match.agreement >= CLOSE)


def _shared(a: Span, b: Span) -> Span:
    return max(a[0], b[0]), min(a[1], b[1])
