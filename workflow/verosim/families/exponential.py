"""Exponential: f(y) = exp(-y / mean) / mean, for y >= 0."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.outline import Outline
from verosim.families.support import NON_NEGATIVE
from verosim.numerics.jet import Jet
from verosim.numerics.links import extreme_value_tails


class Exponential(Family):
    name = "exponential"
    parameters = (Parameter("mean", "log", equals="mean", moves="distribution", sign=1),)
    support = NON_NEGATIVE
    default_order = 54

    def suits(self, response: Outline) -> bool:
        return "positive" in response.shapes

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        exponent = data[0] * -np.exp(-eta[0])
        value = exponent - eta[0]
        return Jet(value, {0: -1 - exponent}, {(0, 0): exponent}) if derivatives else Jet(value)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return extreme_value_tails(np.log(y) - eta[0])[:2]

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        z = np.log(y) - eta[0]
        return Jet(z - np.exp(z), {0: -1.0}, {(0, 0): -np.expm1(z)})

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        result: Floats = -np.log1p(-q) * np.exp(eta[0])
        return result

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), np.exp(2 * eta[0])

    def log_hazard_slope(self, eta: Eta) -> Floats:
        return -np.ones_like(eta[0])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        result: Floats = rng.standard_exponential(size) * np.exp(eta[0])
        return result

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean = average(y, weights)
        return [(np.log(np.where(mean > 0, mean, 1.0)),)]
