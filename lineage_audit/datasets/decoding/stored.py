"""Reaches the bytes of a clip, and says why when it cannot."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from lineage_audit.datasets.places.path import VirtualPath
from lineage_audit.datasets.places.ranged import window
from lineage_audit.errors import AuditError, UnreadableClipError

LFS_POINTER = b"version https://git-lfs"
# Enough for every signature that is looked for: the furthest is the third packet of a transport stream.
HEAD_BYTES = 1024
# A full temporary folder, or too many open files.
MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)
# No content of a file makes a name or a module go missing.
NEVER_DAMAGE = (NameError, ImportError)
# With less than this to spare, a library's failure says nothing about the file. It is several times what
# opening a file and setting up a decoder take.
WORKING_BYTES = 64 * 1024**2


@contextmanager
def reaching() -> Iterator[None]:
    """Turn the system's refusal to give bytes into the clip's cause of failure."""
    try:
        yield
    except FileNotFoundError as error:
        raise UnreadableClipError("the file is missing") from error
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from error
        if error.errno in MACHINE_FAULTS:
            raise AuditError(f"the data cannot be read for a fault of this machine: {error}") from error
        raise UnreadableClipError(error.strerror or f"the file is damaged: {error}") from error


@contextmanager
def reading() -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into the clip's cause of failure.

    HDF5, NumPy, Arrow, zip and tar readers raise a dozen types between them, few of them documented. So put
    only the library's calls inside: a bug in other code would pass for damage.
    """
    with reaching():
        try:
            yield
        except (UnreadableClipError, AuditError, MemoryError, *NEVER_DAMAGE):
            raise
        except Exception as error:
            if isinstance(error, AttributeError) and _is_code(error.obj):
                raise
            require_memory()  # HDF5, for one, reports a shortage as a failed filter.
            if isinstance(error, OSError):
                raise
            raise UnreadableClipError(f"the file is damaged: {error}") from error


def _is_code(owner: object) -> bool:
    """Whether it is a module or an object of ours, whose attributes no file decides."""
    return isinstance(owner, ModuleType) or type(owner).__module__.startswith("lineage_audit.")


def require_memory(more: int = 0) -> None:
    """Raise `MemoryError` unless there is room to work in, and `more` bytes. None of it is touched."""
    np.empty(WORKING_BYTES + more, np.uint8)


def stamp_of(path: str | Path) -> str:
    with reaching():
        if isinstance(path, VirtualPath):
            return path.stamp()
        status = os.stat(path)  # noqa: PTH116 - a Path for each frame of a folder would cost more than the call
    where = os.path.abspath(path)  # noqa: PTH100
    return f"{where}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def open_file(path: Path) -> BinaryIO:
    """Open a regular file. A pipe or a device would block, or never end."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise UnreadableClipError("it is not a regular file")
    return path.open("rb")


def read_head(file: BinaryIO) -> bytes:
    """The first bytes of a file that has real content."""
    head = file.read(HEAD_BYTES)
    file.seek(0)
    check_head(head)
    return head


def check_head(head: bytes) -> None:
    if not head:
        raise UnreadableClipError("the file is empty")
    if head.startswith(LFS_POINTER):
        raise UnreadableClipError("the file is a Git LFS pointer; fetch its content with `git lfs pull`")


def digest_of(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()


def digest_text(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def open_window(path: Path, offset: int, size: int) -> BinaryIO:
    """Open a stretch of a file as if it were the whole."""
    return window(open_file(path), offset, size)
