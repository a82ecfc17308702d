"""Walks a folder, and hands each thing in it to the layout that reads it."""

from __future__ import annotations

import errno
import os
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from lineage_audit.datasets import harmless, names
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import open_file
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.datasets.layouts import frames, read_container, read_folder
from lineage_audit.datasets.names import counted, label_of, suffix_of
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.places import ahead
from lineage_audit.datasets.places.archives import zip_root
from lineage_audit.datasets.places.path import VirtualPath, is_remote
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

# Links can reach one folder by exponentially many routes. Real datasets use a handful.
MAX_VISITS = 32
# Version control, download caches and environments. What clips they hold are second copies.
TOOL_FOLDERS = {".git", ".dvc", ".cache", ".svn", ".hg", ".ipynb_checkpoints", ".venv", ".datalad", ".idea"}

Identity = tuple[int | str, ...]


class Tree:
    """Gathers the clips of files and folders. Whatever may hold video and is not read is unreadable."""

    def __init__(self, covered: Iterable[str] = ()) -> None:
        """`covered` are the places of files and folders to leave out."""
        self.found = Dataset("", (), [], covered=set(covered))
        self.passed_over: Counter[str] = Counter()
        """How many files of each suffix are known to hold no video."""
        self.ignored: list[str] = []
        """The ids of what the user asked to ignore."""
        self.loose: list[str] = []
        """The ids of clips that are files or folders of their own, outside any list."""
        self._described: str | None = None
        """How ids begin in the outermost folder with metadata of its own that the walk is in."""
        self._visits: Counter[Identity] = Counter()

    def add(self, source: Source) -> None:
        (self.walk if source.path.is_dir() else self.add_file)(source)

    def walk(self, root: Source) -> None:
        # A link to a folder above the dataset is a loop too, and would bring in its neighbours.
        outer = () if isinstance(root.path, VirtualPath) else root.path.resolve().parents
        above = frozenset(map(_identity, outer))
        ahead.survey(
            root.path, lambda path: root.options.ignores(path) or place_of(path) in self.found.covered
        )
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

    def add_file(self, source: Source) -> bool:
        """Returns whether the file is a video or a container of clips."""
        name, opener = source.path.name, partial(open_file, source.path)
        try:
            if harmless.is_video(name, opener):
                self.found.clips.append(Clip(source.id, (VideoFile(source.path),), label_of(source.id)))
                self.loose += [] if self._is_described(source) else [source.id]
                return True
            if suffix_of(name) == ".zip":
                self._add_zip(source)
                return True
            if (part := read_container(source)) is None:
                harmless.check_harmless(name, opener)
            else:
                self.found.add(part)
                self.loose += [] if part.keep_lists else [clip.id for clip in part.clips]
            if part is None or not (part.clips or part.unreadable):
                self.passed_over[suffix_of(name)] += 1
            return part is not None
        except UnreadableClipError as error:
            # A broken link may stand for a whole folder of clips; one that loops stands for nothing.
            loops = getattr(error.__cause__, "errno", None) == errno.ELOOP
            if not loops and suffix_of(name) not in names.SIDECAR_SUFFIXES | names.SOUND_SUFFIXES:
                self.found.unreadable[source.id] = str(error)
            return False

    def _read_folder(self, source: Source) -> list[str]:
        """Read what lies directly in a folder, and return the folders to go on to."""
        entries = {entry.name: entry for entry in _entries(source.path) if not names.is_litter(entry.name)}
        if source.options.ignore:
            for name in [name for name in entries if source.options.ignores(source.path / name)]:
                self.ignored.append(source.id_of(entries.pop(name).name))
        here, covered = place_of(source.path), self.found.covered

        def is_left(name: str) -> bool:
            return name in entries and not (covered and f"{here}{os.sep}{name}" in covered)

        for part in read_folder(source, is_left):
            self.found.add(part)
            if not part.keep_lists:
                self.loose += [clip.id for clip in part.clips]
            elif not self._is_described(source):
                self._described = source.id_of("")
        if here in covered:
            return []
        folders: list[str] = []
        pictures: list[str] = []
        files: list[str] = []
        for name in filter(is_left, sorted(entries)):
            if not _is_folder(entries[name]):
                (pictures if suffix_of(name) in names.IMAGE_SUFFIXES else files).append(name)
            elif not name.startswith("."):
                folders.append(name)
            elif name not in TOOL_FOLDERS:
                self._add_hidden(source.child(name))
            else:
                self.found.notes.append(f"passed over every {name} folder, as a tool's own")
        if pictures:
            videos = [name for name in entries if suffix_of(name) in names.VIDEO_SUFFIXES]
            moving = frames.among(source, pictures, videos)
            clips = frames.clips(source, moving, source.frame_rate(self.found)) if moving else []
            self.found.clips += clips
            self.loose += [clip.id for clip in clips]
            files += sorted(set(pictures).difference(moving))
        if is_remote(source.path):
            ahead.peek(source.path / name for name in files if suffix_of(name) not in names.IMAGE_SUFFIXES)
        for name in files:
            self.add_file(source.child(name))
        return folders

    def _add_zip(self, source: Source) -> None:
        """It is read as the folder that it would unpack to."""
        described = self._described
        self.walk(Source(zip_root(source.path), source.id, source.options))
        self._described = described

    def _is_described(self, source: Source) -> bool:
        return self._described is not None and source.id.startswith(self._described)

    def _add_hidden(self, source: Source) -> None:
        """Loaders differ on whether they enter a hidden folder, so its clips are neither read nor passed."""
        inside = Tree(self.found.covered)
        inside._visits = self._visits
        inside.walk(source)
        if held := inside.found.ids():
            self.found.unreadable[f"{source.id}/"] = (
                f"the folder is hidden, and is not read, but holds {min(held)}; rename it, or pass --ignore"
            )

    def describe_passed_over(self) -> str:
        """Such as "12 .txt files, 1 .wav file"."""
        words = [counted(n, f"{suffix or 'suffixless'} file") for suffix, n in self.passed_over.most_common()]
        return ", ".join(words)


def _entries(folder: Path) -> list[os.DirEntry[str] | Path]:
    if isinstance(folder, VirtualPath):
        return list(folder.iterdir())
    with os.scandir(folder) as listing:
        return list(listing)


def _identity(folder: Path) -> Identity:
    if isinstance(folder, VirtualPath):
        return folder.parts
    status = folder.stat()
    return status.st_dev, status.st_ino


def _is_folder(entry: os.DirEntry[str] | Path) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False
