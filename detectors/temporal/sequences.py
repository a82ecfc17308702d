"""Lines up two sequences of maps that already share a grid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, dots, looks_of, soften, unit
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.temporal.alignment import Line, best_line, best_run

# Correlations of pictures: below the first they are unrelated, above the second they show one scene.
UNRELATED_LOOK = 0.5
SAME_LOOK = 0.7
# The correlation of change above which a step counts for a match.
BREAK_EVEN = 0.3
# Grey levels in a cell, and the length of a whole step of change, that compression alone makes.
CELL_NOISE = 2
STEP_NOISE = 1.5
# An alignment that gains less is not worth refining.
PROMISING = 0.5


class Steps(NamedTuple):
    """(steps, cells) unit vectors."""

    looks: Floats
    changes: Floats

    @staticmethod
    def of(maps: Floats, lag: int) -> "Steps":
        looks = looks_of(maps[lag:] + maps[:-lag])
        return Steps(looks, unit(soften(maps[lag:] - maps[:-lag], CELL_NOISE), STEP_NOISE))


class Aligned(NamedTuple):
    """Correlations step by step along a line, from the `first` test step that train has frames for."""

    line: Line
    first: int
    looks: Floats
    changes: Floats
    activity: Floats
    start: int
    stop: int
    gain: float

    @property
    def run(self) -> slice:
        """The stretch that agrees."""
        return slice(self.start, self.stop)

    def samples(self, lag: int) -> slice:
        """The test samples of that stretch."""
        return slice(self.first + self.start, self.first + self.stop + lag)


def resample(maps: Floats, times: NDArray, wanted: NDArray) -> Floats:
    position = np.interp(wanted, times, np.arange(len(times)))
    below = np.minimum(position.astype(np.intp), len(times) - 2)
    share = (position - below).astype(np.float32)[:, None, None]
    return maps[below] * (1 - share) + maps[below + 1] * share


def align(test: Fingerprint, train: Fingerprint, ours: Floats, theirs: Floats, barred: NDArray) -> Aligned:
    """The best stretch outside the `barred` test steps. `ours` and `theirs` are (samples, side, side)."""
    a, b = Steps.of(ours, test.lag), Steps.of(theirs, train.lag)
    a.looks[barred] = a.changes[barred] = 0
    our_activity = dots(a.changes, a.changes)
    activity = np.maximum.outer(our_activity, dots(b.changes, b.changes))
    gains = _gains(a.looks @ b.looks.T, a.changes @ b.changes.T, activity)
    frame_for_frame = train.period / test.period

    def along(line: Line) -> Aligned:
        wanted = line(test.times)
        slack = train.spacing / 2
        first, last = np.searchsorted(wanted, [train.times[0] - slack, train.times[-1] + slack])
        if last - first <= test.lag:
            nothing = np.zeros(0, np.float32)
            return Aligned(line, 0, nothing, nothing, nothing, 0, 0, 0)
        c = Steps.of(resample(theirs, train.times, wanted[first:last]), test.lag)
        steps = slice(first, last - test.lag)
        looks, changes = dots(a.looks[steps], c.looks), dots(a.changes[steps], c.changes)
        activity = np.maximum(our_activity[steps], dots(c.changes, c.changes))
        gains = _gains(looks, changes, activity)
        _, start, stop = best_run(gains[:, None])
        return Aligned(
            line, int(first), looks, changes, activity, start, stop, float(gains[start:stop].sum())
        )

    best = along(line := best_line(gains, test.step_times, train.step_times, frame_for_frame))
    if best.gain > PROMISING:
        # Most copies keep the speed or the frames of their source, and start on one of its frames.
        middle = float(test.step_times[best.first + (best.start + best.stop) // 2])
        for speed in sorted({1.0, round(frame_for_frame, 4)}):
            if abs(line.speed / speed - 1) < 0.08:
                offset = round((line.offset + (line.speed - speed) * middle) / train.period) * train.period
                best = max(along(Line(speed, offset)), best, key=lambda aligned: aligned.gain)
    return best


def _gains(looks: Floats, changes: Floats, activity: Floats) -> Floats:
    """A step in which neither view moves is no evidence, but does not end a span either."""
    return changes - np.float32(BREAK_EVEN) * activity + np.minimum(looks - np.float32(SAME_LOOK), 0.02)
