"""What agreement over a stretch means, given what the two views do on either side of it."""

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import dots, looks_of
from lineage_audit.detectors.fingerprint import Fingerprint, remembered
from lineage_audit.detectors.temporal.sequences import BREAK_EVEN, SAME_LOOK, UNRELATED_LOOK, Aligned

# A stretch that fills more of either view than this is its content, not its titles.
LONGEST_TITLE = 0.75


@remembered
def cuts(view: Fingerprint) -> NDArray:
    """The times at which the picture is replaced at once, or is blank."""
    looks = looks_of(view.grey.astype(np.float32))
    change = 1 - dots(looks[1:], looks[:-1])
    beside = np.pad(change, 1)
    sudden = (change > 0.25) & (change > 2 * np.maximum(beside[:-2], beside[2:]))
    return view.times[1:][sudden | (change > 0.85)]


def _is_cut(view: Fingerprint, time: float, within: float) -> bool:
    return bool((np.abs(cuts(view) - time) <= within + view.spacing).any())


def have_parted(test: Fingerprint, aligned: Aligned) -> bool:
    """Separate runs of one system agree for a while and then part, with no cut to explain it."""
    differ = (aligned.looks >= UNRELATED_LOOK) & (aligned.changes < BREAK_EVEN * aligned.activity)
    times = test.step_times[aligned.first :]
    sides = (
        (slice(max(0, aligned.start - 1)), aligned.start),
        (slice(aligned.stop + 1, None), aligned.stop - 1),
    )
    parted = sum(
        aligned.activity[side] @ differ[side] for side, end in sides if not _is_cut(test, times[end], 0.2)
    )
    return bool(parted > max(1.5, 0.15 * aligned.activity[aligned.run].sum()))


def is_shared_title(test: Fingerprint, train: Fingerprint, aligned: Aligned) -> bool:
    """An intro opens both views, and both then cut to something else. An outro is the same, backwards."""
    times = test.step_times[aligned.first + np.array([aligned.start, aligned.stop - 1])]
    views = ((test, times), (train, aligned.line(times)))
    return any(all(_is_title(view, at[::way], way) for view, at in views) for way in (1, -1))


def _is_title(view: Fingerprint, ends: np.ndarray, direction: int) -> bool:
    outer, inner = ends
    near, far = view.span[::direction]
    if abs(outer - near) > 1.5 or abs(far - inner) < max(0.5, (1 - LONGEST_TITLE) * view.duration):
        return False
    if _is_cut(view, inner, 0.4):
        return True
    # A dissolve: another scene, which then stays. A moving camera's would go on changing.
    moments = view.samples_at(inner + direction * np.array([-0.3, 0.7, 1.7]))
    before, after, later = looks_of(view.grey[moments].astype(np.float32))
    return bool(before @ after < UNRELATED_LOOK and after @ later > SAME_LOOK)
