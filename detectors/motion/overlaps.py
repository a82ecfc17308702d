"""Slides one view's timing signature along those of many others, to find where each fits best."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, at_places, dots, ones
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.motion.signature import FEWEST_SAMPLES, signature, tick_of

# The least overlap that counts, as a share of the shorter view.
LEAST_SHARE = 0.6
# Chance has many offsets to pick from, and only one at which two views start and stop together.
TOGETHER = 1.06
# A true match fits at one offset, give or take this many ticks. An encoder's pulse, or a steady beat, fits at
# many, so what a pair scores elsewhere is its own measure of chance.
PEAK = 5
# Reads a row halfway between its numbers.
_HALFWAY = np.array([-1, 9, 9, -1], np.float32) / 16


class Overlap(NamedTuple):
    score: float
    echo: float
    """The best score at any other offset."""
    agreement: float
    ours: Floats
    theirs: Floats
    """The ticks that lie opposite each other."""
    here: tuple[float, float]
    there: tuple[float, float]
    """Where those start and stop, as shares of the test view and of the train view."""


class _Timing(NamedTuple):
    """A signature, ready to be compared."""

    ticks: Floats
    energies: Floats
    """(ticks + 1,) the running sum of their squares."""


def score(correlation: NDArray | float, ticks: NDArray | int) -> NDArray:
    """Fisher's z, held back since two cameras never agree perfectly."""
    return np.arctanh(0.8 * correlation) * np.sqrt(ticks)


def best_overlaps(test: Fingerprint, trains: Sequence[Fingerprint]) -> list[Overlap | None]:
    """None where the two agree at no offset."""
    trials = {
        (number, pace): (_timing(test, pace), _timing(train, 1))
        for number, train in enumerate(trains)
        if min(len(test.times), len(train.times)) >= FEWEST_SAMPLES
        for pace in _paces(test, train)
    }
    best: list[Overlap | None] = [None] * len(trains)
    for (number, _), overlap in zip(trials, _slide(list(trials.values())), strict=True):
        if overlap.score > (known.score if (known := best[number]) else 0):
            best[number] = overlap
    return best


def _paces(test: Fingerprint, train: Fingerprint) -> list[float]:
    """Train's ticks for each of test's: by the clock, and frame for frame, since rates get misstated."""
    ticks, clock = len(signature(test)), tick_of(test) / tick_of(train)
    paces: list[float] = []
    for pace in (clock, clock * train.period / test.period):
        if 0.4 < pace < 2.5 and all(abs(pace - known) * ticks > 1.5 for known in paces):
            paces.append(round(pace, 3) if abs(pace - 1) * ticks > 0.5 else 1)
    return paces or [1]


@remembered
def _timing(view: Fingerprint, pace: float) -> _Timing:
    ticks = signature(view)
    if pace != 1:
        ticks = at_places(ticks, (np.arange(round(len(ticks) * pace)) + 0.5) / pace - 0.5)
    return _Timing(ticks, np.append(np.float32(0), dots(ticks, ticks).cumsum()))


def _totals(ours: _Timing, theirs: _Timing) -> Floats:
    """The sum of the products at each offset, from that at which our last tick meets their first."""
    rows, columns = len(ours.ticks), len(theirs.ticks)
    padded = np.zeros((rows, columns + rows), np.float32)
    np.matmul(ours.ticks[::-1].copy(), theirs.ticks.T, out=padded[:, :columns])
    # Read as rows that are one shorter, each diagonal becomes a column.
    return ones(rows) @ padded.ravel()[:-rows].reshape(rows, -1)


def _slide(pairs: Sequence[tuple[_Timing, _Timing]]) -> Iterator[Overlap]:
    """The offsets of all the pairs lie end to end, so that each step takes one call for all of them."""
    if not pairs:
        return
    lengths = np.array([(len(ours.ticks), len(theirs.ticks)) for ours, theirs in pairs])
    totals = np.concatenate([_totals(*pair) for pair in pairs])
    # One camera's samples may fall between the other's, so the totals are also read halfway.
    highest = np.maximum(totals, np.convolve(totals, _HALFWAY)[2:-1])

    rows, columns = lengths.T
    margins = rows - np.maximum(1, (LEAST_SHARE * lengths.min(axis=1)).astype(int))
    counts = columns - rows + 2 * margins + 1
    firsts, pair = counts.cumsum() - counts, np.repeat(np.arange(len(pairs)), counts)
    offsets = np.arange(len(pair)) - (firsts + margins)[pair]
    places = offsets + ((rows + columns - 1).cumsum() - columns)[pair]
    starts, stops = np.maximum(0, -offsets), np.minimum(rows[pair], columns[pair] - offsets)

    energies = np.concatenate([side.energies for both in pairs for side in both])
    here, there = ((lengths + 1).cumsum().reshape(-1, 2) - lengths - 1)[pair].T
    powers = [energies[at + stops] - energies[at + starts] for at in (here, there + offsets)]
    scales = 1 / np.sqrt(np.abs(powers[0] * powers[1]) + 1e-2)
    weights = (stops - starts).astype(np.float32)
    weights[(firsts + margins)[np.abs(rows - columns) <= 1]] *= TOGETHER**2
    scores = score((highest[places] * scales).clip(0, 1), weights)

    tops = np.flatnonzero(scores == np.maximum.reduceat(scores, firsts)[pair])
    best = tops[tops.searchsorted(firsts)]
    echoes = np.maximum.reduceat(scores * (np.abs(offsets - offsets[best][pair]) > PEAK), firsts)
    agreements = totals[places[best]] * scales[best]
    found = scores[best], echoes, agreements, starts[best], stops[best], offsets[best]
    for (ours, theirs), top, echo, agreement, start, stop, offset in zip(
        pairs, *(each.tolist() for each in found), strict=True
    ):
        a, b = ours.ticks, theirs.ticks
        first, last = start + offset, stop + offset
        shares = (start / len(a), stop / len(a)), (first / len(b), last / len(b))
        yield Overlap(top, echo, agreement, a[start:stop], b[first:last], *shares)
