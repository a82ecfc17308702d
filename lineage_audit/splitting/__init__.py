"""Splits one dataset so that no family is on two sides."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lineage_audit.audit import Method
from lineage_audit.calibration.model import Calibration
from lineage_audit.datasets import DEFAULT_OPTIONS, Dataset, DatasetSource, ReadOptions
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints.sides import WHOLE, catalogue_of, listing, open_side, protected
from lineage_audit.report import Gate
from lineage_audit.runtime.outputs import OutputFolder
from lineage_audit.runtime.session import Session, run_job
from lineage_audit.scanning.likeness import find_likeness
from lineage_audit.screening import is_quick_index
from lineage_audit.splitting.dealing import Dealer, uneven
from lineage_audit.splitting.grouping import Sizes, episodes_of, group, join_hints, join_scenes
from lineage_audit.splitting.result import Split, list_files, write_split
from lineage_audit.version import __version__

__all__ = ["Split", "split"]


def split(
    dataset: DatasetSource,
    test_fraction: float = 0.2,
    *,
    val_fraction: float = 0.0,
    keep_scenes: bool = False,
    allow_shared_scenes: bool = False,
    remove_repeats: bool = False,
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

    Families, declared groups and the ranges of one video stay whole, and so do scenes that give class labels
    away. `keep_scenes` keeps scenes whole in any case, and `allow_shared_scenes` lets scenes and ranges part.
    `remove_repeats` leaves out the clips whose event a longer one shows.
    The lists are scanned before they are returned. Files are written only if `out` names a folder.
    """
    folder = None if out is None else OutputFolder(out, "split", [dataset, calibration, decisions])
    fractions = _fractions(test_fraction, val_fraction)
    method = Method.of(false_removal_rate, detectors, calibration, decisions, None, allow_shared_scenes)
    if keep_scenes and allow_shared_scenes:
        raise AuditError("give --keep-scenes or --allow-shared-scenes, not both")
    method = replace(method, scenes=method.scenes or keep_scenes)
    with listing(cache, dataset):
        source = open_side(dataset, read_options)
    if is_quick_index(source):
        raise AuditError(f"{dataset!s} holds only key frames, which cannot tell families; name the videos")
    roots = protected([source], dataset, read_options)
    videos = source if isinstance(source, Dataset) else None
    labels = {clip.id: clip.label for clip in videos.clips} if videos else {}
    if folder:
        folder.prepare(roots, reserved=list_files(fractions))

    def job(session: Session) -> Split:
        whole = catalogue_of(source, WHOLE, session, method.signals, options=read_options)
        episodes, notes = episodes_of(whole, session)
        report = method.audit([whole], [WHOLE], session)
        readable = sorted(whole.clips().keys() - whole.unchecked.keys())
        clips = sorted(report.clean()) if remove_repeats else readable
        ranges = {} if allow_shared_scenes else whole.declared.videos
        groups = group(report, [whole.declared.groups, episodes, ranges])
        dealer = Dealer(whole, clips, {} if episodes else labels, fractions, seed, method, session)

        classes = {} if episodes else whole.declared.classes
        sizes = Sizes.of(clips, classes, fractions.values())
        keep = keep_scenes
        if classes and not (keep or allow_shared_scenes) and dealer.scenes_give_away(groups):
            keep = True
            notes.append("scenes were kept whole, since on both sides they would give the class labels away")
        if keep:
            if not (likeness := find_likeness([whole], [WHOLE], session)):
                raise AuditError(f"{whole.name}: the index holds no colour to tell scenes by; make it again")
            join_scenes(groups, likeness, method.rate, classes, sizes)
        scenes = dealer.members(groups) if keep else []
        join_hints(groups, report, classes, sizes)
        lists, failures = dealer.deal(groups, Gate(fail_on=["same-scene"] * keep_scenes))
        if not lists:
            declared = bool(whole.declared.groups or episodes)
            raise AuditError(f"{whole.name}: {_too_few(dealer, scenes, bool(ranges), declared)}")

        notes = report.notes + notes + uneven(lists, fractions, classes, scenes)
        notes += [f"a scan of these lists still fails: {failure}" for failure in failures]
        settings = {"version": __version__, "digest": whole.digest(), "fractions": fractions, "seed": seed}
        settings |= {"keep_scenes": keep, "false_removal_rate": method.rate, "detectors": method.names}
        return Split(
            lists,
            [[clip for _, clip in family] for family in report.families],
            dict(sorted(whole.unchecked.items())),
            not failures,
            notes,
            settings,
            scenes=sorted(scenes, key=lambda scene: (-len(scene), scene)),
            repeats=sorted(set(readable).difference(clips)),
        )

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


def _too_few(dealer: Dealer, scenes: list[list[str]], ranges: bool, declared: bool) -> str:
    clips, splits = f"its {len(dealer.clips):,} readable clips", f"{len(dealer.fractions)} splits"
    if scenes:
        return f"{clips} have too few scenes ({len(scenes):,}) to fill {splits}; try without --keep-scenes"
    if ranges:
        return f"{clips} are cut from too few videos to fill {splits}; --allow-shared-scenes lets them part"
    if declared:
        return f"{clips} are in too few groups to fill {splits}; see --group"
    return f"{clips} are too few, or too much of one family, to fill {splits}"
