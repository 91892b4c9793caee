"""Profile-likelihood limits of any smooth function of the coefficients, for many at once.

Newton's method goes straight to each limit. Where that cannot be trusted (a boundary, an expression, a lopsided
likelihood) the profile is followed outwards from the maximum, one maximisation a step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.likelihood import Evaluation, Likelihood
from verosim.inference.newton import Curvature, End, climb, is_finite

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

    def take(self, index: Integers) -> "Maxima":
        return Maxima(*(getattr(self, each.name)[index] for each in fields(self)))


@dataclass(frozen=True)
class Limits:
    estimate: Floats
    """Infinite on a boundary; NaN where every value is as likely."""
    ends: Floats
    """By cut-off, then side, then request."""
    higher: list[tuple[int, Floats]]
    """Lines and points at which the likelihood was found above the supposed maximum."""


def spread(maxima: Maxima, gradient: Floats) -> tuple[Floats, Flags]:
    """A target's variance, and whether it runs off to infinity with the maximum."""
    variance = np.vecdot(gradient, (maxima.covariance @ gradient[:, :, None])[:, :, 0])
    return variance, ~maxima.is_peak & (variance > UNLIMITED_VARIANCE * np.vecdot(gradient, gradient))


def limits(
    likelihood: Likelihood, maxima: Maxima, lines: Integers, target: Target, cutoffs: Sequence[Floats]
) -> Limits:
    """Each request has its line of data, and for each of `cutoffs` a deviance."""
    count = len(lines)
    result = Limits(np.empty(count), np.empty((len(cutoffs), 2, count)), [])
    step = max(_CELLS // max(maxima.theta.shape[1], 1) ** 2, 1)
    for first in range(0, count, step):
        requests = np.arange(first, min(first + step, count))
        both = np.tile(requests, 2)
        sides = np.repeat([-1.0, 1.0], len(requests))
        search = _Search(likelihood, maxima.take(lines[both]), lines[both], both, sides, target, result.higher)
        for number, cutoff in enumerate(cutoffs):
            result.ends[number][:, requests] = search.ends(np.sqrt(cutoff[both])).reshape(2, -1)
        is_level = search.is_level.reshape(2, -1).all(axis=0)
        is_unlimited = (search.runs_off & np.isinf(search.found * sides)).reshape(2, -1).any(axis=0)
        estimate = np.where(
            is_unlimited, (search.runs_off * sides).reshape(2, -1).sum(axis=0) * np.inf, search.centre[: len(requests)]
        )
        result.estimate[requests] = np.where(is_level, np.nan, estimate)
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
        self.variance, is_unlimited = spread(maxima, self.gradient)
        self.is_fixed = ~(np.isfinite(self.origin) & (self.variance > 0))
        self.runs_off = is_unlimited & (np.vecdot(self.gradient, maxima.theta - maxima.home) > 0)
        self.is_level = self.runs_off.copy()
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
        self.found[which], self.is_level[which] = path.crossings()


class _Path:
    """Follows profiles by tethering the target to a post and maximising: each maximum is a point of the profile."""

    def __init__(self, search: _Search, which: Integers, wanted: Floats) -> None:
        self.search, self.which, self.wanted = search, which, wanted
        self.maxima = search.maxima.take(which)
        self.unit = np.linalg.norm(search.gradient[which], axis=1)
        self.stride = np.clip(np.sqrt(search.variance[which]), 1e-3 * self.unit * ~self.maxima.is_peak, self.unit)
        self.stiffness = 1e3 / self.stride**2
        self.inside = self.maxima.theta.copy()

    def pulled(self, active: Integers, post: Floats) -> tuple[Floats, Floats, Flags]:
        """Where the target settles, the root deviance there, and whether that is certain."""
        search, count = self.search, len(active)
        # A coefficient that has gone to its limit does not come back by itself, so each search also starts afresh.
        pairs, posts = np.tile(active, 2), np.tile(post, 2)

        def tethered(theta: Floats, tries: Integers, barrier: float) -> Evaluation:
            request = self.which[pairs[tries]]
            at, goal = search.likelihood(theta, search.lines[request], barrier), search.target(theta, request)
            stiffness, stretch = self.stiffness[pairs[tries]], goal.value - posts[tries]
            bend = goal.gradient[:, :, None] * goal.gradient[:, None, :] + stretch[:, None, None] * goal.hessian
            return Evaluation(
                at.value - stiffness * stretch**2 / 2,
                at.gradient - (stiffness * stretch)[:, None] * goal.gradient,
                at.hessian - stiffness[:, None, None] * bend,
            )

        starts = np.concatenate([self.inside[active], self.maxima.home[active]])
        radius = np.maximum(4, np.abs(posts - search.origin[self.which[pairs]]) / self.unit[pairs])
        both = climb(tethered, starts, search.likelihood.structure.has_walls, 1e-7, radius)
        best = both.take(np.arange(count))
        best.improve(np.arange(count), both.take(np.arange(count, 2 * count)))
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
        stride, active = self.stride * self.wanted, np.arange(count)
        for _ in range(40):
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
            is_open &= ~is_walled | (position - origin[active] > horizon[active])
            is_out &= ~is_open
            found[active[is_walled & ~is_open]] = position[is_walled & ~is_open]
            is_level[active] = is_open & (near[2, active] < 1e-2)
            point = np.stack([post, position, root])
            far[:, active[is_out]], near[:, active[~is_out]] = point[:, is_out], point[:, ~is_out]
            stride[active] *= 2
            active = active[~(is_out | is_open | is_walled)]
        self._narrow(np.flatnonzero(~np.isnan(far[0])), near, far, found)
        return found, is_level

    def _narrow(self, active: Integers, near: Floats, far: Floats, found: Floats) -> None:
        """False position on the root deviance, with the Illinois rule against an end that never moves."""
        short, over = self.wanted - near[2], np.fmin(far[2], 1e3) - self.wanted
        last = np.zeros(len(found))
        for _ in range(60):
            if not len(active):
                return
            share = short[active] / (short[active] + over[active])
            # On the plateau of a boundary, the line between the ends says little.
            share = np.where((near[2, active] < 0.2) | (far[2, active] > 20), np.clip(share, 0.3, 0.9), share)
            post = near[0, active] + share * (far[0, active] - near[0, active])
            position, root, is_certain = self.pulled(active, post)
            miss = np.fmin(root, 1e3) - self.wanted[active]
            is_out = miss >= 0
            other = np.where(is_out, near[:, active], far[:, active])
            correction = np.nan_to_num(miss * (other[1] - position) / (other[2] - root))
            is_close = np.abs(miss) < 1e-5
            found[active] = np.where(is_certain | ~is_out, position - correction * is_close, np.nan)
            outer, inner = active[is_out], active[~is_out]
            point = np.stack([post, position, root])
            far[:, outer], near[:, inner] = point[:, is_out], point[:, ~is_out]
            over[outer], short[inner] = miss[is_out], -miss[~is_out]
            short[outer[last[outer] > 0]] /= 2
            over[inner[last[inner] < 0]] /= 2
            last[active] = np.where(is_out, 1, -1)
            active = active[~is_close & (far[0, active] - near[0, active] > 1e-8 * self.stride[active])]
