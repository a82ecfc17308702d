"""Compares perceptual hashes of single frames. The only detector that can match a still clip."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, dots, flat, looks_of, unit
from lineage_audit.detectors.fingerprint import ENCODING_NOISE, MAP_SIDE, Fingerprint, remembered
from lineage_audit.detectors.interface import (
    WINDOW_SECONDS,
    Candidate,
    Detector,
    Keys,
    Lookup,
    Match,
    Relationship,
    spread,
)
from lineage_audit.detectors.signals.maps import MAPS

HASH_SIDE = 10
# A frame whose cells spread over fewer grey levels than this is blank.
BLANK = 8
# Two frames show one scene if their hash bits, and then their maps, agree this well, from -1 to 1.
SAME_SCENE = 0.55
SAME_LOOK = 0.5
# The correlation of what moves in the hashed frames, above which they are the same frames.
SAME_MOTION = 0.9


class Hashes(NamedTuple):
    samples: NDArray[np.intp]
    bits: Floats
    """(samples, bits), as a unit vector: the inner product of two falls with their Hamming distance."""


@remembered
def _hashes(fingerprint: Fingerprint) -> Hashes:
    import imagehash
    from PIL import Image

    samples = spread(fingerprint, per_second=1, least=3)
    samples = samples[np.ptp(flat(fingerprint.grey[samples]), axis=1) >= BLANK]
    hashes = [imagehash.dhash(Image.fromarray(grey), HASH_SIDE).hash for grey in fingerprint.grey[samples]]
    rises = np.reshape(hashes, (-1, HASH_SIDE**2))
    return Hashes(samples, np.where(rises, np.float32(1 / HASH_SIDE), np.float32(-1 / HASH_SIDE)))


class FrameHashes(Detector):
    name = "frame"
    caption = "matching frame hashes"
    signals = (MAPS,)
    priority = 1
    share = 0.05
    lookups = {"hashes": Lookup(12)}  # noqa: RUF012
    shortlist = 2
    same_event = 0.97

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        samples, bits = _hashes(train)
        return {"hashes": Keys(bits[:, None], train.times[samples])} if len(samples) else {}

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [_compare(test, c.fingerprint.around(c.train_time, WINDOW_SECONDS)) for c in candidates]


def _compare(test: Fingerprint, train: Fingerprint) -> Match | None:
    ours, theirs = _hashes(test), _hashes(train)
    if not len(ours.samples) or not len(theirs.samples):
        return None
    alike = (ours.bits @ theirs.bits.T).max(axis=1) >= SAME_SCENE
    if not alike.any():
        return None
    # Hashes cannot see a small object before a fixed camera, so the maps pick the frame and judge it.
    samples = ours.samples[alike]
    frames, pool = flat(test.grey[samples]).astype(np.float32), flat(train.grey).astype(np.float32)
    partners = (dots(pool, pool) - 2 * frames @ pool.T).argmin(axis=1)
    residual = frames - pool[partners]
    error = float(np.sqrt(np.square(residual).mean()))
    # Hashes of nearly flat pictures agree on most bits whatever they show.
    look = dots(*(looks_of(maps.reshape(-1, MAP_SIDE, MAP_SIDE)) for maps in (frames, pool[partners]))).max()
    relationship: Relationship = "same-scene" if look >= SAME_LOOK else "independent"
    test_span = (float(test.times[samples[0]]), float(test.times[samples[-1]]) + test.period)
    train_span = (float(train.times[partners.min()]), float(train.times[partners.max()]) + train.period)
    if np.ptp(test.grey, axis=0).max() <= ENCODING_NOISE:
        agreement = 1 - error / 16
        if np.abs(residual).max() <= ENCODING_NOISE and _equally_quiet(test, train):
            relationship, test_span, train_span = "copy", test.span, train.span
    else:
        moving = unit(np.stack([frames - frames.mean(axis=0), pool[partners] - pool[partners].mean(axis=0)]))
        agreement = float(moving[0] @ moving[1])
        in_order = len(samples) >= 3 and (np.diff(partners) > 0).all()
        if agreement >= SAME_MOTION and in_order and alike.mean() > 0.8:
            relationship = "copy"
    # Different clips of one scene are typically about ten grey levels apart.
    return Match(relationship, 1 / (error + 0.5), 1 / 10, agreement, test_span, train_span)


def _equally_quiet(test: Fingerprint, train: Fingerprint) -> bool:
    """Whether nothing faint tells two still views apart: fine structure shows in their edges."""
    edges = [view.edge_strength() for view in (test, train)]
    moves = max(float(np.ptp(maps, axis=0).max()) for maps in edges)
    return max(moves, float(np.abs(edges[0].mean(axis=0) - edges[1].mean(axis=0)).max())) <= ENCODING_NOISE
