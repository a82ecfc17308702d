"""How likely the test positions are, given the train positions and an unknown camera.

Every model is linear in these products of a train position (u, v) and a test position (x, y):

    1, u, v, x, y, ux, uy, vx, vy

so a 9×9 matrix of their weighted sums is all that it needs. Parameters have Gaussian priors and are
integrated out. A freer camera thus pays for its freedom, but only for as much of it as the tracks use.
"""

import math
from typing import NamedTuple

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for

PRODUCTS = 9
ONE, U, V, X, Y, UX, UY, VX, VY = range(PRODUCTS)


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

# For x and for y, the product that each parameter multiplies, and its sign: shift (2), turn (2), flip (2),
# tilt (2), then the target.
_PLANAR_PRODUCTS = np.array([[ONE, ONE, U, V, U, V, UX, VX, X], [ONE, ONE, V, U, V, U, UY, VY, Y]])
_PLANAR_SIGNS = np.array([[1.0, 0, 1, -1, 1, 1, -1, -1, 1], [0, 1, 1, 1, -1, 1, -1, -1, 1]])
_SPREADS = np.array([np.repeat([m.shift, m.turn, m.flip, m.tilt], 2) for m in PLANAR.values()])
_MEANS = np.array([[0, 0, m.zoom, 0, 0, 0, 0, 0] for m in PLANAR.values()])
_ODDS = np.array([model.odds for model in PLANAR.values()])
# With x and y turned to lie along and across the constraint.
_EPIPOLAR_PRODUCTS = np.array([ONE, U, V, X, UX, UY, VX, VY, Y])
_TARGET = 8


class Fit(NamedTuple):
    likelihood: float
    """Its log, with the model's prior odds."""
    parameters: np.ndarray
    factor: np.ndarray
    """The Cholesky factor of their precision, with the target in a last row."""


@compiled
def fill_products(
    rows: np.ndarray, first: int, column: int, u: float, v: float, x: float, y: float, weight: float
) -> None:
    for row, product in enumerate((1.0, u, v, x, y, u * x, u * y, v * x, v * y)):
        rows[first + row, column] = product * weight


@compiled
def planar_equations(sums: np.ndarray) -> np.ndarray:
    normal = np.zeros((PRODUCTS, PRODUCTS))
    for axis in range(2):
        products, signs = _PLANAR_PRODUCTS[axis], _PLANAR_SIGNS[axis]
        for a in range(PRODUCTS):
            for b in range(a + 1):
                normal[a, b] += signs[a] * signs[b] * sums[products[a], products[b]]
    return normal


@compiled
def fit_planar(equations: np.ndarray, model: int) -> Fit:
    """`model` is a position in `PLANAR`."""
    return _integrate(equations.copy(), _MEANS[model], _SPREADS[model], _ODDS[model])


@compiled_for(array("f8", 2))
def fit_epipolar(sums: np.ndarray) -> tuple[float, complex]:
    """The log likelihood of the one coordinate that another viewpoint fixes, and its direction."""
    left = sums.copy()
    for row in range(X):
        left[row, row] += 1
    factorise(left, UX, X)
    along = long_axis(left[X, X], left[Y, X], left[Y, Y])
    turned, normal = sums.copy(), np.empty_like(sums)
    for other in range(PRODUCTS):
        both = complex(turned[X, other], turned[Y, other]) * along.conjugate()
        turned[X, other], turned[Y, other] = both.real, both.imag
    for other in range(PRODUCTS):
        both = complex(turned[other, X], turned[other, Y]) * along.conjugate()
        turned[other, X], turned[other, Y] = both.real, both.imag
    for a in range(PRODUCTS):
        for b in range(a + 1):
            normal[a, b] = turned[_EPIPOLAR_PRODUCTS[a], _EPIPOLAR_PRODUCTS[b]]
    fit = _integrate(normal, _MEANS[-1], _EPIPOLAR_SPREADS, VIEWPOINT_ODDS)
    return fit.likelihood - _DIRECTION_COST, along * 1j


@compiled
def long_axis(xx: float, xy: float, yy: float) -> complex:
    """The direction in which points with these sums of products scatter most."""
    angle = math.atan2(2 * xy, xx - yy) / 2
    return complex(math.cos(angle), math.sin(angle))


@compiled
def tilt_significance(fit: Fit) -> float:
    """Chi-squared of the tilt against none."""
    return fit.factor[_TARGET, 6] ** 2 + fit.factor[_TARGET, 7] ** 2


@compiled
def tilt_variance(fit: Fit, u: float, v: float) -> float:
    """Of the tilt's product with a step in the train picture."""
    first = u / fit.factor[6, 6]
    return first**2 + ((v - fit.factor[7, 6] * first) / fit.factor[7, 7]) ** 2


@compiled
def log_zoom(fit: Fit, u: float, v: float, x: float, y: float) -> float:
    """Of the homography's magnification at one place."""
    p = fit.parameters
    area = (p[2] + p[4] - x * p[6]) * (p[2] - p[4] - y * p[7])
    area -= (p[5] - p[3] - x * p[7]) * (p[3] + p[5] - y * p[6])
    return math.log(abs(area) / max((1 + p[6] * u + p[7] * v) ** 2, 1e-9) + 1e-9) / 2


@compiled
def _integrate(normal: np.ndarray, means: np.ndarray, spreads: np.ndarray, odds: float) -> Fit:
    """Bayesian least squares on normal equations whose last row and column are the target's."""
    for row in range(_TARGET):
        normal[row, row] += 1 / spreads[row] ** 2
        normal[_TARGET, row] += means[row] / spreads[row] ** 2
        normal[_TARGET, _TARGET] += (means[row] / spreads[row]) ** 2
    factorise(normal, PRODUCTS, _TARGET)
    parameters, freedom = np.empty(_TARGET), 1.0
    for row in range(_TARGET - 1, -1, -1):
        pull = normal[_TARGET, row]
        for later in range(row + 1, _TARGET):
            pull -= normal[later, row] * parameters[later]
        parameters[row] = pull / normal[row, row]
        freedom *= normal[row, row] * spreads[row]
    return Fit(math.log(odds / freedom) - normal[_TARGET, _TARGET] / 2, parameters, normal)


@compiled
def factorise(lower: np.ndarray, size: int, columns: int) -> None:
    """Cholesky's method on a lower triangle, for the first `columns`. The rest keep what those leave."""
    for row in range(size):
        for column in range(row + 1):
            left = lower[row, column]
            for term in range(min(column, columns)):
                left -= lower[row, term] * lower[column, term]
            if column < columns:
                left = math.sqrt(abs(left)) if row == column else left / lower[column, column]
            lower[row, column] = left
