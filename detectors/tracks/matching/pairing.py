"""Proposes, for each train clip, which object is which and how far the two clips are apart in time.

A beam search adds one test object at a time. It ranks by how much the train positions say about the test
positions under the best affine map, which is high for any camera, even one at another viewpoint.
"""

import math
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.matching.paired import UNMATCHED
from lineage_audit.detectors.tracks.record import MIN_OVERLAP, PIXELS

BEAM = 40
# Proposals for each train clip, without and with an offset.
TOGETHER, APART = 4, 2
MIN_SHARED_FRAMES = 5
# How well an affine map can be expected to stand in for the true camera.
ROUGHNESS = 0.5 / PIXELS

# Sums of these products of (1, x, y, xx, xy, yy), test's by train's, hold all that an affine fit needs.
_TEST_TERMS = [0, 1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 1, 1, 2, 2]
_TRAIN_TERMS = [0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 1, 2, 1, 2]


class Pairings(NamedTuple):
    offsets: np.ndarray
    """(train clip, proposal): the train frame that goes with test frame 0."""
    partners: np.ndarray
    """(train clip, proposal, test object): the train object, or `UNMATCHED`."""


def propose(test: np.ndarray, trains: np.ndarray, lengths: np.ndarray) -> Pairings:
    """The best few with the clips starting together, then the best with an offset.

    `test` is one clip's table, and `trains` those of all. The overlap is at least half of the shorter clip.
    """
    (objects, frames, _), (clips, choices, longest, _) = test.shape, trains.shape
    offsets = np.arange(1 - frames, longest)
    overlap = np.minimum(frames, lengths[:, None] - offsets) - np.maximum(0, -offsets)
    allowed = overlap >= np.maximum(MIN_OVERLAP, np.minimum(frames, lengths)[:, None] / 2)
    tried = np.flatnonzero(allowed.any(0) | (offsets == 0))
    offsets, allowed = offsets[tried], allowed.take(tried, axis=1)

    padded = np.zeros((6, objects, frames + 2 * longest), np.float32)
    padded[..., longest:-longest] = _powers(test)
    shifted = padded.take(longest - offsets[:, None] + np.arange(longest), axis=2).reshape(6, -1, longest)
    sums = _powers(trains).reshape(6, -1, longest)[_TRAIN_TERMS] @ shifted[_TEST_TERMS].swapaxes(1, 2)
    sums = sums.reshape(-1, clips, choices, objects, len(offsets))

    found = []
    for part, count in ((offsets == 0, TOGETHER), (offsets != 0, APART)):
        at, partners = np.zeros((clips, count), int), np.full((clips, count, objects), UNMATCHED)
        _search(sums, allowed & part, at, partners)
        found.append((offsets[at], partners))
    return Pairings(*map(np.hstack, zip(*found, strict=True)))


def _powers(table: np.ndarray) -> np.ndarray:
    """(term, ..., frame), zero where unseen."""
    seen = np.isfinite(table[..., 0] + table[..., 1])
    x, y = (np.where(seen, table[..., axis], 0).astype(np.float32) for axis in (0, 1))
    return np.array([seen, x, y, x * x, x * y, y * y], np.float32)


@compiled_for(array("f4", 5), array(bool, 2), array("i8", 2), array("i8", 3))
def _search(sums: np.ndarray, allowed: np.ndarray, at: np.ndarray, partners: np.ndarray) -> None:
    """Fill in each clip's best `allowed` offsets and partners.

    `sums` is (term, clip, train object, test object, offset).
    """
    terms, clips, choices, objects, offsets = sums.shape
    room = max(offsets * (choices + 1), BEAM) * (choices + 1)
    # Two generations of nodes: their sums, and their offset followed by their partners.
    totals, nodes = np.zeros((2, terms, room), np.float32), np.empty((2, room, 1 + objects), np.int64)
    beam, scores = np.empty(room, np.int64), np.empty(room, np.float32)
    for clip in range(clips):
        kept = 0
        for offset in range(offsets):
            if allowed[clip, offset]:
                for term in range(terms):
                    totals[1, term, kept] = 0
                nodes[1, kept, 0], beam[kept] = offset, kept
                kept += 1
        for own in range(objects):
            old, new, count = 1 - own % 2, own % 2, 0
            for parent in beam[:kept]:
                node = nodes[old, parent]
                # One more choice, which adds nothing, leaves the test object unmatched.
                for choice in range(choices + 1):
                    free = choice == choices or sums[0, clip, choice, own, node[0]] >= MIN_SHARED_FRAMES
                    for earlier in range(1, own + 1):
                        free &= node[earlier] != choice
                    if free:
                        for term in range(terms):
                            added = sums[term, clip, choice, own, node[0]] if choice < choices else 0
                            totals[new, term, count] = totals[old, term, parent] + added
                        for earlier in range(own + 1):
                            nodes[new, count, earlier] = node[earlier]
                        nodes[new, count, own + 1] = choice if choice < choices else UNMATCHED
                        count += 1
            _information(totals[new], scores[:count])
            # One object fits almost anything, so nothing is pruned until there are two.
            kept = _best(scores[:count], at.shape[1] if own == objects - 1 else BEAM if own else room, beam)
        for rank in range(kept):
            node = nodes[(objects - 1) % 2, beam[rank]]
            at[clip, rank] = node[0]
            for own in range(objects):
                partners[clip, rank, own] = node[own + 1]


@compiled
def _best(scores: np.ndarray, most: int, beam: np.ndarray) -> int:
    """Put the positions of the highest scores in `beam`, best first unless all fit, and count them."""
    kept = 0
    for position, score in enumerate(scores):
        if kept < most or score > scores[beam[kept - 1]]:
            kept = min(kept + 1, most)
            slot = kept - 1
            while slot and len(scores) > most and score > scores[beam[slot - 1]]:
                beam[slot] = beam[slot - 1]
                slot -= 1
            beam[slot] = position
    return kept


@compiled
def _information(sums: np.ndarray, scores: np.ndarray) -> None:
    floor = np.float32(ROUGHNESS**2)
    for at in range(len(scores)):
        share = np.float32(1) / max(sums[0, at], np.float32(1))
        x, y, u, v = sums[1, at] * share, sums[2, at] * share, sums[6, at] * share, sums[7, at] * share
        xx, yy = sums[3, at] * share - x * x + floor, sums[5, at] * share - y * y + floor
        uu, vv = sums[8, at] * share - u * u + floor, sums[10, at] * share - v * v + floor
        xy, uv = sums[4, at] * share - x * y, sums[9, at] * share - u * v
        xu, xv = sums[11, at] * share - x * u, sums[12, at] * share - x * v
        yu, yv = sums[13, at] * share - y * u, sums[14, at] * share - y * v
        # Take out what u explains, then what is left of v does.
        slope = uv / uu
        vv, xv, yv = vv - slope * uv, xv - slope * xu, yv - slope * yu
        left = (xx - xu * xu / uu - xv * xv / vv) * (yy - yu * yu / uu - yv * yv / vv)
        left -= (xy - xu * yu / uu - xv * yv / vv) ** 2
        scores[at] = max(xx * yy - xy * xy, floor * floor) / max(left, floor * floor)
    for at in range(len(scores)):
        scores[at] = sums[0, at] * math.log(scores[at])
