"""Walks a folder, and hands each thing in it to the layout that reads it."""

from __future__ import annotations

import errno
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lineage_audit.datasets import names
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import HEAD_BYTES, LFS_POINTER, open_file, reading
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.datasets.layouts import CONTAINER_SUFFIXES, FOLDER_LAYOUTS, frames, load, read_container
from lineage_audit.datasets.names import counted, label_of, suffix_of
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

# Links can reach one folder by exponentially many routes. Real datasets use a handful.
MAX_VISITS = 32
# Version control and download caches, which hold second copies of the dataset's own files.
TOOL_FOLDERS = {".git", ".dvc", ".cache", ".svn", ".hg", ".ipynb_checkpoints"}
# Up to this many pictures for each video in a folder are its thumbnails; more are frames.
MAX_THUMBNAILS = 3
PACKED_SHARDS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")

Identity = tuple[int, int]


class Tree:
    """Gathers the clips of files and folders."""

    def __init__(self) -> None:
        self.found = Dataset("", (), [])
        self.passed_over: Counter[str] = Counter()
        """How many files of each suffix were not clips."""
        self.loose: list[str] = []
        """The ids of clips that are files or folders of their own, outside any list."""
        self._described: set[str] = set()
        self._visits: Counter[Identity] = Counter()

    def walk(self, root: Source) -> None:
        # A link to a folder above the dataset is a loop too, and would bring in its neighbours.
        above = frozenset(_identity(folder) for folder in root.path.resolve().parents)
        pending = [(root, above)]
        while pending:
            source, above = pending.pop()
            try:
                identity = _identity(source.path)
                if identity in above:
                    continue
                self._visits[identity] += 1
                if self._visits[identity] > MAX_VISITS:
                    self.found.unreadable[f"{source.id}/"] = f"over {MAX_VISITS} links lead to this folder"
                    continue
                folders = self._read_folder(source)
            except OSError as error:
                self.found.unreadable[f"{source.id or '.'}/"] = f"the folder cannot be read: {error.strerror}"
                continue
            above |= {identity}
            pending += [(source.child(name), above) for name in reversed(folders)]

    def add_file(self, source: Source) -> None:
        name = source.path.name
        suffix = suffix_of(name)
        if suffix not in names.VIDEO_SUFFIXES:
            try:
                with reading(), open_file(source.path) as file:
                    head = file.read(HEAD_BYTES)
            except UnreadableClipError as error:
                # A broken link may stand for a whole folder of clips; one that loops stands for nothing.
                loops = getattr(error.__cause__, "errno", None) == errno.ELOOP
                if suffix not in names.SIDECAR_SUFFIXES and not loops:
                    self.found.unreadable[source.id] = str(error)
                return
            if not names.VIDEO_SIGNATURE.match(head):
                hollow = (not head or head.startswith(LFS_POINTER)) and suffix not in CONTAINER_SUFFIXES
                part = None if hollow else read_container(source)
                if part is not None:
                    self.found.add(part)
                    self.loose += [] if part.keep_lists else [clip.id for clip in part.clips]
                if name.lower().endswith(PACKED_SHARDS):
                    self.found.unreadable[source.id] = "a compressed tar cannot be read in place; unpack it"
                elif part is None or not (part.clips or part.unreadable):
                    self.passed_over[suffix] += 1
                return
        self.found.clips.append(Clip(source.id, (VideoFile(source.path),), label_of(source.id)))
        self.loose += [] if self._described else [source.id]

    def _read_folder(self, source: Source) -> list[str]:
        """Read what lies directly in a folder, and return the folders to go on to."""
        with os.scandir(source.path) as listing:
            entries = {entry.name: entry for entry in listing if not names.is_litter(entry.name)}
        for layout in FOLDER_LAYOUTS:
            if any(marker in entries for marker in layout.markers) and (
                part := load(layout.module).read(source)
            ):
                self.found.add(part)
                if layout.whole:
                    return []
                self._described.update(part.unreadable)
                for view in (view for clip in part.clips for view in clip.views):
                    self._described.add(source.id_of(view.path.relative_to(source.path).as_posix()))
        folders, pictures, videos = [], [], 0
        for name in sorted(entries):
            suffix = suffix_of(name)
            if _is_folder(entries[name]):
                if not name.startswith("."):
                    folders.append(name)
                elif name not in TOOL_FOLDERS:
                    self.found.notes.append(f"passed over the hidden folder {source.id_of(name)}")
            elif suffix in names.IMAGE_SUFFIXES:
                pictures.append(name)
            else:
                videos += suffix in names.VIDEO_SUFFIXES
                if source.id_of(name) not in self._described:
                    self.add_file(source.child(name))
        if len(pictures) <= MAX_THUMBNAILS * videos:
            self.passed_over.update(map(suffix_of, pictures))
            return folders
        clips = frames.clips(source, pictures)
        self.found.clips += clips
        self.loose += [clip.id for clip in clips]
        self.passed_over.update(suffix_of(name) for name in pictures if not names.NUMBER.search(name))
        return folders

    def describe_passed_over(self, leaving_out: Iterable[str] = ()) -> str:
        """Such as "12 .zip files, 1 .pkl file"."""
        kinds = [kind for kind in self.passed_over.most_common() if kind[0] not in leaving_out]
        words = [counted(count, f"{suffix or 'suffixless'} file") for suffix, count in kinds]
        return ", ".join(words[:5] + ["and others"] * (len(words) > 5))


def _identity(folder: Path) -> Identity:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False
