"""From pixels to tracks, or to the admission that a clip cannot be tracked."""

import cv2
import numpy as np

from detectors.tracks.background import distance, estimate_background
from detectors.tracks.blobs import find_blobs, foreground
from detectors.tracks.edges import Scene
from detectors.tracks.linking import link
from detectors.tracks.objects import candidates, confirmed
from detectors.tracks.outlines import fit_outlines
from detectors.tracks.record import MAX_OBJECTS, PIXELS, Tracks

MIN_FRAMES = 8
MIN_SIDE = 16
# The share of all contrast with the background that the objects must account for.
MIN_EXPLAINED = 0.35


def track(frames: np.ndarray) -> Tracks | None:
    """Follow the compact objects that move before a still camera, in (frame, height, width, RGB) uint8.

    None if there are none, or if they leave most of the motion unexplained.
    """
    scene = _scene(frames)
    if scene is None:
        return None
    mask = foreground(scene.contrast, scene.background)
    found = candidates(link(find_blobs(scene.frames, mask)), scene)
    if not found:
        return None

    paths, present, radii, strength = (np.array(part).T for part in list(zip(*found, strict=True))[:4])
    outlines = fit_outlines(scene, paths, radii, present, strength)
    kept = confirmed(found, outlines)
    explained = (np.pi * outlines.radii**2 * outlines.seen * strength)[:, kept].sum()
    if explained <= MIN_EXPLAINED * (scene.contrast * mask[:, :-1]).sum(dtype=np.uint32):
        return None

    kept = kept[:MAX_OBJECTS]
    centres = np.stack([outlines.centres.real, outlines.centres.imag], -1)
    centres[~outlines.seen] = np.nan
    return Tracks.from_pixels(
        centres[:, kept], outlines.radii[:, kept], scene.shape, outlines.errors[:, kept]
    )


def _scene(frames: np.ndarray) -> Scene | None:
    count, height, width = frames.shape[:3]
    if count < MIN_FRAMES or min(height, width) < MIN_SIDE:
        return None
    colours = cv2.cvtColor(frames.reshape(-1, width, 3), cv2.COLOR_RGB2YCrCb).reshape(frames.shape)
    # Every tolerance in pixels was set for pictures of about this size.
    if (zoom := PIXELS // max(height, width)) > 1:
        colours = np.array([cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in colours])
    background = estimate_background(colours)
    if background is None:
        return None
    return Scene(colours, distance(colours, np.broadcast_to(background.picture, colours.shape)), background)
