"""What the page's script is given. Every judgement is made here; the script only shows them."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from lineage_audit.detectors.interface import LEAKS
from lineage_audit.report import wording
from lineage_audit.report.findings import Finding, Link
from lineage_audit.report.gate import exceeds_chance
from lineage_audit.report.model import Report, Verdict
from lineage_audit.text import printable

RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
# A page of this many findings is about 10 MB before its pictures.
MOST_ROWS = 50_000
MOST_LINKS = 200_000
# The plot runs over this many powers of ten below a p-value of 1.
DECADES = 6
POINTS_A_DECADE = 12


@dataclass
class Previews:
    strips: list[dict[str, Any]] = field(default_factory=list)
    """Frames stacked in one picture, with their times."""
    panes: list[dict[str, Any]] = field(default_factory=list)
    """One side of a finding: its strip's position, its clip's length, and how it moves."""
    pairs: dict[tuple[str, str], tuple[int | None, int | None]] = field(default_factory=dict)
    """The positions of the test and train panes, by split and test clip."""


def rates(report: Report) -> list[float]:
    return sorted({*RATES, report.false_removal_rate})


def listed(report: Report) -> list[Finding]:
    """Those that may be worth a look at some rate, the flagged first."""
    highest = rates(report)[-1]
    rows = [f for f in report.clips if f.train is not None or f.decision or f.p_value <= highest]
    return sorted(rows, key=lambda f: (not f.flagged, not f.decision, f.p_value))[:MOST_ROWS]


def shown_link(finding: Finding, report: Report) -> Link:
    """The pair whose pictures the page shows."""
    if finding.matches:
        return finding.matches[0]
    highest = max(RATES[-1], report.false_removal_rate)
    telling = (link for link in finding.links if link.decision or link.is_flagged(highest))
    return next(telling, None) or next(link for link in finding.others if link.train == finding.train)


def page_data(report: Report, previews: Previews) -> dict[str, Any]:
    names: dict[str, int] = {}

    def name(text: str) -> int:
        """Names repeat, so each is stored once."""
        return names.setdefault(text, len(names))

    def link_row(link: Link) -> list:
        texts = map(name, (link.train, link.train_split, link.relationship, link.evidence))
        return [*texts, link.p_value, link.test_span, link.train_span, link.decision and name(link.decision)]

    family = {member: number for number, members in enumerate(report.families, 1) for member in members}
    findings = listed(report)
    links_each = max(4, MOST_LINKS // max(1, len(findings)))
    rows = []
    for finding in findings:
        shown = shown_link(finding, report)
        others = [o for o in finding.links if o is not shown and (o.relationship in LEAKS or o.decision)]
        rows.append(
            [
                *map(
                    name, (finding.test, finding.split, _unflagged(finding), shown.camera, shown.train_camera)
                ),
                finding.digest,
                finding.accepted,
                family.get((finding.split, finding.test), 0),
                previews.pairs.get((finding.split, finding.test), (None, None)),
                [link_row(link) for link in [shown, *others][:links_each]],
            ]
        )
    return {
        "id": "-".join(side.digest for side in report.datasets),
        "alone": report.is_self_scan,
        "clips": len(report.clips),
        "cut": len(findings) == MOST_ROWS,
        "rate": rates(report).index(report.false_removal_rate),
        "rates": _at_rates(report),
        "curve": _curve(report),
        "evidence": report.settings.get("evidence", {}),
        "names": list(map(printable, names)),
        "rows": rows,
        "strips": previews.strips,
        "panes": previews.panes,
    }


def _unflagged(finding: Finding) -> str:
    """Its relationship at any rate that does not flag it."""
    if not finding.flagged:
        return finding.relationship
    links = [replace(link, decision=None) if link.decision == "confirmed" else link for link in finding.links]
    return Finding.of(finding.test, finding.split, links, rate=-1).relationship


def _at_rates(report: Report) -> list[dict[str, Any]]:
    highest = rates(report)[-1]
    open_ = [(f, f.links, _unflagged(f)) for f in report.clips if f.flagged or f.p_value <= highest]
    settled = Counter(f.relationship for f in report.clips if not (f.flagged or f.p_value <= highest))
    states = []
    for rate in rates(report):
        counts, flagged = Counter[str](settled), []
        for finding, links, otherwise in open_:
            link = next((link for link in links if link.is_flagged(rate)), None)
            counts[link.relationship if link else otherwise] += 1
            flagged += [finding] * bool(link)
        verdict: Verdict = "incomplete" if report.unchecked else "clean"
        if exceeds_chance(flagged, len(report.clips), rate):
            verdict = "contaminated"
        states.append(
            {
                "rate": rate,
                "label": wording.percent(rate),
                "verdict": verdict,
                "headline": wording.headline(report, verdict, len(flagged)),
                "chance": wording.chance_sentence(rate, len(report.clips), len(flagged)),
                "counts": counts,
            }
        )
    return states


def _curve(report: Report) -> list[tuple[float, int]]:
    """How many clips score each p-value or less."""
    p_values = sorted(finding.p_value for finding in report.clips)
    levels = (10 ** (step / POINTS_A_DECADE) for step in range(-DECADES * POINTS_A_DECADE, 1))
    return [(float(f"{level:.3g}"), bisect_right(p_values, level)) for level in levels]
