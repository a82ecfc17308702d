"""Minari's usual storage: `episode_<i>/observations` in `data/main_data.hdf5`, raw or as JPEG."""

import re
from typing import Any

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.hdf5 import member, names_in
from lineage_audit.datasets.layouts.hdf5_episodes import Episodes
from lineage_audit.datasets.settings import settings_in, text_at
from lineage_audit.datasets.source import Source, indices_to_keep


def read(source: Source, file: Any) -> Dataset | None:
    numbers = sorted(int(name[8:]) for name in names_in(file) if re.fullmatch(r"episode_(0|[1-9]\d*)", name))
    if not numbers or member(file, f"episode_{numbers[0]}/observations") is None:
        return None
    part, described = source.part(), settings_in(source.path.with_name("metadata.json"))
    task = text_at(described, "env_spec/id") or text_at(described, "dataset_id")
    layout = Episodes(("observations", "infos"), ("observations",), source.frame_rate(part), task)
    layout.add(part, source, file, (f"episode_{number}" for number in numbers))
    part.keep_lists[f"{source.id}.json"] = indices_to_keep(numbers, lambda n: source.id_of(f"episode_{n}"))
    return part
