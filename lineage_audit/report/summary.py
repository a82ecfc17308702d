"""A short account in Markdown, for a dataset card or a pull request."""

import re
from collections import Counter
from collections.abc import Iterable

from lineage_audit.report import wording
from lineage_audit.report.model import Report
from lineage_audit.text import printable


def markdown(report: Report) -> str:
    flagged, unchecked = len(report.flagged), Counter(item.split for item in report.unchecked)
    sides = [
        (side.split, _code(side.name), f"{side.clips:,}", f"{unchecked[side.split]:,}", _code(side.digest))
        for side in report.datasets
    ]
    counts = report.counts
    kinds = [(kind, f"{counts[kind]:,}", text) for kind, text in wording.meanings(report).items()]
    decided = Counter(finding.decision for finding in report.clips if finding.decision)
    review = " and ".join(f"{word} {count:,}" for word, count in sorted(decided.items()))
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    parts = [
        f"### Lineage audit: {report.verdict}",
        f"{wording.headline(report, report.verdict, flagged)} "
        f"{wording.chance_sentence(report.false_removal_rate, len(report.clips), flagged)}",
        # The reasons name clips, which a public summary need not.
        wording.gate_sentence(report).partition(":")[0].rstrip(".") + ".",
        review and f"Of the findings, a reviewer {review}.",
        _table(("Split", "Dataset", "Clips", "Unchecked", "Digest"), sides),
        _table(("Relationship", "Clips", "Meaning"), kinds),
        f"Detectors: {', '.join(report.settings['detectors'])}. Versions: {versions}. "
        + re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", printable(report.calibration["rests_on"])),
        "What this audit cannot see:",
        "\n".join(f"- {line}" for line in wording.BLIND_SPOTS),
    ]
    return "\n\n".join(part for part in parts if part.strip(".")) + "\n"


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ("---",) * len(header), *rows])


def _code(text: str) -> str:
    """A code span keeps a name from being read as a link or as HTML."""
    text = printable(text).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
