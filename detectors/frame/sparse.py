"""Finds a test clip that holds one of train's key frames. It is all that a quick scan runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Piece
from lineage_audit.detectors.change import Floats, dots, flat, unit
from lineage_audit.detectors.close.fitting import outlines, refined
from lineage_audit.detectors.close.placement import WHOLE, Grid, Placement, oriented
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.frame import keys
from lineage_audit.detectors.frame.partners import nearest_between
from lineage_audit.detectors.interface import Candidate, Detector, Keys, Lookup, Match, Relationship
from lineage_audit.detectors.signals.frames import FRAMES
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.temporal.surroundings import cuts

_FIFTHS = [(0.0, 0.8), (0.1, 0.9), (0.2, 1.0)]
# The parts of a key frame that a test clip may show: crops to about four fifths, and a wide picture's middle.
REGIONS: tuple[keys.Region, ...] = (
    keys.ALL,
    ((0.06, 0.94), (0.06, 0.94)),
    *product(_FIFTHS, _FIFTHS),
    (WHOLE, (0.125, 0.875)),
    (WHOLE, (0.22, 0.78)),
)
COARSE_CELLS, CELLS = 100, 256
# So many of the nearest key frames are each placed by themselves. With three, crops of a speaker were lost.
PLACED_FRAMES = 8
# The key frames within this time of the one that was retrieved are all compared.
REACH_SECONDS = 1800
# One less the correlation of two pictures. Within the first they are worth a close look. Within the second
# they pass for the same where there can be none, and the third is what a retake comes to.
DOUBTFUL, SAME, RETAKE = 0.1, 0.01, 0.03
ROUNDING = 1e-4
# Decoding is a quick scan's cost. These many seconds after a key frame are enough to verify a copy by, at
# the least and at the most.
LOOKED_AT = (1.0, 2.5)
# A title lies within this time of an end of its video.
TITLE_SECONDS = 30


class KeyFrames(Detector):
    name = "frame.key"
    caption = "a key frame of the train clip"
    signals = (MAPS,)
    optional = (FRAMES,)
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
    ours, theirs = _finest(test), _finest(train)[frames]
    # Before one camera a wrong crop makes a wrong frame the nearest, and any take mends most of the crop.
    placement = Placement(candidate.test_variant, *REGIONS[candidate.train_variant])
    for cells in (COARSE_CELLS, CELLS):
        distances, samples = _nearest(placement, ours, theirs, cells)
        at = [distances.argmin()]
        placement = refined(placement, ours[samples[at]], theirs[at], cells, steps=4)
    distances, samples = _nearest(placement, ours, theirs, CELLS)
    placements = {}
    for at in ([frame] for frame in distances.argsort()[:PLACED_FRAMES]):
        if distances[at] < 2 * DOUBTFUL:
            placements[at[0]] = refined(placement, ours[samples[at]], theirs[at], CELLS, steps=3)
            distances[at], samples[at] = _nearest(placements[at[0]], ours, theirs[at], CELLS)
    frame = distances.argmin()
    distance, sample, placement = float(distances[frame]), samples[frame], placements.get(frame, placement)

    # One frame tells nothing of the speed, so the test clip is laid along train at its own.
    times = train.times[frames]
    offset = float(times[frame] - test.times[sample])
    start, stop = np.clip(np.add(test.span, offset), *train.span).tolist()
    piece = Piece((start - offset, stop - offset), (start, stop))
    # The other key frames of a long video are retakes too, if its camera stands still.
    retake = float(distances[np.abs(times - times[frame]) > 2 * test.duration].min(initial=RETAKE))
    strength, baseline = ((max(0, each) + ROUNDING) ** -0.5 for each in (distance, retake))
    match = Match("independent", strength, baseline, 1 - distance, piece.test_span, piece.train_span)
    if distance > DOUBTFUL:
        return match
    relationship: Relationship = "copy" if distance <= SAME else "same-scene"
    alignment, enough = placement.alignment((piece,), 1), None
    first = float(times[frame])
    if stop - first < LOOKED_AT[0]:
        first = float(times[times >= start].min(initial=stop))
    # Only a look at the whole can tell a shared title, which lies near an end of train and ends in a cut.
    may_be_title = min(first, train.span[1] - first) < TITLE_SECONDS and len(cuts(test))
    if stop - first >= LOOKED_AT[0] and not may_be_title:
        last = min(stop, first + LOOKED_AT[1])
        enough = Piece((first - offset, last - offset), (first, last))
    return replace(match, relationship=relationship, alignment=alignment, tentative=True, enough=enough)


def _nearest(placement: Placement, ours: NDArray, theirs: NDArray, cells: int) -> tuple[Floats, NDArray]:
    """For each of their frames, one less its correlation with the nearest of ours, and which that is."""
    grid = Grid(placement, ours, theirs, cells)
    pool, frames = unit(outlines(grid.of_test(ours))), unit(outlines(grid.of_train(theirs)))
    samples = (frames @ pool.T).argmax(axis=1)
    apart = frames - nearest_between(frames, pool, samples)
    # A blank frame is near to no other.
    return np.where(dots(frames, frames) < 0.9, 1, dots(apart, apart) / 2), samples


def _finest(view: Fingerprint) -> NDArray[np.uint8]:
    held = view.arrays.get(FRAMES.name)
    return held["grey"] if held else view.grey
