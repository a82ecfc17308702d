"""Finds the splits that a dataset declares: by folder, by list, in its metadata or in its file names."""

import os
import re
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.entries import HMDB_NAME
from lineage_audit.datasets.names import (
    SIDECAR_SUFFIXES,
    SPLIT_WORDS,
    canonical_split,
    counted,
    is_litter,
    split_in,
)
from lineage_audit.errors import AuditError

CANONICAL = ("train", "val", "test")
LIST_SUFFIXES = {".txt", ".csv", ".tsv", ".json", ".jsonl", ".list", ".lst"}
LIST_FOLDER = re.compile(r"split|list|annotation|label", re.IGNORECASE)


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if not p.name.startswith(".") and not is_litter(p.name))
    except OSError:
        return []  # The walk reports it.


def split_folders(root: Path) -> dict[str, Path]:
    """Folders such as `train/` and `test/`, if there are several and each is a split of its own."""
    folders = [path for path in _children(root) if path.name.lower() in SPLIT_WORDS and not path.is_file()]
    found = {canonical_split(folder.name): folder for folder in folders}
    return {s: found[s] for s in CANONICAL if s in found} if len(found) == len(folders) > 1 else {}


def note_other_folders(root: Path, folders: dict[str, Path], found: dict[str, Dataset]) -> None:
    others = [
        p for p in _children(root) if p not in folders.values() and p.suffix.lower() not in SIDECAR_SUFFIXES
    ]
    if others:
        listed = ", ".join(path.name for path in others[:5]) + ", ..." * (len(others) > 5)
        next(iter(found.values())).notes.append(f"in no split of {root}, and so not checked: {listed}")


def split_lists(root: Path, fold: int) -> tuple[dict[str | None, list[Path]], list[str]]:
    """Lists by the split that their names give, or under None if they hold both, and notes on the choice."""
    folders = [root, *(p for p in _children(root) if LIST_FOLDER.search(p.name) and os.path.isdir(p))]  # noqa: PTH112
    for folder in folders:
        lists = [path for path in _children(folder) if path.suffix.lower() in LIST_SUFFIXES]
        note = f"fold {fold} of the lists in {folder} is read; pass --fold for another"
        if hmdb := {path: int(match[1]) for path in lists if (match := HMDB_NAME.fullmatch(path.name))}:
            if fold not in hmdb.values():
                raise AuditError(f"{folder}: no list is of fold {fold}; correct --fold")
            return {None: [path for path in hmdb if hmdb[path] == fold]}, [note]
        # The lists of one set differ only in their split word and their fold.
        sets: dict[str, dict[str | None, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for path in lists:
            if named := split_in(path.name):
                sets[named[1]][named[0]].append(path)
        for key in sorted(sets, key=len):
            found = sets[key]
            if len(found) < 2 or _are_sidecars(folder, found):
                continue
            if all(len(paths) == 1 for paths in found.values()):
                return found, []
            found = {split: [p for p in paths if _fold_of(p) == fold] for split, paths in found.items()}
            if any(len(paths) != 1 for paths in found.values()):
                raise AuditError(f"{folder}: cannot tell which lists are fold {fold}; name the two lists")
            return found, [note]
    return {}, []


def _are_sidecars(folder: Path, found: dict[str | None, list[Path]]) -> bool:
    """Whether `train_01.json` only describes `train_01.mp4` or `train_01.tar`."""
    stems = Counter(
        path.stem for path in _children(folder) if path.suffix.lower() not in LIST_SUFFIXES and path.suffix
    )
    return all(stems[path.stem] for paths in found.values() for path in paths)


def _fold_of(path: Path) -> int | None:
    numbers = re.findall(r"[0-9]+", path.stem)
    return int(numbers[-1]) if numbers else None


def divide(whole: Dataset) -> dict[str, Dataset]:
    """Each split under its own name, and under its canonical one. A clip in none of them is noted."""
    ids = whole.ids()
    declared: dict[str, set[str]] = defaultdict(set)
    for split, members in (_by_name(ids) or whole.splits).items():
        for name in {split, canonical_split(split)}:
            declared[name] |= members
    placed = set().union(*(declared.get(split, ()) for split in CANONICAL))
    # What cannot be read cannot be placed, and may hold clips of any split.
    lost = whole.unreadable.keys() - set().union(*declared.values())
    found = {
        split: whole.select(members | lost, f"{whole.name}::{split}")
        for split, members in declared.items()
        if members
    }
    if (outside := ids - placed - lost) and (first := next((s for s in CANONICAL if s in found), None)):
        note = f"not checked, being in no split: {counted(len(outside), 'clip')}, such as {min(outside)}"
        found[first].notes.append(note)
    return found


def _by_name(ids: set[str]) -> dict[str, set[str]]:
    """Splits from ids such as `videos/train/a.mp4` or `test-0001.tar/a`."""
    split_of = lru_cache(maxsize=4096)(split_in)
    sets: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for id_ in ids:
        for step in id_.split("/"):
            if not step.isdecimal() and (named := split_of(step)):
                sets[named[1]][named[0]].add(id_)
                break
    # Class names hold these words too, so the names must be alike and cover most of the dataset.
    found: dict[str, set[str]] = defaultdict(set)
    for alike in sets.values():
        for split, members in alike.items() if len(alike) > 1 else ():
            found[split] |= members
    return found if sum(map(len, found.values())) > len(ids) / 2 else {}
