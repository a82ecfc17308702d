"""A calibration as it applies to one comparison: evidence in, p-values out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lineage_audit.calibration.development import shared_out, surprise
from lineage_audit.calibration.guarantee import SMALLEST_P, Null
from lineage_audit.calibration.leads import best_leads, claims, fit_tails
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.tail import Tail
from lineage_audit.detectors.interface import LEAKS, Match
from lineage_audit.scanning.evidence import Comparison, Evidence

# A match other than the strongest is kept, for the list of matches, if it leads by this much.
KEPT_LEAD = 0.2


class Weighed(NamedTuple):
    p_value: float
    """By the tails alone. 0 if the match is exact or verified."""
    lead: float
    evidence: Evidence
    match: Match


@dataclass(frozen=True)
class Ruling:
    comparison: Comparison
    tails: Mapping[str, Tail]
    rests_on: str
    labelled: Null | None = None
    """The scores of independent clips, where there are enough to guarantee the rate."""
    unlabelled: bool = False
    """Whether some detector judged none of those clips."""

    def weigh(self, clip: str) -> list[Weighed]:
        """Every match of a clip, with its p-value over the whole search."""
        shares = {
            e.detector: self.comparison.detectors[e.detector].share for e in self.comparison.clips[clip]
        }
        return [
            item._replace(p_value=shared_out(item.p_value, item.evidence.detector, shares))
            for item in self._by_detector(clip)
        ]

    def best(self, clip: str) -> dict[str, float]:
        """For each detector that could judge a clip, the p-value of its best match that could be flagged."""
        best = {evidence.detector: 1.0 for evidence in self.comparison.clips[clip]}
        for p_value, _, evidence, match in self._by_detector(clip):
            if match.relationship in LEAKS:
                best[evidence.detector] = min(p_value, best[evidence.detector])
        return best

    def stated(self, p_value: float) -> float:
        """What a report says, given the p-value by the tails."""
        if self.labelled:
            return max(self.labelled.p_value(surprise(p_value)), p_value * self.unlabelled)
        return p_value and max(SMALLEST_P, float(f"{p_value:.3g}"))

    def _by_detector(self, clip: str) -> Iterator[Weighed]:
        """Each window and camera is another try at a chance match."""
        trials = Counter(evidence.detector for evidence in self.comparison.clips[clip])
        for evidence in self.comparison.clips[clip]:
            name = evidence.detector
            for rank, (lead, match) in enumerate(claims(evidence)):
                if match.verified or self.comparison.detectors[name].identical:
                    yield Weighed(0.0, lead, evidence, match)
                elif not rank or lead > KEPT_LEAD:
                    p_value = min(1.0, self.tails[name].p_value(lead) * trials[name])
                    yield Weighed(p_value, lead, evidence, match)


def rule(comparison: Comparison, calibration: Calibration, rate: float) -> Ruling:
    """By the calibration's labelled clips if they can guarantee the rate, and otherwise by train itself."""
    default = Calibration.shipped() if calibration.development or not calibration.tails else calibration
    known = Calibration.shipped().tails | default.tails
    weighed = {name: detector for name, detector in comparison.detectors.items() if not detector.identical}
    priors = {name: known.get(name) or Tail.guessed(detector.scale) for name, detector in weighed.items()}
    tails = fit_tails(priors, list(map(best_leads, comparison.probes)))
    count = len(comparison.probes)
    estimate = (
        f"The rate is an estimate. It rests on {count:,} search{'es' * (count != 1)} of train against "
        f"itself, and on a prior fitted to {default.basis}."
    )
    if calibration is default:
        return Ruling(comparison, tails, estimate)

    judges = {evidence.detector for seen in comparison.clips.values() for evidence in seen}
    development, basis = calibration.development, calibration.basis
    if not development:
        return Ruling(comparison, tails, f"{estimate} The calibration on {basis} is of an earlier model.")
    if obstacle := development.obstacle(rate, judges):
        return Ruling(comparison, tails, f"{estimate} The calibration on {basis} was not used: {obstacle}.")
    lacking = development.lacks(judges & weighed.keys())
    tails |= {name: calibration.tails[name] for name in (tails.keys() & calibration.tails.keys()) - lacking}
    rests_on = development.rests_on(basis, rate, judges, lacking, comparison.train_clips)
    return Ruling(comparison, tails, rests_on, development.null_of(judges), bool(lacking))
