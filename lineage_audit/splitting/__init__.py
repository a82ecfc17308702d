"""Splits one dataset so that no family is on two sides."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from lineage_audit.audit import Method
from lineage_audit.calibration.model import Calibration
from lineage_audit.datasets import DEFAULT_OPTIONS, Dataset, DatasetSource, ReadOptions
from lineage_audit.detectors.registry import groups_of
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.catalogue import Catalogue
from lineage_audit.fingerprints.sides import WHOLE, catalogue_of, listing, open_side, protected
from lineage_audit.report import Gate, Report
from lineage_audit.runtime.outputs import OutputFolder
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.splitting.assignment import assign
from lineage_audit.splitting.grouping import group, join_leaks
from lineage_audit.splitting.result import Split, list_files, write_split
from lineage_audit.splitting.scenes import Scenes, find_scenes
from lineage_audit.version import __version__

__all__ = ["Split", "split"]

# How many trial splits are scanned before giving up on one that passes.
TRIALS = 5
# A split further than this from its fraction gets a note.
TOLERANCE = 0.05


def split(
    dataset: DatasetSource,
    test_fraction: float = 0.2,
    *,
    val_fraction: float = 0.0,
    keep_scenes: bool = False,
    seed: int = 0,
    false_removal_rate: float = 0.01,
    detectors: str | Iterable[str] | None = None,
    calibration: str | Path | Calibration | None = None,
    decisions: str | Path | None = None,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    read_options: ReadOptions = DEFAULT_OPTIONS,
    progress: bool = False,
) -> Split:
    """Deal all of a dataset's clips to train, test and perhaps val, whatever splits it has now.

    `keep_scenes` also keeps together clips that share a camera and setting. The lists are scanned before
    they are returned. Files are written only if `out` names a folder.
    """
    folder = None if out is None else OutputFolder(out, "split", [dataset, calibration, decisions])
    fractions = _fractions(test_fraction, val_fraction)
    method = Method.of(false_removal_rate, detectors, calibration, decisions)
    with listing(cache, dataset):
        source = open_side(dataset, read_options)
    roots = protected([source], dataset, read_options)
    videos = source if isinstance(source, Dataset) else None
    labels = {clip.id: clip.label for clip in videos.clips} if videos else {}
    if folder:
        folder.prepare(roots, reserved=list_files(fractions))
    gate = Gate(fail_on=["same-scene"] * keep_scenes)

    def job(session: Session) -> Split:
        whole = catalogue_of(source, WHOLE, session, method.signals)
        report = method.audit([whole], [WHOLE], session)
        clips = sorted(whole.clips().keys() - whole.unchecked.keys())
        scenes = find_scenes(whole, session) if keep_scenes else Scenes([], [])
        groups = group(report, scenes, [fraction * len(clips) for fraction in fractions.values()])
        lists: dict[str, list[str]] = {}
        failures: list[str] = []
        for _ in range(TRIALS):
            members: dict[str, list[str]] = {}
            for clip in clips:
                members.setdefault(groups.of(clip)[0], []).append(clip)
            if len(members) < len(fractions):
                break
            # Held-out clips that passed stay where they are, so that each trial has less that is new.
            settled = {clip: name for name in list(lists)[1:] for clip in lists[name]}
            lists = assign(list(members.values()), labels, fractions, seed, settled)
            # The scan of a whole dataset and that of its parts weigh a match against different rivals.
            check = replace(_scan_lists(whole, lists, method, session), gate=gate)
            if not (failures := check.failures):
                break
            join_leaks(groups, check)
        if not lists:
            kind = "scene" if keep_scenes else "family"
            raise AuditError(
                f"{whole.name}: its {len(clips):,} readable clips are too few, or too much of one {kind}, "
                f"to fill {len(fractions)} splits" + "; try without --keep-scenes" * keep_scenes
            )
        notes = report.notes + _off_target(lists, fractions)
        notes += [f"a scan of these lists still fails: {failure}" for failure in failures]
        settings = {"version": __version__, "digest": whole.digest(), "fractions": fractions, "seed": seed}
        settings |= {
            "keep_scenes": keep_scenes,
            "false_removal_rate": method.rate,
            "detectors": groups_of(method.detectors),
        }
        families = [[clip for _, clip in family] for family in report.families]
        return Split(lists, families, dict(sorted(whole.unchecked.items())), not failures, notes, settings)

    result = run_job(job, roots, cache, workers, scheduler, progress)
    if folder:
        write_split(result, folder, videos)
    return result


def _fractions(test: float, val: float) -> dict[str, float]:
    if not (test > 0 and val >= 0 and test + val < 1):
        raise AuditError(
            "the test fraction must be above 0 and leave some clips for train, as 0.2 does; "
            f"it is {test:g}" + f", and the validation fraction {val:g}" * bool(val)
        )
    fractions = {"train": round(1 - test - val, 12), "val": val, "test": test}
    return {name: fraction for name, fraction in fractions.items() if fraction}


def _scan_lists(whole: Catalogue, lists: Mapping[str, list[str]], method: Method, session: Session) -> Report:
    parts = []
    for name, clips in lists.items():
        kept = set(clips)
        entries = [entry for entry in whole.entries if entry.clip in kept]
        parts.append(replace(whole, split=name, entries=entries, unchecked={}, searchable=None))
    # Either clip of a pair may now be the held-out one, in a split of another name.
    either_way = replace(method, review=replace(method.review, either_way=True))
    return either_way.audit(parts, list(lists)[1:], session)


def _off_target(lists: Mapping[str, list[str]], fractions: Mapping[str, float]) -> list[str]:
    total = sum(map(len, lists.values()))
    return [
        f"{name} holds {len(clips) / total:.0%} of the clips, not {fractions[name]:.0%}, "
        "since related clips must stay together"
        for name, clips in lists.items()
        if name != "train" and abs(len(clips) - fractions[name] * total) > max(1, TOLERANCE * total)
    ]
