"""Claims from a user's own detector: a table of pair scores, or a function behind an entry point."""

import math
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import entry_points
from pathlib import Path

from lineage_audit.bench.methods import Claim, Claims, ranked
from lineage_audit.bench.splits import Split
from lineage_audit.bench.truth import TEST_COLUMN, Ids, read_span
from lineage_audit.datasets import Dataset
from lineage_audit.detectors.interface import Span
from lineage_audit.errors import AuditError
from lineage_audit.tables import read_table

ENTRY_POINTS = "lineage_audit.matchers"

Matcher = Callable[[Dataset, Dataset], Iterable[tuple]]
"""Takes train and test, and yields the fields of a `Claim` for each pair that it has a score for."""


def read_claims(path: Path, split: Split) -> Claims:
    table = read_table(path, required=[(*TEST_COLUMN, "query"), ("train", "source", "reference")])
    column = table.find("score", "similarity", "distance")
    if column is None:
        raise AuditError(f"{path}: no column is named score, similarity or distance")
    sign = -1 if column == "distance" else 1
    tests, trains = Ids("test", split.test.ids()), Ids("train", split.train.ids())
    claims = ranked(
        Claim(
            tests.find(row["test"], row),
            trains.find(row["train"], row),
            sign * row.number(column),
            read_span(row, "test"),
            read_span(row, "train"),
        )
        for row in table.rows
    )
    tests.check(path)
    trains.check(path)
    return claims


def load_matcher(name: str) -> Matcher:
    registered = entry_points(group=ENTRY_POINTS)
    if name not in registered.names:
        known = ", ".join(sorted(registered.names)) or "none"
        raise AuditError(f"no matcher {name} is registered under {ENTRY_POINTS} (found: {known})")
    return registered[name].load()


def run_matcher(name: str, matcher: Matcher, split: Split) -> Claims:
    tests, trains = Ids("test", split.test.ids()), Ids("train", split.train.ids())

    def checked() -> Iterator[Claim]:
        for item in matcher(split.train, split.test):
            try:
                test, train, score, test_span, train_span = Claim(*item)
                if not math.isfinite(score):
                    raise ValueError("the score is not finite")
                spans = _span(test_span), _span(train_span)
            except (TypeError, ValueError) as error:
                raise AuditError(
                    f"{name} gave {item!r:.200}, not (test id, train id, score): {error}"
                ) from error
            yield Claim(tests.find(str(test)), trains.find(str(train)), float(score), *spans)

    claims = ranked(checked())
    tests.check(name)
    trains.check(name)
    return claims


def _span(span: Span | None) -> Span | None:
    if span is None:
        return None
    start, end = span
    return float(start), float(end)
