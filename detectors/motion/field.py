"""Compares where edges come and go. Outlines move alike in any colours, style or render pass."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import (
    Floats,
    by_part,
    calmed,
    detail,
    dots,
    fisher,
    halved,
    looks_of,
    segment_means,
    soften,
    strength,
    unit,
)
from lineage_audit.detectors.fingerprint import MAP_SIDE, Fingerprint, remembered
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

# Change in a cell's edge strength, and the length of a whole step, that compression alone makes.
CELL_NOISE = 0.5
STEP_NOISE = 2.0
# A key for a whole view averages this many stretches of it.
STRETCHES = 8
# A key for a moment takes the change over this long, which a trim by a frame or two hardly alters.
MOMENT_SECONDS = 0.5
# The strength of a runner-up among unrelated footage.
CHANCE = 0.17
# Takes of one task agree a little however long they run, and more the more alike their pictures are.
LOOKS = (0.0, 0.8, 1.0)
CHANCE_AT_LOOK = (0.015, 0.085, 0.16)
LOOK_EVERY = 3
# Chance has many offsets to pick from, and only one at which two views start, or also end, together.
SHIFTED = 0.7
PARTS = 5


def _directions(changes: Floats) -> Floats:
    return unit(detail(soften(changes, CELL_NOISE)), STEP_NOISE)


@remembered
def _steps(view: Fingerprint) -> Floats:
    """(steps, 256)"""
    return _directions(view.steps(calmed(view.edge_strength(), CELL_NOISE)))


@remembered
def _activity(view: Fingerprint) -> Floats:
    """(steps,) from 0 where nothing moves to 1."""
    return np.sqrt(dots(_steps(view), _steps(view)))


@remembered
def _looks(view: Fingerprint) -> Floats:
    """(samples / LOOK_EVERY, 256)"""
    return looks_of(view.grey[::LOOK_EVERY].astype(np.float32))


@remembered
def _habits(view: Fingerprint) -> tuple[Floats, NDArray]:
    """(256,) where the view moves, with mean 1, and (lags,) how long a direction of change persists."""
    steps = _steps(view)
    energy = np.einsum("ij,ij->j", steps, steps) + np.float32(1e-6)
    echoes = [np.vdot(steps[lag:], steps[:-lag]) for lag in range(1, 7)]
    total = float(energy.sum())
    return energy * (len(energy) / total), np.array(echoes) / total


def _predictability(test: Fingerprint, train: Fingerprint) -> float:
    """Views that keep moving in the same places and directions agree more by chance.

    The product below is the variance of that chance. A true match shares those habits for a good
    reason, so it is charged half: the fourth root, not the square root.
    """
    (our_places, our_echoes), (their_places, their_echoes) = _habits(test), _habits(train)
    places, echoes = float(our_places @ their_places) / 256, 1 + 2 * float(our_echoes @ their_echoes)
    return (max(places, 1) * max(echoes, 1)) ** 0.25


class MotionField(Detector):
    name = "motion.field"
    caption = "the same motion in the same places"
    signals = (MAPS,)
    priority = 3
    share = 0.55
    lookups = {"whole": Lookup(128, exhaustive=True), "moments": Lookup(6)}  # noqa: RUF012
    shortlist = 10
    same_event = 0.6

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        if train.is_still:
            return {}
        return {"whole": _whole_key(train), "moments": _moment_keys(train, per_second=2, least=2)}

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        if test.is_still:
            return {}
        return {"whole": _whole_key(test), "moments": _moment_keys(test, per_second=1.7, least=6)}

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        return [_compare(test, c.fingerprint.around(c.train_time, 1.5 * WINDOW_SECONDS)) for c in candidates]


def _whole_key(view: Fingerprint) -> Keys:
    stretches = halved(segment_means(_steps(view), STRETCHES).reshape(STRETCHES, MAP_SIDE, MAP_SIDE))
    return Keys.whole(unit(unit(stretches, floor=0.1)[None]), view)


def _moment_keys(view: Fingerprint, per_second: float, least: int) -> Keys:
    reach = max(1, min(round(MOMENT_SECONDS / view.spacing), len(view.times) // 2))
    before = spread(view, per_second, least, reach)
    vectors = _directions(view.edge_strength(before + reach) - view.edge_strength(before))
    return Keys(vectors[:, None], (view.times[before] + view.times[before + reach]) / 2)


class Path(NamedTuple):
    strength: float
    discount: float
    ours: NDArray[np.intp]
    theirs: NDArray[np.intp]
    """The steps that lie opposite each other."""


def _compare(test: Fingerprint, train: Fingerprint) -> Match | None:
    if min(len(test.times), len(train.times)) < 2:
        return None
    products = _steps(test) @ _steps(train).T
    path = max(
        (_best_path(products, test, train, speed) for speed in _speeds(test, train)), key=lambda p: p[0]
    )
    ours, theirs = _activity(test)[path.ours], _activity(train)[path.theirs]
    weights = np.maximum(ours, theirs) ** 2
    active = float(weights.sum())
    if path.strength <= 0 or active < 0.5:
        return None
    along = products[path.ours, path.theirs]
    parts = by_part(along, weights, PARTS)
    agreement = float(along.sum()) / active
    if agreement <= 0:
        return None
    look = np.vdot(_looks(test)[path.ours // LOOK_EVERY], _looks(train)[path.theirs // LOOK_EVERY]) / len(
        along
    )
    relationship: Relationship = "rerender"
    if _differ_in_part(along, ours * theirs):
        relationship = "nearby"
    elif sorted(parts)[PARTS // 2] < 0.5 * agreement:
        # A rerender agrees wherever both clips run. One lucky burst lifts only the mean.
        relationship = "independent"
    predictability = _predictability(test, train)
    return Match(
        relationship,
        strength=strength(agreement, active) * path.discount / predictability,
        chance=max(CHANCE, strength(float(np.interp(look, LOOKS, CHANCE_AT_LOOK)), active) / predictability),
        agreement=max(parts) if relationship == "nearby" else agreement,
        test_span=_span(test, path.ours),
        train_span=_span(train, path.theirs),
    )


def _differ_in_part(products: Floats, both_move: Floats) -> bool:
    """Whether views that agree closely for a while also have a stretch in which they do not agree at all."""
    parts = by_part(products, both_move, PARTS)
    return max(parts) > 0.55 and min(parts) < 0.15 * max(parts)


def _speeds(test: Fingerprint, train: Fingerprint) -> list[float]:
    """By the clock; frame for frame, since containers misstate rates; and end to end."""
    speeds = [1.0]
    for speed in (train.period / test.period, train.duration / test.duration):
        drift = min(abs(speed / known - 1) for known in speeds) * len(test.times)
        if drift > 0.5 and (0.4 < speed < 2.5 or test.shape[0] == train.shape[0]):
            speeds.append(speed)
    return speeds


def _best_path(products: Floats, test: Fingerprint, train: Fingerprint, speed: float) -> Path:
    """The best offset at one speed, over all the steps that the two views then share."""
    rows, columns = products.shape
    path = ((test.step_times - test.step_times[0]) * (speed / _typical_spacing(train)) + 0.5).astype(np.intp)
    margin = int(path[-1])
    starts, stops, shares, weights, discounts = _overlaps(path.tobytes(), columns)
    padded = np.zeros((rows, columns + 2 * margin), np.float32)
    padded[:, margin : margin + columns] = products
    # Every shift of every row, as a view. numpy's own helper for this costs more than the sum does.
    shifted = np.ndarray((rows, margin + 1, columns + margin), np.float32, padded, 0, (*padded.strides, 4))
    totals = np.ones(rows, np.float32) @ shifted[np.arange(rows), path]
    scores = fisher(np.maximum(totals * shares, 0)) * weights
    best = int(scores.argmax())
    ours = np.arange(starts[best], stops[best])
    return Path(float(scores[best]), float(discounts[best]), ours, path[ours] + (best - margin))


@lru_cache(maxsize=256)
def _overlaps(packed_path: bytes, columns: int) -> tuple[NDArray, ...]:
    """At each offset: the first and last shared step, the share of each, a score's weight, and its discount.

    The clips of one dataset have few different lengths, so these recur.
    """
    path = np.frombuffer(packed_path, np.intp)
    rows, margin = len(path), int(path[-1])
    offsets = np.arange(-margin, columns)
    starts, stops = path.searchsorted(-offsets), path.searchsorted(columns - offsets)
    shared = np.maximum(stops - starts, 1)
    # Overlaps under half of both views are discounted further.
    discounts = SHIFTED * np.sqrt(np.minimum(1, 2 * shared / rows * max(1, (margin + 1) / columns)))
    discounts[margin] = 1 if abs(margin + 1 - columns) <= 1 + 0.02 * columns else SHIFTED**0.5
    return starts, stops, 1 / np.maximum(shared, min(4, rows)), np.sqrt(shared) * discounts, discounts


@remembered
def _typical_spacing(view: Fingerprint) -> float:
    """Seconds between samples, leaving out the last one, which may follow its neighbour closely."""
    gaps = len(view.times) - 2
    return float(view.times[-2] - view.times[0]) / gaps if gaps > 0 else view.spacing


def _span(view: Fingerprint, steps: NDArray[np.intp]) -> tuple[float, float]:
    return float(view.times[steps[0]]), float(view.times[steps[-1] + view.lag]) + view.period
