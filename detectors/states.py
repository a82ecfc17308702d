"""Compares what a dataset recorded beside its video: positions, joint angles or actions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import segment_means
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import WINDOW_SECONDS, Candidate, Detector, Keys, Lookup, Match
from lineage_audit.detectors.routes import along, directions, extent_key, turning_keys
from lineage_audit.detectors.signals.recorded import PRECISION, STATES, Table

KEY_SIZE = 96
# A key for a moment covers this many steps. Train has one every `STRIDE` steps, and test asks at every phase.
MOMENT = 12
STRIDE = 8
# The least overlap that counts: this many steps, and this share of the shorter recording.
FEWEST_STEPS = 6
LEAST_SHARE = 0.6
SAME_EVENT = 0.1
# The distance between two takes of one task.
BASELINE_DISTANCE = 0.25
# Takes of one task lie this much closer as routes than they do step for step, since their pace is forgiven.
ROUTE_PENALTY = 3.0


class Overlap(NamedTuple):
    distance: float
    """What is left between the two, as a share of how much they move: 0 if equal, about 1 if unrelated."""
    offset: int
    """Step `t` of the first is step `t + offset` of the second."""
    start: int
    stop: int


def distance(a: NDArray, b: NDArray) -> float:
    """Between two (step, quantity) recordings, at their best time offset. Infinite if incomparable."""
    best = overlap(a, b)
    return best.distance if best else np.inf


def overlap(a: NDArray, b: NDArray) -> Overlap | None:
    """Each quantity may differ by a constant: one event can happen in another place."""
    if a.shape[1] != b.shape[1] or min(len(a), len(b)) < FEWEST_STEPS:
        return None
    a, b = _centred(a), _centred(b)
    least = max(FEWEST_STEPS, int(LEAST_SHARE * min(len(a), len(b))))
    offsets = np.arange(least - len(a), len(b) - least + 1)
    starts, stops = np.maximum(0, -offsets), np.minimum(len(a), len(b) - offsets)
    counts = stops - starts

    def sums(rows: NDArray, shift: NDArray | int) -> NDArray:
        totals = np.concatenate([rows[:1] * 0, rows.cumsum(axis=0)])
        return totals[stops + shift] - totals[starts + shift]

    ours, theirs = sums(a, 0), sums(b, offsets)
    motion = sums(np.square(a).sum(1), 0) + sums(np.square(b).sum(1), offsets)
    motion -= (np.square(ours) + np.square(theirs)).sum(1) / counts
    size = len(a) + len(b)
    spectrum = (np.fft.rfft(b, size, axis=0) * np.fft.rfft(a, size, axis=0).conj()).sum(axis=1)
    shared = np.fft.irfft(spectrum, size)[offsets] - (ours * theirs).sum(1) / counts
    # Stretches in which hardly anything moves agree for no good reason.
    moving = motion > 0.1 * min(np.square(a).sum(), np.square(b).sum()) + 1e-18
    if not moving.any():
        return None
    distances = np.where(moving, np.sqrt(np.abs(1 - 2 * shared / np.where(moving, motion, 1))), np.inf)
    best = int(((distances + PRECISION) / counts).argmin())
    return Overlap(float(distances[best]), int(offsets[best]), int(starts[best]), int(stops[best]))


def _finite(rows: NDArray) -> NDArray:
    return np.nan_to_num(rows.astype(np.float64), posinf=0, neginf=0)


def _clocks(rows: NDArray) -> NDArray[np.bool_]:
    """Marks the quantities that are a ramp. A clock or a step counter is the same in every recording."""
    rows = rows - rows.mean(axis=0)
    return np.abs(np.diff(rows, 2, axis=0)).max(axis=0, initial=0) <= 1e-5 * np.abs(rows).max(axis=0)


def _centred(rows: NDArray) -> NDArray:
    rows = _finite(rows)
    clocks = _clocks(rows)
    return (rows - rows.mean(axis=0)) * (1 if clocks.all() else ~clocks)


class Pairing(NamedTuple):
    distance: float
    ours: Sequence[float]
    theirs: Sequence[float]
    """The rows at which the shared part starts and stops."""
    in_place: bool
    """Whether the two are equal as they are, with no quantity shifted."""


def _pairings(a: NDArray, b: NDArray) -> Iterator[Pairing]:
    """Step for step and then, unless that fits, as routes."""
    if a.shape[1] != b.shape[1] or min(len(a), len(b)) < FEWEST_STEPS:
        return
    if found := overlap(a, b):
        ours, theirs = (found.start, found.stop), (found.start + found.offset, found.stop + found.offset)
        in_place = np.allclose(a[slice(*ours)], b[slice(*theirs)], rtol=1e-5, equal_nan=True)
        yield Pairing(found.distance, ours, theirs, in_place)
        if found.distance <= PRECISION:
            return
    a, b = _finite(a), _finite(b)
    if (kept := ~(_clocks(a) | _clocks(b))).sum() < 2:
        return
    a, b = a[:, kept], b[:, kept]
    if route := along(a, b, LEAST_SHARE):
        yield Pairing(ROUTE_PENALTY * route.distance, route.ours, route.theirs, True)
    if route := along(b, a, LEAST_SHARE):
        yield Pairing(ROUTE_PENALTY * route.distance, route.theirs, route.ours, True)


class Recorded(Detector):
    share = 0.3
    version = 2
    lookups = {"moments": Lookup(12), "extents": Lookup(8)}  # noqa: RUF012
    shortlist = 10
    same_event = 0.98

    def __init__(self, table: Table) -> None:
        self.table, self.signals = table.name, (table,)
        self.name = "states" if table is STATES else f"states.{table.name}"
        self.caption = f"the same recorded {table.name}"

    def _rows(self, recording: Fingerprint) -> NDArray:
        return recording.arrays.get(self.table, {}).get("rows", np.zeros((0, 0)))

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        rows = self._rows(train)
        return self._keys(train, np.arange(0, len(rows) - MOMENT + 1, STRIDE))

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        room = len(self._rows(test)) - MOMENT + 1
        starts = (np.array([[0.2], [0.5], [0.8]]) * room).astype(int) + np.arange(STRIDE) - STRIDE // 2
        return self._keys(test, np.unique(starts[(starts >= 0) & (starts < room)]))

    def _keys(self, view: Fingerprint, starts: NDArray) -> dict[str, Keys]:
        if len(rows := self._rows(view)) < FEWEST_STEPS:
            return {}
        rows = _centred(rows)
        pieces = np.stack([segment_means(rows, MOMENT), *(rows[start : start + MOMENT] for start in starts)])
        pieces = (pieces - pieces.mean(axis=1, keepdims=True)).reshape(len(pieces), -1)
        vectors = pieces @ directions(pieces.shape[1], KEY_SIZE - 4)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (moves := lengths[:, 0] > 1e-9).any():
            return {}
        # Steady motion has one shape at any speed, so a key holds its size as well.
        phases = np.log(lengths[moves]) * [1, 3]
        vectors = np.hstack(
            [0.8 * vectors[moves] / lengths[moves], 0.42 * np.cos(phases), 0.42 * np.sin(phases)]
        )
        extents = np.array([key for key in (extent_key(rows), *turning_keys(rows)) if key is not None])
        found = {"moments": vectors.astype(np.float32), "extents": extents}
        middle = sum(view.span) / 2
        return {
            name: Keys(each[:, None], np.full(len(each), middle)) for name, each in found.items() if len(each)
        }

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [
            self._compare(test, c.fingerprint.around(c.train_time, 1.5 * WINDOW_SECONDS)) for c in candidates
        ]

    def _compare(self, test: Fingerprint, train: Fingerprint) -> Match | None:
        a, b = self._rows(test), self._rows(train)
        if not (found := min(_pairings(a, b), default=None)):
            return None
        ours = test.span[0] + np.array(found.ours) * test.duration / len(a)
        theirs = train.span[0] + np.array(found.theirs) * train.duration / len(b)
        return Match(
            "rerender" if found.distance <= SAME_EVENT else "nearby",
            strength=1 / (found.distance + PRECISION),
            baseline=1 / BASELINE_DISTANCE,
            agreement=1 - found.distance,
            test_span=(float(ours[0]), float(ours[1])),
            train_span=(float(theirs[0]), float(theirs[1])),
            # Separate episodes can follow one script of actions, but cannot pass through the same states.
            verified=bool(found.in_place and found.distance <= PRECISION and self.table == STATES.name),
        )
