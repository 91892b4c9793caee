"""What can be asked about a new observation: its mean, a quantile, the chance of an event."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.families.distribution import event_ends
from verosim.families.probability import LARGEST_COUNT, log_probability, log_tails, quantile
from verosim.language.events import Event
from verosim.numerics.links import LINKS, Link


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

    def __len__(self) -> int:
        return len(self.frame if self.shares is None else self.shares)


class Quantity(ABC):
    """A smooth function of a family's parameters, which a link stretches over the whole real axis."""

    @abstractmethod
    def link(self, family: Family) -> Link: ...

    @abstractmethod
    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        """The quantity on its link scale, for parameters close to `centre`."""

    def natural(self, family: Family, linked: Floats) -> Floats:
        return self.link(family).inverse(linked)

    def applies_to(self, family: Family) -> bool:
        return family.has_tails


@dataclass(frozen=True)
class Mean(Quantity):
    """Of one trial, where there are trials."""

    typical: bool = False
    """Where the random effects are 0, and not averaged over them."""

    def link(self, family: Family) -> Link:
        return LINKS[family.mean_link]

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        return family.linked_mean

    def applies_to(self, family: Family) -> bool:
        return family.has_moments


@dataclass(frozen=True)
class Quantile(Quantity):
    share: float

    def link(self, family: Family) -> Link:
        return LINKS[family.support.link]

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        share = np.asarray(self.share)
        if not family.discrete:
            return lambda eta: self.link(family).forward(quantile(family, share, eta, trials))
        # Each count's probability is spread over the unit below it, which makes the quantile continuous.
        count = quantile(family, share, centre, trials)
        # Among large counts a wider step has the same slope, and does not lose it to rounding.
        step = np.ceil((count + 1) / 1e4)

        def smoothed(eta: Eta) -> Floats:
            below, reached = np.exp(log_tails(family, np.stack([count - step, count]), eta, trials)[0])
            return np.asarray(np.log(count + 1 - step * (reached - share) / (reached - below)))

        return smoothed

    def natural(self, family: Family, linked: Floats) -> Floats:
        if not family.discrete:
            return super().natural(family, linked)
        count = np.maximum(np.ceil(np.exp(linked) * (1 - 1e-9)) - 1, 0)
        return np.asarray(np.where(count < LARGEST_COUNT / 2, count, count * np.inf))


@dataclass(frozen=True)
class Chance(Quantity):
    event: Event

    def link(self, family: Family) -> Link:
        return LINKS["logit"]

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        after, until = event_ends(self.event, family)

        def log_odds(eta: Eta) -> Floats:
            outside = np.logaddexp(log_tails(family, after, eta, trials)[0], log_tails(family, until, eta, trials)[1])
            return np.asarray(log_probability(family, after, until, eta, trials).value - outside)

        return log_odds
