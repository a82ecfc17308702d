"""From pixels to tracks, or to the admission that a clip cannot be tracked."""

import cv2
import numpy as np

from lineage_audit.detectors.tracks.record import MAX_OBJECTS, PIXELS, Tracks
from lineage_audit.detectors.tracks.tracking.background import (
    Change,
    estimate_background,
    evenly,
    find_change,
)
from lineage_audit.detectors.tracks.tracking.blobs import find_blobs, foreground, roundness
from lineage_audit.detectors.tracks.tracking.colours import Film, channels, distance
from lineage_audit.detectors.tracks.tracking.edges import Scene
from lineage_audit.detectors.tracks.tracking.linking import link
from lineage_audit.detectors.tracks.tracking.objects import candidates, confirmed
from lineage_audit.detectors.tracks.tracking.outlines import Outlines, fit_outlines

MIN_FRAMES = 8
MIN_SIDE = 16
# A long clip is first judged on a few frames. Roundness is 1 for a disc, 0.5 for two that touch, and about
# 0.3 for people and robots.
LONG, PROBES, MIN_ROUNDNESS = 40, 7, 0.42
# The share of all contrast with the background that the objects must account for.
MIN_EXPLAINED = 0.3
# The best object's centre must be known to this share of its radius.
MAX_RELATIVE_ERROR = 0.07


def track(frames: np.ndarray | Film) -> Tracks | None:
    """Follow the compact objects that move before a still camera, in (frame, height, width, RGB) uint8.

    None if there are none, if they keep no steady outline, or if they leave most of the motion unexplained.
    """
    film = frames if isinstance(frames, Film) else Film.of(frames)
    colours, spread = film.colours, film.spread
    count, height, width = colours.shape
    if count < MIN_FRAMES or min(height, width) < MIN_SIDE:
        return None
    # Every tolerance in pixels was set for pictures of about this size.
    if (zoom := max(PIXELS // max(height, width), 1)) > 1:
        larger = [cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in channels(colours)]
        colours, spread = np.array(larger).view(np.uint32)[..., 0], cv2.resize(spread, None, fx=zoom, fy=zoom)
    if (change := find_change(spread)) is None:
        return None
    if (outlines := _follow(np.ascontiguousarray(colours[:, change.rows, change.columns]), change)) is None:
        return None
    centres = np.stack(
        [outlines.centres.real + change.columns.start, outlines.centres.imag + change.rows.start], -1
    )
    centres[~outlines.seen] = np.nan
    return Tracks.from_pixels(centres, outlines.radii, (height * zoom, width * zoom), outlines.errors)


def _follow(frames: np.ndarray, change: Change) -> Outlines | None:
    background = estimate_background(frames, change)
    if len(frames) > LONG:
        probes = distance(frames[evenly(len(frames), PROBES)], background.picture)
        if roundness(foreground(probes, background)) < MIN_ROUNDNESS:
            return None
    scene = Scene(frames, distance(frames, background.picture), background)
    moving = foreground(scene.contrast, background)
    found = candidates(link(find_blobs(frames, moving)), scene)
    if not found:
        return None

    paths, present, radii, strength = (np.array(part).T.copy() for part in list(zip(*found, strict=True))[:4])
    outlines = fit_outlines(scene, paths, radii, present, strength)
    kept = confirmed(found, outlines)
    explained = (np.pi * outlines.radii**2 * outlines.seen * strength)[:, kept].sum()
    if explained <= MIN_EXPLAINED * moving.contrasts.sum():
        return None
    if outlines.relative_errors[kept].min() > MAX_RELATIVE_ERROR:
        return None
    return Outlines(*(part[..., kept[:MAX_OBJECTS]] for part in outlines))
