"""How a take is shown: its paint and light, its camera, and what a pipeline then does to the frames."""

import cv2
import mujoco
import numpy as np

from benchmarks.footage import texture
from benchmarks.staged.worlds import Take, spaced

SIDE = 256
SURFACES = ["floor", "wall", *(f"paint{number}" for number in range(6))]
# Degrees round the scene from train's camera.
ROUND = {"round15": 15, "round60": 60}


def film(take: Take, changes: list[str], rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """(frames, side, side, RGB), and their rate. With no changes, every take has one look and one camera."""
    model = painted(take, rng if "repainted" in changes else np.random.default_rng(0))
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.lookat, camera.distance, camera.elevation = (0, 0, 0.12), take.distance, -30
    side, poses, rate = rng.choice([-1, 1]), take.poses, take.rate
    turns = np.full(len(poses), sum(ROUND.get(change, 0) for change in changes), float)
    if "orbit" in changes:
        turns += np.linspace(0, 30, len(poses))
    shown = np.arange(len(poses))
    if "cut" in changes:
        length = round(len(poses) * rng.uniform(0.6, 0.7))
        shown = shown[rng.integers(len(poses) - length + 1) :][:length]
    if "rate" in changes:
        rate = int(rng.choice([8, 12, 16]))
        shown = shown[np.arange(0, len(shown), take.rate / rate).astype(int)]
    frames = []
    with mujoco.Renderer(model, SIDE, SIDE) as renderer:
        for number in shown:
            data.qpos, camera.azimuth = poses[number], 135 + side * turns[number]
            mujoco.mj_fwdPosition(model, data)
            renderer.update_scene(data, "wrist" if "wrist" in changes else camera)
            frames.append(renderer.render())
    return _edited(np.array(frames), changes, rng), rate


def _edited(frames: np.ndarray, changes: list[str], rng: np.random.Generator) -> np.ndarray:
    if "idle" in changes:
        moved = np.abs(np.diff(frames[:, ::4, ::4].astype(np.int16), axis=0)).mean(axis=(1, 2, 3))
        frames = frames[1:][moved >= np.quantile(moved, rng.uniform(0.25, 0.45))]
    if "mirrored" in changes:
        frames = frames[:, :, ::-1]
    if "cropped" in changes:
        kept = round(0.85 * SIDE)
        top, left = rng.integers(SIDE - kept + 1, size=2)
        frames = np.array([cv2.resize(f[top : top + kept, left : left + kept], (SIDE, SIDE)) for f in frames])
    return frames


def painted(take: Take, rng: np.random.Generator) -> mujoco.MjModel:
    assets = "".join(
        f'<texture name="{name}" type="{"cube" if "paint" in name else "2d"}" builtin="flat" width="128"'
        f' height="128"/><material name="{name}" texture="{name}" specular="{rng.uniform(0, 0.6):.2f}"'
        f' texrepeat="{spaced(np.full(2, rng.uniform(3, 10)))}"/>'
        for name in SURFACES
    )
    reach = 1.4 * take.distance
    walls = "".join(
        f'<geom type="plane" size="{reach} {reach} 1" pos="{spaced(-reach * n)}" zaxis="{spaced(n)}"'
        ' material="wall"/>'
        for n in np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
    )
    lamp = np.array([*rng.uniform(-0.9, 0.9, 2), 1.8]) * take.distance
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option><flag contact="disable"/></option><statistic extent="{take.distance}"/>'
        '<visual><quality shadowsize="2048"/><headlight ambient=".3 .3 .3" diffuse=".25 .25 .25"/></visual>'
        f'<asset>{assets}</asset><worldbody><light pos="{spaced(lamp)}" dir="{spaced(-lamp)}" cutoff="60"/>'
        f'<geom type="plane" size="{reach} {reach} 1" material="floor"/>{walls}{take.bodies}'
        "</worldbody></mujoco>"
    )
    for start, height, width in zip(model.tex_adr, model.tex_height, model.tex_width, strict=True):
        grain = texture(rng, height, width) - 128.0
        if rng.random() < 0.4:
            grain += 60 * (np.add.outer(np.arange(height) // 32, np.arange(width) // 32) % 2 - 0.5)[..., None]
        pixels = rng.uniform(40, 230, 3) + rng.uniform(0.2, 0.9) * grain
        model.tex_data[start : start + pixels.size] = pixels.clip(0, 255).ravel()
    return model
