"""A worker's part of the close look: decodes the spans of one pair again, and looks at them."""

from typing import NamedTuple

import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from lineage_audit.datasets import View
from lineage_audit.detectors.alignment import Alignment, Span
from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.close.shots import Shot
from lineage_audit.errors import UnreadableClipError
from lineage_audit.runtime.guard import guarded

# The longer side, in pixels, at which frames are compared, and at which they are if nothing seems to move.
SIDE, STILL_SIDE = 160, 400
# No shot is kept at more frames a second than this, nor in more pixels.
FASTEST = 62
MOST_PIXELS = 60_000_000

_SCALER = VideoReformatter()


class Stretch(NamedTuple):
    """What to decode of a view."""

    view: View
    span: Span
    whole: Span


class Pair(NamedTuple):
    test: Stretch
    train: Stretch
    hint: Alignment
    objects: int


def look_at(pair: Pair) -> Verdict | None:
    """None if either view can no longer be read."""
    # Only workers need OpenCV.
    from lineage_audit.detectors.close.verdict import look

    try:
        for side in (SIDE, STILL_SIDE):
            test, train = _decode(pair.test, side), _decode(pair.train, side)
            verdict = look(test, train, pair.hint, pair.objects)
            if verdict.outcome != "still" or max(test.frames.shape[1:]) < side:
                break
    except UnreadableClipError:
        return None
    return verdict


def _decode(stretch: Stretch, side: int) -> Shot:
    frames: list[np.ndarray] = []
    times: list[float] = []
    start, stop = stretch.span
    gap = max(1 / FASTEST, (stop - start) * side**2 / MOST_PIXELS)
    with guarded() as alive:
        for frame in stretch.view.frames(faithful=True, span=stretch.span):
            alive()
            if times and frame.time - times[-1] < gap:
                continue
            if not frames:
                shown = np.array([frame.image.width * frame.pixel_aspect, frame.image.height])
                width, height = np.rint(shown * min(1, side / shown.max())).clip(8).astype(int).tolist()
            grey = _SCALER.reformat(
                frame.image, width, height, "gray", interpolation=Interpolation.AREA, threads=1
            )
            frames.append(np.rot90(grey.to_ndarray(), frame.quarter_turns))
            times.append(frame.time)
    if not frames:
        raise UnreadableClipError("no frame lies in the span")
    return Shot(np.array(frames), np.array(times), stretch.whole)
