"""Straight to a profile's limit, by Newton's method on the equations that define it.

There the other coefficients are at their best and the deviance equals the cut-off (Venzon and Moolgavkar, Applied
Statistics 37, 1988). The steps follow the signed root of the deviance, which is nearly straight.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.maxima import Maxima
from verosim.inference.profile.sides import Sides
from verosim.numerics.curvature import Curvature

_LONGEST_STEP = 6.0
"""In coordinates. Over a longer one the quadratic approximation cannot be trusted."""
_ROOT_TOLERANCE = 1e-3
"""Of the root deviance before the last step, which squares the error."""
_GAIN_TOLERANCE = {1: 1e-6, 2: 1e-5}
"""Of the other coefficients' decrement, by the order of the derivatives used."""
_LEAST_CURVATURE = 1e-6
_MANY_COEFFICIENTS = 12
_CHEAP_STEPS, _EXACT_STEPS = 15, 12


class DirectSolver:
    """Each cut-off starts from the limit of the one before."""

    def __init__(self, sides: Sides, applies: Flags) -> None:
        self.sides, self.applies = sides, applies
        # The last point reached on each profile: its coordinates, its target and its root deviance.
        self.point, self.position, self.root = sides.maxima.theta.copy(), sides.origin.copy(), np.zeros(len(applies))
        # The target's derivative by the root deviance, and the coordinates' by the target.
        self.rate = np.sqrt(sides.variance)
        self.tangent = sides.maxima.solve(sides.gradient) / sides.variance[:, None]
        self._last = np.zeros((3, *self.point.shape))
        """Where each side was last evaluated, and the gradients there of the log-likelihood and the target."""
        self._secants: list[Floats] = []
        """For each cheap step: every side's move and its change of gradient, scaled to a product of 1, or else 0."""

    def solve(self, wanted: Floats, slack: Floats) -> Floats:
        """The limit at each root deviance, or within `slack` of it. Where the method fails, `applies` becomes false."""
        advance = self.rate * (wanted - self.root)
        self.applies &= np.abs(self.tangent * advance[:, None]).max(axis=1, initial=0) < _LONGEST_STEP
        active = np.flatnonzero(self.applies)
        self.point[active] += self.tangent[active] * advance[active, None]
        self.position[active] += advance[active]
        active = active[np.abs(wanted - self.root)[active] > _ROOT_TOLERANCE * wanted[active]]
        self.root, self._secants, self._last[:] = wanted.copy(), [], np.nan
        # Where a Hessian is costly, cheap steps that update the maximum's own curvature beat a few exact ones.
        is_costly = self.point.shape[1] > _MANY_COEFFICIENTS or self.sides.model.geometry.has_costly_hessian
        is_left = np.isin(np.arange(len(wanted)), active)
        for order, steps in ((1, _CHEAP_STEPS * is_costly), (2, _EXACT_STEPS)):
            active = np.flatnonzero(is_left)
            for _ in range(steps):
                if len(active):
                    is_sound, is_done = self._step(active, wanted[active], slack[active], order)
                    is_left[active[is_done]], active = False, active[is_sound & ~is_done]
        self.applies &= ~is_left
        return self.position.copy()

    def _step(self, active: Integers, wanted: Floats, slack: Floats, order: int) -> tuple[Flags, Flags]:
        """Whether each could be taken, and whether it was the last."""
        sides, theta = self.sides, self.point[active]
        maxima = sides.maxima.take(active)
        at, goal = sides.objective(theta, active, order=order), sides.target(theta, active, order=order)
        sides.note_higher(active, theta, at.value)
        is_sound = np.isfinite(at.value + goal.value + at.gradient.sum(axis=1))
        is_sound &= np.vecdot(at.gradient, maxima.outward) >= 0
        multiplier = np.vecdot(at.gradient, self.tangent[active])[:, None]
        if order == 1:
            self._add_secant(active, np.stack([theta, at.gradient, goal.gradient]), multiplier)
            tangent, inner = (self._solved(active, maxima, each) for each in (goal.gradient, at.gradient))
        else:
            # Stiffening the target's own direction leaves a matrix that is definite if the others are at a maximum.
            stiff = goal.gradient * np.sqrt(10 / sides.variance[active])[:, None]
            hessian = at.hessian - multiplier[:, None] * goal.hessian - stiff[:, :, None] * stiff[:, None]
            hessian -= maxima.pinning
            is_sound &= np.isfinite(hessian.sum(axis=(1, 2)))
            curvature = Curvature.of(np.where(is_sound[:, None, None], hessian, 0))
            is_sound &= curvature.values[:, 0] > _LEAST_CURVATURE
            tangent, inner = curvature.solve(goal.gradient), curvature.solve(at.gradient)
        tangent /= np.vecdot(tangent, goal.gradient)[:, None]
        inner -= tangent * np.vecdot(inner, goal.gradient)[:, None]
        gain = np.vecdot(inner, at.gradient)
        root = np.sqrt(2 * (maxima.value - at.value) - gain)
        rate = -root / np.vecdot(at.gradient, tangent)
        wanted = np.where(np.abs(wanted - root) < slack, root, wanted)
        advance = rate * (wanted - root)
        step = inner + tangent * advance[:, None]
        is_sound &= (rate > 0) & (goal.value + advance > sides.origin[active])
        is_sound &= np.abs(step).max(axis=1) < _LONGEST_STEP
        moved = active[is_sound]
        self.point[moved], self.position[moved] = (theta + step)[is_sound], (goal.value + advance)[is_sound]
        self.tangent[moved], self.rate[moved], self.root[moved] = tangent[is_sound], rate[is_sound], wanted[is_sound]
        return is_sound, is_sound & (np.abs(wanted - root) < _ROOT_TOLERANCE) & (gain < _GAIN_TOLERANCE[order])

    def _add_secant(self, active: Integers, now: Floats, multiplier: Floats) -> None:
        (move, by_likelihood, by_target), self._last[:, active] = now - self._last[:, active], now
        change, secant = multiplier * by_target - by_likelihood, np.zeros((2, *self.point.shape))
        bend = np.vecdot(move, change)[:, None]
        secant[:, active] = np.where(bend > _LEAST_CURVATURE * _GAIN_TOLERANCE[1], [move, change] / np.sqrt(bend), 0)
        self._secants.append(secant)

    def _solved(self, active: Integers, maxima: Maxima, vectors: Floats) -> Floats:
        """By the two loops of limited-memory BFGS (Nocedal and Wright, Numerical Optimization, 2006, section 7.2)."""
        secants, amounts = [each[:, active] for each in self._secants], []
        for move, change in reversed(secants):
            amounts.append(np.vecdot(move, vectors)[:, None])
            vectors = vectors - amounts[-1] * change
        vectors = maxima.solve(vectors)
        for move, change in secants:
            vectors = vectors + (amounts.pop() - np.vecdot(change, vectors)[:, None]) * move
        return vectors
