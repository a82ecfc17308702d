"""Scores a default scan, which is given no labels, against a split's truth.csv.

python -m benchmarks.accuracy SPLIT [--rate 0.01]...

If a sources.csv lies beside its train folder, each half of the scenes is also scored apart.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.scenes import development_files
from lineage_audit import Report, scan
from lineage_audit.tables import Row, read_table


def tally(report: Report, truth: Iterable[Row]) -> dict[str, tuple[int, int]]:
    """By kind: leaks flagged and traced to their source, or other clips flagged, out of how many."""
    findings = {finding.test: finding for finding in report.clips}
    kinds = defaultdict(list)
    for row in truth:
        finding = findings.get(row["test"])
        flagged = bool(finding and finding.flagged)
        leaks = row["relationship"] in ("exact", "copy", "rerender")
        kinds[row["kind"]].append(flagged and (not leaks or finding.train in row["source"].split("|")))
    return {kind: (sum(hits), len(hits)) for kind, hits in sorted(kinds.items())}


@click.command()
@click.argument("split", type=Path)
@click.option("--rate", "rates", multiple=True, default=[0.01])
def main(split: Path, rates: list[float]) -> None:
    report = scan(split / "train", split / "test", progress=True)
    truth = read_table(split / "truth.csv").rows
    parts = {"all": truth}
    if ((home := (split / "train").resolve().parent) / "sources.csv").exists():
        files = development_files(home)
        in_half = [f"test/{row['test']}" in files or f"train/{row['source']}" in files for row in truth]
        for name, wanted in (("development", True), ("held out", False)):
            parts[name] = [row for row, half in zip(truth, in_half, strict=True) if half == wanted]
    for rate in rates:
        for name, rows in parts.items():
            print(
                f"{rate:g} {name}:",
                *(f"{k} {a}/{b}," for k, (a, b) in tally(report.at_rate(rate), rows).items()),
            )


if __name__ == "__main__":
    main()
