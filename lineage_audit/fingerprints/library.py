"""Reads stored fingerprints by key, keeping the most recently used ones unpacked."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import WINDOW_SECONDS, Signal
from lineage_audit.detectors.registry import SIGNALS
from lineage_audit.fingerprints.index_store import blaming, checked, open_index
from lineage_audit.fingerprints.packing import unpack, versions
from lineage_audit.runtime.store import MissingValueError, Store

BYTES_KEPT = 400 << 20
# After a key, this names the middle window of the view, which can stand for a view of any length.
MIDDLE = " middle"


class Source(NamedTuple):
    """What a worker needs to open a library."""

    files: Sequence[Path]
    signals: Sequence[Signal]


class _Recent:
    """A key names its content, so what one task has unpacked serves the next one in the same process."""

    def __init__(self) -> None:
        self.kept: OrderedDict[str, Fingerprint] = OrderedDict()
        self.bytes = 0
        self.signals: dict[str, int] = {}


_recent = _Recent()


class Library:
    def __init__(self, cache: Store, indexes: Mapping[Path, Store], signals: Sequence[Signal]) -> None:
        self._cache, self._indexes, self._signals = cache, indexes, signals
        if _recent.signals != versions(signals):
            _recent.kept, _recent.bytes, _recent.signals = OrderedDict(), 0, versions(signals)

    @staticmethod
    @contextmanager
    def open(paths: Sequence[Path], signals: Sequence[Signal] = SIGNALS) -> Iterator["Library"]:
        """The cache, and then any index files."""
        with ExitStack() as stack:
            cache = stack.enter_context(Store.open(paths[0]))
            yield Library(cache, {path: stack.enter_context(open_index(path)) for path in paths[1:]}, signals)

    def packed(self, key: str) -> bytes:
        return self._find(key)[0]

    def __getitem__(self, key: str) -> Fingerprint:
        while _recent.bytes > BYTES_KEPT and len(_recent.kept) > 2:
            _recent.bytes -= _weight(_recent.kept.popitem(last=False)[1])
        if key not in _recent.kept:
            _keep(key, self._unpacked(key))
        _recent.kept.move_to_end(key)
        return _recent.kept[key]

    def once(self, key: str) -> Fingerprint:
        """For a pass over many. It is kept only while there is plenty of room."""
        return self[key] if key in _recent.kept or _recent.bytes < BYTES_KEPT / 2 else self._unpacked(key)

    def _find(self, key: str) -> tuple[bytes, Path | None]:
        """With the index that holds it, if one does. The cache's may have been read for fewer signals."""
        for path, store in self._indexes.items():
            with blaming(path):
                if (packed := store.get(key)) is not None:
                    return packed, path
        if (packed := self._cache.get(key)) is not None:
            return packed, None
        raise MissingValueError(f"fingerprint {key} is missing")

    def _unpacked(self, key: str) -> Fingerprint:
        if key.endswith(MIDDLE):
            view = self[key.removesuffix(MIDDLE)]
            return view.around(sum(view.span) / 2, 0.48 * WINDOW_SECONDS)
        packed, index = self._find(key)
        if index is None:
            return unpack(packed, self._signals)
        with blaming(index):
            return checked(packed, self._signals)


def _keep(key: str, fingerprint: Fingerprint) -> None:
    _recent.kept[key] = fingerprint
    _recent.bytes += _weight(fingerprint)


def _weight(fingerprint: Fingerprint) -> int:
    """With what detectors derive from it. From a long view they derive only in parts, which are not kept."""
    held = sum(array.nbytes for arrays in fingerprint.arrays.values() for array in arrays.values())
    return held + 4000 * min(len(fingerprint.times), 2000)
