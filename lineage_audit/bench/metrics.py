"""Scores one method's answers against the truth."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from lineage_audit.bench.methods import Answers, Claim, best_score
from lineage_audit.bench.splits import Searched
from lineage_audit.bench.truth import INDEPENDENT, Label
from lineage_audit.detectors.interface import LEAKS, Span
from lineage_audit.measures.estimates import CONFIDENCE, Estimate

ALL = "all leaks"


@dataclass(frozen=True)
class Share(Estimate):
    count: int
    clips: int
    families: int


@dataclass(frozen=True)
class Curve:
    """Recall against the false-removal rate, as a threshold sweeps the evaluated clips themselves."""

    rates: list[float]
    recall: dict[str, list[float]]
    """For `ALL` and each kind."""

    def at(self, rate: float) -> dict[str, float]:
        """At the lowest threshold that removes no more than `rate`."""
        step = int(np.searchsorted(self.rates, rate + 1e-12, side="right")) - 1
        return {kind: recall[step] for kind, recall in self.recall.items()}


@dataclass(frozen=True)
class Result:
    recall: Share
    """Leaks that are flagged, with a true source as their best match."""
    by_relationship: dict[str, Share]
    by_kind: dict[str, Share]
    recall_in_hindsight: dict[str, float]
    """With the threshold chosen on the evaluated clips, which flatters a method but needs no fitted tail."""
    misattributed: int
    """Leaks that are flagged for another train clip."""
    false_removals: Share
    nearby_flagged: Share
    micro_average_precision: float
    span_overlap: float
    """Mean intersection over union with the true spans, over the traced leaks. NaN if it gives no spans."""
    curve: Curve
    missed: list[str]
    falsely_removed: list[str]
    rests_on: list[str]


def measure(answers: Answers, evaluated: Searched, rate: float) -> Result:
    truth, flagged = evaluated.truth, answers.flagged
    leaks = [clip for clip, label in truth.items() if label.leaks]
    independent = [clip for clip, label in truth.items() if label.relationship in INDEPENDENT]
    nearby = [clip for clip, label in truth.items() if label.relationship == "nearby"]
    right = {c for c in leaks if answers.claims.get(c) and answers.claims[c][0].train in truth[c].sources}
    traced = right & flagged
    relationships = {name: [c for c in leaks if truth[c].relationship == name] for name in LEAKS}
    kinds: dict[str, list[str]] = {}
    for clip in sorted(leaks, key=lambda c: (LEAKS.index(truth[c].relationship), truth[c].kind)):  # type: ignore[arg-type]
        kinds.setdefault(truth[clip].kind, []).append(clip)

    def of(clips: Sequence[str], counted: Collection[str]) -> Share:
        return share([clip in counted for clip in clips], [evaluated.families[clip] for clip in clips])

    scores = {clip: best_score(answers.claims, clip) if clip in right else -math.inf for clip in leaks}
    curve = sweep(
        [best_score(answers.claims, clip) for clip in independent],
        {kind: [scores[clip] for clip in clips] for kind, clips in ({ALL: leaks} | kinds).items()},
    )
    overlaps = [
        span_overlap(claim, truth[clip], evaluated.spans.get(clip))
        for clip in sorted(traced)
        if (claim := answers.claims[clip][0]).test_span
    ]
    return Result(
        recall=of(leaks, traced),
        by_relationship={name: of(clips, traced) for name, clips in relationships.items() if clips},
        by_kind={kind: of(clips, traced) for kind, clips in kinds.items()},
        recall_in_hindsight=curve.at(rate),
        misattributed=len(flagged.intersection(leaks) - right),
        false_removals=of(independent, flagged),
        nearby_flagged=of(nearby, flagged),
        micro_average_precision=micro_average_precision(answers.claims, truth),
        span_overlap=float(np.mean(overlaps)) if overlaps else math.nan,
        curve=curve,
        missed=[clip for clip in leaks if clip not in traced],
        falsely_removed=[clip for clip in independent if clip in flagged],
        rests_on=list(dict.fromkeys(answers.rests_on)),
    )


def share(hits: Sequence[bool], families: Sequence[int]) -> Share:
    """With a Clopper-Pearson interval on Kish's effective number: each family stands or falls as one.

    That number depends on the families' sizes alone, so both ends rise with the count. Estimating it from the
    hits would let one lone hit narrow the interval.
    """
    clips, count = len(hits), sum(hits)
    if not clips:
        return Share(math.nan, math.nan, math.nan, 0, 0, 0)
    value, sizes = count / clips, np.unique(families, return_counts=True)[1]
    worth = clips**2 / np.square(sizes).sum()
    tail, found = (1 - CONFIDENCE) / 2, value * worth
    low = stats.beta.ppf(tail, found, worth - found + 1) if count else 0.0
    high = stats.beta.isf(tail, found + 1, worth - found) if count < clips else 1.0
    return Share(value, float(low), float(high), count, clips, len(sizes))


def sweep(independent: Sequence[float], leaks: Mapping[str, Sequence[float]]) -> Curve:
    """From each clip's best score. A leak whose best match is not its source scores minus infinity."""
    null = np.sort(independent)
    # A threshold flags what lies above it. Those below every true match would only add false removals.
    weakest = min(
        (score for scores in leaks.values() for score in scores if score > -math.inf), default=math.inf
    )
    thresholds = np.unique([-math.inf, *null])[::-1]
    thresholds = thresholds[: (thresholds >= weakest).sum() + 1]

    def above(scores: Sequence[float] | np.ndarray) -> list[float]:
        counts = len(scores) - np.searchsorted(np.sort(scores), thresholds, side="right")
        return (counts / len(scores)).tolist()

    return Curve(above(null), {kind: above(scores) for kind, scores in leaks.items()})


def micro_average_precision(claims: Mapping[str, Sequence[Claim]], truth: Mapping[str, Label]) -> float:
    """Over the claims of all clips in one ranking. A leak is found once, however many sources it has."""
    scores, hits = [], []
    for clip, label in truth.items():
        found = [claim for claim in claims.get(clip, ()) if claim.train in label.sources][:1]
        wrong = [claim for claim in claims.get(clip, ()) if claim.train not in label.sources]
        scores += [-claim.score for claim in found + wrong]
        hits += [1] * len(found) + [0] * len(wrong)
    # Claims of equal score are taken or left together.
    level = np.unique(scores, return_inverse=True)[1]
    gained, claimed = np.bincount(level, hits), np.bincount(level)
    return float((gained * gained.cumsum() / claimed.cumsum()).sum() / sum(x.leaks for x in truth.values()))


def span_overlap(claim: Claim, label: Label, whole: Span | None) -> float:
    """Where the truth gives no span, all of the test clip is taken to show the event."""
    pairs = [(claim.test_span, label.test_span or whole), (claim.train_span, label.train_span)]
    overlaps = [
        max(0.0, min(a[1], b[1]) - max(a[0], b[0])) / max(1e-9, max(a[1], b[1]) - min(a[0], b[0]))
        for a, b in pairs
        if a and b
    ]
    return sum(overlaps) / len(overlaps) if overlaps else 0.0
