"""Whether a split has more, or stronger, flags than chance explains."""

import math
from collections.abc import Sequence

# How often a clean split may fail. Half goes to the number of flags and half to their strength.
FALSE_FAILURES = 0.01
STRONGEST = 20


def beyond_chance(flagged: Sequence[float], clips: int, rate: float) -> bool:
    """`flagged` holds the p-values of those of the `clips` that were flagged at `rate`."""
    if at_least(len(flagged), clips, rate) <= FALSE_FAILURES / 2:
        return True
    # The k-th smallest p-value gets 1/(k(k+1)) of that half. Those shares add up to one.
    return any(
        at_least(k, clips, p) <= FALSE_FAILURES / 2 / (k * (k + 1))
        for k, p in enumerate(sorted(flagged)[:STRONGEST], 1)
    )


def at_least(count: int, trials: int, chance: float) -> float:
    """The binomial tail. Importing scipy.stats for it would cost a small scan a tenth of its time."""
    if count <= 0 or chance >= 1:
        return 1.0
    if chance <= 0:
        return 0.0
    arrangements = math.lgamma(trials + 1)
    below = (
        arrangements - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
        + k * math.log(chance) + (trials - k) * math.log1p(-chance)
        for k in range(count)
    )  # fmt: skip
    return max(0.0, 1 - math.fsum(map(math.exp, below)))
