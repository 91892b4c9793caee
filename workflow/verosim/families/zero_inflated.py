"""Zero inflation: with chance `zero` the count is 0, and otherwise it comes from a count family."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.probability import cdf_from_survival, log_probability
from verosim.families.support import COUNTS
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit, log_expit_jet

ZERO = Parameter("zero", "logit", sign=-1)


def with_zero(family: Family, part: Literal["counts", "positive"], *, moves_mean: bool) -> tuple[Parameter, ...]:
    """The family's parameters and `zero`. `moves_mean` says that the first still multiplies the whole mean."""
    first, *rest = family.parameters
    return replace(first, equals=None, moves="mean" if moves_mean else None, part=part), *rest, ZERO


class ZeroInflated(Family):
    support = COUNTS
    counts: Family

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return self.counts.prepare(y, trials)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        count = self.counts.log_density(data, eta[:-1], derivatives)
        # The log-odds that this row is one of the extra zeros.
        odds = np.where(data[0] == 0, eta[-1] - count.value, -np.inf)
        rest = np.exp(-np.abs(odds))
        value = log_expit(-eta[-1]) + np.where(odds > 0, eta[-1], count.value) + np.log1p(rest)
        if not derivatives:
            return Jet(value)
        likelier = 1 / (1 + rest)
        extra, counted = (np.where(side, likelier, rest * likelier) for side in (odds > 0, odds <= 0))
        zero, not_zero, doubt = special.expit(eta[-1]), special.expit(-eta[-1]), extra * counted
        mixture = Jet(
            value,
            {0: counted, 1: extra * not_zero - counted * zero},
            {(0, 0): doubt, (0, 1): -doubt, (1, 1): doubt - zero * not_zero},
        )
        return mixture.compose([count, Jet.variable(eta[-1], len(eta) - 1)])

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        below, above = self.counts.log_tails(y, eta[:-1], trials)
        counted = log_expit(-eta[-1])
        return np.logaddexp(log_expit(eta[-1]), counted + below), counted + above

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        counted = log_expit_jet(-Jet.variable(eta[-1], len(eta) - 1))
        return cdf_from_survival(counted + log_probability(self.counts, y, None, eta[:-1], trials, True))

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        mean, variance = self.counts.moments(eta[:-1], trials)
        counted = special.expit(-eta[-1])
        return counted * mean, counted * (variance + special.expit(eta[-1]) * mean**2)

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return np.where(rng.random(size) < special.expit(eta[-1]), 0.0, self.counts.draw(rng, eta[:-1], trials, size))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Either the zeros are nearly all extra ones, or nearly none are."""
        zeros = np.clip(average((y == 0).astype(float), weights), 0.05, 0.95)
        positive = weights * ((y > 0) | (y.max(-1, keepdims=True) == 0))
        return [
            (*self.counts.starts(y, trials, positive)[0], special.logit(zeros)),
            (*self.counts.starts(y, trials, weights)[0], special.logit(zeros / 10)),
        ]
