"""Lists the clips of a folder, a file or a range of shards."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from operator import attrgetter
from pathlib import Path

from lineage_audit.datasets import harmless, names
from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.decoding.stored import HEAD_BYTES, open_file, reading
from lineage_audit.datasets.keep import read_keep_list
from lineage_audit.datasets.lists.reading import read_list
from lineage_audit.datasets.names import counted, suffix_of
from lineage_audit.datasets.options import ReadOptions
from lineage_audit.datasets.places import ahead
from lineage_audit.datasets.places.addresses import shown
from lineage_audit.datasets.places.naming import expanded, path_of
from lineage_audit.datasets.places.path import exists, on_disk
from lineage_audit.datasets.source import Source, names_to_keep
from lineage_audit.datasets.tree import Tree
from lineage_audit.errors import AuditError, UnreadableClipError


class NoVideosError(AuditError):
    """A dataset holds no clip that can be read."""


def open_path(name: str | Path, options: ReadOptions) -> Dataset:
    try:
        return _listed(name, options)
    except AuditError:
        # A keep-list such as LeRobot's `[0, 2]` means something only to the dataset that it selects from.
        if not ((root := options.of(name).root) and exists(path := path_of(name))):
            raise
        try:
            whole = _listed(root, replace(options.of(name), root=None, each={}))
        except AuditError:
            whole = None
        if not (whole and (kept := read_keep_list(path, whole))):
            raise
        return finished(kept, "it selects none")


def _listed(name: str | Path, options: ReadOptions) -> Dataset:
    path, tree, options = path_of(name), Tree(), options.of(name)
    roots = on_disk(path)
    with _no_collection():
        if name and path.is_dir():
            tree.walk(Source(path, "", options))
        elif name and exists(path):
            source = Source(path, path.name, options, alone=True)
            if not path.is_file():
                raise AuditError(f"{path}: neither a file nor a folder; is it a broken link or a pipe?")
            if not tree.add_file(source) and _may_be_list(path):
                tree = Tree()
                tree.found = read_list(
                    source, lambda root: open_path(root, replace(options, root=None, each={}))
                )
        else:
            shards = _shards(name, options)
            roots = tuple(root for shard in shards for root in on_disk(shard.path))
            ahead.peek(shard.path for shard in shards)
            for shard in shards:
                tree.add(shard)
        dataset = replace(_gathered(tree, options), name=shown(name), roots=roots)
    there = tree.describe_passed_over()
    if tree.ignored:
        return finished(dataset, "--ignore leaves none")
    if tree.passed_over.keys() & names.LIST_SUFFIXES:
        return finished(dataset, f"it holds {there}; if one is a list of clips, name that file instead")
    return finished(dataset, f"it holds {there}" if there else "it is empty")


def walked(folder: Source, covered: Iterable[str] = ()) -> Dataset:
    """What a folder holds beside the places that are `covered`, if anything."""
    tree = Tree(covered)
    with _no_collection():
        tree.walk(folder)
    return _gathered(tree, folder.options)


def _gathered(tree: Tree, options: ReadOptions) -> Dataset:
    """What the walk found and the user did not ask to ignore, with notes on all that was left out."""
    dataset = tree.found
    if options.ignore and (unwanted := set(filter(options.ignores_id, dataset.ids()))):
        tree.ignored += unwanted
        dataset = replace(dataset.select(dataset.ids() - unwanted, dataset.name), splits=dataset.splits)
    if dataset.keep_lists and tree.loose:
        dataset.keep_lists["files.txt"] = names_to_keep({id_: id_ for id_ in tree.loose})
    if tree.ignored:
        dataset.notes.append(
            f"ignored, as asked: {counted(len(tree.ignored), 'item')}, such as {min(tree.ignored)}"
        )
    if there := tree.describe_passed_over():
        dataset.notes.append(f"passed over what holds no video: {there}")
    return dataset


def _may_be_list(path: Path) -> bool:
    try:
        with reading(), open_file(path) as file:
            head = file.read(HEAD_BYTES)
    except UnreadableClipError:
        return False
    if head.startswith(harmless.POINTERS):
        raise AuditError(f"{path}: {harmless.ONLY_POINTS}")
    return suffix_of(path.name) in {*names.LIST_SUFFIXES, ".parquet"} or harmless.is_text(head)


def _shards(name: str | Path, options: ReadOptions) -> list[Source]:
    """The files or folders that `shard-{000..123}.tar` stands for, with ids from where they part."""
    paths = expanded(name) if isinstance(name, str) else []
    if not any(map(exists, paths)):
        raise AuditError(f"{shown(name) or repr(name)}: no such {'files' if paths else 'file or folder'}")
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda steps: len(set(steps)) == 1, levels)))
    return [Source(path, "/".join(path.parts[shared:]), options) for path in paths]


def finished(dataset: Dataset, otherwise: str) -> Dataset:
    """Sort the clips, or say why there are none."""
    if not dataset.clips:
        if dataset.unreadable:
            otherwise = ": ".join(next(iter(dataset.unreadable.items())))
        raise NoVideosError(f"{dataset.name}: no videos found ({otherwise})")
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
