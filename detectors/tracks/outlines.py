"""Fits each object's outline in each frame, which gives its centre, its size and how sure they are.

An outline is a short Fourier series in the angle. The first harmonic is the error of the centre. The
higher ones are the shape, whose mean and variability are learnt from the whole clip, so that the visible
part of a touching, hidden or spinning object is enough to place it.
"""

from typing import NamedTuple

import numpy as np

from detectors.tracks.edges import ANGLES, DIRECTIONS, RAYS, Scene, dot, find_edges

HARMONICS = 6
_WAVES = np.exp(1j * np.arange(1, HARMONICS + 1) * ANGLES[:, None]).view(float)
BASIS = np.column_stack([np.ones(RAYS), _WAVES]).astype(np.float32)
"""(ray, term): the radius, then the cosine and sine of each harmonic."""
_TERMS = BASIS.shape[1]
_PRODUCTS = (BASIS[:, :, None] * BASIS[:, None]).reshape(RAYS, -1)
_SHIFT, _SHAPE = slice(1, 3), slice(3, None)
_IS_SHIFT = np.isin(np.arange(_TERMS), (1, 2))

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
# Before the first pass: departure from a circle as a share of the radius, and scatter in pixels.
FIRST_SHAPE_PRIOR = 0.05
FIRST_SCATTER = 0.7
# An edge this many scatters off the outline counts half.
OUTLIER = 2.5
# An edge this many pixels short of the outline, against something fixed, is that thing's edge.
CUT_SHORT = 0.3
# A frame that lacks this share of an object's outline says much less about its usual shape.
PARTIAL = 0.2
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
        return _median(self.errors / self.radii, self.seen)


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
        expected, outline = terms @ BASIS.T, usual @ BASIS.T
        edges = find_edges(scene, centres, expected, strength, reach)
        found = edges.weights * _clear(centres, expected, terms[..., 0], present)
        found *= ~(edges.fixed & (edges.distances < outline - CUT_SHORT - spread[:, _SHAPE].max(1)[:, None]))
        found *= _own(edges.colours, found)
        kept = found / (1 + ((edges.distances - expected) / reach * 2) ** 2)
        for _ in range(2):
            weights = kept / scatter[:, None] ** 2
            precision = (weights @ _PRODUCTS).reshape(*terms.shape, _TERMS)
            precision[..., range(_TERMS), range(_TERMS)] += spread**-2
            pull = (weights * (edges.distances - outline)) @ BASIS
            terms = usual + np.linalg.solve(precision, pull[..., None])[..., 0]
            misses = (edges.distances - terms @ BASIS.T) ** 2
            kept = found / (1 + misses / (OUTLIER * scatter[:, None]) ** 2)
            scatter = np.sqrt(1.8 * _mean(misses, kept, (0, 2)) + MIN_SCATTER**2)
        centres = centres + terms[..., 1] + 1j * terms[..., 2]
        shift = terms * _IS_SHIFT
        terms = terms - shift
        support = kept.mean(-1)
        usual, wobble = _usual_outline(terms, support)
        spread[:, 0] = SIZE_PRIOR * usual[..., 0].mean(0)
        spread[:, _SHAPE] = np.repeat(wobble, 2, axis=1) + 0.02

    covariance = np.linalg.inv(precision)
    # An outline that is far from its usual self has run into something.
    strangeness = _mean((edges.distances - (usual + shift) @ BASIS.T) ** 2, np.sqrt(found * kept), -1)
    typical = _median(strangeness, support) + MIN_SCATTER**2
    variance = (
        (covariance[..., 1, 1] + covariance[..., 2, 2])
        * np.clip(strangeness / typical + 0.3, 0.4, STRANGE)
        / 1.3
    )
    errors = np.sqrt(variance + np.maximum(strangeness - STRANGE * typical, 0))
    area_radii = np.sqrt(terms[..., 0] ** 2 + (terms[..., _SHAPE] ** 2).sum(-1) / 2)
    stretch = np.hypot(usual[0, :, 3], usual[0, :, 4]) / usual[0, :, 0]
    return Outlines(centres, area_radii, errors, support, stretch)


def _clear(centres: np.ndarray, expected: np.ndarray, radii: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(frame, object, ray): whether each ray ends clear of every other object."""
    tips = centres.astype(np.complex64)[..., None] + expected * DIRECTIONS
    keep_off = np.where(present, radii + CLEARANCE, 0)[:, None] * (1 - np.eye(centres.shape[1]))
    gaps = np.abs(tips[:, :, None] - centres.astype(np.complex64)[:, None, :, None])
    return (gaps >= keep_off[..., None]).all(2) & present[..., None]


def _own(colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(frame, object, ray): false where the colour is unusual for this object and like another's."""
    usual = np.einsum("for,forc->oc", weights, colours) / (weights.sum((0, 2))[:, None] + 1e-6)
    gaps = (
        dot(colours, colours)
        - 2 * dot(colours, usual[:, None, None, None])
        + dot(usual, usual)[:, None, None, None]
    )
    own = np.einsum("ofor->for", gaps)
    return (own < 2 * gaps.min(0)) | (own < 2 * _mean(own, weights, (0, 2))[:, None])


def _usual_outline(terms: np.ndarray, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (frame, object, term) outline to expect, and each (object, harmonic)'s variation about it."""
    whole = np.sort(support, axis=0)[len(support) * 7 // 8] + 1e-6
    trust = np.exp(-((np.maximum(1 - support / whole, 0) / PARTIAL) ** 2)) + 1e-9
    time = np.arange(len(terms))
    window = 1 / (1 + ((time[:, None] - time) / SIZE_WINDOW) ** 2) ** 2
    sizes = np.maximum(window @ (trust * terms[..., 0]) / (window @ trust), 1)[..., None]
    usual = sizes * _median(terms / sizes, trust[..., None])
    usual[..., :1] = sizes
    power = ((terms - usual)[..., _SHAPE] ** 2).reshape(*support.shape, -1, 2).sum(-1)
    return usual.astype(np.float32), np.sqrt(_median(power, trust[..., None]))


def _mean(values: np.ndarray, weights: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    return (values * weights).sum(axis) / (weights.sum(axis) + 1e-6)


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted median over the first axis."""
    order = values.argsort(0)
    below = np.take_along_axis(np.broadcast_to(weights, values.shape), order, 0).cumsum(0)
    middle = np.take_along_axis(order, (below >= below[-1] / 2).argmax(0)[None], 0)
    return np.take_along_axis(values, middle, 0)[0]
