"""A path inside a bucket, a web site or an archive, which layouts use as they use a local one."""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import total_ordering
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from lineage_audit.datasets.places import remembered
from lineage_audit.errors import AuditError

Steps = tuple[str, ...]


class Node(NamedTuple):
    """What a listing says of a file or a folder."""

    is_dir: bool = False
    size: int = 0
    version: str = ""
    """Changes whenever the content does."""
    problem: str = ""
    """Why it cannot be read, if that is known already."""


FOLDER = Node(is_dir=True)


class NoIndexError(AuditError):
    """A folder's files can be read, but nothing says what they are."""


class Volume:
    """A tree of files. It is sent to workers with its paths, so it leaves its listings behind."""

    name: str
    """Its root, as users write it, but with no credentials."""
    on_disk: tuple[Path, ...] = ()
    """The local file that holds it, if one does."""

    def children(self, steps: Steps) -> Mapping[str, object]:
        """By name. Empty if there is no such folder."""
        raise NotImplementedError

    def node(self, steps: Steps) -> Node | None:
        raise NotImplementedError

    def named(self, steps: Steps) -> Node | None:
        """As `node`, for what the user named."""
        return self.node(steps)

    def open(self, steps: Steps, node: Node) -> BinaryIO:
        raise NotImplementedError

    def fetch_ahead(self, steps: Steps, node: Node | None, start: int, stop: int) -> None:
        """Start getting bytes that will soon be read, if getting them is slow."""

    def survey(self, steps: Steps) -> None:
        """Prepare for being asked what is in a folder, and in all that are below it."""

    def expect(self, wanted: list[Steps]) -> None:
        """Prepare for being asked about each of these."""


@total_ordering
class _VirtualPath:
    """The part of `Path` that reads. It has no `__fspath__`, so nothing can take it for a local file.

    No step leads out of its volume: `..` stops at the root, and a leading `/` starts there.
    """

    __slots__ = ("_node", "steps", "volume")

    def __init__(self, volume: Volume, steps: Steps = (), node: Node | None = None) -> None:
        self.volume, self.steps, self._node = volume, steps, node

    def __str__(self) -> str:
        return "/".join((self.volume.name, *self.steps))

    def __repr__(self) -> str:
        return f"VirtualPath({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _VirtualPath) and self.parts == other.parts

    def __lt__(self, other: Any) -> bool:
        return self.parts < other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __truediv__(self, more: str | os.PathLike[str]) -> Any:
        whole = posixpath.normpath(posixpath.join("/", *self.steps, more))
        return _VirtualPath(self.volume, tuple(filter(None, whole.split("/"))))

    def joinpath(self, *more: str) -> Any:
        return self / posixpath.join("", *more)

    @property
    def parts(self) -> Steps:
        return (self.volume.name, *self.steps)

    @property
    def name(self) -> str:
        return self.parts[-1].rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def parent(self) -> Any:
        return _VirtualPath(self.volume, self.steps[:-1])

    def with_name(self, name: str) -> Any:
        return self.parent / name

    def with_suffix(self, suffix: str) -> Any:
        return self.with_name(self.stem + suffix)

    def match(self, pattern: str) -> bool:
        return PurePosixPath(str(self)).match(pattern)

    def is_relative_to(self, other: Any) -> bool:
        return self.parts[: len(other.parts)] == other.parts

    def relative_to(self, other: Any) -> PurePosixPath:
        if not self.is_relative_to(other):
            raise ValueError(f"{self} is not in {other}")
        return PurePosixPath(*self.parts[len(other.parts) :])

    def as_posix(self) -> str:
        return str(self)

    def resolve(self) -> Any:
        return self

    absolute = resolve

    def node(self) -> Node | None:
        self._node = self._node or self.volume.node(self.steps)
        return self._node

    def exists(self) -> bool:
        return self.node() is not None

    def is_dir(self) -> bool:
        return (node := self.node()) is not None and node.is_dir

    def is_file(self) -> bool:
        return (node := self.node()) is not None and not node.is_dir

    def iterdir(self) -> Iterator[Any]:
        return (_VirtualPath(self.volume, (*self.steps, name)) for name in self.volume.children(self.steps))

    def glob(self, pattern: str) -> Iterator[Any]:
        first, _, rest = pattern.partition("/")
        if first == "**":
            yield from self.glob(rest)
            first, rest = "*", pattern
        for child in self.iterdir() if self.is_dir() else ():
            if fnmatchcase(child.name, first):
                yield from child.glob(rest) if rest else [child]

    def stat(self) -> Any:
        node = self._readable()
        return SimpleNamespace(st_size=node.size, st_mode=stat.S_IFDIR if node.is_dir else stat.S_IFREG)

    def stamp(self) -> str:
        node = self._readable()
        return f"{self}:{node.size}:{node.version}"

    def open(self, mode: str = "rb") -> BinaryIO:
        node = self._readable()
        if node.is_dir:
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        return remembered.opened(self.stamp(), node.size, lambda: self.volume.open(self.steps, node))

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def expect(self) -> None:
        if self._node is None:
            self.volume.expect([self.steps])

    def fetch_ahead(self, start: int, stop: int) -> None:
        self.volume.fetch_ahead(self.steps, self._node, start, stop)

    def _readable(self) -> Node:
        node = self.node()
        if node is None:
            raise FileNotFoundError(errno.ENOENT, "the file is missing")
        if node.problem:
            raise OSError(errno.EIO, node.problem)
        return node


if TYPE_CHECKING:
    # Layouts are written for `Path`, whose own subclassing differs in each of the supported Pythons.
    class VirtualPath(_VirtualPath, Path):  # type: ignore[misc]
        pass
else:
    VirtualPath = _VirtualPath


def exists(path: Path) -> bool:
    """False where `Path.exists` would raise, as for a name that is too long. A broken link exists."""
    return path.exists() if isinstance(path, VirtualPath) else os.path.lexists(path)


def is_dir(path: Path) -> bool:
    return path.is_dir() if isinstance(path, VirtualPath) else os.path.isdir(path)  # noqa: PTH112


def is_file(path: Path) -> bool:
    return path.is_file() if isinstance(path, VirtualPath) else os.path.isfile(path)  # noqa: PTH113


def on_disk(path: Path) -> tuple[Path, ...]:
    """The local file or folder that holds it, if one does."""
    return path.volume.on_disk if isinstance(path, VirtualPath) else (path,)


def is_remote(path: Path) -> bool:
    return isinstance(path, VirtualPath) and not path.volume.on_disk
