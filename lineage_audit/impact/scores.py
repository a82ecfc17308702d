"""Reads a model's result on each clip, and finds each clip in the report."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lineage_audit.errors import AuditError
from lineage_audit.tables import Table, column_key, read_table

CLIP_COLUMNS = (
    "clip",
    "test",
    "clip_id",
    "video",
    "video_id",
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


@dataclass(frozen=True)
class Scores:
    column: str
    values: dict[str, float]
    """By the report's id."""
    unmatched: list[str]
    """Ids, as written, that name no clip of the report or several."""
    respelled: dict[str, str]
    """The report's id for each one that matched only once folders or the extension were set aside."""


def read_scores(path: Path, clips: Collection[str], column: str | None) -> Scores:
    table = read_table(path, required=[CLIP_COLUMNS])
    if not table.rows:
        raise AuditError(f"{path}: there are no rows; give one for each clip, such as clip,error")
    column = _value_column(table, column)
    finder = ClipFinder(clips)
    values: dict[str, float] = {}
    written: dict[str, str] = {}
    unmatched = []
    for row in table.rows:
        name = row["clip"]
        if not name:
            raise row.error("the clip's id is empty")
        if (clip := finder.find(name)) is None:
            unmatched.append(name)
        elif clip in values:
            raise row.error(
                f"{name} is the same clip as an earlier {written[clip]}; give one row for each clip"
            )
        else:
            values[clip], written[clip] = row.number(column), name
    if not values:
        raise AuditError(
            f"{path}: no id matches a test clip of the report (this file has {unmatched[0]}, "
            f"the report has {next(iter(clips), 'no clips')})"
        )
    return Scores(column, values, unmatched, {name: clip for clip, name in written.items() if clip != name})


def higher_is_better(column: str) -> bool:
    """What the column's name says. A guess here would reverse the result, so none is made."""
    if len(said := directions(column)) != 1:
        raise AuditError(f"say which way {column} runs, with --higher-is-better or --lower-is-better")
    return said.pop()


def directions(column: str) -> set[bool]:
    """True for a word in the name that means higher is better, False for one that means lower."""
    words = set(column.split("_"))
    return {higher for higher, names in ((True, HIGHER_IS_BETTER), (False, LOWER_IS_BETTER)) if words & names}


def _value_column(table: Table, asked: str | None) -> str:
    others = [name for name in table.columns if name and table.positions[name] != table.positions["clip"]]
    if asked is not None:
        if column_key(asked) not in others:
            raise AuditError(f"{table.path}: no column is named {asked} (found: {', '.join(others)})")
        return column_key(asked)
    if not others:
        raise AuditError(f"{table.path}: there is no column of results beside the ids, such as error")
    candidates = others if len(others) == 1 else [name for name in others if directions(name)]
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
