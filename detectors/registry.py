"""The detectors that a scan runs by default. Adding one takes a module and a line here."""

from collections.abc import Iterable

from lineage_audit.detectors import scene
from lineage_audit.detectors.exact import Exact
from lineage_audit.detectors.frame.parts import FrameParts
from lineage_audit.detectors.frame.sparse import KeyFrames
from lineage_audit.detectors.frame.whole import WholeFrames
from lineage_audit.detectors.interface import Detector, Signal
from lineage_audit.detectors.motion.field import MotionField
from lineage_audit.detectors.motion.rhythm import Rhythm
from lineage_audit.detectors.motion.tracked import TrackedMotion
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.recorded import ACTIONS, STATES
from lineage_audit.detectors.states import Recorded
from lineage_audit.detectors.temporal import Temporal

_ALL: list[Detector] = [
    Exact(),
    WholeFrames(),
    FrameParts(),
    Temporal(),
    MotionField(),
    Rhythm(),
    TrackedMotion(),
    Recorded(STATES),
    Recorded(ACTIONS),
]
DETECTORS = {detector.name: detector for detector in _ALL}
# What a quick scan runs in their place.
QUICK: list[Detector] = [KeyFrames()]


def group_of(name: str) -> str:
    """The name that users choose a detector by."""
    return name.partition(".")[0]


def groups_of(detectors: Iterable[Detector]) -> list[str]:
    return list(dict.fromkeys(group_of(detector.name) for detector in detectors))


GROUPS = tuple(groups_of(_ALL))


def in_groups(groups: Iterable[str]) -> list[Detector]:
    chosen = set(groups)
    return [detector for detector in _ALL if group_of(detector.name) in chosen]


def signals_of(detectors: Iterable[Detector]) -> tuple[Signal, ...]:
    """What to extract for them. The maps are always kept, since they tell whether a view moves at all."""
    signals = [
        MAPS,
        *(signal for detector in detectors for signal in (*detector.signals, *detector.optional)),
    ]
    return tuple({signal.name: signal for signal in signals}.values())


def reads_frames(detector: Detector) -> bool:
    return all(signal.filmed for signal in detector.signals)


SIGNALS = (*signals_of(_ALL), *scene.SIGNALS)
