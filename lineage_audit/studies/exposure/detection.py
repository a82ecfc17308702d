"""Runs the real detectors on the very clips that the models were scored on."""

import json
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import numpy as np

import lineage_audit
from lineage_audit.errors import AuditError
from lineage_audit.impact import measure_impact
from lineage_audit.report import Report
from lineage_audit.studies.exposure import design
from lineage_audit.studies.exposure.design import REFERENCE, Settings
from lineage_audit.studies.exposure.misses import LEAKY_MODEL, TOGETHER, Flags, scanned
from lineage_audit.studies.footage import Shot
from lineage_audit.studies.outcome import Progress, StudyFolder

# Development clips for each false removal allowed: twice the fewest that can guarantee a rate.
CLIPS_PER_REMOVAL = 6


def scan_blocks(
    folder: StudyFolder, settings: Settings, blocks: list[dict], progress: Progress
) -> list[dict]:
    name = f"scans-{'+'.join(settings.detectors)}-{settings.false_removal_rate:g}-{settings.searched}"
    # faiss and torch can crash in one process, so the searches get one of their own.
    with loky.ProcessPoolExecutor(1) as executor:

        def step(part: str, work: partial) -> dict:
            return folder.step(f"{name}/{part}", lambda: executor.submit(work).result())

        for part in progress(["calibration"], "Calibrating"):
            calibration = step(part, partial(calibrate, settings))
        return [
            step(f"block-{index}", partial(scan_block, settings, index, blocks[index], calibration))
            for index in progress(range(len(blocks)), "Scanning blocks")
        ]


def gather(scans: list[dict]) -> Flags:
    return {
        detector: {test: np.array([scan["flags"][detector][test] for scan in scans]) for test in tests}
        for detector, tests in (scans[0]["flags"] if scans else {}).items()
    }


def calibrate(settings: Settings) -> dict:
    """A calibration file's content, from development families."""
    from lineage_audit import bench

    train, test = design.development(settings, round(CLIPS_PER_REMOVAL / settings.false_removal_rate))
    with TemporaryDirectory() as scratch:
        split, file, cache = (Path(scratch, name) for name in ("split", "calibration.json", "cache"))
        _write(split / "train", train)
        _write(split / "test", test)
        truth = [f"{index}.mp4,independent,independent,{index}," for index in range(len(test))]
        (split / "truth.csv").write_text("\n".join(["test,relationship,kind,family,source", *truth]))
        bench.calibrate(split, detectors=settings.detectors, out=file, cache=cache)
        return json.loads(file.read_bytes())


def scan_block(settings: Settings, index: int, block: dict, calibration: dict) -> dict:
    """What each detector flags, alone and together, and what `impact` makes of the last of those scans."""
    searches: dict[str, Sequence[str]] = {name: [name] for name in settings.detectors}
    if len(searches) > 1:
        searches[TOGETHER] = settings.detectors
    with TemporaryDirectory() as scratch:
        root, flags = Path(scratch), {}
        ids = _write_block(root, settings, index, block["checksums"])
        (root / "calibration.json").write_text(json.dumps(calibration))
        for name, detectors in searches.items():
            report = lineage_audit.scan(
                root / "train",
                root / "test",
                false_removal_rate=settings.false_removal_rate,
                detectors=detectors,
                calibration=root / "calibration.json",
                cache=root / "cache",
            )
            if report.unchecked:
                raise AuditError(f"a clip of block {index} was not checked: {report.unchecked[0].reason}")
            flagged = {finding.test for finding in report.flagged}
            flags[name] = {test: [clip in flagged for clip in clips] for test, clips in ids.items()}
        return {"flags": flags, "impact": _ask_impact(root, report, ids, block["errors"], settings)}


def _write_block(root: Path, settings: Settings, index: int, checksums: dict) -> dict[str, list[str]]:
    """Returns each test set's ids."""
    cast, ids = design.cast(settings, index), {}
    _write(root / "train", cast.branches[LEAKY_MODEL] + cast.pool[: settings.searched])
    for test, clips in scanned(settings).items():
        written = _write(root / "test" / test, cast.tests[test][clips])
        if written != checksums[test][clips]:
            raise AuditError(
                f"block {index} was scored on other videos than this installation makes from its seed; "
                "finish the run where it began, or choose another --out"
            )
        ids[test] = [f"{test}/{number}.mp4" for number in range(len(written))]
    return ids


def _write(folder: Path, shots: Sequence[Shot]) -> list[int]:
    """Returns the videos' checksums."""
    folder.mkdir(parents=True)
    checksums = []
    for number, shot in enumerate(shots):
        (folder / f"{number}.mp4").write_bytes(video := shot.video())
        checksums.append(zlib.crc32(video))
    return checksums


def _ask_impact(
    root: Path, report: Report, ids: Mapping[str, list[str]], errors: dict, settings: Settings
) -> dict[str, float]:
    """The inflation that a user would be told, from the files that a user would bring."""
    files = {model: root / f"{model}.json" for model in (LEAKY_MODEL, REFERENCE)}
    for model, file in files.items():
        rows = [
            {"clip": clip, "error": error}
            for test, clips in scanned(settings).items()
            for clip, error in zip(ids[test], errors[model][test][clips], strict=True)
        ]
        file.write_text(json.dumps(rows))
    impact = measure_impact(report, files[LEAKY_MODEL], files[REFERENCE])
    assert impact.against_reference is not None
    return {
        "impact, with a reference": impact.against_reference.inflation.value,
        "impact, without one": impact.against_clean.inflation.value,
    }
