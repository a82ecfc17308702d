"""Tells objects from the other things that move with them: shadows, compression's trails, stray fragments."""

from typing import NamedTuple

import numpy as np

from detectors.tracks.edges import DIRECTIONS, Scene
from detectors.tracks.linking import Chain
from detectors.tracks.outlines import Outlines
from detectors.tracks.record import MIN_TRAVEL

MIN_SIGHTINGS = 6

MAX_CANDIDATES = 12
# Frames past the ends of a chain in which its object is still looked for.
RUN_ON = 3
# Beside the clip's most prominent object, less than this share of its size × time × contrast is a speck.
MIN_PROMINENCE = 0.08
# Something this much smaller than an object, and mostly within this many pixels of it, is its trail.
TRAIL_SIZE, TRAIL_GAP = 0.6, 3.0
# A shadow keeps this range of the light, and leaves the hue within this many levels of chroma.
SHADOW_LIGHT, SHADOW_TINT = (0.35, 0.95), 7.0
# As shares of the radius: how oval a disc may seem, and the error of a crisp outline's centre.
CRISP_STRETCH, CRISP_ERROR = 0.06, 0.03
# An outline that is not crisp must be found for this share as long and as wholly as the best one.
MIN_SOLIDITY = 0.22


class Candidate(NamedTuple):
    """What a chain of blobs says of a possible object. Lengths are in pixels."""

    path: np.ndarray
    """(frame,) rough x + iy, carried through gaps."""
    present: np.ndarray
    """(frame,) whether the path is worth refining."""
    radius: float
    strength: float
    """Its usual contrast with the background."""
    prominence: float
    shadowy: bool


def candidates(chains: list[Chain], scene: Scene) -> list[Candidate]:
    """The chains that may be moving objects, most prominent first."""
    found = [_candidate(chain, scene) for chain in chains if len(chain) >= MIN_SIGHTINGS - 1]
    found = [each for each in found if _travel(each.path[each.present]) > MIN_TRAVEL / 2]
    kept: list[Candidate] = []
    for each in sorted(found, key=lambda each: -each.prominence):
        if kept and each.prominence < MIN_PROMINENCE * kept[0].prominence:
            break
        if not any(_trails(each, other) for other in kept):
            kept.append(each)
    return kept[:MAX_CANDIDATES]


def confirmed(found: list[Candidate], outlines: Outlines) -> list[int]:
    """Which candidates the fitted outlines bear out, the most solid first."""
    seen = outlines.seen
    sightings = seen.sum(0)
    solidity = (outlines.support**2 * np.sqrt(outlines.radii) * seen).sum(0)
    crisp = outlines.relative_errors < CRISP_ERROR
    kept = [
        index
        for index in np.argsort(-solidity).tolist()
        if sightings[index] >= MIN_SIGHTINGS
        and _travel(outlines.centres[seen[:, index], index]) >= MIN_TRAVEL
        and (crisp[index] or solidity[index] >= MIN_SOLIDITY * solidity.max())
    ]
    # Grey objects look like shadows too, but a shadow needs something to cast it, and is seldom a crisp disc.
    if all(found[index].shadowy for index in kept):
        return kept
    disc = crisp & (outlines.stretch < CRISP_STRETCH)
    return [index for index in kept if disc[index] or not found[index].shadowy]


def _candidate(chain: Chain, scene: Scene) -> Candidate:
    when, centres, radii = (np.array(part) for part in list(zip(*chain, strict=True))[:3])
    radius = float(np.sort(radii)[len(radii) * 4 // 5])
    whole = radii > 0.6 * radius
    when, centres, radii = when[whole], centres[whole], radii[whole]

    time = np.arange(len(scene.frames))
    path = np.interp(time, when, centres)
    inner = min(3, len(when) - 1)
    for end, other, beyond in ((0, inner, time < when[0]), (-1, -1 - inner, time > when[-1])):
        velocity = (centres[end] - centres[other]) / (when[end] - when[other] or 1)
        path[beyond] += (time[beyond] - when[end]) * velocity
    present = np.abs(time[:, None] - when).min(1) <= RUN_ON

    probes = centres[:, None] + 0.7 * radii[:, None] * DIRECTIONS[::4]
    y, x = np.rint(probes.imag).astype(int), np.rint(probes.real).astype(int)
    contrasts = np.sort(scene.contrast[when[:, None], y, x], axis=None)
    strength = max(float(contrasts[len(contrasts) // 3]), scene.background.noise)
    shadowy = _darkens(scene.frames[when[:, None], y, x], scene.background.picture[y, x])
    return Candidate(path, present, radius, strength, radii.sum() * np.sqrt(strength), shadowy)


def _darkens(seen: np.ndarray, behind: np.ndarray) -> bool:
    """Whether most of these YCrCb pixels are what is behind them, in less light."""
    light = seen[..., :1] / (behind[..., :1] + 1.0)
    tint = np.abs(seen[..., 1:] - 128.0 - light * (behind[..., 1:] - 128.0)).max(-1, keepdims=True)
    return bool(((light > SHADOW_LIGHT[0]) & (light < SHADOW_LIGHT[1]) & (tint < SHADOW_TINT)).mean() > 0.6)


def _trails(small: Candidate, large: Candidate) -> bool:
    apart = np.abs(small.path - large.path)[small.present & large.present]
    touching = small.radius + large.radius + TRAIL_GAP
    reach = touching if small.radius < TRAIL_SIZE * large.radius else large.radius * 0.7
    return bool((apart < reach).sum() > 0.7 * small.present.sum())


def _travel(centres: np.ndarray) -> float:
    return float(np.hypot(np.ptp(centres.real), np.ptp(centres.imag)))
