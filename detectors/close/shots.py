"""Lines up two shots frame by frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Alignment, Piece, Span
from lineage_audit.detectors.change import Floats, dots, flat, unit
from lineage_audit.detectors.close.fitting import evenly, outlines
from lineage_audit.detectors.close.pairing import best_path
from lineage_audit.detectors.close.placement import Grid, Placement

PAIRING_CELLS = 1024
# The shot with fewer frames asks for partners, with at most this many of them.
MOST_ASKING = 120
# One less the correlation of two frames: as near as compression lets them come, and unrelated.
SAME_FRAME = 1e-4
UNRELATED = 0.5
# Outlines of less contrast than this are a blank frame's.
BLANK = 0.1
# A piece goes on across a smaller jump than this, which is a dropped frame or a rounded frame rate.
SMALL_JUMP = 1.5


class Shot(NamedTuple):
    """Frames that were decoded from a stretch of a view."""

    frames: NDArray[np.uint8]
    """(n, height, width) grey and upright."""
    times: NDArray[np.float64]
    whole: Span
    """Of the view."""

    @property
    def period(self) -> float:
        gaps = len(self.times) - 1
        return float(self.times[-1] - self.times[0]) / gaps if gaps else self.whole[1] - self.whole[0]

    def within(self, span: Span) -> NDArray[np.uint8]:
        """The frames of a span, or the nearest one."""
        first = min(int(self.times.searchsorted(span[0] - self.period / 2)), len(self.times) - 1)
        return self.frames[first : max(first + 1, int(self.times.searchsorted(span[1])))]


class Pairs(NamedTuple):
    """Frames that show the same picture. Each array with a first axis of 2 is for test and for train."""

    frames: NDArray[np.intp]
    """(2, pairs) positions in the shots."""
    asking: NDArray[np.intp]
    """(pairs,) rising. A gap is where frames found no partner."""
    offsets: NDArray[np.intp]
    """(pairs,) constant along a straight line through time."""
    costs: Floats
    """(pairs,) log distances."""
    speed: float
    """Train seconds for each test second; negative if they run opposite ways."""

    def part(self, chosen: NDArray | slice) -> "Pairs":
        return Pairs(
            self.frames[:, chosen], self.asking[chosen], self.offsets[chosen], self.costs[chosen], self.speed
        )

    def runs(self) -> list["Pairs"]:
        """The stretches without a gap. One frame that a flash or an artefact spoiled makes none."""
        gaps = np.flatnonzero(np.diff(self.asking) > 2) + 1
        return [self.part(run) for run in np.split(np.arange(len(self.asking)), gaps) if len(run)]

    @property
    def jumps(self) -> int:
        return int(np.count_nonzero(np.diff(self.offsets)))


class Table:
    """How far each frame of the one shot is from each frame of the other, under one placement."""

    def __init__(self, test: Shot, train: Shot, placement: Placement) -> None:
        self.shots, self.placement = (test, train), placement
        self.asker = int(len(test.times) > len(train.times))
        self.read = [np.arange(len(shot.times)) for shot in self.shots]
        self.read[self.asker] = evenly(len(self.shots[self.asker].times), MOST_ASKING)
        grid = Grid(placement, test.frames, train.frames, PAIRING_CELLS)
        pictures = (
            outlines(grid.of_test(test.frames[self.read[0]])),
            outlines(grid.of_train(train.frames[self.read[1]])),
        )
        self.looks = [
            unit(each) * (dots(flat(each), flat(each)) > BLANK**2 * each[0].size)[:, None]
            for each in pictures
        ]
        distances = 1 - self.looks[self.asker] @ self.looks[1 - self.asker].T
        self.costs = np.log(distances.clip(0) + np.float32(SAME_FRAME))

    def pairs(self, furthest: float = UNRELATED, within: Span = (-np.inf, np.inf)) -> Pairs:
        """Frames that are further apart than `furthest` are left without a partner. So are the asking
        frames that are not `within` that span."""
        asker, other = self.shots[self.asker], self.shots[1 - self.asker]
        numbers, limit = self.read[self.asker], float(np.log(furthest))
        clock = (asker.times[numbers] - asker.times[0]) / other.period
        outside = (asker.times[numbers] < within[0]) | (asker.times[numbers] > within[1])
        costs = np.where(outside[:, None], np.float32(0), self.costs)
        path = best_path(costs, numbers, clock, limit)
        rows = np.flatnonzero((path.partners >= 0) & (path.partners < len(other.times)))
        rows = rows[costs[rows, path.partners[rows]] < limit]
        frames = np.array([numbers[rows], path.partners[rows]])
        speed = float((path.line[-1] - path.line[0]) / clock[-1]) if clock[-1] else 1.0
        frames, speed = (frames[::-1], 1 / speed) if self.asker else (frames, speed)
        # Blank frames have no partner, yet make no gap.
        asking = self.looks[self.asker].any(axis=1).cumsum()[rows]
        return Pairs(frames, asking, path.offsets[rows], self.costs[rows, path.partners[rows]], speed)

    def distinct(self, pairs: Pairs) -> Pairs:
        """Of frames that share a partner, as when the other shot has fewer a second, only the closest."""
        order = np.argsort(pairs.costs)
        firsts = np.unique(pairs.frames[1 - self.asker, order], return_index=True)[1]
        return pairs.part(np.sort(order[firsts]))

    def slip(self, pairs: Pairs) -> float:
        """In frames, how far the pictures scatter in time about their partners. A copy's do not."""
        asking, other = self.looks[self.asker], self.looks[1 - self.asker]
        rows, at = self.read[self.asker].searchsorted(pairs.frames[self.asker]), pairs.frames[1 - self.asker]
        ways = (other.take(at + 1, axis=0, mode="clip") - other.take(at - 1, axis=0, mode="clip")) / 2
        residuals = asking[rows] - other[at]
        along, lengths = dots(residuals - residuals.mean(axis=0), ways), dots(ways, ways) + 1e-12
        return float(np.sqrt((np.square(along) / lengths).sum() / lengths.sum()))

    def alignment(self, pairs: Pairs) -> Alignment:
        breaks = (np.abs(np.diff(pairs.offsets)) > SMALL_JUMP) | (np.diff(pairs.asking) > 2)
        pieces = []
        for piece in np.split(np.arange(len(pairs.asking)), np.flatnonzero(breaks) + 1):
            test_span, train_span = (
                (round(float(shot.times[at].min()), 3), round(float(shot.times[at].max()) + shot.period, 3))
                for shot, at in zip(self.shots, pairs.frames[:, piece], strict=True)
            )
            pieces.append(Piece(test_span, train_span))
        return self.placement.alignment(tuple(sorted(pieces, key=lambda piece: piece.test_span)), pairs.speed)
