"""The prior of a model's coefficients: a product of independent parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, special, stats

from verosim.arrays import Floats, Integers
from verosim.language.priors import Distribution
from verosim.models.coefficients import Coefficients
from verosim.numerics.special import LOG_ROOT_TWO_PI

_IN_SCIPY: dict[str, Callable[..., Any]] = {
    "normal": stats.norm,
    "student": stats.t,
    "halfnormal": lambda sd: stats.halfnorm(scale=sd),
    "exponential": lambda mean: stats.expon(scale=mean),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "lognormal": lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)),
    "beta": stats.beta,
    "uniform": lambda first, last: stats.uniform(first, last - first),
}


@dataclass(frozen=True)
class Marginal:
    """One coefficient's own prior, cut to that coefficient's range."""

    distribution: Distribution
    limits: tuple[float, float]
    is_default: bool = False

    @cached_property
    def _whole(self) -> Any:
        return _IN_SCIPY[self.distribution.name](*self.distribution.arguments)

    @cached_property
    def support(self) -> tuple[float, float]:
        lower, upper = self._whole.support()
        return max(float(lower), self.limits[0]), min(float(upper), self.limits[1])

    @cached_property
    def share_inside(self) -> float:
        return float(np.diff(self._whole.cdf(self.limits))[0])

    def log_density(self, values: Floats) -> Floats:
        """For values inside the support."""
        return np.asarray(self._whole.logpdf(values) - np.log(self.share_inside))

    def quantile(self, shares: Floats) -> Floats:
        return np.asarray(self._whole.ppf(self._whole.cdf(self.limits[0]) + shares * self.share_inside))


@dataclass(frozen=True)
class JointNormal:
    """The prior of some terms of a formula, given its others: `matrix` @ coefficients[places] is standard normal
    around `centre`. The first `len(matrix)` places are its own, and their part of the matrix is upper triangular."""

    places: Integers
    matrix: Floats
    centre: Floats
    stated: Distribution
    """That of the linear predictor's average, on the link scale. The other standardised terms share its sd."""

    @property
    def own(self) -> Integers:
        return self.places[: len(self.matrix)]

    def scores(self, values: Floats) -> Floats:
        return np.asarray(values[:, self.places] @ self.matrix.T - self.centre)

    def log_density(self, values: Floats) -> Floats:
        constant = np.log(np.abs(self.matrix.diagonal())).sum() - len(self.matrix) * LOG_ROOT_TWO_PI
        return np.asarray(constant - (self.scores(values) ** 2).sum(axis=1) / 2)

    @cached_property
    def root(self) -> Floats:
        """Of the covariance of its own terms."""
        return np.asarray(linalg.solve_triangular(self.matrix[:, : len(self.matrix)], np.eye(len(self.matrix))))

    def means(self, values: Floats) -> Floats:
        """Of its own terms, given the other terms in each row of `values`."""
        size = len(self.matrix)
        return np.asarray((self.centre - values[:, self.places[size:]] @ self.matrix[:, size:].T) @ self.root.T)


@dataclass(frozen=True)
class JointPrior:
    """Every coefficient has a marginal, or is one of a joint normal's own. Arrays have a point in each row."""

    coefficients: Coefficients
    """Those that it is about: the model's own, except in the places that are `standardised`."""
    standardised: list[int]
    """The places of correlated random effects whose priors are about their centred, orthogonal counterparts."""
    marginals: dict[int, Marginal]
    joints: list[JointNormal]
    """Each after any whose terms it depends on."""
    ordered: list[int]
    """The places of cut points. The prior is cut to where they rise."""

    def __len__(self) -> int:
        return len(self.coefficients)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """By Latin hypercube, so that each coefficient's quantiles are nearly exact."""
        values = np.empty((count, len(self)))
        shares = rng.permuted((np.arange(count)[:, None] + rng.random(values.shape)) / count, axis=0)
        for place, marginal in self.marginals.items():
            values[:, place] = marginal.quantile(shares[:, place])
        for joint in self.joints:
            values[:, joint.own] = joint.means(values) + special.ndtri(shares[:, joint.own]) @ joint.root.T
        if self._is_exchangeable:
            values[:, self.ordered] = np.sort(values[:, self.ordered], axis=1)
        return values

    @property
    def _is_exchangeable(self) -> bool:
        """Whether the cut points have one prior, under which all their orders are equally probable."""
        return len({self.marginals.get(place) for place in self.ordered}) == 1

    @property
    def log_sorted_share(self) -> float:
        """Of the draws that would have been in order if `draw` had not sorted them."""
        return -float(special.gammaln(len(self.ordered) + 1)) if self._is_exchangeable else 0.0

    def density(self, place: int, x: Floats, drawn: Floats) -> Floats:
        """Of one of the model's coefficients, averaged over the others in `drawn`, their draws from this prior."""
        if place in self.ordered + self.standardised:
            return np.asarray(stats.gaussian_kde(drawn[:, place])(x))
        if marginal := self.marginals.get(place):
            is_inside = (x >= marginal.support[0]) & (x <= marginal.support[1])
            return np.where(is_inside, np.exp(marginal.log_density(x)), 0.0)
        joint = self.joint_of(place)
        number = joint.own.tolist().index(place)
        means, sd = joint.means(drawn)[:, number, None], np.linalg.norm(joint.root[number])
        return np.asarray(stats.norm.pdf(x, means, sd).mean(axis=0))

    def joint_of(self, place: int) -> JointNormal:
        return next(each for each in self.joints if place in each.own)
