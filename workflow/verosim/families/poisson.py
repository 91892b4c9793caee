"""Poisson: P(Y = y) = mean^y exp(-mean) / y!, for y = 0, 1, 2..."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.outline import Outline
from verosim.families.support import COUNTS
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_gamma_tails, saturated_poisson


def draw_poisson(rng: np.random.Generator, mean: Floats, size: Size) -> Floats:
    """NumPy refuses a mean near 2^63, where a draw equals the mean to nine digits anyway."""
    return np.where(mean < 1e18, rng.poisson(np.minimum(mean, 1e18), size), mean)


def log_poisson(y: Floats, log_mean: Floats) -> Floats:
    """log P(Y = y), as the half deviance below that of a Poisson of mean y, so that large counts keep their digits."""
    log_ratio = log_mean - np.log(np.maximum(y, 1))
    return np.where(y > 0, y * (log_ratio - np.expm1(log_ratio)) + saturated_poisson(y), -np.exp(log_mean))


class Poisson(Family):
    name = "poisson"
    parameters: tuple[Parameter, ...] = (Parameter("mean", "log", equals="mean", moves="mean", sign=1),)
    support = COUNTS
    regression_scale = "log"
    takes_exposure = True
    exact_interval = "garwood"
    default_order = 20

    def suits(self, response: Outline) -> bool:
        return "counts" in response.shapes

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return y, np.log(np.maximum(y, 1)), saturated_poisson(y)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        y, log_y, saturated = data
        log_ratio = eta[0] - log_y
        mean = np.maximum(y, 1) * np.exp(log_ratio)
        residual = y - mean
        value = y * log_ratio + residual + saturated
        return Jet(value, {0: residual}, {(0, 0): -mean}) if derivatives else Jet(value)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        above, below = log_gamma_tails(y + 1, eta[0])
        return below, above

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        density = self.log_density(self.prepare(y, trials), eta, True)
        return Jet(density.value + eta[0], {0: -1.0}, {(0, 0): -1 - density.first[0]})

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), np.exp(eta[0])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return draw_poisson(rng, np.exp(eta[0]), size)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        return [(np.log(np.maximum(average(y, weights), 0.5 / weights.sum(-1, keepdims=True))),)]
