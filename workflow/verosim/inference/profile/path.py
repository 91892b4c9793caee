"""Profiles followed step by step, where going straight to a limit cannot be trusted."""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.profile.points import BRANCH_GAIN, LEVEL_ROOT, MOST_STALLS, ProfilePoints
from verosim.inference.profile.sides import Sides
from verosim.numerics.objective import Obstacles

_LEAST_STRIDE = 0.01
"""Of the distance gone. Under the first stride's penalty, a target far out would be lost in its own rounding."""
_MOST_STEPS = 60
ROOT_TOLERANCE = 3e-4
"""Of the root deviance at a limit, before a last correction along the profile's slope."""
_NARROWEST = 1e-6
"""Of a stride. A bracket this narrow holds a jump of the profile, not a crossing."""
_NARROWEST_IF_ROUGH = 2e-2
"""The same where a state collapses or searches stall, as the steps taken then move the place by more than this."""
_JUMP = 0.5
"""Of the root deviance. No smooth profile changes so much over that width."""
_RETRY_AFTER = 3
"""So many points in a row inside a bracket cast doubt on its far end, which was reached by a longer step."""
_MOST_GEARING = 10
_HELD = 3e-3
"""A target that follows its aim by less than this share is held by a jump."""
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
_MOST_BRANCHES = 4
_BRANCH_WORK = 20_000
"""With more rows than this an interval is too narrow to reach another branch."""

# The rows of an array of points on a profile.
_AIM, _POSITION, _ROOT = range(3)


class Path(ProfilePoints):
    """The profiles of the sides `which`, each as far as the root deviance `wanted`."""

    def __init__(self, sides: Sides, which: Integers, wanted: Floats, earlier: "Path | None" = None) -> None:
        """It goes on from where an `earlier` path stopped inside this interval."""
        super().__init__(sides, which, wanted)
        # The last point inside, and the first outside.
        self.near, self.far = np.stack([self.origin, self.origin, 0 * self.unit]), np.full((3, len(which)), np.nan)
        self.found, self.is_level = np.full(len(which), np.inf), np.zeros(len(which), bool)
        self._unsettled = np.arange(len(which))
        if earlier:
            _, own, theirs = np.intersect1d(which, earlier.which, return_indices=True)
            own, theirs = (each[wanted[own] >= earlier.wanted[theirs]] for each in (own, theirs))
            self.inside[own], self.near[:, own] = earlier.inside[theirs], earlier.near[:, theirs]
            self.level_until[own], self.is_level[own] = earlier.level_until[theirs], earlier.is_level[theirs]
            # A side that was open or constrained inside a narrower interval is so inside this one.
            self.found[own] = earlier.found[theirs]
            # So is one whose branch ended.
            is_narrow = (earlier.far - earlier.near)[_AIM, theirs] <= earlier._narrowest[theirs]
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
        travelled = np.abs(self.inside - self.maxima.theta).max(axis=1)
        has_overflowed = (travelled > _NEAR_OVERFLOW) & self.geometry.is_nonlinear
        return np.where(is_endless | has_overflowed, np.inf, self.found), self.is_level | is_endless

    @property
    def _narrowest(self) -> Floats:
        is_jump = ~(self.far[_ROOT] - self.near[_ROOT] < _JUMP)
        is_rough = (self._stalls >= MOST_STALLS) | (is_jump & self.geometry.keeps_to_branch)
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
            is_open |= is_flat & (root > 5 * LEVEL_ROOT) & (advance > 3 * unit[active])
            # Towards a pole, as where a heavy tail's mean becomes infinite, the changes shrink as the steps double.
            is_settling = _SETTLING * change < np.minimum(last_change[active], self.wanted[active] - root)
            is_open |= is_settling & is_certain & (advance > np.maximum(unit, stride / 2)[active]) & (not is_cautious)
            # Beside the pole itself rounding defeats the search, however level the profile has become.
            is_open |= is_at_pole[active] & ~is_certain
            is_at_pole[active] = is_flat & (root > 5 * LEVEL_ROOT) & (advance > stride[active] / 2) & has_poles
            last_change[active] = change
            is_open &= ~is_blocked | (position - origin[active] > horizon[active])
            is_out &= ~is_open
            self.found[active[is_blocked & ~is_open]] = position[is_blocked & ~is_open]
            # A target that runs off to infinity has a plateau by nature, and is arbitrary only if that never ends.
            has_moved = ~is_out & (root < LEVEL_ROOT / 5) & (position - origin[active] > 0.1 * unit[active])
            is_finite = ~self.sides.is_unlimited[self.which[active]] & ~self.maxima.is_peak[active]
            self.is_level[active] |= (is_open & (near[_ROOT, active] < LEVEL_ROOT)) | (has_moved & is_finite)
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
        has_changed = (drop < self.wanted[active] ** 2 / 2 - BRANCH_GAIN) & (aim - position < self.stride[active])
        if has_changed.any():
            # Beside a jump, the present branch also settles inside the cut-off.
            present = self._maximise(active, aim, self.inside[active], Obstacles(), 15)
            has_changed &= ~(present.value > best.value - BRANCH_GAIN)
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
