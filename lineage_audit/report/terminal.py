"""The summary that a scan prints."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from detectors.interface import LEAKS, Span
from lineage_audit.report.model import Report
from lineage_audit.text import printable

MEANINGS = {
    "exact": "the same bytes or pixels as a train clip",
    "copy": "the same footage, re-encoded or edited",
    "rerender": "the same event in another look or from another camera",
    "nearby": "a separate event that closely resembles one in train",
    "same-scene": "the same camera and setting, a different event",
    "independent": "nothing like it in train",
}
COLOURS = {"clean": "green", "contaminated": "red", "incomplete": "yellow"}
LISTED = 8


def show(report: Report, console: Console) -> None:
    console.print(
        Text.assemble((report.verdict.upper(), f"bold {COLOURS[report.verdict]}"), ": ", headline(report))
    )
    console.print(Text(chance_sentence(report)), end="\n\n")
    counts = Table.grid(padding=(0, 2))
    counts.add_column(justify="right")
    for relationship, meaning in MEANINGS.items():
        count = report.counts[relationship]
        action = "flagged" if relationship in LEAKS else "kept"
        counts.add_row(f"{count:,}", relationship, action, meaning, style=None if count else "dim")
    console.print(counts)

    strongest = [
        f"{f.test} ({_seconds(f.test_span)}): {f.relationship} of {f.train} ({_seconds(f.train_span)})"
        for f in report.flagged
    ]
    _section(console, "Strongest findings", strongest, "matches.csv")
    unchecked = [f"{item.split} {item.clip}: {item.reason}" for item in report.unchecked]
    _section(console, f"Not checked, or only in part ({len(unchecked):,})", unchecked, "report.json")
    _section(console, "Notes", report.notes, "report.json")
    console.print(Text(f"\n{printable(report.calibration['rests_on'])}", style="dim"))


def headline(report: Report) -> str:
    flagged, clips = len(report.flagged), len(report.clips)
    if report.verdict == "contaminated":
        alone = len(report.datasets) == 1
        where = "that another clip shows too" if alone else "that is already in train"
        subject = f"{flagged:,} of {clips:,} {'' if alone else 'test '}clips ({flagged / clips:.1%})"
        return f"{subject} {'shows' if flagged == 1 else 'show'} an event {where}."
    found = f"no leak beyond chance among {clips:,} checked clip{'s' * (clips != 1)}"
    if report.verdict == "incomplete":
        return f"{found}, but {len(report.unchecked):,} could not be read in full."
    return f"{found}."


def chance_sentence(report: Report) -> str:
    return (
        f"At a false-removal rate of {report.false_removal_rate * 100:g}%, chance alone flags up to about "
        f"{report.expected_by_chance:.1f} of this many; this scan flagged {len(report.flagged):,}."
    )


def _seconds(span: Span | None) -> str:
    return f"{span[0]:.1f}-{span[1]:.1f} s" if span else ""


def _section(console: Console, title: str, lines: list[str], rest: str) -> None:
    if not lines:
        return
    console.print(Text(f"\n{title}", style="bold"))
    for line in lines[:LISTED]:
        console.print(Text(f"  {printable(line)}"), soft_wrap=True)
    if len(lines) > LISTED:
        console.print(Text(f"  and {len(lines) - LISTED:,} more in {rest}"))
