"""Deals groups of clips to splits, scans the lists, and deals again until they pass."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lineage_audit.audit import Method
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.report import Gate, Report
from lineage_audit.report.families import Groups
from lineage_audit.runtime.session import Session
from lineage_audit.splitting.assignment import assign
from lineage_audit.splitting.grouping import join_leaks

# How many trial splits are scanned before giving up on one that passes.
TRIALS = 5
# A split further than this from its fraction gets a note, and so does a class twice as far off.
TOLERANCE = 0.05
# A score on fewer scenes than this says little of scenes that are new.
FEW_SCENES = 5
CLASSES_NAMED = 3

Lists = dict[str, list[str]]


@dataclass(frozen=True)
class Dealer:
    whole: Catalogue
    clips: list[str]
    labels: Mapping[str, str | None]
    fractions: Mapping[str, float]
    seed: int
    method: Method
    session: Session

    def members(self, groups: Groups[str]) -> list[list[str]]:
        members: Lists = {}
        for clip in self.clips:
            members.setdefault(groups.of(clip)[0], []).append(clip)
        return list(members.values())

    def deal(self, groups: Groups[str], gate: Gate) -> tuple[Lists, list[str]]:
        """The lists, or none if the groups are too few, and why a scan of them still fails."""
        lists: Lists = {}
        failures: list[str] = []
        for _ in range(TRIALS):
            if len(members := self.members(groups)) < len(self.fractions):
                break
            # Held-out clips that passed stay where they are, so that each trial has less that is new.
            settled = {clip: name for name in list(lists)[1:] for clip in lists[name]}
            lists = assign(members, self.labels, self.fractions, self.seed, settled)
            # The scan of a whole dataset and that of its parts weigh a match against different rivals.
            check = replace(self._scan(lists, self.method), gate=gate)
            if not (failures := check.failures):
                break
            join_leaks(groups, check)
        return lists, failures

    def scenes_give_away(self, groups: Groups[str]) -> bool:
        """Whether lists dealt from these groups would have scenes on both sides that tell the labels."""
        members = self.members(groups)
        if not self.method.scenes or len(members) < len(self.fractions):
            return False
        lists = assign(members, self.labels, self.fractions, self.seed)
        return any(
            finding.tells_label for finding in self._scan(lists, replace(self.method, detectors=[])).clips
        )

    def _scan(self, lists: Lists, method: Method) -> Report:
        parts = []
        for name, clips in lists.items():
            kept = set(clips)
            entries = [entry for entry in self.whole.entries if entry.clip in kept]
            parts.append(replace(self.whole, split=name, entries=entries, unchecked={}, searchable=None))
        # Either clip of a pair may now be the held-out one, in a split of another name.
        either_way = replace(method, review=replace(method.review, either_way=True))
        return either_way.audit(parts, list(lists)[1:], self.session)


def uneven(
    lists: Lists, fractions: Mapping[str, float], classes: Mapping[str, str], scenes: list[list[str]]
) -> list[str]:
    """Notes on the held-out splits that are far from what was asked, or that hold few of the `scenes`."""
    notes = []
    total = sum(map(len, lists.values()))
    sizes = Counter(classes[clip] for clips in lists.values() for clip in clips if clip in classes)
    for name, clips in list(lists.items())[1:]:
        fraction, held, within = fractions[name], Counter(map(classes.get, clips)), set(clips)
        if abs(len(clips) - fraction * total) > max(1, TOLERANCE * total):
            notes.append(
                f"{name} holds {len(clips) / total:.0%} of the clips, not {fraction:.0%}, "
                "since related clips must stay together"
            )
        off = [
            f"{held[label]:,} of the {size:,} of {label}"
            for label, size in sizes.items()
            if abs(held[label] - fraction * size) > max(2, 2 * TOLERANCE * size)
        ]
        if off:
            notes.append(
                f"{len(off):,} of {len(sizes):,} classes have too few scenes or groups to be split evenly: "
                f"{name} holds {', '.join(off[:CLASSES_NAMED])}"
            )
        if scenes and (count := sum(scene[0] in within for scene in scenes)) < FEW_SCENES:
            notes.append(
                f"the dataset has too few scenes to split well: {name} holds only {count} of {len(scenes):,}"
            )
    return notes
