"""Profiles followed step by step, where going straight to a limit cannot be trusted.

Each step maximises the log-likelihood minus a quadratic penalty on the target's distance from a chosen *aim* (the
penalty method; Nocedal and Wright, Numerical Optimization, 2006, section 17.1). Wherever the target settles, that
maximum is an exact point of its profile, and the penalty's slope there is the profile's.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.profile.sides import Sides
from verosim.numerics.ascent import FIRST_RADIUS
from verosim.numerics.newton import climb
from verosim.numerics.objective import Obstacles, penalised, renumbered, selected
from verosim.numerics.optimum import Ending, Optimum

_STIFFNESS = 1e3
"""The penalty for missing the aim by one stride: enough to hold the target near it."""
_LEAST_STRIDE = 0.01
"""Of the distance gone. Under the first stride's penalty, a target far out would be lost in its own rounding."""
_TOLERANCE = 1e-6
_SOFTENING, _SOFT_TOLERANCE = 1 / 300, 1e-2
"""A penalty so much softer brings a search to within about a stride of its aim, and need not converge."""
_MOST_STEPS = 60
ROOT_TOLERANCE = 3e-4
"""Of the root deviance at a limit, before a last correction along the profile's slope."""
_NARROWEST = 1e-6
"""Of a stride. A bracket this narrow holds a jump of the profile, not a crossing."""
_NARROWEST_IF_ROUGH = 2e-2
"""The same where a state collapses or searches stall, as the steps taken then move the place by more than this."""
_MOST_STALLS = 3
"""After so many on one side, it is the likelihood that is rough there, and further fresh searches are a waste."""
_RETRY_AFTER = 3
"""So many points in a row inside a bracket cast doubt on its far end, which was reached by a longer step."""
_MOST_GEARING = 10
_HELD = 3e-3
"""A target that follows its aim by less than this share is held by a jump."""
_LEVEL_ROOT = 1e-2
"""A root deviance that is as good as none."""
_FLAT_CHANGE = 1e-3
"""A change of the root deviance over one step that is as good as none."""
_SETTLING = 8
"""A change so many times smaller than the one before, and than what is still wanted, will never add up to that."""
_HORIZON = 20
"""In units of the coordinates. A profile that is flat so far out is open."""
_FAR_OFF = 100
"""In the same units. No logarithm gets so far, but a coefficient whose gain shrinks only as its power does."""
_NEAR_OVERFLOW = 400
"""A profile that multiplies an expression's unknown by e to this power is ended only by the range of floats."""
_VISIBLE_SD = 2.5
"""A search starts with no log sd further below its first start, so that it sees whether to raise it."""
_MOST_BRANCHES = 4
_MOST_SCATTERINGS = 6
"""Searches from scattered starts on one side. Each costs as much as the rest of a profile."""
_BRANCH_GAIN = 3e-3
"""In log-likelihood: what another branch must gain at a limit to move it."""
_BRANCH_WORK = 20_000
"""With more rows than this an interval is too narrow to reach another branch."""

# The rows of an array of points on a profile.
_AIM, _POSITION, _ROOT = range(3)


class Path:
    """The profiles of the sides `which`, each as far as the root deviance `wanted`."""

    def __init__(self, sides: Sides, which: Integers, wanted: Floats, earlier: "Path | None" = None) -> None:
        """It goes on from where an `earlier` path stopped inside this interval."""
        self.sides, self.which, self.wanted = sides, which, wanted
        self.maxima, self.origin, self.geometry = sides.maxima.take(which), sides.origin[which], sides.model.geometry
        self.unit = sides.unit[which]
        self.stride = np.clip(np.sqrt(sides.variance[which]), 0.05 * self.unit * ~self.maxima.is_peak, self.unit)
        self.level_until = np.full(len(which), -np.inf)
        self.inside = self.maxima.theta.copy()
        """The coordinates of the last point inside the interval."""
        # The last point inside, and the first outside.
        self.near, self.far = np.stack([self.origin, self.origin, 0 * self.unit]), np.full((3, len(which)), np.nan)
        self.found, self.is_level = np.full(len(which), np.inf), np.zeros(len(which), bool)
        self._unsettled, self._scatterings = np.arange(len(which)), np.zeros(len(which), int)
        self._stalls = np.zeros(len(which), int)
        self._has_branches = np.zeros(len(which), bool)
        """Whether a fresh search has ever ended higher than one from the last point."""
        if earlier:
            _, own, theirs = np.intersect1d(which, earlier.which, return_indices=True)
            own, theirs = (each[wanted[own] >= earlier.wanted[theirs]] for each in (own, theirs))
            self.inside[own], self.near[:, own] = earlier.inside[theirs], earlier.near[:, theirs]
            self.level_until[own], self.is_level[own] = earlier.level_until[theirs], earlier.is_level[theirs]
            # A side that was open or constrained inside a narrower interval is so inside this one.
            self.found[own] = earlier.found[theirs]
            self._stalls[own] = earlier._stalls[theirs]
            # So is one whose branch ended.
            is_narrow = (earlier.far - earlier.near)[_AIM, theirs] <= self._narrowest[own]
            has_ended = is_narrow & ~(earlier.far[_ROOT, theirs] < wanted[own]) & self.geometry.keeps_to_branch
            is_settled = np.isnan(earlier.far[_AIM, theirs]) | has_ended
            self._unsettled = np.setdiff1d(self._unsettled, own[is_settled])

    def crossings(self, tolerance: float) -> tuple[Floats, Flags]:
        """Each limit, and whether the profile stays level far from the estimate."""
        active = self._unsettled
        for remaining in reversed(range(_MOST_BRANCHES)):
            self._bracket(active)
            crossed = active[~np.isnan(self.far[_AIM, active]) & ~self._is_endless[active]]
            passed = self._narrow(crossed, tolerance, may_retry=remaining > 0)
            if not len(active := np.union1d(passed, self._change_branch(np.setdiff1d(crossed, passed)))):
                break
        is_endless = self._is_endless
        has_overflowed = (
            np.abs(self.inside - self.maxima.theta).max(axis=1) > _NEAR_OVERFLOW
        ) & self.geometry.is_nonlinear
        return np.where(is_endless | has_overflowed, np.inf, self.found), self.is_level | is_endless

    @property
    def stiffness(self) -> Floats:
        return np.asarray(_STIFFNESS / self.stride**2)

    @property
    def _narrowest(self) -> Floats:
        is_rough = (self._stalls >= _MOST_STALLS) | self.geometry.keeps_to_branch
        return np.asarray(self.stride * np.where(is_rough, _NARROWEST_IF_ROUGH, _NARROWEST))

    @property
    def _is_endless(self) -> Flags:
        """On a boundary, a profile that is still level this far out ends only where the arithmetic does."""
        at_start = self.sides.target(self.maxima.start, self.which, order=0).value
        return np.asarray((self.level_until > at_start + 4 * self.unit) & ~self.maxima.is_peak)

    def _bracket(self, active: Integers) -> None:
        """Steps outwards until a point is outside the interval, or the profile proves open or constrained."""
        near, origin, unit = self.near, self.origin, self.unit
        horizon = unit * (_HORIZON + 3 * np.abs(self.maxima.theta - self.maxima.start).max(axis=1))
        # An expression's profile can dip and rise again, so it is followed in steps too short to miss the dip.
        is_cautious = self.geometry.is_nonlinear or self.geometry.keeps_to_branch
        stride = self.stride * (0.3 if self.geometry.is_nonlinear else 1.0 if is_cautious else 1.1 * self.wanted)
        # A second cut-off lies near the first.
        stride = stride * np.clip(1 - near[_ROOT] / self.wanted, 0.1, 1)
        # On the way back from infinity, nothing happens until within the horizon of the start.
        at_start = self.sides.at_start[self.which]
        is_returning = self.sides.is_unlimited[self.which] & (origin < at_start - _FAR_OFF * unit) & (not is_cautious)
        least_aim = np.where(is_returning, at_start - _HORIZON * unit, -np.inf)
        if self.geometry.log_sds:
            # On the way back from a variance of 0, nothing happens until near the start.
            least_aim = np.where(
                self.maxima.is_peak | ~self.sides.is_of_variances[self.which],
                least_aim,
                at_start - unit,
            )
        self.far[:, active], self.found[active] = np.nan, np.inf
        last_change, is_at_pole = np.zeros(len(stride)), np.zeros(len(stride), bool)
        has_poles = self.sides.model.family.mean_may_be_infinite
        for _ in range(_MOST_STEPS):
            if not len(active):
                return
            self.stride = np.fmax(self.stride, _LEAST_STRIDE * (near[_POSITION] - np.maximum(origin, at_start)))
            aim = np.fmax(near[_AIM, active] + stride[active], least_aim[active])
            position, root, is_certain = self._point(active, aim, may_branch=True)
            advance, change = position - near[_POSITION, active], np.abs(root - near[_ROOT, active])
            is_out = ~(root < self.wanted[active])
            is_flat = (change < _FLAT_CHANGE) & ~is_out
            is_blocked = is_flat & (advance < 1e-4 * stride[active]) & is_certain
            # Far out, a search that fails has met overflow, not the end of the interval.
            is_open = (aim - origin[active] > horizon[active]) & (is_flat | ~is_certain)
            is_open |= is_flat & (root > 5 * _LEVEL_ROOT) & (advance > 3 * unit[active])
            # Towards a pole, as where a heavy tail's mean becomes infinite, the changes shrink as the steps double.
            is_settling = _SETTLING * change < np.minimum(last_change[active], self.wanted[active] - root)
            is_open |= is_settling & is_certain & (advance > np.maximum(unit, stride / 2)[active]) & (not is_cautious)
            # Beside the pole itself rounding defeats the search, however level the profile has become.
            is_open |= is_at_pole[active] & ~is_certain
            is_at_pole[active] = is_flat & (root > 5 * _LEVEL_ROOT) & (advance > stride[active] / 2) & has_poles
            last_change[active] = change
            is_open &= ~is_blocked | (position - origin[active] > horizon[active])
            is_out &= ~is_open
            self.found[active[is_blocked & ~is_open]] = position[is_blocked & ~is_open]
            # A target that runs off to infinity has a plateau by nature, and is arbitrary only if that never ends.
            has_moved = ~is_out & (root < _LEVEL_ROOT / 5) & (position - origin[active] > 0.1 * unit[active])
            is_finite = ~self.sides.is_unlimited[self.which[active]] & ~self.maxima.is_peak[active]
            self.is_level[active] |= (is_open & (near[_ROOT, active] < _LEVEL_ROOT)) | (has_moved & is_finite)
            stride[active] *= np.clip(0.6 / change, 0.5, 2) if is_cautious else 2
            self._record(active, np.stack([aim, position, root]), is_out)
            active = active[~(is_out | is_open | is_blocked)]

    def _narrow(self, active: Integers, tolerance: float, may_retry: bool) -> Integers:
        """Newton's method on the root deviance within the bracket, or else bisection.

        Gives the sides whose far end proves to be inside the interval, once it is approached from nearby.
        """
        near, far, passed = self.near, self.far, active[:0]
        inside_in_a_row, has_retried = np.zeros(len(self.which), int), np.full(len(self.which), not may_retry)
        latest = np.where(self.wanted - near[_ROOT] < far[_ROOT] - self.wanted, near, far)
        # Where the profile bends as sharply as the penalty, the aim must move further than the target is to.
        gearing = np.ones(len(self.which))
        for attempt in range(_MOST_STEPS):
            if not len(active):
                break
            low, high = near[_AIM, active], far[_AIM, active]
            aim = latest[_AIM, active] + gearing[active] * self._shortfall(active, latest[:, active])
            is_useful = (aim > low) & (aim < high) & (attempt < 6 or attempt % 2 == 0)
            aim = np.where(is_useful, aim, (low + high) / 2)
            is_retry = (inside_in_a_row[active] >= _RETRY_AFTER) & ~is_useful & ~has_retried[active]
            # A peak that is no higher than a point of its profile is about to be refitted, and its limits made again.
            is_retry &= ~self.maxima.is_peak[active] | (near[_ROOT, active] > 0)
            has_retried[active] |= is_retry
            aim = np.where(is_retry, high, aim)
            position, root, is_certain = self._point(active, aim, self._has_branches[active])
            secant = (aim - latest[_AIM, active]) / (position - latest[_POSITION, active])
            gearing[active] = np.fmin(np.fmax(secant, 1), _MOST_GEARING)
            latest[:, active] = point = np.stack([aim, position, root])
            # Against a jump of the profile the target stays where it is, however near to the far end it is aimed.
            response = np.abs(position - near[_POSITION, active]) / (aim - low)
            is_held = (response < _HELD) & (response * (high - aim) < _HELD**2 * self.stride[active]) & is_certain
            self._record(active, point, is_out := ~(root < self.wanted[active]))
            inside_in_a_row[active] = (inside_in_a_row[active] + 1) * ~is_out
            is_close = np.abs(root - self.wanted[active]) < tolerance
            corrected = position + np.nan_to_num(self._shortfall(active, point), posinf=0, neginf=0)
            corrected = np.clip(corrected, near[_POSITION, active], far[_POSITION, active])
            limit = np.where(is_close, corrected, near[_POSITION, active])
            # A target that stays a stride short of its aim is at its limit, whatever becomes of the searches beyond.
            is_pressed = near[_AIM, active] - near[_POSITION, active] > self.stride[active]
            self.found[active] = np.where(is_certain | ~is_out | is_pressed, limit, np.nan)
            is_wide = far[_AIM, active] - near[_AIM, active] > self._narrowest[active]
            passed = np.append(passed, active[is_retry & ~is_out & ~is_held & ~is_close])
            active = active[is_wide & ~is_close & (is_out | ~is_held)]
        return passed

    def _change_branch(self, active: Integers) -> Integers:
        """The sides whose limit is inside the interval after all, with the other coefficients at another peak."""
        active = active[np.isfinite(self.found[active])]
        is_scattered = self.geometry.is_nonlinear and self.geometry.work <= _BRANCH_WORK
        # Where there are known to be branches, the limit has been searched afresh already.
        is_doubted = self._may_be_trapped(active, self.inside[active]) & ~self._has_branches[active]
        if not len(active := active[is_doubted | is_scattered]):
            return np.zeros(0, int)
        aim, start = self.found[active], self.maxima.start[active]
        if is_scattered:
            best = self._from_scattered_starts(active, aim, start, self.inside[active])
        else:
            best = self._afresh(active, aim, start, self.geometry.obstacles, 60)
        position, root = self._settled(active, aim, best)
        # The target stops short of its aim, so the profile is continued to there along its slope.
        drop = root**2 / 2 + self.stiffness[active] * (aim - position) ** 2
        has_changed = (drop < self.wanted[active] ** 2 / 2 - _BRANCH_GAIN) & (aim - position < self.stride[active])
        if has_changed.any():
            # Beside a jump, the present branch also settles inside the cut-off.
            present = self._maximise(active, aim, self.inside[active], Obstacles(), 15)
            has_changed &= ~(present.value > best.value - _BRANCH_GAIN)
        changed = active[has_changed]
        self._has_branches[changed] = True
        self.inside[changed], self.near[:, changed] = (
            best.theta[has_changed],
            np.stack([aim, position, root])[:, has_changed],
        )
        return np.asarray(changed)

    def _record(self, active: Integers, point: Floats, is_out: Flags) -> None:
        self.far[:, active[is_out]], self.near[:, active[~is_out]] = point[:, is_out], point[:, ~is_out]

    def _shortfall(self, active: Integers, point: Floats) -> Floats:
        """How much further the target must go, at the slope that the penalty shows."""
        aim, position, root = point
        return np.asarray((self.wanted[active] - root) * root / (self.stiffness[active] * (aim - position)))

    def _point(self, active: Integers, aim: Floats, may_branch: Flags | bool) -> tuple[Floats, Floats, Flags]:
        """Where the target settles, the root deviance there, and whether that is certain."""
        obstacles, top, wanted = self.geometry.obstacles, self.maxima.value[active], self.wanted[active]
        start, log_sds = self.inside[active], list(self.geometry.log_sds)
        start[:, log_sds] = np.maximum(start[:, log_sds], self.maxima.start[active][:, log_sds] - _VISIBLE_SD)
        best = self._maximise(active, aim, start, Obstacles(noise=obstacles.noise), 40)
        # Before a point is called outside, search afresh too: a coefficient at its limit does not come back by itself.
        is_doubted = ~(best.value > top - (wanted - _LEVEL_ROOT) ** 2 / 2) & may_branch
        is_doubted &= self._may_be_trapped(active, best.theta)
        doubted = np.flatnonzero((is_doubted | (best.ending >= Ending.STALLED)) & (self._stalls[active] < _MOST_STALLS))
        is_confirmed, is_obstructed = np.zeros(len(active), bool), obstacles.constraints or obstacles.corners
        if len(doubted) and not self.geometry.keeps_to_branch:
            fresh = self._afresh(active[doubted], aim[doubted], self.maxima.start[active[doubted]], obstacles, 60)
            # At a constraint or a corner no gradient vanishes, but two searches that end alike confirm each other.
            is_confirmed[doubted] = np.isclose(fresh.value, best.value[doubted], 1e-9, 1e-3) & is_obstructed
            self._has_branches[active[doubted]] |= fresh.value > best.value[doubted] + _BRANCH_GAIN
            best.improve(doubted, fresh)
            if obstacles.corners and len(stalled := np.flatnonzero((best.ending == Ending.STALLED) & ~is_confirmed)):
                best.improve(stalled, self._maximise(active[stalled], aim[stalled], best.theta[stalled], obstacles, 60))
        if self.geometry.is_nonlinear:
            # The way on may lie through infinity, where one unknown changes sign as another passes zero.
            lag = aim - self.sides.target(best.theta, self.which[active], order=0).value
            is_behind = ~(best.value > top - wanted**2 / 2) | (lag > 0.1 * self.stride[active])
            is_behind &= self._scatterings[active] < _MOST_SCATTERINGS
            if len(stuck := np.flatnonzero(is_behind & (best.ending >= Ending.CONSTRAINT))):
                self._scatterings[active[stuck]] += 1
                starts = self.maxima.start[active[stuck]]
                best.improve(stuck, self._from_scattered_starts(active[stuck], aim[stuck], starts))
        elif not is_obstructed:
            self._stalls[active] += best.ending == Ending.STALLED
        # A long step may fall into a peak that does not count, such as a collapsed state's.
        best.value[self.sides.model.is_spurious(best.theta, self.sides.members[self.which[active]])] = -np.inf
        position, root = self._settled(active, aim, best)
        self.level_until[active] = np.maximum(self.level_until[active], np.where(root < _LEVEL_ROOT, position, -np.inf))
        self.inside[active[root < wanted]] = best.theta[root < wanted]
        return position, root, (best.ending < Ending.STALLED) | (best.decrement < 1e-2) | is_confirmed

    def _may_be_trapped(self, active: Integers, theta: Floats) -> Flags:
        """Whether a fresh search could end higher.

        In a mixed model, only at a fixed coefficient's limit, or at a correlation of ±1 whose opposite is higher.
        """
        travel, log_sds = theta - self.maxima.start[active], list(self.geometry.log_sds)
        if not log_sds:
            return np.full(len(active), not self.geometry.keeps_to_branch)
        is_at_limit = np.abs(travel[:, : log_sds[0]]).max(axis=1, initial=0) > 2 * _VISIBLE_SD
        has_correlations = len(log_sds) < theta.shape[1] - log_sds[0]
        is_singular = has_correlations & (travel[:, log_sds] < -_VISIBLE_SD).any(axis=1)
        return np.asarray(is_at_limit | (is_singular & self.sides.is_of_variances[self.which[active]]))

    def _settled(self, active: Integers, aim: Floats, best: Optimum) -> tuple[Floats, Floats]:
        position = self.sides.target(best.theta, self.which[active], order=0).value
        value = best.value + self.stiffness[active] * (position - aim) ** 2 / 2
        self.sides.note_higher(self.which[active], best.theta, value)
        return position, np.sqrt(2 * np.maximum(self.maxima.value[active] - value, 0))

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
        obstacles = Obstacles(noise=self.geometry.obstacles.noise)
        return self._afresh(active[tries], aim[tries], points, obstacles, 15).best_of(len(active))

    def _afresh(self, active: Integers, aim: Floats, start: Floats, obstacles: Obstacles, iterations: int) -> Optimum:
        """A search from far off does not count if it ends on the side of a peak that was set aside."""
        # Under a soft penalty it would slide back to the maximum, and so to the branch that is already known.
        found = self._climb(active, aim, start, obstacles, iterations)
        is_rival = self.maxima.take(active).is_rival(found.theta)
        found.value[is_rival], found.ending[is_rival] = -np.inf, Ending.IMPOSSIBLE
        return found

    def _maximise(self, active: Integers, aim: Floats, start: Floats, obstacles: Obstacles, iterations: int) -> Optimum:
        """A stiff penalty makes a narrow valley and short steps, so a long way is first gone under a soft one."""
        if not self.geometry.is_nonlinear and not self.geometry.keeps_to_branch:
            start = start.copy()
            lag = aim - self.sides.target(start, self.which[active], order=0).value
            if len(far := np.flatnonzero(np.abs(lag) > self.stride[active])):
                soft = self._climb(
                    active[far], aim[far], start[far], Obstacles(noise=obstacles.noise), 15, is_soft=True
                )
                start[far] = soft.theta
        return self._climb(active, aim, start, obstacles, iterations)

    def _climb(
        self, active: Integers, aim: Floats, start: Floats, obstacles: Obstacles, iterations: int, is_soft: bool = False
    ) -> Optimum:
        sides, which = self.sides, self.which[active]
        stiffness = self.stiffness[active] * (_SOFTENING if is_soft else 1)
        objective = penalised(renumbered(sides.objective, which), selected(sides.target, which), aim, stiffness)
        trust_radius = np.maximum(FIRST_RADIUS, np.abs(aim - self.origin[active]) / self.unit[active])
        tolerance = _SOFT_TOLERANCE if is_soft else _TOLERANCE + obstacles.noise
        value_only = is_soft or bool(self.geometry.log_sds)
        return climb(objective, start, obstacles, tolerance, trust_radius, iterations, value_only)
