"""Finds what the entries of a list name: by their paths or, failing that, by their names alone."""

from __future__ import annotations

import math
import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Protocol

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.datasets.layouts.frames import FrameFiles
from lineage_audit.datasets.lists.entries import CLIP_SUFFIXES, Entry
from lineage_audit.datasets.names import IMAGE_SUFFIXES, role_of, suffix_of
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.places import ahead
from lineage_audit.datasets.places.naming import path_of, through_zips
from lineage_audit.datasets.places.path import NoIndexError, VirtualPath, exists, is_dir, is_remote
from lineage_audit.datasets.source import Source
from lineage_audit.datasets.tree import Tree
from lineage_audit.errors import AuditError

# How many entries are looked for to learn which folder a list is relative to.
PROBES = 100
MAX_FOLDERS_TRIED = 1000
# The id of a clip inside a container, which no path on disk leads to.
INNER_ID = re.compile(rf"({'|'.join(map(re.escape, CLIP_SUFFIXES))})/(?!.*\.\w+$)")


class Finder(Protocol):
    def locate(self, entry: Entry) -> str | None:
        """The id of what the entry names."""

    def read(self, id_: str) -> Dataset:
        """Its clips, whole."""


def finder_for(
    source: Source, entries: list[Entry], open_root: Callable[[Path], Dataset]
) -> tuple[Finder, list[str]]:
    """A finder that finds some of the entries, and notes for the user."""
    root = path_of(source.options.root, ask=False) if source.options.root else source.path.parent
    # A web server may have the files of a folder and know nothing of the folder.
    if not (is_remote(root) or root.exists()):
        raise AuditError(f"{root}: no such folder; correct --root")
    at_root, folders = ByPath(source, root), []
    are_ids = source.options.root and any(INNER_ID.search(entry.name) for entry in entries)
    if (is_remote(root) or root.is_dir()) and not are_ids:
        if is_remote(root):
            ahead.expect(root / at_root.within(entry.name) for entry in entries)
        probes = entries[:: math.ceil(len(entries) / PROBES)]
        if any(map(at_root.locate, probes)):
            return at_root, []
        folders = _folders_with(source, root, probes)
        if len(folders) == 1:
            return ByPath(source, folders[0]), [f"its entries are read from {folders[0]}"]
        if any(map(at_root.locate, entries)):
            return at_root, []
    # A list may lie anywhere, such as in a home folder, so its own folder is not searched through unasked.
    cause = ""
    if source.options.root or folders:
        try:
            by_name = ByName(open_root(root), role_of(source.path.stem))
        except AuditError as error:
            cause = f" ({error})"
        else:
            if any(map(by_name.locate, entries)):
                return by_name, []
    problem = f"{source.path}: its entries, such as {entries[0].name[:200]},"
    if all(PurePath(entry.name).is_absolute() for entry in entries):
        raise AuditError(f"{problem} do not exist")
    if source.options.root:
        raise AuditError(f"{problem} are nowhere in {root}{cause}")
    if not any(suffix_of(entry.name) in CLIP_SUFFIXES or " " not in entry.name for entry in entries):
        raise AuditError(f"{problem} name no file or folder; is this a list of clips?")
    raise AuditError(f"{problem} are not in {root}; pass --root with the folder that holds them")


def _folders_with(source: Source, root: Path, probes: list[Entry]) -> list[Path]:
    """The folders in the root that entries are relative to."""
    folders = sorted(filter(is_dir, _children(root)))[:MAX_FOLDERS_TRIED]
    # Splits reuse names, so `test.txt` never means what is in `train/`.
    if role := role_of(source.path.stem):
        folders = [folder for folder in folders if role_of(folder.name) in (role, None)]
    holder: dict[int, Path] = {}
    for folder in folders:
        finder = ByPath(source, folder)
        for at in (at for at, entry in enumerate(probes) if finder.locate(entry)):
            if (other := holder.setdefault(at, folder)) != folder and not probes[at].split:
                raise AuditError(f"{source.path}: its entries are in both {other} and {folder}; pass --root")
    return sorted(set(holder.values()))


def _children(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except (OSError, ValueError, NoIndexError):
        return []


def _spellings(entry: Entry) -> Iterator[str]:
    # Windows writes backslashes, and a folder's name may end in what looks like a label.
    spellings = [entry.name, *entry.others, entry.name.replace("\\", "/"), entry.row["line"] or entry.name]
    if not entry.name.isascii():  # macOS writes an accent as a character of its own.
        spellings += [unicodedata.normalize("NFC", entry.name), unicodedata.normalize("NFD", entry.name)]
    return iter(dict.fromkeys(spellings))


def _is_above(path: Path, base: Path) -> bool:
    above = path.resolve().parts
    return base.resolve().parts[: len(above)] == above


def _names_for(file: str) -> list[str]:
    """What a list may call a file: its suffix may be in any letter case, or be left out."""
    suffix = suffix_of(file)
    return [file[: -len(suffix)] + suffix, file[: -len(suffix)]] if suffix in CLIP_SUFFIXES else [file]


class ByPath:
    """For entries that are paths from one folder. They may leave out their class's and their split's."""

    def __init__(self, source: Source, base: Path) -> None:
        self.options, self.base = source.options, base
        self._listings: dict[str, dict[str, str]] = {}

    def locate(self, entry: Entry) -> str | None:
        folders = [""]
        for folder in (entry.label, entry.label and entry.label.replace(" ", "_"), entry.split):
            if folder and "/" not in folder and folder != "..":
                folders.append(f"{folder}/")
        if entry.split and len(folders) > 2:
            folders.append(folders[-1] + folders[1])
        spellings = map(self.within, _spellings(entry))
        for path in (posixpath.normpath(folder + name) for name in spellings for folder in folders):
            if path != "." and self._holds(path):
                return path
            inside, name = posixpath.split(path)
            if found := self._listing(inside).get(_names_for(name)[0]):
                return posixpath.join(inside, found)
        return None

    def within(self, name: str) -> str:
        """An entry may spell out the address of the base. Any other is a name that is not there."""
        return name.removeprefix(f"{self.base}/") if is_remote(self.base) else name

    def _holds(self, path: str) -> bool:
        if isinstance(self.base, VirtualPath) or ".zip/" in path.lower():
            return exists(through_zips(self.base / path))
        # os.path is quicker, and answers False where pathlib would raise, as for a name that is too long.
        return os.path.exists(os.path.join(self.base, path))  # noqa: PTH110, PTH118

    def _listing(self, folder: str) -> dict[str, str]:
        if folder not in self._listings:
            files = [path.name for path in _children(through_zips(self.base / folder))]
            files.sort(key=lambda file: (suffix_of(file) == ".mp4", file))  # The last of a name wins.
            self._listings[folder] = {
                name: file for file in files if suffix_of(file) in CLIP_SUFFIXES for name in _names_for(file)
            }
        return self._listings[folder]

    def read(self, id_: str) -> Dataset:
        source, tree = Source(through_zips(self.base / id_), id_, self.options), Tree()
        if suffix_of(id_) in CLIP_SUFFIXES or not _is_above(source.path, self.base):
            tree.add(source)
        else:  # A stray "/" or ".." would bring in everything around the list.
            tree.found.unreadable[id_] = "it names a folder above the dataset, not a clip"
        if not (tree.found.clips or tree.found.unreadable):
            is_picture = suffix_of(id_) in IMAGE_SUFFIXES
            tree.found.unreadable[id_] = (
                "it is one picture; list its folder" if is_picture else "it holds no video"
            )
        tree.found.covered.add(place_of(source.path))
        return tree.found


class ByName:
    """For entries that are ids of a dataset's clips, or that only one id ends in."""

    def __init__(self, whole: Dataset, role: str | None) -> None:
        self.whole, self.role = whole, role
        self.clips = {clip.id: clip for clip in whole.clips}
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for id_ in whole.ids():
            for name in _names_for(id_.rpartition("/")[2]):
                self.by_name[name].append(id_)

    def locate(self, entry: Entry) -> str | None:
        role = role_of(entry.split or "") or self.role
        for name in _spellings(entry):
            if name in self.clips or name in self.whole.unreadable:
                return name
            inside, _, last = name.removeprefix("./").rpartition("/")
            ids = self.by_name.get(_names_for(last)[0], [])
            roles = {
                id_: set(map(role_of, steps.split("/"))) - {None}
                for id_ in ids
                if f"/{(steps := id_.rpartition('/')[0])}".endswith(f"/{inside}" if inside else "")
            }
            # Splits reuse names, so a test entry never means what is in `train/`. Validation is often there.
            ids = [id_ for id_ in roles if role in roles[id_]]
            ids = ids or [id_ for id_ in roles if {role, *roles[id_]} != {"train", "test"}]
            if len(ids) > 1:
                raise entry.row.error(
                    f"{name} may be {min(ids)} or {max(ids)}; pass --root with one's folder"
                )
            if ids:
                return ids[0]
        return None

    def read(self, id_: str) -> Dataset:
        part = Dataset(id_, (), [], notes=self.whole.notes)
        if id_ in self.clips:
            part.clips.append(self.clips[id_])
        if id_ in self.whole.unreadable:
            part.unreadable[id_] = self.whole.unreadable[id_]
        for view in (view for clip in part.clips for view in clip.views):
            if isinstance(view, VideoFile | FrameFiles):
                part.covered.add(place_of(view.path if isinstance(view, VideoFile) else view.folder))
        return part
