"""MCAP files and ROS bags. A log is one clip, and each of its camera topics is a view."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from lineage_audit.datasets.arrays import as_states
from lineage_audit.datasets.clip import Clip, Dataset
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.datasets.logs.cameras import CAMERA_TYPE, LogCamera
from lineage_audit.datasets.logs.readers import Topic, messages, open_log
from lineage_audit.datasets.names import label_of
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.source import Source
from lineage_audit.errors import AuditError
from lineage_audit.tables import read_text

BAG_FILE = re.compile(r".*\.(db3|mcap)(\.zstd)?")
STANDARD = re.compile(
    r"(std|geometry|nav|tf2|trajectory|control|diagnostic|visualization|rosgraph|action|actionlib|audio_common)_msgs/"
    r"(?!.*(UInt8|Byte)MultiArray)|sensor_msgs/|rcl_interfaces/|rosbag2_interfaces/"
    r"|foxglove(_msgs)?[./](msg/)?(PointCloud|Grid|SceneUpdate|RawAudio|LaserScan|ImageAnnotations)"
)
"""Types that are known to hold no video, unless they are cameras."""
ROOM_FOR_PICTURES = re.compile(rb"(?m)^\s*(uint8|byte|char)\[\]|sequence<(uint8|octet)|base64")
COMMANDED = re.compile(r"action|command|cmd|target", re.IGNORECASE)


def read(source: Source) -> Dataset | None:
    part, files = source.part(), _files_of(source.path)
    if files is None:
        return None
    part.covered.update(map(place_of, files if source.path.is_dir() else ()))
    id_ = source.id or source.path.resolve().name
    with open_log(source.path) as log, reading():
        topics = [t for t in log.topics() if not source.options.ignores(PurePath(id_, t.name.lstrip("/")))]
        task, fault = log.task, log.fault
    views = tuple(
        LogCamera(source.path, files, topic) for topic in topics if CAMERA_TYPE.fullmatch(topic.type)
    )
    for topic in filter(_may_hold_video, topics):
        cause = f"messages of the type {topic.type} may hold video, and are not read; if not, pass --ignore"
        part.unreadable[f"{id_}/{topic.name.lstrip('/')}"] = cause
    if fault:
        part.unreadable[id_] = fault
    if views:
        joints = {
            bool(COMMANDED.search(t.name)): t for t in reversed(topics) if t.type.endswith("JointState")
        }
        held, acted = (
            Joints(source.path, joints[kind]) if kind in joints else None for kind in (False, True)
        )
        part.clips.append(Clip(id_, views, task or label_of(id_), held or acted, acted, is_task=True))
    return part


def _files_of(path: Path) -> tuple[Path, ...] | None:
    """Those that hold a log's messages. None for a folder that is no ROS 2 bag."""
    if not path.is_dir():
        return (path,)
    try:
        described = read_text(path / "metadata.yaml")
    except AuditError:
        return None
    if "rosbag2_bagfile_information" not in described:
        return None
    # A file that the bag's metadata leaves out is a log of its own.
    return tuple(sorted(p for p in path.iterdir() if BAG_FILE.fullmatch(p.name) and p.name in described))


def _may_hold_video(topic: Topic) -> bool:
    if CAMERA_TYPE.fullmatch(topic.type) or STANDARD.match(topic.type):
        return False
    if topic.encoding == "protobuf":  # In a definition, this is how a field says that its type is `bytes`.
        return b"\x28\x0c" in topic.definition
    known = topic.definition and topic.encoding in ("ros1", "cdr", "json")
    return not known or bool(ROOM_FOR_PICTURES.search(topic.definition))


@dataclass(frozen=True, slots=True)
class Joints:
    path: Path
    topic: Topic

    def __call__(self) -> np.ndarray:
        """Positions (message, joint). If an arm and a gripper share the topic, the arm's."""
        by_names = defaultdict(list)
        with open_log(self.path) as log:
            for _, message in messages(log, self.topic):
                with reading():
                    by_names[len(message.position), tuple(message.name)].append(message.position)
        return as_states(np.array(by_names[max(by_names)])) if by_names else np.empty((0, 0))
