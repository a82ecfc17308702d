"""Works out, from what the user named, which datasets a scan has and which of them are held out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineage_audit.datasets import (
    DEFAULT_OPTIONS,
    Dataset,
    DatasetSource,
    ReadOptions,
    declared_splits,
    open_dataset,
)
from lineage_audit.datasets.groups import declare
from lineage_audit.datasets.names import VIDEO_SUFFIXES
from lineage_audit.datasets.options import SPLIT_MARK, place_of
from lineage_audit.datasets.places.addresses import is_address, shown
from lineage_audit.datasets.places.remembered import remembering
from lineage_audit.datasets.splits.roles import held_out
from lineage_audit.detectors.interface import Signal
from lineage_audit.detectors.registry import SIGNALS
from lineage_audit.errors import AuditError
from lineage_audit.files import refuse_inside
from lineage_audit.fingerprints.catalogue import Catalogue, fingerprint
from lineage_audit.fingerprints.index_file import IndexFile, is_index
from lineage_audit.fingerprints.recordings import add_unfilmed
from lineage_audit.runtime.cache import cache_folder
from lineage_audit.runtime.session import Session

WHOLE = "all"


def open_sides(
    train: DatasetSource, test: DatasetSource | None, options: ReadOptions
) -> tuple[Mapping[str, Dataset | IndexFile], list[str]]:
    """The datasets by split, and the splits to check. Each of those is checked against all the others."""
    _refuse_stray_options([*train] if isinstance(train, list | tuple) else [train], test, options)
    if test is None:
        splits = {} if is_index(train) else declared_splits(train, options)
        if not splits:
            return {WHOLE: open_side(train, options)}, [WHOLE]
        return splits, held_out(splits)
    several = isinstance(train, list | tuple) and all(map(_is_path, train))
    if several and not all(Path(path).suffix.lower() in VIDEO_SUFFIXES for path in train):  # type: ignore[union-attr]
        paths = list(train)  # type: ignore[arg-type]
        sources = {f"train{n if len(paths) > 1 else ''}": path for n, path in enumerate(paths, 1)}
    else:
        sources = {"train": train}
    for source in sources.values():
        _refuse_overlap(source, test)
    sources["test"] = test
    return {split: open_side(source, options) for split, source in sources.items()}, ["test"]


def open_side(source: Any, options: ReadOptions) -> Dataset | IndexFile:
    return IndexFile.at(source) if is_index(source) else open_dataset(source, options)


def listing(cache: str | Path | None, *named: Any) -> AbstractContextManager[None]:
    """Open the datasets that were `named` inside this, and later runs read less of archives and addresses."""
    given = [each for one in named for each in (one if isinstance(one, list | tuple) else [one])]
    paths = [Path(str(each).partition(SPLIT_MARK)[0]) for each in given if _is_path(each)]
    refuse_inside(folder := cache_folder(cache), filter(os.path.isdir, paths), "--cache")
    return remembering(folder)


def protected(sides: Iterable[Dataset | IndexFile], named: Any, options: ReadOptions) -> list[Path]:
    """Where nothing may be written: the sides, and the dataset that was `named` if they are its splits."""
    roots = [root for side in sides for root in side.roots]
    if _is_path(named):
        roots += [
            path
            for path in map(Path, (named, str(named).rpartition(SPLIT_MARK)[0] or named))
            if os.path.isdir(path)  # noqa: PTH112 - never raises
        ]
    # Lists are often relative to a whole project, which is no dataset.
    for root in (each.root for each in (options, *options.each.values())):
        if root and not is_address(root) and not Path.cwd().is_relative_to(Path(root).resolve()):
            roots.append(Path(root))
    return roots


def catalogue_of(
    side: Dataset | IndexFile,
    split: str,
    session: Session,
    signals: Sequence[Signal] = SIGNALS,
    film: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    gap: float = 0,
) -> Catalogue:
    """`film` and `gap` are as for `fingerprint`."""
    if isinstance(side, IndexFile):
        catalogue = side.read(split, session)
        declared = declare(catalogue.name, {entry.clip for entry in catalogue.entries}, [], options)
    else:
        declared = declare(side.name, side.ids(), side.clips, options)
        catalogue = fingerprint(side, split, session, signals, film, gap)
        add_unfilmed(catalogue, signals, session)
    return replace(catalogue, declared=declared, notes=catalogue.notes + declared.notes)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _refuse_stray_options(train: list[Any], test: Any, options: ReadOptions) -> None:
    """A misspelt dataset would be read without its options."""
    if not options.each:
        return
    names = [str(source) for source in (*train, test) if _is_path(source)]
    places = {place_of(part) for name in names for part in (name, name.rpartition(SPLIT_MARK)[0] or name)}
    for place in options.each.keys() - places:
        if not (os.path.lexists(place) and any(Path(place).is_relative_to(outer) for outer in places)):
            raise AuditError(f"--for names {place}, which is none of the datasets, and is in none of them")


def _refuse_overlap(train: Any, test: Any) -> None:
    if not (_is_path(train) and _is_path(test)):
        return
    # Addresses, and folders inside a zip, are compared as they are written.
    on_disk = os.path.exists(train) and os.path.exists(test)  # noqa: PTH110 - never raises
    if Path(train).samefile(test) if on_disk else Path(train) == Path(test):
        raise AuditError(
            f"train and test are both {shown(test)}; to find repeats within one dataset, name it once"
        )
    for outer, inner, names in ((train, test, ("test", "train")), (test, train, ("train", "test"))):
        comparable = on_disk or is_address(outer) or ".zip" in str(outer).lower()
        if comparable and Path(inner).resolve().is_relative_to(Path(outer).resolve()):
            raise AuditError(
                f"{names[0]} ({shown(inner)}) is inside {names[1]} ({shown(outer)}), "
                "so its clips would match themselves; name two separate folders"
            )
