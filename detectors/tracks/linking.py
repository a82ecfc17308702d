"""Joins each frame's blobs into one chain for each object.

Frame to frame, only plain continuations are joined. The pieces are then joined across occlusions and
contacts, by colour, size and where each was heading.
"""

import math
from statistics import median

from detectors.tracks.blobs import Blob

Chain = list[Blob]

# What one unit of cost is worth: colour distance, log of the ratio of radii.
COLOUR_TOLERANCE = 25.0
SIZE_TOLERANCE = 0.3
MAX_STEP_COST = 4.0
MAX_JOIN_COST = 5.0
MIN_PIECE = 3
MAX_PIECES = 60


def link(blobs: list[list[Blob]]) -> list[Chain]:
    """Chains in order of time. Empty if the blobs do not persist."""
    pieces = [piece for piece in _pieces(blobs) if len(piece) >= MIN_PIECE]
    return _join(pieces) if len(pieces) <= MAX_PIECES else []


def _pieces(blobs: list[list[Blob]]) -> list[Chain]:
    pieces: list[Chain] = []
    live: list[Chain] = []
    for found in blobs:
        options = sorted(
            (cost, i, j)
            for i, piece in enumerate(live)
            for j, blob in enumerate(found)
            if (cost := _step_cost(piece, blob)) < MAX_STEP_COST
        )
        owner: dict[int, int] = {}
        for _, i, j in options:
            if j not in owner and i not in owner.values():
                owner[j] = i
        # Where one object has vanished into another, nothing says which of the two will come out.
        lost = [piece[-1] for i, piece in enumerate(live) if i not in owner.values() and len(piece) > 1]
        owner = {j: i for j, i in owner.items() if not any(_swallows(found[j], blob) for blob in lost)}
        live = [live[owner[j]] if j in owner else [] for j in range(len(found))]
        pieces += [piece for piece in live if not piece]
        for piece, blob in zip(live, found, strict=True):
            piece.append(blob)
    return pieces


def _swallows(blob: Blob, lost: Blob) -> bool:
    return lost.radius > 0.6 * blob.radius and abs(blob.centre - lost.centre) < 1.3 * (
        blob.radius + lost.radius
    )


def _step_cost(piece: Chain, blob: Blob) -> float:
    last = piece[-1]
    step = blob.centre - last.centre
    if len(piece) == 1:
        miss = abs(step) / (6 + last.radius / 2)
    else:
        # An impact may turn an object right round, or set a resting one going.
        velocity = last.centre - piece[-2].centre
        miss = abs(step - velocity) / (2 + abs(velocity) * 0.7 + last.radius / 4)
    if miss > MAX_STEP_COST:
        return miss
    # An older colour, so that the piece cannot slide through a blend from one object to another.
    return miss + _unlikeness(piece[-min(len(piece), 4)].colour, last.radius, blob.colour, blob.radius)


def _unlikeness(colour_a: list[float], radius_a: float, colour_b: list[float], radius_b: float) -> float:
    return (
        math.dist(colour_a, colour_b) / COLOUR_TOLERANCE + abs(math.log(radius_a / radius_b)) / SIZE_TOLERANCE
    )


class _Piece:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.radius = sorted(blob.radius for blob in chain)[len(chain) * 3 // 4]
        self.whole = [blob for blob in chain if blob.radius > 0.7 * self.radius]
        self.colour = [median(channel) for channel in zip(*(blob.colour for blob in self.whole), strict=True)]


def _join(chains: list[Chain]) -> list[Chain]:
    pieces = [_Piece(chain) for chain in chains]
    costs = {(a, b): _join_cost(a, b) for a in pieces for b in pieces if a is not b}
    while costs and costs[best := min(costs, key=costs.__getitem__)] < MAX_JOIN_COST:
        by_size = sorted(best[0].chain + best[1].chain, key=lambda blob: blob.radius)
        joined = _Piece([blob for _, blob in sorted({blob.frame: blob for blob in by_size}.items())])
        pieces = [piece for piece in pieces if piece not in best]
        costs = {pair: cost for pair, cost in costs.items() if pair[0] not in best and pair[1] not in best}
        for other in pieces:
            costs[joined, other], costs[other, joined] = _join_cost(joined, other), _join_cost(other, joined)
        pieces.append(joined)
    return [piece.chain for piece in pieces]


def _join_cost(first: _Piece, second: _Piece) -> float:
    """The cost of `second` carrying on from wherever `first` was last seen whole before it."""
    unlike = _unlikeness(first.colour, first.radius, second.colour, second.radius)
    if unlike > MAX_JOIN_COST:
        return math.inf
    before = [blob for blob in first.whole if blob.frame < second.whole[0].frame][-4:]
    if not before:
        return math.inf
    radius = max(first.radius, second.radius)
    # An object cut in two by a bar shows as two blobs at once, but they are close and not both whole.
    places = {blob.frame: blob for blob in first.chain}
    for blob in second.chain:
        twin = places.get(blob.frame)
        if twin and (
            abs(twin.centre - blob.centre) > 2.5 * radius or twin.radius + blob.radius > 1.5 * radius
        ):
            return math.inf
    after = second.whole[:4]
    gap, jump = after[0].frame - before[-1].frame, after[0].centre - before[-1].centre
    speed = max(abs(_velocity(before)), abs(_velocity(after)))
    miss = min(abs(jump - gap * _velocity(ends)) for ends in (before, after))
    return miss / (radius + 0.6 * gap * speed) + unlike + 0.03 * gap


def _velocity(blobs: Chain) -> complex:
    return (blobs[-1].centre - blobs[0].centre) / max(blobs[-1].frame - blobs[0].frame, 1)
