"""Compares where things move, and which way. Outlines move alike in any colours, style or render pass."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import (
    Floats,
    at_places,
    by_part,
    dots,
    halved,
    segment_means,
    strength,
    unit,
)
from lineage_audit.detectors.close.fitting import evenly
from lineage_audit.detectors.fingerprint import MAP_SIDE, Fingerprint, remembered
from lineage_audit.detectors.interface import (
    WINDOW_SECONDS,
    Candidate,
    Detector,
    Keys,
    Lookup,
    Match,
    notable,
    spread,
)
from lineage_audit.detectors.motion.cues import HALF
from lineage_audit.detectors.motion.paths import Path, may_skip, skipping_path, steady_path
from lineage_audit.detectors.motion.signature import SIGNATURE, has_timing, signature, tick_of
from lineage_audit.detectors.motion.steps import (
    LOOK_EVERY,
    Framing,
    best_crop,
    coarse,
    directions,
    pictures_of,
    steps_of,
)
from lineage_audit.detectors.motion.windows import starts, window_keys
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.detectors.signals.tracks import TRACKS

# A key for a whole view, and one for a window, average so many stretches of it, on 4×4 cells.
STRETCHES, BINS = 12, 8
# The lengths of windows in ticks, each with the ticks between its queries.
WINDOWS, QUERIES = {24: 3, 48: 4}, 6
# They also hold this many dimensions of the timing signature, at this weight against the maps.
TIMING, TIMING_WEIGHT = 16, 1.4
# A key for a moment takes the change over this long, which a trim by a frame or two hardly alters.
MOMENT_SECONDS = 0.5
# By how alike two pictures are: the least strength of a runner-up, and how well takes of one task agree
# however long they run. Both are from the independent clips of real footage.
LOOKS = (0.0, 0.8, 1.0)
LEAST_AT_LOOK = (0.2, 0.3, 0.35)
AGREEMENT_AT_LOOK = (0.03, 0.09, 0.16)
# Among a few objects on a plain ground, a runner-up agrees this well by sharing the path of just one.
ONE_OBJECT = 0.25
PARTS = 5
# Views that part are said to follow each other while they agree by this share of their best.
FOLLOWS = 0.4
# So many of the best candidates are also tried with a crop, and without idle frames, unless they agree this
# well as they are.
REFITTED, PLAIN = 5, 0.6
# A crop is fitted to at most this many steps.
CROPPED_STEPS = 48
# Chance has more to pick from with a mirror, and with a crop.
MIRRORED, REFRAMED = 0.95, 0.88


@remembered
def _energy(view: Fingerprint) -> Floats:
    """(steps,) from 0 where nothing moves to 1."""
    return dots(steps_of(view), steps_of(view))


@remembered
def _habits(view: Fingerprint) -> tuple[Floats, NDArray]:
    """(448,) where the view moves, with mean 1, and (lags,) how long a direction of change persists."""
    steps = steps_of(view)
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
    places = float(our_places @ their_places) / len(our_places)
    echoes = 1 + 2 * float(our_echoes @ their_echoes)
    return (max(places, 1) * max(echoes, 1)) ** 0.25


class MotionField(Detector):
    name = "motion.field"
    caption = "the same motion in the same places"
    signals = (MAPS, TRACKS)
    optional = (SIGNATURE,)
    version = 3
    priority = 3
    share = 0.55
    lookups = {"whole": Lookup(64, exhaustive=True), "moments": Lookup(6)} | {
        f"{n} ticks": Lookup(12) for n in WINDOWS
    }
    shortlist = 16
    same_event = 0.75

    def keys(self, train: Fingerprint) -> dict[str, Keys]:
        if train.is_still:
            return {}
        return _window_keys(train, asking=False) | {"moments": _moment_keys(train, per_second=2, least=2)}

    def queries(self, test: Fingerprint) -> dict[str, Keys]:
        if test.is_still:
            return {}
        return _window_keys(test, asking=True) | {"moments": _moment_keys(test, per_second=1.7, least=6)}

    def compare(self, test: Fingerprint, candidates: Sequence[Candidate]) -> list[Match | None]:
        trains = [c.fingerprint.around(c.train_time, 1.5 * WINDOW_SECONDS) for c in candidates]
        fits = {n: _first_fit(test, train) for n, train in enumerate(trains) if len(train.times) > 1}
        for number in sorted(fits, key=lambda number: -fits[number].score)[:REFITTED]:
            fits[number] = _refit(test, trains[number], fits[number])
        matches = [_match(test, train, fits[n]) if n in fits else None for n, train in enumerate(trains)]
        for number, match in notable(matches):
            matches[number] = _described(match, test, trains[number], fits[number].path)
        return matches


def _window_keys(view: Fingerprint, asking: bool) -> dict[str, Keys]:
    """Of the coarse maps alone, which a crop or a turn of the camera leaves much as they were."""
    steps, tick = steps_of(view), tick_of(view)
    ticks = np.arange(view.step_times[0], view.step_times[-1], tick)[: 4 * len(steps)]
    places = np.interp(ticks, view.step_times, np.arange(len(steps)))
    variants = [
        halved(coarse(each).reshape(-1, HALF, HALF)).reshape(len(steps), -1) * np.float32(0.25)
        for each in ([steps, steps_of(view, True)] if asking else [steps])
    ]
    whole = np.stack([unit(segment_means(each, STRETCHES), floor=0.1) for each in variants])
    keys, rows = {"whole": Keys.whole(unit(whole), view)}, np.stack([at_places(v, places) for v in variants])
    if len(ticks) >= min(WINDOWS):
        # Takes of one task move in much the same places, and differ most in their timing.
        timing = signature(view)[:, :TIMING] if has_timing(view) else np.zeros((1, TIMING), np.float32)
        timing = at_places(timing, (ticks - view.times[0]) / tick - 0.5)
        timing *= TIMING_WEIGHT * np.linalg.norm(rows[0]) / (np.linalg.norm(timing) + 1e-6)
        rows = np.concatenate([rows, np.broadcast_to(timing, (len(rows), *timing.shape))], axis=2)
    for length, phase in WINDOWS.items():
        if len(begins := starts(len(ticks), length, phase * asking, QUERIES)):
            keys[f"{length} ticks"] = window_keys(rows, begins, length, BINS, ticks[0], tick)
    return keys


def _moment_keys(view: Fingerprint, per_second: float, least: int) -> Keys:
    reach = max(1, min(round(MOMENT_SECONDS / view.spacing), len(view.times) // 2))
    before = spread(view, per_second, least, reach)
    vectors = directions(view.edge_strength(before + reach) - view.edge_strength(before))
    return Keys(vectors[:, None], (view.times[before] + view.times[before + reach]) / 2)


class Fit(NamedTuple):
    """One way to lay a test view on a train view."""

    framing: Framing
    path: Path
    discount: float
    score: float

    @staticmethod
    def of(framing: Framing, path: Path) -> "Fit":
        discount = (MIRRORED if framing.mirror else 1) * (REFRAMED if framing.crop else 1)
        return Fit(framing, path, discount * path.discount, discount * path.strength)


def _first_fit(test: Fingerprint, train: Fingerprint) -> Fit:
    mirror, path = steady_path(test, train, MIRRORED)
    return Fit.of(Framing(mirror), path)


def _refit(test: Fingerprint, train: Fingerprint, fit: Fit) -> Fit:
    """With a crop, and without idle frames."""
    path = fit.path
    if not 0 < path.products.sum() < PLAIN * _energy(test)[path.ours].sum():
        return fit
    ours, theirs = steps_of(test, fit.framing.mirror), steps_of(train)
    some = evenly(len(path.ours), CROPPED_STEPS)
    # On a plain ground some crop of any event would fit. Tracks follow the camera there.
    if not test.is_bare and (crop := best_crop(ours[path.ours[some]], theirs[path.theirs[some]])):
        cropped = Framing(crop=crop).of_steps(ours)
        path = path._replace(products=dots(cropped[path.ours], theirs[path.theirs]))
        if (better := Fit.of(fit.framing._replace(crop=crop), path)).score > fit.score:
            fit, ours = better, cropped
    if not may_skip(test, train):
        return fit
    skipping = Fit.of(fit.framing, skipping_path(ours @ theirs.T, test, train))
    return skipping if skipping.score > fit.score else fit


def _look(test: Fingerprint, train: Fingerprint, fit: Fit) -> float:
    """Up to 1: how alike the two pictures are."""
    some = slice(None, None, 1 + len(fit.path.ours) // 4)
    ours = fit.framing.of_maps(
        pictures_of(test)[fit.path.ours[some] // LOOK_EVERY].reshape(-1, MAP_SIDE, MAP_SIDE)
    )
    ours = unit(ours, floor=0.2) if fit.framing.crop else ours
    return float(np.vdot(ours, pictures_of(train)[fit.path.theirs[some] // LOOK_EVERY])) / len(ours)


def _match(test: Fingerprint, train: Fingerprint, fit: Fit) -> Match | None:
    path = fit.path
    active = float(np.maximum(_energy(test)[path.ours], _energy(train)[path.theirs]).sum())
    if fit.score <= 0 or active < 0.5:
        return None
    agreement, look = float(path.products.sum()) / active, _look(test, train, fit)
    least, retake = (float(np.interp(look, LOOKS, each)) for each in (LEAST_AT_LOOK, AGREEMENT_AT_LOOK))
    predictability = _predictability(test, train)
    if test.is_tracked and train.is_bare:
        least = max(least, strength(ONE_OBJECT, active) / predictability)
    return Match(
        "independent",
        strength=strength(agreement, active) * fit.discount / predictability,
        baseline=max(least, strength(retake, active) / predictability),
        least_baseline=least,
        agreement=agreement,
        test_span=_span(test, path.ours),
        train_span=_span(train, path.theirs),
    )


def _described(match: Match, test: Fingerprint, train: Fingerprint, path: Path) -> Match:
    """By how the agreement is spread over the path."""
    ours, theirs = _energy(test)[path.ours], _energy(train)[path.theirs]
    parts, both_move = by_part(path.products, np.maximum(ours, theirs), PARTS), np.sqrt(ours * theirs)
    if _differ_in_part(path.products, both_move):
        shown = _following(path.products - FOLLOWS * max(parts) * both_move)
        spans = _span(test, path.ours[shown]), _span(train, path.theirs[shown])
        return replace(
            match, relationship="nearby", agreement=max(parts), test_span=spans[0], train_span=spans[1]
        )
    # A rerender agrees wherever both clips run. One lucky burst lifts only the mean.
    throughout = sorted(parts)[PARTS // 2] >= match.agreement / 2
    return replace(match, relationship="rerender") if throughout else match


def _differ_in_part(products: Floats, both_move: Floats) -> bool:
    """Whether views that agree closely for a while also have a stretch in which they do not agree at all."""
    parts = by_part(products, both_move, PARTS)
    return max(parts) > 0.55 and min(parts) < 0.15 * max(parts)


def _following(gains: Floats) -> slice:
    """The stretch of steps whose gains have the greatest sum."""
    totals = np.append(0, gains.cumsum())
    stop = 1 + int((totals[1:] - np.minimum.accumulate(totals[:-1])).argmax())
    return slice(int(totals[:stop].argmin()), stop)


def _span(view: Fingerprint, steps: NDArray[np.intp]) -> tuple[float, float]:
    return float(view.times[steps[0]]), float(view.times[steps[-1] + view.lag]) + view.period
