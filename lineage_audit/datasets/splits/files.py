"""Finds the folders and the lists in which a dataset's folder declares its splits."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets.decoding.stored import open_file, reading
from lineage_audit.datasets.lists.entries import HMDB_NAME
from lineage_audit.datasets.names import (
    LIST_SUFFIXES,
    SIDECAR_SUFFIXES,
    SPLIT_WORDS,
    VIDEO_SUFFIXES,
    is_litter,
    role_of,
    split_in,
    suffix_of,
)
from lineage_audit.datasets.options import ReadOptions
from lineage_audit.datasets.places.path import is_dir, is_remote
from lineage_audit.errors import AuditError, UnreadableClipError

LIST_FOLDER = re.compile(r"split|list|annotation|label", re.IGNORECASE)
SPLIT_COLUMN = re.compile(
    rb"(?im)(^|^\xef\xbb\xbf|[\",;\t]) *(split|subset) *([\",;\t\r]|$)|\"train\w*\"\s*:\s*\["
)
# Enough for a title, a header, or the first record of a JSON file.
PEEK_BYTES = 64 * 1024
# A folder with more lists than this has one for each clip or class, and they are not opened.
MAX_PEEKED = 32
# These describe a Hugging Face video folder, and its layout reads their splits.
VIDEO_FOLDERS = ("metadata.csv", "metadata.jsonl")


class Lists(NamedTuple):
    named: dict[str, Path]
    """By the split that each one's name gives."""
    mixed: list[Path]
    """Those that say which split each of their entries is in."""
    notes: list[str]


def _children(folder: Path, options: ReadOptions) -> list[Path]:
    try:
        paths = sorted(p for p in folder.iterdir() if not p.name.startswith(".") and not is_litter(p.name))
    except OSError:
        return []  # The walk reports it.
    return [path for path in paths if not options.ignores(path)]


def split_folders(root: Path, options: ReadOptions) -> dict[str, Path]:
    """Folders such as `train/`, `test/` and `test_ood/`, if two or three roles each have a plain one."""
    folders = [path for path in _children(root, options) if role_of(path.name) and not path.is_file()]
    plain = [role_of(folder.name) for folder in folders if folder.name.lower() in SPLIT_WORDS]
    if not 1 < len(plain) == len(set(plain)):
        return {}
    return {folder.name: folder for folder in folders}


def split_lists(root: Path, options: ReadOptions) -> list[Lists]:
    """Each set of files that may be a dataset's lists, likeliest first."""
    inner = _list_folders(root, options)
    inner += [deeper for folder in inner for deeper in _list_folders(folder, options)]
    found = []
    for folder in [root, *inner]:
        children = _children(folder, options)
        # `train_01.json` only describes `train_01.mp4` or `train_01.tar`.
        stems = {path.stem for path in children if path.suffix and path.suffix.lower() not in LIST_SUFFIXES}
        lists = [p for p in children if p.suffix.lower() in LIST_SUFFIXES and p.stem not in stems]
        found += _sets_in(folder, lists, options.fold)
    return found


def _list_folders(parent: Path, options: ReadOptions) -> list[Path]:
    """Those that are named for lists, and then those that hold nothing but text."""
    folders = [
        path
        for path in _children(parent, options)
        if suffix_of(path.name) not in VIDEO_SUFFIXES and is_dir(path)
    ]
    named = [folder for folder in folders if LIST_FOLDER.search(folder.name)]
    others = [folder for folder in folders if folder not in named] if len(folders) <= MAX_PEEKED else []
    return named + list(filter(_holds_only_text, others))


def _holds_only_text(folder: Path) -> bool:
    try:
        return all(suffix_of(p.name) in SIDECAR_SUFFIXES or is_litter(p.name) for p in folder.iterdir())
    except OSError:
        return False


def _sets_in(folder: Path, lists: list[Path], fold: int) -> list[Lists]:
    note = f"fold {fold} of the lists in {folder} is read; pass --fold for another"
    if hmdb := {path: int(match[1]) for path in lists if (match := HMDB_NAME.fullmatch(path.name))}:
        if fold not in hmdb.values():
            raise AuditError(f"{folder}: no list is of fold {fold}; correct --fold")
        return [Lists({}, [path for path in hmdb if hmdb[path] == fold], [note])]
    # The lists of one set differ only in their split word and their fold.
    sets: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in lists:
        if named := split_in(path.name):
            sets[named[1]][named[0]].append(path)
    whole = [sets[words] for words in sorted(sets, key=len) if len(sets[words]) > 1]
    whole = [roles for roles in whole if max(map(len, roles.values())) <= MAX_PEEKED]
    # A list with no partner, such as `test_ood.csv`, is one more split.
    lone = [path for roles in sets.values() if len(roles) == 1 for paths in roles.values() for path in paths]
    extra = {path.stem: path for path in lone if len(lone) <= MAX_PEEKED}
    found = []
    for roles in whole:
        folds = [path for paths in roles.values() if len(paths) > 1 for path in paths if _fold_of(path)]
        chosen: dict[str, Path] = {}
        # Folds number train's lists too. `test1.txt` and `test2.txt` beside one train list are two splits.
        if numbered := len({role_of(path.name) for path in folds}) > 1:
            roles = {r: [p for p in paths if _fold_of(p) in (fold, None)] for r, paths in roles.items()}
            if not all(roles.values()):
                raise AuditError(f"{folder}: cannot tell which lists are fold {fold}; name the two lists")
        for role, paths in roles.items():
            chosen |= {role: paths[0]} if len(paths) == 1 else {path.stem: path for path in paths}
        found.append(Lists(extra | chosen, [], [note] * numbered))
    if not whole and len(set(map(role_of, extra))) > 1:
        found.append(Lists(extra, [], []))
    unnamed = [path for path in lists if not role_of(path.name) and path.name not in VIDEO_FOLDERS]
    mixed = [path for path in unnamed if len(unnamed) <= MAX_PEEKED and _has_split_column(path)]
    if len(mixed) > 1 and (of_fold := [path for path in mixed if _fold_of(path) == fold]):
        found.append(Lists({}, of_fold, [note]))
    elif mixed:
        found.append(Lists({}, mixed, []))
    return found


def _has_split_column(path: Path) -> bool:
    try:
        with reading(), open_file(path) as file:
            return bool(SPLIT_COLUMN.search(file.read(PEEK_BYTES)))
    except UnreadableClipError as error:
        if is_remote(path):  # Without it, the dataset would be scanned as if it declared no splits.
            raise AuditError(f"{path}: {error}") from error
        return False


def _fold_of(path: Path) -> int | None:
    numbers = re.findall(r"[0-9]+", path.stem)
    return int(numbers[-1]) if numbers else None
