"""Decides which clips must stay together, and which had better."""

from lineage_audit.detectors.interface import LEAKS
from lineage_audit.report import Report
from lineage_audit.report.families import Groups
from lineage_audit.splitting.scenes import CERTAIN, Scenes

# Keeping two clips together costs little, so matches far too weak to flag are followed too.
HINT_P = 0.5
# But only into groups of this many clips, or this share of the smallest split, so that nothing chains.
HINT_CLIPS = 25
HINT_SHARE = 0.5
# Uncertain scenes may grow to this share of the largest split, where they can still be placed.
SCENE_SHARE = 0.5


def group(report: Report, scenes: Scenes, sizes: list[float]) -> Groups[str]:
    """`report` is of a dataset against itself, and `sizes` are those wanted of the splits, in clips."""
    groups: Groups[str] = Groups()
    for first, *rest in report.families:
        for _, clip in rest:
            groups.join(first[1], clip)
    for agreement, a, b in scenes.same:
        groups.join(a, b, float("inf") if agreement >= CERTAIN else SCENE_SHARE * max(sizes))
    hints = [
        (link.p_value, finding.test, link.train)
        for finding in report.clips
        for link in finding.links
        if link.relationship in LEAKS and link.p_value <= HINT_P and link.decision != "dismissed"
    ]
    for _, a, b in sorted(hints) + scenes.alike:
        groups.join(a, b, min(HINT_CLIPS, HINT_SHARE * min(sizes)))
    return groups


def join_leaks(groups: Groups[str], check: Report) -> None:
    """Join what a scan of a trial split found across it."""
    for finding in filter(check.gate.counts, check.clips):
        for link in finding.links:
            resembles = link.train == finding.train or link.relationship in check.gate.fail_on
            if link in finding.matches or (resembles and not link.decision):
                groups.join(finding.test, link.train)
