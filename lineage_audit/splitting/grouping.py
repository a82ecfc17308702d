"""Decides which clips must stay together, and which had better."""

import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from lineage_audit.calibration.scenes import SURE_P, lead_at
from lineage_audit.datasets.episodes import siblings
from lineage_audit.detectors.interface import LEAKS
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.lengths import seconds_of
from lineage_audit.report import Report
from lineage_audit.report.families import Groups
from lineage_audit.report.findings import NEARBY_P
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.likeness import Likeness

# Keeping two clips together costs little, so matches far too weak to flag are followed too.
HINT_P = 0.5
# But only into groups of this many clips, or this share of the smallest split, so that nothing chains.
HINT_CLIPS = 25
HINT_SHARE = 0.5
# Uncertain scenes may grow to this share of the largest split, where they can still be placed.
SCENE_SHARE = 0.5
# A source video gives about this many clips, so a group of them may be this large however small its class.
VIDEO_CLIPS = 8


def episodes_of(whole: Catalogue, session: Session) -> tuple[dict[str, str], list[str]]:
    """The group of each clip that is one of an episode's cameras, and notes."""
    if whole.declared.settled:
        return {}, []
    found = siblings(whole.clips(), lambda clips: seconds_of(clips, whole, session))
    if found.episodes and not found.likely:
        raise AuditError(
            f"{whole.name}: the files in each folder, such as {min(found.episodes.values())}/, have the same "
            "names and mostly the same length, so they may be one episode's cameras. If they are, pass "
            "--group '(.*)/', and if they are separate clips, --group none"
        )
    return found.episodes, [found.note] if found.episodes else []


def group(report: Report, named: Iterable[Mapping[str, str]]) -> Groups[str]:
    """Joins the families of a dataset scanned against itself, and the clips that share a name."""
    groups: Groups[str] = Groups()
    for first, *rest in report.families:
        for _, clip in rest:
            groups.join(first[1], clip)
    for names in named:
        firsts: dict[str, str] = {}
        for clip, name in names.items():
            groups.join(firsts.setdefault(name, clip), clip)
    return groups


class Sizes(NamedTuple):
    """How many clips a doubtful link may bring together."""

    hinted: float
    scene: float

    @staticmethod
    def of(clips: Collection[str], classes: Mapping[str, str], fractions: Collection[float]) -> "Sizes":
        """Each class must be dealt evenly, so they are set against the size of a class."""
        size = statistics.median(Counter(map(classes.get, clips)).values() or [0])
        share = HINT_SHARE * min(fractions)
        hinted = min(HINT_CLIPS, share * len(clips), max(VIDEO_CLIPS, share * size))
        return Sizes(hinted, max(hinted, SCENE_SHARE * max(fractions) * size))


def join_scenes(
    groups: Groups[str], likeness: Likeness, rate: float, classes: Mapping[str, str], sizes: Sizes
) -> None:
    """The closest pairs first. The less sure a pair is, the smaller the group that it may make."""
    holders = [[entry.clip for _, entry in views] for views in likeness.views]
    sure, linked = lead_at(min(SURE_P, rate)), lead_at(rate)
    for a, b, lead in likeness.pairs[["a", "b", "lead"]].tolist():
        first, second = holders[a][0], holders[b][0]
        if a == b:  # The same bytes under several names.
            for twin in holders[a]:
                groups.join(first, twin)
        elif lead >= linked:
            groups.join(first, second, float("inf") if lead >= sure else sizes.scene)
        elif classes.get(first) == classes.get(second):
            groups.join(first, second, sizes.hinted)


def join_hints(groups: Groups[str], report: Report, classes: Mapping[str, str], sizes: Sizes) -> None:
    """A very weak match between two classes is mere chance, and would make them harder to deal evenly."""
    hints = [
        (link.p_value, finding.test, link.train)
        for finding in report.clips
        for link in finding.links
        if link.relationship in LEAKS and link.p_value <= HINT_P and link.decision != "dismissed"
    ]
    for p_value, a, b in sorted(hints):
        if p_value <= NEARBY_P or classes.get(a) == classes.get(b):
            groups.join(a, b, sizes.hinted)


def join_leaks(groups: Groups[str], check: Report) -> None:
    """Join what a scan of a trial split found across it."""
    for finding in filter(check.gate.counts, check.clips):
        for link in finding.links:
            resembles = link.train == finding.train or link.relationship in check.gate.fail_on
            if link in finding.matches or (resembles and not link.decision):
                groups.join(finding.test, link.train)
