"""What the page's script is given. Every judgement is made by the report; the script only shows them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from lineage_audit.detectors.alignment import Alignment
from lineage_audit.detectors.interface import LEAKS
from lineage_audit.report import wording
from lineage_audit.report.families import Groups, Member
from lineage_audit.report.findings import Finding, Link
from lineage_audit.report.model import Report
from lineage_audit.report.page.rows import MOST_ROWS, Row, pieces_of, rates, rows_of
from lineage_audit.text import printable

# The plot runs over this many powers of ten below a p-value of 1.
DECADES = 6
POINTS_A_DECADE = 12
# The ids of clips without a row are held for the search, up to some 8 MB of them.
MOST_IDS = 200_000


def page_data(report: Report) -> dict[str, Any]:
    rows, levels = rows_of(report), rates(report)
    judged = [report if rate == report.false_removal_rate else report.at_rate(rate) for rate in levels]
    position = {id(finding): at for at, finding in enumerate(report.clips)}
    family = _numbered(report.families)
    scenes = report.scenes.members if report.scenes else _scenes(rows)
    scene = _numbered(scenes)
    names: dict[str, int] = {}

    def name(text: str) -> int:
        """Names repeat, so each is stored once."""
        return names.setdefault(text, len(names))

    def link_cells(link: Link) -> list:
        texts = [link.train, link.train_split, link.train_digest, link.relationship, link.evidence]
        texts += [link.camera, link.train_camera, link.decision or ""]
        flagged_from = 0 if link.counts_as_scene else bisect_left(levels, True, key=link.is_flagged)
        return [*map(name, texts), link.p_value, flagged_from, pieces_of(link), _framing(link.alignment)]

    def row_cells(row: Row) -> list:
        finding, at = row.finding, position.pop(id(row.finding))
        standings = _standings(row, [each.clips[at] for each in judged])
        member = finding.split, finding.test
        return [
            *map(name, (finding.test, finding.split, finding.digest)),
            *(finding.accepted, family.get(member, 0), scene.get(member, 0)),
            [(level, name(kind), place) for level, kind, place in standings],
            [link_cells(link) for link in row.links],
        ]

    cells = [row_cells(row) for row in rows]
    unlisted = [(item.clip, "unchecked") for item in report.unchecked]
    unlisted += [(report.clips[at].test, report.clips[at].relationship) for at in position.values()]
    return {
        "alone": report.is_self_scan,
        "clips": len(report.clips),
        "cut": len(rows) == MOST_ROWS or len(unlisted) > MOST_IDS,
        "leaks": LEAKS,
        "datasets": {side.split: printable(side.name) for side in report.datasets},
        "rate": levels.index(report.false_removal_rate),
        "rates": [outcome(each) for each in judged],
        "curve": _curve(report),
        "evidence": report.settings.get("evidence", {}),
        "sizes": {"family": list(map(len, report.families)), "scene": list(map(len, scenes))},
        "rows": cells,
        "unlisted": [(name(clip), name(kind)) for clip, kind in unlisted[:MOST_IDS]],
        "names": list(map(printable, names)),
    }


def outcome(report: Report) -> dict[str, Any]:
    """What the top of the page says."""
    rate = report.false_removal_rate
    return {
        "rate": rate,
        "label": wording.percent(rate),
        "verdict": wording.label(report),
        "headline": wording.headline(report),
        "gate": wording.gate_sentence(report),
        "chance": wording.chance_sentence(report),
        "counts": report.counts,
    }


def _framing(alignment: Alignment | None) -> dict[str, Any] | None:
    if alignment is None:
        return None
    return {
        "boxes": (alignment.test_box, alignment.train_box),
        "mirrored": alignment.mirrored,
        "turn": alignment.turn,
        "words": wording.changes(alignment),
    }


def _standings(row: Row, judged: Sequence[Finding]) -> Iterator[tuple[int, str, int]]:
    """Each rate at which the finding changes, with its new relationship and the link that it names."""
    last = None
    for level, finding in enumerate(judged):
        if (now := (finding.relationship, row.place_of(finding))) != last:
            yield level, *now
            last = now


def _scenes(rows: Sequence[Row]) -> list[list[Member]]:
    """Where the scene detector did not run: the clips that same-scene links join, largest group first."""
    groups: Groups[Member] = Groups()
    for finding, links in rows:
        for link in links:
            if link.relationship == "same-scene":
                groups.join((finding.split, finding.test), (link.train_split, link.train))
    return sorted(groups.all(), key=len, reverse=True)


def _numbered(groups: list[list[Member]]) -> dict[Member, int]:
    return {member: number for number, members in enumerate(groups, 1) for member in members}


def _curve(report: Report) -> list[tuple[float, int]]:
    """How many clips score each p-value or less."""
    p_values = sorted(finding.p_value for finding in report.clips)
    levels = (10 ** (step / POINTS_A_DECADE) for step in range(-DECADES * POINTS_A_DECADE, 1))
    return [(float(f"{level:.3g}"), bisect_right(p_values, level)) for level in levels]
