"""The most likely random effects given the data: Newton's method, with a line search in each component."""

from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.mixed.expansion import Expansion
from verosim.models.mixed.piece import Piece
from verosim.models.mixed.precision import Precision
from verosim.models.rows import pick
from verosim.numerics.jet import Jet
from verosim.numerics.small_matrices import congruent, times, transposed

_ITERATIONS = 60
_SHORTEST_STEP = 0.25**19
_QUADRATIC_REGION = 1e-6
"""Below this decrement every step gains, though rounding may hide it. One that fails to shrink it is the last."""
_NEAR_MODE = 0.05
"""A decrement from which one step leaves about a hundredth of a standard deviation to go."""
_STRAGGLING, _MANY_VALUES = 0.5, 1000
"""So small a share of the points goes on alone, if all of them have more values than a call costs."""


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

    def run(self, effects: Floats, tolerance: float, iterations: int = _ITERATIONS) -> Mode:
        """From these effects, until no component's decrement is above the tolerance."""
        sparsity = self.sparsity
        linear, rows, value = self._at(effects)
        if effects.any() and not (is_finite := np.isfinite(value)).all():
            linear, rows, value = self._at(effects := np.where(sparsity.at_places(is_finite), effects, 0.0))
        previous, is_stuck = np.full(value.shape, np.inf), ~np.isfinite(value)
        for left in range(iterations, 0, -1):
            gradient = self.to_effects(rows.first) - effects
            blocks = self._blocks(rows)
            precision = Precision.of(sparsity, blocks)
            step = precision.solve(gradient)
            decrement = sparsity.by_component(step * gradient)
            if (decrement < 0).any():
                # Where the density is not concave, a diagonal that dominates the curvature still points uphill.
                dominant = np.eye(len(blocks))[:, :, None, None] * np.abs(blocks).sum(axis=1)
                step = np.where(
                    sparsity.at_places(decrement < 0), Precision.of(sparsity, dominant).solve(gradient), step
                )
                decrement = sparsity.by_component(step * gradient)
            is_stuck |= (decrement < _QUADRATIC_REGION) & (decrement > previous / 4) | ~np.isfinite(decrement)
            if not (is_active := (decrement > tolerance) & ~is_stuck).any():
                break
            if self._are_few(slow := np.flatnonzero(is_active.any(axis=1))):
                effects, is_stuck = effects.copy(), np.ones(value.shape, bool)
                effects[slow] = self._at_points(slow).run(effects[slow], tolerance, max(left - 1, 1)).effects
                linear, rows, value = self._at(effects)
                continue
            previous, start, least = decrement, effects, np.where(decrement < _QUADRATIC_REGION, -np.inf, value)
            step = np.where(sparsity.at_places(is_stuck), 0.0, step)
            length, (linear, rows, value) = self._backtracked(start, step, least, is_active, np.ones(value.shape))
            effects, is_stuck = start + step * sparsity.at_places(length), is_stuck | (length == 0)
        return Mode(effects, linear, rows, value, precision)

    def centre(self, effects: Floats) -> Mode:
        """Near enough to the mode to place nodes. The last step is not checked: rows and curvature are from before."""
        mode = self.run(effects, _NEAR_MODE)
        gradient = self.to_effects(mode.rows.first) - mode.effects
        step = mode.precision.solve(gradient)
        decrement = self.sparsity.by_component(step * gradient)
        effects = mode.effects + np.where(self.sparsity.at_places((decrement > 0) & (decrement <= _NEAR_MODE)), step, 0)
        return replace(mode, effects=effects, linear=self._linear(effects))

    def _backtracked(
        self, start: Floats, step: Floats, least: Floats, is_active: Flags, length: Floats
    ) -> tuple[Floats, tuple[list[Floats], Jet, Floats]]:
        """Each active component's share of the step that reaches its `least` value, or 0; and what is found there."""
        while True:
            found = self._at(start + step * self.sparsity.at_places(length))
            if not (has_failed := ~(found[2] >= least) & is_active & (length > 0)).any():
                return length, found
            length[has_failed] *= 0.25 * (length[has_failed] > _SHORTEST_STEP)
            if self._are_few(slow := np.flatnonzero(has_failed.any(axis=1))):
                own = (each[slow] for each in (start, step, least, is_active, length))
                length[slow] = self._at_points(slow)._backtracked(*own)[0]

    def _are_few(self, points: Integers) -> bool:
        return len(self.members) * self.piece.width > _MANY_VALUES and len(points) < _STRAGGLING * len(self.members)

    def _at_points(self, kept: Integers) -> "ModeSearch":
        linear = [pick(each, kept, slice(None)) for each in self.linear]
        return ModeSearch(self.piece, linear, self.factor[:, :, kept], self.members[kept], self.barrier)

    def expansion(self, mode: Mode, units: Floats, order: int) -> Expansion:
        """`units` are the predictors'."""

        def moved(changes: dict[int, float]) -> Jet:
            linear = [each + changes[n] if n in changes else each for n, each in enumerate(mode.linear)]
            return self.piece.terms(linear, self.members, barrier=self.barrier)

        return Expansion.of(mode.rows, moved, {number: units[number] for number in self.piece.predictors}, order)

    def beside(self, known: "ModeSearch", mode: Mode, expansion: Expansion) -> tuple[Mode, Expansion]:
        """Where these points are rounds of tiny moves from those of a known mode: that mode, continued to first order.

        The error is the square of the move, which a forward difference has anyway. The density is not computed.
        """
        rounds, sparsity = len(self.members) // len(known.members), self.sparsity

        def by_round(values: Floats) -> Floats:
            return values.reshape(*values.shape[:-2], rounds, len(known.members), -1)

        def moves(linear: list[Floats]) -> list[Floats]:
            return [by_round(new) - old for new, old in zip(linear, mode.linear, strict=True)]

        effects = np.tile(mode.effects, (rounds, 1))
        slopes = self.piece.cell_gradient(mode.rows.first, len(known.members))[:, None]
        moved = self.piece.cell_gradient(expansion.slopes_after(moves(self._linear(effects))), len(effects))
        # No product of two changes: however small, it is not small for effects that only their prior holds.
        change = times(transposed(known.factor)[:, :, None], by_round(moved) - slopes)
        change += times(transposed(by_round(self.factor) - known.factor[:, :, None]), slopes)
        effects += mode.precision.solve(sparsity.collect(change)).reshape(effects.shape)
        continued = expansion.after(moves(linear := self._linear(effects)))
        precision = Precision.of(sparsity, self._blocks(continued.rows))
        return Mode(effects, linear, continued.rows, np.full((1, 1), np.nan), precision), continued

    def to_effects(self, slopes: dict[int, Floats]) -> Floats:
        """From each row's derivatives by the predictors to derivatives by the standardised effects."""
        by_cell = self.piece.cell_gradient(slopes, len(self.members))
        return self.sparsity.collect(times(transposed(self.factor), by_cell))

    def _blocks(self, rows: Jet) -> Floats:
        return congruent(self.factor, self.piece.cell_curvature(rows, len(self.members)))

    def _linear(self, effects: Floats) -> list[Floats]:
        return self.piece.shifted(self.linear, times(self.factor, self.sparsity.gather(effects)))

    def _at(self, effects: Floats) -> tuple[list[Floats], Jet, Floats]:
        linear = self._linear(effects)
        rows = self.piece.terms(linear, self.members, barrier=self.barrier)
        return linear, rows, self.sparsity.rows_by_component(rows.value) - self.sparsity.by_component(effects**2) / 2
