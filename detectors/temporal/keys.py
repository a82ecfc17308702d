"""Keys that retrieve the same footage through crops, turns and changes of speed."""

from functools import cache
from itertools import product

import numpy as np

from lineage_audit.detectors.change import Floats, detail, soften, unit
from lineage_audit.detectors.close.placement import oriented
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Keys, spread
from lineage_audit.detectors.temporal.geometry import Crop, reader
from lineage_audit.detectors.temporal.surroundings import cuts

# Coarse enough that every crop is close to one of `CROPS`.
SIDE = 7
# Change over this long looks alike at half and at double speed.
REACH_SECONDS = 0.4
WHOLE = (0.0, 1.0)
CROPS = [(WHOLE, WHOLE), *product([(0.02, 0.77), (0.12, 0.88), (0.23, 0.98)], repeat=2)]
CROPS += [((0.05, 0.95), (0.05, 0.95)), (WHOLE, (0.12, 0.88)), ((0.12, 0.88), WHOLE)]
# Pairs of orientation and crop. Train holds every crop; test asks in every orientation, and in every
# crop in case it is train that was cropped.
TRAIN_VARIANTS = tuple((0, crop) for crop in range(len(CROPS)))
TEST_VARIANTS = TRAIN_VARIANTS + tuple((orientation, 0) for orientation in range(1, 8))
USUAL_VARIANTS = len(TEST_VARIANTS)
TEST_VARIANTS += tuple((1, crop) for crop in range(1, len(CROPS)))


def train_keys(fingerprint: Fingerprint) -> Keys:
    return _keys(fingerprint, TRAIN_VARIANTS, per_second=2.5, least=3)


def test_keys(fingerprint: Fingerprint, variants: int) -> Keys:
    # A shot of one second holds a whole key for only about half of it.
    per_second = 3.5 if len(cuts(fingerprint)) else 1.3
    return _keys(fingerprint, TEST_VARIANTS[:variants], per_second, least=5)


def geometry_of(test_variant: int, train_variant: int) -> tuple[int, Crop]:
    """The orientation and rough crop implied by two keys that matched."""
    orientation, ours = TEST_VARIANTS[test_variant]
    sides = []
    for (a, b), (c, d) in zip(CROPS[ours], CROPS[train_variant], strict=True):
        scale = (d - c) / (b - a)
        sides.append((c - a * scale, c + (1 - a) * scale))
    return orientation, Crop.nearest(*sides)


def reach(fingerprint: Fingerprint) -> int:
    """Samples between the two frames of a key."""
    return max(1, min(round(REACH_SECONDS / fingerprint.spacing), len(fingerprint.times) // 2))


def _keys(fingerprint: Fingerprint, variants: tuple, per_second: float, least: int) -> Keys:
    """Half of a key is a picture, which finds the scene; half is its change, which finds the event."""
    if fingerprint.is_bare:
        # With no scene to pin a crop to, some crop of any event would fit. Tracks follow the camera there.
        variants = variants[:1]
    before = spread(fingerprint, per_second, least, reach(fingerprint))
    after = before + reach(fingerprint)
    first, last = (fingerprint.grey[i].reshape(len(i), -1).astype(np.float32) for i in (before, after))
    maps = np.stack([(first + last) / 2, 4 * soften(last - first, noise=4)], axis=1)
    small = (maps.reshape(2 * len(before), -1) @ _projection(variants)).reshape(-1, SIDE * SIDE)
    halves = unit(small, floor=1).reshape(len(before), 2, len(variants), -1)
    vectors = halves.swapaxes(1, 2).reshape(len(before), len(variants), -1) * np.float32(0.5**0.5)
    return Keys(vectors, (fingerprint.times[before] + fingerprint.times[after]) / 2)


@cache
def _projection(variants: tuple) -> Floats:
    """(256, variants × SIDE²): orients, crops, shrinks and sharpens a map in one product."""
    basis = np.eye(256, dtype=np.float32).reshape(256, 16, 16)
    columns = []
    for orientation, crop in variants:
        down, across = (reader(np.array(a), np.array(b), SIDE) for a, b in CROPS[crop])
        small = down @ oriented(basis, orientation) @ across.T
        columns.append(detail(small).reshape(256, -1))
    return np.hstack(columns).astype(np.float32)
