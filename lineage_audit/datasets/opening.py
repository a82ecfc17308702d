"""Turns what a user names into a dataset."""

from __future__ import annotations

import gc
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from lineage_audit.datasets import memory, names, splits
from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.layouts import lists
from lineage_audit.datasets.options import DEFAULT_OPTIONS, ReadOptions
from lineage_audit.datasets.source import Source, names_to_keep
from lineage_audit.datasets.tree import Tree
from lineage_audit.errors import AuditError

SPLIT_MARK = "::"
SHARD_RANGE = re.compile(r"(.*)\{(\d{1,9})\.\.(\d{1,9})\}([^/]*)")
# The largest public WebDatasets have a few hundred thousand shards.
MAX_SHARDS = 1_000_000
NOT_LISTS = names.IMAGE_SUFFIXES | names.ARCHIVE_SUFFIXES | {".parquet", ".pkl", ".pt"}

DatasetSource = str | os.PathLike[str] | np.ndarray | Mapping[Any, Any] | Sequence[Any]


def open_dataset(source: DatasetSource, options: ReadOptions = DEFAULT_OPTIONS) -> Dataset:
    """List a dataset's clips without decoding them.

    `source` is a path, `PATH::SPLIT` for one declared split, an array of clips, or a mapping from ids to
    arrays or paths. Raises `AuditError` if it holds no clips.
    """
    if not isinstance(source, str | os.PathLike):
        return _finished(memory.read(source, options), "it is empty")
    name = os.fspath(source)
    path, mark, split = name.rpartition(SPLIT_MARK)
    if not mark or os.path.lexists(name):
        return _open_path(name, options)
    declared = _all_splits(path, options)
    found = declared.get(split) or declared.get(names.canonical_split(split))
    if found is None:
        raise AuditError(f"{path}: no split is named {split} (it declares {', '.join(declared) or 'none'})")
    return found


def declared_splits(source: DatasetSource, options: ReadOptions = DEFAULT_OPTIONS) -> dict[str, Dataset]:
    """Those of `train`, `val` and `test` that a dataset declares, in that order. Empty if fewer than two."""
    if not isinstance(source, str | os.PathLike):
        return {}
    name = os.fspath(source)
    if SPLIT_MARK in name and not os.path.lexists(name):
        return {}
    declared = _all_splits(name, options)
    found = {split: declared[split] for split in splits.CANONICAL if split in declared}
    return found if len(found) > 1 else {}


def _all_splits(name: str, options: ReadOptions) -> dict[str, Dataset]:
    path = Path(name)
    if path.is_dir():
        if folders := splits.split_folders(path):
            found = {split: _open_path(str(folder), options) for split, folder in folders.items()}
            splits.note_other_folders(path, folders, found)
            return found
        if found := _from_lists(path, options):
            return found
    return splits.divide(_open_path(name, options))


def _from_lists(folder: Path, options: ReadOptions) -> dict[str, Dataset]:
    """The splits that lists in a dataset's folder declare."""
    found, notes = splits.split_lists(folder, options.fold)
    if not found:
        return {}
    opened, errors = {}, []
    for path in (path for paths in found.values() for path in paths):
        try:
            opened[path] = _open_list(path, folder, options)
        except AuditError as error:
            errors.append(error)
    if not opened:  # Files such as `train_stats.json` and `test_stats.json` are no lists.
        return {}
    if errors:
        raise errors[0]
    if None in found:  # Each list says which split each of its entries is in.
        whole = Dataset(str(folder), (folder,), [], notes=notes)
        for part in opened.values():
            whole.add(part)
        return splits.divide(_finished(whole, ""))
    next(iter(opened.values())).notes += notes
    return {split: opened[path] for split, (path,) in found.items() if split}


def _open_list(path: Path, folder: Path, options: ReadOptions) -> Dataset:
    if options.root is None and path.parent != folder:
        try:
            return _open_path(str(path), replace(options, root=folder))
        except AuditError:
            pass  # Its entries may be relative to the list instead.
    return _open_path(str(path), options)


def _open_path(name: str, options: ReadOptions) -> Dataset:
    path, tree = Path(name), Tree()
    roots: tuple[Path, ...] = (path,)
    with _no_collection():
        if name and path.is_dir():
            tree.walk(Source(path, "", options))
        elif name and os.path.lexists(path):
            source = Source(path, path.name, options, alone=True)
            if not path.is_file():
                raise AuditError(f"{name}: neither a file nor a folder; is it a broken link or a pipe?")
            tree.add_file(source)
            if not (
                tree.found.clips or tree.found.unreadable or tree.found.notes or path.suffix in NOT_LISTS
            ):
                tree = Tree()
                tree.found = lists.read(
                    source, lambda root: _open_path(str(root), replace(options, root=None))
                )
        else:
            roots = _shards(name)
            for shard in roots:
                tree.add_file(Source(shard, shard.name, options))
        dataset = replace(tree.found, name=name, roots=roots)
        if dataset.keep_lists and tree.loose:
            dataset.keep_lists["files.txt"] = names_to_keep({id_: id_ for id_ in tree.loose})
        if others := tree.describe_passed_over(names.SIDECAR_SUFFIXES):
            dataset.notes.append(f"passed over what is not video: {others}")
        there = tree.describe_passed_over()
        if tree.passed_over.keys() & names.ARCHIVE_SUFFIXES:
            return _finished(dataset, f"it holds {there}; unpack them first")
        if tree.passed_over.keys() & splits.LIST_SUFFIXES:
            return _finished(dataset, f"it holds {there}; if one is a list of clips, name that file instead")
        return _finished(dataset, f"it holds {there}" if there else "it is empty")


def _shards(name: str) -> tuple[Path, ...]:
    """The files that `shard-{000..123}.tar` stands for."""
    match = SHARD_RANGE.fullmatch(name)
    if match is None:
        raise AuditError(f"{name or repr(name)}: no such file or folder")
    before, first, last, after = match.groups()
    numbers = range(int(first), int(last) + 1)
    if len(numbers) > MAX_SHARDS:
        raise AuditError(f"{name}: more than {MAX_SHARDS:,} shards")
    shards = tuple(Path(f"{before}{number:0{len(first)}d}{after}") for number in numbers)
    if not any(map(os.path.exists, shards)):
        raise AuditError(f"{name}: no such files")
    return shards


def _finished(dataset: Dataset, otherwise: str) -> Dataset:
    """Sort the clips, or say why there are none."""
    if not dataset.clips:
        if dataset.unreadable:
            otherwise = ": ".join(next(iter(dataset.unreadable.items())))
        raise AuditError(f"{dataset.name}: no videos found ({otherwise})")
    dataset.clips.sort(key=attrgetter("id"))
    dataset.notes = list(dict.fromkeys(dataset.notes))
    return dataset


@contextmanager
def _no_collection() -> Iterator[None]:
    """Listing makes millions of objects and no cycles, and collecting meanwhile would double its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
