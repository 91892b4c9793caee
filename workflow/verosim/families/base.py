"""What a family of distributions provides. Its methods take parameters on their link scales, as `eta`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.families.outline import Outline
from verosim.families.parameter import Parameter as Parameter
from verosim.families.support import Support
from verosim.numerics.jet import Jet
from verosim.numerics.links import LOGIT, Link
from verosim.study.model_settings import ModelSettings

Eta = Sequence[Floats]
Prepared = tuple[Floats, ...]
Size = tuple[int, ...]
Misfit = Literal["overdispersed", "underdispersed", "many_zeros", "few_zeros", "shape", "zero", "fraction"]
"""What a check can find; then values outside a support: exact zeros, and fractions among counts."""

_MOST_REPEATED_ROWS = 1e6
_NO_SPREAD = 1e-30
"""A variance below this share of the squared mean is rounding."""


class Family(ABC):
    """All that the rest of the package knows of a distribution. Every fact defaults to claiming nothing.

    Arguments broadcast together, over any number of axes. `trials` is 1 for a family that has none.
    """

    name: str
    parameters: tuple[Parameter, ...]
    support: Support

    needs_trials = False
    has_trials = False
    """Whether the trials bound the response."""
    takes_exposure = False
    """Whether the first parameter is the log of a mean that an exposure can multiply."""
    has_tails = True
    has_costly_tails = False
    """Whether a narrow range is better found by integrating the density, which must be smooth and have one peak."""
    density_cost = 1.0
    """Against that of most families."""
    knows_units = True
    """Whether `units` is more than a guess."""
    has_draws = True
    has_moments = True
    mean_may_be_infinite = False

    regression_scale: str | None = None
    """The link of the response on which least squares gives a good start for the first parameter."""
    normal_scale: str | None = None
    """The link of the response that is exactly normal, with the two parameters as its mean and standard deviation."""
    exact_interval: Literal["clopper_pearson", "garwood"] | None = None
    """The method that gives a lone constant an exact interval."""

    special_cases: ClassVar[dict[str, dict[str, float]]] = {}
    """The families that this one contains, with the values that it then fixes. The rest are theirs, in order."""
    reciprocals: ClassVar[dict[str, str]] = {}
    """For a special case, the parameter of this family that is 1 over its counterpart there."""
    cures: ClassVar[dict[Misfit, tuple[str, ...]]] = {}
    """For each misfit, the families in whose place this one is recommended."""
    default_order = 100
    """Of the families that suit a response, those with lower numbers are listed first."""

    kinds: tuple[str, ...] = ()
    """If it needs a model of its own, the kinds of analysis that can use that."""
    for_other_kinds = "Change the kind, or use another family."
    refuses: ClassVar[dict[str, str]] = {}
    """The keys of an analysis that it cannot serve, each with the reason."""
    has_strata = False
    has_units = False

    @property
    def discrete(self) -> bool:
        return self.support.discrete

    @property
    def general_name(self) -> str:
        """The name under which `special_cases` lists it."""
        return self.name

    @property
    def has_regular_limits(self) -> bool:
        """Whether a boundary is another proper distribution, where the other parameters keep their standard errors."""
        ends = {each.name: (each.lower, each.upper) for each in self.parameters}
        limits = [value in ends[name] for case in self.special_cases.values() for name, value in case.items()]
        return self.discrete or bool(self.support.point_masses) or any(limits)

    def suits(self, response: Outline) -> bool:
        """Whether it is tried when no model is named."""
        return False

    def for_sample(self, sample: Sample) -> "Family":
        """The family to fit, for one whose parameters depend on which values occur."""
        return self

    def for_model(self, sample: Sample, settings: ModelSettings) -> "Family":
        """The same, for one that also depends on a model's keys."""
        return self.for_sample(sample)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        """Whatever the log-density needs of the data, computed once for all evaluations."""
        return (y,)

    @abstractmethod
    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        """With every constant and, if asked, the derivatives by `eta`. At a point mass, its log-probability."""

    @abstractmethod
    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """log P(Y <= y) and log P(Y > y), for y in the support and below its upper end."""

    def log_between(self, after: Floats, until: Floats, eta: Eta) -> Floats | None:
        """log P(after < Y <= until), where that is not a difference of tails, as on a circle."""
        return None

    def log_odds(self, level: float, eta: Eta, derivatives: bool) -> Jet:
        """Of one category against all others, where they have no order and so no tails."""
        raise NotImplementedError

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet | None:
        """The cdf's derivatives, each divided by exp(the jet's value). None where they have no closed form."""
        return None

    def has_moving_pole(self, eta: Eta) -> Flags | bool:
        """Whether the density is infinite at a place that the parameters can move onto any value."""
        return False

    def tail_cost(self, trials: float) -> float:
        """The work of one row, with its tails, against that of a family in closed form."""
        return 1.0

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats | None:
        """None where there is no closed form."""
        return None

    @abstractmethod
    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """Mean and variance: infinite, or NaN, where they do not exist."""

    @property
    def mean_scale(self) -> Link:
        """The link that stretches the mean (of one trial) over the whole line."""
        return LOGIT if self.has_trials else self.support.scale

    def linked_mean(self, eta: Eta) -> Floats:
        """The mean (of one trial), on `mean_scale`."""
        first = self.parameters[0]
        if first.equals == "mean" and first.link == self.mean_scale.name:
            # The same as below, without rounding a chance to 1 on the way.
            return eta[0]
        return self.mean_scale.forward(self.moments(eta, np.ones(()))[0])

    def linked_mean_jet(self, eta: Eta, derivatives: bool) -> Jet | None:
        """The same with its derivatives, where differences would not do, as beside a pole."""
        return None

    def tail_index(self, eta: Sequence[Jet]) -> Any:
        """Where the mean may be infinite: the ξ of an upper tail that falls as y^(-1 / ξ). The mean's pole is at 1."""
        raise NotImplementedError

    def log_hazard_slope(self, eta: Eta) -> Floats | None:
        """Where hazards are proportional, the log hazard ratio for one unit of eta[0], while the others stay."""
        return None

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats: ...

    @abstractmethod
    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Rough parameters for each sample along the last axis; several if the likelihood can have several peaks."""

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        """For each parameter, a change on its link scale that alters the distribution noticeably."""
        return [1.0] * len(eta)


def variables(eta: Eta, derivatives: bool) -> list[Jet]:
    """The parameters as jets, so that arithmetic on them carries exact derivatives along."""
    return [Jet.variable(each, number, derivatives) for number, each in enumerate(eta)]


def cdf_through(z: Jet, log_density: Floats, slope: Floats) -> Jet:
    """`cdf_derivatives` where the cdf is that of a standard variable z, from z's log-density and its slope."""
    return Jet(log_density, {0: 1.0}, {(0, 0): slope}).compose([z])


def repeated(weights: Floats) -> Integers:
    """Each row's place as often as its weight, scaled down where that would be more than a million."""
    times = np.ceil(weights * min(1, _MOST_REPEATED_ROWS / weights.sum()))
    return np.repeat(np.arange(len(weights)), times.astype(np.intp))


def average(values: Floats, weights: Floats) -> Floats:
    result: Floats = (np.vecdot(values, weights) / weights.sum(-1))[..., None]
    return result


def median(values: Floats, weights: Floats) -> Floats:
    values, weights = np.broadcast_arrays(values, weights)
    return np.asarray(np.quantile(values, 0.5, axis=-1, weights=weights, method="inverted_cdf", keepdims=True))


def mean_and_variance(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Where all values are equal the variance is made up, so that a search can start."""
    mean = average(values, weights)
    variance = average((values - mean) ** 2, weights)
    return mean, np.where(variance > _NO_SPREAD * mean**2, variance, np.maximum(1e-8 * mean**2, 1.0))
