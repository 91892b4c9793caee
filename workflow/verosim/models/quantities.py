"""What can be asked about a new observation: its mean, a quantile, the chance of an event."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, variables
from verosim.families.distribution import event_ends
from verosim.families.probability import log_probability, log_tails
from verosim.families.quantiles import LARGEST_COUNT, quantile, quantile_near
from verosim.language.events import Event
from verosim.numerics.jet import Jet
from verosim.numerics.links import IDENTITY, LOG, LOGIT, Link


@dataclass(frozen=True)
class Points:
    """Values of the covariates, one point a row of the frame."""

    frame: pd.DataFrame
    trials: Floats | None = None
    exposure: Floats | None = None
    shares: Floats | None = None
    """Makes each point the weighted average of several rows: a row of weights for each run of the frame's rows.

    Only a mean or a chance can be averaged so.
    """
    is_located: bool = False
    """Whether series and fields are taken at the frame's own times and places, and not averaged over."""

    def __len__(self) -> int:
        return len(self.frame if self.shares is None else self.shares)


class Quantity(ABC):
    """A smooth function of a family's parameters, which a link stretches over the whole real axis."""

    limit: float = 0.0
    """At which the response is cut off, if it is."""

    @abstractmethod
    def link(self, family: Family) -> Link: ...

    @abstractmethod
    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        """The quantity on its link scale, for parameters close to `centre`."""

    def exact_jet(self, family: Family, eta: Eta, derivatives: bool) -> Jet | None:
        """The same with its derivatives by `eta`, if those are not to be found by differences."""
        return None

    def stacks(self, family: Family) -> bool:
        """Whether that function broadcasts over a further leading axis, so that one call can take many differences."""
        return False

    def natural(self, family: Family, linked: Floats) -> Floats:
        return self.link(family).inverse(linked)

    def unit(self, family: Family, eta: Eta, trials: Floats) -> Floats | float:
        """A noticeable change on the link scale: 1, unless that scale is in the units of the response."""
        if self.link(family) != IDENTITY or family.support.circular:
            return 1.0
        spread = np.sqrt(family.moments(eta, trials)[1])
        if family.has_tails and not np.isfinite(spread).all():
            quartiles = quantile(family, np.reshape([0.25, 0.75], (2, *(1,) * spread.ndim)), eta, trials)
            spread = np.where(np.isfinite(spread), spread, quartiles[1] - quartiles[0])
        return np.where(np.isfinite(spread) & (spread > 0), spread, 1.0)

    def applies_to(self, family: Family) -> bool:
        return family.has_tails


@dataclass(frozen=True)
class Mean(Quantity):
    """Of one trial, where there are trials."""

    typical: bool = False
    """Where the random effects are 0, and not averaged over them."""

    def link(self, family: Family) -> Link:
        return family.mean_scale

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        return family.linked_mean

    def exact_jet(self, family: Family, eta: Eta, derivatives: bool) -> Jet | None:
        return family.linked_mean_jet(eta, derivatives)

    def stacks(self, family: Family) -> bool:
        return True

    def applies_to(self, family: Family) -> bool:
        return family.has_moments


class TailIndex(Quantity):
    def link(self, family: Family) -> Link:
        return IDENTITY

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        return lambda eta: np.asarray(self.exact_jet(family, eta, False).value)

    def exact_jet(self, family: Family, eta: Eta, derivatives: bool) -> Jet:
        return Jet.of(family.tail_index(variables(eta, derivatives)))


@dataclass(frozen=True)
class Quantile(Quantity):
    share: float

    def link(self, family: Family) -> Link:
        return LOG if family.discrete else IDENTITY if family.support.point_masses else family.support.scale

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        share = np.asarray(self.share)
        if family.discrete:
            return _smoothed_count(family, share, centre, trials)
        plain = quantile_near(family, share, centre, trials)
        if family.support.point_masses:
            return lambda eta: plain(eta) + _past_the_ends(family, share, eta, trials)
        return lambda eta: self.link(family).forward(plain(eta))

    def stacks(self, family: Family) -> bool:
        return not family.discrete

    def natural(self, family: Family, linked: Floats) -> Floats:
        support = family.support
        if support.point_masses:
            return np.asarray(np.clip(linked, support.lower, support.upper))
        if not family.discrete:
            return super().natural(family, linked)
        count = support.lower + np.maximum(np.ceil(np.exp(linked) * (1 - 1e-9)) - 1, 0)
        if support.levels:
            return np.where(
                np.isnan(count), np.nan, np.take(support.levels, np.searchsorted(support.levels[:-1], count))
            )
        return np.asarray(np.where(count < LARGEST_COUNT / 2, count, count * np.inf))


def _smoothed_count(family: Family, share: Floats, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
    """Each count's probability is spread over the unit below it, which makes the quantile continuous."""
    count = quantile(family, share, centre, trials)
    # Among large counts a wider step has the same slope, and does not lose it to rounding.
    step = np.ceil((count + 1) / 1e4) if family.support.is_count else 1

    def smoothed(eta: Eta) -> Floats:
        below, reached = np.exp(log_tails(family, np.stack([count - step, count]), eta, trials)[0])
        return np.asarray(np.log(count - family.support.floor - step * (reached - share) / (reached - below)))

    return smoothed


def _past_the_ends(family: Family, share: Floats, eta: Eta, trials: Floats) -> Floats:
    """How deep in a point mass the share lies, in units of the mean. Without it a quantile would be flat there."""
    depth = np.zeros(())
    for end in family.support.point_masses:
        mass = np.exp(family.log_density(family.prepare(np.asarray(end), trials), eta, False).value)
        depth = depth + (
            np.minimum(share - mass, 0) if end == family.support.lower else np.maximum(share - 1 + mass, 0)
        )
    return np.asarray(depth * family.moments(eta, trials)[0])


@dataclass(frozen=True)
class Chance(Quantity):
    event: Event

    def link(self, family: Family) -> Link:
        return LOGIT

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        after, until = event_ends(self.event, family)

        def log_odds(eta: Eta) -> Floats:
            outside = np.logaddexp(log_tails(family, after, eta, trials)[0], log_tails(family, until, eta, trials)[1])
            return np.asarray(log_probability(family, after, until, eta, trials).value - outside)

        return log_odds

    def exact_jet(self, family: Family, eta: Eta, derivatives: bool) -> Jet | None:
        return None if family.support.is_ordered else family.log_odds(self.event.lower, eta, derivatives)
