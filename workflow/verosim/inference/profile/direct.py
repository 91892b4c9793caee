"""Straight to a profile's limit, by Newton's method on the equations that define it.

There the other coefficients are at their best and the deviance equals the cut-off (Venzon and Moolgavkar, Applied
Statistics 37, 1988). The steps follow the signed root of the deviance, which is nearly straight.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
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

    def solve(self, wanted: Floats) -> Floats:
        """The limit at each root deviance. Wherever the method fails, `applies` becomes false."""
        advance = self.rate * (wanted - self.root)
        self.applies &= np.abs(self.tangent * advance[:, None]).max(axis=1, initial=0) < _LONGEST_STEP
        active = np.flatnonzero(self.applies)
        self.point[active] += self.tangent[active] * advance[active, None]
        self.position[active] += advance[active]
        active = active[np.abs(wanted - self.root)[active] > _ROOT_TOLERANCE * wanted[active]]
        # Where a Hessian is costly, many cheap steps on the maximum's own curvature beat a few exact ones.
        is_costly = self.point.shape[1] > _MANY_COEFFICIENTS or self.sides.model.geometry.has_costly_hessian
        for order in [1] * _CHEAP_STEPS * is_costly + [2] * _EXACT_STEPS:
            if len(active):
                active = self._step(active, wanted[active], order)
        self.applies[active], self.root = False, wanted
        return self.position.copy()

    def _step(self, active: Integers, wanted: Floats, order: int) -> Integers:
        """Gives the sides that need another."""
        sides, theta = self.sides, self.point[active]
        maxima = sides.maxima.take(active)
        at, goal = sides.objective(theta, active, order=order), sides.target(theta, active, order=order)
        sides.note_higher(active, theta, at.value)
        is_sound = np.isfinite(at.value + goal.value + at.gradient.sum(axis=1))
        is_sound &= np.vecdot(at.gradient, maxima.outward) >= 0
        if order == 1:
            tangent, inner = maxima.solve(goal.gradient), maxima.solve(at.gradient)
        else:
            multiplier = np.vecdot(at.gradient, self.tangent[active])[:, None, None]
            # Stiffening the target's own direction leaves a matrix that is definite if the others are at a maximum.
            stiff = goal.gradient * np.sqrt(10 / sides.variance[active])[:, None]
            hessian = at.hessian - multiplier * goal.hessian - stiff[:, :, None] * stiff[:, None, :] - maxima.pinning
            is_sound &= np.isfinite(hessian.sum(axis=(1, 2)))
            curvature = Curvature.of(np.where(is_sound[:, None, None], hessian, 0))
            is_sound &= curvature.values[:, 0] > _LEAST_CURVATURE
            tangent, inner = curvature.solve(goal.gradient), curvature.solve(at.gradient)
        tangent /= np.vecdot(tangent, goal.gradient)[:, None]
        inner -= tangent * np.vecdot(inner, goal.gradient)[:, None]
        gain = np.vecdot(inner, at.gradient)
        root = np.sqrt(2 * (maxima.value - at.value) - gain)
        rate = -root / np.vecdot(at.gradient, tangent)
        advance = rate * (wanted - root)
        step = inner + tangent * advance[:, None]
        is_sound &= (rate > 0) & (goal.value + advance > sides.origin[active])
        is_sound &= np.abs(step).max(axis=1) < _LONGEST_STEP
        moved = active[is_sound]
        self.point[moved], self.position[moved] = (theta + step)[is_sound], (goal.value + advance)[is_sound]
        self.tangent[moved], self.rate[moved] = tangent[is_sound], rate[is_sound]
        is_done = is_sound & (np.abs(wanted - root) < _ROOT_TOLERANCE) & (gain < _GAIN_TOLERANCE[order])
        if order == 1:
            return np.asarray(active[~is_done])
        self.applies[active[~is_sound]] = False
        return np.asarray(active[is_sound & ~is_done])
