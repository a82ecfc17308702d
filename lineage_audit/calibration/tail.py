"""How far the best of many chance matches leads its runners-up.

The highest of many strengths follow a power law, whatever the size of train. Their logarithms then have
exponential gaps, which shrink in proportion to rank, with one scale that the runners-up themselves reveal.
"""

import math

RUNNERS_UP = 7

# The lead is a sum of exponentials with these relative scales.
_SCALES = [(RUNNERS_UP + 1 - rank) / (RUNNERS_UP * rank) for rank in range(1, RUNNERS_UP + 1)]
_WEIGHTS = [math.prod(a / (a - b) for b in _SCALES if b != a) for a in _SCALES]


def chance_of_lead(lead: float, scale: float) -> float:
    """The probability that an independent clip's best match leads by this much or more."""
    if lead <= 0:
        return 1.0
    return min(1.0, sum(w * math.exp(-lead / (scale * s)) for w, s in zip(_WEIGHTS, _SCALES, strict=True)))


def lead_for(chance: float) -> float:
    """The lead, in units of the scale, that has this chance."""
    low, high = 0.0, 100.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if chance_of_lead(middle, 1) > chance else (low, middle)
    return high
