"""Generated footage with the texture of real video: figures that wander through a detailed scene."""

import cv2
import numpy as np

RATE = 24


def texture(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """(height, width, RGB) with detail at several scales."""
    layers = (
        weight
        * cv2.resize(rng.normal(size=(cells, cells, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
        for cells, weight in ((4, 35), (10, 35), (24, 25))
    )
    return (128 + sum(layers)).clip(0, 255).astype(np.uint8)


def _wander(rng: np.random.Generator, frames: int, reach: float) -> np.ndarray:
    """(frames, 2) a smooth path around zero. A longer one begins with the shorter."""
    speeds, phases = rng.uniform(0.04, 0.3, (3, 2)), rng.uniform(0, 7, (3, 2))
    return np.sin(np.arange(frames)[:, None, None] * speeds + phases).sum(axis=1) * reach / 3


def footage(
    event: int,
    scene: int | None = None,
    frames: int = 48,
    pan: bool = False,
    size: tuple[int, int] = (96, 128),
    parts_at: int | None = None,
) -> np.ndarray:
    """(frames, height, width, RGB). One event in two scenes is a rerender; two in one scene are separate.

    From the frame `parts_at`, the event takes another course.
    """
    moves, looks = (
        np.random.default_rng([1, event]),
        np.random.default_rng([2, event if scene is None else scene]),
    )
    height, width = size
    margin = width // 4
    ground = texture(looks, height + 2 * margin, width + 2 * margin)
    colours = looks.choice([15, 240], (7, 3)).tolist()
    camera = margin + _wander(moves, frames, margin * pan)
    places = moves.uniform(0.2, 0.8, (7, 2)) * (width, height)
    paths = np.stack([place + _wander(moves, frames, 0.3 * height) for place in places], axis=1)
    if parts_at is not None:
        swerve = np.stack(
            [_wander(np.random.default_rng([3, n]), frames - parts_at, height / 3) for n in range(7)], 1
        )
        paths[parts_at:] += swerve - swerve[0]
    axes = (moves.uniform((0.03, 0.1), (0.07, 0.2), (7, 2)) * height).tolist()
    angles = np.concatenate([_wander(moves, frames, 120) for _ in range(4)], axis=1)
    video = np.empty((frames, height, width, 3), np.uint8)
    for frame, corner, centres, turns in zip(video, camera, paths, angles, strict=True):
        frame[:] = cv2.getRectSubPix(ground, (width, height), (corner[0] + width / 2, corner[1] + height / 2))
        for centre, (a, b), turn, colour in zip(centres, axes, turns, colours, strict=False):
            cv2.ellipse(frame, (tuple(centre), (2 * a, 2 * b), turn), colour, -1, cv2.LINE_AA)
    return video
