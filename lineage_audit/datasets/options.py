"""What a user may say to settle how a dataset is read."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from lineage_audit.errors import AuditError

LIST_FORMS = ("first-last", "offset-count", "count")
NO_GROUPS = "none"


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

    def __post_init__(self) -> None:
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

    def ignores(self, path: PurePath) -> bool:
        """Whether a pattern matches the last steps of a path."""
        return any(map(path.match, self.ignore))

    def ignores_id(self, id_: str) -> bool:
        """Whether a pattern matches a clip, or a file or folder that it is in."""
        path = PurePath(id_)
        return any(map(self.ignores, (path, *path.parents)))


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
