"""What the leaks that a scan found did to a user's own model's score.

impact = measure_impact("lineage-report", "errors.csv", reference="reference-errors.csv")
print(impact.groups["clean"].score, impact.against_reference.inflation)
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lineage_audit.errors import AuditError
from lineage_audit.impact import scores as reading
from lineage_audit.impact.estimates import Contrast, Group, Sample, contrast, summarise
from lineage_audit.report import Finding, Report


@dataclass(frozen=True)
class Impact:
    column: str
    higher_is_better: bool
    groups: dict[str, Group]
    """For all, flagged, clean and unchecked clips."""
    relationships: dict[str, Group]
    against_clean: Contrast
    """Flagged clips against clean ones. They may simply be easier."""
    against_reference: Contrast | None
    """The same for the gain over a reference model, which cancels how easy a clip is."""
    unmatched: list[str]
    """Ids in the scores that name no clip of the report, or several."""
    unscored: list[str]
    """Clips of the report that the scores lack."""
    respelled: dict[str, str]


def measure_impact(
    report: Report | str | Path,
    scores: str | Path,
    reference: str | Path | None = None,
    *,
    split: str | None = None,
    column: str | None = None,
    reference_column: str | None = None,
    higher_is_better: bool | None = None,
) -> Impact:
    """`scores` and `reference` are tables of one result per test clip, or two columns of one table."""
    report = report if isinstance(report, Report) else Report.load(report)
    split = _choose_split(report, split)
    findings = {finding.test: finding for finding in report.clips if finding.split == split}
    unchecked = {entry.clip for entry in report.unchecked if entry.split == split}
    known = sorted(findings.keys() | unchecked)

    own = reading.read_scores(Path(scores), known, column)
    other = None
    if reference is not None or reference_column is not None:
        other = reading.read_scores(Path(reference or scores), known, reference_column or column)
        _check_comparable(own, other, Path(reference or scores))
    if higher_is_better is None:
        higher_is_better = reading.higher_is_better(own.column)

    clips = sorted(own.values)
    sample = Sample(
        np.array([own.values[clip] for clip in clips]),
        np.array([other.values[clip] for clip in clips]) if other else None,
        _families(clips, findings),
        higher_is_better,
    )
    flagged = np.array([clip in findings and findings[clip].flagged for clip in clips])
    passed = set(report.clean(split))
    clean = np.array([clip in passed for clip in clips])
    masks = {"all": np.ones_like(clean), "flagged": flagged, "clean": clean, "unchecked": ~flagged & ~clean}
    relationships = np.array([str(findings[clip].relationship) if clip in findings else "" for clip in clips])
    relationships[masks["unchecked"]] = ""
    return Impact(
        own.column,
        higher_is_better,
        {name: summarise(sample, mask) for name, mask in masks.items()},
        {
            name: summarise(sample, relationships == name)
            for name in sorted(set(relationships.tolist()) - {""})
        },
        contrast(sample, -sample.errors, flagged, clean),
        None
        if sample.reference is None
        else contrast(sample, sample.gains(sample.reference), flagged, clean),
        unmatched=list(dict.fromkeys(own.unmatched + (other.unmatched if other else []))),
        unscored=[clip for clip in known if clip not in own.values],
        respelled=own.respelled | (other.respelled if other else {}),
    )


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
    if (
        len(reading.directions(own.column) | reading.directions(other.column)) > 1
        and own.column != other.column
    ):
        raise AuditError(
            f"{path}: {other.column} and {own.column} are different measures; give both the same one"
        )


def _families(clips: Sequence[str], findings: Mapping[str, Finding]) -> np.ndarray:
    """Clips flagged for the same train clip show one event, so their scores are not separate evidence."""
    families = DisjointSet(clips)
    first_match: dict[tuple[str, str], str] = {}
    for clip in filter(findings.__contains__, clips):
        for link in findings[clip].matches:
            families.merge(clip, first_match.setdefault((link.train_split, link.train), clip))
            # In a dataset that was scanned against itself, the match is one of the scored clips.
            if link.train_split == findings[clip].split and link.train in families:
                families.merge(clip, link.train)
    return np.unique([families[clip] for clip in clips], return_inverse=True)[1]
