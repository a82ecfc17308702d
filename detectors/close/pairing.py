"""Pairs the frames of two shots along straight lines through time, with as few jumps as will do.

No frame rate is assumed: the pictures alone give the speed and the direction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats

# What a jump costs, in log distance. Free jumps let a speaker's other take follow the first one syllable by
# syllable; at this price a copy that lost its idle frames still makes every jump that it needs.
JUMP = 0.4
# A line that passes this near a frame means that frame, and otherwise either of the two beside it.
ON_FRAME = 0.2


class Path(NamedTuple):
    """For each row of a table of costs, the column that it is paired with."""

    partners: NDArray[np.intp]
    """Outside the table where the line has left it."""
    offsets: NDArray[np.intp]
    """Constant along each straight piece."""
    line: NDArray[np.float64]
    """Where each row would be, in columns, at no offset."""
    cost: float


def best_path(costs: Floats, numbers: NDArray, clock: NDArray, unpaired: float) -> Path:
    """Through (rows, columns) log distances, where leaving a row without a partner costs `unpaired`.

    `numbers` are the rows' frame numbers, and `clock` their times in the columns' frame periods.
    """
    nearest = costs.argmin(axis=1)
    paired = np.flatnonzero(costs.min(axis=1) < unpaired)
    lines = [clock, numbers.astype(float)]
    for slope in _slopes(numbers[paired], nearest[paired], costs[paired]):
        lines += [numbers * slope, numbers * float(round(slope)), clock * np.sign(slope)]
    capped = np.minimum(costs, unpaired)
    # The first of equally good lines is the plainest.
    best = None
    for line in {
        tuple(line.round(1)): line for line in lines if line[-1] != line[0] or len(line) == 1
    }.values():
        path = _along(capped, line, unpaired)
        if best is None or path.cost < best.cost - JUMP:
            best = path
    assert best
    return best


def _slopes(numbers: NDArray, nearest: NDArray, costs: Floats) -> list[float]:
    """Theil-Sen estimates over short and long steps. They differ where frames were removed."""
    if len(numbers) < 2:
        return []
    # A frame in a still stretch is as near to one partner as to the next, and says nothing of speed.
    sharpness = np.quantile(costs, 0.3, axis=1) - costs.min(axis=1)
    sharp = sharpness >= np.quantile(sharpness, 0.3 * (len(numbers) > 8))
    numbers, nearest = numbers[sharp], nearest[sharp]
    slopes = []
    for lag in {min(3, len(numbers) // 2), len(numbers) // 2} - {0}:
        slope = np.median((nearest[lag:] - nearest[:-lag]) / (numbers[lag:] - numbers[:-lag]))
        errors = nearest - slope * numbers
        near = np.abs(errors - np.median(errors)) <= 2
        slopes.append(float(np.polyfit(numbers[near], nearest[near], 1)[0] if near.mean() > 0.6 else slope))
    return slopes


def _along(costs: Floats, line: NDArray, unpaired: float) -> Path:
    """The Viterbi algorithm, over the offsets of one line."""
    rows, columns = costs.shape
    below, above = np.floor(line + ON_FRAME).astype(np.intp), np.ceil(line - ON_FRAME).astype(np.intp)
    offsets = np.arange(-above.max(), columns - below.min())
    padded = np.pad(costs, ((0, 0), (1, 1)), constant_values=unpaired)
    low, high = (
        np.take_along_axis(padded, (at[:, None] + offsets + 1).clip(0, columns + 1), 1)
        for at in (below, above)
    )
    totals = np.minimum(low, high)
    for row in range(1, rows):
        totals[row] += np.minimum(totals[row - 1], totals[row - 1].min() + JUMP)
    cheapest = totals.argmin(axis=1)
    chosen = cheapest.copy()
    for row in range(rows - 2, -1, -1):
        if totals[row, chosen[row + 1]] <= totals[row, cheapest[row]] + JUMP:
            chosen[row] = chosen[row + 1]
    each = np.arange(rows)
    partners = np.where(low[each, chosen] <= high[each, chosen], below, above) + offsets[chosen]
    return Path(partners, offsets[chosen], line, float(totals[-1].min()))
