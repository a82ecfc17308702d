"""Tracked motion: evidence that two clips show one event, which survives a change of camera.

`worth_tracking` turns most real footage away, `track` turns frames into `Tracks`, `keys` finds candidates
in train, and `compare` weighs them.
"""

from detectors.tracks.comparison import NO_MATCH, TrackMatch, compare
from detectors.tracks.gate import GATE_FRAMES, worth_tracking
from detectors.tracks.record import Tracks
from detectors.tracks.retrieval import KEY_SIZE, keys
from detectors.tracks.tracker import track

__all__ = [
    "GATE_FRAMES",
    "KEY_SIZE",
    "NO_MATCH",
    "TrackMatch",
    "Tracks",
    "compare",
    "keys",
    "track",
    "worth_tracking",
]
