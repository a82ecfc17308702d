"""What independent development clips scored at best, and the p-value that follows for any other score."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

CONFIDENCE = 0.95
# The tail is fitted to this many of the highest scores: enough to fix its scale to about a third.
TAIL_CLIPS = 10
# Zero is kept for exact and verified matches.
SMALLEST_P = 1e-12


@cache
def upper_bound(count: int, clips: int) -> float:
    """The highest rate that is plausible when `count` of `clips` were flagged (Clopper-Pearson)."""
    from scipy.special import betaincinv  # Commands that judge nothing need not wait for it.

    return float(betaincinv(count + 1, clips - count, CONFIDENCE)) if count < clips else 1.0


def clips_needed(rate: float) -> int:
    """The fewest independent clips that can guarantee a rate."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))


class Null:
    """Higher scores are better matches: minus infinity is none at all, and infinity a certain one."""

    def __init__(self, scores: Iterable[float], least_scale: float = 0.0) -> None:
        """One score for each independent clip. The fitted tail is never narrower than `least_scale`."""
        self.scores = sorted(scores)
        top = [score for score in self.scores if math.isfinite(score)][-TAIL_CLIPS - 1 :]
        excess = (sum(top[1:]) / (len(top) - 1) - top[0]) if len(top) > 1 else 0.0
        self.scale = max(least_scale, excess)
        self.highest = top[-1] if top else -math.inf
        self.certain = self.scores.count(math.inf)

    def p_value(self, score: float) -> float:
        """Flagging what has a p-value of `rate` or less is the order statistic that holds with confidence.

        Past the highest finite score the bound can fall no further, so an exponential tail takes over. It
        falls towards the share of certain matches, which are flagged at any rate.
        """
        if score == math.inf:
            return 0.0
        reaching = len(self.scores) - bisect_left(self.scores, score)
        bound = upper_bound(reaching, len(self.scores))
        if score <= self.highest:
            return bound
        floor = self.certain / len(self.scores)
        tail = math.exp((self.highest - score) / self.scale) if self.scale > 0 else 0.0
        return max(SMALLEST_P, floor + (bound - floor) * tail)

    def too_few(self, rate: float) -> str | None:
        if upper_bound(0, clips := len(self.scores)) <= rate:
            return None
        return (
            f"a rate of {100 * rate:g}% needs {clips_needed(rate):,} independent clips, and "
            f"{clips:,} are too few to guarantee less than {upper_bound(0, clips):.2%}"
        )

    def shortfall(self, rate: float) -> str | None:
        """Why `rate` is not guaranteed, as a clause. None if it is."""
        clips = len(self.scores)
        if reason := self.too_few(rate):
            return reason
        if upper_bound(self.certain, clips) > rate:
            return (
                f"{self.certain:,} of the {clips:,} independent clips had an exact or verified match, "
                "which is flagged at any rate; check their labels"
            )
        return None
