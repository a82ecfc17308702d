"""ManiSkill 2 and 3: `traj_<i>/obs/...` in an HDF5 file, which a JSON file of the same name describes."""

import json
import re
from collections.abc import Set
from typing import Any

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.hdf5 import names_in
from lineage_audit.datasets.layouts.hdf5_episodes import Episodes
from lineage_audit.datasets.names import natural_key
from lineage_audit.datasets.settings import number_at, settings_in, text_at, value_at
from lineage_audit.datasets.source import KeepList, Source, names_to_keep

# The default of `SimConfig.control_freq`.
FRAME_RATE = 20.0


def read(source: Source, file: Any) -> Dataset | None:
    groups = sorted((name for name in names_in(file) if re.fullmatch(r"traj_\d+", name)), key=natural_key)
    if not groups:
        return None
    part, described = source.part(), settings_in(source.path.with_suffix(".json"))
    arguments = value_at(described, "env_info/env_kwargs")
    recorded = number_at(arguments, "sim_config/control_freq") or number_at(arguments, "control_freq")
    rate = source.frame_rate(part, recorded, FRAME_RATE)
    Episodes(("obs",), ("env_states",), rate, text_at(described, "env_info/env_id")).add(
        part, source, file, groups
    )
    if not isinstance(episodes := described.get("episodes"), list):
        part.keep_lists[f"{source.id}.txt"] = names_to_keep({source.id_of(group): group for group in groups})
        return part
    listed = {source.id_of(f"traj_{value_at(episode, 'episode_id')}"): episode for episode in episodes}
    for id_ in listed.keys() - part.ids():
        part.unreadable[id_] = "the JSON file lists it, but the HDF5 file has no such trajectory"

    def described_again(ids: Set[str]) -> str:
        """ManiSkill's loaders read the episodes that this file lists."""
        return (
            json.dumps(described | {"episodes": [listed[id_] for id_ in listed if id_ in ids]}, indent=2)
            + "\n"
        )

    def ids_in(text: str) -> list[str]:
        return [source.id_of(f"traj_{episode['episode_id']}") for episode in json.loads(text)["episodes"]]

    part.keep_lists[f"{source.id.rpartition('.')[0] or source.id}.json"] = KeepList(described_again, ids_in)
    return part
