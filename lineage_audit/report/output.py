"""Writes a report's files."""

import csv
import io
from pathlib import Path

from lineage_audit.files import write_text
from lineage_audit.report.model import Report
from lineage_audit.text import spreadsheet_cell

MATCH_COLUMNS = (
    *("test", "train", "relationship", "detector", "p_value", "verified"),
    *("test_start", "test_end", "train_start", "train_end", "split", "train_split"),
)


def write_report(report: Report, folder: Path) -> None:
    """`report.json` goes first and comes last, so that it never stands beside another scan's lists."""
    (folder / "report.json").unlink(missing_ok=True)
    write_text(folder / "matches.csv", _matches(report))
    for side in report.datasets:
        if side.held_out:
            write_text(
                folder / f"clean-{side.split}.txt", "".join(f"{id_}\n" for id_ in report.clean(side.split))
            )
    write_text(folder / "report.json", report.to_json())


def _matches(report: Report) -> str:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow(MATCH_COLUMNS)
    for finding in report.flagged:
        for link in finding.matches:
            clips = map(spreadsheet_cell, (finding.test, link.train))
            splits = map(spreadsheet_cell, (finding.split, link.train_split))
            evidence = (link.relationship, link.detector, link.p_value, str(link.verified).lower())
            rows.writerow([*clips, *evidence, *link.test_span, *link.train_span, *splits])
    return text.getvalue()
