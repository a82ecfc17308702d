"""Rewrites a window's matches to say what the close look saw."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from lineage_audit.detectors.alignment import Alignment
from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.interface import LEAKS, Match
from lineage_audit.scanning.close_look.doubts import is_about_event
from lineage_audit.scanning.evidence import Evidence

# Rollouts of a near-deterministic system are all alike, so where the pixels alone do not make a copy certain
# it must also lead by this much, or be perfect.
CERTAIN_LEAD = 0.5
PERFECT = 0.985
# Two pictures that nothing tells apart are this many times as strong as chance. Only runners-up lessen that.
STILL_ODDS = 100
# The share of a match that a title must fill to explain it. The rest may be a dissolve.
MOSTLY = 0.6


def amended(
    evidence: Sequence[Evidence], verdicts: Mapping[str, Verdict], at_hand: Container[str]
) -> list[Evidence]:
    """`verdicts` are by train key, and `at_hand` holds the train keys that could have been looked at."""
    leads: dict[str, float] = {}
    for item in evidence:
        for match in item.matches:
            leads[match.train] = max(item.lead(match), leads.get(match.train, 0))
    titles = [
        verdict.alignment for verdict in verdicts.values() if verdict.outcome == "title" and verdict.alignment
    ]

    def amend(match: Match) -> Match:
        leading = leads[match.train] >= CERTAIN_LEAD
        if match.verified:
            stands = match.train not in at_hand and (leading or match.agreement >= PERFECT)
            match = replace(match, verified=stands)
        verdict = verdicts.get(match.train, Verdict("unclear"))
        if verdict.is_same and is_about_event(match):
            return _confirmed(match, verdict, leading)
        if match.relationship not in LEAKS:
            return match
        if match.tentative and match.train in at_hand:
            return replace(match, relationship="same-scene", alignment=None)
        # A title is in many train clips, and not all of them need a look.
        if any(_rests_on(match, title, verdict.outcome == "title") for title in titles):
            return replace(match, relationship="independent", alignment=None)
        if verdict.outcome == "separate":
            return replace(
                match, relationship="same-scene" if verdict.alignment else "independent", alignment=None
            )
        return replace(match, relationship="rerender") if verdict.outcome == "altered" else match

    return [item._replace(matches=list(map(amend, item.matches))) for item in evidence]


def _confirmed(match: Match, verdict: Verdict, leading: bool) -> Match:
    assert verdict.alignment
    certain = verdict.outcome == "copy" or (verdict.outcome == "simple" and leading)
    if verdict.outcome == "simple" and not certain:
        return match
    still = verdict.outcome == "still" and match.alignment
    if not (certain or still or match.relationship in LEAKS):
        return match
    return replace(
        match,
        relationship="copy",
        baseline=min(match.baseline, match.strength / STILL_ODDS) if still else match.baseline,
        agreement=verdict.agreement,
        test_span=verdict.alignment.test_span,
        train_span=verdict.alignment.train_span,
        verified=certain,
        alignment=verdict.alignment,
    )


def _rests_on(match: Match, title: Alignment, in_its_train: bool) -> bool:
    """Whether a title explains a match. A rerender that has the same title agrees beyond it too."""
    start, stop = match.test_span
    within = sum(max(0, min(stop, p.test_span[1]) - max(start, p.test_span[0])) for p in title.pieces)
    share = within / (stop - start)
    return share >= MOSTLY or (in_its_train and match.agreement < 1.5 * share)
