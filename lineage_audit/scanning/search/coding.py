"""A shelf as bytes, for an index file. Each key is kept as a few bits of its step from its list's centre."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats, dots
from lineage_audit.detectors.interface import Detector, Lookup
from lineage_audit.fingerprints import arrays
from lineage_audit.scanning.search.lists import Lists, unit_rows
from lineage_audit.scanning.search.rows import Moments
from lineage_audit.scanning.search.shelves import Name, Shelf

# Bits for each number. A key that lies in a list is near its centre. The others have none to be near,
# or must keep a faint match.
ROUGH_BITS, FINE_BITS = 2, 4
# For normal numbers, the gap between levels that loses least, in standard deviations.
GAPS = {2: 0.996, 4: 0.335}
BLOCK = 4096
_LENGTH_ONE = 65000


def encode(shelf: Shelf, lookup: Lookup) -> bytes:
    lists = shelf.lists
    bits = ROUGH_BITS if len(lists.centres) > 1 and not lookup.exhaustive else FINE_BITS
    rotation = _rotation(lists.centres.shape[1])
    centres = (lists.centres @ rotation).astype("<f2")
    parts = []
    for number, centre in enumerate(_restored(centres)):
        for start in range(lists.bounds[number], stop := lists.bounds[number + 1], BLOCK):
            keys = lists.read(number, slice(start, min(start + BLOCK, stop))) @ rotation
            parts.append(_coded(keys, centre, bits))
    codes, gaps, lengths = map(np.concatenate, zip(*parts, strict=True))
    stored = {"rotation": rotation, "centres": centres, "bounds": lists.bounds, "members": lists.members}
    stored |= {"codes": codes, "gaps": gaps, "lengths": lengths, **shelf.moments._asdict()}
    return arrays.join({"name": shelf.name, "bits": bits}, stored)


def _restored(centres: NDArray) -> Floats:
    """Rounding changed their lengths, which would decide between close ones. A lone one is a plain mean."""
    return unit_rows(centres.astype(np.float32)) if len(centres) > 1 else centres.astype(np.float32)


def _coded(keys: NDArray, centre: NDArray, bits: int) -> tuple[NDArray, NDArray, NDArray]:
    lengths = np.sqrt(dots(keys, keys))
    steps = keys / (lengths[:, None] + np.float32(1e-9)) - centre
    gaps = (np.sqrt(dots(steps, steps) / steps.shape[1]) * GAPS[bits] + 1e-7).astype("<f2")
    levels = (
        (steps / gaps.astype(np.float32)[:, None] + 2 ** (bits - 1)).clip(0, 2**bits - 1).astype(np.uint8)
    )
    codes = np.zeros((len(keys), levels.shape[1] * bits // 8), np.uint8)
    for place in range(8 // bits):
        codes |= levels[:, place :: 8 // bits] << bits * place
    return codes, gaps, (lengths.clip(0, 1) * _LENGTH_ONE).round().astype("<u2")


@cache
def _rotation(size: int) -> Floats:
    """Spreads a key evenly over its numbers, of which it makes a multiple of four."""
    padded = size + -size % 4
    return np.linalg.qr(np.random.default_rng(size).standard_normal((padded, padded)))[0][:size].astype("<f4")


def decode(stored: bytes, views: int, detectors: Sequence[Detector]) -> Shelf:
    """Of a shard of so many views. Raises `ValueError`, `LookupError` or `TypeError` if it is malformed."""
    header, held = arrays.split(stored)
    name, bits = Name(*header["name"]), header["bits"]
    moments = Moments(*(held[field] for field in Moments._fields))
    codes, centres, bounds, members = (held[field] for field in ("codes", "centres", "bounds", "members"))
    lookup = name.lookup_among(detectors)
    sound = (
        bits in GAPS
        and codes.dtype == np.uint8
        and codes.shape == (len(members), centres.shape[1] * bits // 8)
        and held["rotation"].shape[1:] == centres.shape[1:]
        and held["gaps"].shape == held["lengths"].shape == members.shape
        and moments.views.shape == moments.times.shape == (len(moments.starts) - 1,)
        and (moments.starts[0], bounds[0], bounds[-1], len(bounds)) == (0, 0, len(members), len(centres) + 1)
        and _within(np.diff(bounds), 1, len(members))
        and _within(np.diff(moments.starts), 1, lookup.variants)
        and _within(members, 0, moments.starts[-1] - 1)
        and _within(moments.views, 0, views - 1)
        and all(np.isfinite(part).all() for part in (centres, held["gaps"], held["rotation"], moments.times))
    )
    if not sound:
        raise ValueError("its search keys are malformed")
    centres, gaps = _restored(centres), held["gaps"].astype(np.float32)
    lengths = held["lengths"] * np.float32(1 / _LENGTH_ONE)

    def read(number: int, stretch: slice) -> Floats:
        keys = _levels(bits).take(codes[stretch]).view(np.float32)
        keys *= gaps[stretch, None]
        keys += centres[number]
        # At its true length, a key errs little against the queries nearest to it.
        keys *= (lengths[stretch] / np.sqrt(dots(keys, keys) + np.float32(1e-12)))[:, None]
        return keys

    return Shelf(name, moments, Lists(centres, bounds, members, read), held["rotation"].astype(np.float32))


def _within(values: NDArray, least: int, most: int) -> bool:
    return values.ndim == 1 and values.dtype.kind == "i" and least <= values.min() <= values.max() <= most


@cache
def _levels(bits: int) -> NDArray:
    """For each byte, the floats that it codes, as one item."""
    levels = np.arange(256)[:, None] >> bits * np.arange(8 // bits) & 2**bits - 1
    return (levels + 0.5 - 2 ** (bits - 1)).astype(np.float32).view(f"V{32 // bits}")[:, 0]
