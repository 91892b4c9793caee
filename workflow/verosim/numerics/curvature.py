"""Solving with a Hessian that may be singular, indefinite or badly scaled."""

from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats

_LEAST_CURVATURE = 1e-13


class Curvature(NamedTuple):
    """A negated Hessian as directions and their curvatures, rescaled so that no coordinate swamps the others."""

    values: Floats
    directions: Floats

    @staticmethod
    def of(hessian: Floats) -> "Curvature":
        scale = 1 / np.sqrt(np.abs(hessian.diagonal(axis1=1, axis2=2)) + 1)
        values, vectors = np.linalg.eigh(hessian * (-scale[:, :, None] * scale[:, None, :]))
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
