"""Opens the splits that a dataset declares: by folder, by list, in its metadata or in its file names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.listing import NoVideosError, finished, open_path, walked
from lineage_audit.datasets.names import SPLIT_WORDS, VIDEO_SUFFIXES, split_in, suffix_of
from lineage_audit.datasets.options import ReadOptions, place_of
from lineage_audit.datasets.places.addresses import shown
from lineage_audit.datasets.places.naming import path_of
from lineage_audit.datasets.places.path import VirtualPath, on_disk
from lineage_audit.datasets.source import Source
from lineage_audit.datasets.splits import roles
from lineage_audit.datasets.splits.files import split_folders, split_lists
from lineage_audit.errors import AuditError
from lineage_audit.tables import read_text

Declared = tuple[dict[str, Dataset], Dataset]
"""The splits under their own names, and what is in none of them."""

LIST_WORDS = {"list", "split", "files", "videos", "clips", "ids"}


def read(name: str, options: ReadOptions, with_rest: bool) -> Declared:
    """Unless `with_rest`, no folder is walked just to find what is in no split."""
    path, options = path_of(name), options.of(name)
    # What is listed once need not be listed again, but a pattern is only text.
    whole_dataset = path if isinstance(path, VirtualPath) and path.exists() else name
    name = shown(name)
    if not path.is_dir():
        return roles.divide(open_path(whole_dataset, options))

    def rest(covered: Iterable[str], id_: str = "") -> Dataset:
        source = Source(path, id_, options)
        return walked(source, covered) if with_rest else source.part()

    if folders := split_folders(path, options):
        found = {}
        for split, folder in list(folders.items()):
            try:
                found[split] = open_path(folder, options)
            except NoVideosError:
                if split.lower() in SPLIT_WORDS:
                    raise
                del folders[split]  # Such as `train_captions/`.
        return found, rest(map(place_of, folders.values()), "..")
    for lists in split_lists(path, options):
        opened = _open_lists([*lists.named.values(), *lists.mixed], path, options)
        found = {split: opened[file] for split, file in lists.named.items() if file in opened}
        outside = Dataset(name, (), [])
        if lists.mixed and opened:
            whole = Dataset(name, on_disk(path), [])
            for part in opened.values():
                whole.add(part)
            whole.clips = list({clip.id: clip for clip in whole.clips}.values())
            found, outside = roles.divide(finished(whole, ""))
        if len(found) > 1:
            outside.add(rest(set().union(*(part.covered for part in opened.values()))))
            next(iter(found.values())).notes += lists.notes
            return found, outside
    return roles.divide(open_path(whole_dataset, options), is_folder=True)


def _open_lists(files: list[Path], folder: Path, options: ReadOptions) -> dict[Path, Dataset]:
    """Those of the files that are lists. One whose clips are not found stops the job."""
    opened, errors = {}, {}
    for file in files:
        try:
            opened[file] = _open_list(file, folder, options)
        except AuditError as error:
            errors[file] = error
    ids = walked(Source(folder, "", options)).ids() if errors else set()
    stems = {step.rpartition(".")[0] or step for id_ in ids for step in id_.split("/")[-1:]}
    for file, failure in errors.items():
        if _is_list(file, stems):
            raise AuditError(f"{failure}. If it is no list of this dataset, pass --ignore {file.name}")
    return opened


def _open_list(path: Path, folder: Path, options: ReadOptions) -> Dataset:
    if options.of(path).root is None:
        with suppress(AuditError):  # Its entries may be relative to the list instead.
            return open_path(path, replace(options, root=folder))
    return open_path(path, options)


def _is_list(path: Path, stems: set[str]) -> bool:
    """Whether its name says no more than that, or it mentions clips. `train_stats.json` does neither."""
    if path.stem in stems:  # `captions/train_01.txt` describes `videos/train_01.mp4`.
        return False
    named = split_in(path.stem)
    if named and LIST_WORDS.issuperset(named[1].split()):
        return True
    words = set(re.split(r"""[\s,;:"'/\\\[\]{}]+""", read_text(path)))
    return not stems.isdisjoint(words) or any(suffix_of(word) in VIDEO_SUFFIXES for word in words)
