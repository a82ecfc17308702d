"""Finds a test clip that holds one of train's key frames. It is all that a quick scan runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Piece
from lineage_audit.detectors.change import flat, unit
from lineage_audit.detectors.close.fitting import outlines, refined
from lineage_audit.detectors.close.placement import WHOLE, Grid, Placement, oriented
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.frame import keys
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match, Relationship
from lineage_audit.detectors.signals.maps import MAPS

_FIFTHS = [(0.0, 0.8), (0.1, 0.9), (0.2, 1.0)]
# The parts of a key frame that a test clip may show: crops to about four fifths, and a wide picture's middle.
REGIONS: tuple[keys.Region, ...] = (
    keys.ALL,
    ((0.06, 0.94), (0.06, 0.94)),
    *product(_FIFTHS, _FIFTHS),
    (WHOLE, (0.125, 0.875)),
    (WHOLE, (0.22, 0.78)),
)
CELLS, ROUNDS = 144, 3
# The key frames within this time of the one that was retrieved are all compared.
REACH_SECONDS = 1800
# One less the correlation of two pictures. Within the first they are worth a close look. Within the second
# they pass for the same where there can be none, and the third is what a retake comes to.
DOUBTFUL, SAME, RETAKE = 0.1, 0.01, 0.03
ROUNDING = 1e-4


class KeyFrames(Detector):
    name = "frame.key"
    caption = "a key frame of the train clip"
    signals = (MAPS,)
    lookups = {"whole": Lookup(3, least=0.8), "parts": Lookup(3, least=0.8, variants=len(REGIONS))}  # noqa: RUF012
    shortlist = 4
    same_event = 1 - SAME

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        return _keys(train, _key_frames(train), ways=1, regions=REGIONS)

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        """Every sample asks, as it is and mirrored, since any one of them may be the key frame."""
        return _keys(test, np.arange(len(test.times)), ways=2, regions=(keys.ALL,))

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [_compare(test, candidate) for candidate in candidates]


def _key_frames(train: Fingerprint) -> NDArray[np.intp]:
    """A view that was read in full gives a frame a second. The last sample only marks the end."""
    return np.unique(train.times[: max(1, len(train.times) - 1)].round(), return_index=True)[1]


def _keys(
    view: Fingerprint, samples: NDArray, ways: int, regions: tuple[keys.Region, ...]
) -> dict[str, Keys]:
    samples = samples[np.ptp(flat(view.grey[samples]), axis=1) >= keys.BLANK]
    if not len(samples):
        return {}
    maps = [oriented(view.grey[samples], way) for way in range(ways)]
    return {
        "whole": Keys(np.hstack([keys.pictures(each) for each in maps]), view.times[samples]),
        "parts": Keys(
            np.hstack([keys.pictures(each, regions, keys.COARSE) for each in maps]), view.times[samples]
        ),
    }


def _compare(test: Fingerprint, candidate: Candidate) -> Match:
    train = candidate.fingerprint.around(candidate.train_time, REACH_SECONDS)
    frames = _key_frames(train)
    placement = Placement(candidate.test_variant, *REGIONS[candidate.train_variant])
    # Before one camera, a wrong crop makes a wrong frame the nearest, so the two are settled in turn.
    best = (np.inf, placement, np.zeros(0))
    for _ in range(ROUNDS):
        grid = Grid(placement, test.grey, train.grey, CELLS)
        apart = (
            1 - unit(outlines(grid.of_test(test.grey))) @ unit(outlines(grid.of_train(train.grey[frames]))).T
        )
        sample, frame = np.unravel_index(apart.argmin(), apart.shape)
        best = min(best, (float(apart.min()), placement, apart), key=lambda each: each[0])
        placement = refined(placement, test.grey[[sample]], train.grey[frames[[frame]]], CELLS, steps=4)
    distance, placement, apart = best
    sample, frame = np.unravel_index(apart.argmin(), apart.shape)

    # One frame tells nothing of the speed, so the test clip is laid along train at its own.
    offset = float(train.times[frames[frame]] - test.times[sample])
    start, stop = np.clip(np.add(test.span, offset), *train.span).tolist()
    piece = Piece((start - offset, stop - offset), (start, stop))
    # The other key frames of a long video are retakes too, if its camera stands still.
    elsewhere = np.abs(train.times[frames] - train.times[frames[frame]]) > 2 * test.duration
    retake = min(RETAKE, float(apart[:, elsewhere].min(initial=1)))
    strength, baseline = ((max(0, each) + ROUNDING) ** -0.5 for each in (distance, retake))
    match = Match("independent", strength, baseline, 1 - distance, piece.test_span, piece.train_span)
    if distance > DOUBTFUL:
        return match
    relationship: Relationship = "copy" if distance <= SAME else "same-scene"
    return replace(
        match, relationship=relationship, alignment=placement.alignment((piece,), 1), tentative=True
    )
