"""Brings every way of matching clips to one form: scored claims, and a verdict on each test clip."""

import heapq
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lineage_audit.bench.splits import Searched
from lineage_audit.calibration.development import surprise
from lineage_audit.calibration.guarantee import Null
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.ruling import rule
from lineage_audit.detectors.interface import LEAKS, Detector, Span
from lineage_audit.report.links import links_of

# Only this many of a test clip's best claims count, so that methods which list more gain nothing by it.
CLAIMS_KEPT = 10


class Claim(NamedTuple):
    """That a test clip shows the same event as a train clip. The higher the score, the surer."""

    test: str
    train: str
    score: float
    test_span: Span | None = None
    train_span: Span | None = None


Claims = Mapping[str, Sequence[Claim]]
"""By test clip, best first."""


@dataclass
class Answers:
    """What one method says of the evaluated clips."""

    claims: dict[str, Sequence[Claim]] = field(default_factory=dict)
    flagged: set[str] = field(default_factory=set)
    rests_on: list[str] = field(default_factory=list)


def ranked(claims: Iterable[Claim]) -> Claims:
    """Each pair counts once. Ties go by the train id, lest the order of a file give the answer away."""
    best: dict[str, dict[str, Claim]] = {}
    for claim in claims:
        pairs = best.setdefault(claim.test, {})
        if claim.train not in pairs or claim.score > pairs[claim.train].score:
            pairs[claim.train] = claim
    return {
        clip: heapq.nsmallest(CLAIMS_KEPT, pairs.values(), key=lambda claim: (-claim.score, claim.train))
        for clip, pairs in best.items()
    }


def best_score(claims: Claims, clip: str) -> float:
    return claims[clip][0].score if claims.get(clip) else -math.inf


def of_detectors(
    detectors: Collection[Detector], folds: Iterable[tuple[Calibration, Searched]], rate: float
) -> Answers:
    """What `scan` would say of each part under its calibration."""
    answers = Answers()
    for calibration, part in folds:
        comparison = part.seen_by(detectors)
        ruling = rule(comparison, calibration, rate)
        answers.rests_on.append(ruling.rests_on)
        for clip in comparison.clips:
            links = [k for k in links_of(clip, ruling) if k.relationship in LEAKS]
            answers.claims[clip] = [
                Claim(clip, link.train, surprise(link.p_value), link.test_span, link.train_span)
                for link in links[:CLAIMS_KEPT]
            ]
            if links and ruling.stated(links[0].p_value) <= rate:
                answers.flagged.add(clip)
    return answers


def of_claims(
    claims: Claims, development_claims: Claims, folds: Iterable[tuple[Searched, Searched]], rate: float
) -> Answers:
    """Judges scores from elsewhere by the same rule. Each fold is a development part and an evaluated one."""
    answers = Answers()
    for development, part in folds:
        null = Null(best_score(development_claims, clip) for clip in development.null_clips())
        shortfall = null.shortfall(rate)
        answers.rests_on += [f"The rate is an estimate: {shortfall}."] if shortfall else []
        answers.claims |= {clip: claims.get(clip, ()) for clip in part.truth}
        answers.flagged |= {clip for clip in part.truth if null.p_value(best_score(claims, clip)) <= rate}
    return answers
