"""The timing signature: a short vector for each tick of a view, which other cameras of the event share.

A small network makes it from the cues. `benchmarks.staged.learn` trains that on simulated clips alone.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, at_places, dots, less_trend
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.motion.cues import cues

WEIGHTS = Path(__file__).with_name("signature.npz")
# Each layer sees this many ticks to either side.
REACHES = (1, 2, 4)
# Fifteen ticks a second suit any camera. Samples sparser than SPARSE get two ticks each, whatever their rate.
TICK, SPARSE = 1 / 15, 0.14
# Trends slower than this many ticks belong to the task, and every take of it has them.
TREND = 5.25
# No tick is longer than this, so that a cut or a key frame cannot decide alone.
LONGEST = 2.0
# These cues join the network's output as they are, at this weight: the size of a step and its first
# echoes, in brightness and in edges, and its speed. They know nothing of any simulator, and together the
# two beat either alone on real rigs.
PLAIN_CUES, PLAIN_WEIGHT = np.array([1, 3, 4, 5, 17, 19, 20, 32]), 0.55


@remembered
def tick_of(view: Fingerprint) -> float:
    """In seconds."""
    return TICK if view.usual_spacing < SPARSE else view.usual_spacing / 2


def inputs(view: Fingerprint) -> Floats:
    """(ticks, input) for a view of three samples or more: its cues, and their departures from the trend."""
    rows, tick, spacing = cues(view), tick_of(view), view.usual_spacing
    middles = (view.times[1:] + view.times[:-1]) / 2
    if view.times[-1] - view.times[-2] < 0.6 * spacing:
        rows, middles = rows[:-1], middles[:-1]
    swings = less_trend(rows, TREND * tick / spacing)
    swings = (swings / (swings.std(axis=0) + 0.02)).clip(-3, 3)
    sparseness = np.full((len(rows), 1), 2 * np.log(spacing / tick), np.float32)
    # Pauses in the stamps must not make ticks without end.
    ticks = np.arange(view.times[0] + tick / 2, view.times[-1], tick)[: 4 * len(rows)]
    places = np.interp(ticks, middles, np.arange(len(rows)))
    return at_places(np.hstack([rows - 0.7 * rows.mean(axis=0), swings, sparseness]), places)


@remembered
def signature(view: Fingerprint) -> Floats:
    """(ticks, 24): the network's 16 dimensions, those that vary most first, and then the plain cues."""
    weights, given = _weights(), inputs(view)
    hidden = given @ weights["in"] + weights["in bias"]
    for layer, reach in enumerate(REACHES):
        before, now, after = np.maximum(hidden, 0) @ weights[f"{layer}"]
        hidden += now + weights[f"{layer} bias"]
        hidden[reach:] += before[:-reach]
        hidden[:-reach] += after[reach:]
    ticks = np.maximum(hidden, 0) @ weights["out"]
    ticks -= ticks.mean(axis=0)
    ticks /= np.sqrt(1 + dots(ticks, ticks) / LONGEST**2)[:, None]
    return np.hstack([ticks, PLAIN_WEIGHT * given[:, given.shape[1] // 2 + PLAIN_CUES]])


@cache
def _weights() -> dict[str, NDArray]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
