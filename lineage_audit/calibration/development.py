"""What a calibration file keeps of the development split that it was made on."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from lineage_audit.calibration.null import CONFIDENCE, Null
from lineage_audit.detectors.interface import Detector
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.version import __version__

# A clip's best chance match grows with train. Leads allow for most of that, but the guarantee does not.
SIMILAR_SIZE = 2.0


def shared_out(chance: float, name: str, judges: Collection[str], detectors: Mapping[str, Detector]) -> float:
    """One detector's chance of a match as the whole search's, where `judges` all had a try at the clip."""
    if chance in (0, 1):
        return chance
    return min(1.0, chance * sum(detectors[judge].share for judge in judges) / detectors[name].share)


def surprise(chance: float) -> float:
    """A score in which the tail would have a scale of one, if the chance were right."""
    return -math.log(chance) if chance else math.inf


@dataclass(frozen=True)
class Development:
    train_clips: int
    detectors: list[str]
    """All that were run, whether or not they had anything to say."""
    null: list[dict[str, float]]
    """For each independent clip, by each detector that could judge it: the chance of its best match."""
    families: list[str]
    contents: list[str]
    """Digests of the test clips and their sources."""
    version: str = __version__

    def null_of(self, names: Collection[str]) -> Null:
        """For a search with these detectors alone."""
        scores = []
        for clip in self.null:
            judges = [name for name in clip if name in names]
            chances = (shared_out(clip[name], name, judges, DETECTORS) for name in judges)
            scores.append(surprise(min(chances, default=1.0)))
        return Null(scores, least_scale=1.0)

    def lacks(self, names: Collection[str]) -> list[str]:
        """Those of the detectors that judged no development clip. Exact matches need no calibration."""
        return sorted(set(names).difference(["exact"], *self.null))

    def rests_on(self, basis: str, rate: float, names: Collection[str], train_clips: int) -> str:
        """Whether the rate is guaranteed for a search of this size with these detectors, or why not."""
        doubts = [self.null_of(names).shortfall(rate)]
        if lacking := self.lacks(names):
            doubts.append(
                f"it has no scores from {', '.join(lacking)}, so flags must pass the default test too"
            )
        if not 1 / SIMILAR_SIZE <= train_clips / self.train_clips <= SIMILAR_SIZE:
            doubts.append(f"it searched {self.train_clips:,} train clips, and this scan {train_clips:,}")
        if self.version != __version__:
            doubts.append(f"it was made by version {self.version}")
        if any(doubts):
            return (
                f"The rate is an estimate, from a calibration on {basis}: {'; '.join(filter(None, doubts))}."
            )
        return f"The rate holds with {CONFIDENCE:.0%} confidence for clips drawn like {basis}."

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> "Development":
        """Raises `ValueError`, `KeyError`, `TypeError` or `AttributeError` if it is not one."""
        names = {key: _texts(data[key]) for key in ("detectors", "families", "contents")}
        null = [{name: float(chance) for name, chance in clip.items()} for clip in data["null"]]
        if unknown := sorted(set(names["detectors"]).difference(DETECTORS)):
            raise ValueError(f"this version has no detector {unknown[0]}")
        if not null or not set().union(*null) <= set(names["detectors"]):
            raise ValueError("the scores are missing, or are not those of its detectors")
        if not all(0 <= chance <= 1 for clip in null for chance in clip.values()):
            raise ValueError("a score is out of range")
        if not isinstance(train_clips := data["train_clips"], int) or train_clips < 1:
            raise ValueError("train_clips is not a count")
        return Development(train_clips, null=null, version=str(data["version"]), **names)


def _texts(values: Any) -> list[str]:
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        raise TypeError("expected a list of names")
    return values
