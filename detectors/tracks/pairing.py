"""Proposes, for each train clip, which object is which and how far the two clips are apart in time.

A beam search adds one test object at a time. It ranks by how much the train positions say about the test
positions under the best affine map, which is high for any camera, even one at another viewpoint.
"""

from typing import NamedTuple

import numpy as np

from detectors.tracks.record import PIXELS

UNMATCHED = -1
BEAM = 40
# Proposals for each train clip, without and with an offset.
TOGETHER, APART = 4, 2
MIN_OVERLAP = 8
MIN_SHARED_FRAMES = 5
# How well an affine map can be expected to stand in for the true camera.
ROUGHNESS = 0.5 / PIXELS

# Sums of these products of (1, x, y, xx, xy, yy), test's by train's, hold all that an affine fit needs.
_TEST_TERMS = (0, 1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 1, 1, 2, 2)
_TRAIN_TERMS = (0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 1, 2, 1, 2)


class Pairings(NamedTuple):
    offsets: np.ndarray
    """(train clip, proposal): the train frame that goes with test frame 0."""
    partners: np.ndarray
    """(train clip, proposal, test object): the train object, or `UNMATCHED`."""


def propose(test: np.ndarray, trains: np.ndarray, lengths: np.ndarray) -> Pairings:
    """The best few with the clips starting together, then the best with an offset.

    `test` is (frame, object, xy) and `trains` (clip, frame, object, xy), NaN where unseen or past a clip's
    length. The overlap is at least half of the shorter clip.
    """
    frames, longest = len(test), trains.shape[1]
    offsets = np.arange(1 - frames, longest)
    overlap = np.minimum(frames, lengths[:, None] - offsets) - np.maximum(0, -offsets)
    allowed = overlap >= np.maximum(MIN_OVERLAP, np.minimum(frames, lengths)[:, None] / 2)
    tried = allowed.any(0) | (np.abs(offsets) <= 1)
    offsets, allowed = offsets[tried], allowed[:, tried]

    padded = np.pad(_powers(test), ((0, 0), (0, 0), (longest, longest)))
    shifted = padded[:, :, longest - offsets[:, None] + np.arange(longest)].reshape(6, -1, longest)
    others = np.moveaxis(_powers(trains.swapaxes(0, 1)), -1, 1).reshape(6, longest, -1)
    sums = np.array([shifted[a] @ others[b] for a, b in zip(_TEST_TERMS, _TRAIN_TERMS, strict=True)])
    sums = sums.reshape(len(sums), test.shape[1], len(offsets), len(trains), -1).transpose(1, 0, 3, 2, 4)
    usable = (sums[:, 0] >= MIN_SHARED_FRAMES) & allowed[..., None]

    found = []
    for part, count in ((offsets == 0, TOGETHER), (offsets != 0, APART)):
        at, partners = _search(sums[..., part, :], usable[..., part, :], count)
        found.append((offsets[part][at], partners))
    return Pairings(*(np.concatenate(parts, 1) for parts in zip(*found, strict=True)))


def _powers(centres: np.ndarray) -> np.ndarray:
    """(frame, ..., xy) to (term, ..., frame), zero where unseen."""
    x, y = np.moveaxis(np.nan_to_num(centres.astype(np.float32)), (0, -1), (-1, 0))
    return np.array([np.moveaxis(np.isfinite(centres[..., 0]), 0, -1), x, y, x * x, x * y, y * y])


def _search(sums: np.ndarray, usable: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`sums` is (test object, term, clip, offset, train object); `usable` is the same without the term."""
    _, terms, clips, offsets, choices = sums.shape
    # One more choice, which adds nothing, leaves the test object unmatched.
    sums = np.concatenate([sums, np.zeros_like(sums[..., :1])], -1)
    usable = np.concatenate([usable, np.ones_like(usable[..., :1])], -1)
    clip = np.arange(clips)[:, None]
    at = np.tile(np.arange(offsets), (clips, 1))
    totals = np.zeros((terms, clips, offsets), np.float32)
    partners = np.zeros((clips, offsets, 0), int)
    alive = np.ones(at.shape, bool)
    for index in range(len(sums)):
        grown = (totals[..., None] + sums[index][:, clip, at]).reshape(terms, clips, -1)
        taken = (partners[..., None] == np.arange(choices + 1)).any(2)
        alive = (alive[..., None] & usable[index][clip, at] & ~taken).reshape(clips, -1)
        # One object fits almost anything, so nothing is pruned until there are two.
        keep = count if index == len(sums) - 1 else BEAM if index else alive.shape[1]
        best = np.argsort(np.where(alive, -_information(grown), np.inf), axis=1)
        best = best[:, np.minimum(np.arange(keep), best.shape[1] - 1)]
        parent, choice = np.divmod(best, choices + 1)
        totals, at, alive = grown[:, clip, best], at[clip, parent], alive[clip, best]
        choice = np.where(choice == choices, UNMATCHED, choice)
        partners = np.concatenate([partners[clip, parent], choice[..., None]], -1)
    return at, np.where(alive[..., None], partners, UNMATCHED)


def _information(sums: np.ndarray) -> np.ndarray:
    count = np.maximum(sums[0], 1)
    x, y, xx, xy, yy, u, v, uu, uv, vv, xu, xv, yu, yv = sums[1:] / count
    floor = ROUGHNESS**2
    xx, xy, yy = xx - x * x + floor, xy - x * y, yy - y * y + floor
    uu, uv, vv = uu - u * u + floor, uv - u * v, vv - v * v + floor
    xu, xv, yu, yv = xu - x * u, xv - x * v, yu - y * u, yv - y * v
    # Take out what u explains, then what is left of v does.
    slope = uv / uu
    vv, xv, yv = vv - slope * uv, xv - slope * xu, yv - slope * yu
    left = (xx - xu**2 / uu - xv**2 / vv) * (yy - yu**2 / uu - yv**2 / vv)
    left -= (xy - xu * yu / uu - xv * yv / vv) ** 2
    return sums[0] * np.log(np.maximum(xx * yy - xy**2, floor**2) / np.maximum(left, floor**2))
