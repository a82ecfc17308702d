"""Split lists: makes clips of what each entry names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from lineage_audit.datasets.clip import Clip, Dataset, View
from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.decoding.probing import NumberedSpan
from lineage_audit.datasets.decoding.video import VideoFile, VideoSpan
from lineage_audit.datasets.layouts.frames import FrameFiles
from lineage_audit.datasets.lists.annotations import read_entries
from lineage_audit.datasets.lists.entries import ENDLESS, Entry
from lineage_audit.datasets.lists.frame_ranges import frames_in, settle_form
from lineage_audit.datasets.lists.locating import finder_for
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.source import Source
from lineage_audit.errors import AuditError, UnreadableClipError


def read_list(source: Source, open_root: Callable[[Path], Dataset]) -> Dataset:
    """`open_root` opens the root as a dataset, for a list whose entries are not paths from one folder."""
    records, entries, notes = read_entries(source.path, source.options)
    if not entries:
        raise AuditError(f"{source.path}: the list names no clips")
    finder, located = finder_for(source, entries, open_root)
    whole = cache(finder.read)
    wholes = []
    for at, entry in enumerate(entries):
        id_ = finder.locate(entry)
        if entry.cut and (id_ is None or entry.name in id_):
            entries[at] = entry = entry._replace(span=None, frames=None)
        wholes.append(whole(id_) if id_ else _missing(source, entry))
    entries = _with_frames(source, entries, wholes, notes)

    part = source.part()
    clips: dict[str, Clip] = {}
    ids = []
    for entry, named in zip(entries, wholes, strict=True):
        pieces = _pieces(named, entry)
        ids.append(pieces.ids())
        for clip in pieces.clips:
            clips.setdefault(clip.id, clip)
        part.add(replace(pieces, clips=[], keep_lists={}, splits={}))
        if entry.split:
            part.splits.setdefault(entry.split, set()).update(ids[-1])
    part.clips = list(clips.values())
    part.notes = list(dict.fromkeys(notes + located + part.notes))
    part.covered.add(place_of(source.path))
    # A row that names a file of many clips can only be kept whole.
    part.keep_lists[source.id] = lambda kept: records.without(
        entry.row for entry, entry_ids in zip(entries, ids, strict=True) if not entry_ids <= kept
    )
    return part


def _missing(source: Source, entry: Entry) -> Dataset:
    where = f"{entry.row.table.unit} {entry.row.line} of {source.path.name}"
    return Dataset("", (), [], {entry.name + _span_text(entry): f"the file is missing ({where})"})


def _with_frames(
    source: Source, entries: list[Entry], wholes: list[Dataset], notes: list[str]
) -> list[Entry]:
    """The entries, with the frames that the numbers on their lines stand for."""
    if not any(len(entry.numbers) > 1 for entry in entries):
        return entries
    held = {}
    for at, whole in enumerate(wholes):
        if len(whole.clips) == 1 and isinstance(view := next(iter(whole.clips[0].views), None), FrameFiles):
            held[at] = view.numbers()
    form = source.options.list_form
    if form is None and held:
        form = settle_form([(entries[at], numbers) for at, numbers in held.items()])
        notes.append(f"its numbers are read as {form}, which fits the folders; --list-form says otherwise")
    if form in (None, "count"):
        return entries
    # The numbers after a video may be labels, and nothing but the user can say that they are not.
    return [
        entry._replace(frames=frames_in(form, entry.numbers, held.get(at, range(ENDLESS))))
        if len(entry.numbers) > 1 and (at in held or source.options.list_form)
        else entry
        for at, entry in enumerate(entries)
    ]


def _pieces(whole: Dataset, entry: Entry) -> Dataset:
    """The part of each clip that the entry names, with the entry's label."""
    pieces = replace(whole, clips=[], unreadable=dict(whole.unreadable))
    for clip in whole.clips:
        try:
            if entry.fault:
                raise UnreadableClipError(entry.fault)
            piece = clip if entry.span is None and entry.frames is None else _cut(clip, entry)
        except UnreadableClipError as error:
            pieces.unreadable[clip.id + _span_text(entry)] = str(error)
        else:
            pieces.clips.append(
                replace(piece, label=entry.label or piece.label, group=entry.group or piece.group)
            )
    return pieces


def _cut(clip: Clip, entry: Entry) -> Clip:
    if not clip.views:
        raise UnreadableClipError("a part of it is listed, and it has no pictures to cut")
    if all(isinstance(view, FrameFiles) for view in clip.views):
        # A folder's frames have their numbers in their names, while its rate is seldom known.
        entry = entry._replace(span=None) if entry.frames is not None else entry
    views: list[View] = []
    for view in clip.views:
        if isinstance(view, VideoFile) and entry.span:
            views.append(VideoSpan(view.path, entry.span, view.name))
        elif isinstance(view, VideoFile):
            views.append(NumberedSpan(view.path, Span(), view.name, numbers=entry.frames or range(0)))
        elif isinstance(view, FrameFiles):
            views.append(
                view.during(*entry.span[:2]) if entry.span else view.numbered(entry.frames or range(0))
            )
        else:
            raise UnreadableClipError(
                "a part of it is listed, and only videos and folders of frames can be cut"
            )
    if tuple(views) == clip.views and not entry.span:
        return clip
    return Clip(clip.id + _span_text(entry), tuple(views), clip.label)


def _span_text(entry: Entry) -> str:
    if entry.span:
        return f"@{entry.span.start:.12g}-{entry.span.end:.12g}".removesuffix("inf")
    if entry.frames is not None:
        return f"@{entry.frames.start}-{entry.frames.stop - 1 if entry.frames.stop < ENDLESS else ''}"
    return ""
