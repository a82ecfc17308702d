"""Turns weighed matches into findings, with one link for each train clip that a test clip matches."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.ruling import Ruling, Weighed, rule
from lineage_audit.detectors.alignment import Alignment
from lineage_audit.detectors.interface import LEAKS, Match, Span
from lineage_audit.detectors.registry import group_of
from lineage_audit.fingerprints.catalogue import Entry
from lineage_audit.report.findings import Finding, Link
from lineage_audit.scanning.evidence import Comparison

# Beyond this, identical train clips are listed once for the whole report, not under every finding.
IDENTICAL_LISTED = 100


def judge(
    comparisons: Sequence[Comparison], calibration: Calibration, rate: float
) -> tuple[list[Finding], dict[str, Any]]:
    """The findings, and a record of what their rate rests on."""
    findings = []
    for comparison in comparisons:
        ruling = rule(comparison, calibration, rate)
        for clip in comparison.clips:
            judged = [replace(link, p_value=ruling.stated(link.p_value)) for link in links_of(clip, ruling)]
            findings.append(Finding.of(clip, comparison.test.split, judged, rate))
    return findings, {
        "rests_on": ruling.rests_on,
        "levels": {name: tail.level for name, tail in ruling.tails.items()},
        "scales": {name: tail.scale for name, tail in ruling.tails.items()},
    }


def links_of(clip: str, ruling: Ruling) -> list[Link]:
    """One link for each train clip and kind of claim, strongest first, with its p-value by the tails."""
    comparison = ruling.comparison
    groups: dict[tuple[str, str], list[Weighed]] = {}
    for item in sorted(ruling.weigh(clip), key=_order):
        relationship = item.match.relationship
        groups.setdefault((item.match.train, "leak" if relationship in LEAKS else relationship), []).append(
            item
        )
    links: dict[tuple[str, str, str], Link] = {}
    for (key, claim), items in groups.items():
        for link in _to_each(key, items, comparison):
            if (link.train_split, link.train) != (comparison.test.split, clip):
                links.setdefault((link.train_split, link.train, claim), link)
    return list(links.values())


def _order(item: Weighed) -> tuple:
    match = item.match
    return item.p_value, match.relationship != "exact", -match.strength * (not item.p_value), -item.lead


def _to_each(key: str, items: list[Weighed], comparison: Comparison) -> Iterator[Link]:
    """`items` are about one train view, strongest first."""
    best = items[0]
    # A detector that saw only a corner of the match does not get to describe it.
    least = 0.3 * _length(best.match.test_span)
    able = [item for item in items if _length(item.match.test_span) >= least]
    told = max(able, key=lambda item: _right_to_describe(item, comparison))
    detector, match = told.evidence.detector, told.match
    pieces = [item.match for item in items if item.evidence.detector == detector]
    pieces = [piece for piece in pieces if piece.agreement >= 0.7 * match.agreement]
    if match.verified:
        pieces = [item.match for item in items if item.match.verified]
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
        camera=told.evidence.camera,
        alignment=_joined(match, pieces),
    )
    for split, entry in _listed(comparison.sources[key]):
        yield replace(link, train=entry.clip, train_split=split, train_camera=entry.camera)


def _right_to_describe(item: Weighed, comparison: Comparison) -> tuple:
    priority = comparison.detectors[item.evidence.detector].priority
    return item.match.relationship == "exact", item.match.verified, priority


def _joined(match: Match, windows: list[Match]) -> Alignment | None:
    """Of a copy, over all the windows of a long clip."""
    if match.relationship != "copy" or not match.alignment:
        return None
    return match.alignment.joined([each.alignment for each in windows if each.alignment])


def _listed(sources: list[tuple[str, Entry]]) -> Iterator[tuple[str, Entry]]:
    """A small group in a split is listed whole. Of a large one, two: one may be the test clip itself."""
    start = 0
    while start < len(sources):
        split = sources[start][0]
        stop = bisect_left(sources, True, start, key=lambda source: source[0] != split)
        yield from sources[start : stop if stop - start <= IDENTICAL_LISTED else start + 2]
        start = stop


def _length(span: Span) -> float:
    return span[1] - span[0]


def _union(spans: list[Span]) -> Span:
    return round(min(span[0] for span in spans), 3), round(max(span[1] for span in spans), 3)
