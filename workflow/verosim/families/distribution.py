"""One member of a family, on its parameters' natural scales."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Size
from verosim.families.probability import greatest, log_probability, log_tails
from verosim.families.quantiles import quantile
from verosim.families.support import just_below
from verosim.language.events import Event

FAR = 100.0
"""A link value that stands for a parameter's limit: e^-100 is nothing beside any data, yet overflows nothing."""


def finite(linked: Floats, far: float = FAR) -> Floats:
    return np.where(np.isinf(linked), np.copysign(far, linked), linked)


def in_the_limit(function: Callable[[Eta], Floats], eta: Eta) -> Floats:
    """A log-density or log-probability where a parameter may be at its limit, such as p = 0."""
    with np.errstate(all="ignore"):
        if not any(np.isinf(each).any() for each in eta):
            return function(eta)
        near, further = (function([finite(each, far) for each in eta]) for far in (FAR, 2 * FAR))
        value = np.where(np.abs(further - near) > 1, np.copysign(np.inf, further - near), further)
        return np.where(np.isnan(value), -np.inf, np.where(np.abs(value) < 1e-60, 0.0, value))


def event_ends(event: Event, family: Family) -> tuple[Floats, Floats]:
    """The event as after < Y <= until."""
    if family.support.circular:
        return np.asarray(np.clip(event.lower, -np.pi, np.pi)), np.asarray(np.clip(event.upper, -np.pi, np.pi))
    if not family.discrete:
        masses = family.support.point_masses
        return (
            just_below(event.lower) if event.lower in masses and event.lower_closed else np.asarray(event.lower),
            just_below(event.upper) if event.upper in masses and not event.upper_closed else np.asarray(event.upper),
        )
    first, last = event.whole_numbers()
    return np.asarray(first - 1), np.asarray(max(last, first - 1))


class Distribution:
    """Parameters may be arrays, which broadcast with the arguments, and may lie at their limits."""

    def __init__(self, family: Family, values: Mapping[str, Any], trials: Any = None) -> None:
        self.family = family
        self.eta = [parameter.to_link(values[parameter.name]) for parameter in family.parameters]
        self.trials = np.asarray(1.0 if trials is None else trials, float)

    def log_density(self, x: Any) -> Floats:
        family, x = self.family, np.asarray(x, float)
        inside = family.support.holds(x, greatest(family, self.trials))
        data = family.prepare(np.where(inside, x, family.support.interior), self.trials)
        return np.where(inside, in_the_limit(lambda eta: family.log_density(data, eta, False).value, self.eta), -np.inf)

    def _tail(self, x: Any, side: int) -> Floats:
        at = np.asarray(x, float)
        return np.exp(in_the_limit(lambda eta: log_tails(self.family, at, eta, self.trials)[side], self.eta))

    def cdf(self, x: Any) -> Floats:
        return self._tail(x, 0)

    def sf(self, x: Any) -> Floats:
        return self._tail(x, 1)

    def probability(self, event: Event) -> Floats:
        ends = event_ends(event, self.family)
        return np.exp(in_the_limit(lambda eta: log_probability(self.family, *ends, eta, self.trials).value, self.eta))

    def quantile(self, q: Any) -> Floats:
        return quantile(self.family, np.asarray(q, float), [finite(each) for each in self.eta], self.trials)

    @np.errstate(all="ignore")
    def mean(self) -> Floats:
        return self.family.moments(self.eta, self.trials)[0]

    @np.errstate(all="ignore")
    def variance(self) -> Floats:
        return self.family.moments(self.eta, self.trials)[1]

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, size: int | Size) -> Floats:
        shape = (size,) if isinstance(size, int) else size
        return self.family.draw(rng, [finite(each) for each in self.eta], self.trials, shape)
