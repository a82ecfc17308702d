"""Error, gain, gap, inflation and their intervals: one definition for `impact`, `bench` and the studies."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
# One wild prediction must not outweigh a whole test set.
DISTANCE_CAP = 1.0
RESAMPLES = 2000
# Sums of independent units are independent too, so more than this are resampled in random bundles.
MOST_UNITS = 5000
# The chance of resolving an effect that `runs_needed` plans for.
POWER = 0.8


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. The ends are NaN where the data cannot give them."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        """In other units. `factor` is positive."""
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "-"
        if math.isnan(self.low):
            return f"{self.value:{spec}} [no interval]"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def distances(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Capped distances between centres: (..., axis) in arena widths to (...). NaN counts as the cap."""
    return np.fmin(np.linalg.norm(predicted - true, axis=-1), DISTANCE_CAP)


def clip_errors(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Each clip's mean distance: (clip, frame, object, axis) in arena widths to (clip,)."""
    return distances(predicted, true).mean(axis=(1, 2))


def gain(reference_errors: ArrayLike, errors: ArrayLike) -> np.ndarray:
    """How much lower a model's error is than the reference's, element by element."""
    return np.subtract(reference_errors, errors)


def gap(source_gains: ArrayLike, independent_gains: ArrayLike) -> float:
    """The mean gain on source events that independent events do not share."""
    return float(np.mean(np.asarray(source_gains)) - np.mean(np.asarray(independent_gains)))


def inflation(share: float, gap: float) -> float:
    """How much too good a test set's score is, when `share` of its clips show source events."""
    return share * gap


def over_runs(values: ArrayLike, normal: bool = False) -> Estimate:
    """The mean of independent runs with Student's interval, or its `normal` approximation."""
    runs = np.asarray(values, dtype=float)
    mean = float(runs.mean())
    if len(runs) < 2:
        return Estimate(mean, math.nan, math.nan)
    law = stats.norm() if normal else stats.t(len(runs) - 1)
    reach = float(law.ppf((1 + CONFIDENCE) / 2) * stats.sem(runs))
    return Estimate(mean, mean - reach, mean + reach)


def bootstrap(rows: np.ndarray, statistic: Callable[[np.ndarray], float], seed: int = 0) -> Estimate:
    """A percentile interval from resampling independent units.

    `rows` is (unit, quantity), and `statistic` takes its column sums, so whatever shares a row stays paired.
    Resamples in which the statistic is undefined (0 / 0) are left out.
    """
    rng = np.random.default_rng(seed)
    if len(rows) > MOST_UNITS:
        rows = np.add.reduceat(rng.permutation(rows), np.arange(MOST_UNITS) * len(rows) // MOST_UNITS)
    units = len(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(rows.sum(axis=0)))
        if units < 2 or not math.isfinite(value):
            return Estimate(value, math.nan, math.nan)
        counts = (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(RESAMPLES))
        draws = np.array([statistic(count @ rows) for count in counts])
    low, high = np.quantile(draws[np.isfinite(draws)], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(value, float(low), float(high))


def widen(estimate: Estimate, units: int) -> Estimate:
    """Resampling a few units understates their spread. This stretches the interval to Student's width."""
    if units < 2:
        return Estimate(estimate.value, math.nan, math.nan)
    level = (1 + CONFIDENCE) / 2
    stretch = float(stats.t.ppf(level, units - 1) / stats.norm.ppf(level)) * math.sqrt(units / (units - 1))
    value = estimate.value
    return Estimate(
        value, value + stretch * (estimate.low - value), value + stretch * (estimate.high - value)
    )


def runs_needed(values: ArrayLike, effect: float) -> int:
    """How many runs, scattered like these, would tell a true mean of `effect` from zero."""
    spread = float(np.std(np.asarray(values), ddof=1))
    z = stats.norm.ppf((1 + CONFIDENCE) / 2)
    # The last term is Guenther's allowance for the spread being estimated too.
    return math.ceil(((z + stats.norm.ppf(POWER)) * spread / effect) ** 2 + z**2 / 2)
