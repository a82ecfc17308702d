"""What a scan has found before anything is judged."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NamedTuple

from lineage_audit.detectors.interface import Detector, Match
from lineage_audit.fingerprints.catalogue import Catalogue, Entry

# How many of the next best candidates a match is set against.
RUNNERS_UP = 7

_as_tuple = attrgetter(*(field.name for field in fields(Match)))


class Evidence(NamedTuple):
    """What one detector found for one window of one view of a test clip."""

    detector: str
    window: int
    matches: list[Match]
    """The strongest, and any others that stand out, strongest first."""
    runners_up: list[float]
    """The strengths of the best candidates that show other events than the strongest, in order."""
    camera: str = ""

    def to_json(self) -> Any:
        return [self.detector, self.window, list(map(_as_tuple, self.matches)), self.runners_up]

    @staticmethod
    def from_json(data: Any) -> "Evidence":
        detector, window, matches, runners_up = data
        return Evidence(detector, window, [Match(*match) for match in matches], runners_up)


@dataclass
class Comparison:
    """All the evidence between one held-out split and the clips that it must not repeat.

    It is uncalibrated: it can be judged under any calibration, and for any subset of its detectors.
    """

    test: Catalogue
    detectors: dict[str, Detector]
    sources: dict[str, list[tuple[str, Entry]]]
    """For each train key, the split and entry of every view that holds those bytes."""
    clips: dict[str, list[Evidence]]
    """By test clip."""

    @property
    def train_clips(self) -> int:
        return len({(split, entry.clip) for views in self.sources.values() for split, entry in views})
