"""Chooses the pairs that get a close look, and the order in which they do."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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
# Nor is one that falls this far short of a retake. The faintest inset that was ever verified led by -0.41.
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

    @staticmethod
    def of(evidence: Sequence[Evidence]) -> "Doubts":
        matches, flaggable = [], set()
        for item in evidence:
            for match in item.matches:
                if match.verified or _may_be_flagged(match, item):
                    flaggable.add(match.train)
                    matches.append(match)
                elif match.alignment and _is_doubtful(match, item):
                    matches.append(match)
        chosen: dict[str, Match] = {}
        for match in sorted(
            matches, key=lambda m: (not m.alignment, m.train not in flaggable, -m.agreement, m.train)
        ):
            chosen.setdefault(match.train, match)
        return Doubts(list(chosen.values()), flaggable)

    def take(self) -> list[Match]:
        """The next to look at: more at once, the more copies there have been."""
        copies = sum(verdict.is_same for verdict in self.verdicts.values())
        if self.misses >= min(PATIENCE + copies, MOST_PATIENCE):
            return []
        taken, self.waiting = self.waiting[: 1 + copies], self.waiting[1 + copies :]
        return taken

    def settle(self, train: str, verdict: Verdict) -> None:
        self.verdicts[train] = verdict
        if verdict.is_same:
            self.misses = 0
        elif train not in self.flaggable:
            # Among the takes of a scripted task there is no end of doubts, and the likeliest has failed.
            self.misses += PATIENCE
        elif verdict.outcome not in ("title", "separate"):
            self.misses += 1


def is_about_event(match: Match) -> bool:
    """As opposed to a match that only says that two views look alike."""
    return match.relationship in (*LEAKS, "nearby") or match.alignment is not None


def _may_be_flagged(match: Match, evidence: Evidence) -> bool:
    least = MAY_BE_FLAGGED_AS_COPY if match.relationship == "copy" else MAY_BE_FLAGGED
    return is_about_event(match) and evidence.lead(match) >= least


def _is_doubtful(match: Match, evidence: Evidence) -> bool:
    lead = evidence.lead(match)
    if match.agreement >= CLOSE:
        return lead >= MAY_BE_FLAGGED_AS_COPY or match.strength * AHEAD >= evidence.matches[0].strength
    if lead < HOPELESS:
        return False
    ahead = match.strength >= AHEAD * max(evidence.runners_up, default=0)
    return ahead or (match is evidence.matches[0] and match.agreement >= REFRAMED and _is_reframed(match))


def _is_reframed(match: Match) -> bool:
    assert match.alignment
    boxes = match.alignment.test_box, match.alignment.train_box
    return min((right - left) * (bottom - top) for left, top, right, bottom in boxes) <= 0.6
