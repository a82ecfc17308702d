"""ALOHA: one episode a file, with raw or JPEG frames in `observations/images/<camera>`."""

from typing import Any

from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.hdf5 import cameras, first_table, member
from lineage_audit.datasets.names import label_of
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

IMAGES = "observations/images"
# The rig records every 0.02 s.
FRAME_RATE = 50.0


def read(source: Source, file: Any) -> Dataset | None:
    if member(file, IMAGES) is None:
        return None
    part = source.part()
    views, unread = cameras(source.path, file, [IMAGES], source.frame_rate(part, usual=FRAME_RATE))
    if not views:
        raise UnreadableClipError(unread or "the episode has no camera images")
    if unread:
        part.unreadable[source.id] = unread
    actions = first_table(source.path, file, ["action"])
    states = first_table(source.path, file, ["observations/qpos"]) or actions
    part.clips.append(Clip(source.id, tuple(views), label_of(source.id), states, actions))
    return part
