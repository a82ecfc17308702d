"""What a dataset recorded beside its video, one row a step."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.fingerprint import Arrays
from lineage_audit.detectors.interface import Signal

# Storing a recording at another precision moves it by less than this share of its motion.
PRECISION = 2e-3


class Table(Signal):
    filmed = False

    def __init__(self, name: str) -> None:
        self.name = name

    def of_tables(self, tables: Mapping[str, NDArray]) -> Arrays:
        return {"rows": tables[self.name]} if len(tables.get(self.name, ())) else {}

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        """Two tables of one clip span the same time, but may differ in their number of rows."""
        rows = arrays["rows"]
        return {"rows": rows[part.start * len(rows) // samples : part.stop * len(rows) // samples]}

    def same(self, a: Arrays, b: Arrays) -> bool:
        ours, theirs = (np.nan_to_num(side["rows"], posinf=0, neginf=0).astype(float) for side in (a, b))
        if ours.shape != theirs.shape:
            return False
        return bool((np.abs(ours - theirs) <= PRECISION * np.ptp(ours, axis=0)).all())

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        return arrays["rows"].ndim == 2 and len(arrays["rows"]) <= samples


STATES, ACTIONS = Table("states"), Table("actions")
