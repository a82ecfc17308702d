"""The summary that a scan prints."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lineage_audit.detectors.interface import LEAKS, Span
from lineage_audit.report import nearest, wording
from lineage_audit.report.findings import Finding
from lineage_audit.report.lists import cleaned_lists
from lineage_audit.report.model import Report
from lineage_audit.text import printable

COLOURS = {
    "clean": "green",
    "screened": "yellow",
    "contaminated": "red",
    "failed": "red",
    "incomplete": "yellow",
}
LISTED = 5
MEMBERS_LISTED = 4


def show(report: Report, console: Console) -> None:
    label = wording.label(report)
    headline = f"{wording.headline(report)} {wording.gate_sentence(report)}".strip()
    console.print(Text.assemble((label.upper(), f"bold {COLOURS[label]}"), ": ", headline), soft_wrap=True)
    console.print(Text("\n".join(wording.scene_sentences(report))), soft_wrap=True)
    console.print(Text(wording.chance_sentence(report) + "\n"), soft_wrap=True)
    table, counts = Table.grid(padding=(0, 2)), report.counts
    table.add_column(justify="right")
    counted = {*LEAKS, *report.gate.fail_on, *("same-scene" for f in report.clips if f.tells_label)}
    for relationship, meaning in wording.meanings(report).items():
        count = counts[relationship]
        action = "flagged" if relationship in counted else "kept"
        table.add_row(f"{count:,}", relationship, action, meaning, style=None if count else "dim")
    console.print(table)

    if report.is_self_scan:
        families = [_family([clip for _, clip in members]) for members in report.families]
        _section(console, f"Families ({len(families):,})", families, "families.csv")
    else:
        _section(
            console,
            "Strongest findings",
            [_finding(f, len(report.datasets) > 2) for f in report.flagged],
            "matches.csv",
        )
    _section(console, "Against real clips", list(nearest.sentences(report)), "nearest.csv")
    unchecked = [(f"{item.split} {item.clip}", item.reason) for item in report.unchecked]
    show_gaps(console, unchecked, report.notes, "report.json")
    console.print(Text(f"\n{printable(report.calibration['rests_on'])}", style="dim"))


def show_next_steps(report: Report, out: Path, console: Console) -> None:
    """`out` holds the report's files."""
    keep, drop = (" and ".join(map(str, cleaned_lists(report, out, held))) for held in (True, False))
    steps = []
    if report.unchecked:
        steps.append("Mend the clips that were not checked, or leave them out with --ignore.")
    what = "findings" if report.flagged or wording.is_leaking(report) else "closest matches"
    steps.append(
        f"See the {what}: lineage-audit review {shlex.quote(str(out))} (or open {out / 'report.html'})"
    )
    if wording.is_leaking(report):
        steps.append(
            f"Use {keep} to keep one clip of each event."
            if report.is_self_scan
            else f"Test only on the clips in {keep}."
        )
        steps += [f"Or keep the test set whole, and train without the clips in {drop}."] * bool(drop)
    _section(console, "What to do next", steps, "")


def show_gaps(console: Console, unchecked: Iterable[tuple[str, str]], notes: list[str], rest: str) -> None:
    """`unchecked` holds clips with their causes, and `rest` says where those not shown are."""
    lines = [f"{clip}: {cause}" for clip, cause in unchecked]
    _section(console, f"Not checked, or only in part ({len(lines):,})", lines, rest)
    _section(console, "Skipped or assumed", notes, rest)


def _finding(f: Finding, mix: bool) -> str:
    """In a `mix` of datasets, the train clip's is named."""
    source = f"{f.train} in {f.train_dataset}" if mix and f.train_dataset else f.train
    kind = "exact copy" if f.relationship == "exact" else f.relationship
    pair = f"{f.test} ({_seconds(f.test_span)}): {kind} of {source} ({_seconds(f.train_span)})"
    return ", ".join(filter(None, [pair, wording.changes(f.alignment)]))


def _family(clips: list[str]) -> str:
    return (
        f"{len(clips):,} clips: {', '.join(clips[:MEMBERS_LISTED])}{', ...' * (len(clips) > MEMBERS_LISTED)}"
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
