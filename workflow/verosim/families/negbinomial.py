"""Negative binomial: a Poisson whose mean varies between rows as a gamma of shape `size`.

Its variance is mean + mean² / size, and at an infinite size it is the Poisson.
"""

from typing import ClassVar

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.outline import Outline
from verosim.families.poisson import Poisson, draw_poisson
from verosim.families.support import COUNTS
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_beta_tails, log_ratio, rising_remainder, saturated_poisson


class NegativeBinomial(Family):
    name = "negbinomial"
    parameters = (Parameter("mean", "log", equals="mean", moves="mean", sign=1), Parameter("size", "log"))
    support = COUNTS
    regression_scale = "log"
    special_cases: ClassVar = {"poisson": {"size": np.inf}}
    cures: ClassVar = {"overdispersed": ("poisson",)}
    takes_exposure = True
    default_order = 21

    def suits(self, response: Outline) -> bool:
        return "counts" in response.shapes

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return y, saturated_poisson(y)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        """As the deviances of `size` and of the count, which stay exact as size grows to the Poisson limit."""
        y, saturated = data
        mean, size = np.exp(eta[0]), np.exp(eta[1])
        observed, expected, residual = size + y, size + mean, y - mean
        by_mean = size * residual / expected
        of_size = size * log_ratio(observed, expected, residual)
        of_count = y * log_ratio(mean * (observed / expected), np.maximum(y, 1), -by_mean)
        remainder = rising_remainder(y, size, derivatives)
        value = np.where(y > 0, of_count, 0.0) + of_size + remainder[0] + saturated
        if not derivatives:
            return Jet(value)
        share, by_size = mean / expected, of_size - by_mean
        second = {
            (0, 0): -size * share * (observed / expected),
            (0, 1): share * by_mean,
            (1, 1): by_size + by_mean * by_mean / observed + remainder[2],
        }
        return Jet(value, {0: by_mean, 1: by_size + remainder[1]}, second)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return log_beta_tails(np.exp(eta[1]), y + 1, eta[1] - eta[0])

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), np.exp(eta[0]) + np.exp(2 * eta[0] - eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return draw_poisson(rng, rng.standard_gamma(np.exp(eta[1]), size) * np.exp(eta[0] - eta[1]), size)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        (log_mean,) = Poisson().starts(y, trials, weights)[0]
        mean = np.exp(log_mean)
        excess = np.maximum(average((y - mean) ** 2, weights) - mean, mean / 10)
        return [(log_mean, 2 * log_mean - np.log(excess))]
