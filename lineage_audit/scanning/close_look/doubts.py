"""Chooses the pairs that get a close look, and the order in which they do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.interface import LEAKS, Match
from lineage_audit.scanning.evidence import CLOSE, Evidence

# The lead from which a match may get flagged, and from which a claim of the same footage may.
MAY_BE_FLAGGED, MAY_BE_FLAGGED_AS_COPY = 0.7, 0.4
# A doubt is worth following up if the match is this many times as strong as the next. Faint copies of one
# speaker are, and few other takes.
AHEAD = 1.55
# A small part of a picture is faint in a fingerprint, and seldom fits, so there this agreement will do.
REFRAMED = 0.6
# A doubt that leads by less is a long shot. The faintest inset that was ever verified led by -0.41.
HOPELESS = -0.65
# A window is given up after this many looks in a row that came to nothing. Each copy found allows one more.
PATIENCE = 2
MOST_PATIENCE = 6


@dataclass
class Doubts:
    """Of one window of a test view."""

    waiting: list[Match]
    """One for each train view, likeliest first."""
    flaggable: set[str]
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """By train key."""
    misses: int = 0
    long_shots: set[str] = field(default_factory=set)
    """Train keys that get a look only if train holds several copies. They may be poor ones."""

    @staticmethod
    def of(evidence: Sequence[Evidence], crowded: bool) -> "Doubts":
        """`crowded` says that train is known to hold several copies."""
        matches, flaggable, likely = [], set(), set()
        for item in evidence:
            for match in item.matches:
                if match.verified or _may_be_flagged(match, item):
                    flaggable.add(match.train)
                    matches.append(match)
                elif match.alignment:
                    matches.append(match)
                    if crowded or _is_likely(match, item):
                        likely.add(match.train)

        def order(m: Match) -> tuple:
            return not m.alignment, m.train not in flaggable, not (m.verified and m.enough), -m.agreement

        chosen: dict[str, Match] = {}
        for match in sorted(matches, key=lambda match: (order(match), match.train)):
            chosen.setdefault(match.train, match)
        return Doubts(list(chosen.values()), flaggable, long_shots=chosen.keys() - flaggable - likely)

    def take(self) -> list[Match]:
        """The next to look at: more at once, the more copies there have been."""
        copies = self._copies
        if self.misses >= min(PATIENCE + copies, MOST_PATIENCE):
            return []
        worthy = (m for m in self.waiting if copies > 1 or m.train not in self.long_shots)
        taken = list(islice(worthy, 1 + copies))
        self.waiting = [match for match in self.waiting if match not in taken]
        return taken

    def is_doubt(self, match: Match) -> bool:
        """Whether it comes to nothing unless it is a copy."""
        return match.tentative or match.train not in self.flaggable

    def settle(self, train: str, verdict: Verdict) -> None:
        self.verdicts[train] = verdict
        if verdict.is_same:
            self.misses = 0
        elif train not in self.flaggable:
            # Among the takes of a scripted task there is no end of doubts, and the likeliest has failed.
            self.misses += 1 if self._copies else PATIENCE
        elif verdict.outcome not in ("title", "separate"):
            self.misses += 1

    @property
    def _copies(self) -> int:
        return sum(verdict.is_same for verdict in self.verdicts.values())


def is_about_event(match: Match) -> bool:
    """As opposed to a match that only says that two views look alike."""
    return match.relationship in (*LEAKS, "nearby") or match.alignment is not None


def _may_be_flagged(match: Match, evidence: Evidence) -> bool:
    least = MAY_BE_FLAGGED_AS_COPY if match.relationship == "copy" else MAY_BE_FLAGGED
    return is_about_event(match) and evidence.lead(match) >= least


def _is_likely(match: Match, evidence: Evidence) -> bool:
    if match.agreement >= CLOSE:
        return match.strength * AHEAD >= evidence.matches[0].strength
    if evidence.lead(match) < HOPELESS:
        return False
    ahead = match.strength >= AHEAD * max(evidence.runners_up, default=0)
    return ahead or (match is evidence.matches[0] and match.agreement >= REFRAMED and _is_reframed(match))


def _is_reframed(match: Match) -> bool:
    assert match.alignment
    boxes = match.alignment.test_box, match.alignment.train_box
    return min((right - left) * (bottom - top) for left, top, right, bottom in boxes) <= 0.6
