"""robomimic and LIBERO: `data/demo_<i>/obs/<camera>`, with splits under `mask/`."""

import json
from typing import Any

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.datasets.hdf5 import cameras, first_table, is_array, member, names_in
from lineage_audit.datasets.names import natural_key
from lineage_audit.datasets.source import Source, names_to_keep
from lineage_audit.errors import UnreadableClipError

# robosuite's control rate, unless an environment sets another.
FRAME_RATE = 20.0


def read(source: Source, file: Any) -> Dataset | None:
    demos = sorted(names_in(member(file, "data")), key=natural_key)
    if not any(demo.startswith("demo") for demo in demos):
        return None
    part = source.part()
    rate = source.frame_rate(part, _control_rate(member(file, "data")), FRAME_RATE)
    for demo in demos:
        try:
            with reading():
                part.clips.append(_demo(source, file, demo, rate))
        except UnreadableClipError as error:
            part.unreadable[source.id_of(demo)] = str(error)
    known = set(demos)
    for split in names_in(member(file, "mask")):
        mask = member(file, f"mask/{split}")
        if is_array(mask) and mask.dtype.kind in "SO":
            limits.check_amount(mask.nbytes, limits.MAX_PIECE_BYTES)
            names = set(mask.asstr("utf-8", "replace")[...].ravel())
            part.splits[split] = set(map(source.id_of, names))
            for name in sorted(names - known):
                part.unreadable[source.id_of(name)] = f"mask/{split} lists it, but the file has no such demo"
    part.keep_lists[f"{source.id}.txt"] = names_to_keep({source.id_of(demo): demo for demo in demos})
    return part


def _control_rate(data: Any) -> float | None:
    try:
        return float(json.loads(data.attrs["env_args"])["env_kwargs"]["control_freq"])
    except (KeyError, TypeError, ValueError):
        return None


def _demo(source: Source, file: Any, demo: str, rate: float) -> Clip:
    group = f"data/{demo}"
    views = cameras(source.path, file, f"{group}/obs", rate)
    if not views:
        raise UnreadableClipError("the demo has no camera images; use a file with image observations")
    actions = first_table(source.path, file, [f"{group}/actions"])
    states = first_table(source.path, file, [f"{group}/states"]) or actions
    loaders = [table.states if table else None for table in (states, actions)]
    return Clip(source.id_of(demo), tuple(views), None, *loaders)
