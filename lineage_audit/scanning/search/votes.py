"""Turns the nearest keys into rankings of train views."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lineage_audit.scanning.search.neighbours import Found
from lineage_audit.scanning.search.rows import Moments

# Enough to see past a source that is in train many times.
DEEPEST = 128
# Votes are similarities to this power: one close match outweighs many loose ones, yet all count.
VOTE_POWER = 8

HIT = np.dtype(
    [
        ("train", "i4"),
        ("test_time", "f4"),
        ("train_time", "f4"),
        ("test_variant", "i4"),
        ("train_variant", "i4"),
    ]
)


def of_views(found: Found, views: range) -> Found:
    """The part about some of the test views."""
    moments = found.moments
    first, last = moments.views.searchsorted([views.start, views.stop])
    starts, part = moments.starts[first : last + 1], slice(first, last)
    chosen = Moments(
        moments.views[part] - views.start, moments.windows[part], moments.times[part], starts - starts[0]
    )
    return Found(chosen, found.neighbours[starts[0] : starts[-1]])


def rankings(found: Found) -> Iterator[tuple[int, int, NDArray]]:
    """Each test view and window that asked, with one `HIT` for every train view found, best first."""
    moments = found.moments
    opens = _firsts(moments.views, moments.windows)
    window_of = opens.cumsum() - 1
    row, rank = np.nonzero(found.neighbours["train"] >= 0)
    near = found.neighbours[row, rank]
    moment, variant = moments.of_rows(row)
    votes = near["similarity"].clip(0) ** VOTE_POWER
    pairs = window_of[moment] << 32 | near["train"]

    # Each moment of a test view votes once for a train view, with its best variant.
    order = np.lexsort((-votes, moment, pairs))
    order = order[_firsts(pairs[order], moment[order])]
    order = order[np.lexsort((-votes[order], pairs[order]))]
    starts = np.flatnonzero(_firsts(pairs[order]))
    best = order[starts]
    best = best[np.lexsort((-np.add.reduceat(votes[order], starts), window_of[moment[best]]))]

    hits = np.empty(len(best), HIT)
    hits["train"], hits["train_time"], hits["train_variant"] = (
        near[n][best] for n in ("train", "time", "variant")
    )
    hits["test_time"], hits["test_variant"] = moments.times[moment[best]], variant[best]
    bounds = window_of[moment[best]].searchsorted(np.arange(opens.sum() + 1)).tolist()
    for number, at in enumerate(np.flatnonzero(opens)):
        yield (
            int(moments.views[at]),
            int(moments.windows[at]),
            hits[bounds[number] : bounds[number + 1]][:DEEPEST],
        )


def _firsts(*columns: NDArray) -> NDArray[np.bool_]:
    """Marks each row of sorted columns that differs from the row before."""
    return np.any([np.diff(column, prepend=-1) != 0 for column in columns], axis=0)
