"""A worker's part of the close look: decodes the spans of one pair again, and looks at them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from lineage_audit.datasets import View
from lineage_audit.datasets.decoding.pyav import ONE_THREAD
from lineage_audit.detectors.alignment import Alignment, Piece, Span
from lineage_audit.detectors.close.outcome import Verdict
from lineage_audit.detectors.close.shots import Shot
from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Match
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.errors import UnreadableClipError
from lineage_audit.runtime.guard import guarded

# Decoded on either side of a match: enough to mend its ends, and to see whether the two then part or cut.
MARGIN_SECONDS = 2.5
MARGIN_SHARE = 0.25
# Of a longer match, only so much of the middle is decoded.
LONGEST_SECONDS = 40
# A match by motion alone is mostly a rerender, which the first so many seconds of it show.
GLANCE_SECONDS = 1.0
# The least agreement of a copy that has been verified. Other takes of one speaker stay under it.
PROMISING = 0.73
# The longer side, in pixels, at which frames are compared, and at which they are if nothing seems to move.
SIDE, STILL_SIDE = 160, 400
# No shot is kept at more frames a second than this, nor in more pixels.
FASTEST = 62
MOST_PIXELS = 100_000_000

_SCALER = VideoReformatter()


class Stretch(NamedTuple):
    """What to decode of a view."""

    view: View
    span: Span
    whole: Span
    matched_from: float


class Pair(NamedTuple):
    test: Stretch
    train: Stretch
    hint: Alignment
    objects: int
    """How many were tracked in both."""
    aligned: bool
    """Whether a detector saw the same pictures in the two, and not just the same motion."""
    verified: bool
    """Whether it was certain of a copy."""
    all_pieces: tuple[Piece, ...] = ()
    """If only a part of the match is looked at."""
    fuller: "Pair | None" = None
    """What to look at if that part is promising, but too little to decide by."""

    @staticmethod
    def of(match: Match, views: Sequence[View], fingerprints: Sequence[Fingerprint]) -> "Pair":
        """Both sequences are for test and for train."""
        hint = match.alignment or Alignment((Piece(match.test_span, match.train_span),))
        spans = [match.test_span, match.train_span]
        share = LONGEST_SECONDS / max(LONGEST_SECONDS, *(stop - start for start, stop in spans))
        if match.enough:
            spans = [match.enough.test_span, match.enough.train_span]
        elif share < 1:
            spans = [((a + b - share * (b - a)) / 2, (a + b + share * (b - a)) / 2) for a, b in spans]
        all_pieces: tuple[Piece, ...] = ()
        if match.enough or share < 1:
            hint, all_pieces = replace(hint, pieces=(Piece(*spans),)), hint.pieces
        test, train = map(partial(_stretch, margins=not match.enough), views, fingerprints, spans)
        objects = min(len(f.arrays[TRACKS.name]["radii"][0]) if f.is_tracked else 0 for f in fingerprints)
        fuller = Pair.of(replace(match, enough=None), views, fingerprints) if match.enough else None
        return Pair(test, train, hint, objects, bool(match.alignment), match.verified, all_pieces, fuller)


def _stretch(view: View, fingerprint: Fingerprint, span: Span, margins: bool) -> Stretch:
    margin = margins * max(MARGIN_SECONDS, MARGIN_SHARE * (span[1] - span[0]))
    first, last = fingerprint.span
    return Stretch(view, (max(first, span[0] - margin), min(last, span[1] + margin)), (first, last), span[0])


def look_at(pair: Pair) -> Verdict | None:
    """None if either view can no longer be read."""
    # Only workers need OpenCV.
    from lineage_audit.detectors.close.verdict import look, may_share_pixels

    try:
        if not (pair.aligned or may_share_pixels(_glance(pair.test), _glance(pair.train), pair.hint)):
            return Verdict("unclear")
        for side in (SIDE, STILL_SIDE):
            test, train = _decode(pair.test, side), _decode(pair.train, side)
            verdict = look(test, train, pair.hint, pair.objects)
            if verdict.outcome != "still" or max(test.frames.shape[1:]) < side:
                break
    except UnreadableClipError:
        return None
    if pair.fuller and verdict.outcome != "copy" and (pair.verified or verdict.agreement >= PROMISING):
        return look_at(pair.fuller)
    if pair.all_pieces and verdict.is_same and verdict.alignment:
        return verdict._replace(alignment=replace(verdict.alignment, pieces=pair.all_pieces))
    return verdict


def _glance(stretch: Stretch) -> Shot:
    start = stretch.matched_from
    return _decode(stretch._replace(span=(start, min(stretch.span[1], start + GLANCE_SECONDS))), SIDE)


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
                frame.image, width, height, "gray", interpolation=Interpolation.AREA, **ONE_THREAD
            )
            frames.append(np.rot90(grey.to_ndarray(), frame.quarter_turns))
            times.append(frame.time)
    if not frames:
        raise UnreadableClipError("no frame lies in the span")
    return Shot(np.array(frames), np.array(times), stretch.whole)
