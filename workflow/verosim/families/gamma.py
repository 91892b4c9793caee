"""Gamma: f(y) = (shape y / mean)^shape exp(-shape y / mean) / (y Γ(shape)), for y > 0. Variance mean² / shape."""

from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.outline import Outline
from verosim.families.shaped import standard_cdf
from verosim.families.support import POSITIVE
from verosim.numerics.jet import Jet
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_gamma_tails, stirling


class Gamma(Family):
    name = "gamma"
    parameters = (Parameter("mean", "log", equals="mean", moves="distribution", sign=1), Parameter("shape", "log"))
    support = POSITIVE
    has_costly_tails = True
    regression_scale = "log"
    special_cases: ClassVar = {"exponential": {"shape": 1.0}}
    cures: ClassVar = {"shape": ("exponential",), "fraction": ("poisson", "negbinomial", "compoisson")}
    default_order = 52

    def suits(self, response: Outline) -> bool:
        return "positive" in response.shapes

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return (np.log(y),)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        shape = np.exp(eta[1])
        log_ratio = data[0] - eta[0]
        excess = np.expm1(log_ratio)
        fit = shape * (log_ratio - excess)
        remainder = stirling(shape, derivatives)
        value = fit - data[0] + (eta[1] / 2 - LOG_ROOT_TWO_PI - remainder[0])
        if not derivatives:
            return Jet(value)
        by_mean = shape * excess
        second = {(0, 0): -shape - by_mean, (0, 1): by_mean, (1, 1): fit - remainder[2]}
        return Jet(value, {0: by_mean, 1: fit + (0.5 - remainder[1])}, second)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return log_gamma_tails(np.exp(eta[1]), np.log(y) - eta[0] + eta[1])

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        """W is the log of Y over its mean."""
        w, density = np.log(y) - eta[0], self.log_density((np.log(y),), eta, True)
        of_w = Jet(density.value + np.log(y), {0: -density.first[0], 1: density.first[1]})
        cdf = standard_cdf(w, eta[1], lambda w, shape: log_gamma_tails(np.exp(shape), w + shape), of_w)
        return cdf.compose([Jet(w, {0: -1.0}), Jet.variable(eta[1], 1)])

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        result: Floats = special.gammaincinv(np.exp(eta[1]), q) * np.exp(eta[0] - eta[1])
        return result

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), np.exp(2 * eta[0] - eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        result: Floats = rng.standard_gamma(np.exp(eta[1]), size) * np.exp(eta[0] - eta[1])
        return result

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean = average(y, weights)
        log_ratio = np.log(y / mean)
        gap = average(np.expm1(log_ratio) - log_ratio, weights)
        gap = np.where(gap > 1e-30, gap, 1.0)
        # Solves log(shape) - digamma(shape) = gap, with the left side cut to two terms of its series.
        return [(np.log(mean), np.log((1 + np.sqrt(1 + 4 * gap / 3)) / (4 * gap)))]
