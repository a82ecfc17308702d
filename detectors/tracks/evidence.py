"""Weighs "the same event, through some camera" against "an independent event", for paired tracks.

An independent event could have put each object anywhere, at any velocity. So agreement is worth the log of
how much more tightly the train tracks pin those numbers down, less the misfit and the camera's freedom.
Frames count only through the precision that they add: a straight track is four numbers, however long.
"""

from collections.abc import Sequence

import numpy as np

from detectors.tracks import cameras
from detectors.tracks.noise import Noise, Paired, Whitened, whiten
from detectors.tracks.record import MIN_TRAVEL, PIXELS
from detectors.tracks.segments import MIN_GAIN, Description

CAMERAS = (*cameras.PLANAR, "viewpoint")

# In most worlds a change of velocity largely follows from the state before it, so it counts this much.
CHANGE_WEIGHT = 0.45

# How widely a whole scene's position varies between events, in picture sides.
SCENE_SPREAD = 0.15
# How widely log size varies between events, and its error for each unit of the centre's error per radius.
SIZE_SPREAD, SIZE_ERROR = 0.25, 0.35
# (odds, shared, separate) standard deviations of log size: the same shapes, one new shape, a mix of them.
SIZE_CHANGES = np.array([(0.65, 0.02, 0.008), (0.2, 0.15, 0.03), (0.15, 0.2, 0.15)])


def weigh(paired: Paired, description: Description, noises: Sequence[Noise]) -> np.ndarray:
    """(proposal, camera) log likelihood ratios. `description` is of the test tracks."""
    whitened = whiten(paired, description, noises)
    likelihood, direction = cameras.fit_epipolar(whitened.sums)
    viewpoint = likelihood + _surprise(whitened, direction, paired.matched)
    ratios = np.concatenate([_planar(paired, whitened), viewpoint[..., None]], -1)
    ratios[:, _travel(paired) < MIN_TRAVEL / PIXELS] = -np.inf
    return np.logaddexp.reduce(ratios + np.log([noise.odds for noise in noises])[:, None, None], axis=0)


def _travel(paired: Paired) -> np.ndarray:
    """(proposal,) how far the liveliest test object moves. Objects at rest are a scene, not an event."""
    away = ((paired.test - paired.middles[1][:, :, None]) ** 2).sum(-1) * (paired.weights > 0)
    return 2 * np.sqrt(away.max((1, 2)))


def _planar(paired: Paired, whitened: Whitened) -> np.ndarray:
    """(noise, proposal, camera)."""
    weights, matched = paired.weights[..., None], paired.matched
    middle = (weights * paired.test).sum((1, 2), keepdims=True) / (weights.sum((1, 2), keepdims=True) + 1e-9)
    points = (np.sqrt(weights) * (paired.test - middle)).reshape(len(weights), -1, 2)
    scatter = points.swapaxes(1, 2) @ points
    axes = cameras.principal_axes(scatter)

    fit = cameras.fit_planar(whitened.sums)
    surprise = _surprise(whitened, axes[:, 0], matched) + _surprise(whitened, axes[:, 1], matched)
    ratios = fit.likelihood + surprise[..., None] + _sizes(paired, fit)
    # An independent event would need a camera too. So a plain tilt, and the direction of a line that all
    # objects keep to, are not held against the cameras that have paid to explain them.
    ratios += np.log1p(fit.tilt_significance()) / 2
    long, short = ((axes @ scatter) * axes).sum(-1).T
    ratios[..., 1:] += np.log1p(long / (short + (weights > 0).sum((1, 2, 3)) + 1))[:, None] / 2
    return ratios


def _surprise(whitened: Whitened, direction: np.ndarray, matched: np.ndarray) -> np.ndarray:
    """(noise, proposal) nats needed to state the test tracks along a direction, to their precision."""
    along, pins = (whitened.terms * direction[..., None, None, :]).sum(-1), whitened.pins
    share = matched / np.maximum(matched.sum(-1, keepdims=True), 1)
    position, velocity = (along[..., term] / pins[..., term] for term in (0, 1))
    position = position - (share * position).sum(-1, keepdims=True)
    # Each spread is the clip's own, so that objects which keep to one line earn nothing for doing so.
    spreads = [(share * values**2).sum(-1, keepdims=True) for values in (position, velocity)]
    start = sum(np.log1p(spread * pins[..., term] ** 2) + 1 for term, spread in enumerate(spreads))
    changes = CHANGE_WEIGHT * np.log1p(along[..., 2:] ** 2).sum(-1)
    # Each change after the first also has a time of its own, once it stands well clear of the noise.
    changes += np.log1p(along[..., 3:] ** 2 / MIN_GAIN).sum(-1)
    vagueness = (share**2 * (spreads[0] + pins[..., 0] ** -2)).sum(-1) + 1e-12
    return (((start + changes) * matched).sum(-1) + np.log1p(SCENE_SPREAD**2 / vagueness)) / 2


def _sizes(paired: Paired, fit: cameras.Fit) -> np.ndarray:
    """(noise, proposal, camera) log likelihood ratio of the objects' sizes."""
    matched = paired.matched[:, None]
    train, test = paired.middles
    misses = paired.mean(paired.log_ratios)[:, None] - fit.log_zoom(train, test)
    # Size falls with distance to the power 1.5, so doubt about the tilt is doubt about relative sizes.
    apart = train[:, None] - (matched @ train / np.maximum(matched.sum(-1, keepdims=True), 1))[:, None]
    doubt = 2 * 1.5**2 * ((apart @ fit.tilt_covariance) * apart).sum(-1)
    doubt += (SIZE_ERROR * paired.errors / np.maximum(paired.mean(paired.radii), 1e-3))[:, None] ** 2

    odds, shared, separate = SIZE_CHANGES.T[..., None, None, None]
    precision = matched / (separate[..., None] ** 2 + doubt)
    shared = shared**2 + np.array([model.stretch for model in cameras.PLANAR.values()]) ** 2
    gain = 1 + shared * precision.sum(-1)
    misfit = (precision * misses**2).sum(-1) - shared * (precision * misses).sum(-1) ** 2 / gain
    surprise = np.log1p(SIZE_SPREAD**2 * precision).sum(-1) + matched.sum(-1)
    return np.logaddexp.reduce(np.log(odds) + (surprise - misfit - np.log(gain)) / 2, axis=0)
