"""A whole scan, from datasets to a report."""

import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import av
import numpy as np

from detectors.registry import GROUPS, in_groups
from lineage_audit.calibration.model import Calibration
from lineage_audit.datasets import DEFAULT_OPTIONS, DatasetSource, ReadOptions
from lineage_audit.errors import AuditError
from lineage_audit.report import Report, Side, Unchecked
from lineage_audit.report.model import check_rate
from lineage_audit.report.output import write_report
from lineage_audit.scanning import packing
from lineage_audit.scanning.comparison import Comparison, compare_sides
from lineage_audit.scanning.fingerprinting import Catalogue, fingerprint
from lineage_audit.scanning.judging import IDENTICAL_LISTED, judge
from lineage_audit.scanning.session import Session, cache_folder, in_session, refuse_inside
from lineage_audit.scanning.sides import open_sides
from lineage_audit.scanning.workers import start_workers
from lineage_audit.version import __version__


def scan(
    train: DatasetSource,
    test: DatasetSource | None = None,
    *,
    false_removal_rate: float = 0.01,
    detectors: str | Iterable[str] = GROUPS,
    calibration: str | Path | Calibration | None = None,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    read_options: ReadOptions = DEFAULT_OPTIONS,
    progress: bool = False,
) -> Report:
    """Find the test clips that show an event which is already in train.

    `train` may be a list of datasets. Without `test`, the splits that `train` declares are checked or,
    if it has none, its clips against each other. Files are written only if `out` names a folder.
    Raises `AuditError` if the audit cannot run.
    """
    check_rate(false_removal_rate)
    groups = choose_detectors(detectors)
    if not isinstance(calibration, Calibration):
        calibration = Calibration.load(calibration) if calibration else Calibration.shipped()
    datasets, held_out = open_sides(train, test, read_options)
    roots = [root for dataset in datasets.values() for root in dataset.roots]
    refuse_inside(cache_folder(cache), roots, "--cache")
    if out is not None:
        refuse_inside(Path(out), roots, "--out")
        Path(out).mkdir(parents=True, exist_ok=True)

    def job(session: Session) -> tuple[list[Catalogue], list[Comparison]]:
        sides = [fingerprint(dataset, split, session) for split, dataset in datasets.items()]
        return sides, compare_sides(sides, held_out, in_groups(groups), session)

    sides, comparisons = in_session(job, cache_folder(cache), start_workers(workers, scheduler), progress)
    report = build_report(sides, comparisons, calibration, false_removal_rate, groups)
    if out is not None:
        write_report(report, Path(out))
    return report


def choose_detectors(detectors: str | Iterable[str]) -> list[str]:
    text = detectors if isinstance(detectors, str) else " ".join(detectors)
    chosen = set(text.lower().replace(",", " ").split())
    unknown = sorted(chosen.difference(GROUPS))
    if unknown or not chosen:
        problem = f"there is no detector {unknown[0]}" if unknown else "no detector was chosen"
        raise AuditError(f"{problem}; choose from {', '.join(GROUPS)}")
    return [group for group in GROUPS if group in chosen]


def build_report(
    sides: Sequence[Catalogue],
    comparisons: Sequence[Comparison],
    calibration: Calibration,
    rate: float,
    groups: Sequence[str],
) -> Report:
    findings, record = judge(comparisons, calibration, rate)
    held_out = {comparison.test.split for comparison in comparisons}
    return Report(
        false_removal_rate=rate,
        clips=findings,
        unchecked=[
            Unchecked(s.split, clip, s.unchecked[clip]) for s in sides for clip in sorted(s.unchecked)
        ],
        datasets=[_describe(side, side.split in held_out) for side in sides],
        notes=[f"{side.name}: {note}" for side in sides for note in side.notes],
        settings={"detectors": list(groups), "fingerprint_version": packing.VERSION},
        calibration=record,
        versions={
            "lineage-audit": __version__,
            "python": platform.python_version(),
            "av": av.__version__,
            "numpy": np.__version__,
        },
    )


def _describe(side: Catalogue, held_out: bool) -> Side:
    by_key: dict[str, list[str]] = {}
    for entry in side.entries:
        by_key.setdefault(entry.key, []).append(entry.clip)
    identical = [clips for clips in by_key.values() if len(clips) > IDENTICAL_LISTED]
    count = len(side.clips().keys() | side.unchecked.keys())
    return Side(side.split, side.name, count, side.digest(), held_out, identical)
