"""What a release check tolerates. The verdict says what was found; the gate says whether that fails."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lineage_audit.calibration.verdict import Flag, beyond_chance
from lineage_audit.errors import AuditError
from lineage_audit.report.findings import Finding
from lineage_audit.text import printable

if TYPE_CHECKING:
    from lineage_audit.report.model import Report

RESEMBLANCES = ("nearby", "same-scene")


@dataclass(frozen=True, slots=True)
class Gate:
    max_leaked: float = 0.0
    """The share of checked clips that may leak. Flags that chance explains never fail."""
    max_unchecked: float = 0.0
    """The share of each split that may go unchecked."""
    fail_on: Sequence[str] = ()
    """Any of `nearby` and `same-scene`, to count as leaks too."""

    def __post_init__(self) -> None:
        for what, share in (("leaked", self.max_leaked), ("unchecked", self.max_unchecked)):
            if not 0 <= share < 1:
                raise AuditError(
                    f"the tolerated share of {what} clips is at least 0 and below 1, "
                    f"such as 0.02 for 2%, not {share:g}"
                )
        text = self.fail_on if isinstance(self.fail_on, str) else " ".join(self.fail_on)
        chosen = set(text.lower().replace("_", "-").replace(",", " ").split())
        if unknown := sorted(chosen.difference(RESEMBLANCES)):
            raise AuditError(f"cannot fail on {unknown[0]}; choose from {', '.join(RESEMBLANCES)}")
        object.__setattr__(self, "fail_on", tuple(sorted(chosen)))

    def counts(self, finding: Finding) -> bool:
        """Whether the clip is a leak by this gate's standard."""
        if finding.flagged or finding.tells_label or finding.relationship in self.fail_on:
            return True
        # A nearby clip is reported as that, even if it shares its scene too.
        return any(link.relationship in self.fail_on and not link.decision for link in finding.others)

    def leaks(self, report: Report) -> list[str]:
        """The failure that leaks cause, if they do."""
        clips = len(report.clips)
        counted = [finding for finding in report.clips if self.counts(finding) and not finding.accepted]
        flagged = [finding for finding in counted if finding.flagged]
        if not exceeds_chance(flagged, clips, report.false_removal_rate):
            counted = [finding for finding in counted if not finding.flagged]
        if not counted or len(counted) / clips <= self.max_leaked:
            return []
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(f.relationship for f in counted).items())
        known = " besides those accepted" * any(finding.accepted for finding in report.clips)
        first = min(counted, key=lambda finding: finding.p_value)
        return [
            f"{len(counted):,} of {clips:,} clips ({len(counted) / clips:.1%}) leak ({kinds}){known}, "
            f"and {_allowed(self.max_leaked)}; "
            f"for example, {printable(first.test)} matches {printable(first.train or '')}"
        ]

    def gaps(self, report: Report) -> list[str]:
        """The failures that unchecked clips cause."""
        sizes = {side.split: side.clips for side in report.datasets}
        return [
            f"{count:,} of {size:,} clips of {split} could not be checked, and {_allowed(self.max_unchecked)}"
            for split, count in Counter(item.split for item in report.unchecked).items()
            if count / (size := max(count, sizes.get(split, 0))) > self.max_unchecked
        ]


DEFAULT_GATE = Gate()


def _allowed(share: float) -> str:
    return f"only {share * 100:g}% are allowed" if share else "none are allowed"


def exceeds_chance(flagged: Iterable[Finding], clips: int, rate: float) -> bool:
    """A finding that a reviewer confirmed is no longer a matter of chance."""
    flags = (
        Flag(
            (f.split, f.test),
            0 if f.decision == "confirmed" else f.p_value,
            [((link.train_split, link.train), link.train_span) for link in f.links if link.is_flagged(rate)],
        )
        for f in flagged
    )
    return beyond_chance(flags, clips, rate)
