"""robomimic and LIBERO: `data/demo_<i>/obs/<camera>`, with splits under `mask/`."""

from typing import Any

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.hdf5 import is_array, member, names_in
from lineage_audit.datasets.layouts.hdf5_episodes import Episodes
from lineage_audit.datasets.names import natural_key
from lineage_audit.datasets.settings import number_at, text_at
from lineage_audit.datasets.source import Source, names_to_keep

# robosuite's control rate, unless an environment sets another.
FRAME_RATE = 20.0


def read(source: Source, file: Any) -> Dataset | None:
    data = member(file, "data")
    demos = sorted(names_in(data), key=natural_key)
    if not any(demo.startswith("demo") for demo in demos):
        return None
    part = source.part()
    rate = source.frame_rate(part, number_at(data.attrs, "env_args/env_kwargs/control_freq"), FRAME_RATE)
    task = text_at(data.attrs, "problem_info/language_instruction") or text_at(
        data.attrs, "env_args/env_name"
    )
    Episodes(("obs",), ("states",), rate, task).add(part, source, file, (f"data/{demo}" for demo in demos))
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
