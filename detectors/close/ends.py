"""What a run of paired frames means, given what the two shots do beyond its ends."""

from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.change import Floats, dots
from lineage_audit.detectors.close.shots import SAME_FRAME, UNRELATED, Pairs, Table

# A cut is this many times as large as the steps on either side of it.
SUDDEN = 3
DISSOLVE_SECONDS = 2
# A stretch that fills more of either view than this is its content, and one further in is no title.
LONGEST_TITLE = 0.75
TITLE_SECONDS = 1.5


class _Beyond(NamedTuple):
    """What one shot does after the last frame of a run, or before its first."""

    cuts: bool
    largest_step: float
    later: Floats
    """Its picture once a dissolve would be over."""


def have_parted(table: Table, run: Pairs) -> bool:
    """Separate runs of one system agree for a while and then part, with no cut to explain it."""
    for end, way in ((0, -1), (-1, 1)):
        ways = [way if side == table.asker or run.speed > 0 else -way for side in range(2)]
        a, b = (_beyond(table, side, run.frames[side, end], ways[side]) for side in range(2))
        if a and b and not (a.cuts or b.cuts) and a.later @ b.later > UNRELATED:
            return True
    return False


def is_title(table: Table, run: Pairs) -> bool:
    """An intro opens both views, which then cut or dissolve to something else. An outro is one backwards.

    If only one of them does, it holds an excerpt of the other.
    """
    a, b = (_after_opening(table, run, side, 1) or _after_opening(table, run, side, -1) for side in range(2))
    if not (a and b):
        return False
    gradual = max(a.largest_step, b.largest_step) < UNRELATED
    return (a.cuts and b.cuts) or bool(gradual and a.later @ b.later < UNRELATED)


def _after_opening(table: Table, run: Pairs, side: int, way: int) -> _Beyond | None:
    shot = table.shots[side]
    outer, inner = np.sort(run.frames[side])[[0, -1]][::way]
    near, far = shot.whole[::way]
    is_short = abs(far - shot.times[inner]) >= max(0.5, (1 - LONGEST_TITLE) * abs(far - near))
    return (
        _beyond(table, side, inner, way)
        if is_short and abs(shot.times[outer] - near) <= TITLE_SECONDS
        else None
    )


def _beyond(table: Table, side: int, frame: int, way: int) -> _Beyond | None:
    """None if the shot ends there."""
    read = table.read[side][::way]
    looks, times = table.looks[side][::way], table.shots[side].times[read]
    at = int(np.abs(read - frame).argmin())
    # The end of a run is known only to within two of the asking frames.
    slack = 2 * min(4, len(looks) // len(table.costs))
    if at + slack + 1 >= len(looks):
        return None
    steps = 1 - dots(looks[1:], looks[:-1]) + SAME_FRAME
    around = steps[max(0, at - 4 * slack) : max(1, at - slack)], steps[at + slack : at + 4 * slack]
    first, later = (
        max(0, at - slack),
        max(at + 1, int(np.abs(times - times[at] - way * DISSOLVE_SECONDS).argmin())),
    )
    cuts = steps[first : at + slack + 1].max() > SUDDEN * max(np.quantile(each, 0.7) for each in around)
    return _Beyond(bool(cuts), float(steps[first:later].max()), looks[later])
