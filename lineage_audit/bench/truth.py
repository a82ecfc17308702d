"""Reads `truth.csv`: what each test clip of a split really is."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from scipy.cluster.hierarchy import DisjointSet

from lineage_audit.detectors.interface import LEAKS, Relationship, Span
from lineage_audit.errors import AuditError
from lineage_audit.impact.scores import CLIP_COLUMNS, ClipFinder
from lineage_audit.tables import Row, column_key, read_table

RELATIONSHIPS = {column_key(name): name for name in get_args(Relationship)}
# Removing one of these is a false removal. Whether removing a nearby clip is one depends on the user.
INDEPENDENT = ("independent", "same-scene")
TEST_COLUMN = ("test", *(name for name in CLIP_COLUMNS if name != "test"))
IDS_SHOWN = 5


@dataclass(frozen=True)
class Label:
    relationship: str
    kind: str
    family: str
    """Empty if the table names none."""
    sources: frozenset[str]
    """The train clips that show the same event."""
    test_span: Span | None = None
    train_span: Span | None = None

    @property
    def leaks(self) -> bool:
        return self.relationship in LEAKS


class Ids:
    """Finds the clips that a table names, and remembers the names that fit none."""

    def __init__(self, side: str, clips: Collection[str]) -> None:
        self._side, self._example, self._finder = side, min(clips, default="none"), ClipFinder(clips)
        self._unmatched: dict[str, str] = {}

    def find(self, name: str, row: Row | None = None) -> str:
        if not name and row:
            raise row.error(f"the {self._side} clip's id is empty")
        if (clip := self._finder.find(name)) is None:
            self._unmatched.setdefault(name, f"{name} ({row.table.unit} {row.line})" if row else name)
        return clip or name

    def check(self, where: object) -> None:
        if self._unmatched:
            raise AuditError(
                f"{where}: no {self._side} clip, or more than one, is called "
                f"{listed(self._unmatched.values())}; the {self._side} ids are like {self._example}"
            )


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - IDS_SHOWN:,} more" if len(names) > IDS_SHOWN else ""
    return ", ".join(names[:IDS_SHOWN]) + more


def read_span(row: Row, side: str) -> Span | None:
    """From the optional columns SIDE_start and SIDE_end, in seconds."""
    start, end = f"{side}_start", f"{side}_end"
    if not (row[start] or row[end]):
        return None
    if row.number(end) < row.number(start):
        raise row.error(f"{end} is before {start}")
    return row.number(start), row.number(end)


def read_truth(path: Path, train: Collection[str], test: Collection[str]) -> dict[str, Label]:
    """By test id, sorted."""
    table = read_table(path, required=[TEST_COLUMN, "relationship"])
    tests, trains = Ids("test", test), Ids("train", train)
    source_column = table.find("source", "sources", "train") or "source"
    labels: dict[str, Label] = {}
    for row in table.rows:
        clip = tests.find(row["test"], row)
        if (relationship := RELATIONSHIPS.get(column_key(row["relationship"]))) is None:
            known = ", ".join(RELATIONSHIPS.values())
            raise row.error(f"the relationship is {row['relationship']!r}, but must be one of {known}")
        names = [name.strip() for name in row[source_column].split("|") if name.strip()]
        if relationship in LEAKS and not names:
            raise row.error(f"{clip} is labelled {relationship}, so name its train clip under source")
        if relationship == "independent" and names:
            raise row.error(f"{clip} is labelled independent, so its source should be empty, not {names[0]}")
        # For a nearby or same-scene clip, a source is only a neighbour.
        sources = frozenset(trains.find(name, row) for name in names if relationship in LEAKS)
        kind, family = row["kind"].casefold() or relationship, row["family"].casefold()
        label = Label(relationship, kind, family, sources, read_span(row, "test"), read_span(row, "train"))
        if labels.setdefault(clip, label) != label:
            raise row.error(f"{clip} has another label on an earlier row; give one row for each clip")
    tests.check(path)
    trains.check(path)
    if not labels:
        raise AuditError(f"{path}: there are no rows; give one for each test clip")
    return dict(sorted(labels.items()))


def with_twins(truth: Mapping[str, Label], train_contents: Mapping[str, str]) -> dict[str, Label]:
    """A train clip with the same bytes as a source is a source too."""
    twins: dict[str, set[str]] = {}
    for clip, content in train_contents.items():
        twins.setdefault(content, set()).add(clip)
    return {
        clip: replace(
            label,
            sources=label.sources.union(
                *(twins[train_contents[source]] for source in label.sources if source in train_contents)
            ),
        )
        for clip, label in truth.items()
    }


def find_families(truth: Mapping[str, Label], test_contents: Mapping[str, str]) -> dict[str, int]:
    """Numbers the families. Clips that share a family's name, a source or their bytes are in one."""
    families = DisjointSet(truth)
    first: dict[tuple[str, str], str] = {}
    for clip, label in truth.items():
        ties = [("name", label.family), ("content", test_contents.get(clip, ""))]
        for tie in [*ties, *(("source", source) for source in label.sources)]:
            if tie[1]:
                families.merge(clip, first.setdefault(tie, clip))
    numbers: dict[str, int] = {}
    return {clip: numbers.setdefault(families[clip], len(numbers)) for clip in truth}
