"""What a user may say to settle how a dataset is read."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path, PurePath
from typing import Any

from lineage_audit.datasets.lists.columns import NO_PRESET, PRESETS, parse_columns
from lineage_audit.datasets.places.addresses import shown
from lineage_audit.errors import AuditError

LIST_FORMS = ("first-last", "offset-count", "count")
NO_GROUPS = "none"
SPLIT_MARK = "::"


@dataclass(frozen=True)
class ReadOptions:
    root: str | Path | None = None
    """What the entries of a list are relative to. By default, the list's own folder."""
    time_axis: int | None = None
    """Which axis of an array is time. By default it is told from the shape and the content."""
    frame_rate: float | None = None
    """Frames a second of arrays and images, which record none. By default, the layout's usual rate."""
    fold: int = 1
    """Which fold to take from a folder of numbered split lists, such as UCF101's and HMDB51's."""
    ignore: Sequence[str] = ()
    """Patterns such as `*.pkl` or `extra/old`, for the files, folders and clips to leave out."""
    list_form: str | None = None
    """One of `LIST_FORMS`: what the numbers after a name in a list mean. By default the folders tell."""
    group: str | None = None
    """A regular expression whose first capture in a clip's id names its group, or `none` for no groups."""
    group_column: str | None = None
    """The column of a list, or of a folder's metadata, that names each clip's group."""
    columns: str | Mapping[str, str | int] = field(default="", hash=False)
    """The records of an annotation file and its columns, by role: `records=videos,path=id,start=begin`."""
    preset: str | None = None
    """The benchmark whose columns an annotation file has, or `none`. By default it is recognised."""
    each: Mapping[Any, ReadOptions] = field(default_factory=dict, hash=False)
    """By the path of a dataset, or of a file or folder in one, the options that differ for it."""

    def __post_init__(self) -> None:
        parse_columns(self.columns)
        if self.preset not in (None, NO_PRESET, *PRESETS):
            raise AuditError(f"there is no preset {self.preset}; choose from {', '.join(PRESETS)}")
        object.__setattr__(self, "each", {place_of(path): own for path, own in self.each.items()})
        if self.group is not None:
            _check_group(self.group, self.group_column)
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise AuditError(f"the frame rate should be above zero, but is {self.frame_rate}")
        if self.list_form not in (None, *LIST_FORMS):
            raise AuditError(f"there is no list form {self.list_form}; choose from {', '.join(LIST_FORMS)}")
        patterns = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        if not all(PurePath(pattern).parts for pattern in patterns):
            raise AuditError("a pattern to ignore is empty; give one such as '*.pkl'")
        object.__setattr__(self, "ignore", tuple(pattern.removeprefix("**/") for pattern in patterns))

    def of(self, path: object) -> ReadOptions:
        """The options of one dataset, or of one file or folder in it."""
        if not self.each:
            return self
        place = place_of(path)
        whole = place.rpartition(SPLIT_MARK)[0]
        return self._with(self.each.get(place_of(whole)) if whole else None)._with(self.each.get(place))

    def _with(self, own: ReadOptions | None) -> ReadOptions:
        if own is None:
            return self
        changed: dict[str, Any] = {
            f.name: v for f in fields(own) if (v := getattr(own, f.name)) != getattr(DEFAULT_OPTIONS, f.name)
        }
        if own.group or own.group_column:  # Each rules the other out.
            changed |= {"group": own.group, "group_column": own.group_column}
        changed |= {"ignore": (*self.ignore, *own.ignore), "each": {**own.each, **self.each}}
        return replace(self, **changed)

    def ignores(self, path: PurePath) -> bool:
        """Whether a pattern matches the last steps of a path."""
        return any(map(path.match, self.ignore))

    def ignores_id(self, id_: str) -> bool:
        """Whether a pattern matches a clip, or a file or folder that it is in."""
        path = PurePath(id_)
        return any(map(self.ignores, (path, *path.parents)))


def place_of(path: object) -> str:
    """One spelling for a file or folder, however a list or the user led to it."""
    return os.path.abspath(shown(path))  # noqa: PTH100 - `resolve` would ask the disk about every step


def _check_group(pattern: str, column: str | None) -> None:
    if column:
        raise AuditError("give --group or --group-column, not both")
    try:
        captures = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise AuditError(f"--group {pattern} is not a regular expression ({error})") from error
    if not captures and pattern != NO_GROUPS:
        raise AuditError(f"--group {pattern} captures nothing; put the group's name in brackets: '(.*)_clip'")


DEFAULT_OPTIONS = ReadOptions()
