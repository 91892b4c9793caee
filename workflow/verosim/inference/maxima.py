"""A maximum as profiles and standard errors see it: its curvature, and the directions in which it is a boundary."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.interface import Model
from verosim.numerics.curvature import Curvature
from verosim.numerics.optimum import Ending, Optimum
from verosim.policy import Policy

UNLIMITED_VARIANCE = 1e3
"""In coordinates, whose unit is a noticeable change. A larger variance beside a boundary is an infinite one."""
_FLAT_CURVATURE = 1e-6
_NEGLIGIBLE_SHARE = 1e-3
_ESTIMABLE = 1e-7
"""The share of a gradient that may lie along aliased coordinates, as rounding."""


def leans_on(gradient: Floats, aliased: Flags) -> Flags:
    """By row: whether a target moves with any of these coordinates."""
    size = np.abs(gradient)
    return np.asarray((size * aliased).max(axis=1, initial=0) > _ESTIMABLE * size.max(axis=1, initial=0))


@dataclass(frozen=True)
class Maxima:
    """One entry a member. After `take`, all entries of a lone member share its matrices."""

    theta: Floats
    value: Floats
    ending: Integers
    start: Floats
    """A point well inside the parameter space."""
    drift: Floats
    """The last stretch of the way to infinity; zero for a point that is not on its way."""
    is_regular: Flags
    """A peak, or a separation: rows that are fitted perfectly stay so whatever the other coefficients do."""
    outward: Floats
    """The direction in which any other boundary lies. It stays one for as long as the likelihood rises that way."""
    covariance: Floats
    pinning: Floats
    """Curvature that holds a boundary's directions still."""
    pinned_covariance: Floats
    kept_signs: Floats
    """See `Peaks`."""
    kept_orders: Integers
    """See `EqualPeaks.kept_orders`."""
    aliased: Flags
    is_provisional: Flags
    """Whether a profile that finds a higher point should raise `HigherPointError` at once."""
    policy: Policy = field(default_factory=Policy)
    """How far their profiles go."""

    @staticmethod
    def of(model: Model, optimum: Optimum, members: Integers, kept_signs: Floats) -> "Maxima":
        hessian = np.where(np.isfinite(optimum.hessian), optimum.hessian, 0)
        curvature, is_asymptote = Curvature.of(hessian), optimum.ending == Ending.ASYMPTOTE
        covariance = pinned = curvature.inverse()
        pinning, is_separated = np.zeros(hessian.shape), np.zeros(len(members), bool)
        drift = optimum.drift * is_asymptote[:, None]
        outward = np.where(np.abs(drift) > 1, drift, 0)
        if is_asymptote.any() and (separable := model.geometry.separable):
            outward[:, separable] = 0
            flat = curvature.directions / np.linalg.norm(curvature.directions, axis=1, keepdims=True)
            flat = flat * (curvature.sizes < _FLAT_CURVATURE)[:, None, :] * is_asymptote[:, None, None]
            elsewhere = np.abs(np.delete(flat, separable, axis=1)).max(axis=(1, 2), initial=0)
            is_separated = is_asymptote & (elsewhere < _NEGLIGIBLE_SHARE)
            is_separated &= ~outward[:, list(model.geometry.obstacles.steepening)].any(axis=1)
            pinning = flat @ flat.swapaxes(1, 2)
            pinned = Curvature.of(hessian - pinning).inverse()
        return Maxima(
            optimum.theta.copy(),
            optimum.value.copy(),
            optimum.ending.copy(),
            model.starts[0][members],
            drift,
            (optimum.ending == Ending.PEAK) | is_separated,
            outward,
            covariance,
            pinning,
            pinned,
            kept_signs.copy(),
            np.zeros((len(members), 0, 2), np.intp),
            np.broadcast_to(model.coefficients.aliased, model.starts[0].shape)[members],
            np.zeros(len(members), bool),
        )

    @property
    def is_peak(self) -> Flags:
        return np.asarray(self.ending == Ending.PEAK)

    def take(self, index: Integers) -> "Maxima":
        *arrays, policy = vars(self).values()
        taken: list[Any] = [each if each.ndim == 3 and len(each) == 1 else each[index] for each in arrays]
        return Maxima(*[*taken, policy])

    def solve(self, vectors: Floats) -> Floats:
        return _times(self.pinned_covariance, vectors)

    def spread(self, gradient: Floats) -> tuple[Floats, Flags]:
        """A target's variance, and whether it runs off to infinity with the maximum."""
        variance = np.vecdot(gradient, _times(self.covariance, gradient))
        size = np.vecdot(gradient, gradient)
        is_moving = np.vecdot(gradient, self.drift) ** 2 > 2 * size
        return variance, ~self.is_peak & ((variance > UNLIMITED_VARIANCE * size) | is_moving)

    def is_inestimable(self, gradient: Floats) -> Flags:
        """Whether a target depends on what no row bears on, as the mean of an empty cell does."""
        return leans_on(gradient, self.aliased)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(vectors @ matrices[0] if len(matrices) == 1 else (matrices @ vectors[:, :, None])[:, :, 0])
