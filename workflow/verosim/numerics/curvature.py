"""Solving with a Hessian that may be singular, indefinite or badly scaled."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from verosim.arrays import Floats

_LEAST_CURVATURE = 1e-13
_MANY_COORDINATES = 100
"""From so many, Cholesky's method is several times quicker than the eigenvectors."""
_LEAST_PIVOT = 1e-4
"""Smaller ones would magnify rounding in the directions that are left."""


class Curvature(NamedTuple):
    """A negated Hessian as conjugate directions and their curvatures, least first.

    It is rescaled so that no coordinate swamps the others.
    """

    values: Floats
    directions: Floats

    @staticmethod
    def of(hessian: Floats) -> "Curvature":
        scale = 1 / np.sqrt(np.abs(hessian.diagonal(axis1=1, axis2=2)) + 1)
        matrices = hessian * (-scale[:, :, None] * scale[:, None, :])
        if len(hessian) and hessian.shape[-1] >= _MANY_COORDINATES:
            values, vectors = map(np.array, zip(*map(_conjugate, matrices), strict=True))
        else:
            values, vectors = np.linalg.eigh(matrices)
        return Curvature(values, vectors * scale[:, :, None])

    @property
    def sizes(self) -> Floats:
        return np.maximum(np.abs(self.values), _LEAST_CURVATURE)

    def without_flattest(self) -> "Curvature":
        sizes = self.sizes
        return Curvature(np.where(sizes == sizes.min(axis=1, keepdims=True), np.inf, sizes), self.directions)

    def along(self, vector: Floats) -> Floats:
        return np.asarray((vector[:, None, :] @ self.directions)[:, 0])

    def combine(self, amounts: Floats) -> Floats:
        return np.asarray((self.directions @ amounts[:, :, None])[:, :, 0])

    def solve(self, vector: Floats) -> Floats:
        return self.combine(self.along(vector) / self.sizes)

    def inverse(self) -> Floats:
        return np.asarray((self.directions / self.sizes[:, None, :]) @ self.directions.swapaxes(1, 2))


def _conjugate(matrix: Floats) -> tuple[Floats, Floats]:
    """As `eigh`, but the unit vectors are conjugate and not all orthogonal. Only flat or upturned ones need be exact.

    A pivoted Cholesky factor gives the well-curved ones, and leaves the few others to an eigenproblem of their own
    (Higham, Accuracy and Stability of Numerical Algorithms, 2002, section 10.3).
    """
    factor, order, rank, _ = lapack.dpstrf(matrix, _LEAST_PIVOT)
    if not rank or matrix.diagonal().max() <= _LEAST_PIVOT:
        return np.linalg.eigh(matrix)
    curved, rest = np.split(order - 1, [rank])
    inverse = np.triu(lapack.dtrtri(factor[:rank, :rank])[0])
    lengths = np.linalg.norm(inverse, axis=0)
    vectors = np.zeros(matrix.shape)
    vectors[curved, :rank] = inverse / lengths
    vectors[curved, rank:], vectors[rest, rank:] = (
        -inverse @ (matrix[np.ix_(rest, curved)] @ inverse).T,
        np.eye(len(rest)),
    )
    flat = np.linalg.qr(vectors[:, rank:])[0]
    least, turned = np.linalg.eigh(flat.T @ matrix @ flat)
    vectors[:, rank:] = flat @ turned
    values = np.append(lengths**-2.0, least)
    rising = np.argsort(values)
    return values[rising], vectors[:, rising]
