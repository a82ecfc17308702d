"""Whether a split has more, or stronger, flags than chance explains."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from lineage_audit.detectors.interface import Span

# How often a clean split may fail. Half goes to the number of flags and half to their strength.
FALSE_FAILURES = 0.01
STRONGEST = 20


class Flag(NamedTuple):
    clip: Hashable
    p_value: float
    matches: Sequence[tuple[Hashable, Span]]
    """The clips that it was flagged for, and where in each."""


def beyond_chance(flags: Iterable[Flag], clips: int, rate: float) -> bool:
    """`flags` are those of the `clips` that were flagged at `rate`."""
    p_values = one_for_each_family(flags)
    if not p_values or p_values[0] == 0:
        return bool(p_values)
    # Reading a report that has no doubtful flag need not wait for scipy.
    from scipy.special import bdtrc

    if bdtrc(len(p_values) - 1, clips, rate) <= FALSE_FAILURES / 2:
        return True
    # The k-th smallest p-value gets 1/(k(k+1)) of that half. Those shares add up to one.
    return any(
        bdtrc(k - 1, clips, p) <= FALSE_FAILURES / 2 / (k * (k + 1))
        for k, p in enumerate(p_values[:STRONGEST], 1)
    )


def one_for_each_family(flags: Iterable[Flag]) -> list[float]:
    """P-values in order. Five clips of one event that resemble one stretch of train are one coincidence."""
    p_values: list[float] = []
    counted: set[Hashable] = set()
    stretches: dict[Hashable, set[Span]] = {}
    for flag in sorted(flags, key=lambda flag: flag.p_value):
        repeats = any(
            clip in counted or any(_mostly_shared(span, known) for known in stretches.get(clip, ()))
            for clip, span in flag.matches
        )
        counted.add(flag.clip)
        if not repeats:
            p_values.append(flag.p_value)
            for clip, span in flag.matches:
                stretches.setdefault(clip, set()).add(span)
    return p_values


def _mostly_shared(a: Span, b: Span) -> bool:
    return min(a[1], b[1]) - max(a[0], b[0]) >= min(a[1] - a[0], b[1] - b[0]) / 2
