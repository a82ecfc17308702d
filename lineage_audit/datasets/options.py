"""What a user may say to settle how a dataset is read."""

import math
from dataclasses import dataclass
from pathlib import Path

from lineage_audit.errors import AuditError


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

    def __post_init__(self) -> None:
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise AuditError(f"the frame rate should be above zero, but is {self.frame_rate}")


DEFAULT_OPTIONS = ReadOptions()
