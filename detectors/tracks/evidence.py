"""Weighs "the same event, through some camera" against "an independent event", for paired tracks.

An independent event could have put each object anywhere, at any velocity. So agreement is worth the log of
how much more tightly the train tracks pin those numbers down, less the misfit and the camera's freedom.
Frames count only through the precision that they add: a straight track is four numbers, however long.
"""

from typing import NamedTuple

import numpy as np

from detectors.tracks import cameras
from detectors.tracks.cameras import UX, X
from detectors.tracks.record import PIXELS
from detectors.tracks.segments import Description

CAMERAS = (*cameras.PLANAR, "viewpoint")


class Noise(NamedTuple):
    """One possibility for how tracks of the same event differ."""

    odds: float
    scale: float
    """Factor on the tracker's own errors."""
    offset: float
    """How far off centre an object is throughout, as a share of its radius: a shadow, an uneven shape."""


NOISES = (Noise(0.7, 1.0, 0.015), Noise(0.25, 1.7, 0.04), Noise(0.05, 2.2, 0.15))
MIN_ERROR = 0.03 / PIXELS
# Errors also drift, as an object crosses the background. The slowest waves, relative to one frame's error:
DRIFT = np.array([0.9, 0.8, 0.55, 0.45, 0.4, 0.35])
# A compressed object trails behind the true one, by about this many errors, give or take as many.
LAG, LAG_SPREAD = 1.0, 1.0
# Disagreement too brief for the test track's own description to show is mostly noise, and counts this little.
JITTER_WEIGHT = 0.1
# In most worlds a change of velocity largely follows from the state before it.
CHANGE_WEIGHT = 0.4
# How widely a whole scene's position varies between events, and generous bounds on a position and a velocity.
SCENE_SPREAD = 0.15
WIDE_POSITION, WIDE_VELOCITY = 1.0, 0.1
# (odds, shared, separate) standard deviations of log size: the same shapes, one new shape, a mix of them.
SIZE_CHANGES = np.array([(0.6, 0.02, 0.008), (0.25, 0.15, 0.03), (0.15, 0.2, 0.15)])
SIZE_SPREAD = 0.25


class Paired(NamedTuple):
    """Arrays whose first axes are (proposal, test object, test frame). Zero where unseen."""

    test: np.ndarray
    train: np.ndarray
    """Centres, with a last axis of xy."""
    weights: np.ndarray
    """One over the variance of their difference."""
    lags: np.ndarray
    """By how much the test clip's errors exceed the train clip's."""
    test_radii: np.ndarray
    log_ratios: np.ndarray
    """Of the test radius to the train radius."""


def weigh(paired: Paired, description: Description) -> np.ndarray:
    """(proposal, camera) log likelihood ratios. `description` is of the test tracks."""
    weights = paired.weights
    total, frames = weights.sum(-1) + 1e-9, (weights > 0).sum(-1)
    error = np.sqrt(np.maximum(frames, 1) / np.maximum(total, 1))
    share = weights / total[..., None]
    radii = (share * paired.test_radii).sum(-1)
    lags = LAG * (share * paired.lags).sum(-1)
    paired = paired._replace(test=paired.test + lags[..., None, None] * description.headings)

    sums, pins, slopes = _whiten(paired, description, error, radii)
    means = [(share[..., None] * points).sum(-2) for points in (paired.train, paired.test)]
    relative = (
        paired.test - (total[..., None] * means[1]).sum(1)[:, None, None] / total.sum(1)[:, None, None, None]
    )
    scatter = np.einsum("potx,poty->pxy", relative * weights[..., None], relative)
    axes = cameras.principal_axes(scatter)
    matched = frames > 0

    likelihood, parameters = cameras.fit_planar(sums)
    surprise = _surprise(pins, slopes, axes[:, 0], matched) + _surprise(pins, slopes, axes[:, 1], matched)
    misses = (share * paired.log_ratios).sum(-1)[:, None] - cameras.log_zoom(parameters, *means)
    planar = likelihood + surprise[..., None] + _sizes(misses, error / np.maximum(radii, 1e-3), matched)
    # Objects on one line leave its direction to be explained, which a turning camera has paid for.
    long, short = np.moveaxis(np.einsum("pax,pxy,pay->pa", axes, scatter, axes), -1, 0)
    planar[..., 1:] += np.log1p(long / (short + frames.sum(1) + 1))[:, None] / 2

    likelihood, direction = cameras.fit_epipolar(sums)
    viewpoint = likelihood + _surprise(pins, slopes, direction, matched)
    ratios = np.concatenate([planar, viewpoint[..., None]], -1)

    return np.logaddexp.reduce(ratios + np.log([noise.odds for noise in NOISES])[:, None, None], axis=0)


def _whiten(
    paired: Paired, description: Description, error: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Allow for slow errors, and split what is left along the terms of the test tracks' description.

    Returns the (noise, proposal, 9, 9) sums for the cameras; the (noise, proposal, object, term) inverse
    standard error of each term; and that term's (..., xy) value in standard errors.
    """
    count, objects, frames = paired.weights.shape
    waves = np.cos(np.pi * np.outer((np.arange(frames) + 0.5) / frames, np.arange(len(DRIFT))))
    slow = len(DRIFT) + 2
    known = slow + description.curves.shape[-1]
    columns = np.empty((count, objects, frames, known + 9))
    columns[..., :known] = np.dstack(
        [np.tile(waves, (objects, 1, 1)), description.headings, description.curves]
    )
    columns[..., known:] = cameras.products(paired.train, paired.test)
    raw = (columns * paired.weights[..., None]).swapaxes(-1, -2) @ columns

    _, scale, offset = np.array(NOISES).T[..., None, None]
    variances = np.empty((len(NOISES), count, objects, known + 9))
    variances[..., :slow] = ((scale * error)[..., None] * np.append(DRIFT, [LAG_SPREAD] * 2)) ** 2
    variances[..., 0] += (offset * radii) ** 2
    variances[..., slow], variances[..., slow + 1 :] = WIDE_POSITION**2, WIDE_VELOCITY**2
    gram = raw / scale[..., None, None] ** 2
    factor = np.linalg.cholesky(gram + np.eye(known + 9) / variances[..., None])

    drift, terms = factor[..., known:, :slow], factor[..., known:, slow:known]
    described = (terms @ terms.swapaxes(-1, -2)).sum(2)
    whole = (gram[..., known:, known:] - drift @ drift.swapaxes(-1, -2)).sum(2)
    pins = np.diagonal(factor, axis1=-2, axis2=-1)[..., slow:known]
    return described + JITTER_WEIGHT * (whole - described), pins, terms[..., X:UX, :].swapaxes(-1, -2)


def _surprise(pins: np.ndarray, slopes: np.ndarray, direction: np.ndarray, matched: np.ndarray) -> np.ndarray:
    """(noise, proposal) nats needed to state the test tracks along a direction, to their precision."""
    along = (slopes * direction[..., None, None, :]).sum(-1)
    share = matched / np.maximum(matched.sum(-1, keepdims=True), 1)
    position, velocity = (along[..., term] / pins[..., term] for term in (0, 1))
    position = position - (share * position).sum(-1, keepdims=True)
    # Each spread is the clip's own, so that objects which keep to one line earn nothing for doing so.
    spreads = [(share * values**2).sum(-1, keepdims=True) for values in (position, velocity)]
    start = sum(np.log1p(spread * pins[..., term] ** 2) + 1 for term, spread in enumerate(spreads))
    changes = np.log1p(along[..., 2:] ** 2).sum(-1)
    vagueness = (share**2 * (spreads[0] + pins[..., 0] ** -2)).sum(-1) + 1e-12
    scene = np.log1p(SCENE_SPREAD**2 / vagueness) * matched.any(-1)
    return (((start + CHANGE_WEIGHT * changes) * matched).sum(-1) + scene) / 2


def _sizes(misses: np.ndarray, errors: np.ndarray, matched: np.ndarray) -> np.ndarray:
    """Log likelihood ratio of the (noise, proposal, camera, object) differences from the expected log size."""
    odds, shared, separate = SIZE_CHANGES.T[..., None, None, None]
    stretch = np.array([model.stretch for model in cameras.PLANAR.values()])
    precision = matched[:, None] / (separate[..., None] ** 2 + (errors[:, None] / 2) ** 2)
    shared = shared**2 + stretch**2
    gain = 1 + shared * precision.sum(-1)
    misfit = (precision * misses**2).sum(-1) - shared * (precision * misses).sum(-1) ** 2 / gain
    surprise = np.log1p(SIZE_SPREAD**2 * precision).sum(-1) + matched.sum(-1)[:, None]
    return np.logaddexp.reduce(np.log(odds) + (surprise - misfit - np.log(gain)) / 2, axis=0)
