"""Joins each frame's blobs into one chain for each object.

Frame to frame, only plain continuations are joined. The pieces are then joined across occlusions and
contacts, by colour, size and where each was heading.
"""

import math

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.tracking.blobs import BLOB

# What one unit of cost is worth: colour distance, log of the ratio of radii.
COLOUR_TOLERANCE = 25.0
SIZE_TOLERANCE = 0.3
MAX_STEP_COST = 4.0
MAX_JOIN_COST = 5.0
MIN_PIECE = 3
MAX_PIECES = 60


def link(blobs: np.ndarray) -> list[np.ndarray]:
    """Chains of `BLOB`s, each in order of time. Empty if the blobs do not persist."""
    owners = _pieces(blobs)
    lasting = np.flatnonzero(np.bincount(owners) >= MIN_PIECE)
    return _join([blobs[owners == piece] for piece in lasting]) if len(lasting) <= MAX_PIECES else []


@compiled_for(array(BLOB, 1))
def _pieces(blobs: np.ndarray) -> np.ndarray:
    """For each blob, the position of the first blob of its piece."""
    owners, previous = np.arange(len(blobs)), np.full(len(blobs), -1)
    continued = np.zeros(len(blobs), np.bool_)
    # The blobs of this frame run from `start` to `stop`, and those of the one before from `live`.
    live = start = stop = 0
    while stop < len(blobs):
        live, start = start, stop
        while stop < len(blobs) and blobs[stop].frame == blobs[start].frame:
            stop += 1
        if blobs[live].frame != blobs[start].frame - 1:
            continue
        costs = np.empty((start - live, stop - start))
        for last in range(live, start):
            for blob in range(start, stop):
                costs[last - live, blob - start] = _step_cost(blobs, previous, last, blob)
        while True:
            least, chosen = MAX_STEP_COST, (0, 0)
            for last in range(live, start):
                for blob in range(start, start if continued[last] else stop):
                    if previous[blob] < 0 and costs[last - live, blob - start] < least:
                        least, chosen = costs[last - live, blob - start], (last, blob)
            if least == MAX_STEP_COST:
                break
            continued[chosen[0]], previous[chosen[1]] = True, chosen[0]
        for blob in range(start, stop):
            # Where one object has vanished into another, nothing says which of the two will come out.
            for lost in range(live, start):
                if not continued[lost] and previous[lost] >= 0 and _swallows(blobs[blob], blobs[lost]):
                    previous[blob] = -1
            if previous[blob] >= 0:
                owners[blob] = owners[previous[blob]]
    return owners


@compiled
def _swallows(blob: np.record, lost: np.record) -> bool:
    near = abs(blob.centre - lost.centre) < 1.3 * (blob.radius + lost.radius)
    return near and lost.radius > 0.6 * blob.radius


@compiled
def _step_cost(blobs: np.ndarray, previous: np.ndarray, end: int, position: int) -> float:
    last, blob = blobs[end], blobs[position]
    step = blob.centre - last.centre
    if previous[end] < 0:
        miss = abs(step) / (6 + last.radius / 2)
    else:
        # An impact may turn an object right round, or set a resting one going.
        velocity = last.centre - blobs[previous[end]].centre
        miss = abs(step - velocity) / (2 + abs(velocity) * 0.7 + last.radius / 4)
    # An older colour, so that the piece cannot slide through a blend from one object to another.
    for _ in range(3):
        end = end if previous[end] < 0 else previous[end]
    return miss + _unlikeness(blobs[end].colour, last.radius, blob.colour, blob.radius)


@compiled
def _unlikeness(colour_a: np.ndarray, radius_a: float, colour_b: np.ndarray, radius_b: float) -> float:
    apart = 0.0
    for channel in range(3):
        apart += (colour_a[channel] - colour_b[channel]) ** 2
    return math.sqrt(apart) / COLOUR_TOLERANCE + abs(math.log(radius_a / radius_b)) / SIZE_TOLERANCE


class _Piece:
    def __init__(self, chain: np.ndarray) -> None:
        self.chain = chain
        self.radius = float(np.sort(chain["radius"])[len(chain) * 3 // 4])
        self.whole = chain[chain["radius"] > 0.7 * self.radius]
        colours = np.sort(self.whole["colour"], axis=0)
        self.colour = (colours[len(colours) // 2] + colours[(len(colours) - 1) // 2]) / 2

    def cost_of(self, other: "_Piece") -> float:
        """Of the other carrying on from wherever this one was last seen whole before it."""
        unlike = _unlikeness(self.colour, self.radius, other.colour, other.radius)
        radius = max(self.radius, other.radius)
        if unlike > MAX_JOIN_COST or _coexist(self.chain, other.chain, radius):
            return math.inf
        return unlike + _jump_cost(self.whole, other.whole, radius)


def _join(chains: list[np.ndarray]) -> list[np.ndarray]:
    pieces = [_Piece(chain) for chain in chains]
    costs = {(a, b): a.cost_of(b) for a in pieces for b in pieces if a is not b}
    while costs and costs[best := min(costs, key=costs.__getitem__)] < MAX_JOIN_COST:
        both = np.concatenate([best[1].chain, best[0].chain])
        both = both[np.lexsort((-both["radius"], both["frame"]))]
        joined = _Piece(both[np.diff(both["frame"], prepend=-1) > 0])
        pieces = [piece for piece in pieces if piece not in best]
        costs = {pair: cost for pair, cost in costs.items() if pair[0] not in best and pair[1] not in best}
        for other in pieces:
            costs[joined, other], costs[other, joined] = joined.cost_of(other), other.cost_of(joined)
        pieces.append(joined)
    return [piece.chain for piece in pieces]


@compiled
def _coexist(first: np.ndarray, second: np.ndarray, radius: float) -> bool:
    """An object cut in two by a bar shows as two blobs at once, but they are close and not both whole."""
    for a in first:
        for b in second:
            if a.frame == b.frame and (
                abs(a.centre - b.centre) > 2.5 * radius or a.radius + b.radius > 1.5 * radius
            ):
                return True
    return False


@compiled
def _jump_cost(first: np.ndarray, second: np.ndarray, radius: float) -> float:
    end = -1
    while end + 1 < len(first) and first[end + 1].frame < second[0].frame:
        end += 1
    if end < 0:
        return math.inf
    gap, jump = second[0].frame - first[end].frame, second[0].centre - first[end].centre
    before = velocity(first[max(end - 3, 0)], first[end])
    after = velocity(second[0], second[min(3, len(second) - 1)])
    miss = min(abs(jump - gap * before), abs(jump - gap * after))
    return miss / (radius + 0.6 * gap * max(abs(before), abs(after))) + 0.03 * gap


@compiled
def velocity(earlier: np.record, later: np.record) -> complex:
    return (later.centre - earlier.centre) / max(later.frame - earlier.frame, 1)
