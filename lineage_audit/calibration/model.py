"""A calibration: for each detector, how far chance alone makes a match lead."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from lineage_audit import stored
from lineage_audit.calibration.development import Development
from lineage_audit.calibration.tail import Tail
from lineage_audit.files import write_text

# Schema 1 had `scales` for another law in place of `tails`. Its files open, and scans then use the default.
SCHEMA = 2
SHIPPED = Path(__file__).with_name("shipped.json")
# Leads are logarithms, so no real one comes near this.
LONGEST_LEAD = 100


@dataclass(frozen=True)
class Calibration:
    basis: str
    """What it was fitted on, as a phrase for the report."""
    tails: dict[str, Tail] = field(default_factory=dict)
    """By detector."""
    development: Development | None = None
    """With it, the tails are fixed and its clips set the thresholds. Without, the tails are priors."""

    def __post_init__(self) -> None:
        for name, tail in self.tails.items():
            if not all(0 < size < LONGEST_LEAD for size in (tail.scale, tail.limit, abs(tail.level) + 1)):
                raise ValueError(f"the tail of {name} is out of range")

    @staticmethod
    @cache
    def shipped() -> "Calibration":
        return Calibration.load(SHIPPED)

    @staticmethod
    def load(path: str | Path) -> "Calibration":
        return stored.load(Path(path), Calibration, "a calibration file", SCHEMA)

    def save(self, path: str | Path) -> None:
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        write_text(Path(path), json.dumps({"schema": SCHEMA, **fields}, indent=1) + "\n")
