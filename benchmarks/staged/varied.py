"""Clips to learn the timing signature from: many tasks, a few takes of each, and three cameras on each take.

MUJOCO_GL=osmesa python -m benchmarks.staged.varied OUT

Files are named TASK-TAKE-CAMERA.mp4. The cameras of a take start together, to within a frame.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click
import cv2
import mujoco
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from benchmarks.staged.filming import painted
from benchmarks.staged.worlds import ARM, Take, joints, solids, spaced
from lineage_audit.simulate.encoding import encode

TAKES, CAMERAS, SIDE, FRAMES = 4, 3, 128, 80
# Poses are this much finer than any camera's frames, so that cameras can be out of phase.
RATE = 60


def _drift(rng: Generator, shape: tuple[int, ...], seconds: float) -> np.ndarray:
    """Smooth noise of unit variance."""
    noise = gaussian_filter1d(rng.normal(size=shape), seconds * RATE, axis=0, mode="wrap")
    return noise / noise.std()


def _path(task: Generator, take: Generator, low: np.ndarray, high: np.ndarray, seconds: float) -> np.ndarray:
    """(poses, quantity) through the task's stops: by a script, or with the fits and starts of a person."""
    count, poses, by_hand = 40, round(seconds * RATE), task.random() < 0.6
    stops = task.uniform(low, high, (count, len(low)))
    for number in range(1, count):
        stays = task.random(len(low)) < task.choice([0.1, 0.6, 0.9])
        stops[number, stays] = stops[number - 1, stays]
    stops += take.normal(0, task.uniform(0.01, 0.08), (4, len(low))).repeat(count // 4, axis=0) * (high - low)
    legs = task.uniform(0.4, 1.3, count) * task.uniform(0.7, 2.2)
    legs *= np.exp(take.normal(0, task.uniform(0.08, 0.3), count))
    pace = np.exp(by_hand * task.uniform(0.15, 0.6) * _drift(take, (poses,), task.uniform(0.05, 0.25)))
    along = np.interp(pace.cumsum() / RATE, legs.cumsum() - legs[0], np.arange(count)).clip(0, count - 1.001)
    leg, t = along.astype(int), along[:, None] % 1
    eased = (t, t**2 * (3 - 2 * t), t**3 * (10 - 15 * t + 6 * t**2))[task.integers(3)]
    path = gaussian_filter1d(stops[leg] + eased * np.diff(stops, axis=0)[leg], task.uniform(0.5, 4), axis=0)
    tremor = task.uniform(0.002, 0.02) if by_hand else task.choice([0, 0.005])
    return path + tremor * (high - low) * _drift(take, path.shape, task.uniform(0.1, 0.4))


def _arms(task: Generator, take: Generator, seconds: float) -> Take:
    low, high = np.array([[-0.1, -0.25, 0.03, -0.7, 0.02], [0.15, 0.25, 0.25, 0.7, 0.05]])
    bodies, paths = ARM, [_path(task, take, low, high, seconds)]
    if task.random() < 0.3:
        bodies += f'<frame pos=".15 0 0" euler="0 0 180">{ARM.replace("wrist", "other")}</frame>'
        paths.append(_path(task, take, low, high, seconds))
    for number in range(task.integers(1, 12)):
        place, size = spaced(task.uniform(-0.45, 0.45, 2)), spaced(task.uniform(0.01, 0.06, 3))
        bodies += f'<geom type="box" pos="{place} 0" size="{size}" material="paint{number % 6}"/>'
    return Take(bodies, np.hstack([joints(path) for path in paths]), RATE, 1.1)


def _figure(task: Generator, take: Generator, seconds: float) -> Take:
    """A trunk that moves and leans, with four limbs of two parts."""
    hinges = '<joint axis="1 0 0"/><joint axis="0 1 0"/>'
    part = hinges + '<geom type="capsule" size=".05" fromto="0 0 0 0 0 -.35" material="paint{}"/>'
    limbs = "".join(
        f'<body pos="0 {y} {z}">{part.format(1)}<body pos="0 0 -.35">{part.format(2)}</body></body>'
        for y, z in ((-0.2, 0.5), (0.2, 0.5), (-0.1, 0), (0.1, 0))
    )
    slides = "".join(f'<joint type="slide" axis="{spaced(axis)}"/>' for axis in np.eye(3))
    trunk = '<geom type="capsule" size=".15" fromto="0 0 0 0 0 .6" material="paint0"/>'
    root, swing = (
        np.array([0.5, 0.5, 0.2, 0.5, 0.5]) * task.uniform(0.2, 1.3),
        np.full(16, task.uniform(0.1, 1)),
    )
    poses = np.hstack([_path(task, take, -reach, reach, seconds) for reach in (root, swing)])
    return Take(f'<body pos="0 0 .6">{slides}{hinges}{trunk}{limbs}</body>', poses, RATE, 3.4)


def _spoilt(frames: np.ndarray, rng: Generator) -> np.ndarray:
    """As by a sensor, a flickering lamp, a stalled recorder and the key frames of an earlier encoding."""
    count = len(frames)
    if rng.random() < 0.15:
        frames = frames[np.maximum(0, np.arange(count) - (rng.random(count) < rng.uniform(0, 0.15)))]
    gain = rng.uniform(0.5, 1.1) * (1 + rng.choice([0, 0.002, 0.006]) * rng.normal(size=(count, 1, 1, 1)))
    grain = rng.choice([0, 1, 3]) * rng.standard_normal((count, SIDE, SIDE, 1), np.float32)
    blocks = rng.choice([0, 0, 1, 2.5]) * rng.normal(size=(count, 32, 32))
    pulse = np.array([cv2.resize(block, (SIDE, SIDE)) for block in blocks], np.float32)
    pulse = pulse[(np.arange(count) + rng.integers(30)) // rng.integers(4, 30), ..., None]
    return (frames * gain.astype(np.float32) + grain + pulse).clip(0, 255).astype(np.uint8)


def write(out: Path, task_number: int, take_number: int) -> None:
    task, take = np.random.default_rng([7, task_number]), np.random.default_rng([8, task_number, take_number])
    world = task.choice(["arms", "figure", "solids"], p=[0.55, 0.15, 0.3])
    rates = np.full(
        CAMERAS, task.choice([10, 12, 15, 15] if world == "solids" else [3, 5, 8, 10, 12, 15, 15])
    )
    if rates[0] >= 8 and task.random() < 0.2:
        rates[1] = task.choice([8, 10, 12, 15])
    if world == "solids":
        event = solids(take, RATE, task.uniform(2, 10), task.uniform(5, 40))
    else:
        event = (_arms if world == "arms" else _figure)(task, take, min(FRAMES / rates.max(), 14))
    azimuth, elevation = task.uniform(0, 360), task.uniform(-50, -12)
    for number, rate in enumerate(rates):
        looks = np.random.default_rng([9, task_number, number])
        model, camera = painted(event, looks), mujoco.MjvCamera()
        data, spread = mujoco.MjData(model), looks.choice([0.1, 0.5, 1])
        camera.lookat = event.distance * looks.normal((0, 0, 0.14), 0.05)
        camera.distance = event.distance * looks.uniform(0.65, 1.2)
        camera.elevation = np.clip(elevation + spread * looks.normal(0, 20), -88, -8)
        start, orbit = (
            azimuth + spread * looks.uniform(-100, 100),
            looks.normal(0, 12) * (looks.random() < 0.15),
        )
        frames = []
        with mujoco.Renderer(model, SIDE, SIDE) as renderer:
            for pose in np.arange(take.choice([0, 0, 1, 2]), len(event.poses), RATE / rate).astype(int):
                data.qpos, camera.azimuth = event.poses[pose], start + orbit * pose / RATE
                mujoco.mj_fwdPosition(model, data)
                renderer.update_scene(data, "wrist" if world == "arms" and number == 2 else camera)
                frames.append(renderer.render())
        path = out / f"{task_number:04}-{take_number}-{number}.mp4"
        encode(_spoilt(np.array(frames), take), path, int(looks.integers(20, 33)), int(rate))


@click.command(help=__doc__)
@click.argument("out", type=Path)
@click.option("--tasks", default=500)
@click.option("--workers", type=int)
def main(out: Path, tasks: int, workers: int | None) -> None:
    out.mkdir(parents=True)
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        list(pool.map(partial(write, out), *np.divmod(np.arange(tasks * TAKES), TAKES)))


if __name__ == "__main__":
    main()
