"""A zip as a folder, and a compressed tar as the tar inside it."""

from __future__ import annotations

import bz2
import io
import lzma
import stat
import struct
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from lineage_audit.datasets import limits
from lineage_audit.datasets.decoding.stored import open_file, read_head, reading, stamp_of
from lineage_audit.datasets.places import remembered
from lineage_audit.datasets.places.inflating import GZIP, RAW, Inflater, Unpacked
from lineage_audit.datasets.places.path import FOLDER, Node, Steps, VirtualPath, Volume, on_disk
from lineage_audit.datasets.places.ranged import ranged_file, read_at, window
from lineage_audit.errors import UnreadableClipError
from lineage_audit.runtime.store import key_of

PACKED_TARS = (".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst", ".tzst")
ZIP_HEADER = struct.Struct("<26xHH")
"""What precedes a member, ending in the lengths of its name and extra field."""
# A member of up to this size is unpacked whole, in memory, which also checks its checksum.
SMALL_MEMBER = 16 * 1024**2
# Benchmarks come as a zip of zips. A zip can also hold itself.
MAX_NESTING = 3


def zip_root(path: Path) -> Path:
    """The top folder of a zip. Raises `UnreadableClipError` if it is none."""
    volume = _Zip(path)
    if volume.depth > MAX_NESTING:
        raise UnreadableClipError(f"archives are nested over {MAX_NESTING} deep; unpack the outer ones")
    with reading():
        with open_file(path) as file:
            read_head(file)
        volume.children(())
    return VirtualPath(volume, (), FOLDER)


def tar_in(path: Path) -> Path:
    """The plain tar that a compressed one holds, up to its first fault."""
    stamp = stamp_of(path)
    size = remembered.fact(key_of("unpacked size", stamp), lambda: b"%d" % _unpacker(path, stamp).measure())
    return VirtualPath(_PackedTar(path), (), Node(size=int(size), version=stamp))


class _PackedTar(Volume):
    def __init__(self, path: Path) -> None:
        self.name, self.on_disk, self._path = str(path), on_disk(path), path

    def open(self, steps: Steps, node: Node) -> BinaryIO:
        return ranged_file(node.size, _unpacker(self._path, stamp_of(self._path)).read)


@lru_cache(maxsize=2)
def _unpacker(path: Path, stamp: str) -> Inflater | Unpacked:
    file = open_file(path)
    head = read_head(file)
    if head.startswith(b"\x1f\x8b"):
        return Inflater(file, GZIP)
    with file:
        stream: Any = file  # A browser may unpack what it downloads, and leave the name.
        if head.startswith(b"BZh"):
            stream = bz2.BZ2File(file)
        elif head.startswith(b"\xfd7zXZ"):
            stream = lzma.LZMAFile(file)  # noqa: SIM115 - closing the file is enough
        elif head.startswith(b"\x28\xb5\x2f\xfd"):
            import pyarrow

            stream = pyarrow.CompressedInputStream(file, "zstd")
        return Unpacked(stream, (EOFError, lzma.LZMAError))


class _Zip(Volume):
    def __init__(self, path: Path) -> None:
        self.name, self.on_disk, self._path, self._stamp = str(path), on_disk(path), path, stamp_of(path)
        self.depth: int = 1 + getattr(getattr(path, "volume", None), "depth", 0)

    @property
    def _directory(self) -> _Directory:
        return _directory(self._path, self._stamp)

    def children(self, steps: Steps) -> dict[str, Node]:
        return self._directory.folders.get(steps, {})

    def node(self, steps: Steps) -> Node | None:
        return self.children(steps[:-1]).get(steps[-1]) if steps else FOLDER

    def open(self, steps: Steps, node: Node) -> BinaryIO:
        if stamp_of(self._path) != self._stamp:
            raise UnreadableClipError("the file changed while it was being read")
        directory = self._directory
        member = directory.members[steps]
        with reading():
            if member.file_size <= SMALL_MEMBER:
                return io.BytesIO(_small_member(directory, member))
            if member.compress_type == zipfile.ZIP_STORED:
                return directory.packed(member)
            return ranged_file(node.size, _large_member(directory, member).read)

    def fetch_ahead(self, steps: Steps, node: Node | None, start: int, stop: int) -> None:
        if isinstance(self._path, VirtualPath) and (member := self._directory.members.get(steps)):
            first = member.header_offset
            self._path.fetch_ahead(first + start, first + min(stop, member.compress_size))


class _Directory:
    def __init__(self, path: Path, stamp: str) -> None:
        self.path = path
        self.archive = zipfile.ZipFile(open_file(path))
        self.folders: dict[Steps, dict[str, Node]] = {(): {}}
        self.members: dict[Steps, zipfile.ZipInfo] = {}
        for member in self.archive.infolist():
            # Nothing is extracted, so a name that climbs out of the archive is only an odd name.
            *above, name = ["", *(s for s in member.filename.replace("\\", "/").split("/") if s.strip("."))]
            if name and not member.filename.endswith(("/", "\\")):
                self._add(member, tuple(above[1:]), name, stamp)

    def _add(self, member: zipfile.ZipInfo, folder: Steps, name: str, stamp: str) -> None:
        limits.check_amount(len(folder), limits.MAX_FOLDER_DEPTH, "levels of folders")
        for depth, step in enumerate(folder):
            if not self.folders.setdefault(folder[:depth], {}).setdefault(step, FOLDER).is_dir:
                raise UnreadableClipError(f"the archive holds a file and a folder that are both named {step}")
        siblings, problem = self.folders.setdefault(folder, {}), ""
        if name in siblings:
            name, problem = f"{len(siblings)}#{name}", "the archive holds another file of this name"
        elif member.flag_bits & 1:
            problem = "it is encrypted; unpack the archive with its password"
        elif stat.S_ISLNK(member.external_attr >> 16):
            problem = "it is a link, and is not followed"
        elif member.file_size > limits.MAX_UNPACKED_BYTES:
            problem = f"it unpacks to over the limit of {limits.MAX_UNPACKED_BYTES:,} bytes"
        siblings[name] = Node(False, member.file_size, stamp, problem)
        self.members[(*folder, name)] = member

    def packed(self, member: zipfile.ZipInfo) -> BinaryIO:
        file = open_file(self.path)
        header = ZIP_HEADER.unpack(read_at(file, member.header_offset, ZIP_HEADER.size))
        return window(file, member.header_offset + ZIP_HEADER.size + sum(header), member.compress_size)


# A walk is in one archive at each level of nesting, and a scan has two sides.
_directory = lru_cache(maxsize=2 * MAX_NESTING)(_Directory)


@lru_cache(maxsize=1)
def _small_member(directory: _Directory, member: zipfile.ZipInfo) -> bytes:
    try:
        with directory.archive.open(member) as packed:
            return packed.read(member.file_size)
    except NotImplementedError as error:
        raise UnreadableClipError("its kind of compression is not read; unpack the archive") from error


@lru_cache(maxsize=4)
def _large_member(directory: _Directory, member: zipfile.ZipInfo) -> Inflater | Unpacked:
    if member.compress_type == zipfile.ZIP_DEFLATED:
        return Inflater(directory.packed(member), RAW)
    with directory.archive.open(member) as packed:
        return Unpacked(packed)  # type: ignore[arg-type]
