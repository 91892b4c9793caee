"""The most likely random effects given the data: Newton's method, with a line search in each component."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.mixed.piece import Piece
from verosim.models.mixed.precision import Precision
from verosim.numerics.jet import Jet
from verosim.numerics.small_matrices import congruent, times, transposed

_ITERATIONS = 60
_BACKTRACKS = 20
_QUADRATIC_REGION = 1e-6
"""Below this decrement every step gains, though rounding may hide it. One that fails to shrink it is the last."""


@dataclass(frozen=True)
class Mode:
    """At each of several points. The effects are standardised: u, not Λu."""

    effects: Floats
    linear: list[Floats]
    """The linear predictors there."""
    rows: Jet
    log_density: Floats
    """Of the data and the effects together, without the normal's constant, by point and component."""
    precision: Precision


class ModeSearch:
    """`linear` has the fixed part of each predictor, and `factor` is Λ with a last axis for the cells."""

    def __init__(self, piece: Piece, linear: list[Floats], factor: Floats, members: Integers, barrier: float) -> None:
        self.piece, self.linear, self.factor, self.members, self.barrier = piece, linear, factor, members, barrier
        self.sparsity = piece.sparsity

    def run(self, effects: Floats, tolerance: float) -> Mode:
        """From these effects, until no component's decrement is above the tolerance."""
        sparsity, points = self.sparsity, len(self.members)
        linear, rows, value = self._at(effects)
        if effects.any() and not (is_finite := np.isfinite(value)).all():
            linear, rows, value = self._at(effects := np.where(sparsity.at_places(is_finite), effects, 0.0))
        previous, is_stuck = np.full(value.shape, np.inf), ~np.isfinite(value)
        for _ in range(_ITERATIONS):
            gradient = self.to_effects(rows.first) - effects
            blocks = congruent(self.factor, self.piece.cell_curvature(rows, points))
            precision = Precision(sparsity, blocks)
            step = precision.solve(gradient)
            decrement = sparsity.by_component(step * gradient)
            if (decrement < 0).any():
                # Where the density is not concave, a diagonal that dominates the curvature still points uphill.
                dominant = np.eye(len(blocks))[:, :, None, None] * np.abs(blocks).sum(axis=1)
                step = np.where(sparsity.at_places(decrement < 0), Precision(sparsity, dominant).solve(gradient), step)
                decrement = sparsity.by_component(step * gradient)
            is_stuck |= (decrement < _QUADRATIC_REGION) & (decrement > previous / 4) | ~np.isfinite(decrement)
            if not (is_active := (decrement > tolerance) & ~is_stuck).any():
                break
            previous, start, least = decrement, effects, np.where(decrement < _QUADRATIC_REGION, -np.inf, value)
            step, length = np.where(sparsity.at_places(is_stuck), 0.0, step), np.ones(value.shape)
            for remaining in range(_BACKTRACKS, -1, -1):
                linear, rows, value = self._at(effects := start + step * sparsity.at_places(length))
                if not (has_failed := ~(value >= least) & is_active & (length > 0)).any():
                    break
                length[has_failed] *= 0.25 * (remaining > 1)
            is_stuck |= length == 0
        return Mode(effects, linear, rows, value, precision)

    def to_effects(self, slopes: dict[int, Floats]) -> Floats:
        """From each row's derivatives by the predictors to derivatives by the standardised effects."""
        by_cell = self.piece.cell_gradient(slopes, len(self.members))
        return self.sparsity.collect(times(transposed(self.factor), by_cell))

    def _at(self, effects: Floats) -> tuple[list[Floats], Jet, Floats]:
        linear = self.piece.shifted(self.linear, times(self.factor, self.sparsity.gather(effects)))
        rows = self.piece.terms(linear, self.members, barrier=self.barrier)
        return linear, rows, self.sparsity.rows_by_component(rows.value) - self.sparsity.by_component(effects**2) / 2
