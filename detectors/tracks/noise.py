"""How two tracks of the same event differ: errors that persist, drift and lag, beside those of each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detectors.tracks import cameras
from detectors.tracks.record import PIXELS
from detectors.tracks.segments import Description


class Noise(NamedTuple):
    """One possibility for the quality of a pair of tracks."""

    odds: float
    scale: float
    """Factor on the tracker's own errors."""
    lag: float
    """By how many errors an object trails the true one, as it does in heavily compressed video."""
    offset: float
    """How far off centre an object is throughout, as a share of its radius: a shadow, an uneven shape."""


NOISES = (
    Noise(0.4, 1.0, 0.5, 0.006),
    Noise(0.2, 1.7, 1.2, 0.015),
    Noise(0.3, 2.7, 3.3, 0.02),
    Noise(0.1, 3.3, 1.0, 0.12),
)
MIN_ERROR = 0.025 / PIXELS
# Errors drift as an object crosses the background. The size of each of the slowest waves, in errors:
DRIFT = np.array([0.5, 0.3, 0.3, 0.7, 0.7, 0.7, 0.55, 0.55])
# Frames that are worse than the rest also drift more, by this power of their errors.
DRIFT_POWER = 0.7
# Disagreement too brief for the test track's own description to show is mostly noise, and counts this little.
JITTER_WEIGHT = 0.02
# Generous bounds on a position and a velocity, in picture sides and frames.
WIDE_POSITION, WIDE_VELOCITY = 1.0, 0.1


@dataclass(frozen=True)
class Paired:
    """Test and train tracks side by side. The first axes are (proposal, test object, test frame)."""

    test: np.ndarray
    train: np.ndarray
    """Centres, with a last axis of xy."""
    weights: np.ndarray
    """One over the variance of their difference; zero where either is unseen."""
    excess: np.ndarray
    """The test clip's error less the train clip's."""
    radii: np.ndarray
    """In the test clip."""
    log_ratios: np.ndarray
    """Of the test radius to the train radius."""

    @cached_property
    def matched(self) -> np.ndarray:
        return np.asarray(self.weights.any(-1))

    @cached_property
    def shares(self) -> np.ndarray:
        return self.weights / (self.weights.sum(-1, keepdims=True) + 1e-9)

    @cached_property
    def errors(self) -> np.ndarray:
        """(proposal, object) typical error of one frame."""
        return np.sqrt(np.maximum((self.weights > 0).sum(-1), 1) / np.maximum(self.weights.sum(-1), 1))

    @cached_property
    def middles(self) -> list[np.ndarray]:
        """The (proposal, object, xy) mean positions in train and in test."""
        return [(self.shares[..., None] * points).sum(2) for points in (self.train, self.test)]

    def mean(self, values: np.ndarray) -> np.ndarray:
        return (self.shares * values).sum(-1)


class Whitened(NamedTuple):
    """Paired tracks with slow errors allowed for. The first axes are (noise, proposal)."""

    sums: np.ndarray
    """(..., 9, 9) for the camera models."""
    pins: np.ndarray
    """(..., object, term) one over the standard error of each term of the test tracks' description."""
    terms: np.ndarray
    """(..., object, term, xy) the value of each, in standard errors."""


def whiten(paired: Paired, description: Description, noises: Sequence[Noise]) -> Whitened:
    count, objects, frames = paired.weights.shape
    _, scale, lag, offset = np.array(noises).T[..., None, None]
    slow, known = len(DRIFT), len(DRIFT) + description.curves.shape[-1]
    roots, errors = np.sqrt(paired.weights)[..., None], paired.errors[..., None, None]

    time = np.arange(frames)
    waves = np.cos(np.pi * np.outer((time + 0.5) / frames, np.arange(slow)))
    # A video's first frame is coded on its own, so the lag builds up over the next few.
    lags = paired.mean(paired.excess)[..., None, None] * (1 - 0.5 ** time[:, None]) * description.headings
    columns = np.empty((len(noises), count, objects, frames, known + 9))
    columns[..., :slow] = waves * np.minimum(1 / (roots * errors + 1e-9), 3) ** DRIFT_POWER
    columns[..., slow:known] = description.curves
    columns[..., known:] = cameras.products(paired.train, paired.test + lag[..., None, None] * lags)
    columns *= roots / scale[..., None, None]
    gram = columns.swapaxes(-1, -2) @ columns

    variances = np.full(gram.shape[:-1], WIDE_VELOCITY**2)
    variances[..., :slow] = ((scale * paired.errors)[..., None] * DRIFT) ** 2
    variances[..., 0] += (offset * paired.mean(paired.radii)) ** 2
    variances[..., slow] = WIDE_POSITION**2
    # A Cholesky factor takes the columns out in turn: the drift first, then each term of the description.
    factor = np.linalg.cholesky(gram + np.eye(known + 9) / variances[..., None])
    drift, terms = factor[..., known:, :slow], factor[..., known:, slow:known]

    described = (terms @ terms.swapaxes(-1, -2)).sum(2)
    whole = (gram[..., known:, known:] - drift @ drift.swapaxes(-1, -2)).sum(2)
    return Whitened(
        described + JITTER_WEIGHT * (whole - described),
        np.diagonal(factor, axis1=-2, axis2=-1)[..., slow:known],
        terms[..., cameras.X : cameras.UX, :].swapaxes(-1, -2),
    )
