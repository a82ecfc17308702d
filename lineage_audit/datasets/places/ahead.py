"""Asks for remote things before they are needed, so that requests overlap. Local paths are left alone."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from lineage_audit.datasets import limits, names
from lineage_audit.datasets.places import remembered
from lineage_audit.datasets.places.path import VirtualPath, is_remote
from lineage_audit.errors import AuditError, UnreadableClipError

# Of a longer file, the rest is fetched as it is read, in requests that grow.
AHEAD_BYTES = 4 * 1024**2


def expect(paths: Iterable[Path]) -> None:
    """Each will soon be looked for."""
    for path in paths:
        if isinstance(path, VirtualPath):
            path.expect()


class Stretch(NamedTuple):
    """Bytes that a view will read. A view that can name them without reading has a method `stretches`."""

    path: Path
    start: int = 0
    size: int = AHEAD_BYTES


def fetch_views(views: Iterable[object]) -> None:
    """These will soon be read, in this order."""
    wanted: list[Stretch] = []
    for view in views:
        if hasattr(view, "stretches"):
            wanted += takewhile(lambda stretch: is_remote(stretch.path), view.stretches())
    expect(stretch.path for stretch in wanted)
    for path, start, size in wanted:
        assert isinstance(path, VirtualPath)
        with suppress(AuditError, UnreadableClipError, OSError):  # Reading meets it again.
            path.fetch_ahead(start, start + min(size, AHEAD_BYTES))


def peek(paths: Iterable[Path]) -> None:
    """Listing will soon read the start of each, unless it is named as a video or was listed before."""
    for path in paths:
        if is_remote(path) and names.suffix_of(path.name) not in names.VIDEO_SUFFIXES:
            assert isinstance(path, VirtualPath)
            node = path.node()
            if node and not node.problem and remembered.is_new(path.stamp()):
                path.fetch_ahead(0, 1)


def survey(root: Path, is_skipped: Callable[[Path], bool]) -> None:
    """A walk will soon go through all of this folder. Raises `AuditError` if any of it cannot be listed."""
    level = [root] if is_remote(root) else []
    for _ in range(limits.MAX_FOLDER_DEPTH):
        for folder in level:
            assert isinstance(folder, VirtualPath)
            folder.volume.survey(folder.steps)
        paths = [path for folder in level for path in folder.iterdir()]
        paths = [path for path in paths if not (path.name.startswith(".") or is_skipped(path))]
        # The walk peeks a folder at a time, which is too late where each clip has a folder of its own.
        peek(path for path in paths if names.suffix_of(path.name) in names.SIDECAR_SUFFIXES)
        peek({p.parent: p for p in sorted(paths, reverse=True) if p.suffix.lower() == ".png"}.values())
        if not (level := [path for path in paths if path.is_dir()]):
            return
    raise AuditError(f"{root}: its folders are over {limits.MAX_FOLDER_DEPTH} deep; does a link loop?")
