"""ALOHA: one episode a file, with raw or JPEG frames in `observations/images/<camera>`."""

from typing import Any

from lineage_audit.datasets.clip import NOTHING_RECORDED, Clip, Dataset
from lineage_audit.datasets.hdf5 import cameras, first_table, member
from lineage_audit.datasets.names import label_of
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError

IMAGES, JOINTS = "observations/images", "observations/qpos"
# The rig records every 0.02 s.
FRAME_RATE = 50.0


def read(source: Source, file: Any) -> Dataset | None:
    if member(file, IMAGES) is None and member(file, JOINTS) is None:
        return None
    part = source.part()
    rate = source.frame_rate(part, usual=FRAME_RATE)
    views, unread = cameras(source.path, file, [IMAGES], rate)
    actions = first_table(source.path, file, ["action"])
    states = first_table(source.path, file, [JOINTS]) or actions
    if not views and (unread or not states):
        raise UnreadableClipError(unread or NOTHING_RECORDED)
    if unread:
        part.unreadable[source.id] = unread
    part.clips.append(Clip(source.id, tuple(views), label_of(source.id), states, actions, step_rate=rate))
    return part
