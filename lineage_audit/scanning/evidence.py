"""What a scan has found before anything is judged."""

import math
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from lineage_audit.detectors.interface import Detector, Match
from lineage_audit.fingerprints.catalogue import Catalogue, Entry

# How many of the next best candidates a match is set against.
RUNNERS_UP = 7
# The nearest count most, so that the best of two or three look-alikes does not pass for a leak.
_HARMONIC = [1 / rank for rank in range(1, RUNNERS_UP + 1)]
WEIGHTS = [weight / sum(_HARMONIC) for weight in _HARMONIC]
# A match that may be a copy, and agrees this well, is kept for a close look however many others are too.
CLOSE = 0.9


class Evidence(NamedTuple):
    """What one detector found for one window of one view of a test clip."""

    detector: str
    window: int
    matches: list[Match]
    """The strongest, and any others that stand out, strongest first."""
    runners_up: list[float]
    """The strengths of the best candidates that show other events than the strongest, in order."""
    camera: str = ""

    def lead(self, match: Match) -> float:
        """The logarithm of a match's strength over the runners-up's, each raised to its baseline."""
        rivals = (self.runners_up + [0] * RUNNERS_UP)[:RUNNERS_UP]
        return sum(
            weight * math.log(match.strength / max(match.baseline, rival))
            for weight, rival in zip(WEIGHTS, rivals, strict=True)
        )


def encoded(evidence: list[Evidence]) -> bytes:
    """As the cache keeps it, and as a worker hands it in."""
    return zlib.compress(msgspec.msgpack.encode(evidence, enc_hook=lambda number: number.item()), 1)


def decoded(value: bytes) -> list[Evidence]:
    return msgspec.msgpack.decode(zlib.decompress(value), type=list[Evidence])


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
    probes: list[list[Evidence]] = field(default_factory=list)
    """For a sample of train's windows, what the same search finds in the rest of train."""
    caveats: dict[str, str] = field(default_factory=dict)
    """Why a test clip is too short or too blank to judge, if it is."""

    @property
    def train_clips(self) -> int:
        return len({(split, entry.clip) for views in self.sources.values() for split, entry in views})
