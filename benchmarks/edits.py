"""Writes a split whose test clips are edited copies of the clips in a folder.

python benchmarks/edits.py FOLDER OUT [--per-kind 20] [--seed 0]
"""

import csv
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import click
import cv2
import numpy as np

from lineage_audit.datasets import Clip, open_dataset

LONGEST_SECONDS = 8


@dataclass(frozen=True)
class Video:
    frames: np.ndarray
    """(frame, height, width, RGB)"""
    rate: float
    crf: int = 23


Rng = np.random.Generator


def read(clip: Clip) -> Video:
    frames, last = [], 0.0
    for frame in clip.views[0].frames(faithful=True):
        if frame.time > LONGEST_SECONDS:
            break
        frames.append(frame.image.to_ndarray(format="rgb24"))
        last = frame.time
    return Video(np.stack(frames), (len(frames) - 1) / last)


def write(video: Video, path: Path) -> None:
    height, width = (side // 2 * 2 for side in video.frames.shape[1:3])
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        options = {"crf": str(video.crf), "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(video.rate).limit_denominator(1001), options)
        stream.height, stream.width = height, width
        for frame in video.frames:
            image = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame[:height, :width]), "rgb24")
            container.mux(stream.encode(image))
        container.mux(stream.encode())


def trim(video: Video, rng: Rng) -> Video:
    length = min(len(video.frames), round(video.rate * rng.choice([1, 1, 1.5, 2.5])))
    start = rng.integers(len(video.frames) - length + 1)
    return replace(video, frames=video.frames[start : start + length])


def crop(video: Video, rng: Rng) -> Video:
    sides = np.array(video.frames.shape[1:3])
    kept = (sides * rng.choice([[0.7, 0.7], [0.8, 0.8], rng.uniform(0.7, 1, 2)])).astype(int)
    top, left = ((sides - kept) * rng.choice([0, 1, rng.random(), rng.random()], 2)).astype(int)
    return replace(video, frames=video.frames[:, top : top + kept[0], left : left + kept[1]])


def mirror(video: Video, rng: Rng) -> Video:
    return replace(video, frames=video.frames[:, :, ::-1])


def turn(video: Video, rng: Rng) -> Video:
    return replace(video, frames=np.rot90(video.frames, rng.integers(1, 4), (1, 2)))


def bars(video: Video, rng: Rng) -> Video:
    margins = [(0, 0)] * 4
    for axis in [[1], [2], [1, 2]][rng.integers(3)]:
        margins[axis] = (int(video.frames.shape[axis] * rng.uniform(0.08, 0.4)),) * 2
    return replace(video, frames=np.pad(video.frames, margins, constant_values=rng.choice([0, 0, 0, 255])))


def logo(video: Video, rng: Rng) -> Video:
    frames = video.frames.copy()
    height, width = frames.shape[1:3]
    badge = np.full((height // 4, width // 3, 3), rng.integers(256, size=3), np.uint8)
    cv2.putText(badge, "TV 7", (2, len(badge) - 6), cv2.FONT_HERSHEY_SIMPLEX, width / 300, (255,) * 3, 2)
    top, left = (
        int(rng.choice([0, 0.1, 0.5, 1]) * room) for room in np.subtract(frames.shape[1:3], badge.shape[:2])
    )
    frames[:, top : top + badge.shape[0], left : left + badge.shape[1]] = badge
    return replace(video, frames=frames)


def _resampled(video: Video, step: float, rate: float) -> Video:
    return replace(video, frames=video.frames[np.arange(0, len(video.frames), step).astype(int)], rate=rate)


def speed(video: Video, rng: Rng) -> Video:
    factor = rng.choice([0.5, 2, 2 ** rng.uniform(-1, 1), 2 ** rng.uniform(-1, 1)])
    return (
        _resampled(video, factor, video.rate)
        if rng.random() < 0.7
        else replace(video, rate=video.rate * factor)
    )


def frame_rate(video: Video, rng: Rng) -> Video:
    rate = rng.choice([8, 10, 12, 15, 24, 25, 60])
    return _resampled(video, video.rate / rate, float(rate))


def compress(video: Video, rng: Rng) -> Video:
    return replace(video, crf=int(rng.integers(35, 43)))


def colour(video: Video, rng: Rng) -> Video:
    if rng.random() < 0.4:
        return replace(
            video, frames=np.stack([cv2.transform(f, np.full((3, 3), 1 / 3)) for f in video.frames])
        )
    shift = np.array([rng.integers(30, 226), 0, 0], np.uint8)
    turned = [cv2.cvtColor(np.ascontiguousarray(f), cv2.COLOR_RGB2HSV_FULL) + shift for f in video.frames]
    return replace(video, frames=np.stack([cv2.cvtColor(f, cv2.COLOR_HSV2RGB_FULL) for f in turned]))


def _filler(video: Video, rng: Rng, seconds: float) -> np.ndarray:
    """Footage that is in no dataset: a pan across random colour."""
    height, width = video.frames.shape[1:3]
    count = max(2, round(seconds * video.rate))
    scene = cv2.resize(rng.integers(256, size=(7, 14, 3), dtype=np.uint8), (width + 2 * count, height))
    return np.stack([scene[:, 2 * i : 2 * i + width] for i in range(count)])


def intro(video: Video, rng: Rng) -> Video:
    opening = _filler(video, rng, rng.uniform(1, 3)) * np.uint8(rng.random() < 0.7)
    return replace(video, frames=np.concatenate([opening, video.frames]))


def compilation(video: Video, rng: Rng) -> Video:
    video = trim(video, rng) if rng.random() < 0.5 else video
    parts = [_filler(video, rng, rng.uniform(2, 4)) for _ in range(3)]
    parts.insert(rng.integers(1, 3), video.frames)
    return replace(video, frames=np.concatenate(parts))


def several(video: Video, rng: Rng) -> Video:
    singles = [trim, crop, mirror, turn, speed, frame_rate, colour, logo, bars, intro, compress]
    for index in sorted(rng.choice(len(singles), 3, replace=False)):
        video = singles[index](video, rng)
    return video


EDITS: list[Callable[[Video, Rng], Video]] = [
    *(trim, crop, mirror, turn, bars, logo, speed, frame_rate, compress, colour, intro, compilation, several)
]


@click.command()
@click.argument("folder", type=Path)
@click.argument("out", type=Path)
@click.option("--per-kind", default=20, help="Copies of each edit; three times as many with several edits.")
@click.option("--seed", default=0)
def main(folder: Path, out: Path, per_kind: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    (out / "test").mkdir(parents=True)
    (out / "train").symlink_to(folder.resolve())
    clips = open_dataset(folder).clips
    with (out / "truth.csv").open("w", newline="") as file:
        truth = csv.writer(file)
        truth.writerow(["test", "relationship", "kind", "family", "source"])
        for edit in EDITS:
            for number in range(per_kind * (3 if edit is several else 1)):
                clip = clips[rng.integers(len(clips))]
                name = f"{edit.__name__}-{number:03}.mp4"
                write(edit(read(clip), rng), out / "test" / name)
                truth.writerow([name, "copy", edit.__name__, clip.id, clip.id])


if __name__ == "__main__":
    main()
