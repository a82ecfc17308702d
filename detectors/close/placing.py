"""Finds how the pictures of two shots lie on each other, from a detector's hint or from their keypoints."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.alignment import Alignment
from lineage_audit.detectors.close.fitting import LEAST_COVER, evenly, settled
from lineage_audit.detectors.close.placement import Placement, oriented
from lineage_audit.detectors.signals import bars
from lineage_audit.detectors.signals.reducing import FRAME_SIDE

# Correlations of outlines: enough to stop searching for a placement, and too little to go on with one.
# Keypoints mended no hint that had reached 0.68.
PLACED = 0.75
MISPLACED = 0.6
LEVELS = (256, 1024)
# Lowe's ratio: a keypoint is matched only if its best partner is clearly better than the next.
DISTINCT = 0.8

Frames = NDArray[np.uint8]


def place(test: Frames, train: Frames, hint: Alignment, by_keypoints: bool) -> Placement | None:
    """Of (n, height, width) frames over about the same stretch of footage."""
    best: tuple[float, Placement | None] = (MISPLACED, None)
    for start in islice(_starts(test, train, hint), None if by_keypoints else 1):
        likeness, placement = settled(start, test, train, LEVELS)
        if likeness > best[0] and _shows_enough(placement):
            best = likeness, placement
        if best[0] >= PLACED:
            break
    return best[1]


def _starts(test: Frames, train: Frames, hint: Alignment) -> Iterator[Placement]:
    yield (hinted := Placement.of(hint, _picture(test), _picture(train)))
    theirs = _keypoints(train[len(train) // 2])
    for orientation in (hinted.orientation, hinted.orientation ^ 1):
        ours = oriented(test[len(test) // 2], orientation)
        if sides := _fit(_keypoints(ours), theirs, ours.shape, train.shape[1:]):
            placement = Placement(orientation, *map(tuple, sides))
            if min(placement.cover()) >= LEAST_COVER:
                yield placement


def _keypoints(picture: Frames) -> tuple:
    return cv2.SIFT.create(300, contrastThreshold=0.02).detectAndCompute(np.ascontiguousarray(picture), None)


def _fit(ours: tuple, theirs: tuple, our_size: tuple, their_size: tuple) -> list | None:
    """Where the one picture starts and stops along each axis of the other, if their keypoints agree on it."""
    if min(len(ours[0]), len(theirs[0])) < 4:
        return None
    nearest = cv2.BFMatcher().knnMatch(ours[1], theirs[1], k=2)
    pairs = [
        (ours[0][a.queryIdx].pt, theirs[0][a.trainIdx].pt)
        for a, b in nearest
        if a.distance < DISTINCT * b.distance
    ]
    if len(pairs) < 4:
        return None
    source, target = np.array(pairs, np.float32).swapaxes(0, 1).copy()
    matrix, _ = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=2)
    if matrix is None or matrix[0, 0] < LEAST_COVER:
        return None
    corner = matrix[::-1, 2]
    return (np.array([corner, corner + matrix[0, 0] * np.array(our_size)]) / their_size).T.tolist()


def _picture(frames: Frames) -> NDArray:
    """(axis, end) the box between the bars, as the fingerprint has it."""
    middle = frames[len(frames) // 3 + evenly(len(frames) // 3 + 1, 8)]
    small = [cv2.resize(frame, (FRAME_SIDE, FRAME_SIDE), interpolation=cv2.INTER_AREA) for frame in middle]
    return np.array([(side.start, side.stop) for side in bars.picture(np.array(small))]) / FRAME_SIDE


def _shows_enough(placement: Placement) -> bool:
    """Two pictures that share only a corner or a strip share an overlay, and not their footage."""
    least, most = sorted(placement.cover())
    return least >= 0.25 or most >= 0.5
