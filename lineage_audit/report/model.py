"""The result of a scan, and its form as `report.json`."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from lineage_audit.calibration.chance import beyond_chance
from lineage_audit.errors import AuditError
from lineage_audit.report.findings import Finding, Link, Unchecked

SCHEMA = 1
Verdict = Literal["clean", "contaminated", "incomplete"]
EXIT_STATUS: dict[Verdict, int] = {"clean": 0, "contaminated": 1, "incomplete": 3}


@dataclass(frozen=True, slots=True)
class Side:
    """One of the datasets of a scan."""

    split: str
    name: str
    clips: int
    digest: str
    """Changes if any clip is added, removed, renamed or altered."""
    held_out: bool
    identical: list[list[str]] = field(default_factory=list)
    """Groups of clips that hold the same bytes. A finding lists only the first hundred of a group."""


@dataclass(frozen=True)
class Report:
    false_removal_rate: float
    clips: list[Finding]
    unchecked: list[Unchecked]
    datasets: list[Side]
    notes: list[str]
    settings: dict[str, Any]
    calibration: dict[str, Any]
    versions: dict[str, str]

    @cached_property
    def flagged(self) -> list[Finding]:
        """Strongest first."""
        return sorted((f for f in self.clips if f.flagged), key=lambda finding: finding.p_value)

    @property
    def counts(self) -> Counter[str]:
        """Test clips by relationship."""
        return Counter(finding.relationship for finding in self.clips)

    @property
    def expected_by_chance(self) -> float:
        """How many flags a clean split of this size may get."""
        return self.false_removal_rate * len(self.clips)

    @cached_property
    def verdict(self) -> Verdict:
        p_values = [finding.p_value for finding in self.flagged]
        if beyond_chance(p_values, len(self.clips), self.false_removal_rate):
            return "contaminated"
        return "incomplete" if self.unchecked else "clean"

    def clean(self, split: str = "test") -> list[str]:
        """The clips of a held-out split that were checked to their end and not flagged."""
        unchecked = {item.clip for item in self.unchecked if item.split == split}
        return [f.test for f in self.clips if f.split == split and not f.flagged and f.test not in unchecked]

    def at_rate(self, false_removal_rate: float) -> "Report":
        """The same evidence judged at another rate, with no new search."""
        check_rate(false_removal_rate)
        clips = [finding.at_rate(false_removal_rate) for finding in self.clips]
        return replace(self, false_removal_rate=false_removal_rate, clips=clips)

    def to_json(self) -> str:
        head = {"schema": SCHEMA, "verdict": self.verdict, "false_removal_rate": self.false_removal_rate}
        order = ("versions", "settings", "calibration", "datasets", "notes", "unchecked", "clips")
        body = {name: getattr(self, name) for name in order}
        return json.dumps(head | body, default=_fields, indent=1) + "\n"

    @staticmethod
    def load(path: str | Path) -> "Report":
        """From a `report.json`, or the folder that holds one."""
        path = Path(path) / "report.json" if Path(path).is_dir() else Path(path)
        try:
            data = json.loads(path.read_bytes())
            if data["schema"] != SCHEMA:
                raise AuditError(f"{path}: report schema {data['schema']} needs a newer lineage-audit")
            return Report(
                data["false_removal_rate"],
                [_finding(clip) for clip in data["clips"]],
                [Unchecked(**item) for item in data["unchecked"]],
                [Side(**side) for side in data["datasets"]],
                *(data[name] for name in ("notes", "settings", "calibration", "versions")),
            )
        except OSError as error:
            raise AuditError(f"{path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise AuditError(
                f"{path}: not the report.json of a scan ({type(error).__name__}: {error})"
            ) from error


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise AuditError(
            f"the false-removal rate is a share above 0 and below 1, such as 0.01 for 1%, not {rate}"
        )


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}


def _finding(data: dict[str, Any]) -> Finding:
    spans: dict[str, Any] = {name: data[name] and tuple(data[name]) for name in ("test_span", "train_span")}
    links: dict[str, Any] = {name: tuple(map(Link.from_json, data[name])) for name in ("matches", "others")}
    return Finding(**data | spans | links)
