"""Widens a calibration where the data at hand shows that chance reaches further than it allows for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lineage_audit.calibration.tail import lead_for

# Test clips with a lead that chance gives less often than this are taken for leaks, and set aside.
LEAK = 0.002
# The scale is read from the lead that this share of the remaining clips exceeds.
UPPER_SHARE = 0.15
FEWEST_CLIPS = 40
# A wider scale sets fewer clips aside, so it is read several times.
ROUNDS = 6
# Short lists miss some runners-up, which widens the gaps between those they hold.
GAP_ALLOWANCE = 0.75
# In scales. A wider gap is the step from one scene's clips to the rest, not a measure of the tail.
WIDEST_GAP = 5
# The calibration's own scale counts as this many gaps.
PRIOR_GAPS = 6


class Observed(NamedTuple):
    """What one detector saw for one test clip."""

    lead: float
    """Of its best match that could be flagged, or 0."""
    spacings: Sequence[float]


def adapt(scales: Mapping[str, float], clips: Sequence[Mapping[str, Observed]]) -> dict[str, float]:
    """No labels are needed, and no scale ever narrows.

    Gaps between runners-up are gaps between separate events even for a leaked clip. The leads of the
    clips that are not plainly leaks show what those gaps cannot: a few look-alikes ahead of all the rest.
    """
    adapted = dict(scales)
    for name, scale in scales.items():
        gaps = [min(gap, WIDEST_GAP * scale) for clip in clips if name in clip for gap in clip[name].spacings]
        shown = (GAP_ALLOWANCE * sum(gaps) + PRIOR_GAPS * scale) / (len(gaps) + PRIOR_GAPS)
        adapted[name] = max(scale, shown)

    rows = [[clip[name].lead if name in clip else np.nan for name in scales] for clip in clips]
    leads, widths = np.array(rows).reshape(len(clips), len(scales)), np.array(list(adapted.values()))
    line, upper = lead_for(LEAK), lead_for(UPPER_SHARE)
    for _ in range(ROUNDS):
        in_scales = leads / widths
        widths *= [_widening(in_scales, column, line, upper) for column in range(len(widths))]
    return dict(zip(adapted, widths.tolist(), strict=True))


def _widening(leads: np.ndarray, column: int, line: float, upper: float) -> float:
    """The factor by which one detector's scale is too narrow. `leads` are (clip, detector), in scales."""
    own = leads[~(np.delete(leads, column, axis=1) >= line).any(axis=1), column]
    rest = np.sort(own[own < line])
    # Weak leaks would widen the scale, which would hide stronger ones, which would widen it further.
    # So as many leaks are taken to lie under the line as lie within the same distance over it.
    weak = int(np.count_nonzero((own >= line) & (own < 2 * line)))
    # A few do little harm, and may be look-alikes.
    kept = len(rest) - max(0, weak - round(len(rest) * UPPER_SHARE / 2))
    # Where nearly all clips leak, those left are weak leaks rather than a sample of chance.
    if len(rest) < FEWEST_CLIPS or kept < len(leads) / 5:
        return 1.0
    return max(1.0, float(np.quantile(rest[:kept], 1 - UPPER_SHARE)) / upper)
