"""The timing signature: a short vector for each tick of a view, which other cameras of the event share.

A small network makes it from the cues. `benchmarks.staged.learn` trains that on simulated clips alone.
"""

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, at_places, dots, less_trend, trend
from lineage_audit.detectors.fingerprint import Arrays, Fingerprint, remembered
from lineage_audit.detectors.interface import WINDOW_SECONDS, Signal
from lineage_audit.detectors.motion.cues import cues

WEIGHTS = Path(__file__).with_name("signature.npz")
# Each layer sees this many ticks to either side.
REACHES = (1, 2, 4)
# Fifteen ticks a second suit any camera. Samples sparser than SPARSE get two ticks each, whatever their rate.
TICK, SPARSE = 1 / 15, 0.14
# Trends slower than this many ticks belong to the task, and every take of it has them.
TREND = 5
# Cues are scaled by what they do over this many ticks, so that an excerpt has the same as its source.
SETTING = 20
# No tick is longer than this, so that a cut or a key frame cannot decide alone.
LONGEST = 2.0
# These cues join the network's output as they are, at this weight: the size of a step and its first
# echoes, in brightness and in edges, and its speed. They know nothing of any simulator, and together the
# two beat either alone on real rigs.
PLAIN_CUES, PLAIN_WEIGHT = np.array([1, 3, 4, 5, 17, 19, 20, 32]), 0.55
DIMENSIONS = 24
# Shorter views would match by chance.
FEWEST_SAMPLES = 12
# A signature is rounded to steps of this size, which adds under a hundredth to its variance.
GRAIN = np.float32(1 / 12)


class Signature(Signal):
    """Deriving one costs ten times what comparing it does, so views of one window keep theirs."""

    # Those of other weights cannot be compared, and under another name they are passed over.
    name = f"signature {zlib.crc32(WEIGHTS.read_bytes()):08x}"
    derived = True

    def of_view(self, view: Fingerprint) -> Arrays:
        return {"ticks": _rounded(view)} if has_timing(view) and view.duration <= WINDOW_SECONDS else {}

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        return {}

    def same(self, a: Arrays, b: Arrays) -> bool:
        """It comes from the maps, which tell."""
        return True

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        ticks = arrays["ticks"]
        return ticks.dtype == np.int8 and ticks.shape[1:] == (DIMENSIONS,) and 0 < len(ticks) <= 4 * samples


SIGNATURE = Signature()


def has_timing(view: Fingerprint) -> bool:
    """A few objects on a plain ground have tracks, which say more."""
    return len(view.times) >= FEWEST_SAMPLES and not (view.is_still or view.is_bare)


@remembered
def signature(view: Fingerprint) -> Floats:
    """(ticks, DIMENSIONS), those that vary most first."""
    held = view.arrays.get(SIGNATURE.name)
    return (held["ticks"] if held else _rounded(view)) * GRAIN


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
    swings, setting = less_trend(rows, TREND * tick / spacing), SETTING * tick / spacing
    swings = (swings / (np.sqrt(trend(swings * swings, setting)) + 0.02)).clip(-3, 3)
    sparseness = np.full((len(rows), 1), 2 * np.log(spacing / tick), np.float32)
    # Pauses in the stamps must not make ticks without end.
    ticks = np.arange(view.times[0] + tick / 2, view.times[-1], tick)[: 4 * len(rows)]
    places = np.interp(ticks, middles, np.arange(len(rows)))
    return at_places(np.hstack([rows - 0.7 * trend(rows, setting), swings, sparseness]), places)


def embedded(given: Floats, weights: Mapping[str, NDArray]) -> Floats:
    """(ticks, DIMENSIONS) from a view's `inputs`: the network's output, and then the plain cues."""
    hidden = given @ weights["in"] + weights["in bias"]
    for layer, reach in enumerate(REACHES):
        before, now, after = np.maximum(hidden, 0) @ weights[f"{layer}"]
        hidden += now + weights[f"{layer} bias"]
        hidden[reach:] += before[:-reach]
        hidden[:-reach] += after[reach:]
    ticks = less_trend(np.maximum(hidden, 0) @ weights["out"], TREND)
    ticks /= np.sqrt(1 + dots(ticks, ticks) / LONGEST**2)[:, None]
    return np.hstack([ticks, PLAIN_WEIGHT * given[:, given.shape[1] // 2 + PLAIN_CUES]])


def _rounded(view: Fingerprint) -> NDArray[np.int8]:
    return np.rint(embedded(inputs(view), _weights()) @ _weights()["turn"] / GRAIN).astype(np.int8)


@cache
def _weights() -> dict[str, NDArray]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
