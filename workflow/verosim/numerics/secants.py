"""Hessians for searches where each costs several gradients: a known one nearby, updated by the change of the gradient.

The update is BFGS (Nocedal and Wright, Numerical Optimization, 2006, section 6.1).
"""

from typing import Any, NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.numerics.curvature import Curvature
from verosim.numerics.newton import climb
from verosim.numerics.objective import Evaluation, Objective, Obstacles
from verosim.numerics.optimum import Ending, Optimum

_REACH = 1.0
"""In coordinates, from where a Hessian was last worked out. Along an asymptote it shrinks several times over this."""
_MOST_CHANGE = 2.0
"""Of the curvature along a step, as a factor. If it changes more, so will that across it."""
_NO_STEP, _NO_GAIN = 1e-4, 1e-10
"""Over a step that is shorter and gains less, the change of the gradient may be rounding."""
_SAME_POINT = 1e-11
_LEVEL = 10
"""Where a search along an asymptote stops, the curvature is less than so many times its tolerance."""
_MOST_POINTS, _MOST_CELLS = 2_000, 4_000_000


class _Known(NamedTuple):
    theta: Floats
    at: Evaluation
    anchor: Floats
    """Where its Hessian was worked out."""


class Secants:
    """An `Objective` with the same values and gradients. A point that is asked for again costs nothing."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self._known: dict[int, tuple[list[_Known], Floats]] = {}
        """By function, with their points side by side."""

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        if order < 2 or barrier or not len(theta):
            return self.objective(theta, which, order=order, barrier=barrier)
        found = [self._at(theta[[number]], which[[number]]) for number in range(len(theta))]
        return Evaluation(*map(np.concatenate, zip(*found, strict=True)))

    def _at(self, theta: Floats, which: Integers) -> Evaluation:
        known, points = self._known.get(which[0], ([], theta[:0]))
        near: _Known | None = known[((points - theta) ** 2).sum(axis=1).argmin()] if known else None
        if near and np.abs(near.theta - theta).max() < _SAME_POINT:
            return near.at
        updated = self._updated(near, theta, which) if near else None
        new = updated or _Known(theta, self.objective(theta, which), theta)
        if new.at.is_finite[0]:
            kept = slice(-min(_MOST_POINTS, 1 + _MOST_CELLS // (theta.size**2 * (len(self._known) + 1))), None)
            self._known[which[0]] = [*known, new][kept], np.vstack([points, theta])[kept]
        return new.at

    def _updated(self, near: _Known, theta: Floats, which: Integers) -> _Known | None:
        if not np.abs(theta - near.anchor).max() < _REACH:
            return None
        at = self.objective(theta, which, order=1)._replace(hessian=near.at.hessian)
        step, change = (theta - near.theta)[0], (at.gradient - near.at.gradient)[0]
        expected = at.hessian[0] @ step
        if (np.abs(step).max() < _NO_STEP and abs(step @ expected) < _NO_GAIN) or not at.is_finite[0]:
            return _Known(theta, at, near.anchor)
        if not -_MOST_CHANGE * (step @ expected) > -(step @ change) > -(step @ expected) / _MOST_CHANGE:
            return None
        hessian = (
            at.hessian + np.outer(change, change) / (step @ change) - np.outer(expected, expected) / (step @ expected)
        )
        return _Known(theta, at._replace(hessian=hessian), near.anchor)


def climb_roughly(
    objective: Objective, start: Floats, obstacles: Obstacles, tolerance: float, **options: Any
) -> Optimum:
    """As `climb`, but an asymptote is known by its curvature, and is followed only while that gains anything."""
    found = climb(objective, start, obstacles, tolerance, value_only=True, **options)
    ended = np.flatnonzero(found.ending == Ending.PEAK)
    curvature = Curvature.of(found.hessian[ended])
    is_level = curvature.values.min(axis=1, initial=np.inf) < _LEVEL * tolerance
    found.ending[ended[is_level]] = Ending.ASYMPTOTE
    found.theta[ended[~is_level]] += curvature.solve(found.gradient[ended])[~is_level]
    return found
