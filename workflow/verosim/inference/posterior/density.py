"""The log of likelihood × prior, on a scale without limits.

Samplers move *points*. A linear map, in which a change of 1 is noticeable, turns a point into *unbounded*
coefficients. Those are the free ones, unless a prior calls for *rescaling*: by a logarithm or logit where it allows
less than the coefficient's range, and by asinh where its tails are heavy. The density includes every Jacobian and
constant, so that its integral over all points is the evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.posterior.priors import JointPrior
from verosim.models.coefficients import SINH, Range
from verosim.models.interface import Model
from verosim.numerics.objective import Evaluation

_STEP = 1e-4
"""Of central differences, in units of a noticeable change: second derivatives then keep about seven digits."""
_HEAVY_DF = 10
"""A Student prior with fewer degrees has tails that a sampler would not reach on the coefficient's own scale."""
_NEAR_LIMIT = 1e-13, 1e-250
"""How near to a limit floats begin to fail: as a share of that limit, and beside zero."""


def limits_of(allowed: Range) -> tuple[float, float]:
    first, last = (allowed.origin + allowed.width * end for end in (allowed.link.lower, allowed.link.upper))
    return min(first, last), max(first, last)


@dataclass(frozen=True)
class Density:
    """An `Objective` of points, for a model of one member. It is -inf where the model is impossible."""

    model: Model
    prior: JointPrior
    rescaled: dict[int, Range]
    """By place: from the unbounded coefficient to the reported one."""
    origin: Floats
    matrix: Floats
    """unbounded = origin + matrix @ point."""
    shear: Floats
    """What each rescaled coefficient adds to the others. Without it, rescaling a slope would bend its ridge with the
    intercept."""

    @staticmethod
    @np.errstate(all="ignore")
    def of(model: Model, prior: JointPrior) -> "Density":
        size, start = len(prior), model.starts[0]
        rescaled = dict(_rescalings(prior))
        count, order = len(rescaled), [*rescaled, *(place for place in range(size) if place not in rescaled)]
        jacobian = prior.coefficients.jacobian(start, np.zeros(1, np.intp))[0]
        root = np.linalg.qr(jacobian[order].T).R.T
        matrix, shear = np.eye(size), np.zeros((size, size))
        matrix[np.ix_(order[count:], order[count:])] = root[count:, count:]
        shear[np.ix_(order[count:], order[:count])] = root[count:, :count] @ np.linalg.inv(root[:count, :count])
        uncentred = Density(model, prior, rescaled, np.zeros(size), matrix, shear)
        return replace(uncentred, origin=matrix @ uncentred.points_of(start)[0])

    def _range(self, place: int) -> Range:
        return self.rescaled.get(place) or self.prior.coefficients.range_of(place)

    def _unbounded(self, points: Floats) -> Floats:
        return np.asarray(self.origin + points @ self.matrix.T)

    @np.errstate(all="ignore")
    def values(self, points: Floats) -> Floats:
        """The model's coefficients, as tables report them."""
        if not self.prior.standardised:
            return self._stated(points)
        coefficients = self.model.coefficients
        return coefficients.reported(coefficients.free(self.theta(points), np.zeros(len(points), np.intp)))

    def _stated(self, points: Floats) -> Floats:
        """The coefficients that the prior is about."""
        return self.prior.coefficients.reported(self._free(self._unbounded(points)))

    @np.errstate(all="ignore")
    def theta(self, points: Floats) -> Floats:
        return self.prior.coefficients.coordinates(self._free(self._unbounded(points)))

    @np.errstate(all="ignore")
    def points_of(self, theta: Floats) -> Floats:
        """The inverse of `theta`. A coefficient that its prior rules out moves to that prior's median."""
        return self.points_at(self.prior.coefficients.free(theta, np.zeros(len(theta), np.intp)))

    @np.errstate(all="ignore")
    def points_at(self, free: Floats) -> Floats:
        unbounded, values = free.copy(), self.prior.coefficients.reported(free)
        for place, marginal in self.prior.marginals.items():
            allowed = self._range(place)
            own = allowed.free(values[:, place]) if place in self.rescaled else free[:, place]
            unbounded[:, place] = np.where(np.isfinite(own), own, allowed.free(marginal.quantile(np.array(0.5))))
        unbounded -= np.where(np.isfinite(free), free, 0.0) @ self.shear.T
        return np.asarray(np.linalg.solve(self.matrix, (unbounded - self.origin).T).T)

    def is_at_limit(self, points: Floats) -> Flags:
        """Whether some coefficient is so near an end of its range that values nearer still cannot be represented."""
        values, found = self._stated(points), np.zeros(len(points), bool)
        for place, marginal in self.prior.marginals.items():
            for end in filter(np.isfinite, marginal.support):
                found |= np.abs(values[:, place] - end) < _NEAR_LIMIT[0] * abs(end) + _NEAR_LIMIT[1]
        return found

    def _unsheared(self, unbounded: Floats) -> Floats:
        free = unbounded.copy()
        for place, allowed in self.rescaled.items():
            free[..., place] = self.prior.coefficients.range_of(place).free(allowed.value(unbounded[..., place]))
        return free

    def _free(self, unbounded: Floats) -> Floats:
        free = self._unsheared(unbounded)
        return free + np.where(np.isfinite(free), free, 0.0) @ self.shear.T if self.rescaled else free

    @cached_property
    def _is_rescaled(self) -> Flags:
        return np.isin(np.arange(len(self.origin)), list(self.rescaled))

    def _log_marginals(self, linked: Floats) -> Floats:
        """Each marginal prior's log-density, or 0: on the unbounded scale if it is rescaled, and else on the free."""
        found = np.zeros(linked.shape)
        for place, marginal in self.prior.marginals.items():
            allowed, own = self._range(place), linked[..., place]
            slope = np.abs(allowed.width * allowed.link.slopes(own)[0])
            found[..., place] = marginal.log_density(allowed.value(own)) + np.log(slope)
        return found

    @cached_property
    def _log_volume(self) -> float:
        return float(np.linalg.slogdet(self.matrix)[1])

    @np.errstate(all="ignore")
    def __call__(
        self, theta: Floats, which: Integers | None = None, *, order: int = 2, barrier: float = 0.0
    ) -> Evaluation:
        """`theta` holds points, under the name that `Objective` gives them."""
        unbounded = self._unbounded(theta)
        free = self._free(unbounded)
        # A joint normal reads `free`: a formula's coefficients are the same on that scale as in tables.
        likelihood = self._likelihood(free, order, barrier)
        if order:
            value, gradient, hessian = self._with_derivatives(unbounded, free, likelihood, order)
        else:
            value, gradient, hessian = likelihood
            value = value + self._log_marginals(np.where(self._is_rescaled, unbounded, free)).sum(axis=1)
            value += sum(joint.log_density(free) for joint in self.prior.joints)
        return Evaluation(np.where(np.isfinite(value), value + self._log_volume, -np.inf), gradient, hessian)

    def _likelihood(self, free: Floats, order: int, barrier: float) -> Evaluation:
        """With derivatives by the free coefficients."""
        coefficients, members = self.prior.coefficients, np.zeros(len(free), np.intp)
        theta = coefficients.coordinates(np.where(np.isfinite(free), free, 0.0))
        is_possible = np.isfinite(theta.sum(axis=1) + free.sum(axis=1))
        theta = np.where(is_possible[:, None], theta, self.model.starts[0])
        value, gradient, hessian = self.model.objective(theta, members, order=order, barrier=barrier)
        # The prior settles what the data cannot, so the objective's own hold on those coordinates is taken off.
        aliased = coefficients.aliased[0]
        value = np.where(is_possible, value + (theta[:, aliased] ** 2).sum(axis=1) / 2, -np.inf)
        if not order:
            return Evaluation(value, gradient, hessian)
        inverse = _inverse(coefficients.jacobian(theta, members))
        gradient = ((gradient + theta * aliased)[:, None, :] @ inverse)[:, 0]
        if order > 1:
            hessian = inverse.swapaxes(1, 2) @ (hessian + np.diag(aliased) - self._bend(theta, gradient)) @ inverse
        return Evaluation(value, gradient, hessian)

    def _bend(self, theta: Floats, gradient: Floats) -> Floats | float:
        """What the curvature of the free coefficients, as functions of the coordinates, adds to the Hessian."""
        size, found = theta.shape[1], []
        for centre, slope in zip(theta, gradient, strict=True):
            around = centre + _STEP * np.concatenate([np.eye(size), -np.eye(size)])
            jacobians = self.prior.coefficients.jacobian(around, np.zeros(2 * size, np.intp))
            if len(jacobians) == 1:
                return 0.0
            found.append(slope @ (jacobians[:size] - jacobians[size:]) / (2 * _STEP))
        return np.asarray((np.array(found) + np.array(found).swapaxes(1, 2)) / 2)

    def _with_derivatives(self, unbounded: Floats, free: Floats, likelihood: Evaluation, order: int) -> Evaluation:
        value, gradient, hessian = likelihood
        for joint in self.prior.joints:
            value = value + joint.log_density(free)
            gradient[:, joint.places] -= joint.scores(free) @ joint.matrix
            if order > 1:
                hessian[:, joint.places[:, None], joint.places] -= joint.matrix.T @ joint.matrix
        steps, diagonal = _STEP * np.linalg.norm(self.matrix, axis=1), np.arange(len(self.origin))
        around = np.where(self._is_rescaled, unbounded, free) + np.array([-1.0, 0, 1])[:, None, None] * steps
        marginals, marginal_slope, marginal_bend = _differences(self._log_marginals(around), steps)
        _, slope, bend = _differences(self._unsheared(around) - around, steps)
        slope, sheared = slope + 1, np.eye(len(steps)) + self.shear
        gradient = (gradient + marginal_slope * ~self._is_rescaled) @ sheared
        if order > 1:
            hessian[:, diagonal, diagonal] += marginal_bend * ~self._is_rescaled
            hessian = slope[:, :, None] * (sheared.T @ hessian @ sheared) * slope[:, None, :]
            hessian[:, diagonal, diagonal] += gradient * bend + marginal_bend * self._is_rescaled
            hessian = self.matrix.T @ hessian @ self.matrix
        gradient = (gradient * slope + marginal_slope * self._is_rescaled) @ self.matrix
        return Evaluation(value + marginals.sum(axis=1), gradient, hessian)


def _rescalings(prior: JointPrior) -> Iterator[tuple[int, Range]]:
    for place, marginal in prior.marginals.items():
        name, arguments = marginal.distribution
        if marginal.support != marginal.limits:
            lower, upper = (end if np.isfinite(end) else None for end in marginal.support)
            yield place, Range.between(lower, upper, typical=1.0)
        elif name == "student" and arguments[0] < _HEAVY_DF and prior.coefficients.range_of(place) == Range():
            yield place, Range(SINH, *arguments[1:])


def _differences(values: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
    before, at, after = values
    return at, (after - before) / (2 * steps), (after - 2 * at + before) / steps**2


def _inverse(matrices: Floats) -> Floats:
    """NaN for a matrix that has none, as far out as a variance that has underflowed."""
    is_regular = np.isfinite(np.linalg.slogdet(matrices)[1])[:, None, None]
    return np.where(is_regular, np.linalg.inv(np.where(is_regular, matrices, np.eye(matrices.shape[1]))), np.nan)
