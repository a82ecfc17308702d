"""Derives the keys of views on all the workers, and sorts them by kind into temporary files."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.interface import WINDOW_SECONDS, Detector
from lineage_audit.detectors.registry import signals_of
from lineage_audit.files import writing_to
from lineage_audit.fingerprints import arrays
from lineage_audit.fingerprints.library import Library
from lineage_audit.runtime.cache import SCRATCH
from lineage_audit.runtime.session import Session
from lineage_audit.scanning.search.rows import Moments, Rows
from lineage_audit.scanning.search.shelves import Name, Shelf, shelf_of

# Sizes depend on the views alone, so that results do not depend on the number of workers.
# Views are dealt into about so many tasks, of at least and at most so many views.
TASKS, FEWEST_VIEWS, MOST_VIEWS = 64, 8, 256
# At two bytes each: what a task holds before it writes, what a shelf holds, what is asked of one at a time,
# and how much may wait on disk in full piles.
PIECE_NUMBERS, TRAIN_NUMBERS, QUERY_NUMBERS, WAITING_NUMBERS = (
    16_000_000,
    64_000_000,
    16_000_000,
    1_000_000_000,
)
# A detector takes this many windows in a row, so that its code stays in the processor's cache.
AT_ONCE = 16

Table = tuple[Moments, NDArray[np.int16]]


@dataclass
class Pile:
    """Keys of one kind, for a run of views."""

    name: Name
    pieces: list[Path] = field(default_factory=list)
    numbers: int = 0

    def table(self) -> Table:
        pieces = [arrays.split(path.read_bytes())[1] for path in self.pieces]
        views, windows, times, variants, vectors = (
            np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]
        )
        return Moments(views, windows, times, np.append(0, variants.cumsum()).astype(np.int32)), vectors

    def shelf(self, detectors: Sequence[Detector]) -> Shelf:
        return shelf_of(self.name, self.name.lookup_among(detectors), *self.table())


class Deriver(NamedTuple):
    """Whose keys to derive, and the files that hold the fingerprints."""

    detectors: Sequence[Detector]
    files: Sequence[Path]
    session: Session

    @contextmanager
    def queries(self, views: Sequence[str]) -> Iterator[list[Pile]]:
        with scratch(self.session) as folder:
            yield list(self._piles(views, folder, asking=True))

    def keys(self, views: Sequence[str]) -> Iterator[list[Pile]]:
        """Some piles at a time. They are deleted when the next are asked for."""
        with scratch(self.session) as folder:
            waiting: list[Pile] = []
            for pile in self._piles(views, folder, asking=False):
                waiting.append(pile)
                if sum(each.numbers for each in waiting) > WAITING_NUMBERS:
                    yield waiting
                    for piece in (piece for each in waiting for piece in each.pieces):
                        piece.unlink()
                    waiting = []
            # The longest tasks go first, so that no worker is left with one at the end.
            yield sorted(waiting, key=lambda pile: -pile.numbers)

    def _piles(self, views: Sequence[str], folder: Path, asking: bool) -> Iterator[Pile]:
        size = min(max(len(views) // TASKS, FEWEST_VIEWS), MOST_VIEWS)
        tasks = [(first, views[first : first + size]) for first in range(0, len(views), size)]
        growing: dict[Name, Pile] = {}
        derive = partial(_derive, self.files, self.detectors, folder, asking)
        for pieces in self.session.run("Making keys", derive, tasks):
            for name, path, numbers in pieces:
                pile = growing.setdefault(name, Pile(name))
                pile.pieces.append(path)
                pile.numbers += numbers
                if pile.numbers >= (QUERY_NUMBERS if asking else TRAIN_NUMBERS):
                    yield growing.pop(name)
        yield from growing.values()


@contextmanager
def scratch(session: Session) -> Iterator[Path]:
    """A temporary folder beside the cache, where the workers can reach it."""
    beside = session.cache_file.parent
    # After Ctrl-C, workers may still be writing to it.
    with TemporaryDirectory(prefix=SCRATCH, dir=beside, ignore_cleanup_errors=True) as folder:
        shutil.copymode(beside, folder)
        yield Path(folder)


def _derive(
    files: Sequence[Path],
    detectors: Sequence[Detector],
    folder: Path,
    asking: bool,
    task: tuple[int, Sequence[str]],
) -> list[tuple[Name, Path, int]]:
    """Writes the pieces, and gives each one's kind, file and count of numbers."""
    pieces: list[tuple[Name, Path, int]] = []
    with Library.open(files, signals_of(detectors)) as library:
        for part in _tables(library, *task, detectors, asking):
            for name, rows in part.items():
                path, held = folder / f"{task[0]}-{len(pieces)}", rows.finish()
                with writing_to(folder.parent, "--cache"):
                    path.write_bytes(arrays.join({}, held))
                pieces.append((name, path, held["vectors"].size))
    return pieces


def _tables(
    library: Library, first: int, views: Sequence[str], detectors: Sequence[Detector], asking: bool
) -> Iterator[dict[Name, Rows]]:
    """The views' keys, or their queries if they are `asking`, a bounded amount at a time."""
    gathered: dict[Name, Rows] = defaultdict(Rows)
    numbers = 0
    windows = (
        (position, number, window)
        for position, view in enumerate(views, first)
        for number, window in enumerate(library.once(view).windows(WINDOW_SECONDS))
    )
    while batch := list(islice(windows, AT_ONCE)):
        if numbers > PIECE_NUMBERS:
            yield gathered
            gathered, numbers = defaultdict(Rows), 0
        for detector in detectors:
            for position, number, window in batch:
                # An index may predate a signal.
                if any(signal.name not in window.signals for signal in detector.signals):
                    continue
                for lookup, keys in (detector.queries if asking else detector.keys)(window).items():
                    gathered[Name(detector.name, lookup)].add(position, number, keys)
                    numbers += keys.vectors.size
    yield gathered
