"""Reads a model's result on each clip, and finds each clip in the report."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lineage_audit.errors import AuditError
from lineage_audit.tables import Row, Table, column_key, read_table

CLIP_COLUMNS = (
    "clip",
    "test",
    "clip_id",
    "video",
    "video_id",
    "videoid",
    "video_name",
    "file",
    "file_name",
    "filename",
    "path",
    "id",
    "name",
)
LOWER_IS_BETTER = {
    "error",
    "err",
    "loss",
    "mse",
    "rmse",
    "mae",
    "l1",
    "l2",
    "ade",
    "fde",
    "lpips",
    "fvd",
    "nll",
}
HIGHER_IS_BETTER = {"score", "accuracy", "acc", "correct", "success", "psnr", "ssim", "iou", "f1", "reward"}
LABEL_COLUMNS = ("label", "answer", "target", "ground_truth", "gt", "truth", "true_label", "y_true", "class")
PREDICTION_WORDS = {"prediction", "pred", "predicted", "response"}
TRUTH_VALUES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True)
class Scores:
    column: str
    values: dict[str, list[float]]
    """By the report's id: one result, or one for each question about the clip."""
    groups: dict[str, str]
    """From the column of groups, if one was named and the table has it."""
    unmatched: list[str]
    """Ids, as written, that name no clip of the report or several."""
    respelled: dict[str, str]
    """The report's id for each one that matched only once folders or the extension were set aside."""


def read_scores(
    path: Path,
    clips: Collection[str],
    column: str | None,
    group_column: str | None = None,
    other: str | None = None,
) -> Scores:
    """`other` is a column that holds another model's results."""
    table = read_table(path, required=[CLIP_COLUMNS])
    if not table.rows:
        raise AuditError(f"{path}: there are no rows; give one for each clip, such as clip,error")
    finder = ClipFinder(clips)
    # A table of questions often has a running number under a name such as `video_id`, beside the file's name.
    named = [name for name in CLIP_COLUMNS if name in table.columns]
    ids = max(named, key=lambda name: sum(finder.find(row[name]) is not None for row in table.rows))
    group_column = table.find(column_key(group_column)) if group_column else None
    column = _value_column(table, column, {ids, group_column, other and column_key(other)})
    label = table.find(*LABEL_COLUMNS) if _is_prediction(column) else None
    values: dict[str, list[float]] = {}
    written: dict[str, str] = {}
    groups, unmatched = {}, []
    for row in table.rows:
        if not (name := row[ids]):
            raise row.error("the clip's id is empty")
        if (clip := finder.find(name)) is None:
            unmatched.append(name)
            continue
        if written.setdefault(clip, name) != name:
            raise row.error(f"{name} is the same clip as an earlier {written[clip]}; write its id in one way")
        values.setdefault(clip, []).append(_is_right(row, label, column) if label else _result(row, column))
        if group_column and row[group_column]:
            groups[clip] = row[group_column]
    if not values:
        raise AuditError(
            f"{path}: no id matches a test clip of the report (this file has {unmatched[0]}, "
            f"the report has {next(iter(clips), 'no clips')})"
        )
    respelled = {name: clip for clip, name in written.items() if clip != name}
    return Scores("accuracy" if label else column, values, groups, unmatched, respelled)


def _result(row: Row, column: str) -> float:
    word = row[column].casefold()
    return TRUTH_VALUES[word] if word in TRUTH_VALUES else row.number(column)


def _is_prediction(column: str) -> bool:
    return not directions(column) and not PREDICTION_WORDS.isdisjoint(column.split("_"))


def _is_right(row: Row, label: str, prediction: str) -> float:
    """Letter case does not count, and nor does the `.0` that pandas adds to a class's number."""
    if not row[label]:
        raise row.error(f"the {label} is empty")
    cells = [re.sub(r"^(\d+)[.,]0+$", r"\1", row[column].casefold()) for column in (label, prediction)]
    if fraction := next((cell for cell in cells if re.fullmatch(r"-?\d*[.,]\d+(e.\d+)?", cell)), None):
        raise row.error(
            f"{fraction} is no class, so it cannot be marked right or wrong; give each clip's error"
        )
    return float(cells[0] == cells[1])


def higher_is_better(column: str) -> bool:
    """What the column's name says. A guess here would reverse the result, so none is made."""
    if len(said := directions(column)) != 1:
        raise AuditError(f"say which way {column} runs, with --higher-is-better or --lower-is-better")
    return said.pop()


def directions(column: str) -> set[bool]:
    """True for a word in the name that means higher is better, False for one that means lower."""
    words = set(column.split("_"))
    return {higher for higher, names in ((True, HIGHER_IS_BETTER), (False, LOWER_IS_BETTER)) if words & names}


def _value_column(table: Table, asked: str | None, taken: set[str | None]) -> str:
    others = [name for name in table.columns if name and name not in taken]
    if asked is not None:
        if column_key(asked) not in others:
            raise AuditError(f"{table.path}: no column is named {asked} (found: {', '.join(others)})")
        return column_key(asked)
    if not others:
        raise AuditError(f"{table.path}: there is no column of results beside the ids, such as error")
    candidates = others if len(others) == 1 else [name for name in others if directions(name)]
    if not candidates and table.find(*LABEL_COLUMNS):
        candidates = list(filter(_is_prediction, others))
    if len(candidates) != 1:
        found = ", ".join(others)
        raise AuditError(
            f"{table.path}: name the column that holds the results with --column (found: {found})"
        )
    return candidates[0]


class ClipFinder:
    """Evaluation scripts write ids with more or fewer leading folders, or without the extension."""

    def __init__(self, clips: Collection[str]) -> None:
        self._exact = set(clips)
        self._whole: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._tails: dict[tuple[str, ...], set[str]] = defaultdict(set)

    def find(self, name: str) -> str | None:
        """The one clip that `name` can mean."""
        if name in self._exact:
            return name
        if not self._whole:
            self._index()
        parts = _parts(name)
        longer = (self._whole.get(parts[start:]) for start in range(len(parts)))
        found = self._whole.get(parts) or self._tails.get(parts) or next(filter(None, longer), set())
        return next(iter(found)) if len(found) == 1 else None

    def _index(self) -> None:
        for clip in self._exact:
            *folders, file = _parts(clip)
            for parts in ((*folders, file), (*folders, PurePosixPath(file).stem)):
                self._whole[parts].add(clip)
                for start in range(1, len(parts)):
                    self._tails[parts[start:]].add(clip)


def _parts(name: str) -> tuple[str, ...]:
    return tuple(name.replace("\\", "/").removeprefix("./").split("/"))
