"""Newton's method on many problems at once, ending with what the gradient and the curvature say of each."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.likelihood import Evaluation

Objective = Callable[[Floats, Integers, float], Evaluation]
"""Takes points, the number of each one's problem, and the strength of a barrier."""

TOLERANCE = 1e-9
_ITERATIONS = 200
_FIRST_RADIUS = 4.0
_PATIENCE = 5
_LEAST_CURVATURE = 1e-13
_BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)


class End(IntEnum):
    PEAK = 0
    """No gradient, and curving down in every direction."""
    DRIFT = 1
    """The value has levelled off, but still rises towards infinity."""
    WALL = 2
    """Highest where a parameter touches the end of its range."""
    RIDGE = 3
    """Level along some direction."""
    STALLED = 4
    IMPOSSIBLE = 5
    """No finite value at the start."""


@dataclass
class Summit:
    theta: Floats
    value: Floats
    hessian: Floats
    end: Integers
    remaining: Floats
    """Twice the gain that a further step promises."""

    def take(self, index: Integers) -> "Summit":
        return Summit(*(getattr(self, each.name)[index] for each in fields(self)))

    def put(self, index: Integers, other: "Summit") -> None:
        for each in fields(self):
            getattr(self, each.name)[index] = getattr(other, each.name)

    def improve(self, index: Integers, other: "Summit") -> Flags:
        """Takes what is clearly higher, or as high and better understood."""
        gain = np.nan_to_num(other.value - self.value[index], nan=-np.inf)
        margin = 1e-6 + 1e-12 * np.abs(other.value)
        better: Flags = (gain > margin) | (
            (gain > -margin) & (other.end < self.end[index]) & (self.end[index] > End.WALL)
        )
        self.put(index[better], other.take(np.flatnonzero(better)))
        return better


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

    def along(self, vector: Floats) -> Floats:
        return np.asarray((vector[:, None, :] @ self.directions)[:, 0])

    def combine(self, amounts: Floats) -> Floats:
        return np.asarray((self.directions @ amounts[:, :, None])[:, :, 0])

    def solve(self, vector: Floats) -> Floats:
        return self.combine(self.along(vector) / self.sizes)

    def inverse(self) -> Floats:
        return np.asarray((self.directions / self.sizes[:, None, :]) @ self.directions.swapaxes(1, 2))


def is_finite(at: Evaluation) -> Flags:
    return np.isfinite(at.value + at.gradient.sum(1) + at.hessian.sum((1, 2)))


def climb(
    objective: Objective,
    start: Floats,
    has_walls: bool = False,
    tolerance: float = TOLERANCE,
    radius: Floats | float = _FIRST_RADIUS,
) -> Summit:
    """The maximum nearest each start. Where steps are stopped by a wall, a fading barrier leads along it."""
    summit = _ascend(objective, start, 0.0, tolerance, radius)
    if not has_walls or not len(stuck := np.flatnonzero(summit.end == End.STALLED)):
        return summit
    theta = start[stuck]
    for barrier in _BARRIERS:
        found = _ascend(lambda at, which, b: objective(at, stuck[which], b), theta, barrier, TOLERANCE, _FIRST_RADIUS)
        theta = found.theta
    free = objective(theta, stuck, 0.0)
    found.value = np.where(found.end == End.IMPOSSIBLE, -np.inf, free.value)
    # At a wall it is the barrier that holds the point; elsewhere it has merely shown the way.
    is_held = np.abs(free.gradient).max(axis=1) > 1e-5
    found.end = np.where((found.end <= End.DRIFT) & is_held, End.WALL, found.end)
    summit.improve(stuck, found)
    return summit


def _ascend(
    objective: Objective, start: Floats, barrier: float, tolerance: float, first_radius: Floats | float
) -> Summit:
    count, size = start.shape
    active = np.arange(count)
    value, gradient, hessian = at = objective(start, active, barrier)
    possible = is_finite(at)
    end = np.where(possible, End.STALLED if size else End.PEAK, End.IMPOSSIBLE)
    summit = Summit(start.copy(), np.where(possible, value, -np.inf), hessian, end, np.full(count, np.inf))
    theta, value = summit.theta, summit.value
    radius, calm, level = np.zeros(count) + first_radius, np.zeros(count, int), np.zeros(count, int)
    active = active[possible & (size > 0)]
    for _ in range(_ITERATIONS):
        if not len(active):
            break
        curvature = Curvature.of(hessian[active])
        slopes, lowest = curvature.along(gradient[active]), curvature.values[:, 0]
        amounts = slopes / curvature.sizes
        remaining = np.vecdot(slopes, amounts)
        reach = radius[active, None] / np.abs(curvature.directions).max(axis=1)
        is_cut = (np.abs(amounts) > reach).any(axis=1)
        step = curvature.combine(np.minimum(np.maximum(amounts, -reach), reach))

        previous, summit.remaining[active] = summit.remaining[active], remaining
        is_level = remaining < 1e-8 + 1e-12 * np.abs(value[active])
        if is_level.any() or (remaining < tolerance).any():
            level[active] += is_level
            # A gain that grows from step to step is a way back from infinity, however small it still is.
            calm[active] = np.where(
                is_level & ((remaining < 1.5 * previous) | (remaining < 1e-14)), calm[active] + 1, 0
            )
            is_short = (np.abs(step) < 1e-3 * (1 + np.abs(theta[active] - start[active]))).all(axis=1) & ~is_cut
            is_sharp = is_short & (lowest > 0) & (remaining < np.minimum(tolerance, 1e-3 * lowest**2))
            is_over = is_sharp | (calm[active] >= _PATIENCE) | (level[active] >= 6 * _PATIENCE)
            if is_over.any():
                is_peak = is_sharp | (is_short & (lowest > np.where(remaining < 1e-20, 1e-12, 1e-6)))
                is_moving = ~is_short & (remaining > 1e-17)
                flat = np.where(lowest < -1e-5, End.STALLED, np.where(is_moving, End.DRIFT, End.RIDGE))
                end[active[is_over]] = np.where(is_peak, End.PEAK, flat)[is_over]
                if not barrier:
                    theta[active[is_sharp]] += step[is_sharp]
                    value[active[is_sharp]] += remaining[is_sharp] / 2
                active, step, remaining, is_cut = (each[~is_over] for each in (active, step, remaining, is_cut))
                if not len(active):
                    break

        trial = objective(theta[active] + step, active, barrier)
        # Next to a maximum the gain is below the rounding of the value, and the gradient is the better guide.
        slack = np.where(remaining < 1e-4, 1e-7 + 1e-11 * np.abs(value[active]), 0.0)
        is_gain = is_finite(trial) & (trial.value > value[active] - slack)
        moved = active[is_gain]
        theta[moved] += step[is_gain]
        value[moved], gradient[moved], hessian[moved] = (each[is_gain] for each in trial)
        if is_cut.any() or not is_gain.all():
            shorter = np.minimum(np.abs(step).max(axis=1), radius[active]) / 4
            radius[active] = np.where(is_gain, radius[active] * np.where(is_cut, 2, 1), shorter)
            active = active[(radius[active] > 1e-12) | (level[active] > 0)]
    return summit
