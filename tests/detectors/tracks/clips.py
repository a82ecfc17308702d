"""Clips and tracks of known events."""

import io

import av
import cv2
import numpy as np

from lineage_audit.detectors.tracks import GATE_FRAMES, Tracks
from lineage_audit.simulate import PLAIN, encode, render


def compressed(frames, crf=23):
    file = io.BytesIO()
    encode(frames, file, crf)
    file.seek(0)
    with av.open(file, "r") as video:
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


def filmed(event, look=PLAIN, size=128):
    return compressed(render(event, look, size), look.crf)


def opening(frames):
    small = (cv2.resize(frame, (64, 64), interpolation=cv2.INTER_AREA) for frame in frames[:GATE_FRAMES])
    return np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in small])


def true_tracks(event, look=PLAIN, frames=slice(None), objects=slice(None), noise=0.0):
    centres, radii = (part[frames][:, objects] for part in look.camera.project(event, 128))
    centres = centres + np.random.default_rng(0).normal(0, noise, centres.shape)
    return Tracks.from_pixels(centres, radii, (128, 128), noise)


def misses(tracks, centres, shape=(128, 128)):
    """For each true object, the nearest track's root mean square error in pixels."""
    gaps = tracks.pixel_centres(shape)[:, None] - centres[:, :, None]
    return np.sqrt(np.nanmean((gaps**2).sum(-1), axis=0)).min(1)
