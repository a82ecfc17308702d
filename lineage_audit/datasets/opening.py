"""Turns what a user names into a dataset, or into its splits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lineage_audit.datasets import memory
from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.listing import finished, open_path
from lineage_audit.datasets.names import canonical_split
from lineage_audit.datasets.options import DEFAULT_OPTIONS, SPLIT_MARK, ReadOptions
from lineage_audit.datasets.places.addresses import is_address, shown
from lineage_audit.datasets.splits import declaring, roles
from lineage_audit.errors import AuditError

DatasetSource = str | os.PathLike[str] | np.ndarray | Mapping[Any, Any] | Sequence[Any]


def open_dataset(source: DatasetSource, options: ReadOptions = DEFAULT_OPTIONS) -> Dataset:
    """List a dataset's clips without decoding them.

    `source` is a path or an address, `PATH::SPLIT` for one declared split, an array of clips, or a mapping
    from ids to arrays or paths. Raises `AuditError` if it holds no clips.
    """
    if not isinstance(source, str | os.PathLike):
        return finished(memory.read(source, options), "it is empty")
    path, split = _parted(os.fspath(source))
    if split is None:
        return open_path(path, options)
    declared, _ = declaring.read(path, options.of(source), with_rest=False)
    if found := roles.named(declared, split):
        return found
    known = ", ".join(sorted(map(canonical_split, declared), key=roles.order)) or "none"
    raise AuditError(f"{shown(path)}: no split is named {split} (it declares {known})")


def declared_splits(source: DatasetSource, options: ReadOptions = DEFAULT_OPTIONS) -> dict[str, Dataset]:
    """The splits that a dataset declares, from `train` to `test`. Empty if there are none to compare.

    Clips that are in no split are among the first one's unreadable.
    """
    if not isinstance(source, str | os.PathLike):
        return {}
    path, split = _parted(os.fspath(source))
    return roles.sides(*declaring.read(path, options, with_rest=True)) if split is None else {}


def _parted(name: str) -> tuple[str, str | None]:
    """The dataset, and the split if one is named. The mark may also be in a file's name, or an IPv6 host."""
    path, mark, split = name.rpartition(SPLIT_MARK)
    in_host = is_address(name) and "]" in split
    return (name, None) if not mark or in_host or os.path.lexists(name) else (path, split)
