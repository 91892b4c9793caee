"""Profile-likelihood limits of any smooth function of the coefficients, for many at once.

Newton's method goes straight to each limit. Where that cannot be trusted (a boundary, an expression, a lopsided
likelihood) the profile is followed outwards from the maximum, one maximisation a step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.likelihood import Evaluation, Likelihood
from verosim.inference.newton import CLEAR, Curvature, End, Summit, climb, is_finite
from verosim.inference.starts import scattered
from verosim.inference.structure import Obstacles

Target = Callable[[Floats, Integers], Evaluation]
"""Takes points, and the number of the request that each belongs to."""

UNLIMITED_VARIANCE = 1e3
_LONGEST_JUMP = 6.0
_CELLS = 4_000_000


def linear_target(directions: Floats) -> Target:
    no_bend = np.zeros((1, 1, 1))
    return lambda theta, which: Evaluation(np.vecdot(theta, directions[which]), directions[which], no_bend)


@dataclass(frozen=True)
class Maxima:
    """One entry a line of data."""

    theta: Floats
    value: Floats
    covariance: Floats
    is_peak: Flags
    home: Floats
    """A point well inside the parameter space."""
    drift: Floats
    """The last stretch of the way to infinity; zero for a point that is not on its way."""

    @staticmethod
    def of(summit: Summit, home: Floats) -> "Maxima":
        curvature = Curvature.of(np.nan_to_num(summit.hessian, posinf=0, neginf=0))
        drift = np.where((summit.end == End.DRIFT)[:, None], summit.drift, 0)
        return Maxima(summit.theta, summit.value, curvature.inverse(), summit.end == End.PEAK, home, drift)

    def take(self, index: Integers) -> "Maxima":
        return Maxima(*(getattr(self, each.name)[index] for each in fields(self)))


@dataclass(frozen=True)
class Limits:
    estimate: Floats
    """Infinite on a boundary."""
    is_arbitrary: Flags
    """Whether values far from the estimate are just as likely."""
    ends: Floats
    """By cut-off, then side, then request."""
    higher: list[tuple[int, Floats]]
    """Lines and points at which the likelihood was found above the supposed maximum."""


def spread(maxima: Maxima, gradient: Floats) -> tuple[Floats, Flags]:
    """A target's variance, and whether it runs off to infinity with the maximum."""
    variance = np.vecdot(gradient, (maxima.covariance @ gradient[:, :, None])[:, :, 0])
    size = np.vecdot(gradient, gradient)
    is_moving = np.vecdot(gradient, maxima.drift) ** 2 > 2 * size
    return variance, ~maxima.is_peak & ((variance > UNLIMITED_VARIANCE * size) | is_moving)


def limits(
    likelihood: Likelihood, maxima: Maxima, lines: Integers, target: Target, cutoffs: Sequence[Floats]
) -> Limits:
    """Each request has its line of data, and for each of `cutoffs` a deviance."""
    count = len(lines)
    result = Limits(np.empty(count), np.empty(count, bool), np.empty((len(cutoffs), 2, count)), [])
    step = max(_CELLS // max(maxima.theta.shape[1], 1) ** 2, 1)
    for first in range(0, count, step):
        requests = np.arange(first, min(first + step, count))
        both = np.tile(requests, 2)
        sides = np.repeat([-1.0, 1.0], len(requests))
        search = _Search(likelihood, maxima.take(lines[both]), lines[both], both, sides, target, result.higher)
        for number, cutoff in enumerate(cutoffs):
            result.ends[number][:, requests] = search.ends(np.sqrt(cutoff[both])).reshape(2, -1)
        runs_off = (search.runs_off * sides).reshape(2, -1).sum(axis=0)
        result.estimate[requests] = np.where(runs_off, np.copysign(np.inf, runs_off), search.centre[: len(requests)])
        result.is_arbitrary[requests] = search.is_level.reshape(2, -1).any(axis=0)
    return result


class _Search:
    """One side of each request. Positions are multiplied by the side, so that every search goes upwards."""

    def __init__(
        self,
        likelihood: Likelihood,
        maxima: Maxima,
        lines: Integers,
        requests: Integers,
        sides: Floats,
        target: Target,
        higher: list[tuple[int, Floats]],
    ) -> None:
        self.likelihood, self.maxima, self.lines, self.sides, self.higher = likelihood, maxima, lines, sides, higher
        self._target, self._requests = target, requests
        everything = np.arange(len(lines))
        self.origin, self.gradient, _ = self.target(maxima.theta, everything)
        self.centre = self.origin * sides
        self.variance, self.is_unlimited = spread(maxima, self.gradient)
        self.is_fixed = ~(np.isfinite(self.origin) & (self.variance > 0))
        travel = np.vecdot(self.gradient, maxima.theta - maxima.home) / np.linalg.norm(self.gradient, axis=1)
        # One that has hardly moved may lie on a plateau with two ends, which only its profile can tell.
        self.runs_off = self.is_unlimited & (travel > 3)
        self.may_run_off = self.is_unlimited & (travel > 0)
        self.is_level = np.zeros(len(lines), bool)
        # The last point reached on each profile, its signed root deviance, and the way on from it.
        self.point, self.found, self.root = maxima.theta.copy(), self.origin.copy(), np.zeros(len(lines))
        self.rate = np.sqrt(self.variance)
        self.tangent = (maxima.covariance @ self.gradient[:, :, None])[:, :, 0] / self.variance[:, None]
        self.is_direct = maxima.is_peak & ~self.is_fixed & (not likelihood.structure.is_nonlinear)

    def target(self, theta: Floats, which: Integers) -> Evaluation:
        value, gradient, hessian = self._target(theta, self._requests[which])
        side = self.sides[which]
        return Evaluation(value * side, gradient * side[:, None], hessian * side[:, None, None])

    def ends(self, root: Floats) -> Floats:
        self.is_direct &= (
            np.abs(self.tangent).max(axis=1, initial=0) * self.rate * np.abs(root - self.root) < _LONGEST_JUMP
        )
        if self.is_direct.any():
            self._solve(np.flatnonzero(self.is_direct), root)
        is_hard = ~self.is_direct & ~self.is_fixed & ~self.runs_off
        if is_hard.any():
            self._follow(np.flatnonzero(is_hard), root)
        self.found[self.runs_off] = np.inf
        self.root = root
        ends: Floats = self.found * self.sides
        return ends

    def _note_higher(self, which: Integers, theta: Floats, value: Floats) -> None:
        top = self.maxima.value[which]
        for place in np.flatnonzero(value > top + 1e-5 + 1e-10 * np.abs(top)):
            self.higher.append((int(self.lines[which[place]]), theta[place].copy()))

    def _solve(self, active: Integers, wanted: Floats) -> None:
        """Newton's method on two conditions together: the other coefficients at their best, the deviance as wanted."""
        advance = self.rate[active] * (wanted - self.root)[active]
        self.point[active] += self.tangent[active] * advance[:, None]
        self.found[active] += advance
        active = active[np.abs(wanted - self.root)[active] > 1e-3 * wanted[active]]
        for _ in range(12):
            if not len(active):
                return
            theta, variance = self.point[active], self.variance[active]
            at, goal = self.likelihood(theta, self.lines[active]), self.target(theta, active)
            self._note_higher(active, theta, at.value)
            pull = np.vecdot(at.gradient, self.tangent[active])
            # Stiffening the target's own direction leaves a matrix that is definite if the others are at a maximum.
            stiffness = goal.gradient[:, :, None] * goal.gradient[:, None, :] * (10 / variance)[:, None, None]
            hessian = at.hessian - pull[:, None, None] * goal.hessian - stiffness
            is_sound = is_finite(Evaluation(at.value + goal.value, at.gradient, hessian))
            curvature = Curvature.of(np.where(is_sound[:, None, None], hessian, 0))
            tangent = curvature.solve(goal.gradient)
            tangent /= np.vecdot(tangent, goal.gradient)[:, None]
            inner = curvature.solve(at.gradient)
            inner -= tangent * np.vecdot(inner, goal.gradient)[:, None]
            gain = np.vecdot(inner, at.gradient)
            root = np.sqrt(2 * (self.maxima.value[active] - at.value) - gain)
            rate = -root / np.vecdot(at.gradient, tangent)
            advance = rate * (wanted[active] - root)
            step = inner + tangent * advance[:, None]
            is_sound &= (curvature.values[:, 0] > 1e-6) & (rate > 0) & (goal.value + advance > self.origin[active])
            is_sound &= np.abs(step).max(axis=1) < _LONGEST_JUMP
            self.is_direct[active[~is_sound]] = False
            self.point[active], self.found[active] = theta + step, goal.value + advance
            self.tangent[active], self.rate[active] = tangent, rate
            active = active[is_sound & ((np.abs(wanted[active] - root) > 1e-3) | (gain > 1e-5))]
        self.is_direct[active] = False

    def _follow(self, which: Integers, wanted: Floats) -> None:
        path = _Path(self, which, wanted[which])
        self.found[which], is_level = path.crossings()
        is_gone = self.may_run_off[which] & is_level & np.isinf(self.found[which])
        self.runs_off[which] |= is_gone
        self.is_level[which] = (is_level | self.may_run_off[which]) & ~is_gone


class _Path:
    """Follows profiles by tethering the target to a post and maximising: each maximum is a point of the profile."""

    def __init__(self, search: _Search, which: Integers, wanted: Floats) -> None:
        self.search, self.which, self.wanted = search, which, wanted
        self.maxima = search.maxima.take(which)
        self.unit = np.linalg.norm(search.gradient[which], axis=1)
        self.stride = np.clip(np.sqrt(search.variance[which]), 1e-3 * self.unit * ~self.maxima.is_peak, self.unit)
        self.stiffness = 1e3 / self.stride**2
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
        if len(doubted):
            home = self.maxima.home[active[doubted]]
            best.improve(doubted, self._tethered(active[doubted], post[doubted], home, structure.obstacles, 60))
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
        search._note_higher(self.which[active], best.theta, value)
        root = np.sqrt(2 * np.maximum(self.maxima.value[active] - value, 0))
        is_inside = root < self.wanted[active]
        self.inside[active[is_inside]] = best.theta[is_inside]
        return position, root, (best.end < End.STALLED) | (best.remaining < 1e-2)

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
        return found, is_level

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
