"""What both ways to a profile's limit share."""

from typing import Any

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.maxima import Maxima
from verosim.models.interface import Model
from verosim.numerics.objective import Evaluation, Target, renumbered

_HIGHER_THAN_PEAK = 1e-5
_HIGHER_THAN_SUPREMUM = 1e-4
"""A supremum far along a ridge is only ever approached, so a smaller gain there is no new maximum."""


class HigherPointError(Exception):
    """A provisional maximum is none. The arguments are the member and the point."""


class Sides:
    """The lower side of each request, then the upper. The target is negated on the lower, so all go upwards."""

    def __init__(self, model: Model, maxima: Maxima, members: Integers, target: Target, requests: Integers) -> None:
        self.model, self._target, self.requests = model, target, np.tile(requests, 2)
        self.members, self.signs = members[self.requests], np.repeat([-1.0, 1.0], len(requests))
        self.maxima, self.objective = maxima.take(self.members), renumbered(model.search_objective, self.members)
        self.origin, self.gradient, _ = self.target(self.maxima.theta, np.arange(len(self.members)))
        self.variance, self.is_unlimited = self.maxima.spread(self.gradient)
        self.unit = np.linalg.norm(self.gradient, axis=1)
        """A noticeable change of each target."""
        self.at_start = self.origin - np.vecdot(self.gradient, self.maxima.theta - self.maxima.start)
        """Its value at the model's start, or that of its tangent."""
        self.is_of_variances: Any = np.zeros(len(self.members), bool)
        """Whether the target is about a mixed model's random effects alone."""
        if log_sds := model.geometry.log_sds:
            self.is_of_variances = ~self.gradient[:, : log_sds[0]].any(axis=1)
            # Near a variance of 0, a correlation is far from its tangent.
            self.at_start, slopes, _ = self.target(self.maxima.start, np.arange(len(self.members)), order=1)
            self.unit = np.fmin(self.unit, np.linalg.norm(slopes, axis=1) / slopes.any(axis=1))
        self.higher: list[tuple[int, Floats]] = []
        """Members and points at which the likelihood was found above the supposed maximum."""

    def target(self, theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        value, gradient, hessian = self._target(theta, self.requests[which], order=order)
        sign = self.signs[which]
        return Evaluation(value * sign, gradient * sign[:, None], hessian * sign[:, None, None])

    def is_rival(self, theta: Floats, which: Integers) -> Flags:
        """Whether each point lies on the side of a peak that was set aside."""
        maxima, coefficients = self.maxima.take(which), self.model.coefficients
        is_rival = (theta * maxima.kept_signs < 0).any(axis=1)
        if maxima.kept_orders.any():
            values = coefficients.reported(coefficients.free(theta, self.members[which]))
            ordered = np.take_along_axis(values[:, None], maxima.kept_orders, axis=2)
            is_rival |= (ordered[..., 0] < ordered[..., 1]).any(axis=1)
        return np.asarray(is_rival)

    def note_higher(self, which: Integers, theta: Floats, value: Floats) -> None:
        top = self.maxima.value[which]
        margin = np.where(self.maxima.is_peak[which], _HIGHER_THAN_PEAK, _HIGHER_THAN_SUPREMUM)
        is_higher = value > top + margin + 1e-10 * np.abs(top) + 2 * self.model.geometry.obstacles.noise
        if is_higher.any():
            places = np.flatnonzero(is_higher & ~self.is_rival(theta, which))
            places = places[~self.model.is_spurious(theta[places], self.members[which[places]])]
            self.higher += [(int(self.members[which[place]]), theta[place].copy()) for place in places]
            if len(places) and self.maxima.is_provisional.all():
                raise HigherPointError(*self.higher[0])
