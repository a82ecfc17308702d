"""Reads stored fingerprints by key, keeping the most recently used ones unpacked."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from detectors.fingerprint import Fingerprint
from lineage_audit.scanning.packing import unpack
from lineage_audit.scanning.store import MissingValueError, Store

# With what detectors derive from them, samples take about 2 KB each.
SAMPLES_KEPT = 100_000


class Library:
    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = stores
        self._kept: OrderedDict[str, Fingerprint] = OrderedDict()
        self._samples = 0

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
        if key not in self._kept:
            while self._samples > SAMPLES_KEPT:
                self._samples -= len(self._kept.popitem(last=False)[1].times)
            self._kept[key] = unpack(self.packed(key))
            self._samples += len(self._kept[key].times)
        self._kept.move_to_end(key)
        return self._kept[key]
