"""Split lists: finds on disk what each entry names."""

from __future__ import annotations

import math
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from lineage_audit.datasets import names
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.video import VideoFile, VideoSpan
from lineage_audit.datasets.entries import CLIP_SUFFIXES, Entry, read_entries
from lineage_audit.datasets.layouts import frames
from lineage_audit.datasets.source import Source
from lineage_audit.datasets.tree import Tree
from lineage_audit.errors import AuditError

# Tried in turn for an entry that is a bare id, as in Something-Something and Kinetics.
IMPLIED_SUFFIXES = ("", ".mp4", ".webm", ".avi", ".mkv", ".mov")
# How many entries are looked for to learn which folder a list is relative to.
PROBES = 100
MAX_FOLDERS_TRIED = 1000
# The id of a clip inside a container, which no path on disk leads to.
INNER_ID = re.compile(r"\.(hdf5|h5|npy|npz|tar)/(?!.*\.\w+$)")


def read(source: Source, open_root: Callable[[Path], Dataset]) -> Dataset:
    """`open_root` opens the root as a dataset, for a list whose entries are clip ids rather than paths."""
    table, entries, notes = read_entries(source.path)
    if not entries:
        raise AuditError(f"{source.path}: the list names no clips")
    part = source.part()
    root = Path(source.options.root or source.path.parent)
    are_ids = source.options.root and any(INNER_ID.search(entry.name) for entry in entries)
    base = None if are_ids else _find_base(source, root, entries)
    if base is not None:
        if base != root:
            notes.append(f"its entries are read from {base}; pass --root to choose another folder")
        ids = _add_entries(part, source, base, entries)
    else:
        whole = open_root(root) if source.options.root else part
        known = whole.ids()
        ids = [[entry.row["line"] if entry.row["line"] in known else entry.name] for entry in entries]
        if not any(id_ in known for (id_,) in ids):
            raise AuditError(
                f"{source.path}: its entries, such as {entries[0].name}, are not in {root}; "
                "pass --root with the folder that they are relative to"
            )
        part = replace(whole.select({id_ for (id_,) in ids}, source.id), keep_lists={})
        part.unreadable |= {id_: f"{root} has no such clip" for (id_,) in ids if id_ not in known}
    for entry, entry_ids in zip(entries, ids, strict=True):
        if entry.split:
            part.splits.setdefault(entry.split, set()).update(entry_ids)
    part.notes += [f"{source.id}: {note}" for note in notes]
    # A row that names a file of many clips can only be kept whole.
    part.keep_lists[source.id] = lambda kept: table.without(
        entry.row
        for entry, entry_ids in zip(entries, ids, strict=True)
        if not all(i in kept for i in entry_ids)
    )
    return part


def _spellings(entry: Entry) -> Iterator[str]:
    """The paths that an entry may mean, likeliest first."""
    folders = [""]
    for folder in (entry.label, entry.label and entry.label.replace(" ", "_"), entry.split):
        if folder and "/" not in folder and folder != "..":
            folders.append(f"{folder}/")
    if entry.split and len(folders) > 2:
        folders.append(folders[-1] + folders[1])
    has_suffix = names.suffix_of(entry.name) in CLIP_SUFFIXES
    # Windows writes backslashes, and a folder's name may end in what looks like a label.
    spellings = [entry.name, entry.name.replace("\\", "/"), entry.row["line"] or entry.name]
    if not entry.name.isascii():  # macOS writes an accent as a character of its own.
        spellings += [unicodedata.normalize("NFC", entry.name), unicodedata.normalize("NFD", entry.name)]
    for name in dict.fromkeys(spellings):
        for folder in folders:
            for suffix in ("",) if has_suffix else IMPLIED_SUFFIXES:
                yield posixpath.normpath(folder + name + suffix)


def _locate(base: Path, entry: Entry) -> str | None:
    # os.path answers False where pathlib would raise, as for a name that is too long.
    paths = (path for path in _spellings(entry) if path != ".")
    return next((path for path in paths if os.path.exists(os.path.join(base, path))), None)  # noqa: PTH110, PTH118


def _find_base(source: Source, root: Path, entries: list[Entry]) -> Path | None:
    """The one folder that all entries are relative to: the root, or else a folder in it."""
    if not root.exists():
        raise AuditError(f"{root}: no such folder; correct --root")
    if not root.is_dir():
        return None
    probes = entries[:: math.ceil(len(entries) / PROBES)]
    if any(_locate(root, entry) for entry in probes):
        return root
    folders = sorted(path for path in root.iterdir() if os.path.isdir(path))[:MAX_FOLDERS_TRIED]  # noqa: PTH112
    found = [folder for folder in folders if any(_locate(folder, entry) for entry in probes)]
    # Splits reuse names, so `test.txt` never means what is in `train/`.
    split = names.split_in(source.path.stem)
    if split:
        found = [folder for folder in found if (names.split_in(folder.name) or split)[0] == split[0]]
    if len(found) > 1:
        raise AuditError(f"{source.path}: its entries are in both {found[0]} and {found[1]}; pass --root")
    if found:
        return found[0]
    return root if any(_locate(root, entry) for entry in entries) else None


def _add_entries(part: Dataset, source: Source, base: Path, entries: list[Entry]) -> list[list[str]]:
    """Add each entry's clips, once however often it is listed, and return their ids."""
    seen: dict[object, list[str]] = {}
    taken: set[str] = set()
    ids = []
    clips: list[Clip]
    for entry in entries:
        path = _locate(base, entry)
        key = (path or entry.name, entry.span, entry.frames)
        if key not in seen:
            if path is None:
                where = f"{entry.row.table.unit} {entry.row.line} of {source.path.name}"
                clips, unreadable = [], {entry.name + _span_text(entry): f"the file is missing ({where})"}
            elif names.suffix_of(path) not in CLIP_SUFFIXES and _holds(base / path, base):
                # A stray "/" or ".." would bring in everything around the list.
                clips, unreadable = [], {path: "it names a folder above the dataset, not a clip"}
            else:
                clips, unreadable = _read_entry(Source(base / path, path, source.options), entry)
            part.clips += [clip for clip in clips if clip.id not in taken]
            part.unreadable |= unreadable
            seen[key] = [clip.id for clip in clips] + list(unreadable)
            taken.update(seen[key])
        ids.append(seen[key])
    return ids


def _holds(folder: Path, base: Path) -> bool:
    return base.resolve().is_relative_to(folder.resolve())


def _span_text(entry: Entry) -> str:
    if entry.span is None:
        return ""
    return f"@{entry.span.start:.12g}-{entry.span.end:.12g}".removesuffix("inf")


def _read_entry(source: Source, entry: Entry) -> tuple[list[Clip], dict[str, str]]:
    label = entry.label or names.label_of(source.id)
    if names.suffix_of(source.id) in names.VIDEO_SUFFIXES and not source.path.is_dir():
        view = VideoSpan(source.path, entry.span) if entry.span else VideoFile(source.path)
        return [Clip(source.id + _span_text(entry), (view,), label)], {}
    tree = Tree()
    (tree.walk if source.path.is_dir() else tree.add_file)(source)
    clips = tree.found.clips
    if len(clips) == 1 and isinstance(first := clips[0].views[0], VideoFile) and entry.span:
        clips = [Clip(source.id + _span_text(entry), (VideoSpan(first.path, entry.span),))]
    elif len(clips) == 1 and isinstance(first, frames.FrameFiles):
        clips = _cut_frames(source, clips[0], entry)
    if not clips and not tree.found.unreadable:
        return [], {source.id: "it holds no video, or none of the listed frames"}
    return [replace(clip, label=label) for clip in clips], tree.found.unreadable


def _cut_frames(source: Source, clip: Clip, entry: Entry) -> list[Clip]:
    views = [view for view in clip.views if isinstance(view, frames.FrameFiles)]
    if entry.frames is not None:
        files = [name for view in views for name in view.pictures()]
        cut = frames.clips(source, files, entry.frames)
        if cut and cut[0].views == clip.views:
            return [clip]
        return [
            replace(piece, id=f"{piece.id}@{entry.frames.start}-{entry.frames.stop - 1}") for piece in cut
        ]
    if entry.span is None:
        return [clip]
    start, end = (round(min(seconds * views[0].frame_rate, 2**62)) for seconds in entry.span[:2])  # type: ignore
    parts = [replace(view, files="/".join(kept)) for view in views if (kept := view.pictures()[start:end])]
    return [Clip(clip.id + _span_text(entry), tuple(parts))] if parts else []
