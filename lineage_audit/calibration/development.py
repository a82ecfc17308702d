"""What a calibration file keeps of the labelled split that it was made on."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lineage_audit.calibration.guarantee import CONFIDENCE, Null
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.version import __version__

# A clip's best chance match grows with train. Leads allow for most of that, but the guarantee does not.
SIMILAR_SIZE = 2.0


def shared_out(p_value: float, name: str, shares: Mapping[str, float]) -> float:
    """One detector's p-value as the whole search's. `shares` has all the detectors that had a try."""
    return p_value if p_value in (0, 1) else min(1.0, p_value * sum(shares.values()) / shares[name])


def surprise(p_value: float) -> float:
    """A score in which the tail would have a scale of one, if the p-value were right."""
    return -math.log(p_value) if p_value else math.inf


@dataclass(frozen=True)
class Development:
    train_clips: Annotated[int, Meta(ge=1)]
    detectors: list[str]
    """All that were run, whether or not they had anything to say."""
    null: Annotated[list[dict[str, Annotated[float, Meta(ge=0, le=1)]]], Meta(min_length=1)]
    """For each independent clip, by each detector that could judge it: the p-value of its best match."""
    families: list[str]
    contents: list[str]
    """Digests of the test clips and their sources."""
    version: str = __version__

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.detectors).difference(DETECTORS)):
            raise ValueError(f"this version has no detector {unknown[0]}")
        if not set().union(*self.null) <= set(self.detectors):
            raise ValueError("the scores are not those of its detectors")

    def null_of(self, names: Collection[str]) -> Null:
        """For a search with these detectors alone."""
        scores = []
        for clip in self.null:
            shares = {name: DETECTORS[name].share for name in clip if name in names}
            scores.append(surprise(min((shared_out(clip[n], n, shares) for n in shares), default=1.0)))
        return Null(scores, least_scale=1.0)

    def lacks(self, names: Collection[str]) -> set[str]:
        """Those of the detectors that judged no development clip."""
        return set(names).difference(*self.null)

    def obstacle(self, rate: float, names: Collection[str]) -> str | None:
        """Why its clips cannot set the thresholds, as a clause. None if they can."""
        if self.version != __version__:
            return f"version {self.version} made it, and scored matches otherwise; run calibrate again"
        return self.null_of(names).too_few(rate)

    def rests_on(
        self, basis: str, rate: float, names: Collection[str], lacking: Collection[str], train_clips: int
    ) -> str:
        """Whether the rate is guaranteed for a search of this size with these detectors, or why not."""
        doubts = [self.null_of(names).shortfall(rate)]
        if lacking:
            doubts.append(
                f"it has no scores from {', '.join(sorted(lacking))}, so flags must pass the default test too"
            )
        if not 1 / SIMILAR_SIZE <= train_clips / self.train_clips <= SIMILAR_SIZE:
            doubts.append(f"it searched {self.train_clips:,} train clips, and this scan {train_clips:,}")
        if any(doubts):
            return (
                f"The rate is an estimate, from a calibration on {basis}: {'; '.join(filter(None, doubts))}."
            )
        return f"The rate holds with {CONFIDENCE:.0%} confidence for clips drawn like {basis}."
