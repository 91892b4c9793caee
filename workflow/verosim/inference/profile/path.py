"""Profiles followed step by step, where going straight to a limit cannot be trusted.

Each goes outwards until it crosses its cut-off or a rule of `outwards.py` ends it. The crossing is then narrowed by the
rules of `bracket.py`, and other branches of the profile are tried there. Every target rises along its side.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.profile import bracket, outwards
from verosim.inference.profile.bracket import Bracket
from verosim.inference.profile.outwards import Step
from verosim.inference.profile.points import BRANCH_GAIN, LEVEL_ROOT, MOST_STALLS, Point, ProfilePoints
from verosim.inference.profile.ridges import Ridges
from verosim.inference.profile.sides import Sides
from verosim.numerics.objective import Obstacles

_ROOT_TOLERANCE = 3e-4
"""Of the root deviance at a limit, before a last correction along the profile's slope."""
_MOST_STEPS = 60
_LEAST_STRIDE = 0.01
"""Of the distance gone. Under the first stride's penalty, a target far out would be lost in its own rounding."""
_CAUTIOUS_CHANGE = 0.6
"""Of the root deviance: what one step aims at where a profile can dip and rise again, so as not to miss the dip."""
_IN_SIGHT = 5
"""Once the root deviance has come such a part of the way, its slope tells how far the limit is."""
_JUST_OUTSIDE = 0.3
"""Of the root deviance. A search beside such a point starts from it, and not from one far inside."""
_RETRY_AFTER = 3
"""So many points in a row inside a bracket cast doubt on its far end, which was reached by a longer step."""
_HORIZON = 20
"""In units of the coordinates. A profile that is flat so far out is open."""
_ENDLESS = 4
"""In the same units, past the start. On a boundary, a profile still level there ends only where the arithmetic does."""
_FAR_OFF = 100
"""In the same units. No logarithm gets so far, but a coefficient whose gain shrinks only as its power does."""
_NEAR_OVERFLOW = 400
"""A profile that multiplies an expression's unknown by e to this power is ended only by the range of floats."""
_MOST_BRANCHES = 4


class Path(ProfilePoints):
    def __init__(
        self, sides: Sides, ridges: Ridges, which: Integers, goal: Floats, slack: Floats, earlier: "Path | None"
    ) -> None:
        super().__init__(sides, ridges, which, goal, slack)
        self.near = Point(self.origin.copy(), self.origin.copy(), 0 * self.unit)
        """The last point inside the interval."""
        self.far = Point(*np.full((3, len(which)), np.nan))
        """The first point outside, if there has been one."""
        self.found, self.is_level = np.full(len(which), np.inf), np.zeros(len(which), bool)
        self._unsettled = np.arange(len(which))
        if earlier:
            self._resume(earlier)
        for top, drift, root in zip(ridges.tops, ridges.drifts, ridges.roots, strict=True):
            self._pass_to(top[which], drift[which], root[which])

    def crossings(self) -> tuple[Floats, Flags]:
        """Each limit, and whether the profile stays level far from the estimate."""
        active = self._unsettled
        for remaining in reversed(range(_MOST_BRANCHES)):
            self._go_outwards(active)
            crossed = active[~np.isnan(self.far.aim[active]) & ~self._is_endless[active]]
            passed = self._narrow(crossed, may_retry=remaining > 0)
            active = np.union1d(passed, self._change_branch(np.setdiff1d(crossed, passed)))
            if not len(active):
                break
        is_endless = self._is_endless
        travelled = np.abs(self.inside - self.maxima.theta).max(axis=1)
        has_overflowed = (travelled > _NEAR_OVERFLOW) & self.geometry.is_nonlinear
        return np.where(is_endless | has_overflowed, np.inf, self.found), self.is_level | is_endless

    def _resume(self, earlier: "Path") -> None:
        """From where the path to a lower cut-off stopped. A side that did not cross that one will not cross this."""
        _, own, theirs = np.intersect1d(self.which, earlier.which, return_indices=True)
        is_wider = self.wanted[own] >= earlier.wanted[theirs]
        own, theirs = own[is_wider], theirs[is_wider]
        self.near.put(own, earlier.near.take(theirs))
        self._stalls[own] = earlier._stalls[theirs]
        self.inside[own], self.found[own] = earlier.inside[theirs], earlier.found[theirs]
        self.level_until[own], self.is_level[own] = earlier.level_until[theirs], earlier.is_level[theirs]
        far = earlier.far.take(theirs)
        is_passed = far.root < self.wanted[own]
        self.near.put(own[is_passed], far.take(is_passed))
        self.inside[own[is_passed]] = earlier.outside[theirs[is_passed]]
        is_narrow = earlier._bracket(theirs).width <= earlier._narrowest(theirs)
        has_branch_ended = is_narrow & ~is_passed & self.geometry.keeps_to_branch
        has_ended = np.isnan(far.aim) & ~earlier._has_arrived(theirs) | has_branch_ended
        self._unsettled = np.setdiff1d(self._unsettled, own[has_ended | (self.goal[own] == earlier.goal[theirs])])

    def _pass_to(self, top: Floats, drift: Floats, root: Floats) -> None:
        """To another ridge's top, if that is further out and inside the interval, whatever lies between."""
        position, gradient, _ = self.sides.target(top, self.which, order=1)
        runs_off = np.isinf(position) | (np.vecdot(gradient, drift) > np.linalg.norm(gradient, axis=1) / 2)
        is_further = (root < self.wanted) & (root > LEVEL_ROOT) & (position > self.near.position)
        self.near.put(np.flatnonzero(is_further), Point(position, position, root).take(is_further))
        self.inside[is_further], self.found[is_further] = top[is_further], np.inf
        self._unsettled = np.setdiff1d(self._unsettled, np.flatnonzero(is_further & runs_off))

    def _has_arrived(self, active: Integers) -> Flags:
        return np.asarray(np.abs(self.near.root - self.goal)[active] < self.slack[active])

    @property
    def _is_endless(self) -> Flags:
        at_start = self.sides.target(self.maxima.start, self.which, order=0).value
        return np.asarray((self.level_until > at_start + _ENDLESS * self.unit) & ~self.maxima.is_peak)

    def _record(self, active: Integers, point: Point, is_outside: Flags) -> None:
        self.far.put(active[is_outside], point.take(is_outside))
        self.near.put(active[~is_outside], point.take(~is_outside))

    # Outwards.

    def _go_outwards(self, active: Integers) -> None:
        """Until a point is outside the interval, or the profile proves open or constrained."""
        stride, least_aim, at_start = self._first_stride(), self._least_aim(), self.sides.at_start[self.which]
        horizon = self.unit * (_HORIZON + 3 * np.abs(self.maxima.theta - self.maxima.start).max(axis=1))
        # A target that runs off to infinity has a plateau by nature, and is arbitrary only if that never ends.
        is_finite_on_boundary = ~self.sides.is_unlimited[self.which] & ~self.maxima.is_peak
        last_change, is_near_pole = np.zeros(len(stride)), np.zeros(len(stride), bool)
        self.far.put(active, Point(*np.full((3, len(active)), np.nan)))
        self.found[active] = np.inf
        for _ in range(_MOST_STEPS):
            if not len(active):
                return
            self.stride = np.fmax(self.stride, _LEAST_STRIDE * (self.near.position - np.maximum(self.origin, at_start)))
            last = self.near.take(active)
            aim = np.fmax(last.aim + stride[active], least_aim[active])
            # Back from infinity the limit is near the start, which a long stride would pass by many standard errors.
            is_returning = self.sides.is_unlimited[self.which[active]] & (last.aim < at_start[active])
            is_returning &= not self.geometry.is_nonlinear
            capped = np.where(is_returning, np.fmin(aim, at_start[active]), aim)
            point, is_certain = self._point(active, capped, self.inside[active], True)
            scales = (values[active] for values in (self.wanted, self.origin, self.unit, stride, horizon))
            step = Step(last, point, is_certain, *scales)

            is_blocked = outwards.is_blocked(step)
            is_open = outwards.reached_plateau(step) | (is_near_pole[active] & ~is_certain)
            if not self.is_cautious:
                is_open |= outwards.levels_off(step, last_change[active])
            is_open = (is_open & ~is_blocked) | outwards.passed_horizon(step)

            self.found[active[is_blocked & ~is_open]] = point.position[is_blocked & ~is_open]
            self.is_level[active] |= is_open & (last.root < LEVEL_ROOT)
            self.is_level[active] |= outwards.moved_freely(step) & is_finite_on_boundary[active]
            is_near_pole[active] = outwards.approaches_pole(step) & self.sides.model.family.mean_may_be_infinite
            last_change[active] = step.change
            stride[active] *= np.clip(_CAUTIOUS_CHANGE / step.change, 0.5, 2) if self.is_cautious else 2
            has_returned = is_returning & (aim >= at_start[active])
            rest = 1.1 * bracket.exponential_shortfall(point, self.goal[active], self.stiffness[active])
            rest = np.where(has_returned & (rest > 0), np.maximum(rest, _LEAST_STRIDE * self.unit[active]), np.inf)
            in_sight = np.where(is_certain, self._just_past_limit(active, point), np.inf)
            # Whether a profile levels off shows only in steps that double.
            last_change[active[in_sight < stride[active]]] = 0
            stride[active] = np.fmin.reduce([stride[active], rest, in_sight])
            # A curve ends where its points can no longer be trusted.
            is_open |= (self.slack[active] > 0) & self._is_rough[active] & ~is_certain
            is_open |= self._is_swamped(active)
            self._record(active, point, is_outside=~step.is_inside & ~is_open)
            has_arrived = self._has_arrived(active)
            self.found[active[has_arrived]] = point.position[has_arrived]
            active = active[step.is_inside & ~is_open & ~is_blocked & ~has_arrived]

    def _just_past_limit(self, active: Integers, point: Point) -> Floats:
        """The stride, where the slope tells it. A point far outside is slow to find, and says little of the limit."""
        by_slope = 1.1 * bracket.shortfall(point, self.goal[active], self.stiffness[active])
        is_in_sight = (point.root > self.goal[active] / _IN_SIGHT) & (by_slope > 0) & (not self.is_cautious)
        return np.where(is_in_sight, by_slope + _LEAST_STRIDE * self.stride[active], np.inf)

    def _first_stride(self) -> Floats:
        """In standard errors: just past the usual limit, unless the profile may dip. From a point, by its slope."""
        if self.geometry.is_nonlinear:
            stride = self.stride * 0.3
        elif self.geometry.keeps_to_branch:
            stride = self.stride
        else:
            stride = self.stride * (1.1 * self.goal)
        by_slope = 1.1 * bracket.shortfall(self.near, self.goal, self.stiffness)
        gone = self.near.position - np.maximum(self.origin, self.sides.at_start[self.which])
        return np.asarray(np.where(by_slope > 0, np.fmin(by_slope, 2 * np.maximum(gone, self.stride)), stride))

    def _least_aim(self) -> Floats:
        """On the way back from infinity, or from a variance of 0, nothing happens until near the start."""
        at_start, least = self.sides.at_start[self.which], np.full(len(self.which), -np.inf)
        if not self.is_cautious:
            is_far_off = self.sides.is_unlimited[self.which] & (self.origin < at_start - _FAR_OFF * self.unit)
            least = np.where(is_far_off, at_start - _HORIZON * self.unit, least)
        least = np.where(self.sides.is_of_variances[self.which] & ~self.maxima.is_peak, at_start - self.unit, least)
        return np.where(self.near.root > LEVEL_ROOT, -np.inf, least)

    # To the crossing.

    def _bracket(self, active: Integers) -> Bracket:
        return Bracket(self.near.take(active), self.far.take(active), self.stride[active])

    def _narrowest(self, active: Integers) -> Floats:
        has_stalled = self._stalls[active] >= MOST_STALLS
        return bracket.narrowest(self._bracket(active), has_stalled, self.geometry.keeps_to_branch, self.maxima.policy)

    def _narrow(self, active: Integers, may_retry: bool) -> Integers:
        """Newton's method on the root deviance within the bracket, or else bisection.

        Gives the sides whose far end proves to be inside the interval, once it is approached from nearby.
        """
        count, passed = len(self.which), active[:0]
        inside_in_a_row, has_retried, gearing = np.zeros(count, int), np.full(count, not may_retry), np.ones(count)
        latest = Point(*np.where(self.goal - self.near.root < self.far.root - self.goal, self.near, self.far))
        for attempt in range(_MOST_STEPS):
            if not len(active):
                break
            before, last = self._bracket(active), latest.take(active)
            goal, stiffness, slack = self.goal[active], self.stiffness[active], self.slack[active]
            newton = last.aim + gearing[active] * bracket.shortfall(last, goal, stiffness)
            is_useful = bracket.is_useful(newton, before, attempt)
            is_retry = (inside_in_a_row[active] >= _RETRY_AFTER) & ~is_useful & ~has_retried[active]
            # A peak that is no higher than a point of its profile is about to be refitted, and its limits made again.
            is_retry &= ~self.maxima.is_peak[active] | (before.near.root > 0)
            aim = np.select([is_useful, is_retry], [newton, before.far.aim], (before.near.aim + before.far.aim) / 2)

            is_beside = (before.far.aim - aim < (aim - before.near.aim) / 2) & (before.far.root < goal + _JUST_OUTSIDE)
            is_beside &= is_useful & ~self._has_branches[active] & (not self.is_cautious)
            start = np.where(is_beside[:, None], self.outside[active], self.inside[active])
            point, is_certain = self._point(active, aim, start, False)
            is_inside = point.root < self.wanted[active]
            is_close = np.abs(point.root - goal) < np.maximum(slack, _ROOT_TOLERANCE)
            is_held = bracket.is_held(point, before) & is_certain & is_inside
            has_retried[active] |= is_retry
            inside_in_a_row[active] = (inside_in_a_row[active] + 1) * is_inside
            gearing[active] = bracket.gearing(last, point)
            latest.put(active, point)
            self._record(active, point, ~is_inside)

            after = self._bracket(active)
            correction = np.nan_to_num(bracket.shortfall(point, goal, stiffness), posinf=0, neginf=0) * (slack == 0)
            corrected = np.clip(point.position + correction, after.near.position, after.far.position)
            is_known = is_certain | is_inside | bracket.is_pressed(after)
            self.found[active] = np.where(is_known, np.where(is_close, corrected, after.near.position), np.nan)
            is_open = self._is_swamped(active)
            self.found[active[is_open]], self.far.aim[active[is_open]] = np.inf, np.nan
            is_over = is_close | is_held | is_open | (bracket.is_pressed(after) & self.geometry.keeps_to_branch)
            passed = np.append(passed, active[is_retry & is_inside & ~is_over])
            active = active[(after.width > self._narrowest(active)) & ~is_over]
        return passed

    # To another branch.

    def _change_branch(self, active: Integers) -> Integers:
        """The sides whose limit is inside the interval after all, with the other coefficients at another peak."""
        active = active[np.isfinite(self.found[active])]
        is_scattered = self.geometry.is_nonlinear and self.geometry.work <= self.maxima.policy.branched_rows
        # With slack, a point near the limit has been searched afresh already.
        is_doubted = self._may_be_trapped(active, self.inside[active]) & (self.slack[active] == 0)
        active = active[is_doubted | is_scattered]
        if not len(active):
            return np.zeros(0, np.intp)
        aim, start = self.found[active], self.maxima.start[active]
        if is_scattered:
            best = self._from_scattered_starts(active, aim, start, self.inside[active])
        else:
            best = self._from_elsewhere(active, aim, self.inside[active])
        point = self._settled(active, aim, best)
        # The target stops short of its aim, so the profile is continued to there along its slope.
        lag = aim - point.position
        drop = point.root**2 / 2 + self.stiffness[active] * lag**2
        has_changed = (drop < self.wanted[active] ** 2 / 2 - BRANCH_GAIN) & (lag < self.stride[active])
        if has_changed.any():
            # Beside a jump, the present branch also settles inside the cut-off.
            present = self._maximise(active, aim, self.inside[active], Obstacles(), 15)
            has_changed &= ~(present.value > best.value - BRANCH_GAIN)
        changed: Integers = active[has_changed]
        self._has_branches[changed], self.inside[changed] = True, best.theta[has_changed]
        self.near.put(changed, point.take(has_changed))
        return changed
