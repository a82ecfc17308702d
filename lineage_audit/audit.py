"""A whole scan, from datasets to a report."""

import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from lineage_audit import screening
from lineage_audit.calibration.model import Calibration
from lineage_audit.datasets import DEFAULT_OPTIONS, Dataset, DatasetSource, ReadOptions
from lineage_audit.detectors import scene
from lineage_audit.detectors.interface import Detector, Signal
from lineage_audit.detectors.registry import GROUPS, QUICK, groups_of, in_groups, signals_of
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints import packing
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.sides import catalogue_of, listing, open_side, open_sides, protected
from lineage_audit.previews.gathering import gather
from lineage_audit.report import Report, Side, Unchecked
from lineage_audit.report.decisions import Review
from lineage_audit.report.digests import with_digests
from lineage_audit.report.gate import DEFAULT_GATE, Gate
from lineage_audit.report.grouping import with_groups_and_scenes, with_lengths
from lineage_audit.report.links import IDENTICAL_LISTED, judge
from lineage_audit.report.model import check_rate
from lineage_audit.report.nearest import REAL, against_real, nearest
from lineage_audit.report.output import write_report
from lineage_audit.report.sources import Sources
from lineage_audit.runtime.outputs import OutputFolder
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.scanning.comparison import compare_sides
from lineage_audit.scanning.evidence import Comparison
from lineage_audit.scanning.likeness import find_likeness
from lineage_audit.version import __version__

# How many clips a note names.
NAMED = 5


def scan(
    train: DatasetSource,
    test: DatasetSource | None = None,
    *,
    real: DatasetSource | None = None,
    false_removal_rate: float = 0.01,
    detectors: str | Iterable[str | Detector] | None = None,
    calibration: str | Path | Calibration | None = None,
    decisions: str | Path | None = None,
    accept: str | Path | None = None,
    gate: Gate = DEFAULT_GATE,
    allow_shared_scenes: bool = False,
    quick: bool = False,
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
    `decisions` is a file exported from the page, and `accept` one of known findings that pass the `gate`.
    `detectors` may hold a `Detector` of your own beside the names of ours.
    If `test` came from a model, `real` names real held-out clips to set it against.
    `allow_shared_scenes` passes a split whose scenes give its class labels away.
    `quick` reads only train's key frames and looks only for copies, as does a scan against a quick index.
    Raises `AuditError` if the audit cannot run.
    """
    inputs = [train, test, real, calibration, decisions, accept]
    folder = None if out is None else OutputFolder(out, "scan", inputs)
    method = Method.of(false_removal_rate, detectors, calibration, decisions, accept, allow_shared_scenes)
    if real is not None and test is None:
        raise AuditError(
            "--real sets generated clips against real ones, so name both TRAIN and the generated clips"
        )
    with listing(cache, train, test, real):
        opened, held_out = open_sides(train, test, read_options)
        reals = [] if real is None else [open_side(real, read_options)]
    if quick := quick or any(map(screening.is_quick_index, opened.values())):
        screening.refuse_misuse(opened, held_out, detectors is not None, bool(reals))
        method = replace(method, detectors=QUICK, scenes=False)
    roots = protected([*opened.values(), *reals], train, read_options)
    if folder:
        folder.prepare(roots)

    def job(session: Session) -> Report:
        def read(split: str, gap: float = 0) -> Catalogue:
            side = opened[split]
            return catalogue_of(side, split, session, method.signals, bool(folder), read_options, gap)

        sides, settings = (
            screening.read_sides(list(opened), held_out, read, session)
            if quick
            else (list(map(read, opened)), {})
        )
        report = method.audit(sides, held_out, session)
        report = replace(report, gate=gate, settings=report.settings | settings)
        rows = list(nearest(report))
        for side in reals:
            trains = [each for each in sides if each.split not in held_out]
            baseline = catalogue_of(side, REAL, session, method.signals, options=read_options)
            found = replace(method, scenes=False).audit([*trains, baseline], [REAL], session)
            report.settings[REAL] = against_real(report, found)
            rows += nearest(found)
        if folder:
            datasets = {split: side for split, side in opened.items() if isinstance(side, Dataset)}
            sources = Sources.of(train, test, read_options, folder.path)
            write_report(report, folder, datasets, gather(report, sides, session), sources, rows)
        return report

    return run_job(job, roots, cache, workers, scheduler, progress)


@dataclass(frozen=True)
class Method:
    """How fingerprinted datasets become a report."""

    rate: float
    detectors: list[Detector]
    calibration: Calibration
    review: Review
    scenes: bool = True
    """Whether the scene detector runs. It is not among the `detectors`, which look for events."""
    allow_shared_scenes: bool = False

    @staticmethod
    def of(
        rate: float,
        detectors: str | Iterable[str | Detector] | None,
        calibration: str | Path | Calibration | None,
        decisions: str | Path | None,
        accept: str | Path | None = None,
        allow_shared_scenes: bool = False,
    ) -> "Method":
        check_rate(rate)
        if not isinstance(calibration, Calibration):
            calibration = Calibration.load(calibration) if calibration else Calibration.shipped()
        given = _listed((*GROUPS, scene.NAME) if detectors is None else detectors)
        events = [each for each in given if each != scene.NAME]
        chosen = choose_detectors(events) if events or not given else []
        review = Review.read(decisions, accept)
        return Method(rate, chosen, calibration, review, scene.NAME in given, allow_shared_scenes)

    @property
    def names(self) -> list[str]:
        """As users choose them."""
        return groups_of(self.detectors) + [scene.NAME] * self.scenes

    @property
    def signals(self) -> tuple[Signal, ...]:
        return signals_of(self.detectors) + scene.SIGNALS * self.scenes

    def audit(self, sides: Sequence[Catalogue], held_out: Sequence[str], session: Session) -> Report:
        comparisons = compare_sides(sides, held_out, self.detectors, session)
        likeness = find_likeness(sides, held_out, session) if self.scenes else None
        report = build_report(sides, comparisons, self)
        report = with_groups_and_scenes(report, sides, likeness, self.allow_shared_scenes, session)
        if not self.detectors:
            report.notes.append("only scenes were compared, so nothing is known of repeated events")
        report = replace(report, clips=with_digests(report.clips, sides))
        return with_lengths(self.review.apply(report), sides, session)


def _listed(detectors: str | Iterable[str | Detector]) -> list[str | Detector]:
    """Each name by itself, in lower case."""
    given = [detectors] if isinstance(detectors, str) else detectors
    parts = (each.lower().replace(",", " ").split() if isinstance(each, str) else [each] for each in given)
    return [each for part in parts for each in part]


def choose_detectors(detectors: str | Iterable[str | Detector]) -> list[Detector]:
    """Among those that look for events."""
    given = _listed(detectors)
    own = [each for each in given if not isinstance(each, str)]
    chosen = {each for each in given if isinstance(each, str)}
    unknown = sorted(chosen.difference(GROUPS))
    if unknown or not (chosen or own):
        problem = f"there is no detector {unknown[0]}" if unknown else "no detector was chosen"
        raise AuditError(f"{problem}; choose from {', '.join(GROUPS)} or, in a scan, {scene.NAME}")
    return list({detector.name: detector for detector in (*in_groups(chosen), *own)}.values())


def build_report(sides: Sequence[Catalogue], comparisons: Sequence[Comparison], method: Method) -> Report:
    findings, record = judge(comparisons, method.calibration, method.rate)
    held_out = {comparison.test.split for comparison in comparisons}
    caveats = {(each.test.split, clip): why for each in comparisons for clip, why in each.caveats.items()}
    kept = ((finding.split, finding.test) for finding in findings if not finding.flagged)
    unjudged = [Unchecked(*clip, caveats[clip]) for clip in kept if clip in caveats]
    return Report(
        false_removal_rate=method.rate,
        clips=findings,
        unchecked=[
            Unchecked(s.split, clip, s.unchecked[clip]) for s in sides for clip in sorted(s.unchecked)
        ],
        datasets=[_describe(side, side.split in held_out) for side in sides],
        notes=[f"{side.name}: {note}" for side in sides for note in side.notes] + _notes_on(unjudged),
        unjudged=unjudged,
        settings={
            "detectors": method.names,
            "fingerprint_version": packing.VERSION,
            "evidence": {d.name: {"caption": d.caption, "drawn_as": d.drawn_as} for d in method.detectors},
        },
        calibration=record,
        versions={
            "lineage-audit": __version__,
            "python": platform.python_version(),
            "av": av.__version__,
            "numpy": np.__version__,
        },
    )


def _notes_on(unjudged: Sequence[Unchecked]) -> list[str]:
    notes = []
    for reason, count in Counter(item.reason for item in unjudged).items():
        names = [item.clip for item in unjudged if item.reason == reason][:NAMED]
        more = f" and {count - NAMED:,} more, under unjudged in report.json" * (count > NAMED)
        clips = "clip is" if count == 1 else "clips are"
        notes.append(f"{count:,} unflagged {clips} {reason} ({', '.join(names)}{more})")
    return notes


def _describe(side: Catalogue, held_out: bool) -> Side:
    copies = Counter(entry.key for entry in side.entries)
    identical: dict[str, list[str]] = {key: [] for key, count in copies.items() if count > IDENTICAL_LISTED}
    for entry in side.entries:
        if entry.key in identical:
            identical[entry.key].append(entry.clip)
    count = len({entry.clip for entry in side.entries}.union(side.unchecked))
    return Side(side.split, side.name, count, side.digest(), held_out, list(identical.values()))
