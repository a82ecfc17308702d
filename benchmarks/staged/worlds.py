"""What happens: the bodies of each world, and their poses through one take."""

from typing import NamedTuple

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d


class Take(NamedTuple):
    bodies: str
    """MJCF. Its materials are named `paint0` to `paint5`."""
    poses: np.ndarray
    """(frames, joint positions)"""
    rate: int
    distance: float
    """Metres from a camera that sees it all."""


SHOULDER, LINK, HAND = 0.2, 0.3, 0.13
BOWL = np.array([0.05, 0.2])
ARM = f"""
<body pos="-0.33 0 0"><joint axis="0 0 1"/>
 <geom type="cylinder" size=".055 .1" pos="0 0 .1" material="paint0"/>
 <body pos="0 0 {SHOULDER}"><joint axis="0 -1 0"/>
  <geom type="capsule" size=".038" fromto="0 0 0 {LINK} 0 0" material="paint1"/>
  <body pos="{LINK} 0 0"><joint axis="0 -1 0"/>
   <geom type="capsule" size=".03" fromto="0 0 0 {LINK} 0 0" material="paint0"/>
   <body pos="{LINK} 0 0"><joint axis="0 -1 0"/><joint axis="0 0 1"/>
    <geom type="box" size=".022 .055 .03" pos="0 0 -.05" material="paint1"/>
    <camera name="wrist" pos=".085 0 -.04" euler="0 25 -90" fovy="75"/>
    <body><joint type="slide" axis="0 1 0"/>
     <geom type="box" size=".01 .005 .035" pos="0 0 -.11" material="paint2"/></body>
    <body><joint type="slide" axis="0 -1 0"/>
     <geom type="box" size=".01 .005 .035" pos="0 0 -.11" material="paint2"/></body>
</body></body></body></body>
"""
PROPS = f"""
<body><freejoint/><geom type="box" size=".022 .022 .022" material="paint3"/></body>
<geom type="cylinder" size=".085 .008" pos="{BOWL[0]} {BOWL[1]} .008" material="paint4"/>
<geom type="box" size=".04 .03 .06" pos=".27 .05 .06" material="paint5"/>
"""


def arm(rng: np.random.Generator) -> Take:
    """Puts a cube on a plate. Takes differ in where the cube lies, in pace, and by an operator's wobble."""
    rate = 20
    cube, plate = rng.uniform((-0.08, -0.24), (0.12, -0.04)), BOWL + rng.normal(0, 0.015, 2)
    turn, home = rng.uniform(-0.7, 0.7), rng.normal((-0.08, 0, 0.24), 0.015)
    above = rng.uniform(0.11, 0.18, 3)
    # The hand's place, turn and opening, and the usual seconds that it takes to get there.
    stops = [
        ((*home, 0, 0.045), 0.25),
        ((*cube, above[0], turn, 0.045), 1.1),
        ((*cube, 0.022, turn, 0.045), 0.7),
        ((*cube, 0.022, turn, 0.027), 0.4),
        ((*cube, above[1], turn, 0.027), 0.6),
        ((*plate, above[2], 0, 0.027), 1.2),
        ((*plate, 0.038, 0, 0.027), 0.6),
        ((*plate, 0.038, 0, 0.045), 0.4),
        ((*home, 0, 0.045), 1.0),
    ]
    legs, at = [], np.array(stops[0][0])
    for stop, seconds in stops:
        t = np.linspace(0, 1, round(seconds * rate * rng.uniform(0.7, 1.4)) + 1)[1:, None]
        legs.append(at + (stop - at) * t**3 * (10 - 15 * t + 6 * t**2))
        at = np.array(stop)
    path, ends = np.concatenate(legs), np.cumsum([len(leg) for leg in legs])
    wobble = gaussian_filter1d(rng.normal(size=(len(path), 3)), 0.2 * rate, axis=0)
    path[:, :3] += wobble * rng.uniform(0.03, 0.15) * path[:, 2:3]

    held = path[np.arange(len(path)).clip(ends[3], ends[6])]
    half, zero = held[:, 3] / 2, np.zeros(len(path))
    poses = np.column_stack([joints(path), held[:, :3], np.cos(half), zero, zero, np.sin(half)])
    return Take(ARM + PROPS, poses, rate, 1.25)


def joints(path: np.ndarray) -> np.ndarray:
    """(frames, 7) the arm's joint positions, from (frames, 5) its hand's place, turn and opening."""
    x, y, z, twist, opening = path.T
    yaw, out, up = np.arctan2(y, x + 0.33), np.hypot(y, x + 0.33), z + HAND - SHOULDER
    bend = np.arccos(np.minimum(np.hypot(out, up) / (2 * LINK), 1))
    lift = np.arctan2(up, out) + bend
    return np.stack([yaw, lift, -2 * bend, 2 * bend - lift, twist - yaw, opening, opening], axis=1)


def solids(rng: np.random.Generator, rate: int = 30, gravity: float = 5, damping: float = 18) -> Take:
    """Three to five solids are thrown together, and bounce and tumble for three seconds."""
    count, bodies = rng.integers(3, 6), ""
    angles = rng.uniform(0, 7) + np.arange(count) * 2 * np.pi / count + rng.normal(0, 0.15, count)
    places = np.column_stack([0.5 * np.cos(angles), 0.5 * np.sin(angles), rng.uniform(0.2, 0.7, count)])
    for number, place in enumerate(places):
        shape = rng.choice(["box", "ellipsoid", "capsule", "cylinder"])
        bodies += (
            f'<body pos="{spaced(place)}" euler="{spaced(rng.uniform(0, 360, 3))}"><freejoint/>'
            f'<geom type="{shape}" size="{spaced(rng.uniform(0.05, 0.11, 3))}" material="paint{number}"'
            f' priority="1" solref="-8000 {-damping}" friction=".6 .003 .0007" condim="6"/></body>'
        )
    paints = "".join(f'<material name="paint{number}"/>' for number in range(count))
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option gravity="0 0 {-gravity}"/><asset>{paints}</asset>'
        f'<worldbody><geom type="plane" size="9 9 1"/>{bodies}</worldbody></mujoco>'
    )
    data = mujoco.MjData(model)
    throws = -places * (1, 1, 0) * rng.uniform(0.6, 1.6, (count, 1)) + rng.normal(0, 0.15, (count, 3))
    data.qvel = np.hstack([throws, rng.normal(0, 4, (count, 3))]).ravel()
    poses = []
    for _ in range(3 * rate):
        poses.append(data.qpos.copy())
        mujoco.mj_step(model, data, round(1 / rate / model.opt.timestep))
    return Take(bodies, np.array(poses), rate, 2.3)


def spaced(numbers: np.ndarray) -> str:
    return " ".join(f"{number:.4f}" for number in numbers)


WORLDS = {"arm": arm, "solids": solids}
