"""Reads the values of an index file, which may come from a stranger."""

import re
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Signal
from lineage_audit.detectors.registry import SIGNALS
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.errors import AuditError
from lineage_audit.fingerprints import packing
from lineage_audit.runtime.store import Store

# The maps of a day of video take 740 MB.
FINGERPRINT_BYTES = 1 << 30
_FAULTS = (
    sqlite3.Error,
    zlib.error,
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    RuntimeError,
    AttributeError,
)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Whatever goes wrong here is the index's fault, and must not be taken for a damaged cache."""
    try:
        yield
    except _FAULTS as error:
        raise AuditError(f"{path}: the index is damaged ({error}); get it or make it again") from error


@contextmanager
def open_index(path: Path) -> Iterator[Store]:
    # An index is replaced whole and never changed, so no read need lock it.
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
        with blaming(path):
            definitions = connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
            # A view or a computed column would run its author's SQL.
            if len(definitions) != 1 or not re.fullmatch(
                r"CREATE TABLE items \([\w ,]+\)", definitions[0][0]
            ):
                raise AuditError(f"{path}: not an index that `lineage-audit index` wrote")
        yield Store(connection)


@contextmanager
def reading_index(path: Path) -> Iterator[Store]:
    with blaming(path), open_index(path) as store:
        yield store


def inflated(value: bytes | None, most: int) -> bytes:
    inflater = zlib.decompressobj()
    whole = inflater.decompress(value or b"", max(1, most))
    require(inflater.eof, "a part is missing, cut short or too large")
    return whole


def checked(packed: bytes | None, signals: Sequence[Signal] = SIGNALS) -> Fingerprint:
    """So that no later stage meets a malformed one."""
    view = packing.from_inflated(inflated(packed, FINGERPRINT_BYTES), signals)
    samples = len(view.times)
    sound = (
        len(view.shape) == 3
        and all(isinstance(size, int) and size > 0 for size in view.shape)
        and view.numbers.shape == (samples,)
        and view.duration > 0
        and bool((view.times[1:] >= view.times[:-1]).all() and (view.numbers[1:] > view.numbers[:-1]).all())
        and (view.arrays.get(MAPS.name) or not any(signal.filmed for signal in view.signals.values()))
        and all(array.dtype.kind in "fiub" for held in view.arrays.values() for array in held.values())
        and all(view.signals[name].is_sound(held, samples) for name, held in view.arrays.items() if held)
    )
    require(sound, "a fingerprint is malformed")
    return view


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
