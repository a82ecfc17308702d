"""Last stage: evidence becomes p-values and findings."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lineage_audit.calibration.adapt import Observed, adapt
from lineage_audit.calibration.development import shared_out, surprise
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.null import SMALLEST_P
from lineage_audit.calibration.tail import chance_of_lead
from lineage_audit.detectors.interface import LEAKS, Span
from lineage_audit.detectors.registry import group_of
from lineage_audit.fingerprints.catalogue import Entry
from lineage_audit.report import Finding, Link
from lineage_audit.scanning.comparison import Comparison, Seen
from lineage_audit.scanning.contest import Scored

# Beyond this, identical train clips are listed once for the whole report, not under every finding.
IDENTICAL_LISTED = 100
# Of several detectors that found one pair, the first of these says most about what the pair is.
DESCRIBED_BY = ("exact", "temporal", "motion.field", "motion.tracks", "frame")
# Zero is kept for exact and verified matches.
SMALLEST_CHANCE = 1e-300


class Ruling(NamedTuple):
    """A calibration, as it applies to one scan."""

    scales: dict[str, float]
    p_value: Callable[[float], float]
    """From a match's chance under those scales."""
    rests_on: str


class _Weighed(NamedTuple):
    chance: float
    seen: Seen
    scored: Scored


def observe(seen: Sequence[Seen]) -> dict[str, Observed]:
    """What a calibration adapts to. One window for each detector, so that long clips count as others do."""
    observed: dict[str, Observed] = {}
    for _, evidence in seen:
        leads = [s.lead for s in evidence.matches if s.match.relationship in LEAKS]
        observed.setdefault(evidence.detector, Observed(max(leads, default=0), evidence.spacings))
    return observed


def rule(comparisons: Sequence[Comparison], calibration: Calibration, rate: float) -> Ruling:
    observed = [observe(seen) for comparison in comparisons for seen in comparison.clips.values()]
    # A file may be older than some detector.
    given = Calibration.shipped().scales | calibration.scales
    scales = adapt(given, observed)
    if development := calibration.development:
        names = set().union(*observed)
        null, lacking = development.null_of(names), development.lacks(names)

        def p_value(chance: float) -> float:
            return max(null.p_value(surprise(chance)), chance if lacking else 0.0)

        train_clips = max(map(count_train, comparisons), default=0)
        rests_on = development.rests_on(calibration.basis, rate, names, train_clips)
        return Ruling(given | {name: scales[name] for name in lacking}, p_value, rests_on)

    widened = [name for name, scale in scales.items() if scale > 1.02 * given[name]]
    change = f"widened it for {', '.join(widened)}" if widened else "gave no reason to widen it"
    rests_on = (
        f"The rate is an estimate. It rests on a tail fitted to {calibration.basis}, and on the runners-up "
        f"of {len(observed):,} clip{'s' * (len(observed) != 1)} here, which {change}."
    )
    return Ruling(scales, _rounded, rests_on)


def count_train(comparison: Comparison) -> int:
    return len({(split, entry.clip) for views in comparison.sources.values() for split, entry in views})


def _rounded(chance: float) -> float:
    return chance and max(SMALLEST_P, float(f"{chance:.3g}"))


def judge(
    comparisons: Sequence[Comparison], calibration: Calibration, rate: float
) -> tuple[list[Finding], dict[str, Any]]:
    """The findings, and a record of what their rate rests on."""
    ruling = rule(comparisons, calibration, rate)
    findings = []
    for comparison in comparisons:
        for clip in comparison.clips:
            links = links_by_chance(clip, comparison, ruling.scales)
            judged = [replace(link, p_value=ruling.p_value(link.p_value)) for link in links]
            findings.append(Finding.of(clip, comparison.test.split, judged, rate))
    scales = {name: round(scale, 4) for name, scale in ruling.scales.items()}
    return findings, {"rests_on": ruling.rests_on, "scales": scales}


def best_chances(seen: Sequence[Seen], scales: Mapping[str, float]) -> dict[str, float]:
    """For each detector that could judge a clip, the chance of its best match that could be flagged."""
    best = {item.evidence.detector: 1.0 for item in seen}
    for chance, item, scored in _weigh(seen, scales):
        if scored.match.relationship in LEAKS:
            best[item.evidence.detector] = min(chance, best[item.evidence.detector])
    return best


def _weigh(seen: Sequence[Seen], scales: Mapping[str, float]) -> Iterator[_Weighed]:
    """Each window and camera is another try at a chance match."""
    trials = Counter(item.evidence.detector for item in seen)
    for item in seen:
        name = item.evidence.detector
        for scored in item.evidence.matches:
            if scored.match.verified or name == "exact":
                chance = 0.0
            else:
                chance = max(
                    SMALLEST_CHANCE, min(1.0, chance_of_lead(scored.lead, scales[name]) * trials[name])
                )
            yield _Weighed(chance, item, scored)


def links_by_chance(clip: str, comparison: Comparison, scales: Mapping[str, float]) -> list[Link]:
    """One link for each train clip and kind of claim, strongest first, with its chance as its p-value."""
    judges = dict.fromkeys(item.evidence.detector for item in comparison.clips[clip])
    weighed = [
        _Weighed(shared_out(chance, item.evidence.detector, judges), item, scored)
        for chance, item, scored in _weigh(comparison.clips[clip], scales)
    ]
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
    return item.chance, match.relationship != "exact", -match.strength * match.verified, -item.scored.lead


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
        best.chance,
        round(match.agreement, 3),
        _union([piece.test_span for piece in pieces] or [match.test_span]),
        _union([piece.train_span for piece in pieces] or [match.train_span]),
        verified=best.chance == 0,
        camera=told.seen.camera,
    )
    for split, entry in _listed(comparison.sources[key]):
        yield replace(link, train=entry.clip, train_split=split, train_camera=entry.camera)


def _listed(sources: list[tuple[str, Entry]]) -> Iterator[tuple[str, Entry]]:
    """A small group in a split is listed whole. Of a large one, two: one may be the test clip itself."""
    start = 0
    while start < len(sources):
        split = sources[start][0]
        stop = bisect_left(sources, True, start, key=lambda source: source[0] != split)
        yield from sources[start : stop if stop - start <= IDENTICAL_LISTED else start + 2]
        start = stop


def _description_rank(item: _Weighed) -> int:
    name = item.seen.evidence.detector
    return DESCRIBED_BY.index(name) if name in DESCRIBED_BY else len(DESCRIBED_BY)


def _length(span: Span) -> float:
    return span[1] - span[0]


def _union(spans: list[Span]) -> Span:
    return round(min(span[0] for span in spans), 3), round(max(span[1] for span in spans), 3)
