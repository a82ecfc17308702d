"""Fits each object's outline in each frame, which gives its centre, its size and how sure they are.

An outline is a short Fourier series in the angle. The first harmonic is the error of the centre. The
higher ones are the shape, whose mean and variability are learnt from the whole clip, so that the visible
part of a touching, hidden or spinning object is enough to place it.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from lineage_audit.detectors.compiled import array, compiled, compiled_for
from lineage_audit.detectors.tracks.tracking.edges import (
    ANGLES,
    CHANNEL_WEIGHTS,
    DIRECTIONS,
    RAYS,
    Scene,
    find_edges,
)
from lineage_audit.detectors.tracks.tracking.shapes import medians, usual_outline
from lineage_audit.detectors.tracks.tracking.solving import backward, cholesky, forward

HARMONICS = 6
_WAVES = np.exp(1j * np.arange(1, HARMONICS + 1) * ANGLES[:, None]).view(float)
BASIS = np.column_stack([np.ones(RAYS), _WAVES]).astype(np.float32)
"""(ray, term): the radius, then the cosine and sine of each harmonic."""
_TERMS = BASIS.shape[1]
_PRODUCTS = (BASIS.T[:, None] * BASIS.T).reshape(-1, RAYS)
_SHIFT, _SHAPE = slice(1, 3), slice(3, None)
_IS_SHIFT = np.isin(np.arange(_TERMS), (1, 2))
_COS, _SIN = DIRECTIONS.real.copy(), DIRECTIONS.imag.copy()

# How far each pass looks for the edge, in pixels.
REACHES = (5, 3, 2)
# A third pass is spared if edges scatter by fewer pixels than this, and shapes vary by a third of it.
SETTLED = 0.13
# Pixels: how far off a centre may be before a pass, and the least scatter of edges about an outline.
SHIFT_PRIOR = 3.0
MIN_SCATTER = 0.08
# Rays that end closer than this to another object, in pixels, may have found that object's edge.
CLEARANCE = 1.5
# Before the first pass: departure from a circle as a share of the radius, and scatter in pixels.
FIRST_SHAPE_PRIOR = 0.05
FIRST_SCATTER = 0.7
# An edge this many scatters off the outline counts half.
OUTLIER = 2.5
# An edge this many pixels short of the outline, against something fixed, is that thing's edge.
CUT_SHORT = 0.3
# Up to this multiple of its usual squared departure, an outline is just noisy.
STRANGE = 2.5
# An object is seen where this share of its outline is found, and fixes its centre to this many pixels.
MIN_SUPPORT = 0.2
MAX_ERROR = 1.3


class Outlines(NamedTuple):
    """(frame, object) arrays, in pixels."""

    centres: np.ndarray
    """x + iy."""
    radii: np.ndarray
    errors: np.ndarray
    support: np.ndarray
    """The share of rays that found an edge on the outline."""
    stretch: np.ndarray
    """(object,) how oval the outline usually is, as a share of its radius."""

    @property
    def seen(self) -> np.ndarray:
        return (self.support > MIN_SUPPORT) & (self.errors < MAX_ERROR)

    @property
    def relative_errors(self) -> np.ndarray:
        """(object,) the usual error as a share of the radius."""
        return medians(self.errors / self.radii, self.seen.astype(float32))


def fit_outlines(
    scene: Scene, centres: np.ndarray, radii: np.ndarray, present: np.ndarray, strength: np.ndarray
) -> Outlines:
    """Refine rough (frame, object) centres and (object,) radii, wherever each object may be `present`."""
    terms = np.zeros((*centres.shape, _TERMS), np.float32)
    terms[..., 0] = radii
    usual = terms.copy()
    spread = np.empty((len(radii), _TERMS), np.float32)
    spread[:] = FIRST_SHAPE_PRIOR * radii[:, None]
    spread[:, _SHIFT] = SHIFT_PRIOR
    scatter = np.full(len(radii), FIRST_SCATTER, np.float32)

    for reach in REACHES:
        expected, outline = _traced(terms), _traced(usual)
        edges = find_edges(scene, centres, expected, strength, reach)
        found = edges.weights * _clear(centres, expected, terms, present)
        departures = edges.distances - outline
        found *= ~(edges.fixed & (departures < -CUT_SHORT - spread[:, _SHAPE].max(1)[:, None]))
        _disown(edges.colours, found)
        kept = found / (1 + ((edges.distances - expected) * (2 / reach)) ** 2)
        for _ in range(2):
            weights = (kept / scatter[:, None] ** 2).reshape(-1, RAYS)
            factor = (_PRODUCTS @ weights.T).reshape(_TERMS, _TERMS, -1)
            factor.reshape(-1, *centres.shape)[:: _TERMS + 1] += 1 / np.square(spread.T[:, None])
            cholesky(factor)
            change = BASIS.T @ (weights * departures.reshape(-1, RAYS)).T
            backward(factor, forward(factor, change))
            terms = usual + change.T.reshape(usual.shape)
            kept = _trusted(edges.distances - _traced(terms), found, scatter)
        centres = centres + terms[..., 1] + 1j * terms[..., 2]
        shift = terms * _IS_SHIFT
        terms -= shift
        support = kept @ np.full(RAYS, 1 / RAYS, float32)
        usual = usual_outline(terms, support, spread)
        if reach != REACHES[0] and max(scatter.max(), 3 * spread[:, _SHAPE].max()) < SETTLED:
            break

    # The variance of a term is the squared length of its unit vector, once the factor is divided out.
    units = np.zeros((2, *change.shape), float32)
    units[0, 1] = units[1, 2] = 1
    spreads = np.square([forward(factor, unit) for unit in units]).sum((0, 1)).reshape(centres.shape)
    # An outline that is far from its usual self has run into something.
    strangeness = _mean((edges.distances - _traced(usual + shift)) ** 2, np.sqrt(found * kept))
    typical = medians(strangeness, support) + MIN_SCATTER**2
    variance = spreads * np.clip(strangeness / typical + 0.3, 0.4, STRANGE) / 1.3
    errors = np.sqrt(variance + np.maximum(strangeness - STRANGE * typical, 0))
    area_radii = np.sqrt(terms[..., 0] ** 2 + (terms[..., _SHAPE] ** 2).sum(-1) / 2)
    stretch = np.hypot(usual[0, :, 3], usual[0, :, 4]) / usual[0, :, 0]
    return Outlines(centres, area_radii, errors, support, stretch)


def _traced(terms: np.ndarray) -> np.ndarray:
    """(frame, object, ray) distances of the outlines from their centres."""
    return (terms.reshape(-1, _TERMS) @ BASIS.T).reshape(*terms.shape[:2], RAYS)


@compiled_for(array("c16", 2), array("f4", 3), array("f4", 3), array(bool, 2))
def _clear(centres: np.ndarray, expected: np.ndarray, terms: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(frame, object, ray): whether each ray ends clear of every other object."""
    frames, objects = centres.shape
    clear = np.empty(expected.shape, np.bool_)
    for frame in range(frames):
        for own in range(objects):
            for ray in range(RAYS):
                clear[frame, own, ray] = present[frame, own]
            for other in range(objects):
                if other == own or not present[frame, other]:
                    continue
                apart = centres[frame, own] - centres[frame, other]
                keep_off = float32(max(terms[frame, other, 0] + CLEARANCE, 0) ** 2)
                for ray in range(RAYS):
                    x = float32(apart.real) + expected[frame, own, ray] * _COS[ray]
                    y = float32(apart.imag) + expected[frame, own, ray] * _SIN[ray]
                    clear[frame, own, ray] &= x * x + y * y >= keep_off
    return clear


@compiled_for(array("f4", 4), array("f4", 3))
def _disown(colours: np.ndarray, weights: np.ndarray) -> None:
    """Take the weight from each ray whose colour is unusual for its object, and like another's."""
    frames, objects, _ = weights.shape
    flat = colours.reshape(3, -1)
    gaps = np.zeros((objects, frames, objects, RAYS), float32)
    nearest = np.full(weights.size, np.inf, float32)
    for owner in range(objects):
        gap = gaps[owner].ravel()
        for channel in range(3):
            usual = _object_mean(colours[channel], weights, owner)
            for at in range(len(gap)):
                gap[at] += CHANNEL_WEIGHTS[channel] * (flat[channel, at] - usual) ** 2
        for at in range(len(gap)):
            nearest[at] = min(nearest[at], gap[at])
    closest = nearest.reshape(weights.shape)
    for own in range(objects):
        typical = _object_mean(gaps[own], weights, own)
        for frame in range(frames):
            for ray in range(RAYS):
                limit = float32(2) * max(closest[frame, own, ray], typical) + float32(1e-3)
                weights[frame, own, ray] *= gaps[own, frame, own, ray] < limit


@compiled_for(array("f4", 3), array("f4", 3), array("f4", 1))
def _trusted(misses: np.ndarray, found: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """The weights that edges keep, given how far they miss the outline. Renews each object's `scatter`."""
    kept = np.empty_like(found)
    for own in range(len(scatter)):
        scale = float32(OUTLIER * scatter[own]) ** 2
        for frame in range(len(found)):
            for ray in range(RAYS):
                misses[frame, own, ray] **= 2
                kept[frame, own, ray] = found[frame, own, ray] * scale / (scale + misses[frame, own, ray])
        scatter[own] = np.sqrt(1.8 * _object_mean(misses, kept, own) + MIN_SCATTER**2)
    return kept


@compiled
def _object_mean(values: np.ndarray, weights: np.ndarray, own: int) -> float32:
    total, weight = float32(0), float32(1e-6)
    for frame in range(len(values)):
        for ray in range(RAYS):
            total += values[frame, own, ray] * weights[frame, own, ray]
            weight += weights[frame, own, ray]
    return total / weight


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(-1) / (weights.sum(-1) + 1e-6)
