"""Copies on the local disk, for SQLite, which reads from nowhere else."""

import shutil
import uuid
from pathlib import Path

from lineage_audit.datasets.decoding.stored import open_file, reaching, stamp_of
from lineage_audit.datasets.places import remembered, spool
from lineage_audit.datasets.places.path import VirtualPath
from lineage_audit.errors import AuditError, UnreadableClipError
from lineage_audit.runtime.store import key_of


def local_copy(path: Path, within: Path | None = None) -> Path:
    """It lasts as long as this process, unless it is kept `within` a folder."""
    if not isinstance(path, VirtualPath):
        return path
    folder = (within or spool.folder_in(remembered.cache_folder())) / key_of(str(path))
    copy = folder / f"{key_of(stamp_of(path))}{path.suffix}"
    if not copy.exists():
        for outdated in folder.glob(f"*{path.suffix}"):
            outdated.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        scratch = folder / uuid.uuid4().hex
        try:
            with remembered.forgetting(), open_file(path) as source, scratch.open("wb") as target:
                shutil.copyfileobj(source, target, spool.BLOCK)
            scratch.replace(copy)
        finally:
            scratch.unlink(missing_ok=True)
    return copy


def downloaded(path: Path) -> Path:
    """A copy in the cache, which is fetched again only when the original changes."""
    cache = remembered.cache_folder()
    try:
        with reaching():
            return local_copy(path, cache and cache / "indexes")
    except UnreadableClipError as error:
        raise AuditError(f"{path}: {error}") from None
