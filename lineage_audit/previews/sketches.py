"""Cheap pictures of a view: what its fingerprint alone can show, and a few stills of a strip."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from lineage_audit.detectors.fingerprint import Fingerprint
from lineage_audit.detectors.interface import Span
from lineage_audit.detectors.signals.tracks import TRACKS
from lineage_audit.fingerprints.strips import Strip, strip_of

SKETCH_FRAMES = 6
STILLS = 4
CURVE_POINTS = 48
TRACK_POINTS = 32


def strip(fingerprint: Fingerprint, span: Span) -> Strip:
    """The brightness maps, in place of frames."""
    samples = np.unique(fingerprint.samples_at(np.linspace(*span, SKETCH_FRAMES)))
    _, height, width = fingerprint.shape
    maps = list(fingerprint.grey[samples])
    return strip_of(maps, fingerprint.times[samples].tolist(), width / height) | {"sketch": True}


def stills(whole: Strip, moments: Sequence[float]) -> Strip:
    """The frames of a strip that are nearest to the moments."""
    times = np.array(whole["times"])
    frames = np.split(np.asarray(Image.open(io.BytesIO(base64.b64decode(whole["image"])))), len(times))
    chosen = np.unique(np.abs(times[:, None] - moments).argmin(axis=0))
    return strip_of([frames[at] for at in chosen], times[chosen].tolist(), whole["aspect"]) | {"stills": True}


def motion(fingerprint: Fingerprint, span: Span) -> dict[str, Any]:
    """The view's length, how much it changes through the span (0 to 99), and its objects' tracks there."""
    part = fingerprint.around(sum(span) / 2, (span[1] - span[0]) / 2)
    curve = np.zeros(CURVE_POINTS)
    if len(part.times) > 1:
        change = np.abs(part.steps(part.grey.astype(np.float32))).mean(axis=(1, 2))
        curve = np.interp(np.linspace(*span, CURVE_POINTS), part.step_times, change)
    return {
        "seconds": round(fingerprint.duration, 2),
        "curve": (99 * curve / (curve.max() or 1)).astype(int).tolist(),
        "tracks": _tracks(fingerprint, span),
    }


def _tracks(fingerprint: Fingerprint, span: Span) -> list[list[list[int] | None]]:
    """(object, moment, xy) in thousandths of the longer side, from the middle. None where unseen."""
    centres = fingerprint.arrays.get(TRACKS.name, {}).get("centres")
    if centres is None:
        return []
    moments = np.linspace(span[0] / fingerprint.period, span[1] / fingerprint.period - 1, TRACK_POINTS)
    frames = moments.round().astype(int).clip(0)
    points = np.full((TRACK_POINTS, *centres.shape[1:]), np.nan)
    points[frames < len(centres)] = centres[frames[frames < len(centres)]]
    return [
        [None if x != x or y != y else [round(x), round(y)] for x, y in track]
        for track in (1000 * points.swapaxes(0, 1)).tolist()
    ]
