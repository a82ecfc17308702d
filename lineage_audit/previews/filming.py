"""Decodes the frames of a view that a match pairs with the other view's."""

import base64
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from lineage_audit.datasets import Frame, View
from lineage_audit.datasets.decoding.pyav import ONE_THREAD
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Span
from lineage_audit.fingerprints.strips import MOST_FRAMES, Filmed, Strip, aspect_of
from lineage_audit.report import Link
from lineage_audit.report.page.rows import pieces_of
from lineage_audit.runtime.guard import guarded

# 256 by 144, at up to 15 frames a second: enough to see which hand moves.
FINE_PIXELS = 36_864
FINE_SECONDS = 1 / 15
# A seek costs up to this much decoding, where key frames are as far apart as they usually are.
SEEK_SECONDS = 4.0
# How far around a moment to look for a frame, and how far if the view turns out to have few.
MARGINS = (0.1, 60.0)
FULL_QUALITY = 85


def moments(link: Link, side: int, interval: float, most: int = MOST_FRAMES) -> list[float]:
    """Times in the test (0) or train (1) clip. Those of the two sides show the same moments of the match."""
    pieces = np.array(pieces_of(link))
    lengths = pieces[:, 1] - pieces[:, 0]
    count = int(np.clip(lengths.sum() / interval, min(most, 8), most))
    ends = lengths.cumsum()
    along = (np.arange(count) + 0.5) * ends[-1] / count
    at = ends.searchsorted(along).clip(max=len(ends) - 1)
    left = (ends[at] - along) / np.maximum(lengths[at], 1e-9)
    starts, stops = pieces[at, 2 * side : 2 * side + 2].T
    return np.unique((stops - left * (stops - starts)).round(3)).tolist()


def at_key_frames(view: Fingerprint, span: Span) -> list[float]:
    """Times in a span of a skimmed view that take next to no decoding to reach."""
    times = view.times[:-1][(view.times[:-1] >= span[0]) & (view.times[:-1] < span[1])]
    return (times[:MOST_FRAMES] + MARGINS[0]).tolist()


def runs_of(times: Sequence[float]) -> list[np.ndarray]:
    """Sorted times, parted wherever a seek is quicker than decoding on."""
    return np.split(np.array(times), np.flatnonzero(np.diff(times) > SEEK_SECONDS) + 1)


def film(view: View, times: Sequence[float], pixels: int) -> Strip | None:
    """The frame nearest to each of the sorted times. Raises `UnreadableClipError`."""
    filmed = Filmed(view, interval=0, pixels=pixels)
    for run in runs_of(times):
        for frame in _nearest(view, run.tolist()):
            if not filmed.times or frame.time > filmed.times[-1]:
                filmed.add(frame)
    return filmed.strip()


def in_full(view: View, span: Span) -> dict[str, Any]:
    """Every frame of a span as a JPEG of its own size or, if it holds none, the nearest one."""
    taken = [_encoded(frame) for frame in _frames(view, span, faithful=True)]
    taken = taken or [_encoded(frame) for frame in _nearest(view, [sum(span) / 2], faithful=True)]
    times, images, aspects = zip(*taken, strict=True) if taken else ((), (), (1,))
    return {"times": times, "images": images, "aspect": aspects[0]}


def _frames(view: View, span: Span, faithful: bool) -> Iterator[Frame]:
    with guarded() as alive:
        for frame in view.frames(faithful, span):
            alive()
            yield frame


def _nearest(view: View, times: list[float], faithful: bool = False) -> Iterator[Frame]:
    for margin in MARGINS:
        left, last = times[::-1], None
        for frame in _frames(view, (max(0, times[0] - margin), times[-1] + margin), faithful):
            while last and left and left[-1] <= (last.time + frame.time) / 2:
                left.pop()
                yield last
            last = frame
        if last:
            yield from [last] * bool(left)
            return


def _encoded(frame: Frame) -> tuple[float, str, float]:
    pixels = np.rot90(frame.image.to_ndarray(format="rgb24", **ONE_THREAD), frame.quarter_turns)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=FULL_QUALITY)
    return frame.time, base64.b64encode(file.getvalue()).decode(), aspect_of(frame)
