"""WebDataset: tar shards whose members are `<key>.<field>`. Nothing is ever extracted."""

from __future__ import annotations

import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from lineage_audit.datasets import harmless, limits
from lineage_audit.datasets.arrays import ArrayView, find_axes, may_hold_frames
from lineage_audit.datasets.clip import Clip, Dataset, View
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import open_file, open_window, reading, stamp_of
from lineage_audit.datasets.decoding.video import EncodedVideo
from lineage_audit.datasets.layouts.frames import MAX_THUMBNAILS, clips_of, sequences
from lineage_audit.datasets.layouts.npy import array_at
from lineage_audit.datasets.names import (
    IMAGE_SUFFIXES,
    SIDECAR_SUFFIXES,
    VIDEO_SUFFIXES,
    counted,
    is_litter,
    label_of,
    suffix_of,
)
from lineage_audit.datasets.places.ahead import Stretch
from lineage_audit.datasets.source import Source, names_to_keep
from lineage_audit.errors import UnreadableClipError

# A `.cls` field is a class's number or name.
LABEL_BYTES = 256
NUMBERED = re.compile(r"[0-9].*\.|(part|seg|segment|clip|scene|shot|chunk)[-_]?[0-9]", re.IGNORECASE)
"""A field that goes on with a file's name, or counts the pieces of a video."""

Sample = dict[str, tarfile.TarInfo]
"""Members by field."""


@dataclass(frozen=True, slots=True)
class Member(EncodedVideo):
    path: Path
    offset: int
    size: int
    name: str = ""

    def stamp(self) -> str:
        return f"{stamp_of(self.path)}:{self.offset}"

    def stretches(self) -> list[Stretch]:
        return [Stretch(self.path, self.offset, self.size)]

    def open(self) -> BinaryIO:
        return open_window(self.path, self.offset, self.size)


@dataclass(frozen=True, slots=True)
class MemberPictures(Pictures):
    members: tuple[Member, ...]
    frame_rate: float
    name: str

    def stamp(self) -> str:
        return f"{self.members[0].stamp()}:{self.frame_rate}"

    def pictures(self) -> Sequence[Any]:
        return self.members

    def read(self, picture: Member) -> bytes:
        limits.check_amount(picture.size, limits.MAX_PIECE_BYTES)
        with picture.open() as file:
            return file.read()


def read(source: Source) -> Dataset:
    part = source.part()
    with open_file(source.path) as file:
        members, whole = _members(file)
        if source.options.ignore:
            members = _not_ignored(source, part, members)
        samples = _samples(members)
        if _is_plain(samples.values()):
            samples = _samples(members, plain=True)
        keys = {source.id_of(f"{key}#{repeat}" if repeat > 1 else key): key for key, repeat in samples}
        blank: dict[str, list[tuple[str, Sample]]] = defaultdict(list)
        for (id_, key), sample in zip(keys.items(), samples.values(), strict=True):
            views = _views(source, part, id_, sample)
            label = (
                _start(file, sample["cls"], LABEL_BYTES).decode(errors="replace") if "cls" in sample else ""
            )
            if views:
                part.clips.append(Clip(id_, views, label.strip() or label_of(key)))
            elif id_ not in part.unreadable:
                blank[key.rpartition("/")[0]].append((key, sample))
    for folder in list(blank):
        if clips := _frames(source, part, folder, blank[folder]):
            part.clips += clips
            keys |= {clip.id: folder for clip in clips}
            del blank[folder]
    if not whole:
        part.unreadable[source.id] = (
            f"the shard is cut off or damaged after {counted(len(samples), 'sample')}"
        )
    if passed := [key for group in blank.values() for key, _ in group]:
        part.notes.append(
            f"{source.id}: passed over {counted(len(passed), 'sample')} with no video ({passed[0]})"
        )
    part.keep_lists[f"{source.id}.txt"] = names_to_keep(keys)
    return part


def _frames(source: Source, part: Dataset, folder: str, samples: list[tuple[str, Sample]]) -> list[Clip]:
    """Pictures that are each a sample of their own are the frames of the folder that they lie in."""
    pictures = {
        f"{key.rpartition('/')[2]}.{field}": Member(source.path, member.offset_data, member.size)
        for key, sample in samples
        for field, member in sample.items()
        if suffix_of(f"_.{field}") in IMAGE_SUFFIXES
    }
    views = [
        MemberPictures(tuple(pictures[name] for name in names), source.frame_rate(part), pattern)
        for pattern, names in (sequences(pictures) if len(pictures) > MAX_THUMBNAILS else {}).items()
    ]
    return clips_of(source._replace(id=source.id_of(folder or "frames")), views)


def _not_ignored(source: Source, part: Dataset, members: list[tarfile.TarInfo]) -> list[tarfile.TarInfo]:
    kept = [member for member in members if not source.options.ignores_id(source.id_of(member.name))]
    if len(kept) < len(members):
        part.notes.append(f"{source.id}: ignored {counted(len(members) - len(kept), 'member')}, as asked")
    return kept


def _is_plain(samples: Iterable[Sample]) -> bool:
    """Whether videos that share a key are clips with dots in their names, as `ID.1.mp4` and `ID.2.mp4` are.

    Cameras are few, have the same names in other samples, and are not mere numbers unless a file such as
    `ID.json` describes them together.
    """
    videos = [
        (sample, [field for field in sample if suffix_of(f"_.{field}") in VIDEO_SUFFIXES])
        for sample in samples
    ]
    uses = Counter(field for _, fields in videos for field in fields)
    for sample, fields in videos:
        if len(fields) > 1 and not any("." not in field for field in sample.keys() - set(fields)):
            unique = len(uses) > len(fields) and all(uses[field] == 1 for field in fields)
            if unique or len(fields) > limits.MAX_CAMERAS or any(map(NUMBERED.match, fields)):
                return True
    return False


def _members(file: BinaryIO) -> tuple[list[tarfile.TarInfo], bool]:
    """The members that can be reached, and whether the shard ends as it should."""
    members: list[tarfile.TarInfo] = []
    with tarfile.open(fileobj=file, mode="r:") as shard:
        try:
            while (member := shard.next()) is not None:
                if member.size < 0:  # It would lead back to an earlier member, for ever.
                    return members, False
                members.append(member)
        except (tarfile.TarError, ValueError):
            return members, False
        # `tarfile` also stops, in silence, at a header that is damaged or missing.
        file.seek(shard.offset)
        return members, file.read(2 * tarfile.BLOCKSIZE) == bytes(2 * tarfile.BLOCKSIZE)


def _samples(members: list[tarfile.TarInfo], plain: bool = False) -> dict[tuple[str, int], Sample]:
    """By key, and by how often the key has been used so far. In a `plain` tar a key ends at the last dot."""
    samples: dict[tuple[str, int], Sample] = {}
    uses: dict[str, int] = {}
    files: dict[str, tarfile.TarInfo] = {}
    for member in members:
        name = member.name.removeprefix("./")
        if member.isdir() or any(map(is_litter, name.split("/"))):
            continue
        # tar stores a second name for the same file as a hard link to the first.
        files[member.name] = files.get(member.linkname, member) if member.islnk() else member
        folder, slash, base = name.rpartition("/")
        stem, _, field = base.rpartition(".") if plain and "." in base else base.partition(".")
        key = folder + slash + stem
        if key not in uses or field in samples[key, uses[key]]:
            uses[key] = uses.get(key, 0) + 1
        samples.setdefault((key, uses[key]), {})[field] = files[member.name]
    return samples


def _start(file: BinaryIO, member: tarfile.TarInfo, count: int) -> bytes:
    file.seek(member.offset_data)
    return file.read(min(count, member.size))


def _views(source: Source, part: Dataset, id_: str, sample: Sample) -> tuple[View, ...]:
    """A field that may hold video and is not read makes the sample unreadable, beside its other views."""
    views: list[View] = []
    pictures = {}
    for field, member in sorted(sample.items()):
        if (suffix := suffix_of(f"_.{field}")) in SIDECAR_SUFFIXES:
            continue
        view = Member(source.path, member.offset_data, member.size, field.rpartition(".")[0])
        try:
            with reading():
                if not member.isreg() or member.issparse():
                    raise UnreadableClipError("it is a link or a special file, and is not followed")
                if suffix == ".npy":
                    views += _array_views(source, part, view)
                elif suffix in IMAGE_SUFFIXES and not harmless.is_animated(member.name, view.open):
                    pictures[field] = view
                elif harmless.is_video(member.name, view.open):
                    views.append(view)
                else:
                    harmless.check_harmless(member.name, view.open)
        except UnreadableClipError as error:
            part.unreadable[id_] = f"{field}: {error}" if field else str(error)
    for name, fields in sequences(pictures).items():
        views.append(
            MemberPictures(tuple(pictures[field] for field in fields), source.frame_rate(part), name)
        )
    return tuple(views)


def _array_views(source: Source, part: Dataset, member: Member) -> list[View]:
    with open_file(source.path) as file:
        array = array_at(source.path, file, member.offset)
    if (axes := find_axes(array.shape, array.dtype)) and axes.clip is None:
        return [ArrayView(array, axes, source.frame_rate(part), name=member.name)]
    if array.dtype.hasobject or may_hold_frames(array.shape, array.dtype):
        raise UnreadableClipError(f"an array of shape {array.shape} may hold frames, but not of one clip")
    return []
