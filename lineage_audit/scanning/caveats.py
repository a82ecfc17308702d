"""What a scan could not judge in full, though it read all of it."""

from collections.abc import Sequence

import numpy as np

from lineage_audit.detectors.change import flat
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.frame.keys import BLANK

# With fewer frames than this there is too little motion to compare, and only the very same pictures match.
FEWEST_FRAMES = 4
TOO_SHORT = "too short to judge: only a plain copy of the frames would have been found"
TOO_BLANK = "too blank to judge: only the very same pixels would have been found"
WITHOUT_PIXELS = (
    "an index holds no pixels, so its matches got no close look: fewer copies are found and verified than "
    "against its videos, and how a copy was changed is only roughly known"
)


def caveat_of(views: Sequence[Fingerprint]) -> str | None:
    """Of a clip, none of whose views may be fit to judge."""
    shown = [view for view in views if view.is_tracked or np.ptp(flat(view.grey), axis=1).max() >= BLANK]
    if not shown:
        return TOO_BLANK
    return TOO_SHORT if all(view.shape[0] < FEWEST_FRAMES for view in shown) else None
