"""The result of a scan, and its form as `report.json`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from lineage_audit import stored
from lineage_audit.errors import AuditError
from lineage_audit.report.families import Member, families
from lineage_audit.report.findings import Finding, Unchecked
from lineage_audit.report.gate import DEFAULT_GATE, Gate, exceeds_chance
from lineage_audit.report.repeats import without_repeats
from lineage_audit.report.scenes import Scenes

SCHEMA = 1
Verdict = Literal["clean", "screened", "contaminated", "incomplete"]
EXIT_STATUS: dict[Verdict, int] = {"clean": 0, "screened": 0, "contaminated": 1, "incomplete": 3}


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
    """Groups of clips that hold the same bytes. A finding lists only the first two of a group."""
    seconds: dict[str, float] = field(default_factory=dict)
    """In a dataset scanned against itself, the length of each clip that repeats another."""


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
    gate: Gate = DEFAULT_GATE
    scenes: Scenes | None = None
    """None if the scene detector did not run."""
    groups: list[list[Member]] = field(default_factory=list)
    """The declared groups that are on several sides."""
    unjudged: list[Unchecked] = field(default_factory=list)
    """The unflagged clips that were read in full, but are too short or too blank to judge."""

    @cached_property
    def flagged(self) -> list[Finding]:
        """Strongest first."""
        return sorted((f for f in self.clips if f.flagged), key=lambda finding: finding.p_value)

    @property
    def counts(self) -> Counter[str]:
        """Test clips by relationship."""
        return Counter(finding.relationship for finding in self.clips)

    @cached_property
    def verdict(self) -> Verdict:
        if exceeds_chance(self.flagged, len(self.clips), self.false_removal_rate):
            return "contaminated"
        if any(finding.tells_label for finding in self.clips):
            return "contaminated"
        if self.unchecked:
            return "incomplete"
        return "screened" if "quick" in self.settings else "clean"

    @property
    def is_self_scan(self) -> bool:
        """Whether one dataset was checked against itself."""
        return len(self.datasets) == 1 and all(f.train_split in (None, f.split) for f in self.clips)

    @cached_property
    def families(self) -> list[list[Member]]:
        """Groups of (split, clip) that show one event, largest first."""
        return families(self.flagged)

    @cached_property
    def _leaks(self) -> list[str]:
        return self.gate.leaks(self)

    @property
    def failures(self) -> list[str]:
        """Why the gate fails. Empty if it passes."""
        return self._leaks + self.gate.gaps(self)

    @property
    def exit_status(self) -> int:
        if self._leaks:
            return EXIT_STATUS["contaminated"]
        return EXIT_STATUS["incomplete" if self.gate.gaps(self) else "clean"]

    def assert_clean(
        self,
        *,
        max_leaked: float | None = None,
        max_unchecked: float | None = None,
        fail_on: Sequence[str] = (),
    ) -> None:
        """Raise `AssertionError` unless the gate passes. The arguments alter the gate of the scan."""
        __tracebackhide__ = True
        gate = Gate(
            self.gate.max_leaked if max_leaked is None else max_leaked,
            self.gate.max_unchecked if max_unchecked is None else max_unchecked,
            fail_on or self.gate.fail_on,
        )
        if failures := replace(self, gate=gate).failures:
            raise AssertionError("\n".join(failures))

    def clean(self, split: str | None = None) -> list[str]:
        """The clips of a held-out split (by default the last) that were checked in full and may stay.

        Of a dataset scanned against itself, the repeats that hold the most footage stay.
        """
        held_out = [side.split for side in self.datasets if side.held_out]
        split = split or held_out[-1]
        if split not in held_out:
            raise AuditError(f"no split named {split} was checked; choose from {', '.join(held_out)}")
        unchecked = {item.clip for item in self.unchecked if item.split == split}
        checked = [f for f in self.clips if f.split == split and f.test not in unchecked]
        if self.is_self_scan:
            return without_repeats(checked, self.datasets[0].seconds)
        return [finding.test for finding in checked if not self.gate.counts(finding)]

    def sources(self, split: str = "train") -> list[str]:
        """The clips of a train split that flagged clips match: those to drop if test must stay whole."""
        found = {link.train for f in self.flagged for link in f.matches if link.train_split == split}
        telling = {(f.split, f.test) for f in self.clips if f.tells_label}
        scenes = [
            each for each in (self.scenes.members if self.scenes else ()) if not telling.isdisjoint(each)
        ]
        found.update(clip for members in (*self.groups, *scenes) for side, clip in members if side == split)
        for side in self.datasets:
            for group in side.identical if side.split == split else ():
                if not found.isdisjoint(group):
                    found.update(group)
        return sorted(found)

    def records(self) -> list[dict[str, Any]]:
        """One flat row for each checked clip, as `pandas.DataFrame` takes them."""
        family = {member: number for number, members in enumerate(self.families, 1) for member in members}
        plain = ("test", "split", "relationship", "flagged", "train", "train_split", "detector", "p_value")
        ends = ("test_start", "test_end", "train_start", "train_end")
        return [
            {name: getattr(f, name) for name in (*plain, "verified", "decision", "accepted", "train_dataset")}
            | dict(zip(ends, (*(f.test_span or (None, None)), *(f.train_span or (None, None))), strict=True))
            | {"matches": len(f.matches), "family": family.get((f.split, f.test))}
            for f in self.clips
        ]

    def at_rate(self, false_removal_rate: float) -> "Report":
        """The same evidence judged at another rate, with no new search."""
        check_rate(false_removal_rate)
        clips = [finding.at_rate(false_removal_rate) for finding in self.clips]
        return replace(self, false_removal_rate=false_removal_rate, clips=clips)

    def to_json(self) -> str:
        head: dict[str, Any] = {
            "schema": SCHEMA,
            "verdict": self.verdict,
            "false_removal_rate": self.false_removal_rate,
        }
        head["gate"] = asdict(self.gate) | {"exit_status": self.exit_status, "failures": self.failures}
        order: tuple[str, ...] = (
            "versions",
            "settings",
            "calibration",
            "datasets",
            "notes",
            "unchecked",
            "unjudged",
            "families",
        )
        order += ("groups", "scenes", "clips")
        body = head | {name: getattr(self, name) for name in order}
        return "{\n" + ",\n".join(f' "{name}": {_by_line(value)}' for name, value in body.items()) + "\n}\n"

    def __repr__(self) -> str:
        counts = f"{len(self.flagged):,} of {len(self.clips):,} flagged, {len(self.unchecked):,} unchecked"
        return f"<Report {self.verdict}: {counts}>"

    @staticmethod
    def load(path: str | Path) -> "Report":
        """From a `report.json`, or the folder that holds one."""
        path = Path(path) / "report.json" if Path(path).is_dir() else Path(path)
        return stored.load(path, Report, "the report.json of a scan", SCHEMA)


def check_rate(rate: float) -> None:
    if not 0 < rate < 1:
        raise AuditError(
            f"the false-removal rate is a share above 0 and below 1, such as 0.01 for 1%, not {rate}"
        )


def _by_line(value: Any) -> str:
    """A list takes one line an item, which greps and diffs well and is far quicker than `indent`."""
    encode = json.JSONEncoder(default=_fields).encode
    if value and isinstance(value, list):
        return "[\n  " + ",\n  ".join(map(encode, value)) + "\n ]"
    return encode(value)


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}
