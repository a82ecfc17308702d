"""What agreement over a stretch means, given what the two views do on either side of it."""

import numpy as np

from detectors.fingerprint import Fingerprint
from detectors.temporal.sequences import BREAK_EVEN, SAME_LOOK, UNRELATED_LOOK, Aligned, looks_of

# A stretch that fills more of either view than this is its content, not its titles.
LONGEST_TITLE = 0.75


def have_parted(aligned: Aligned) -> bool:
    """Separate runs of one system agree for a while and then part, while the scene stays the same."""
    outside = np.ones(len(aligned.looks), bool)
    outside[max(0, aligned.start - 1) : aligned.stop + 1] = False
    parted = outside & (aligned.looks >= SAME_LOOK) & (aligned.changes < BREAK_EVEN * aligned.activity)
    return bool(aligned.activity[parted].sum() > max(1.5, 0.15 * aligned.activity[aligned.run].sum()))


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
    around_end = view.samples_at(inner + direction * np.array([-0.3, 0.7]))
    looks = looks_of(view.grey[around_end].astype(np.float32))
    return bool(looks[0] @ looks[1] < UNRELATED_LOOK)
