"""Simulated collisions as the network meets them: encoded as video, decoded again and scaled down."""

import io
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from lineage_audit.datasets.decoding.decoder import decode
from lineage_audit.measures.estimates import clip_errors
from lineage_audit.simulate import Collision, Event, Look, encode, render

OBSERVED_FRAMES = 8
FUTURE_FRAMES = 16
DISCS = 2
INPUT_SIZE = 32
VIDEO_SIZE = 128
# Equal masses that stay in the arena, and touch in frames 9 to 20: after the last observed one.
WORLD = Collision(frames=OBSERVED_FRAMES + FUTURE_FRAMES, contact=(8, 19))
_PIXELS_TO_PICTURE = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, VIDEO_SIZE]]) / VIDEO_SIZE


class Shot(NamedTuple):
    event: Event
    look: Look

    def video(self) -> bytes:
        """An MP4 file. The same shot always gives the same bytes, so no clip needs to be kept."""
        file = io.BytesIO()
        encode(render(self.event, self.look, VIDEO_SIZE), file, self.look.crf)
        return file.getvalue()


@dataclass(frozen=True)
class Footage:
    frames: np.ndarray
    """(clip, observed frame, y, x, RGB) uint8."""
    positions: np.ndarray
    """(clip, frame, disc, xy) in arena widths."""
    cameras: np.ndarray
    """(clip, 3, 3): arena to picture, whose sides run from 0 to 1."""
    checksums: np.ndarray
    """(clip,) CRC-32 of the video, by which one that is made again can be recognised."""

    def __add__(self, other: "Footage") -> "Footage":
        return Footage(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def picture_centres(self) -> np.ndarray:
        """What the network learns to give, since it is told nothing of the camera."""
        return _transform(self.cameras, self.positions)

    def errors(self, future_picture_centres: np.ndarray) -> np.ndarray:
        """Each clip's error in arena widths, whatever its camera."""
        predicted = _transform(np.linalg.inv(self.cameras), future_picture_centres)
        return clip_errors(predicted, self.positions[:, OBSERVED_FRAMES:])


def film(shots: Iterable[Shot]) -> Footage:
    return Footage(*map(np.array, zip(*map(_film_one, shots), strict=True)))


def _film_one(shot: Shot) -> tuple:
    video = shot.video()
    decoded = islice(decode(io.BytesIO(video), faithful=True), OBSERVED_FRAMES)
    pictures = (frame.image.to_ndarray(format="rgb24") for frame in decoded)
    frames = [cv2.resize(rgb, (INPUT_SIZE, INPUT_SIZE), interpolation=cv2.INTER_AREA) for rgb in pictures]
    camera = _PIXELS_TO_PICTURE @ shot.look.camera.matrix(2, VIDEO_SIZE)
    return frames, shot.event.positions, camera, zlib.crc32(video)


def _transform(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    moved = np.einsum("cij,cfdj->cfdi", matrices, np.insert(points, 2, 1, axis=-1))
    return moved[..., :2] / moved[..., 2:]
