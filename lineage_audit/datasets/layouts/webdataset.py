"""WebDataset: tar shards whose members are `<key>.<field>`. Nothing is ever extracted."""

from __future__ import annotations

import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import ArrayView, find_axes
from lineage_audit.datasets.clip import Clip, Dataset, View
from lineage_audit.datasets.decoding.decoder import FALLBACK_FRAME_RATE
from lineage_audit.datasets.decoding.images import Pictures
from lineage_audit.datasets.decoding.stored import HEAD_BYTES, open_file, open_window, reading, stamp_of
from lineage_audit.datasets.decoding.video import EncodedVideo
from lineage_audit.datasets.layouts.frames import sequences
from lineage_audit.datasets.layouts.npy import array_at
from lineage_audit.datasets.names import (
    IMAGE_SUFFIXES,
    SIDECAR_SUFFIXES,
    VIDEO_SIGNATURE,
    VIDEO_SUFFIXES,
    counted,
    is_litter,
    label_of,
    suffix_of,
)
from lineage_audit.datasets.source import Source, names_to_keep
from lineage_audit.errors import UnreadableClipError

# A `.cls` field is a class's number or name.
LABEL_BYTES = 256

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
        samples = _samples(members)
        blank = []
        for (key, repeat), sample in samples.items():
            id_ = source.id_of(f"{key}#{repeat}" if repeat > 1 else key)
            try:
                with reading():
                    views = _views(source, file, sample)
            except UnreadableClipError as error:
                part.unreadable[id_] = str(error)
                continue
            label = (
                _start(file, sample["cls"], LABEL_BYTES).decode(errors="replace") if "cls" in sample else ""
            )
            if views:
                part.clips.append(Clip(id_, views, label.strip() or label_of(key)))
            else:
                blank.append(key)
    if not whole:
        part.unreadable[source.id] = (
            f"the shard is cut off or damaged after {counted(len(samples), 'sample')}"
        )
    if blank:
        part.notes.append(
            f"{source.id}: passed over {counted(len(blank), 'sample')} with no video ({blank[0]})"
        )
    keys = {source.id_of(f"{key}#{repeat}" if repeat > 1 else key): key for key, repeat in samples}
    part.keep_lists[f"{source.id}.txt"] = names_to_keep(keys)
    return part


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


def _samples(members: list[tarfile.TarInfo]) -> dict[tuple[str, int], Sample]:
    """By key, and by how often the key has been used so far."""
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
        stem, _, field = base.partition(".")
        key = folder + slash + stem
        if key not in uses or field in samples[key, uses[key]]:
            uses[key] = uses.get(key, 0) + 1
        samples.setdefault((key, uses[key]), {})[field] = files[member.name]
    return samples


def _start(file: BinaryIO, member: tarfile.TarInfo, count: int) -> bytes:
    file.seek(member.offset_data)
    return file.read(min(count, member.size))


def _views(source: Source, file: BinaryIO, sample: Sample) -> tuple[View, ...]:
    rate = source.options.frame_rate or FALLBACK_FRAME_RATE
    views: list[View] = []
    pictures = {}
    for field, member in sorted(sample.items()):
        suffix = suffix_of(f"_.{field}")
        if suffix in SIDECAR_SUFFIXES:
            continue
        if not member.isreg() or member.issparse():
            raise UnreadableClipError(f"{field} is a link or a special file, and is not followed")
        view = Member(source.path, member.offset_data, member.size, field.rpartition(".")[0])
        if suffix in IMAGE_SUFFIXES:
            pictures[field] = view
        elif suffix == ".npy":
            array = array_at(source.path, file, member.offset_data)
            if (axes := find_axes(array.shape, array.dtype)) and axes.clip is None:
                views.append(ArrayView(array, axes, rate, name=view.name))
        elif suffix in VIDEO_SUFFIXES or VIDEO_SIGNATURE.match(_start(file, member, HEAD_BYTES)):
            views.append(view)
    for name, fields in sequences(pictures).items():
        views.append(MemberPictures(tuple(pictures[field] for field in fields), rate, name))
    return tuple(views)
