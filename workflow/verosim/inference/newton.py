"""Newton's method on many problems at once, ending with what the gradient and the curvature say of each."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.likelihood import Evaluation
from verosim.inference.structure import Obstacles
from verosim.numerics.curvature import Curvature

Objective = Callable[[Floats, Integers, float], Evaluation]
"""Takes points, the number of each one's problem, and the strength of a barrier."""

CLEAR = Obstacles()
TOLERANCE = 1e-9
_ITERATIONS = 200
_FIRST_RADIUS = 4.0
_PATIENCE = 3
_LEAP = 5.0
_MOST_BUMPS = 8
_PROBES = np.array([-40.0, -10, -4, -1.5, 1.5, 4, 10, 40])
_BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8)


class End(IntEnum):
    PEAK = 0
    """No gradient, and curving down in every direction."""
    DRIFT = 1
    """The value has levelled off, but still rises towards infinity."""
    WALL = 2
    """Highest where a parameter touches the end of its range, or at a corner of an expression."""
    RIDGE = 3
    """Level along some direction."""
    STALLED = 4
    IMPOSSIBLE = 5
    """No finite value at the start."""


@dataclass
class Summit:
    theta: Floats
    value: Floats
    gradient: Floats
    hessian: Floats
    end: Integers
    remaining: Floats
    """Twice the gain that a further step promises."""
    drift: Floats
    """How far the point moved while it gained its last hundredth."""

    def take(self, index: Integers) -> "Summit":
        return Summit(*(getattr(self, each.name)[index] for each in fields(self)))

    def put(self, index: Integers, other: "Summit") -> None:
        for each in fields(self):
            getattr(self, each.name)[index] = getattr(other, each.name)

    def best_of(self, count: int) -> "Summit":
        """Where these are several tries at each of `count` problems, one whole round after another."""
        places = np.arange(count)
        best = self.take(places)
        for first in range(count, len(self.value), count):
            best.improve(places, self.take(places + first))
        return best

    def improve(self, index: Integers, other: "Summit") -> Flags:
        """Takes what is clearly higher, or as high and better understood."""
        gain = np.nan_to_num(other.value - self.value[index], nan=-np.inf)
        margin = 1e-6 + 1e-12 * np.abs(other.value)
        better: Flags = (gain > margin) | (
            (gain > -margin) & (other.end < self.end[index]) & (self.end[index] > End.WALL)
        )
        self.put(index[better], other.take(np.flatnonzero(better)))
        return better


def is_finite(at: Evaluation) -> Flags:
    return np.asarray(np.isfinite(at.value + at.gradient.sum(1) + at.hessian.sum((1, 2))))


def climb(
    objective: Objective,
    start: Floats,
    obstacles: Obstacles = CLEAR,
    tolerance: float = TOLERANCE,
    radius: Floats | float = _FIRST_RADIUS,
    iterations: int = _ITERATIONS,
) -> Summit:
    """The maximum nearest each start. Where a wall or a corner stops the steps, a fading barrier leads on."""
    first = _Ascent(objective, start, 0.0, tolerance, radius)
    summit = first.run(iterations, _MOST_BUMPS if obstacles.walls else iterations)
    is_walled = (first.bumps > _MOST_BUMPS // 2) & obstacles.walls
    if not len(stuck := np.flatnonzero((summit.end == End.STALLED) & (is_walled | obstacles.corners))):
        return summit
    theta = np.where(is_walled[:, None], start, summit.theta)[stuck]

    def of_stuck(at: Floats, which: Integers, strength: float) -> Evaluation:
        return objective(at, stuck[which], strength)

    for barrier in _BARRIERS:
        found = _Ascent(of_stuck, theta, barrier, barrier / 20, _FIRST_RADIUS).run(iterations, iterations)
        theta = found.theta
    free = _Ascent(of_stuck, theta, 0.0, tolerance, _FIRST_RADIUS)
    found.value = free.summit.value.copy()
    found.end = np.where(found.end == End.PEAK, End.WALL, found.end)
    # At a wall it is the barrier that holds the point; elsewhere it has merely shown the way.
    if len(loose := np.flatnonzero(np.abs(free.summit.gradient).max(axis=1) < 1e-5)):
        found.put(loose, free.run(iterations, _MOST_BUMPS).take(loose))
    summit.improve(stuck, found)
    return summit


def cross_plateaus(objective: Objective, summit: Summit, obstacles: Obstacles) -> None:
    """Looks along each level direction: one that falls off on one side only is a way to infinity."""
    ridges = np.flatnonzero(summit.end == End.RIDGE)
    if not len(ridges):
        return
    curvature = Curvature.of(summit.hessian[ridges])
    places, numbers = np.nonzero(curvature.values < 1e-6)
    which, ways = ridges[places], curvature.directions[places, :, numbers]
    ways /= np.abs(ways).max(axis=1, keepdims=True)
    points = summit.theta[which, None] + _PROBES[:, None] * ways[:, None]
    values = objective(points.reshape(-1, ways.shape[1]), np.repeat(which, len(_PROBES)), 0.0).value
    change = np.nan_to_num(values.reshape(len(which), len(_PROBES)) - summit.value[which, None], nan=-np.inf)
    for problem, along, changes in zip(which, points, change, strict=True):
        index = np.array([problem])
        if changes.max() > 1e-6:
            start = along[changes.argmax()][None]
            summit.improve(index, climb(lambda at, _, b, own=index: objective(at, own, b), start, obstacles))  # type: ignore[misc]
        elif summit.end[problem] == End.RIDGE and (changes[0] > -1e-6) != (changes[-1] > -1e-6):
            summit.theta[problem], summit.end[problem] = along[1 if changes[0] > -1e-6 else -2], End.DRIFT


class _Ascent:
    """Newton steps, with negative curvature turned over and each direction cut to a radius that adapts."""

    def __init__(
        self, objective: Objective, start: Floats, barrier: float, tolerance: float, radius: Floats | float
    ) -> None:
        count, size = start.shape
        self.objective, self.start, self.barrier, self.tolerance = objective, start, barrier, tolerance
        at = objective(start, np.arange(count), barrier)
        possible = is_finite(at)
        end = np.where(possible, End.STALLED if size else End.PEAK, End.IMPOSSIBLE)
        self.summit = Summit(
            start.copy(),
            np.where(possible, at.value, -np.inf),
            at.gradient,
            at.hessian,
            end,
            np.full(count, np.inf),
            0 * start,
        )
        self.radius, self.pace = np.zeros(count) + radius, np.ones(count)
        self.has_risen, self.milestone = np.zeros(count, bool), at.value
        # Steps with next to no gain in a row and in all, and steps that left the parameters' ranges.
        self.calm, self.level, self.bumps = np.zeros((3, count), int)

    def run(self, iterations: int, most_bumps: int) -> Summit:
        summit = self.summit
        active = np.flatnonzero(summit.end == End.STALLED)
        for _ in range(iterations):
            if not len(active):
                break
            curvature = Curvature.of(summit.hessian[active])
            step, remaining, is_cut = _step(curvature, self.summit.gradient[active], self.radius[active])
            if self.barrier:
                # Beside a wall only the whole step's direction is right, so it is shortened as one.
                step = curvature.solve(summit.gradient[active])
                step *= (self.pace[active] / np.maximum(np.abs(step).max(axis=1) / _FIRST_RADIUS, 1))[:, None]
            previous, summit.remaining[active] = summit.remaining[active], remaining
            is_over = self._finish(active, step, previous, is_cut, curvature.values[:, 0])
            self._pace_flat_directions(active, step, remaining / previous, curvature)
            if is_over.any():
                active, step, remaining, is_cut = (each[~is_over] for each in (active, step, remaining, is_cut))
                if not len(active):
                    break
            is_gain = self._move(active, step, remaining)
            if self.barrier:
                self.pace[active] = np.where(is_gain, np.minimum(8 * self.pace[active], 1), self.pace[active] / 5)
                active = active[self.pace[active] > 1e-9]
            elif is_cut.any() or not is_gain.all():
                radius = self.radius[active]
                shorter = np.minimum(np.abs(step).max(axis=1), radius) / 4
                self.radius[active] = radius = np.where(is_gain, radius * np.where(is_cut, 2, 1), shorter)
                active = active[((radius > 1e-10) | (self.level[active] > 0)) & (self.bumps[active] < most_bumps)]
        # Far along a ridge, rounding can end the climb just before the value has levelled off.
        is_far = np.abs(summit.drift).max(axis=1, initial=0) > 5
        summit.end[(summit.end == End.STALLED) & is_far & self.has_risen & (summit.remaining < 1e-5)] = End.DRIFT
        return summit

    def _finish(self, active: Integers, step: Floats, previous: Floats, is_cut: Flags, lowest: Floats) -> Flags:
        """Which searches are over. Near a peak the steps shrink with the gain; on the way to infinity they do not."""
        summit = self.summit
        remaining = summit.remaining[active]
        if self.barrier:
            summit.end[active[remaining < self.tolerance]] = End.PEAK
            return np.asarray(remaining < self.tolerance)
        is_level = remaining < 1e-8 + 1e-12 * np.abs(summit.value[active])
        if not (is_level | (remaining < self.tolerance)).any():
            return is_level
        self.level[active] += is_level
        # A gain that grows from step to step is a way back from infinity, however small it still is.
        is_calm = is_level & ((remaining < 1.5 * previous) | (remaining < 1e-14))
        self.calm[active] = calm = (self.calm[active] + 1) * is_calm
        is_short = (np.abs(step) < 1e-3 * (1 + np.abs(summit.theta[active] - self.start[active]))).all(axis=1) & ~is_cut
        is_sharp = is_short & (lowest > 0) & (remaining < np.minimum(self.tolerance, 1e-3 * lowest**2))
        is_over: Flags = is_sharp | (calm >= _PATIENCE) | (self.level[active] >= 6 * _PATIENCE)
        is_peak = is_sharp | (is_short & (lowest > np.where(remaining < 1e-20, 1e-12, 1e-6)))
        is_moving = (~is_short | (np.abs(summit.drift[active]).max(axis=1) > 1)) & self.has_risen[active]
        flat = np.where(lowest < -1e-5, End.STALLED, np.where(is_moving, End.DRIFT, End.RIDGE))
        summit.end[active[is_over]] = np.where(is_peak, End.PEAK, flat)[is_over]
        summit.theta[active[is_sharp]] += step[is_sharp]
        summit.value[active[is_sharp]] += remaining[is_sharp] / 2
        return is_over

    def _pace_flat_directions(self, active: Integers, step: Floats, ratio: Floats, curvature: Curvature) -> None:
        """On the way to infinity each step divides the gain by e, so several can be taken as one.

        A level direction along which the value has never risen is a ridge, where a step would follow only rounding.
        """
        if self.barrier or curvature.sizes.min() > 0.01:
            return
        spans = np.abs(curvature.directions).max(axis=1)
        is_flat = (curvature.sizes < 0.01 * spans**2) | (curvature.sizes < 1e-12)
        remaining, pace = self.summit.remaining[active], np.log(ratio) / self.pace[active]
        slopes = curvature.along(self.summit.gradient[active])
        amounts = slopes / curvature.sizes
        self.has_risen[active] |= (is_flat & (slopes * amounts > 1e-8)).any(axis=1)
        is_steady = (np.abs(pace + 1) < 0.15) & (remaining < 0.01) & (remaining > 1e-8)
        self.pace[active] = np.where(is_steady, _LEAP, 1)
        leaps = is_flat & is_steady[:, None] & (np.abs(amounts) * spans < self.radius[active, None])
        step += curvature.combine(amounts * leaps * (_LEAP - 1))
        if (is_idle := (remaining < 1e-8) & ~self.has_risen[active]).any():
            step[is_idle] = curvature.combine(amounts * ~(is_flat & (curvature.sizes < 1e-4)))[is_idle]

    def _move(self, active: Integers, step: Floats, remaining: Floats) -> Flags:
        summit = self.summit
        point, value = summit.theta[active] + step, summit.value[active]
        # Next to a maximum the gain is below the rounding of the value, and the gradient is the better guide.
        needed = value - np.where(remaining < 1e-4, 1e-9 + 1e-11 * np.abs(value), 0.0)
        trial = self.objective(point, active, self.barrier)
        is_inside = is_finite(trial)
        is_gain: Flags = is_inside & (trial.value > needed)
        if not is_gain.all():
            self.bumps[active] += ~is_inside
            # A straight step falls off a curved ridge. Climbing back across the ridge often keeps what it gained.
            fallen = np.flatnonzero(is_inside & ~is_gain & (step.shape[1] > 1))
            for _ in range(2):
                if not len(fallen):
                    break
                across = Curvature.of(trial.hessian[fallen]).without_flattest()
                point[fallen] += _step(across, trial.gradient[fallen], self.radius[active[fallen]])[0]
                again = self.objective(point[fallen], active[fallen], self.barrier)
                for whole, part in zip(trial, again, strict=True):
                    whole[fallen] = part
                is_gain[fallen] = is_finite(again) & (again.value > needed[fallen])
                fallen = fallen[is_finite(again) & ~is_gain[fallen]]
            active, point, trial = active[is_gain], point[is_gain], Evaluation(*(each[is_gain] for each in trial))
        is_new = trial.value > self.milestone[active] + 0.01
        self.milestone[active[is_new]] = trial.value[is_new]
        summit.drift[active] = (summit.drift[active] + point - summit.theta[active]) * ~is_new[:, None]
        summit.theta[active] = point
        summit.value[active], self.summit.gradient[active], summit.hessian[active] = trial
        return is_gain


def _step(curvature: Curvature, gradient: Floats, radius: Floats) -> tuple[Floats, Floats, Flags]:
    """The step, twice the gain that a whole one promises, and whether it was cut short."""
    slopes = curvature.along(gradient)
    amounts = slopes / curvature.sizes
    reach = radius[:, None] / np.abs(curvature.directions).max(axis=1)
    step = curvature.combine(np.minimum(np.maximum(amounts, -reach), reach))
    return step, np.vecdot(slopes, amounts), (np.abs(amounts) > reach).any(axis=1)
