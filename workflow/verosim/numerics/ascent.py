"""Newton's iteration on many functions at once.

A modified Newton method (Nocedal and Wright, Numerical Optimization, 2006, section 3.4): the Hessian's eigenvalues are
replaced by their sizes, and the step along each eigenvector is cut to a trust radius. It also recognises an asymptote,
where a function such as -exp(-x) rises for ever: there the gain shrinks but the steps do not.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics.curvature import Curvature
from verosim.numerics.objective import Evaluation, Objective, Target, retracted
from verosim.numerics.optimum import Ending, Optimum
from verosim.numerics.walls import best_shares

FIRST_RADIUS = 4.0
"""Coordinates are scaled so that a change of 1 is noticeable. A few of those are safe to try at once."""
_LEAST_RADIUS = 1e-10
_LEVEL_GAIN = 1e-8
"""A decrement below this is no gain: it is near the rounding of a sum over many rows."""
_NO_GAIN = 1e-14
"""Below this no step leads anywhere, whatever curvature a Hessian of differences shows."""
_NEAR_GAIN = 1e-4
"""Below this decrement the gradient is a better guide than the value, whose change may be lost in rounding."""
_MILESTONE = 0.01
"""The gain over which `drift` is measured."""
_SHORT_STEP = 1e-3
"""As a share of the distance travelled: a step no longer than this is not on its way to infinity."""
_PEAK_CURVATURE = 1e-6
"""Of the rescaled Hessian. Less may be rounding, unless the gradient has vanished altogether."""
_UPWARD_CURVATURE = 1e-5
"""More than this, the wrong way, is a saddle and not rounding."""
_FLAT_CURVATURE = 0.01
_QUICK_SHRINKAGE = 4.0
"""While each step divides the decrement by more, it is not the noise that is left, however great that may be."""
_PATIENCE = 3
"""Level steps in a row that end a search."""
_EXTRAPOLATION = 5.0
"""Steps taken as one along an asymptote."""
_PROMISE = 1.5
"""A step gains about half of what its slope promises. A promise of fewer times what is lacking is not worth a try."""
_ROUGH = 1e-6
"""More noise than this is a quadrature's, which can be far greater away from the maximum."""
_MOST_CONTRADICTIONS = 2
"""Steps in a row that lose, though the slopes at both ends rise. The function is then too rough for any to gain."""
_STEEP_FROM, _STEEP_STEP = 2.0, 0.4
"""So far out, a longer step that steepens a wall loses sight of it, and finding it again takes dozens."""
_SHEER = 9.0
"""Further out, the walls' curvature swamps that along their ridge, so rounding can make it look like a peak."""


class Ascent:
    def __init__(
        self,
        objective: Objective,
        start: Floats,
        tolerance: float,
        trust_radius: Floats | float = FIRST_RADIUS,
        barrier: float = 0.0,
        noise: float = 0.0,
        value_only: bool = False,
        held: Target | None = None,
        steepening: tuple[int, ...] = (),
    ) -> None:
        """If `value_only`, a search ends as a PEAK once it has next to nothing to gain, on an asymptote too.

        `held` is the target that the objective penalises, if it does. `steepening` is as in `Obstacles`.
        """
        count, size = start.shape
        self.objective, self.start, self.tolerance = objective, start, tolerance
        self.barrier, self.noise, self.value_only, self.held = barrier, noise, value_only, held
        self.steepening = steepening
        at = objective(start, np.arange(count), barrier=barrier)
        value = np.where(at.is_finite, at.value, -np.inf)
        ending = np.where(at.is_finite, Ending.STALLED if size else Ending.PEAK, Ending.IMPOSSIBLE)
        self.optimum = Optimum(start.copy(), value, at.gradient, at.hessian, ending, np.full(count, np.inf), 0 * start)
        self.trust_radius = np.zeros(count) + trust_radius
        self.step_factor = np.ones(count)
        self.milestone = at.value
        self.has_risen = np.zeros(count, bool)
        """Whether a flat direction has ever given a gain, which tells an asymptote from a ridge."""
        self.level_in_a_row, self.level_in_all, self.infeasible_steps, self.contradictions = np.zeros((4, count), int)

    def run(self, iterations: int, most_infeasible: int) -> Optimum:
        optimum = self.optimum
        active = np.flatnonzero(optimum.ending == Ending.STALLED)
        for _ in range(iterations):
            if not len(active):
                break
            curvature = Curvature.of(optimum.hessian[active])
            step, decrement, is_cut = _step(curvature, optimum.gradient[active], self.trust_radius[active])
            previous, optimum.decrement[active] = optimum.decrement[active], decrement
            if self.barrier:
                active = self._barrier_step(active, curvature)
                continue
            is_over = self._finish(active, previous, curvature)
            if self.value_only:
                is_reached = self._has_value(active, previous, curvature)
                optimum.ending[active[is_reached]], is_over = Ending.PEAK, is_over | is_reached
            self._adjust_flat_directions(active, step, decrement / previous, curvature)
            if is_over.any():
                active, step, is_cut = (each[~is_over] for each in (active, step, is_cut))
                if not len(active):
                    break
            for place in self.steepening:
                here = optimum.theta[active, place]
                room = np.maximum(np.abs(here), _STEEP_FROM) + _STEEP_STEP - here * np.sign(step[:, place])
                step /= np.maximum(np.abs(step[:, place]) / room, 1)[:, None]
            is_gain = self._move(active, step)
            if is_cut.any() or not is_gain.all():
                radius = self.trust_radius[active]
                shorter = np.minimum(np.abs(step).max(axis=1), radius) / 4
                self.trust_radius[active] = radius = np.where(is_gain, radius * np.where(is_cut, 2, 1), shorter)
                # Shorter steps than the noise allows would be judged by it alone.
                can_move = (radius > max(_LEAST_RADIUS, self.noise)) | (self.level_in_all[active] > 0)
                can_move &= self.contradictions[active] < _MOST_CONTRADICTIONS
                active = active[can_move & (self.infeasible_steps[active] < most_infeasible)]
        # Far along a ridge, rounding can end the search just before the value has levelled off.
        is_far = np.abs(optimum.drift).max(axis=1, initial=0) > 5
        is_nearly_level = (optimum.ending == Ending.STALLED) & (optimum.decrement < _NEAR_GAIN / 10)
        optimum.ending[(self.contradictions >= _MOST_CONTRADICTIONS) & (self.noise > _ROUGH)] = Ending.ROUGH
        optimum.ending[is_nearly_level & is_far & self.has_risen] = Ending.ASYMPTOTE
        is_sheer = (np.abs(optimum.theta[:, list(self.steepening)]) > _SHEER).any(axis=1)
        optimum.ending[is_sheer & (optimum.ending == Ending.PEAK) & (not self.value_only)] = Ending.ASYMPTOTE
        return optimum

    def _barrier_step(self, active: Integers, curvature: Curvature) -> Integers:
        """Beside a constraint only the whole step's direction is right, so it is shortened as one."""
        optimum = self.optimum
        step = curvature.solve(optimum.gradient[active])
        step *= (self.step_factor[active] / np.maximum(np.abs(step).max(axis=1) / FIRST_RADIUS, 1))[:, None]
        is_over = optimum.decrement[active] < self.tolerance
        optimum.ending[active[is_over]] = Ending.PEAK
        if not len(active := active[~is_over]):
            return active
        is_gain, factor = self._move(active, step[~is_over]), self.step_factor[active]
        self.step_factor[active] = factor = np.where(is_gain, np.minimum(8 * factor, 1), factor / 5)
        return np.asarray(active[factor > 10 * _LEAST_RADIUS])

    def _has_value(self, active: Integers, previous: Floats, curvature: Curvature) -> Flags:
        """On a way back from infinity the function bends upwards, however little. Noise hides that."""
        decrement = self.optimum.decrement[active]
        tolerance = self.tolerance + self.noise * (decrement > previous / _QUICK_SHRINKAGE)
        is_concave = curvature.values[:, 0] > -(_UPWARD_CURVATURE if self.noise else _PEAK_CURVATURE**2)
        return np.asarray((decrement < tolerance) & is_concave | (decrement < _NO_GAIN))

    def _finish(self, active: Integers, previous: Floats, curvature: Curvature) -> Flags:
        """Which searches are over, given the previous decrement."""
        optimum = self.optimum
        decrement = optimum.decrement[active]
        is_level = decrement < _LEVEL_GAIN + 1e-12 * np.abs(optimum.value[active])
        if not (is_level | (decrement < self.tolerance)).any():
            return is_level
        self.level_in_all[active] += is_level
        # A gain that grows from step to step is a way back from infinity, however small it still is.
        is_settling = is_level & ((decrement < 1.5 * previous) | (decrement < _NO_GAIN))
        self.level_in_a_row[active] = in_a_row = (self.level_in_a_row[active] + 1) * is_settling
        # The whole step: a trust radius that rounding has shrunk says nothing of the function.
        step, least = curvature.solve(optimum.gradient[active]), curvature.values[:, 0]
        travelled = np.abs(optimum.theta[active] - self.start[active])
        is_short = (np.abs(step) < _SHORT_STEP * (1 + travelled)).all(axis=1)
        if self.noise:
            # A Hessian made of differences shows a little curvature along any ridge.
            least = np.where(np.abs(least) < _PEAK_CURVATURE, 0, least)
        is_converged = is_short & (least > 0) & (decrement < np.minimum(self.tolerance, 1e-3 * least**2))
        is_over: Flags = is_converged | (in_a_row >= _PATIENCE) | (self.level_in_all[active] >= 6 * _PATIENCE)
        is_peak = is_converged | (is_short & (least > np.where(decrement < 1e-20, _PEAK_CURVATURE**2, _PEAK_CURVATURE)))
        is_moving = (~is_short | (np.abs(optimum.drift[active]).max(axis=1) > 1)) & self.has_risen[active]
        ending = np.where(is_moving, Ending.ASYMPTOTE, Ending.FLAT)
        ending[least < -_UPWARD_CURVATURE] = Ending.STALLED
        ending[is_peak] = Ending.PEAK
        optimum.ending[active[is_over]] = ending[is_over]
        # The last step is free, and squares the error.
        optimum.theta[active[is_converged]] += step[is_converged]
        optimum.value[active[is_converged]] += decrement[is_converged] / 2
        return is_over

    def _adjust_flat_directions(self, active: Integers, step: Floats, shrinkage: Floats, curvature: Curvature) -> None:
        """Along an asymptote each step divides the decrement by e, and on the way back multiplies it, so several can
        be taken as one.

        A flat direction that has never given a gain is a ridge, where a step would follow only rounding.
        """
        if curvature.sizes.min() > _FLAT_CURVATURE:
            return
        spans = np.abs(curvature.directions).max(axis=1)
        is_flat = (curvature.sizes < _FLAT_CURVATURE * spans**2) | (curvature.sizes < _PEAK_CURVATURE**2)
        decrement, decay = self.optimum.decrement[active], np.log(shrinkage) / self.step_factor[active]
        slopes = curvature.along(self.optimum.gradient[active])
        amounts = slopes / curvature.sizes
        self.has_risen[active] |= (is_flat & (slopes * amounts > _LEVEL_GAIN)).any(axis=1)
        is_asymptotic = (np.abs(decay + 1) < 0.15) & (decrement < _MILESTONE) & (decrement > _LEVEL_GAIN)
        is_returning = (np.abs(decay - 1) < 0.15) & (decrement < _MILESTONE) & (curvature.values[:, 0] < 0)
        way_back = np.clip(np.log(_MILESTONE / decrement), 1, _EXTRAPOLATION)
        self.step_factor[active] = factor = np.select([is_asymptotic, is_returning], [_EXTRAPOLATION, way_back], 1)
        extended = is_flat & (is_asymptotic[:, None] | (curvature.values < 0))
        extended &= np.abs(amounts) * spans < self.trust_radius[active, None]
        step += curvature.combine(amounts * extended * (factor - 1)[:, None])
        if (is_ridge := (decrement < _LEVEL_GAIN) & ~self.has_risen[active]).any():
            step[is_ridge] = curvature.combine(amounts * ~(is_flat & (curvature.sizes < _FLAT_CURVATURE**2)))[is_ridge]

    def _move(self, active: Integers, step: Floats) -> Flags:
        """Takes the steps that gain, and says which those are."""
        optimum = self.optimum
        point, value = optimum.theta[active], optimum.value[active]
        point = retracted(self.held, point, step, active) if self.held else point + step
        rounding = _LEVEL_GAIN / 10 + 1e-11 * np.abs(value) + self.noise
        needed = value - np.where(optimum.decrement[active] < _NEAR_GAIN + 10 * self.noise, rounding, 0.0)
        trial = self.objective(point, active, barrier=self.barrier)
        is_gain: Flags = trial.is_finite & (trial.value > needed)
        self.contradictions[active[is_gain]] = 0
        if not is_gain.all():
            self._count_contradictions(active[~is_gain], point[~is_gain], trial.gradient[~is_gain])
            self.infeasible_steps[active] += ~trial.is_finite
            if not self.held:
                self._correct(active, point, trial, needed, is_gain)
            is_steep = (np.abs(optimum.theta[active][:, list(self.steepening)]) > _STEEP_FROM).any(axis=1)
            if len(walled := np.flatnonzero(is_steep & ~is_gain & (not self.barrier))):
                theta = optimum.theta[active[walled]]
                shares = best_shares(self.objective, active[walled], theta, step[walled])
                point[walled] = theta + shares[:, None] * step[walled]
                again = self._retry(active, point, trial, walled)
                is_gain[walled] = again.is_finite & (again.value > needed[walled]) & (shares > 0)
            active, point, trial = active[is_gain], point[is_gain], Evaluation(*(each[is_gain] for each in trial))
        is_new = trial.value > self.milestone[active] + _MILESTONE
        self.milestone[active[is_new]] = trial.value[is_new]
        optimum.drift[active] = (optimum.drift[active] + point - optimum.theta[active]) * ~is_new[:, None]
        optimum.theta[active] = point
        optimum.value[active], optimum.gradient[active], optimum.hessian[active] = trial
        return is_gain

    def _count_contradictions(self, active: Integers, point: Floats, gradient: Floats) -> None:
        """Of steps that lost. Without noise, a long one may have crossed a dip, and one near the top met rounding."""
        way = point - self.optimum.theta[active]
        is_rising = (np.vecdot(self.optimum.gradient[active], way) > 0) & (np.vecdot(gradient, way) > 0)
        if self.noise < _ROUGH:
            is_rising &= (np.abs(way).max(axis=1) < _SHORT_STEP) & (self.optimum.decrement[active] > _NEAR_GAIN / 10)
        self.contradictions[active] = (self.contradictions[active] + 1) * is_rising

    def _retry(self, active: Integers, point: Floats, trial: Evaluation, moved: Integers) -> Evaluation:
        """At some points that have moved. It replaces their part of the trial."""
        again = self.objective(point[moved], active[moved], barrier=self.barrier)
        for whole, part in zip(trial, again, strict=True):
            whole[moved] = part
        return again

    def _correct(self, active: Integers, point: Floats, trial: Evaluation, needed: Floats, is_gain: Flags) -> None:
        """A straight step falls off a curved ridge. Steps across the ridge often keep what it gained."""
        fallen = np.flatnonzero(trial.is_finite & ~is_gain & (point.shape[1] > 1) & (self.contradictions[active] == 0))
        for _ in range(2):
            if not len(fallen):
                return
            across = Curvature.of(trial.hessian[fallen]).without_flattest()
            step = _step(across, trial.gradient[fallen], self.trust_radius[active[fallen]])[0]
            is_promising = np.vecdot(step, trial.gradient[fallen]) > _PROMISE * (needed - trial.value)[fallen]
            if not len(fallen := fallen[is_promising]):
                return
            point[fallen] += step[is_promising]
            again = self._retry(active, point, trial, fallen)
            is_gain[fallen] = again.is_finite & (again.value > needed[fallen])
            fallen = fallen[again.is_finite & ~is_gain[fallen]]


def _step(curvature: Curvature, gradient: Floats, trust_radius: Floats) -> tuple[Floats, Floats, Flags]:
    """The step, the decrement of a whole one, and whether it was cut short."""
    slopes = curvature.along(gradient)
    amounts = slopes / curvature.sizes
    reach = trust_radius[:, None] / np.abs(curvature.directions).max(axis=1)
    if (is_cut := np.abs(amounts) > reach).any():
        # Directions of like curvature mix, so that long parts can add up to a short step, which cutting would spoil.
        is_curved = curvature.sizes > _FLAT_CURVATURE
        is_cut &= ~is_curved | (np.abs(curvature.combine(amounts * is_curved)).max(axis=1) > trust_radius)[:, None]
    step = curvature.combine(np.where(is_cut, np.copysign(reach, amounts), amounts))
    return step, np.vecdot(slopes, amounts), is_cut.any(axis=1)
