"""A short account in Markdown, for a dataset card or a pull request."""

import re
from collections import Counter
from collections.abc import Iterable

from lineage_audit.report import nearest, wording
from lineage_audit.report.model import Report
from lineage_audit.text import printable

# A comment on a pull request holds 65,536 characters, and a line is seldom over 200.
LISTED = 100


def markdown(report: Report) -> str:
    unchecked = Counter(item.split for item in report.unchecked)
    sides = [
        (side.split, _code(side.name), f"{side.clips:,}", f"{unchecked[side.split]:,}", _code(side.digest))
        for side in report.datasets
    ]
    counts = report.counts
    kinds = [(kind, f"{counts[kind]:,}", text) for kind, text in wording.meanings(report).items()]
    decided = Counter(finding.decision for finding in report.clips if finding.decision)
    review = " and ".join(f"{word} {count:,}" for word, count in sorted(decided.items()))
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    gaps = [f"{item.split} {_code(item.clip)}: {_code(item.reason)}" for item in report.unchecked]
    parts = [
        f"### Lineage audit: {wording.label(report)}",
        f"{wording.headline(report)} {wording.gate_sentence(report, names=False)}",
        " ".join(wording.scene_sentences(report)),
        wording.chance_sentence(report),
        " ".join(nearest.sentences(report)),
        review and f"Of the findings, a reviewer {review}.",
        _table(("Split", "Dataset", "Clips", "Unchecked", "Digest"), sides),
        _table(("Relationship", "Clips", "Meaning"), kinds),
        _section("Not checked, or only in part", gaps),
        _section("Skipped or assumed", list(map(_code, report.notes))),
        f"Detectors: {', '.join(report.settings['detectors'])}. Versions: {versions}. "
        + re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", printable(report.calibration["rests_on"])),
        "What this audit cannot see:",
        "\n".join(f"- {line}" for line in wording.BLIND_SPOTS),
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _section(title: str, lines: list[str]) -> str:
    rest = [f"and {len(lines) - LISTED:,} more in report.json"] * (len(lines) > LISTED)
    return "\n- ".join([f"{title}:\n", *lines[:LISTED], *rest]) if lines else ""


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ([cell.replace("|", "\\|") for cell in row] for row in [header, ("---",) * len(header), *rows])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(text: str) -> str:
    """A code span keeps a name from being read as a link or as HTML."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
