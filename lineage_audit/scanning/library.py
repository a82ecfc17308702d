"""Reads stored fingerprints by key, keeping the most recently used ones unpacked."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from detectors.fingerprint import Fingerprint
from lineage_audit.scanning.packing import unpack
from lineage_audit.scanning.store import MissingValueError, Store

BYTES_KEPT = 400 << 20


class _Recent:
    """A key names its content, so what one task has unpacked serves the next one in the same process."""

    def __init__(self) -> None:
        self.kept: OrderedDict[str, Fingerprint] = OrderedDict()
        self.bytes = 0


_recent = _Recent()


class Library:
    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = stores

    @staticmethod
    @contextmanager
    def open(paths: Sequence[Path]) -> Iterator["Library"]:
        with ExitStack() as stack:
            yield Library([stack.enter_context(Store.open(path)) for path in paths])

    def packed(self, key: str) -> bytes:
        for store in self._stores:
            if (packed := store.get(key)) is not None:
                return packed
        raise MissingValueError(f"fingerprint {key} is missing")

    def __getitem__(self, key: str) -> Fingerprint:
        kept = _recent.kept
        if (fingerprint := kept.pop(key, None)) is None:
            while _recent.bytes > BYTES_KEPT and len(kept) > 2:
                _recent.bytes -= _weight(kept.popitem(last=False)[1])
            fingerprint = unpack(self.packed(key))
            _recent.bytes += _weight(fingerprint)
        kept[key] = fingerprint
        return fingerprint


def _weight(fingerprint: Fingerprint) -> int:
    """With what detectors derive from it. From a long view they derive only in parts, which are not kept."""
    return 2 * fingerprint.grey.nbytes + 3000 * min(len(fingerprint.times), 2000)
