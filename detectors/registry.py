"""Every detector. Adding one takes a module and a line here."""

from collections.abc import Iterable

from lineage_audit.detectors.exact import Exact
from lineage_audit.detectors.frame import FrameHashes
from lineage_audit.detectors.interface import Detector
from lineage_audit.detectors.motion.field import MotionField
from lineage_audit.detectors.motion.rhythm import Rhythm
from lineage_audit.detectors.motion.tracked import TrackedMotion
from lineage_audit.detectors.states import Recorded
from lineage_audit.detectors.temporal import Temporal

_ALL: list[Detector] = [
    Exact(),
    FrameHashes(),
    Temporal(),
    MotionField(),
    Rhythm(),
    TrackedMotion(),
    Recorded("states"),
    Recorded("actions"),
]
DETECTORS = {detector.name: detector for detector in _ALL}


def group_of(name: str) -> str:
    """The name that users choose a detector by."""
    return name.partition(".")[0]


GROUPS = tuple(dict.fromkeys(map(group_of, DETECTORS)))


def in_groups(groups: Iterable[str]) -> list[str]:
    chosen = set(groups)
    return [name for name in DETECTORS if group_of(name) in chosen]
