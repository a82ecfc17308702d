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
# A glance is at this much of a match, and is worth taking if that is at most this share of it.
GLANCE_SECONDS, GLANCE_SHARE = 1.25, 0.5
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


class Stage(NamedTuple):
    """One look at a pair."""

    test: Stretch
    train: Stretch
    hint: Alignment

    def verdict(self, objects: int, glance: bool = False) -> Verdict:
        # Only workers need OpenCV.
        from lineage_audit.detectors.close.verdict import look

        test, train = _decode(self.test, SIDE), _decode(self.train, SIDE)
        verdict = look(test, train, self.hint, objects)
        if verdict.outcome != "still" or max(test.frames.shape[1:]) < SIDE or glance:
            return verdict
        return look(_decode(self.test, STILL_SIDE), _decode(self.train, STILL_SIDE), self.hint, objects)


def look_at(
    match: Match, views: Sequence[View], fingerprints: Sequence[Fingerprint], doubt: bool
) -> Verdict | None:
    """A glance if that may settle the match, and then all of it. None if a view can no longer be read.

    Both sequences are for test and for train. A `doubt` comes to nothing unless it is a copy.
    """
    # Where tracked objects are all that there is, no title or overlay can explain a match of their motion.
    if not match.alignment and any(view.is_bare for view in fingerprints):
        return Verdict("unclear")
    hint = match.alignment or Alignment((Piece(match.test_span, match.train_span),))
    objects = min(len(f.arrays[TRACKS.name]["radii"][0]) if f.is_tracked else 0 for f in fingerprints)

    def stage(piece: Piece | None, margins: bool) -> Stage:
        spans = (piece.test_span, piece.train_span) if piece else (match.test_span, match.train_span)
        test, train = map(partial(_stretch, margins=margins), views, fingerprints, spans)
        return Stage(test, train, replace(hint, pieces=(piece,)) if piece else hint)

    try:
        if glance := match.enough or _start(match, doubt):
            verdict = stage(glance, margins=False).verdict(objects, glance=True)
            if match.enough and verdict.outcome == "copy":
                return _of_all(verdict, hint)
            # A still stretch says nothing against a match, unless that stretch is all that it rests on.
            hopeful = verdict.promising or (verdict.motionless and not match.tentative)
            if (doubt and not hopeful) or (verdict.outcome == "unrelated" and not match.alignment):
                return Verdict("unclear")
        middle = _middle(match)
        verdict = stage(middle, margins=True).verdict(objects)
    except UnreadableClipError:
        return None
    return _of_all(verdict, hint) if middle else verdict


def _start(match: Match, doubt: bool) -> Piece | None:
    """None if a glance would seldom settle the match, or would save little.

    Of a tentative match, the start may not be what matched.
    """
    if match.tentative or (match.alignment and not doubt):
        return None
    (a, b), (c, d) = match.test_span, match.train_span
    if (share := GLANCE_SECONDS / max(min(b - a, d - c), GLANCE_SECONDS)) > GLANCE_SHARE:
        return None
    backwards, length = match.alignment and match.alignment.backwards, share * (d - c)
    return Piece((a, a + share * (b - a)), (d - length, d) if backwards else (c, c + length))


def _middle(match: Match) -> Piece | None:
    """None unless the match is too long to look at in full."""
    spans = match.test_span, match.train_span
    if (share := LONGEST_SECONDS / max(LONGEST_SECONDS, *(stop - start for start, stop in spans))) == 1:
        return None
    return Piece(*(((a + b - share * (b - a)) / 2, (a + b + share * (b - a)) / 2) for a, b in spans))


def _of_all(verdict: Verdict, hint: Alignment) -> Verdict:
    """What was seen of a part holds for all that the detector aligned."""
    if verdict.is_same and verdict.alignment:
        return verdict._replace(alignment=replace(verdict.alignment, pieces=hint.pieces))
    return verdict


def _stretch(view: View, fingerprint: Fingerprint, span: Span, margins: bool) -> Stretch:
    margin = margins * max(MARGIN_SECONDS, MARGIN_SHARE * (span[1] - span[0]))
    first, last = fingerprint.span
    return Stretch(view, (max(first, span[0] - margin), min(last, span[1] + margin)), (first, last))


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
