"""Very many matrices of a few rows each, held with the matrix axes first.

NumPy's own routines spend a microsecond on each matrix. Here each entry is one array operation over all of them.
"""

import numpy as np

from verosim.arrays import Floats

_LEAST_PIVOT = 1e-3


def product(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ab...,bc...->ac...", left, right))


def times(matrix: Floats, vector: Floats) -> Floats:
    return np.asarray(np.einsum("ab...,b...->a...", matrix, vector))


def transposed(matrix: Floats) -> Floats:
    return matrix.swapaxes(0, 1)


def congruent(outer: Floats, inner: Floats) -> Floats:
    """outer' inner outer."""
    return product(transposed(outer), product(inner, outer))


def inverse_root(matrix: Floats) -> tuple[Floats, Floats]:
    """The upper triangle U with U U' = the inverse of a symmetric matrix, and the matrix's log-determinant.

    By Cholesky's method. A pivot that is not positive is replaced by its size, which gives a definite matrix near
    the given one, and the log-determinant is then NaN.
    """
    size = len(matrix)
    lower, upper, log_determinant = np.zeros(matrix.shape), np.zeros(matrix.shape), np.zeros(matrix.shape[2:])
    for j in range(size):
        column = matrix[j:, j] - times(lower[j:, :j], lower[j, :j]) if j else matrix[:, 0]
        log_determinant += np.log(column[0])
        upper[j, j] = 1 / np.sqrt(np.maximum(np.abs(column[0]), _LEAST_PIVOT))
        lower[j + 1 :, j] = column[1:] * upper[j, j]
        if j:
            upper[:j, j] = -times(upper[:j, :j], lower[j, :j]) * upper[j, j]
    return upper, log_determinant
