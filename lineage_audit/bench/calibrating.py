"""Fixes thresholds on development families, and keeps those families out of an evaluation."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lineage_audit.audit import choose_detectors
from lineage_audit.bench.splits import Searched, Split, search
from lineage_audit.bench.truth import listed
from lineage_audit.calibration.development import Development
from lineage_audit.calibration.model import Calibration
from lineage_audit.calibration.ruling import rule
from lineage_audit.datasets import DEFAULT_OPTIONS, ReadOptions
from lineage_audit.detectors.interface import Detector
from lineage_audit.detectors.registry import GROUPS
from lineage_audit.errors import AuditError
from lineage_audit.files import is_sealed, seal
from lineage_audit.report.model import check_rate
from lineage_audit.runtime.outputs import OutputFile
from lineage_audit.runtime.session import run_job


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    rests_on: str
    """Whether the rate that was asked for is guaranteed, as a scan's report will say it."""
    notes: list[str]


def calibrate(
    split: str | Path,
    *,
    false_removal_rate: float = 0.01,
    detectors: str | Iterable[str] = GROUPS,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    workers: int | None = None,
    read_options: ReadOptions = DEFAULT_OPTIONS,
    progress: bool = False,
) -> Calibrated:
    """Calibrate on the independent clips of a folder with train/, test/ and truth.csv.

    The result serves any rate and any of its detectors. A file is written only if `out` names one.
    """
    check_rate(false_removal_rate)
    chosen = choose_detectors(detectors)
    opened = Split.open(split, read_options)
    file = None if out is None else OutputFile(out, opened.roots, is_ours=is_sealed)
    searched = run_job(partial(search, opened, chosen), opened.roots, cache, workers, progress=progress)
    calibration = fit(searched, chosen)
    if file:
        with file.writing() as scratch:
            calibration.save(scratch)
            seal(scratch)
    rests_on = rule(searched.only(searched.null_clips()).comparison, calibration, false_removal_rate).rests_on
    return Calibrated(calibration, rests_on, searched.notes + suspects(searched))


def fit(development: Searched, detectors: Sequence[Detector]) -> Calibration:
    independent = development.only(development.null_clips()).comparison
    # The tails come from train alone, and only weigh one detector against another. The labels set the rate.
    ruling = rule(independent, Calibration.shipped(), 1)
    null = list(map(ruling.best, independent.clips))
    families = {label.family for label in development.truth.values() if label.family}
    contents = {content for clip in development.truth for content in development.contents[clip]}
    return Calibration(
        f"the {len(null):,} independent clips of {development.split.folder}",
        dict(ruling.tails),
        Development(
            independent.train_clips, [d.name for d in detectors], null, sorted(families), sorted(contents)
        ),
    )


def suspects(searched: Searched) -> list[str]:
    """A note on clips whose label the search contradicts. They count as labelled."""
    certain = [
        clip
        for clip, seen in searched.comparison.clips.items()
        if not searched.truth[clip].leaks
        and any(match.verified or match.relationship == "exact" for item in seen for match in item.matches)
    ]
    note = (
        f"{searched.split.test.name}: not labelled as leaks, but exact or verified copies: {listed(certain)}"
    )
    return [note] if certain else []


def refuse_shared_names(split: Split, families: Collection[str], development: object) -> None:
    if shared := sorted(split.family_names().intersection(families)):
        raise AuditError(
            f"{split.folder} and {development} share families: {listed(shared)}; thresholds must come from "
            "other events. Rename the families if only their names coincide, or use --halves"
        )


def refuse_shared_contents(searched: Searched, contents: Collection[str], development: object) -> None:
    known = set(contents)
    if shared := [clip for clip in searched.truth if searched.contents[clip] & known]:
        raise AuditError(
            f"{searched.split.folder} and {development} share families: both hold the bytes of "
            f"{listed(shared)}, or of their sources; thresholds must come from other events"
        )
