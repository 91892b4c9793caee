"""Profiles followed step by step, where going straight to a limit cannot be trusted."""

from typing import TYPE_CHECKING

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.likelihood import Evaluation
from verosim.inference.newton import CLEAR, End, Summit, climb
from verosim.inference.starts import scattered
from verosim.inference.structure import Obstacles

if TYPE_CHECKING:
    from verosim.inference.profile import Search


class Path:
    """Follows profiles by tethering the target to a post and maximising: each maximum is a point of the profile."""

    def __init__(self, search: "Search", which: Integers, wanted: Floats) -> None:
        self.search, self.which, self.wanted = search, which, wanted
        self.maxima = search.maxima.take(which)
        self.unit = np.linalg.norm(search.gradient[which], axis=1)
        self.stride = np.clip(np.sqrt(search.variance[which]), 0.05 * self.unit * ~self.maxima.is_peak, self.unit)
        self.stiffness = 1e3 / self.stride**2
        self.level_until = np.full(len(which), -np.inf)
        self.inside = self.maxima.theta.copy()

    def _tethered(self, active: Integers, post: Floats, start: Floats, obstacles: Obstacles, iterations: int) -> Summit:
        search, requests = self.search, self.which[active]

        def objective(theta: Floats, which: Integers, barrier: float) -> Evaluation:
            at = search.likelihood(theta, search.lines[requests[which]], barrier)
            goal = search.target(theta, requests[which])
            stiffness, stretch = self.stiffness[active[which]], goal.value - post[which]
            bend = goal.gradient[:, :, None] * goal.gradient[:, None, :] + stretch[:, None, None] * goal.hessian
            return Evaluation(
                at.value - stiffness * stretch**2 / 2,
                at.gradient - (stiffness * stretch)[:, None] * goal.gradient,
                at.hessian - stiffness[:, None, None] * bend,
            )

        radius = np.maximum(4, np.abs(post - search.origin[requests]) / self.unit[active])
        return climb(objective, start, obstacles, 1e-6, radius, iterations)

    def _lags(self, active: Integers, post: Floats, found: Summit) -> Flags:
        is_low = ~(found.value > self.maxima.value[active] - self.wanted[active] ** 2 / 2)
        return np.asarray(
            is_low | (post - self.search.target(found.theta, self.which[active]).value > 0.1 * self.stride[active])
        )

    def pulled(self, active: Integers, post: Floats) -> tuple[Floats, Floats, Flags]:
        """Where the target settles, the root deviance there, and whether that is certain."""
        search, structure = self.search, self.search.likelihood.structure
        best = self._tethered(active, post, self.inside[active], CLEAR, 40)
        # Before a point is called outside, search afresh too: a coefficient at its limit does not come back by itself.
        is_inside = best.value > self.maxima.value[active] - (self.wanted[active] - 0.01) ** 2 / 2
        doubted = np.flatnonzero(~is_inside | (best.end >= End.STALLED))
        is_confirmed = np.zeros(len(active), bool)
        if len(doubted):
            home = self.maxima.home[active[doubted]]
            fresh = self._tethered(active[doubted], post[doubted], home, structure.obstacles, 60)
            # Pressed against a wall no gradient vanishes, but two searches that end alike confirm each other.
            is_confirmed[doubted] = np.isclose(fresh.value, best.value[doubted], 1e-9, 1e-3) & structure.obstacles.walls
            best.improve(doubted, fresh)
        if structure.is_nonlinear and len(
            stuck := np.flatnonzero((best.end >= End.WALL) & self._lags(active, post, best))
        ):
            # The way on may lie through infinity, where one unknown changes sign as another passes zero.
            starts = np.concatenate(scattered(structure, self.maxima.home[active[stuck]]))
            tries = np.resize(stuck, len(starts))
            goal = search.target(starts, self.which[active[tries]])
            starts += goal.gradient * ((post[tries] - goal.value) / np.vecdot(goal.gradient, goal.gradient))[:, None]
            best.improve(stuck, self._tethered(active[tries], post[tries], starts, CLEAR, 15).best_of(len(stuck)))
        position = search.target(best.theta, self.which[active]).value
        value = best.value + self.stiffness[active] * (position - post) ** 2 / 2
        search.note_higher(self.which[active], best.theta, value)
        root = np.sqrt(2 * np.maximum(self.maxima.value[active] - value, 0))
        self.level_until[active] = np.maximum(self.level_until[active], np.where(root < 1e-2, position, -np.inf))
        is_inside = root < self.wanted[active]
        self.inside[active[is_inside]] = best.theta[is_inside]
        return position, root, (best.end < End.STALLED) | (best.remaining < 1e-2) | is_confirmed

    def crossings(self) -> tuple[Floats, Flags]:
        count = len(self.which)
        origin = self.search.origin[self.which]
        found, is_level = np.full(count, np.inf), np.zeros(count, bool)
        # The post, the target's position and the root deviance: at the last point inside, and at the first outside.
        near, far = np.stack([origin, origin, np.zeros(count)]), np.full((3, count), np.nan)
        travel = np.abs(self.maxima.theta - self.maxima.home).max(axis=1)
        horizon = self.unit * (20 + 3 * travel)
        # An expression's profile can dip and rise again, so it is followed in steps too short to miss the dip.
        is_winding = self.search.likelihood.structure.is_nonlinear
        stride, active = self.stride * (0.3 if is_winding else 1.1 * self.wanted), np.arange(count)
        for _ in range(60):
            if not len(active):
                break
            post = near[0, active] + stride[active]
            position, root, is_certain = self.pulled(active, post)
            is_beyond = post - origin[active] > horizon[active]
            is_out = ~(root < self.wanted[active])
            is_flat = np.abs(root - near[2, active]) < 1e-3
            is_walled = ~is_out & is_flat & (position - near[1, active] < 1e-4 * stride[active]) & is_certain
            # Far out, a search that fails has met overflow, not the end of the interval.
            is_open = is_beyond & ((is_flat & ~is_out) | ~is_certain)
            is_open |= is_flat & ~is_out & (root > 0.05) & (position - near[1, active] > 3 * self.unit[active])
            is_open &= ~is_walled | (position - origin[active] > horizon[active])
            is_out &= ~is_open
            found[active[is_walled & ~is_open]] = position[is_walled & ~is_open]
            # A target that runs off to infinity has a plateau by nature, and is arbitrary only if that never ends.
            has_moved = ~is_out & (root < 2e-3) & (position - origin[active] > 0.1 * self.unit[active])
            is_plain = ~self.search.is_unlimited[self.which[active]] & ~self.maxima.is_peak[active]
            is_level[active] |= (is_open & (near[2, active] < 1e-2)) | (has_moved & is_plain)
            point = np.stack([post, position, root])
            stride[active] *= np.clip(0.6 / np.abs(root - near[2, active]), 0.5, 2) if is_winding else 2
            far[:, active[is_out]], near[:, active[~is_out]] = point[:, is_out], point[:, ~is_out]
            active = active[~(is_out | is_open | is_walled)]
        self._narrow(np.flatnonzero(~np.isnan(far[0])), near, far, found)
        # On a boundary, a profile that is still level this far out ends only where the arithmetic does.
        is_endless = self.level_until > self.search.target(self.maxima.home, self.which).value + 4 * self.unit
        is_endless &= ~self.maxima.is_peak
        return np.where(is_endless, np.inf, found), is_level | is_endless

    def _narrow(self, active: Integers, near: Floats, far: Floats, found: Floats) -> None:
        """Newton's method on the root deviance, whose slope the tether's tension gives; else halving the bracket."""
        latest = np.where(self.wanted - near[2] < far[2] - self.wanted, near, far)
        for attempt in range(60):
            if not len(active):
                return
            low, high = near[0, active], far[0, active]
            post = latest[0, active] + self._shortfall(active, latest[:, active])
            is_useful = (post > low) & (post < high) & (attempt < 6 or attempt % 2 == 0)
            post = np.where(is_useful, post, (low + high) / 2)
            position, root, is_certain = self.pulled(active, post)
            latest[:, active] = point = np.stack([post, position, root])
            is_out = ~(root < self.wanted[active])
            far[:, active[is_out]], near[:, active[~is_out]] = point[:, is_out], point[:, ~is_out]
            is_close = np.abs(root - self.wanted[active]) < 3e-4
            correction = np.where(is_close, np.nan_to_num(self._shortfall(active, point), posinf=0, neginf=0), 0)
            correction = np.clip(correction, near[1, active] - position, far[1, active] - position)
            found[active] = np.where(
                is_certain | ~is_out, np.where(is_close, position + correction, near[1, active]), np.nan
            )
            active = active[~is_close & (far[0, active] - near[0, active] > 1e-7 * self.stride[active])]

    def _shortfall(self, active: Integers, point: Floats) -> Floats:
        post, position, root = point
        return np.asarray((self.wanted[active] - root) * root / (self.stiffness[active] * (post - position)))
