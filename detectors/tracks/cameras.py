"""How likely the test positions are, given the train positions and an unknown camera.

Every model is linear in these products of a train position (u, v) and a test position (x, y):

    1, u, v, x, y, ux, uy, vx, vy

so a 9×9 matrix of their weighted sums is all that it needs. Parameters have Gaussian priors and are
integrated out. A freer camera thus pays for its freedom, but only for as much of it as the tracks use.
"""

from typing import NamedTuple

import numpy as np

ONE, U, V, X, Y, UX, UY, VX, VY = range(9)


class Planar(NamedTuple):
    """A prior on homographies. Each number but the first and last is a standard deviation."""

    odds: float
    shift: float
    turn: float
    """Of the part that rotates and zooms."""
    flip: float
    """Of the part that mirrors. Beside a larger `turn` it stretches, and the other way round."""
    tilt: float
    stretch: float
    """Of the log of the objects' sizes, beyond what a line of motion can reveal."""
    zoom: float = 0.0
    """The mean zoom."""


_FIXED = 0.002
PLANAR = {
    "unmoved": Planar(0.3, 0.004, _FIXED, _FIXED, _FIXED, 0.0, zoom=1.0),
    "similarity": Planar(0.15, 0.12, 0.7, _FIXED, _FIXED, 0.0),
    "mirrored similarity": Planar(0.04, 0.12, _FIXED, 0.7, _FIXED, 0.0),
    "homography": Planar(0.3, 0.12, 0.7, 0.08, 0.3, 0.08),
    "mirrored homography": Planar(0.08, 0.12, 0.08, 0.7, 0.3, 0.08),
}
VIEWPOINT_ODDS = 0.13
# Standard deviations of the epipolar constraint's shift, its two slopes, its turn and its four cross terms.
_EPIPOLAR_SPREADS = np.array([0.12, 0.6, 0.6, 0.12, 0.45, 0.45, 0.45, 0.45])
# What it costs to have chosen the constraint's direction from the data, in nats.
_DIRECTION_COST = 1.0


class Fit(NamedTuple):
    likelihood: np.ndarray
    """Its log, with the model's prior odds."""
    parameters: np.ndarray
    """(..., 8)."""
    tilt_covariance: np.ndarray
    """(..., 2, 2) of the last two parameters, which in a planar model are the tilt."""

    def tilt_significance(self) -> np.ndarray:
        """Chi-squared of the tilt against none."""
        (a, b), (_, c) = np.moveaxis(self.tilt_covariance, (-2, -1), (0, 1))
        g, h = self.parameters[..., 6], self.parameters[..., 7]
        return (c * g * g - 2 * b * g * h + a * h * h) / (a * c - b * b)

    def log_zoom(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """(..., model, object) log of each homography's magnification at (..., object, xy) positions."""
        _, _, a, b, c, d, g, h = np.moveaxis(self.parameters[..., None], -2, 0)
        (u, v), (x, y) = (np.moveaxis(points[..., None, :, :], -1, 0) for points in (train, test))
        area = (a + c - x * g) * (a - c - y * h) - (d - b - x * h) * (b + d - y * g)
        return np.log(np.abs(area) / np.maximum((1 + g * u + h * v) ** 2, 1e-9) + 1e-9) / 2


def products(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """(..., 9) from two (..., xy) arrays."""
    (u, v), (x, y) = np.moveaxis(train, -1, 0), np.moveaxis(test, -1, 0)
    return np.stack(np.broadcast_arrays(1.0, u, v, x, y, u * x, u * y, v * x, v * y), -1)


def _planar_design() -> np.ndarray:
    """(xy, product, parameter): shift (2), turn (2), flip (2), tilt (2), then the target."""
    design = np.zeros((2, 9, 9))
    design[0, [ONE, U, V, U, V, UX, VX, X], [0, 2, 3, 4, 5, 6, 7, 8]] = [1, 1, -1, 1, 1, -1, -1, 1]
    design[1, [ONE, V, U, V, U, UY, VY, Y], [1, 2, 3, 4, 5, 6, 7, 8]] = [1, 1, 1, -1, 1, -1, -1, 1]
    return design


_DESIGN = _planar_design()
_SPREADS = np.array([np.repeat([m.shift, m.turn, m.flip, m.tilt], 2) for m in PLANAR.values()])
_MEANS = np.array([[0, 0, m.zoom, 0, 0, 0, 0, 0] for m in PLANAR.values()])


def fit_planar(sums: np.ndarray) -> Fit:
    """Fit every planar model to (..., 9, 9) sums. The result has the axes (..., model)."""
    normal = _DESIGN[0].T @ sums @ _DESIGN[0] + _DESIGN[1].T @ sums @ _DESIGN[1]
    fit = _integrate(normal[..., None, :, :], _MEANS, _SPREADS)
    return fit._replace(likelihood=fit.likelihood + np.log([model.odds for model in PLANAR.values()]))


def fit_epipolar(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood of the one coordinate that another viewpoint fixes, and its (..., xy) direction."""
    known, linked = sums[..., :X, :X] + np.eye(X), sums[..., :X, X:UX]
    left = sums[..., X:UX, X:UX] - linked.swapaxes(-1, -2) @ np.linalg.solve(known, linked)
    along, across = np.moveaxis(principal_axes(left), -2, 0)
    design = np.zeros(sums.shape)
    design[..., [ONE, U, V, UX, UY, VX, VY], [0, 1, 2, 4, 5, 6, 7]] = 1
    design[..., X:UX, 3], design[..., X:UX, 8] = along, across
    fit = _integrate(design.swapaxes(-1, -2) @ sums @ design, np.zeros(8), _EPIPOLAR_SPREADS)
    return fit.likelihood + np.log(VIEWPOINT_ODDS) - _DIRECTION_COST, across


def principal_axes(scatter: np.ndarray) -> np.ndarray:
    """(..., axis, xy) unit vectors of a (..., 2, 2) scatter matrix, the longer axis first."""
    angle = np.arctan2(2 * scatter[..., 0, 1], scatter[..., 0, 0] - scatter[..., 1, 1]) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([np.stack([cos, sin], -1), np.stack([-sin, cos], -1)], -2)


def _integrate(normal: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> Fit:
    """Bayesian least squares on normal equations whose last row and column are the target's."""
    precision = normal[..., :-1, :-1] + np.eye(8) / spreads[..., None] ** 2
    pull = normal[..., :-1, -1] + means / spreads**2
    sides = np.concatenate([pull[..., None], np.broadcast_to(np.eye(8)[:, -2:], (*pull.shape, 2))], -1)
    solved = np.linalg.solve(precision, sides)
    misfit = normal[..., -1, -1] + ((means / spreads) ** 2).sum(-1) - (pull * solved[..., 0]).sum(-1)
    freedom = np.linalg.slogdet(precision)[1] + 2 * np.log(spreads).sum(-1)
    return Fit(-(misfit + freedom) / 2, solved[..., 0], solved[..., -2:, 1:])
