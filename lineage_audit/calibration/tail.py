"""How far chance makes the best of many candidates lead the rest, and how a sample of leads shows that."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A tail is placed by the lead that this share of independent clips exceeds, and scaled by the second.
LEVEL_SHARE, FAR_SHARE = 0.01, 0.001
# Of Student's t. Real and simulated leads are normal as far as the last hundredth. Beyond it, this gives
# the few real look-alikes that we have seen about the p-values that their rarity warrants.
DEGREES = 20
# The prior's standard deviations: of the level, in scales, and of the logarithm of a factor on both. The
# domains of `benchmarks.shipped_calibration` differ by about this much.
LEVEL_DOUBT, SCALE_DOUBT = 0.5, 0.2
# For each family in train that is plain to see, at most this many are taken to pass for chance. With none,
# a simulated split scanned against itself lost 40% of its leaks; with one, 7% of the rest were flagged.
HIDDEN_FAMILIES = 0.3
# The grids over which leads are counted, and over which the posterior is summed.
BINS, LEVELS, SCALES, SHARES = 24, np.linspace(-6, 6, 81), np.linspace(-4, 4, 21), np.linspace(0, 1, 6)


@dataclass(frozen=True)
class Tail:
    """The distribution of one detector's lead among independent clips."""

    level: float
    """The lead that 1% of them exceed."""
    scale: float
    limit: float
    """A train clip that leads by more, against the rest of train, is taken to have found its own family."""

    @staticmethod
    def guessed(scale: float) -> "Tail":
        """For a detector that no calibration knows. The proportions are those of `motion.field`."""
        return Tail(4 * scale, scale, 6 * scale)

    def p_value(self, lead: float) -> float:
        return float(_exceeding(lead, self.level, self.scale)) if lead > 0 else 1.0

    def fitted(self, leads: NDArray, families: int = 0, plain: int = 0) -> "Tail":
        """The posterior predictive, with this tail as the prior. The fewer the leads, the more cautious.

        `leads` are at most `limit`. So many `families` were set aside, of which this detector saw `plain`.
        """
        # Leads in the lower half say nothing of the tail's shape, so only their number counts.
        middle = np.median(leads) if len(leads) else 0
        edges = np.linspace(np.clip(middle, 0, 0.9 * self.limit), self.limit, BINS + 1)
        counts = np.bincount(edges[:-1].searchsorted(leads), minlength=BINS + 1)
        widths = np.exp(SCALE_DOUBT * SCALES)
        levels, scales = (
            (self.level + LEVEL_DOUBT * self.scale * LEVELS[:, None]) * widths,
            self.scale * widths,
        )
        below = 1 - _exceeding(edges, levels[..., None], scales[:, None])
        by_chance = np.diff(below, prepend=0) / below[..., -1:]
        hidden = SHARES[:, None, None, None] * HIDDEN_FAMILIES * plain / max(1, len(leads) + plain)
        bins = (1 - hidden) * by_chance + hidden * np.diff(edges, prepend=0) / self.limit
        # Where most of train is in families, the rest may well be their weakest members.
        trust = (len(leads) / max(1, len(leads) + families)) ** 3
        posterior = trust * np.log(bins + 1e-300) @ counts - (LEVELS[:, None] ** 2 + SCALES**2) / 2
        weights = np.exp(posterior - posterior.max()).sum(axis=0)
        # That mixture of tails is summed up as one tail, which agrees with it at two points.
        likely = weights > 1e-4 * weights.max()
        levels, scales = levels[likely], np.broadcast_to(scales, levels.shape)[likely]
        tried = np.linspace(levels.min(), (levels + 3 * scales).max(), 64)
        surprises = -np.log(_exceeding(tried[:, None], levels, scales) @ weights[likely] / weights.sum())
        level, far = np.interp(-np.log([LEVEL_SHARE, FAR_SHARE]), surprises, tried).tolist()
        scale = (far - level) / Tail(0, 1, 1).lead_at(FAR_SHARE)
        return replace(self, level=round(level, 4), scale=round(scale, 4))

    def lead_at(self, p_value: float) -> float:
        from scipy.special import stdtrit

        return self.level + self.scale * float(stdtrit(DEGREES, LEVEL_SHARE) - stdtrit(DEGREES, p_value))


def _exceeding(lead: ArrayLike, level: ArrayLike, scale: ArrayLike) -> NDArray:
    # Commands that judge nothing need not wait for scipy.
    from scipy.special import stdtr, stdtrit

    return stdtr(DEGREES, np.subtract(level, lead) / scale + stdtrit(DEGREES, LEVEL_SHARE))
