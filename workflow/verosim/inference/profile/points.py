"""Single points of profiles, on whichever branch is the highest.

Each maximises the log-likelihood minus a quadratic penalty on the target's distance from a chosen *aim* (the
penalty method; Nocedal and Wright, Numerical Optimization, 2006, section 17.1). Wherever the target settles, that
maximum is an exact point of its profile, and the penalty's slope there is the profile's.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.profile.ridges import Ridges
from verosim.inference.profile.sides import Sides
from verosim.numerics.ascent import FIRST_RADIUS
from verosim.numerics.objective import Obstacles, Penalty, remembering, renumbered, selected
from verosim.numerics.optimum import Ending, Optimum
from verosim.numerics.unfolding import climb_unfolded

_STIFFNESS = 1e3
"""The penalty for missing the aim by one stride: enough to hold the target near it."""
_TOLERANCE = 1e-6
_SOFTENING, _SOFT_TOLERANCE = 1 / 300, 1e-2
"""A penalty so much softer brings a search to within about a stride of its aim, and need not converge."""
MOST_STALLS = 3
"""After so many in a row, it is the likelihood that is rough there, and further fresh searches are a waste."""
LEVEL_ROOT = 1e-2
"""A root deviance that is as good as none."""
_VISIBLE_SD = 2.5
"""A search starts with no log sd further below its first start, so that it sees whether to raise it."""
_LEVEL_CURVATURE = 1e-3
"""With more, a search sees the slope that leads back from an asymptote, a thousand times above its tolerance."""
_STEEPEST_START = 6.5
"""Of a coordinate that steepens walls."""
_ASKEW = 0.1
"""Added to every coordinate of the start, it leaves no correlation at 0."""
_MOST_SCATTERINGS = 6
"""Searches from scattered starts on one side. Each costs as much as the rest of a profile."""
_SWAMPING = 100.0
"""So many times its start, an sd is about 50 on the logit scale."""
BRANCH_GAIN = 3e-3
"""In log-likelihood: what another branch must gain at a limit to move it."""


class Point(NamedTuple):
    """One on each of several profiles."""

    aim: Floats
    position: Floats
    """Where the target settled."""
    root: Floats
    """Of the deviance there."""

    def take(self, index: Integers | Flags) -> "Point":
        return Point(self.aim[index], self.position[index], self.root[index])

    def put(self, index: Integers, other: "Point") -> None:
        self.aim[index], self.position[index], self.root[index] = other


class ProfilePoints:
    """The searches on the sides `which`, for points within `slack` of the root deviance `goal`. `Path` aims them."""

    def __init__(self, sides: Sides, ridges: Ridges, which: Integers, goal: Floats, slack: Floats) -> None:
        self.sides, self.ridges, self.which, self.goal, self.slack = sides, ridges, which, goal, slack
        self.wanted = goal + slack
        """The root deviance past which a point is outside."""
        self.maxima, self.origin, self.geometry = sides.maxima.take(which), sides.origin[which], sides.model.geometry
        self.unit, self.is_cautious = sides.unit[which], self.geometry.is_nonlinear or self.geometry.keeps_to_branch
        self.stride = np.clip(np.sqrt(sides.variance[which]), 0.05 * self.unit * ~self.maxima.is_peak, self.unit)
        self.level_until = np.full(len(which), -np.inf)
        self.inside, self.outside = self.maxima.theta.copy(), self.maxima.theta.copy()
        """The coordinates of the last point inside the interval, and of the last outside it."""
        self._objective = remembering(renumbered(sides.objective, which))
        self._scatterings = np.zeros(len(which), int)
        self._stalls = np.zeros(len(which), int)
        self._is_rough = np.zeros(len(which), bool)
        """Whether too rough an integral ended the search for the last point."""
        self._has_branches = np.zeros(len(which), bool)
        """Whether a fresh search has ever ended higher than one from the last point."""

    @property
    def stiffness(self) -> Floats:
        return np.asarray(_STIFFNESS / self.stride**2)

    def _point(self, active: Integers, aim: Floats, start: Floats, may_branch: bool) -> tuple[Point, Flags]:
        """The point at each aim, and whether its search converged."""
        obstacles, top, wanted = self.geometry.obstacles, self.maxima.value[active], self.wanted[active]
        best = self._on_known_branches(active, aim, self._visible(active, start), may_branch)
        # Before a point is called outside, search afresh too: a coefficient at its limit does not come back by itself.
        is_doubted = ~(best.value > top - (wanted - 2 * self.slack[active] - LEVEL_ROOT) ** 2 / 2) & may_branch
        is_doubted &= self._may_be_trapped(active, best.theta)
        is_doubted |= best.ending >= Ending.STALLED
        doubted = np.flatnonzero(is_doubted & (best.ending != Ending.ROUGH) & (self._stalls[active] < MOST_STALLS))
        is_confirmed, is_obstructed = np.zeros(len(active), bool), obstacles.constraints or obstacles.corners
        if len(doubted) and not self.geometry.keeps_to_branch:
            fresh = self._from_elsewhere(
                active[doubted], aim[doubted], best.theta[doubted], best.ending[doubted] < Ending.STALLED
            )
            # At a constraint or a corner no gradient vanishes, but two searches that end alike confirm each other.
            is_confirmed[doubted] = np.isclose(fresh.value, best.value[doubted], 1e-9, 1e-3) & is_obstructed
            self._has_branches[active[doubted]] |= fresh.value > best.value[doubted] + BRANCH_GAIN
            best.improve(doubted, fresh)
            if obstacles.corners and len(stalled := np.flatnonzero((best.ending == Ending.STALLED) & ~is_confirmed)):
                best.improve(stalled, self._maximise(active[stalled], aim[stalled], best.theta[stalled], obstacles, 60))
        if self.geometry.is_nonlinear:
            # The way on may lie through infinity, where one unknown changes sign as another passes zero.
            lag = aim - self.sides.target(best.theta, self.which[active], order=0).value
            is_behind = (~(best.value > top - wanted**2 / 2) & may_branch) | (lag > 0.1 * self.stride[active])
            is_behind &= self._scatterings[active] < _MOST_SCATTERINGS
            if len(stuck := np.flatnonzero(is_behind & (best.ending >= Ending.CONSTRAINT))):
                self._scatterings[active[stuck]] += 1
                starts = self.maxima.start[active[stuck]]
                best.improve(stuck, self._from_scattered_starts(active[stuck], aim[stuck], starts))
        elif not is_obstructed:
            # A stall far outside, as past the end of a parameter's range, says nothing of where the limit lies.
            is_near = best.value > top - (wanted + 1) ** 2 / 2
            self._stalls[active] = (self._stalls[active] + is_near) * np.isin(
                best.ending, (Ending.STALLED, Ending.ROUGH)
            )
        # A long step may fall into a peak that does not count, such as a collapsed state's.
        best.value[self.sides.model.is_spurious(best.theta, self.sides.members[self.which[active]])] = -np.inf
        _, position, root = point = self._settled(active, aim, best)
        self.level_until[active] = np.maximum(self.level_until[active], np.where(root < LEVEL_ROOT, position, -np.inf))
        self._is_rough[active] = best.ending == Ending.ROUGH
        is_inside = root < wanted
        self.inside[active[is_inside]], self.outside[active[~is_inside]] = best.theta[is_inside], best.theta[~is_inside]
        return point, (best.ending < Ending.STALLED) | (best.decrement < 1e-2) | is_confirmed

    def _is_swamped(self, active: Integers) -> Flags:
        """Whether the last point inside has effects that dwarf the rows' own noise, and a target that grows with them.

        Scaling every coefficient up then leaves the likelihood as it is, so a crossing would be the integral's error.
        """
        if not self._is_rough[active].any():
            return np.zeros(len(active), bool)
        which, theta, log_sds = self.which[active], self.inside[active], list(self.geometry.log_sds)
        free, members = self.sides.model.coefficients.free, self.sides.members[which]
        growth = (free(theta, members) - free(self.maxima.start[active], members))[:, log_sds].max(axis=1)
        scaling = np.where(np.isin(np.arange(theta.shape[1]), log_sds), 1, theta)
        rise = np.vecdot(self.sides.target(theta, which, order=1).gradient, scaling)
        return np.asarray(self._is_rough[active] & (growth > np.log(_SWAMPING)) & (rise > self.unit[active] / 10))

    def _on_known_branches(self, active: Integers, aim: Floats, start: Floats, may_branch: bool) -> Optimum:
        """The best of the searches from `start`, from any other ridge, and from a forked bracket's far end."""
        ridged, on_ridges = self.ridges.others(self.which[active], start, self.wanted[active])
        # Within a bracket, the branches that matter are those of its ends.
        forked = np.flatnonzero(self._has_branches[active] & (not may_branch))
        far_ends = self._visible(active[forked], self.outside[active[forked]])
        tries = np.concatenate([np.arange(len(active)), ridged, forked])
        starts = self._off_the_wall(active[tries], np.concatenate([start, on_ridges, far_ends]))
        found = self._maximise(active[tries], aim[tries], starts, self.geometry.obstacles.without_barrier(), 40)
        self.ridges.note(self.which[active[tries]], found.theta)
        order = np.lexsort((-found.value, tries))
        return found.take(order[np.unique(tries[order], return_index=True)[1]])

    def _may_be_trapped(self, active: Integers, theta: Floats) -> Flags:
        """Whether a fresh search could end higher.

        In a mixed model, only at a fixed coefficient's limit, or at a correlation of ±1 whose opposite is higher.
        """
        travel, log_sds = theta - self.maxima.start[active], list(self.geometry.log_sds)
        if not log_sds:
            return np.full(len(active), not self.geometry.keeps_to_branch)
        is_trapped = self._is_at_limit(active, theta)
        for term in self.sides.model.coefficients.printed.correlated:
            is_singular = (travel[:, np.intersect1d(term, log_sds)] < -_VISIBLE_SD).any(axis=1)
            is_own = self.sides.gradient[self.which[active]][:, term].any(axis=1)
            is_trapped |= is_singular & is_own & self._has_mirror[active]
        return is_trapped

    @cached_property
    def _has_mirror(self) -> Flags:
        """Whether each target raises a standard deviation. More variance than the data show is least harmful at a
        correlation of 1 or of -1, and the target is the same at both."""
        theta = self.maxima.start + _ASKEW
        value, gradient, _ = self.sides.target(theta, self.which, order=1)
        mirrored = self.sides.model.coefficients.printed.mirrored(theta, gradient)
        is_kept = np.isclose(self.sides.target(mirrored, self.which, order=0).value, value)
        is_raised = gradient[:, list(self.geometry.log_sds)].sum(axis=1) > 0
        return np.asarray(is_kept & is_raised & self.sides.is_of_variances[self.which])

    def _is_at_limit(self, active: Integers, theta: Floats) -> Flags:
        """Whether some fixed coefficients have gone so far that the likelihood no longer bends with them."""
        fixed = slice(self.geometry.log_sds[0])
        is_far: Flags = np.abs(theta - self.maxima.start[active])[:, fixed].max(axis=1, initial=0) > 2 * _VISIBLE_SD
        if len(far := np.flatnonzero(is_far)):
            hessian = np.nan_to_num(self._objective(theta[far], active[far]).hessian[:, fixed, fixed])
            is_far[far] = np.linalg.eigvalsh(-hessian)[:, 0] < _LEVEL_CURVATURE
        return is_far

    def _from_elsewhere(self, active: Integers, aim: Floats, theta: Floats, is_peak: Flags | bool = True) -> Optimum:
        # A search that takes long is on its way along a ridge, where another has been already.
        iterations = 15 if self.ridges else 60
        return self._afresh(active, aim, self._elsewhere(active, theta, is_peak), self.geometry.obstacles, iterations)

    def _elsewhere(self, active: Integers, theta: Floats, is_peak: Flags | bool) -> Floats:
        """Where to seek another branch: at the model's start, or for an sd at its opposite correlations."""
        coefficients, which = self.sides.model.coefficients.printed, self.which[active]
        if not coefficients.correlated:
            return np.asarray(self.maxima.start[active])
        mirrored = coefficients.mirrored(theta, self.sides.target(theta, which, order=1).gradient)
        is_kept = self._has_mirror[active] & is_peak & ~self._is_at_limit(active, theta)
        return np.where(is_kept[:, None], self._visible(active, mirrored), self.maxima.start[active])

    def _visible(self, active: Integers, theta: Floats) -> Floats:
        is_log_sd = np.isin(np.arange(theta.shape[1]), self.geometry.log_sds)
        return np.where(is_log_sd, np.maximum(theta, self.maxima.start[active] - _VISIBLE_SD), theta)

    def _off_the_wall(self, active: Integers, theta: Floats) -> Floats:
        """Back along the ridge. Search after search would go on along it, until its walls were lost in rounding."""
        for place in self.geometry.obstacles.steepening:
            travel = theta - self.maxima.start[active]
            way = np.sign(travel) * (np.abs(travel) > np.abs(travel[:, [place]]) / 2)
            way[:, self.geometry.separable or slice(0)] = 0
            theta = theta - way * np.maximum(np.abs(theta[:, [place]]) - _STEEPEST_START, 0)
        return theta

    def _settled(self, active: Integers, aim: Floats, best: Optimum) -> Point:
        position = self.sides.target(best.theta, self.which[active], order=0).value
        value = best.value + self.stiffness[active] * (position - aim) ** 2 / 2
        self.sides.note_higher(self.which[active], best.theta, value)
        return Point(aim, position, np.sqrt(2 * np.maximum(self.maxima.value[active] - value, 0)))

    def _from_scattered_starts(
        self, active: Integers, aim: Floats, start: Floats, near: Floats | None = None
    ) -> Optimum:
        """Also from points part of the way to those starts from `near`, which keep more of a good fit."""
        starts = self.sides.model.scattered(start)
        if near is not None:
            starts += [near + (each - start) / 5 for each in starts]
        points = np.concatenate(starts)
        tries = np.resize(np.arange(len(active)), len(points))
        goal = self.sides.target(points, self.which[active[tries]], order=1)
        points += goal.gradient * ((aim[tries] - goal.value) / np.vecdot(goal.gradient, goal.gradient))[:, None]
        obstacles = self.geometry.obstacles.without_barrier()
        return self._afresh(active[tries], aim[tries], points, obstacles, 15).best_of(len(active))

    def _afresh(self, active: Integers, aim: Floats, start: Floats, obstacles: Obstacles, iterations: int) -> Optimum:
        """A search from far off does not count if it ends on the side of a peak that was set aside."""
        # Under a soft penalty it would slide back to the maximum, and so to the branch that is already known.
        found = self._climb(active, aim, start, obstacles, iterations)
        is_rival = self.sides.is_rival(found.theta, self.which[active])
        found.value[is_rival], found.ending[is_rival] = -np.inf, Ending.IMPOSSIBLE
        return found

    def _maximise(self, active: Integers, aim: Floats, start: Floats, obstacles: Obstacles, iterations: int) -> Optimum:
        """A stiff penalty makes a narrow valley and short steps, so a long way is first gone under a soft one."""
        if not self.geometry.is_nonlinear:
            start = start.copy()
            lag = aim - self.sides.target(start, self.which[active], order=0).value
            if len(far := np.flatnonzero(np.abs(lag) > self.stride[active])):
                soft = self._climb(active[far], aim[far], start[far], obstacles.without_barrier(), 15, is_soft=True)
                start[far] = soft.theta
        return self._climb(active, aim, start, obstacles, iterations)

    def _climb(
        self, active: Integers, aim: Floats, start: Floats, obstacles: Obstacles, iterations: int, is_soft: bool = False
    ) -> Optimum:
        sides, which = self.sides, self.which[active]
        stiffness = self.stiffness[active] * (_SOFTENING if is_soft else 1)
        trust_radius = np.maximum(FIRST_RADIUS, np.abs(aim - self.origin[active]) / self.unit[active])
        value_only = not self.geometry.is_nonlinear
        tolerance = _SOFT_TOLERANCE if is_soft else _TOLERANCE + (0 if value_only else obstacles.noise)
        # A variance or a correlation that is aimed far out needs entries that are small, and yet not 0.
        depths = np.maximum(np.abs(aim - sides.at_start[which]) - _VISIBLE_SD, 0) * sides.is_of_variances[which]
        return climb_unfolded(
            sides.model.coefficients.folds,
            renumbered(self._objective, active),
            start,
            obstacles,
            tolerance,
            trust_radius,
            depths,
            penalty=Penalty(selected(sides.target, which), aim, stiffness),
            iterations=iterations,
            value_only=value_only,
        )
