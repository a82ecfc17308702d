"""What a user may say to settle how a dataset is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from lineage_audit.errors import AuditError

LIST_FORMS = ("first-last", "offset-count", "count")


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

    def __post_init__(self) -> None:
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


DEFAULT_OPTIONS = ReadOptions()
