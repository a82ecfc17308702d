"""Turns what a user names into a dataset, or into its splits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lineage_audit.datasets import declaring, memory, splits
from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.listing import finished, open_path
from lineage_audit.datasets.names import canonical_split
from lineage_audit.datasets.options import DEFAULT_OPTIONS, ReadOptions
from lineage_audit.errors import AuditError

SPLIT_MARK = "::"

DatasetSource = str | os.PathLike[str] | np.ndarray | Mapping[Any, Any] | Sequence[Any]


def open_dataset(source: DatasetSource, options: ReadOptions = DEFAULT_OPTIONS) -> Dataset:
    """List a dataset's clips without decoding them.

    `source` is a path, `PATH::SPLIT` for one declared split, an array of clips, or a mapping from ids to
    arrays or paths. Raises `AuditError` if it holds no clips.
    """
    if not isinstance(source, str | os.PathLike):
        return finished(memory.read(source, options), "it is empty")
    name = os.fspath(source)
    path, mark, split = name.rpartition(SPLIT_MARK)
    if not mark or os.path.lexists(name):
        return open_path(name, options)
    declared, _ = declaring.read(path, options.of(name), with_rest=False)
    if found := splits.named(declared, split):
        return found
    known = ", ".join(sorted(map(canonical_split, declared), key=splits.order)) or "none"
    raise AuditError(f"{path}: no split is named {split} (it declares {known})")


def declared_splits(source: DatasetSource, options: ReadOptions = DEFAULT_OPTIONS) -> dict[str, Dataset]:
    """The splits that a dataset declares, from `train` to `test`. Empty if there are none to compare.

    Clips that are in no split are among the first one's unreadable.
    """
    if not isinstance(source, str | os.PathLike):
        return {}
    name = os.fspath(source)
    if SPLIT_MARK in name and not os.path.lexists(name):
        return {}
    return splits.sides(*declaring.read(name, options, with_rest=True))
