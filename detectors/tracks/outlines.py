"""Fits each object's outline in each frame, which gives its centre, its size and how sure they are.

An outline is a short Fourier series in the angle. The first harmonic is the error of the centre. The
higher ones are the shape, whose mean and variability are learnt from the whole clip, so that the visible
part of a touching, hidden or spinning object is enough to place it.
"""

from typing import NamedTuple

import numpy as np

from detectors.tracks.edges import ANGLES, DIRECTIONS, RAYS, Scene, find_edges

HARMONICS = 6
_WAVES = np.exp(1j * np.arange(1, HARMONICS + 1) * ANGLES[:, None]).view(float)
BASIS = np.column_stack([np.ones(RAYS), _WAVES]).astype(np.float32)
"""(ray, term): the radius, then the cosine and sine of each harmonic."""
_TERMS = BASIS.shape[1]
_PRODUCTS = (BASIS[:, :, None] * BASIS[:, None]).reshape(RAYS, -1)
_SHIFT, _SHAPE = slice(1, 3), slice(3, None)

# How far each pass looks for the edge, in pixels.
REACHES = (5, 3, 2)
# Pixels: how far off a centre may be before a pass, and the least scatter of edges about an outline.
SHIFT_PRIOR = 3.0
MIN_SCATTER = 0.08
# The share of the radius by which an object's size may differ from that in neighbouring frames.
SIZE_PRIOR = 0.02
SIZE_WINDOW = 3.0
# Rays that end closer than this to another object, in pixels, may have found that object's edge.
CLEARANCE = 1.5


class Outlines(NamedTuple):
    """(frame, object) arrays, in pixels."""

    centres: np.ndarray
    """x + iy."""
    radii: np.ndarray
    errors: np.ndarray
    support: np.ndarray
    """The share of rays that found an edge on the outline."""


def fit_outlines(
    scene: Scene, centres: np.ndarray, radii: np.ndarray, present: np.ndarray, strength: np.ndarray
) -> Outlines:
    """Refine rough (frame, object) centres and radii, in the frames where each object may be `present`."""
    terms = np.zeros((*radii.shape, _TERMS), np.float32)
    terms[..., 0] = radii
    prior = terms.copy()
    spread = np.empty((radii.shape[1], _TERMS), np.float32)
    spread[:] = 0.08 * radii.mean(0)[:, None]
    spread[:, _SHIFT] = SHIFT_PRIOR
    scatter = np.full(radii.shape[1], 0.7, np.float32)

    for reach in REACHES:
        expected = terms @ BASIS.T
        edges, found = find_edges(scene, centres, expected, strength, reach)
        found *= _clear(centres, expected, terms[..., 0], present)
        fits = 1 / (1 + ((edges - expected) / reach * 2) ** 2)
        for _ in range(2):
            weights = found * fits / scatter[:, None] ** 2
            precision = (weights @ _PRODUCTS).reshape(*terms.shape, _TERMS)
            precision[..., range(_TERMS), range(_TERMS)] += spread**-2
            pull = (weights * (edges - prior @ BASIS.T)) @ BASIS
            terms = prior + np.linalg.solve(precision, pull[..., None])[..., 0]
            misses = (edges - terms @ BASIS.T) ** 2
            fits = 1 / (1 + misses / (2.5 * scatter[:, None]) ** 2)
            kept = found * fits
            scatter = np.sqrt(1.8 * (kept * misses).sum((0, 2)) / (kept.sum((0, 2)) + 1e-6) + MIN_SCATTER**2)
        centres = centres + terms[..., 1] + 1j * terms[..., 2]
        terms[..., _SHIFT] = 0
        support = kept.mean(-1)
        prior, wobble = _usual_outline(terms, support)
        spread[:, 0] = SIZE_PRIOR * prior[..., 0].mean(0)
        spread[:, _SHAPE] = np.repeat(wobble, 2, axis=1) + 0.02

    covariance = np.linalg.inv(precision)
    errors = np.sqrt(covariance[..., 1, 1] + covariance[..., 2, 2])
    area_radii = np.sqrt(terms[..., 0] ** 2 + (terms[..., _SHAPE] ** 2).sum(-1) / 2)
    return Outlines(centres, area_radii, errors, support)


def _clear(centres: np.ndarray, expected: np.ndarray, radii: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(frame, object, ray): whether each ray ends clear of every other object."""
    tips = centres.astype(np.complex64)[..., None] + expected * DIRECTIONS
    keep_off = np.where(present, radii + CLEARANCE, 0)[:, None] * (1 - np.eye(centres.shape[1]))
    gaps = np.abs(tips[:, :, None] - centres.astype(np.complex64)[:, None, :, None])
    return (gaps >= keep_off[..., None]).all(2) & present[..., None]


def _usual_outline(terms: np.ndarray, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (frame, object, term) outline to expect, and each (object, harmonic)'s variation about it."""
    trust = (support / (support.max(0) + 1e-6)) ** 4 + 1e-9
    time = np.arange(len(terms))
    window = 1 / (1 + ((time[:, None] - time) / SIZE_WINDOW) ** 2) ** 2
    sizes = np.maximum(window @ (trust * terms[..., 0]) / (window @ trust), 1)[..., None]
    trust = (trust / trust.sum(0))[..., None]
    usual = sizes * (trust * terms / sizes).sum(0)
    usual[..., :1] = sizes
    variance = (trust * (terms - usual)[..., _SHAPE] ** 2).sum(0)
    return usual.astype(np.float32), np.sqrt(variance.reshape(len(variance), -1, 2).mean(-1))
