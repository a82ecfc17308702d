"""A finished benchmark, as tables, sentences and files."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lineage_audit.bench.curves import draw_curves
from lineage_audit.bench.metrics import ALL, Result, Share
from lineage_audit.files import write_text
from lineage_audit.measures.results import Table, write_json
from lineage_audit.text import printable
from lineage_audit.version import __version__

COMBINED = "combined"
LABEL_FREE = "label-free scan"
TRUE_STATES = "true states"


@dataclass(frozen=True)
class Benchmark:
    split: str
    thresholds_from: str
    false_removal_rate: float
    methods: dict[str, Result]
    notes: list[str]

    def tables(self) -> list[Table]:
        columns = ["Method", "Recall [95%]", "In hindsight", "Wrong source", "False removals [95%]"]
        columns += ["Nearby flagged", "Micro AP", "Span overlap"]
        rows = [
            [
                printable(name),
                f"{result.recall:.2f}",
                _figure(result.recall_in_hindsight[ALL]),
                str(result.misattributed),
                f"{_count(result.false_removals)}, {result.false_removals:.1%}",
                _count(result.nearby_flagged),
                _figure(result.micro_average_precision),
                _figure(result.span_overlap),
            ]
            for name, result in self.methods.items()
        ]
        return [
            Table(f"At a false-removal rate of {100 * self.false_removal_rate:g}%", columns, rows),
            _recall_table("Relationship", {name: r.by_relationship for name, r in self.methods.items()}),
            _recall_table("Kind", {name: r.by_kind for name, r in self.methods.items()}),
        ]

    def findings(self) -> list[str]:
        said: dict[str, list[str]] = {}
        for name, result in self.methods.items():
            for sentence in result.rests_on:
                said.setdefault(sentence, []).append(name)
        lines = [
            f"Thresholds come from {self.thresholds_from}, except those of the {LABEL_FREE}.",
            "A leak counts if it is flagged and its best match is a true source. Intervals are by family.",
            '"In hindsight" is recall with the threshold chosen on these very clips, which flatters it.',
            *(f"{', '.join(names)}: {sentence}" for sentence, names in said.items()),
        ]
        return [printable(line) for line in lines]

    def save(self, folder: Path) -> None:
        write_json(folder / "bench.json", {"version": __version__, **vars(self)})
        parts = [_inert_table(table).markdown() for table in self.tables()]
        parts += [_inert(line) for line in (*self.findings(), *self.notes)]
        write_text(folder / "bench.md", "\n\n".join(parts) + "\n")
        curved = {name: result for name, result in self.methods.items() if name != LABEL_FREE}
        draw_curves(folder / "curves.png", curved, self.false_removal_rate)


def _recall_table(by: str, shares: Mapping[str, Mapping[str, Share]]) -> Table:
    rows = [
        [printable(group), str(size.clips), str(size.families), *(f"{m[group]:.2f}" for m in shares.values())]
        for group, size in next(iter(shares.values())).items()
    ]
    return Table(f"Recall by {by.lower()} [95%]", [by, "Clips", "Families", *map(printable, shares)], rows)


def _inert(text: str) -> str:
    """Kinds, methods and paths are the user's words, which must not turn into cells, tags or links."""
    return re.sub(r"[\\|<`]|(?<=\])[(:]", r"\\\g<0>", printable(text))


def _inert_table(table: Table) -> Table:
    columns, *rows = ([_inert(cell) for cell in row] for row in (table.columns, *table.rows))
    return Table(table.title, columns, rows)


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}"


def _count(share: Share) -> str:
    return f"{share.count:,}/{share.clips:,}" if share.clips else "-"
