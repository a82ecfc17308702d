"""Tracked motion: evidence that two clips show one event, which survives a change of camera.

`worth_tracking` turns most real footage away, `track` turns frames into `Tracks`, `keys` finds candidates
in train, and `compare` weighs them.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lineage_audit.detectors.tracks.record import Tracks

if TYPE_CHECKING:
    from lineage_audit.detectors.tracks.matching.comparison import NO_MATCH, TrackMatch, compare
    from lineage_audit.detectors.tracks.matching.retrieval import KEY_SIZE, keys
    from lineage_audit.detectors.tracks.tracking.colours import Film
    from lineage_audit.detectors.tracks.tracking.gate import GATE_FRAMES, worth_tracking
    from lineage_audit.detectors.tracks.tracking.tracker import track

# Loaded on first use, so that a scan which tracks nothing never loads numba.
_MODULES = {
    **dict.fromkeys(["NO_MATCH", "TrackMatch", "compare"], "matching.comparison"),
    **dict.fromkeys(["GATE_FRAMES", "worth_tracking"], "tracking.gate"),
    **dict.fromkeys(["KEY_SIZE", "keys"], "matching.retrieval"),
    "Film": "tracking.colours",
    "track": "tracking.tracker",
}

__all__ = [
    "GATE_FRAMES",
    "KEY_SIZE",
    "NO_MATCH",
    "Film",
    "TrackMatch",
    "Tracks",
    "compare",
    "keys",
    "load_all",
    "track",
    "worth_tracking",
]


def load_all() -> None:
    for name in reversed(_MODULES):
        __getattr__(name)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]
