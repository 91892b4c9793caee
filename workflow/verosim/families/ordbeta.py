"""Ordered beta, of Kubinec (2023), for proportions that may be exactly 0 or 1.

logit P(Y = 0) = cut0 - logit(mean), and logit P(Y < 1) = cut1 - logit(mean). Between 0 and 1 the value is a beta with
that `mean` and `precision`.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, variables
from verosim.families.beta import Beta
from verosim.families.cut_points import log_class_probability, starting_cuts
from verosim.families.outline import Outline
from verosim.families.probability import log_tails
from verosim.families.support import UNIT, just_below
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit, log_expits

_BETA = Beta()


class OrderedBeta(Family):
    name = "ordbeta"
    parameters = (
        Parameter("mean", "logit", part="between", sign=1),
        Parameter("precision", "log"),
        Parameter("cut0", sign=-1, is_cut=True),
        Parameter("cut1", sign=-1, is_cut=True),
    )
    support = replace(UNIT, includes_lower=True, point_masses=(0.0, 1.0))
    has_costly_tails = True
    cures: ClassVar = {"zero": ("beta",)}
    default_order = 41

    def suits(self, response: Outline) -> bool:
        return "closed_unit" in response.shapes or ("with_zeros" in response.shapes and response.most <= 1)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return y, *_BETA.prepare(np.where((y > 0) & (y < 1), y, 0.5), trials)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        location, _, cut0, cut1 = variables(eta, derivatives)
        is_zero, is_one = data[0] == 0, data[0] == 1
        lower = Jet(-np.inf).where(is_zero, cut1.where(is_one, cut0)) - location
        upper = Jet(np.inf).where(is_one, cut0.where(is_zero, cut1)) - location
        between = Jet(0.0).where(is_zero | is_one, _BETA.log_density(data[1:], eta[:2], derivatives))
        return Jet.of(log_class_probability(lower, upper) + between + np.where(eta[2] < eta[3], 0.0, -np.inf))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        zero, between, one = _log_shares(eta)
        below, above = log_tails(_BETA, y, eta[:2], trials)
        return np.logaddexp(zero, between + below), np.logaddexp(one, between + above)

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        zero, between, _ = map(np.exp, _log_shares(eta))
        return _BETA.quantile(np.clip((q - zero) / between, 0, 1), eta[:2], trials)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        zero, between, one = map(np.exp, _log_shares(eta))
        inner, variance = _BETA.moments(eta[:2], trials)
        mean = between * inner + one
        return mean, zero * mean**2 + between * (variance + (inner - mean) ** 2) + one * (1 - mean) ** 2

    def linked_mean(self, eta: Eta) -> Floats:
        """From its distances to both ends, since a mean near 1 would lose the digits that its profile needs."""
        (zero, between, one), (inner, rest) = _log_shares(eta), log_expits(eta[0])
        return np.asarray(np.logaddexp(one, between + inner) - np.logaddexp(zero, between + rest))

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        latent = eta[0] + rng.logistic(size=size)
        # A beta's draw can round to an end, where it would be taken for one of the exact values.
        between = np.clip(_BETA.draw(rng, eta[:2], trials, size), np.finfo(float).tiny, just_below(1.0))
        return np.where(latent <= eta[2], 0.0, np.where(latent > eta[3], 1.0, between))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        is_between = (y > 0) & (y < 1)
        own_weights = weights * (is_between | ~is_between.any(-1, keepdims=True))
        location, log_precision = _BETA.starts(np.where(is_between, y, 0.5), trials, own_weights)[0]
        cuts = starting_cuts(is_between + 2.0 * (y == 1), 3, weights)
        return [(location, log_precision, *(location + each for each in cuts))]


def _log_shares(eta: Eta) -> tuple[Floats, Floats, Floats]:
    """The log-probabilities of 0, of a value in between, and of 1."""
    lower, upper = eta[2] - eta[0], eta[3] - eta[0]
    return log_expit(lower), log_class_probability(Jet(lower), Jet(upper)).value, log_expit(-upper)
