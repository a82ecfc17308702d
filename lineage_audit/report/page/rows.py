"""Which findings the page lists, and which of their pairs. Pictures are named by their place here."""

import heapq
from collections import Counter
from operator import attrgetter
from typing import NamedTuple

from lineage_audit.detectors.interface import LEAKS
from lineage_audit.report.findings import OTHERS_KEPT, Finding, Link
from lineage_audit.report.model import Report

RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
# A page of this many findings is about 10 MB before its pictures.
MOST_ROWS = 50_000
MOST_LINKS = 200_000
# So many of the strongest unflagged clips are listed, however weak: a few minutes' looking.
LIKELIEST_MISSES = 30

Piece = tuple[float, float, float, float]
"""Start and stop in the test clip, and the times in the train clip that go with them."""


class Row(NamedTuple):
    finding: Finding
    links: list[Link]
    """Strongest first."""

    def place_of(self, judged: Finding) -> int:
        """The link that the finding names when it is `judged` at some rate or, if none, the strongest."""
        named = judged.link
        return next((at for at, link in enumerate(self.links) if link is named), 0)

    def views_of(self, link: Link) -> list[tuple[str, str, str]]:
        """The split, clip and camera of each side of a pair."""
        ours = self.finding.split, self.finding.test, link.camera
        return [ours, (link.train_split, link.train, link.train_camera)]

    @property
    def likeliest(self) -> int | None:
        """The link that comes closest to being a leak."""
        return next((at for at, link in enumerate(self.links) if link.relationship in LEAKS), None)


def rates(report: Report) -> list[float]:
    return sorted({*RATES, report.false_removal_rate})


def rows_of(report: Report) -> list[Row]:
    """Those that may be worth a look at some rate, the flagged first."""
    missed = (f.p_value for f in report.clips if not f.flagged and f.p_value < 1)
    highest = max([rates(report)[-1], *heapq.nsmallest(LIKELIEST_MISSES, missed)])
    listed = [f for f in report.clips if f.train is not None or f.decision or f.p_value <= highest]
    listed = sorted(listed, key=attrgetter("p_value"))
    listed = sorted(listed, key=lambda f: (not f.flagged, not f.decision))[:MOST_ROWS]
    most = max(OTHERS_KEPT, MOST_LINKS // max(1, len(listed)))
    return [Row(finding, _some_links(finding, most)) for finding in listed]


def _some_links(finding: Finding, most: int) -> list[Link]:
    """The strongest of each relationship, since a finding names one of those at any rate."""
    seen: Counter[str] = Counter()
    kept = []
    for link in finding.links:
        seen[link.relationship] += 1
        if seen[link.relationship] <= most or link.decision:
            kept.append(link)
    return kept


def pieces_of(link: Link) -> list[Piece]:
    if not (link.alignment and link.alignment.pieces):
        return [(*link.test_span, *link.train_span)]
    start, stop = (1, 0) if link.alignment.backwards else (0, 1)
    return [
        (*each.test_span, each.train_span[start], each.train_span[stop]) for each in link.alignment.pieces
    ]
