"""Von Mises: f(y) = exp(kappa × cos(y - direction)) / (2π I₀(kappa)), in radians. At kappa = 0 it is uniform."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.polynomial import legendre, polynomial
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Parameter, Prepared, Size
from verosim.families.circular import DIRECTION, Circular, resultant
from verosim.families.support import TURN, wrapped
from verosim.numerics.jet import Jet

_LARGE_KAPPA = 1e3
"""Past it, 1 - I₁ / I₀ cancels, and its asymptotic series (from DLMF 10.40.1) is the more exact."""
_SERIES = np.array([1 / 2, 1 / 8, 1 / 8, 25 / 128])
"""kappa × (1 - I₁ / I₀), in powers of 1 / kappa."""
_LOG_DROP = 32.0
"""An arc is integrated until the log-density has fallen by so much; the rest is under 1e-13 of it."""
_NODES, _WEIGHTS = legendre.leggauss(24)


class VonMises(Circular):
    name = "vonmises"
    parameters = (DIRECTION, Parameter("kappa", "log"))
    cures: ClassVar = {"shape": ("wrappedcauchy",)}

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        kappa, angle = np.exp(eta[1]), data[0] - eta[0]
        fit = -2 * kappa * np.sin(angle / 2) ** 2
        value = fit - np.log(TURN * special.i0e(kappa))
        if not derivatives:
            return Jet(value)
        by_direction, (expected, variance) = kappa * np.sin(angle), _moments_of_fit(kappa)
        second = {(0, 0): -fit - kappa, (0, 1): by_direction, (1, 1): fit - expected - variance}
        return Jet(value, {0: by_direction, 1: fit - expected}, second)

    def log_beyond(self, distance: Floats, eta: Eta) -> Floats:
        """By Gauss-Legendre quadrature."""
        kappa, height = np.exp(eta[1]), np.sin(distance / 2) ** 2
        end = 2 * np.arcsin(np.sqrt(np.minimum(height + _LOG_DROP / (2 * kappa), 1)))
        half = np.maximum(end - distance, 0) / 2
        total = sum(
            weight * np.exp(2 * kappa * (height - np.sin((distance + half * (1 + node)) / 2) ** 2))
            for node, weight in zip(_NODES, _WEIGHTS, strict=True)
        )
        return np.asarray(np.log(half * total / (TURN * special.i0e(kappa))) - 2 * kappa * height)

    def tail_cost(self, trials: float) -> float:
        return 5.0

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        kappa = np.exp(eta[1])
        return eta[0], 1 - special.i1e(kappa) / special.i0e(kappa)

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return wrapped(eta[0] + rng.vonmises(0.0, np.exp(eta[1]), size))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """The approximate solution of I₁ / I₀ = length, by Banerjee and others (2005)."""
        direction, length = resultant(y, weights)
        return [(direction, np.log(length * (2 - length**2) / (1 - length**2)))]

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [1 / np.sqrt(16 + np.exp(eta[1])), 1.0]


def _moments_of_fit(kappa: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of kappa × (cos(Y - direction) - 1)."""
    cosine, is_large = special.i1e(kappa) / special.i0e(kappa), kappa > _LARGE_KAPPA
    inverse = 1 / np.maximum(kappa, _LARGE_KAPPA)
    mean = np.where(is_large, -polynomial.polyval(inverse, _SERIES), kappa * (cosine - 1))
    direct = kappa * (kappa * (1 - cosine**2) - cosine)
    return mean, np.where(is_large, polynomial.polyval(inverse, _SERIES * [1, 2, 3, 4]), direct)
