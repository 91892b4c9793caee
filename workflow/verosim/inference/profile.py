"""Profile-likelihood limits of any smooth function of the coefficients, for many at once.

Newton's method goes straight to each limit. Where that cannot be trusted (a boundary, an expression, a lopsided
likelihood) the profile is followed outwards from the maximum, one maximisation a step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import special

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.likelihood import Evaluation, Likelihood
from verosim.inference.newton import End, Summit
from verosim.inference.structure import Structure
from verosim.inference.tether import Path
from verosim.numerics.curvature import Curvature

Target = Callable[[Floats, Integers], Evaluation]
"""Takes points, and the number of the request that each belongs to."""

UNLIMITED_VARIANCE = 1e3
_LONGEST_JUMP = 6.0
_CELLS = 16_000_000
_MANY = 12
_MANY_ROWS = 2000


def chi_square_cutoff(level: float, degrees: int = 1) -> float:
    return float(special.chdtri(degrees, 1 - level))


def linear_target(directions: Floats) -> Target:
    no_bend = np.zeros((1, 1, 1))
    return lambda theta, which: Evaluation(np.vecdot(theta, directions[which]), directions[which], no_bend)


@dataclass(frozen=True)
class Maxima:
    """One entry a line of data. Where there is only one line, all requests share its matrices."""

    theta: Floats
    value: Floats
    is_peak: Flags
    home: Floats
    """A point well inside the parameter space."""
    drift: Floats
    """The last stretch of the way to infinity; zero for a point that is not on its way."""
    is_steady: Flags
    """A peak, or a separation: rows that are fitted perfectly stay so whatever the other coefficients do."""
    outward: Floats
    """The way along which any other boundary lies. It stays one for as long as the likelihood rises that way."""
    covariance: Floats
    held: Floats
    """Curvature that holds a boundary's directions still."""
    steady_covariance: Floats

    @staticmethod
    def of(summit: Summit, home: Floats, structure: Structure) -> "Maxima":
        hessian = np.nan_to_num(summit.hessian, posinf=0, neginf=0)
        curvature, is_drifting = Curvature.of(hessian), summit.end == End.DRIFT
        covariance = steady = curvature.inverse()
        held, is_separated, lead = np.zeros(hessian.shape), np.zeros(len(home), bool), structure.rules[0]
        outward = np.where(np.abs(summit.drift) > 1, summit.drift, 0) * is_drifting[:, None]
        if is_drifting.any() and lead.form == "formula" and not structure.is_nonlinear:
            outward[:, structure.slices[lead.predictor]] = 0
            ways = curvature.directions / np.linalg.norm(curvature.directions, axis=1, keepdims=True)
            ways = ways * (curvature.sizes < 1e-6)[:, None, :] * is_drifting[:, None, None]
            elsewhere = np.delete(ways, structure.slices[lead.predictor], axis=1)
            is_separated = is_drifting & (np.abs(elsewhere).max(axis=(1, 2), initial=0) < 1e-3)
            held = ways @ ways.swapaxes(1, 2)
            steady = Curvature.of(hessian - held).inverse()
        is_peak, drift = summit.end == End.PEAK, summit.drift * is_drifting[:, None]
        return Maxima(
            summit.theta, summit.value, is_peak, home, drift, is_peak | is_separated, outward, covariance, held, steady
        )

    def take(self, index: Integers) -> "Maxima":
        arrays = (getattr(self, each.name) for each in fields(self))
        return Maxima(*(each if each.ndim == 3 and len(each) == 1 else each[index] for each in arrays))

    def solve(self, vectors: Floats) -> Floats:
        return _times(self.steady_covariance, vectors)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(vectors @ matrices[0] if len(matrices) == 1 else (matrices @ vectors[:, :, None])[:, :, 0])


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
    variance = np.vecdot(gradient, _times(maxima.covariance, gradient))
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
        search = Search(likelihood, maxima.take(lines[both]), lines[both], both, sides, target, result.higher)
        for number, cutoff in enumerate(cutoffs):
            result.ends[number][:, requests] = search.ends(np.sqrt(cutoff[both])).reshape(2, -1)
        runs_off = (search.runs_off * sides).reshape(2, -1).sum(axis=0)
        result.estimate[requests] = np.where(runs_off, np.copysign(np.inf, runs_off), search.centre[: len(requests)])
        result.is_arbitrary[requests] = search.is_level.reshape(2, -1).any(axis=0)
    return result


class Search:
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
        self.has_travelled = travel > 3
        self.may_run_off = self.is_unlimited & (travel > 0)
        self.is_level = np.zeros(len(lines), bool)
        # The last point reached on each profile, its signed root deviance, and the way on from it.
        self.point, self.found, self.root = maxima.theta.copy(), self.origin.copy(), np.zeros(len(lines))
        self.rate = np.sqrt(self.variance)
        self.tangent = maxima.solve(self.gradient) / self.variance[:, None]
        # With few rows, a coefficient can jump from its limit to a second peak, which only a fresh search finds.
        stays = maxima.outward.any(axis=1) & maxima.held.any(axis=(1, 2)) & (likelihood.width > _MANY_ROWS)
        is_plain = ~self.is_unlimited & ~self.is_fixed & (not likelihood.structure.is_nonlinear)
        self.is_direct = (maxima.is_steady | stays) & is_plain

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

    def note_higher(self, which: Integers, theta: Floats, value: Floats) -> None:
        top = self.maxima.value[which]
        # A supremum far along a ridge is only ever approached, and a hair's gain there is no new maximum.
        margin = np.where(self.maxima.is_peak[which], 1e-5, 1e-4) + 1e-10 * np.abs(top)
        for place in np.flatnonzero(value > top + margin):
            self.higher.append((int(self.lines[which[place]]), theta[place].copy()))

    def _solve(self, active: Integers, wanted: Floats) -> None:
        advance = self.rate[active] * (wanted - self.root)[active]
        self.point[active] += self.tangent[active] * advance[:, None]
        self.found[active] += advance
        active = active[np.abs(wanted - self.root)[active] > 1e-3 * wanted[active]]
        # With many coefficients, many cheap steps on the maximum's own curvature beat a few exact ones.
        for order in [1] * 15 * (self.point.shape[1] > _MANY) + [2] * 12:
            if len(active):
                active = self._step(active, wanted[active], order)
        self.is_direct[active] = False

    def _step(self, active: Integers, wanted: Floats, order: int) -> Integers:
        """A Newton step towards both: the other coefficients at their best, and the deviance as wanted."""
        theta, lines = self.point[active], self.lines[active]
        at, goal = self.likelihood(theta, lines, order=order), self.target(theta, active)
        self.note_higher(active, theta, at.value)
        is_sound = np.isfinite(at.value + goal.value + at.gradient.sum(axis=1))
        is_sound &= np.vecdot(at.gradient, self.maxima.outward[active]) >= 0
        if order == 1:
            tangent, inner = (self.maxima.take(active).solve(each) for each in (goal.gradient, at.gradient))
        else:
            pull = np.vecdot(at.gradient, self.tangent[active])[:, None, None]
            # Stiffening the target's own direction leaves a matrix that is definite if the others are at a maximum.
            stiff = goal.gradient * np.sqrt(10 / self.variance[active])[:, None]
            hessian = (
                at.hessian - pull * goal.hessian - stiff[:, :, None] * stiff[:, None, :] - self.maxima.take(active).held
            )
            is_sound &= np.isfinite(hessian.sum(axis=(1, 2)))
            curvature = Curvature.of(np.where(is_sound[:, None, None], hessian, 0))
            is_sound &= curvature.values[:, 0] > 1e-6
            tangent, inner = curvature.solve(goal.gradient), curvature.solve(at.gradient)
        tangent /= np.vecdot(tangent, goal.gradient)[:, None]
        inner -= tangent * np.vecdot(inner, goal.gradient)[:, None]
        gain = np.vecdot(inner, at.gradient)
        root = np.sqrt(2 * (self.maxima.value[active] - at.value) - gain)
        rate = -root / np.vecdot(at.gradient, tangent)
        advance = rate * (wanted - root)
        step = inner + tangent * advance[:, None]
        is_sound &= (
            (rate > 0) & (goal.value + advance > self.origin[active]) & (np.abs(step).max(axis=1) < _LONGEST_JUMP)
        )
        moved = active[is_sound]
        self.point[moved], self.found[moved] = (theta + step)[is_sound], (goal.value + advance)[is_sound]
        self.tangent[moved], self.rate[moved] = tangent[is_sound], rate[is_sound]
        is_done = is_sound & (np.abs(wanted - root) < 1e-3) & (gain < (1e-5 if order > 1 else 1e-6))
        if order == 1:
            return np.asarray(active[~is_done])
        self.is_direct[active[~is_sound]] = False
        return np.asarray(active[is_sound & ~is_done])

    def _follow(self, which: Integers, wanted: Floats) -> None:
        path = Path(self, which, wanted[which])
        self.found[which], is_level = path.crossings()
        is_gone = (self.may_run_off | self.has_travelled)[which] & is_level & np.isinf(self.found[which])
        self.runs_off[which] |= is_gone
        self.is_level[which] = (is_level | self.may_run_off[which]) & ~is_gone
