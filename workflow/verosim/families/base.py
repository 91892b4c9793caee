"""What a family of distributions provides. Its methods take parameters on their link scales, as `eta`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS

Eta = Sequence[Floats]
Prepared = tuple[Floats, ...]
Size = tuple[int, ...]


@dataclass(frozen=True)
class Parameter:
    """A parameter's link also gives its range: any number, a positive one, or one from 0 to 1."""

    name: str
    link: Literal["identity", "log", "logit"] = "identity"

    @property
    def lower(self) -> float:
        return LINKS[self.link].lower

    @property
    def upper(self) -> float:
        return LINKS[self.link].upper

    def to_link(self, natural: Floats | float) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return LINKS[self.link].forward(np.asarray(natural, float))

    def from_link(self, linked: Floats | float) -> Floats:
        with np.errstate(all="ignore"):
            return LINKS[self.link].inverse(np.asarray(linked, float))


@dataclass(frozen=True)
class Support:
    lower: float
    upper: float
    discrete: bool = False
    includes_lower: bool = False

    @property
    def link(self) -> str:
        """The link that stretches a mean or a quantile over the whole line."""
        return "identity" if np.isinf(self.lower) else "log" if np.isinf(self.upper) else "logit"


SUPPORTS = {
    "real": Support(-np.inf, np.inf),
    "positive": Support(0, np.inf),
    "unit": Support(0, 1),
    "counts": Support(0, np.inf, discrete=True, includes_lower=True),
}


class Family(ABC):
    """All arrays broadcast together. `trials` is 1 for a family that has none."""

    name: str
    parameters: tuple[Parameter, ...]
    support: Support
    needs_trials = False
    has_trials = False
    """Whether the trials bound the response."""
    first_is_mean = True
    has_tails = True
    has_draws = True
    has_moments = True
    regression_scale: str | None = None
    """The link of the response on which least squares gives a good start for the first parameter."""
    special_cases: ClassVar[dict[str, dict[str, float]]] = {}
    """Other families that this one contains, with the values that its further parameters then take."""

    @property
    def discrete(self) -> bool:
        return self.support.discrete

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        """Whatever the log-density needs of the data, computed once for all evaluations."""
        return (y,)

    @abstractmethod
    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        """With every constant and, if asked, the derivatives by `eta`."""

    @abstractmethod
    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """log P(Y <= y) and log P(Y > y), for y where neither is zero."""

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet | None:
        """The cdf's derivatives, each divided by exp(the jet's value). None where they have no closed form."""
        return None

    def tail_cost(self, trials: float) -> float:
        """How many evaluations of the density one tail is worth."""
        return 1.0

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats | None:
        """None where there is no closed form."""
        return None

    @abstractmethod
    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """Mean and variance."""

    def linked_mean(self, eta: Eta) -> Floats:
        """The mean (of one trial), stretched over the whole line by `mean_link`."""
        if self.first_is_mean:
            return eta[0]
        return LINKS[self.mean_link].forward(self.moments(eta, np.ones(()))[0])

    @property
    def mean_link(self) -> str:
        return "logit" if self.has_trials else self.support.link

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats: ...

    @abstractmethod
    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Rough parameters for each line of `y`; several if the likelihood can have more than one peak."""

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        """For each parameter, a change on its link scale that alters the distribution noticeably."""
        return [1.0] * len(eta)


def repeated(weights: Floats) -> Integers:
    """Each row's place as often as its weight, scaled down where that would be more than a million."""
    return np.repeat(np.arange(len(weights)), np.ceil(weights * min(1, 1e6 / weights.sum())).astype(np.intp))


def average(values: Floats, weights: Floats) -> Floats:
    result: Floats = (np.vecdot(values, weights) / weights.sum(-1))[:, None]
    return result


def mean_and_variance(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The variance is 1 where all values are equal, so that a search can start."""
    mean = average(values, weights)
    variance = average((values - mean) ** 2, weights)
    return mean, np.where(variance > 1e-30 * mean**2, variance, np.where(np.abs(mean) > 1e4, 1e-8 * mean**2, 1.0))
