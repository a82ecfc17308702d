"""What the leaks that a scan found did to a user's own model's score.

impact = measure_impact("lineage-report", "errors.csv", reference="reference-errors.csv")
print(impact.groups["clean"].score, impact.against_reference.inflation)
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lineage_audit.datasets import ReadOptions
from lineage_audit.datasets.groups import groups_by_pattern
from lineage_audit.datasets.options import NO_GROUPS
from lineage_audit.errors import AuditError
from lineage_audit.impact import leaks
from lineage_audit.impact import scores as reading
from lineage_audit.impact.estimates import Contrast, Group, Sample, contrast, summarise
from lineage_audit.report import Report

# The scene detector misses about one sibling in ten. Where scenes leak and a smaller share of clips than this
# is left, too many of those are missed siblings for them to show what a model gains without a leak.
FEWEST_CLEAN = 0.25


@dataclass(frozen=True)
class Cause:
    """The part of the inflation that comes from one kind of leak."""

    clips: int
    against_clean: Contrast
    against_reference: Contrast | None


@dataclass(frozen=True)
class Impact:
    column: str
    higher_is_better: bool
    groups: dict[str, Group]
    """For all, flagged, clean and unchecked clips, and any that are `counted` as leaks without a flag."""
    relationships: dict[str, Group]
    against_clean: Contrast
    """Leaked clips against clean ones. They may simply be easier."""
    against_reference: Contrast | None
    """The same for the gain over a reference model, which cancels how easy a clip is."""
    causes: dict[str, Cause]
    """For `events`, and for `scenes or groups`. Their inflations add up to the whole."""
    whole_gain: bool
    """Whether all the gain on leaked clips counts, since too few clips are clean to take theirs off."""
    unmatched: list[str]
    """Ids in the scores that name no clip of the report, or several."""
    unscored: list[str]
    """Clips of the report that the scores lack."""
    respelled: dict[str, str]
    notes: list[str]


def measure_impact(
    report: Report | str | Path,
    scores: str | Path,
    reference: str | Path | None = None,
    *,
    split: str | None = None,
    column: str | None = None,
    reference_column: str | None = None,
    higher_is_better: bool | None = None,
    group: str | None = None,
    group_column: str | None = None,
    root: str | Path | None = None,
) -> Impact:
    """`scores` and `reference` are tables of results on the test clips, or two columns of one table.

    `group` and `group_column` declare groups that the scan did not know, and `root` is the scan's.
    """
    options = ReadOptions(root, group=group, group_column=group_column)
    report = report if isinstance(report, Report) else Report.load(report)
    split = _choose_split(report, split)
    findings = {finding.test: finding for finding in report.clips if finding.split == split}
    unchecked = {entry.clip for entry in report.unchecked if entry.split == split}
    known = sorted(findings.keys() | unchecked)

    own = reading.read_scores(
        Path(scores), known, column, group_column, None if reference else reference_column
    )
    other = None
    if reference is not None or reference_column is not None:
        other = reading.read_scores(
            Path(reference or scores), known, reference_column or column, group_column
        )
        _check_comparable(own, other, Path(reference or scores))
    if higher_is_better is None:
        higher_is_better = reading.higher_is_better(own.column)

    clips = sorted(own.values)
    groups, in_train, notes = _groups(report, split, own, options)
    sample = Sample(
        np.array([np.mean(own.values[clip]) for clip in clips]),
        np.array([np.mean(other.values[clip]) for clip in clips]) if other else None,
        leaks.units(clips, report, split, groups),
        higher_is_better,
        np.array([len(own.values[clip]) for clip in clips]),
    )
    if (rows := sample.questions.sum()) > len(clips):
        notes.append(f"{rows:,} rows are about {len(clips):,} clips. Each row counts once in the score")
    with_scenes = leaks.scenes_count(report, split)
    found = {clip: leaks.cause_of(finding, report, with_scenes) for clip, finding in findings.items()}
    causes = np.array([found.get(clip) or leaks.SCENES * (groups.get(clip) in in_train) for clip in clips])
    flagged = np.array([clip in findings and findings[clip].flagged for clip in clips])
    leaked = causes != ""
    clean = ~leaked & np.array([clip not in unchecked for clip in clips])
    checked = leaked | clean
    whole_gain = bool(other and leaks.SCENES in causes and clean.sum() < FEWEST_CLEAN * checked.sum())

    def cause(chosen: np.ndarray) -> Cause:
        gains = None if sample.reference is None else sample.gains(sample.reference)
        return Cause(
            int(chosen.sum()),
            contrast(sample, -sample.errors, chosen, clean, checked),
            None
            if gains is None
            else contrast(sample, gains, chosen, None if whole_gain else clean, checked),
        )

    masks = {"all": np.ones_like(clean), "flagged": flagged}
    if (counted := leaked & ~flagged).any():
        masks["counted"] = counted
    masks |= {"clean": clean, "unchecked": ~checked}
    relationships = np.array([str(findings[clip].relationship) if clip in findings else "" for clip in clips])
    relationships[~checked] = ""
    whole = cause(leaked)
    return Impact(
        own.column,
        higher_is_better,
        {name: summarise(sample, mask) for name, mask in masks.items()},
        {
            name: summarise(sample, relationships == name)
            for name in sorted(set(relationships.tolist()) - {""})
        },
        whole.against_clean,
        whole.against_reference,
        {name: cause(causes == name) for name in (leaks.EVENTS, leaks.SCENES)},
        whole_gain,
        unmatched=list(dict.fromkeys(own.unmatched + (other.unmatched if other else []))),
        unscored=[clip for clip in known if clip not in own.values],
        respelled=own.respelled | (other.respelled if other else {}),
        notes=notes,
    )


def _groups(
    report: Report, split: str, own: reading.Scores, options: ReadOptions
) -> tuple[dict[str, str], set[str], list[str]]:
    """The groups that the user declares for the scored clips, those that train has, and notes."""
    if options.group == NO_GROUPS or not (options.group or options.group_column):
        return {}, set(), []
    try:
        return *leaks.listed_groups(report, split, options), []
    except AuditError as error:
        if not (groups := groups_by_pattern(own.values, options.group) if options.group else own.groups):
            raise
        note = f"The groups only widen the intervals. To find those that train has, scan with them ({error})"
        return groups, set(), [] if report.groups else [note]


def _choose_split(report: Report, asked: str | None) -> str:
    splits = [side.split for side in report.datasets if side.held_out]
    if asked in splits or (asked is None and len(splits) == 1):
        return asked or splits[0]
    raise AuditError(f"say which split was scored with --split; the report has {', '.join(splits)}")


def _check_comparable(own: reading.Scores, other: reading.Scores, path: Path) -> None:
    if missing := [clip for clip in own.values if clip not in other.values]:
        raise AuditError(
            f"{path}: the reference has no result for {len(missing)} of the scored clips, such as "
            f"{', '.join(missing[:3])}; score both models on the same clips"
        )
    if uneven := [clip for clip, results in own.values.items() if len(results) != len(other.values[clip])]:
        raise AuditError(
            f"{path}: the reference has another number of rows for {uneven[0]}; ask both the same"
        )
    if (
        len(reading.directions(own.column) | reading.directions(other.column)) > 1
        and own.column != other.column
    ):
        raise AuditError(
            f"{path}: {other.column} and {own.column} are different measures; give both the same one"
        )
