"""Many small symmetric systems at once. The systems lie along the last axis, so each step is one vector.

LAPACK takes them one at a time, and spends most of that time starting and finishing.
"""

import numpy as np

from lineage_audit.detectors.compiled import array, compiled, compiled_for


@compiled_for(array("f4", 3))
def cholesky(matrices: np.ndarray) -> None:
    """Turn the lower triangles of (row, column, system) matrices into their Cholesky factors."""
    size, _, count = matrices.shape
    total = np.empty(count, matrices.dtype)
    for column in range(size):
        for row in range(column, size):
            for at in range(count):
                total[at] = matrices[row, column, at]
            for term in range(column):
                for at in range(count):
                    total[at] -= matrices[row, term, at] * matrices[column, term, at]
            for at in range(count):
                # Rounding can take a pivot that should be tiny below zero.
                total[at] = (
                    np.sqrt(abs(total[at])) if row == column else total[at] / matrices[column, column, at]
                )
            for at in range(count):
                matrices[row, column, at] = total[at]


@compiled
def forward(factors: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Divide (row, system) `sides` by the factors, in place."""
    for row in range(len(sides)):
        for term in range(row):
            for at in range(sides.shape[1]):
                sides[row, at] -= factors[row, term, at] * sides[term, at]
        for at in range(sides.shape[1]):
            sides[row, at] /= factors[row, row, at]
    return sides


@compiled
def backward(factors: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Divide by the factors' transposes, in place. After `forward`, that solves the systems."""
    for row in range(len(sides) - 1, -1, -1):
        for term in range(row + 1, len(sides)):
            for at in range(sides.shape[1]):
                sides[row, at] -= factors[term, row, at] * sides[term, at]
        for at in range(sides.shape[1]):
            sides[row, at] /= factors[row, row, at]
    return sides
