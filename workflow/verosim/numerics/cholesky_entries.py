"""Searches in which a singular covariance lies at a finite point.

Where the diagonal of a Cholesky factor is searched as logarithms, a variance of 0 or a correlation of ±1 is an
asymptote, and each Newton step only divides the gap by e. With the entries themselves it is an ordinary peak (as in
lme4: Bates, Mächler, Bolker and Walker, Journal of Statistical Software 67, 2015). No bound is needed, since a column
of the factor and its negation give the same covariance. An entry is a scale times sinh φ, so that large ones
stay logarithmic.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics.objective import Evaluation, Objective, Target
from verosim.numerics.optimum import Ending, Optimum

_SCALE = 0.2
"""An entry that is small but noticeable."""
_DEEPEST = 50
"""By then the coordinates are logarithms again."""
_FLOOR = 1e-5
"""Of the scale. It rounds off |sinh φ|, since derivatives by the logarithm of a smaller entry are only rounding."""
_LEAST_START = 0.05
"""Of the scale. At 0 there is no slope, even where the entry should rise."""
_VANISHED = 1e-3
"""Of the scale. A search that has converged knows φ no better."""


@dataclass(frozen=True)
class CholeskyFactor:
    """`Folds` for a covariance."""

    pivots: Integers
    """For each coordinate, the one that is the logarithm of its column's diagonal entry; -1 outside the factor."""

    def unfolding(self, start: Floats, held: Target | None, depths: Floats | float) -> "Entries":
        return Entries(self.pivots, np.full(len(start), _SCALE) * np.exp(-np.minimum(depths, _DEEPEST)))


@dataclass(frozen=True)
class Entries:
    """An `Unfolding` of a Cholesky factor."""

    pivots: Integers
    scales: Floats
    """By search."""
    bends_target: bool = True

    @cached_property
    def _is_log(self) -> Flags:
        return np.asarray(self.pivots == np.arange(len(self.pivots)))

    def start(self, theta: Floats) -> Floats:
        return np.where(self._is_log, np.arcsinh(np.maximum(np.exp(theta) / self.scales[:, None], _LEAST_START)), theta)

    def objective(self, folded: Objective | Target) -> Objective:
        def evaluate(theta: Floats, which: Integers, **options: Any) -> Evaluation:
            point, slopes, bends = self._folded(theta, which)
            value, gradient, hessian = folded(point, which, **options)
            if options.get("order", 2) > 1:
                hessian = hessian * slopes[:, :, None] * slopes[:, None] + _diagonal(gradient * bends)
            return Evaluation(value, gradient * slopes, hessian)

        return evaluate

    def optimum(self, found: Optimum) -> Optimum:
        """In the original coordinates, where a peak at which an entry has vanished is an asymptote."""
        is_gone = self._is_log & (np.abs(found.theta) < _VANISHED) & (found.ending == Ending.PEAK)[:, None]
        every = np.arange(len(is_gone))
        # The point itself must not move: however small, an entry decides its correlations.
        theta = self._folded(found.theta, every)[0]
        slopes = self._folded(np.where(is_gone, np.copysign(_FLOOR, found.theta), found.theta), every)[1]
        return replace(
            found,
            theta=theta,
            gradient=found.gradient / slopes,
            hessian=found.hessian / (slopes[:, :, None] * slopes[:, None]),
            ending=np.where(is_gone.any(axis=1), Ending.ASYMPTOTE, found.ending),
            drift=np.where(self._is_log, is_gone * np.log(_FLOOR), found.drift * np.sign(slopes)),
        )

    def _folded(self, phi: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        """The original coordinates, and the first and second derivative of each by its own φ."""
        is_log, signs = self._is_log, np.where(self.pivots >= 0, np.copysign(1, phi[:, self.pivots]), 1)
        theta, slopes, bends, own = phi * signs, signs, np.zeros(phi.shape), phi[:, is_log]
        square = np.sinh(own) ** 2 + _FLOOR**2
        theta[:, is_log] = np.log(square) / 2 + np.log(self.scales[which, None])
        slopes[:, is_log] = np.sinh(2 * own) / (2 * square)
        bends[:, is_log] = np.cosh(2 * own) / square - 2 * slopes[:, is_log] ** 2
        return theta, slopes, bends


def _diagonal(entries: Floats) -> Floats:
    return np.asarray(entries[:, :, None] * np.eye(entries.shape[1]))
