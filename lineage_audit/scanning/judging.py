"""Last stage: evidence becomes p-values and findings."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from detectors.interface import LEAKS, Span
from detectors.registry import DETECTORS, group_of
from lineage_audit.calibration.adapt import Observed, adapt
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.tail import chance_of_lead
from lineage_audit.report import Finding, Link
from lineage_audit.scanning.comparison import Comparison, Seen
from lineage_audit.scanning.verification import Scored

# Beyond this, identical train clips are listed once for the whole report, not under every finding.
IDENTICAL_LISTED = 100
# Of several detectors that found one pair, the first of these says most about what the pair is.
DESCRIBED_BY = ("exact", "temporal", "motion.field", "motion.tracks", "frame")


class _Weighed(NamedTuple):
    p_value: float
    seen: Seen
    scored: Scored


def observe(seen: Sequence[Seen]) -> dict[str, Observed]:
    """What a calibration adapts to. One window for each detector, so that long clips count as others do."""
    observed: dict[str, Observed] = {}
    for _, evidence in seen:
        leads = [s.lead for s in evidence.matches if s.match.relationship in LEAKS]
        observed.setdefault(evidence.detector, Observed(max(leads, default=0), evidence.spacings))
    return observed


def judge(
    comparisons: Sequence[Comparison], calibration: Calibration, rate: float
) -> tuple[list[Finding], dict[str, Any]]:
    """The findings, and a record of what their rate rests on."""
    observed = [observe(seen) for comparison in comparisons for seen in comparison.clips.values()]
    scales = adapt(calibration.scales, observed)
    findings = [
        Finding.of(clip, comparison.test.split, _links(clip, _weigh(seen, scales), comparison), rate)
        for comparison in comparisons
        for clip, seen in comparison.clips.items()
    ]
    widened = [name for name, scale in scales.items() if scale > 1.02 * calibration.scales[name]]
    change = f"widened it for {', '.join(widened)}" if widened else "gave no reason to widen it"
    rests_on = (
        f"The rate is an estimate. It rests on a tail fitted to {calibration.basis}, and on the runners-up "
        f"of {len(observed):,} clip{'s' * (len(observed) != 1)} here, which {change}."
    )
    return findings, {"rests_on": rests_on, "scales": {name: round(s, 4) for name, s in scales.items()}}


def _weigh(seen: Sequence[Seen], scales: Mapping[str, float]) -> list[_Weighed]:
    """The rate is shared among the detectors that could judge the clip, then among windows and cameras."""
    trials = Counter(item.evidence.detector for item in seen)
    shares = sum(DETECTORS[name].share for name in trials)
    weighed = []
    for item in seen:
        name = item.evidence.detector
        for scored in item.evidence.matches:
            if scored.match.verified or name == "exact":
                p_value = 0.0
            else:
                p_value = (
                    chance_of_lead(scored.lead, scales[name]) * trials[name] * shares / DETECTORS[name].share
                )
                p_value = min(1.0, max(1e-12, float(f"{p_value:.3g}")))
            weighed.append(_Weighed(p_value, item, scored))
    return weighed


def _links(clip: str, weighed: list[_Weighed], comparison: Comparison) -> list[Link]:
    """One link for each train clip and kind of claim, strongest first."""
    groups: dict[tuple[str, str], list[_Weighed]] = {}
    for item in sorted(weighed, key=_order):
        relationship = item.scored.match.relationship
        groups.setdefault((item.scored.train, "leak" if relationship in LEAKS else relationship), []).append(
            item
        )
    links: dict[tuple[str, str, str], Link] = {}
    for (key, claim), items in groups.items():
        for link in _to_each(key, items, comparison):
            if (link.train_split, link.train) != (comparison.test.split, clip):
                links.setdefault((link.train_split, link.train, claim), link)
    return list(links.values())


def _order(item: _Weighed) -> tuple:
    match = item.scored.match
    return item.p_value, match.relationship != "exact", -match.strength * match.verified, -item.scored.lead


def _to_each(key: str, items: list[_Weighed], comparison: Comparison) -> Iterator[Link]:
    """`items` are about one train view, strongest first."""
    best = items[0]
    # A detector that saw only a corner of the match does not get to describe it.
    least = 0.3 * _length(best.scored.match.test_span)
    able = [item for item in items if _length(item.scored.match.test_span) >= least]
    told = min(able, key=_description_rank)
    detector, match = told.seen.evidence.detector, told.scored.match
    pieces = [item.scored.match for item in items if item.seen.evidence.detector == detector]
    pieces = [piece for piece in pieces if piece.agreement >= 0.7 * match.agreement]
    link = Link(
        "",
        "",
        match.relationship,
        group_of(detector),
        detector,
        best.p_value,
        round(match.agreement, 3),
        _union([piece.test_span for piece in pieces] or [match.test_span]),
        _union([piece.train_span for piece in pieces] or [match.train_span]),
        verified=best.p_value == 0,
        camera=told.seen.camera,
    )
    for split, entry in islice(comparison.sources[key], IDENTICAL_LISTED):
        yield replace(link, train=entry.clip, train_split=split, train_camera=entry.camera)


def _description_rank(item: _Weighed) -> int:
    name = item.seen.evidence.detector
    return DESCRIBED_BY.index(name) if name in DESCRIBED_BY else len(DESCRIBED_BY)


def _length(span: Span) -> float:
    return span[1] - span[0]


def _union(spans: list[Span]) -> Span:
    return round(min(span[0] for span in spans), 3), round(max(span[1] for span in spans), 3)
