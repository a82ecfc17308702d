"""`sources.json`: where a scan's datasets lay and how they were read, so that `review` can play them."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lineage_audit import stored
from lineage_audit.datasets import ReadOptions
from lineage_audit.datasets.places.addresses import is_address, shown
from lineage_audit.files import write_text

NAME = "sources.json"
SCHEMA = 1


@dataclass(frozen=True)
class Sources:
    train: str | list[str]
    test: str | None
    read_options: dict[str, Any]
    folder: str = "."
    """What their paths are relative to, from the report's folder. So a project can move with its report."""

    @staticmethod
    def of(train: Any, test: Any, options: ReadOptions, out: Path) -> "Sources | None":
        """None if some dataset is in memory."""
        trains = train if isinstance(train, list | tuple) else [train]
        if not all(isinstance(each, str | os.PathLike) for each in (*trains, "" if test is None else test)):
            return None
        named = list(map(shown, trains)) if trains is train else shown(train)
        told = asdict(
            options, dict_factory=lambda pairs: {k: shown(v) if is_address(v) else v for k, v in pairs}
        )
        return Sources(named, test and shown(test), told, os.path.relpath(".", out.resolve()))

    @staticmethod
    def load(folder: Path) -> "Sources":
        return stored.load(folder / NAME, Sources, f"the {NAME} of a scan", SCHEMA)

    def save(self, folder: Path) -> None:
        write_text(folder / NAME, json.dumps({"schema": SCHEMA, **vars(self)}, default=str, indent=1) + "\n")
