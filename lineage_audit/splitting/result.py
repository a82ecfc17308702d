"""A split, and its files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lineage_audit import stored
from lineage_audit.datasets import Dataset, write_keep_list
from lineage_audit.files import write_text
from lineage_audit.report.output import write_list, write_table
from lineage_audit.runtime.outputs import OutputFolder

SCHEMA = 1


@dataclass(frozen=True, repr=False)
class Split:
    lists: dict[str, list[str]]
    """The clips of `train`, of `val` if it was asked for, and of `test`."""
    families: list[list[str]]
    unchecked: dict[str, str]
    """The cause for each clip that could not be read in full. These are in no list."""
    passes: bool
    """Whether a scan of the lists finds no leak."""
    notes: list[str]
    settings: dict[str, Any]
    scenes: list[list[str]] = field(default_factory=list)
    """If scenes were kept whole: the clips of each, with any that only look like them. Largest first."""
    repeats: list[str] = field(default_factory=list)
    """The clips that were left out as repeats."""

    @property
    def train(self) -> list[str]:
        return self.lists["train"]

    @property
    def val(self) -> list[str]:
        return self.lists.get("val", [])

    @property
    def test(self) -> list[str]:
        return self.lists["test"]

    def records(self) -> list[dict[str, Any]]:
        """One row for each clip that is in a list, as `pandas.DataFrame` takes them."""
        family = {clip: number for number, clips in enumerate(self.families, 1) for clip in clips}
        return [
            {"clip": clip, "split": split, "family": family.get(clip)}
            for split, clips in self.lists.items()
            for clip in clips
        ]

    def to_json(self) -> str:
        return json.dumps({"schema": SCHEMA, **vars(self)}, indent=1) + "\n"

    @staticmethod
    def load(path: str | Path) -> "Split":
        """From a `split.json`, or the folder that holds one."""
        path = Path(path) / "split.json" if Path(path).is_dir() else Path(path)
        return stored.load(path, Split, "the split.json of a split", SCHEMA)

    def __repr__(self) -> str:
        return f"<Split {', '.join(f'{len(clips):,} {split}' for split, clips in self.lists.items())}>"


def list_files(splits: Iterable[str]) -> list[str]:
    return [f"{split}.txt" for split in splits]


def write_split(result: Split, out: OutputFolder, dataset: Dataset | None) -> None:
    with out.writing(last="split.json") as folder:
        write_text(folder / "split.json", result.to_json())
        for name, (split, clips) in zip(list_files(result.lists), result.lists.items(), strict=True):
            write_list(folder / name, clips)
            if dataset:
                write_keep_list(dataset, clips, folder, f"keep-{split}")
        if result.unchecked:
            write_list(folder / "unchecked.txt", result.unchecked)
        rows = sorted((r["family"], r["split"], r["clip"]) for r in result.records() if r["family"])
        write_table(folder / "families.csv", ("family", "split", "clip"), rows)
        if result.repeats:
            write_list(folder / "repeats.txt", result.repeats)
        if result.scenes:
            place = {clip: split for split, clips in result.lists.items() for clip in clips}
            members = ((n, place[clip], clip) for n, scene in enumerate(result.scenes, 1) for clip in scene)
            write_table(folder / "scenes.csv", ("scene", "split", "clip"), members)
