"""Divides the scenes of a real split into a development half and a held-out half."""

import hashlib
from pathlib import Path

from lineage_audit.tables import read_table


def development_files(split: Path) -> set[str]:
    """`train/NAME` and `test/NAME` in the development half. A leak goes wherever its source goes."""
    scenes = {row["file"]: row["scene"] or row["file"] for row in read_table(split / "sources.csv").rows}
    for row in read_table(split / "truth.csv").rows:
        if row["source"]:
            scenes[f"test/{row['test']}"] = scenes[f"train/{row['source'].split('|')[0]}"]
    shuffled = sorted(set(scenes.values()), key=lambda scene: hashlib.sha256(scene.encode()).digest())
    half = set(shuffled[: len(shuffled) // 2])
    return {file for file, scene in scenes.items() if scene in half}
