"""Every detector. Adding one takes a module and a line here."""

from collections.abc import Iterable

from detectors.exact import Exact
from detectors.frame import FrameHashes
from detectors.interface import Detector
from detectors.motion.field import MotionField
from detectors.motion.rhythm import Rhythm
from detectors.motion.tracked import TrackedMotion
from detectors.states import Recorded
from detectors.temporal import Temporal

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
