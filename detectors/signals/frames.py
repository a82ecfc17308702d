"""Small grey frames, for a quick scan. One frame must tell the takes of a scene apart, which a map cannot."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import gaussian_weights, middles
from lineage_audit.detectors.fingerprint import Arrays
from lineage_audit.detectors.interface import Reader, Signal
from lineage_audit.detectors.signals.maps import Chunked

SIDE = 32
# Plain means of four pixels alias, and a cropped copy would then differ as much as another take does.
_SHRINK = gaussian_weights(2 * middles(SIDE), 2 * SIDE, sigma=0.9)


class Frames(Signal):
    name = "frames"
    rationed = False

    def reader(self, rest: Callable[[], None]) -> Reader:
        return Chunked(_halved)

    def same(self, a: Arrays, b: Arrays) -> bool:
        """The maps tell."""
        return True

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        return arrays["grey"].shape == (samples, SIDE, SIDE)

    def packed(self, arrays: Arrays, grain: int) -> Arrays:
        return {"grey": np.diff(arrays["grey"], axis=0, prepend=np.uint8(0))}

    def unpacked(self, arrays: Arrays, grain: int) -> Arrays:
        return {"grey": arrays["grey"].cumsum(axis=0, dtype=np.uint8)}


FRAMES = Frames()


def _halved(frames: NDArray[np.uint8]) -> Arrays:
    # Only workers need OpenCV.
    from lineage_audit.detectors.signals.reducing import without_bars

    return {"grey": np.rint(_SHRINK @ without_bars(frames) @ _SHRINK.T).astype(np.uint8)}
