"""Sorts the scored clips by what leaked, and gathers those whose results are not separate evidence."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lineage_audit.datasets import ReadOptions, open_dataset
from lineage_audit.datasets.groups import declare
from lineage_audit.errors import AuditError
from lineage_audit.report import Finding, Report

EVENTS, SCENES = "events", "scenes or groups"


def scenes_count(report: Report, split: str) -> bool:
    """Whether a shared scene is a leak here. It may be, even if the scan was told to let it pass."""
    parts = report.scenes.held_out if report.scenes else []
    return "same-scene" in report.gate.fail_on or any(p.gives_away and p.split == split for p in parts)


def cause_of(finding: Finding, report: Report, with_scenes: bool) -> str:
    """`EVENTS`, `SCENES` or, for a clip that did not leak, nothing."""
    if any(link.relationship != "same-group" for link in finding.matches):
        return EVENTS
    in_scene = with_scenes and any(
        link.relationship == "same-scene" and not link.decision for link in finding.others
    )
    if finding.flagged or in_scene:
        return SCENES
    return EVENTS if report.gate.counts(finding) else ""


def listed_groups(report: Report, split: str, options: ReadOptions) -> tuple[dict[str, str], set[str]]:
    """The groups of the split's clips, and those of the other sides. A report does not name every clip of
    train, so the datasets are listed again."""
    ours, theirs = dict[str, str](), set[str]()
    for side in report.datasets:
        dataset = open_dataset(side.name, options)
        if len(ids := dataset.ids()) != side.clips:
            raise AuditError(f"{side.name} has {len(ids):,} clips now, and had {side.clips:,} in the scan")
        groups = declare(side.name, ids, dataset.clips, options).groups
        if side.split == split:
            ours = groups
        else:
            theirs.update(groups.values())
    return ours, theirs


def units(clips: Sequence[str], report: Report, split: str, groups: Mapping[str, str]) -> np.ndarray:
    """Numbers the clips, from zero, alike for those of one event, one group or one scene that counts."""
    joined = DisjointSet([(split, clip) for clip in clips])
    scenes = report.scenes.members if report.scenes and scenes_count(report, split) else []
    sets = [*report.groups, *scenes, *([(split, clip), ("", name)] for clip, name in groups.items())]
    scored = set(clips)
    sets += [
        [(split, finding.test), *((link.train_split, link.train) for link in finding.matches)]
        for finding in report.flagged
        if finding.split == split and finding.test in scored
    ]
    for members in sets:
        for member in members:
            joined.add(member)
            joined.merge(members[0], member)
    numbers: dict[tuple[str, str], int] = {}
    return np.array([numbers.setdefault(joined[split, clip], len(numbers)) for clip in clips])
