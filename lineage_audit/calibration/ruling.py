"""A calibration as it applies to one scan: evidence in, p-values out."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lineage_audit.calibration.adapt import Observed, adapt
from lineage_audit.calibration.development import shared_out, surprise
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.null import SMALLEST_P
from lineage_audit.calibration.tail import chance_of_lead
from lineage_audit.detectors.interface import LEAKS, Match
from lineage_audit.scanning.evidence import Comparison, Evidence

# Zero is kept for exact and verified matches.
SMALLEST_CHANCE = 1e-300
# A match other than the strongest is kept, for the list of matches, if it leads by this much.
KEPT_LEAD = 0.2
# Further down than this, a short list misses too many of the true runners-up for their gaps to be of use.
SPACED_RUNNERS_UP = 4


class Ruling(NamedTuple):
    scales: dict[str, float]
    p_value: Callable[[float], float]
    """From a match's chance under those scales."""
    rests_on: str


class Weighed(NamedTuple):
    chance: float
    lead: float
    evidence: Evidence
    match: Match


def observe(seen: Sequence[Evidence]) -> dict[str, Observed]:
    """What a calibration adapts to. One window for each detector, so that long clips count as others do."""
    observed: dict[str, Observed] = {}
    for evidence in seen:
        leads = [lead for lead, match in _kept(evidence) if match.relationship in LEAKS]
        floor = evidence.matches[0].chance if evidence.matches else 1
        upper = [math.log(max(level, floor)) for level in evidence.runners_up[:SPACED_RUNNERS_UP]]
        spacings = [rank * (a - b) for rank, (a, b) in enumerate(pairwise(upper), 2)]
        observed.setdefault(evidence.detector, Observed(max(leads, default=0), spacings))
    return observed


def _kept(evidence: Evidence) -> Iterator[tuple[float, Match]]:
    for rank, match in enumerate(evidence.matches):
        lead = evidence.lead(match)
        if not rank or lead > KEPT_LEAD or match.verified or match.relationship == "exact":
            yield lead, match


def rule(comparisons: Sequence[Comparison], calibration: Calibration, rate: float) -> Ruling:
    observed = [observe(seen) for comparison in comparisons for seen in comparison.clips.values()]
    # A file may be older than some detector, and a user's own is in none.
    own = {n: d.scale for each in comparisons for n, d in each.detectors.items() if not d.identical}
    known = Calibration.shipped().scales | calibration.scales
    given = known | {name: scale for name, scale in own.items() if name not in known}
    scales = adapt(given, observed)
    if development := calibration.development:
        names = set().union(*observed)
        null, lacking = development.null_of(names), development.lacks(names)

        def p_value(chance: float) -> float:
            return max(null.p_value(surprise(chance)), chance if lacking else 0.0)

        train_clips = max((each.train_clips for each in comparisons), default=0)
        rests_on = development.rests_on(calibration.basis, rate, names, train_clips)
        return Ruling(given | {name: scales[name] for name in lacking}, p_value, rests_on)

    widened = [name for name, scale in scales.items() if scale > 1.02 * given[name]]
    change = f"widened it for {', '.join(widened)}" if widened else "gave no reason to widen it"
    rests_on = (
        f"The rate is an estimate. It rests on a tail fitted to {calibration.basis}, and on the runners-up "
        f"of {len(observed):,} clip{'s' * (len(observed) != 1)} here, which {change}."
    )
    return Ruling(scales, _rounded, rests_on)


def _rounded(chance: float) -> float:
    return chance and max(SMALLEST_P, float(f"{chance:.3g}"))


def best_chances(clip: str, comparison: Comparison, scales: Mapping[str, float]) -> dict[str, float]:
    """For each detector that could judge a clip, the chance of its best match that could be flagged."""
    best = {evidence.detector: 1.0 for evidence in comparison.clips[clip]}
    for chance, _, evidence, match in _weigh(clip, comparison, scales):
        if match.relationship in LEAKS:
            best[evidence.detector] = min(chance, best[evidence.detector])
    return best


def weigh(clip: str, comparison: Comparison, scales: Mapping[str, float]) -> list[Weighed]:
    """Every match of a clip, with its chance over the whole search."""
    judges = dict.fromkeys(evidence.detector for evidence in comparison.clips[clip])
    return [
        item._replace(chance=shared_out(item.chance, item.evidence.detector, judges, comparison.detectors))
        for item in _weigh(clip, comparison, scales)
    ]


def _weigh(clip: str, comparison: Comparison, scales: Mapping[str, float]) -> Iterator[Weighed]:
    """Each window and camera is another try at a chance match."""
    trials = Counter(evidence.detector for evidence in comparison.clips[clip])
    for evidence in comparison.clips[clip]:
        name = evidence.detector
        for lead, match in _kept(evidence):
            if match.verified or comparison.detectors[name].identical:
                chance = 0.0
            else:
                chance = max(SMALLEST_CHANCE, min(1.0, chance_of_lead(lead, scales[name]) * trials[name]))
            yield Weighed(chance, lead, evidence, match)
