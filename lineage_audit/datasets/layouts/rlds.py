"""RLDS, as Open X-Embodiment, DROID and Bridge ship it: TensorFlow Datasets' shards of episodes."""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from lineage_audit.datasets import limits
from lineage_audit.datasets.arrays import Tables
from lineage_audit.datasets.clip import NOTHING_RECORDED, Clip, Dataset
from lineage_audit.datasets.layouts.rlds_features import Schema, Steps
from lineage_audit.datasets.names import counted
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.places.path import is_remote
from lineage_audit.datasets.settings import settings_in
from lineage_audit.datasets.source import KeepList, Source
from lineage_audit.datasets.tfrecord import Feature, count_records
from lineage_audit.errors import UnreadableClipError

# RLDS records no rate. Open X-Embodiment's datasets run at 1 to 30 a second, and most often at 10.
FRAME_RATE = 10.0
METADATA = ("dataset_info.json", "features.json")
TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


def read(source: Source) -> Dataset | None:
    info, features = (settings_in(source.path / name) for name in METADATA)
    if (
        not (features and isinstance(info.get("splits"), list))
        or info.get("fileFormat", "tfrecord") != "tfrecord"
    ):
        return None
    part, schema = source.part(), Schema(features)
    rate = source.frame_rate(part, usual=FRAME_RATE)
    part.covered.update(place_of(source.path / name) for name in METADATA)
    present = {path.name for path in source.path.iterdir()}
    for split in info["splits"]:
        name, shards = str(split["name"]), list(_shards(source.path, info, split))
        limits.check_amount(sum(length for _, length in shards), limits.MAX_CLIPS, "episodes")
        part.covered.update(place_of(shard) for shard, _ in shards)
        if present.isdisjoint(shard.name for shard, _ in shards):
            part.notes.append(
                f"{source.id_of('dataset_info.json')}: the split {name} is declared, but has no files"
            )
            continue
        inner, count = Dataset("", (), []), 0
        for shard, length in shards:
            ids = [source.id_of(f"{name}/{count + record}") for record in range(length)]
            _add_shard(inner, schema, shard, ids, rate)
            count += length
        if inner.clips and (unread := schema.unread()):
            inner.unreadable |= {
                source.id_of(f"{name}/{feature}"): cause for feature, cause in unread.items()
            }
        inner.splits[name] = inner.ids()
        inner.keep_lists[source.id_of(f"{name}.txt")] = _slices_to_keep(source, name, count)
        part.add(inner)
    if not part.ids():
        raise UnreadableClipError("dataset_info.json declares shards of episodes, and none of them is here")
    return part


def _shards(folder: Path, info: dict[str, Any], split: dict[str, Any]) -> Iterator[tuple[Path, int]]:
    """Each shard of a split, and how many episodes it should hold."""
    lengths = split.get("shardLengths", [])
    for index, length in enumerate(lengths):
        number, total = (f"{n:0{max(5, len(str(len(lengths))))}d}" for n in (index, len(lengths)))
        values = {"DATASET": info["name"], "SPLIT": split["name"], "FILEFORMAT": "tfrecord"}
        values |= {"SHARD_X_OF_Y": f"{number}-of-{total}", "SHARD_INDEX": number, "NUM_SHARDS": total}
        name = split.get("filepathTemplate") or TEMPLATE
        for key, value in values.items():
            name = name.replace(f"{{{key}}}", value)
        if "/" in name or "\\" in name:
            raise UnreadableClipError(
                f"dataset_info.json names {name}, outside its folder, which is not opened"
            )
        yield folder / name, int(length)


def _add_shard(part: Dataset, schema: Schema, shard: Path, ids: list[str], rate: float) -> None:
    # From afar, each record's length and label would cost requests. Its views then report what is amiss.
    near = not is_remote(shard) or not shard.exists()
    try:
        held = count_records(shard) if near else len(ids)
        cause = f"{shard.name} is cut off or damaged after {counted(held, 'episode')}"
        if held:
            schema.learn_from(shard)
    except UnreadableClipError as error:
        held, cause = 0, f"{shard.name}: {error}"
    part.unreadable |= dict.fromkeys(ids[held:], cause)
    if held > len(ids):
        part.unreadable[f"{ids[-1]}+" if ids else shard.name] = (
            f"{shard.name} holds more episodes than are declared"
        )
    for record, id_ in enumerate(ids[:held]):
        if not ((views := schema.views(shard, record, rate)) or schema.states or schema.actions):
            part.unreadable[id_] = NOTHING_RECORDED
            continue
        states, actions = (
            Tables(tuple(Steps(Feature(shard, record, spec.name), spec) for spec in specs)) if specs else None
            for specs in (schema.states or schema.actions, schema.actions)
        )
        label = _label(schema, shard, record) if near else None
        part.clips.append(Clip(id_, views, label, states, actions, is_task=True, step_rate=rate))


def _label(schema: Schema, shard: Path, record: int) -> str | None:
    with suppress(UnreadableClipError):  # Its views give the cause.
        for text in Feature(shard, record, schema.task).values(most=1) if schema.task else ():
            return text.decode(errors="replace") or None
    return None


def _slices_to_keep(source: Source, split: str, count: int) -> KeepList:
    """Such as `train[0:17]+train[18:25]`, which TensorFlow Datasets takes as its `split`."""

    def render(ids: Set[str]) -> str:
        runs = groupby(range(count), lambda index: source.id_of(f"{split}/{index}") in ids)
        kept = [list(run) for keep, run in runs if keep]
        return "+".join(f"{split}[{run[0]}:{run[-1] + 1}]" for run in kept) + "\n" * bool(kept)

    def ids_in(text: str) -> list[str]:
        runs = (
            run.removeprefix(f"{split}[").removesuffix("]").split(":")
            for run in text.replace("+", " ").split()
        )
        # One place past the end is enough to show that the text was written for a longer split.
        return [
            source.id_of(f"{split}/{index}")
            for start, stop in runs
            for index in range(max(0, int(start)), min(int(stop), max(count, int(start)) + 1))
        ]

    return KeepList(render, ids_in)
