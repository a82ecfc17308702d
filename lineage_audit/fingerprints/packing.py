"""A fingerprint as bytes: its signals' arrays, deflated."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lineage_audit.detectors.fingerprint import Arrays, Fingerprint
from lineage_audit.detectors.interface import Signal
from lineage_audit.detectors.registry import SIGNALS
from lineage_audit.fingerprints.arrays import join, split
from lineage_audit.version import FINGERPRINT_VERSION

VERSION = FINGERPRINT_VERSION
# Versions 1 and 2 named no signals. They attempted these, and kept their arrays under other names.
FIRST_SIGNALS = {"maps": 1, "tracks": 1}
FIRST_NAMES = {"maps": "maps/changes"} | {name: f"tracks/{name}" for name in ("centres", "radii", "errors")}
BYTES_PER_SECOND = 4250
# The header, the first maps and the colours take about this much, however short the view is.
BYTES_AT_LEAST = 2000
# Busy footage overruns that budget, and has changes large enough to spare its lowest bits.
GRAINS = (1, 2, 4, 8)


def pack(fingerprint: Fingerprint) -> bytes:
    budget = BYTES_AT_LEAST + BYTES_PER_SECOND * max(fingerprint.duration, 1)
    rationed = {name: signal for name, signal in fingerprint.signals.items() if signal.rationed}
    for grain in GRAINS:
        packed = _pack(replace(fingerprint, signals=rationed), grain)
        if len(packed) <= budget:
            break
    return packed if rationed == fingerprint.signals else _pack(fingerprint, grain)


def _pack(fingerprint: Fingerprint, grain: int) -> bytes:
    microseconds = (fingerprint.times * 1e6).round().astype("<i8")
    arrays: Arrays = {
        "numbers": np.diff(fingerprint.numbers, prepend=0).astype("<i4"),
        "times": np.diff(microseconds, prepend=0),
    }
    for name, signal in fingerprint.signals.items():
        if held := fingerprint.arrays[name]:
            arrays |= {f"{name}/{part}": array for part, array in signal.packed(held, grain).items()}
    header = {"shape": fingerprint.shape, "grain": grain, "signals": versions(fingerprint.signals.values())}
    # Differences hold runs but few repeats, and looking only for runs is several times faster.
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    return deflate.compress(join(header, arrays)) + deflate.flush()


def versions(signals: Iterable[Signal]) -> dict[str, int]:
    return {signal.name: signal.version for signal in signals}


def served(signals: Iterable[Signal], stored: Mapping[str, int]) -> list[Signal]:
    """Those of the signals that fingerprints with these `stored` versions can give."""
    return [signal for signal in signals if 1 <= stored.get(signal.name, 0) <= signal.version]


def unpack(packed: bytes, signals: Sequence[Signal] = SIGNALS) -> Fingerprint:
    """Any other signals that it holds are left out."""
    return from_inflated(zlib.decompress(packed), signals)


def from_inflated(inflated: bytes, signals: Sequence[Signal]) -> Fingerprint:
    header, stored = split(inflated)
    held: dict[str, Arrays] = {}
    for name, array in stored.items():
        signal, _, part = FIRST_NAMES.get(name, name).partition("/")
        held.setdefault(signal, {})[part] = array
    attempted = {signal.name: signal for signal in served(signals, header.get("signals", FIRST_SIGNALS))}
    arrays = {n: s.unpacked(held[n], header["grain"]) if n in held else {} for n, s in attempted.items()}
    numbers, times = stored["numbers"].cumsum(dtype=np.int32), stored["times"].cumsum() / 1e6
    return Fingerprint(tuple(header["shape"]), numbers, times, attempted, arrays)
