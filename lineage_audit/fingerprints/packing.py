"""A fingerprint as bytes: its arrays, as differences from sample to sample, deflated."""

import zlib

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.fingerprints.arrays import join, split
from lineage_audit.version import FINGERPRINT_VERSION

VERSION = FINGERPRINT_VERSION
BYTES_PER_SECOND = 4000
# Busy footage overruns that budget, and has changes large enough to spare its lowest bits.
GRAINS = (1, 2, 4, 8)


def pack(fingerprint: Fingerprint) -> bytes:
    maps = np.stack([fingerprint.grey, fingerprint.edges])
    budget = BYTES_PER_SECOND * max(fingerprint.duration, 1)
    for grain in GRAINS:
        packed = _pack(fingerprint, maps // grain, grain)
        if len(packed) <= budget:
            break
    return packed


def _pack(fingerprint: Fingerprint, maps: NDArray[np.uint8], grain: int) -> bytes:
    microseconds = (fingerprint.times * 1e6).round().astype("<i8")
    arrays = {
        "numbers": np.diff(fingerprint.numbers, prepend=0).astype("<i4"),
        "times": np.diff(microseconds, prepend=0),
        "maps": np.diff(maps, axis=1, prepend=np.uint8(0)),
        **fingerprint.extras,
    }
    # Differences hold runs but few repeats, and looking only for runs is several times faster.
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    return deflate.compress(join({"shape": fingerprint.shape, "grain": grain}, arrays)) + deflate.flush()


def unpack(packed: bytes) -> Fingerprint:
    return from_inflated(zlib.decompress(packed))


def from_inflated(inflated: bytes) -> Fingerprint:
    header, arrays = split(inflated)
    maps, grain = arrays.pop("maps").astype(np.uint8), header["grain"]
    # A running sum by doubling: `cumsum` walks down each cell in turn, which takes five times as long.
    for step in range((maps.shape[1] - 1).bit_length()):
        maps[:, 1 << step :] += maps[:, : -(1 << step)].copy()
    grey, edges = maps if grain == 1 else maps * np.uint8(grain) + np.uint8(grain // 2)
    numbers, times = arrays.pop("numbers").cumsum(dtype=np.int32), arrays.pop("times").cumsum() / 1e6
    return Fingerprint(tuple(header["shape"]), numbers, times, grey, edges, arrays)
