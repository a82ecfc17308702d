"""Zarr replay buffers, as Diffusion Policy and UMI write them: `data/<key>` is cut at `meta/episode_ends`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import Tables, as_states, may_hold_frames, views_of
from lineage_audit.datasets.clip import NOTHING_RECORDED, Clip, Dataset, View
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.datasets.names import VIDEO_SUFFIXES, label_of, suffix_of
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.settings import number_at, settings_in
from lineage_audit.datasets.source import Source, indices_to_keep
from lineage_audit.datasets.zarr_arrays import ZarrArray, ZarrRows
from lineage_audit.errors import UnreadableClipError

# Diffusion Policy's control rate.
FRAME_RATE = 10.0
STATE = re.compile(
    r"(.*/)?((robot_)?state|agent_pos|qpos|robot\d*_(eef_(pos|pose|rot_axis_angle)|gripper_width))"
)
BESIDE_VIDEOS = "replay_buffer.zarr"
"""On a real robot, Diffusion Policy keeps the frames beside this, in `videos/<episode>/<camera>.mp4`."""
# Groups are nested two or three deep. A link could nest them for ever.
MAX_DEPTH = 8


def read(source: Source) -> Dataset | None:
    beside = (source.path / BESIDE_VIDEOS).is_dir() and (source.path / "videos").is_dir()
    store = source.path / BESIDE_VIDEOS if beside else source.path
    part = source.part()
    if array := _array_at(source.path):
        part.covered.add(place_of(source.path))
        _leave_unread(part, source, {"": array}, "it is in no replay buffer")
    elif _array_at(store / "meta" / "episode_ends"):
        arrays = dict(_arrays(source, part, store, ""))
        try:
            with reading():
                _add_episodes(part, source, store, arrays)
        except UnreadableClipError as error:
            part.unreadable[f"{source.id or '.'}/"] = str(error)
    return part if part.covered else None


def _add_episodes(part: Dataset, source: Source, store: Path, arrays: dict[str, ZarrArray]) -> None:
    ends, beside = arrays.pop("meta/episode_ends"), store != source.path
    limits.check_amount(ends.load().size, limits.MAX_CLIPS, "episodes")
    episodes = [range(*pair) for pair in pairwise([0, *map(int, ends.load()[:])])]
    if any(rows.stop < rows.start for rows in episodes):
        raise UnreadableClipError("meta/episode_ends is not in order")
    steps = {name[5:]: arrays.pop(name) for name in list(arrays) if name.startswith("data/")}
    shapes = {name: (array.load().shape, array.load().dtype) for name, array in steps.items()}
    cameras = [name for name in steps if views_of(ZarrRows(steps[name], range(0)), *shapes[name], 1, name)]
    others = {f"data/{name}": steps[name] for name in steps if name not in cameras}
    _leave_unread(part, source, arrays | others, "its shape is not (T, H, W[, C])")
    tables = [name for name, (shape, dtype) in shapes.items() if dtype.kind in "iuf" and 0 < len(shape) < 3]
    acted = [name for name in tables if name.partition("/")[0] in ("action", "actions")]
    held = [name for name in tables if STATE.fullmatch(name)] or acted
    rate = source.frame_rate(part, _rate(store, steps), FRAME_RATE)
    for number, rows in enumerate(episodes):
        id_ = source.id_of(f"episode_{number}")
        views = [v for n in cameras for v in views_of(ZarrRows(steps[n], rows, True), *shapes[n], rate, n)]
        views += _videos(part, source.path / "videos" / str(number)) if beside else []
        if short := [name for name in cameras if shapes[name][0][0] < rows.stop]:
            part.unreadable[id_] = f"data/{short[0]} ends before the episode does"
        elif not (views or held):
            part.unreadable[id_] = NOTHING_RECORDED
        else:
            states, actions = (
                Tables(tuple(ZarrRows(steps[name], rows) for name in names)) if names else None
                for names in (held, acted)
            )
            part.clips.append(Clip(id_, tuple(views), label_of(source.id), states, actions, step_rate=rate))
    last = episodes[-1].stop if episodes else 0
    if longer := [name for name in cameras if shapes[name][0][0] > last]:
        part.unreadable[source.id_of(f"data/{longer[0]}")] = f"its frames from {last:,} on are in no episode"
    part.keep_lists[source.id_of("episodes.json")] = indices_to_keep(
        range(len(episodes)), lambda number: source.id_of(f"episode_{number}")
    )


def _array_at(folder: Path) -> ZarrArray | None:
    if (folder / ".zarray").is_file():
        return ZarrArray(folder, ".zarray")
    is_array = settings_in(folder / "zarr.json").get("node_type") == "array"
    return ZarrArray(folder, "zarr.json") if is_array else None


def _arrays(source: Source, part: Dataset, folder: Path, name: str) -> Iterator[tuple[str, ZarrArray]]:
    """Those in a group, which `part` then covers. Any other files are left to the walk."""
    if array := _array_at(folder):
        part.covered.add(place_of(folder))
        yield name, array
    elif name.count("/") < MAX_DEPTH:
        part.covered.update(place_of(folder / file) for file in (".zgroup", ".zattrs", "zarr.json"))
        for inner in sorted(path for path in folder.iterdir() if path.is_dir()):
            if not source.options.ignores(inner):
                yield from _arrays(source, part, inner, f"{name}/{inner.name}".lstrip("/"))


def _leave_unread(part: Dataset, source: Source, arrays: dict[str, ZarrArray], why: str) -> None:
    for name, array in arrays.items():
        if may_hold_frames(array.load().shape, array.load().dtype):
            part.unreadable[source.id_of(name) if name else f"{source.id or '.'}/"] = (
                f"the Zarr array may hold frames, but {why}"
            )


def _rate(store: Path, steps: dict[str, ZarrArray]) -> float | None:
    if "timestamp" in steps:
        gaps = np.diff(as_states(steps["timestamp"].load())[:, 0])
        # Time stamps in any other unit than the second would give a rate that no camera has.
        if gaps.size and 1e-3 < (gap := float(np.median(gaps))) < 10:
            return round(1 / gap, 3)
    described = settings_in(store / ".zattrs") or settings_in(store / "zarr.json").get("attributes")
    return number_at(described, "fps")


def _videos(part: Dataset, folder: Path) -> list[View]:
    paths = (
        sorted(p for p in folder.iterdir() if suffix_of(p.name) in VIDEO_SUFFIXES) if folder.is_dir() else []
    )
    part.covered.update(map(place_of, paths))
    return [VideoFile(path, path.stem) for path in paths]
