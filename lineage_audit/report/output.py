"""Writes a report's files."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lineage_audit.datasets import Dataset, write_keep_list
from lineage_audit.files import write_text
from lineage_audit.report import page, summary
from lineage_audit.report.families import Member
from lineage_audit.report.model import Report
from lineage_audit.report.nearest import Nearest
from lineage_audit.report.page import Previews
from lineage_audit.report.sources import Sources
from lineage_audit.runtime.outputs import OutputFolder
from lineage_audit.text import spreadsheet_cell

MATCH_COLUMNS = (
    *("test", "train", "relationship", "detector", "p_value", "verified"),
    *("test_start", "test_end", "train_start", "train_end", "split", "train_split", "decision", "digest"),
    *("train_digest", "train_dataset"),
)


def write_report(
    report: Report,
    out: OutputFolder,
    datasets: Mapping[str, Dataset],
    previews: Previews,
    sources: Sources | None = None,
    nearest: Sequence[Nearest] = (),
) -> None:
    """`datasets` holds, by split, those whose videos are at hand."""
    with out.writing(last="report.json") as folder:
        write_text(folder / "report.json", report.to_json())
        write_text(folder / "summary.md", summary.markdown(report))
        write_table(folder / "matches.csv", MATCH_COLUMNS, _matches(report))
        write_table(folder / "families.csv", ("family", "split", "clip"), _numbered(report.families))
        if nearest:
            write_table(folder / "nearest.csv", Nearest._fields, nearest)
        if report.scenes:
            write_table(folder / "scenes.csv", ("scene", "split", "clip"), _numbered(report.scenes.members))
        for side in report.datasets:
            split, dataset = side.split, datasets.get(side.split)
            if side.held_out:
                kept = report.clean(split)
                write_list(folder / f"clean-{split}.txt", kept)
            else:
                dropped = report.sources(split)
                write_list(folder / f"drop-{split}.txt", dropped)
                unchecked = [item.clip for item in report.unchecked if item.split == split]
                kept = sorted(dataset.ids().difference(dropped, unchecked)) if dataset else []
            if dataset and not write_keep_list(dataset, kept, folder, f"keep-{split}"):
                write_list(folder / f"keep-{split}.txt", kept)
        if sources:
            sources.save(folder)
        write_text(folder / "report.html", page.render(report, previews, folder))


def write_list(path: Path, clips: Iterable[str]) -> None:
    """A line break in a name is spelled out, or its halves could pass for other clips."""
    write_text(path, "".join(clip.replace("\n", "\\n").replace("\r", "\\r") + "\n" for clip in clips))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(columns)
    table.writerows(
        [spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    write_text(path, text.getvalue())


def _numbered(sets: list[list[Member]]) -> Iterator[tuple]:
    return ((number, *member) for number, members in enumerate(sets, 1) for member in members)


def _matches(report: Report) -> Iterator[tuple]:
    for finding in report.flagged:
        for link in finding.matches:
            evidence = (link.relationship, link.detector, link.p_value, str(link.verified).lower())
            places = (*link.test_span, *link.train_span, finding.split, link.train_split)
            yield (
                finding.test,
                link.train,
                *evidence,
                *places,
                link.decision,
                finding.digest,
                link.train_digest,
                link.train_dataset,
            )
