"""Tells objects from the other things that move with them: shadows, compression's trails, stray fragments."""

import math
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.record import MIN_TRAVEL
from lineage_audit.detectors.tracks.tracking.blobs import BLOB, colour_at
from lineage_audit.detectors.tracks.tracking.edges import DIRECTIONS, Scene
from lineage_audit.detectors.tracks.tracking.linking import velocity
from lineage_audit.detectors.tracks.tracking.outlines import Outlines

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
_PROBES = 0.7 * DIRECTIONS[::4]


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


def candidates(chains: list[np.ndarray], scene: Scene) -> list[Candidate]:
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


def _candidate(chain: np.ndarray, scene: Scene) -> Candidate:
    radius = float(np.sort(chain["radius"])[len(chain) * 4 // 5])
    whole = chain[chain["radius"] > 0.6 * radius]
    contrasts, darkened = _probe(whole, scene.frames, scene.contrast, scene.background.picture)
    strength = max(float(np.sort(contrasts)[len(contrasts) // 3]), scene.background.noise)
    prominence = whole["radius"].sum() * strength**0.5
    return Candidate(*_path(whole, len(scene.frames)), radius, strength, prominence, darkened > 0.6)


@compiled
def _path(chain: np.ndarray, frames: int) -> tuple[np.ndarray, np.ndarray]:
    path, present = np.empty(frames, np.complex128), np.empty(frames, np.bool_)
    last, at = len(chain) - 1, 0
    for time in range(frames):
        at += at < last and chain[at + 1].frame <= time
        here, ahead = chain[at], chain[min(at + 1, last)]
        if time < here.frame:
            step = velocity(here, chain[min(3, last)])
        else:
            step = velocity(here, ahead) if at < last else velocity(chain[max(last - 3, 0)], here)
        path[time] = here.centre + (time - here.frame) * step
        present[time] = min(abs(time - here.frame), abs(time - ahead.frame)) <= RUN_ON
    return path, present


@compiled_for(array(BLOB, 1), array("u4", 3), array("u1", 3), array("u4", 2))
def _probe(
    chain: np.ndarray, frames: np.ndarray, contrast: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, float]:
    """Contrasts inside the blobs, and the share of those pixels that are the background in less light."""
    contrasts, darkened = np.empty((len(chain), len(_PROBES)), np.float32), 0
    for index, blob in enumerate(chain):
        for turn, probe in enumerate(_PROBES):
            point = blob.centre + blob.radius * probe
            contrasts[index, turn] = colour_at(contrast[blob.frame], point)
            seen, behind = colour_at(frames[blob.frame], point), colour_at(background, point)
            light, tint = (seen & 255) / ((behind & 255) + 1), 0.0
            for shift in (8, 16):
                tint = max(tint, abs((seen >> shift & 255) - 128 - light * ((behind >> shift & 255) - 128)))
            darkened += SHADOW_LIGHT[0] < light < SHADOW_LIGHT[1] and tint < SHADOW_TINT
    return contrasts.ravel(), darkened / contrasts.size


def _trails(small: Candidate, large: Candidate) -> bool:
    apart = np.abs(small.path - large.path)[small.present & large.present]
    touching = small.radius + large.radius + TRAIL_GAP
    reach = touching if small.radius < TRAIL_SIZE * large.radius else large.radius * 0.7
    return bool((apart < reach).sum() > 0.7 * small.present.sum())


@compiled
def _travel(centres: np.ndarray) -> float:
    """The diagonal of the box around them."""
    left = top = math.inf
    right = bottom = -math.inf
    for centre in centres:
        left, right = min(left, centre.real), max(right, centre.real)
        top, bottom = min(top, centre.imag), max(bottom, centre.imag)
    return math.hypot(right - left, bottom - top)
