"""Inverse Gaussian: f(y) = √(shape / (2π y³)) exp(-shape (y - mean)² / (2 mean² y)), for y > 0.

Its variance is mean³ / shape. Its cdf is Φ(a) + exp(2 shape / mean) Φ(-b), with a and b = √(shape / y) (y / mean ∓ 1).
The second term is computed as φ(a) times Mills's ratio of b, which cannot overflow.
"""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.support import POSITIVE
from verosim.numerics.jet import Jet
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_one_minus_exp


class InverseGaussian(Family):
    name = "invgaussian"
    parameters = (Parameter("mean", "log", equals="mean", moves="mean", sign=1), Parameter("shape", "log"))
    support = POSITIVE
    regression_scale = "log"

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return (np.log(y),)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        excess, weight = np.expm1(data[0] - eta[0]), np.exp(eta[1] - data[0])
        fit = -weight * excess**2 / 2
        value = fit + (eta[1] - 3 * data[0]) / 2 - LOG_ROOT_TWO_PI
        if not derivatives:
            return Jet(value)
        by_mean = weight * excess * (excess + 1)
        second = {(0, 0): -weight * (excess + 1) * (2 * excess + 1), (0, 1): by_mean, (1, 1): fit}
        return Jet(value, {0: by_mean, 1: fit + 0.5}, second)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        _, a, b = _arguments(y, eta)
        below = np.logaddexp(special.log_ndtr(a), np.log(_mills_ratio(b)) - a * a / 2 - LOG_ROOT_TWO_PI)
        above = special.log_ndtr(-a) + np.log1p(-np.minimum(_mills_ratio(b) / _mills_ratio(a), 1))
        return np.where(a < 0, below, log_one_minus_exp(above)), np.where(a < 0, log_one_minus_exp(below), above)

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        root, a, b = _arguments(y, eta)
        exponent = 2 * np.exp(eta[1] - eta[0])
        pull = exponent * _mills_ratio(b)
        mixed = -pull * (1 + exponent) + exponent * b / 2
        second = {
            (0, 0): pull * (1 + exponent) - exponent * (a + b) / 2,
            (0, 1): mixed,
            (1, 1): -mixed - root * (1 - a * a) / 2,
        }
        return Jet(-a * a / 2 - LOG_ROOT_TWO_PI, {0: -pull, 1: pull - root}, second)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), np.exp(3 * eta[0] - eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        """By Michael, Schucany and Haas (1976): one of the two values that have a drawn chi-square."""
        half = rng.standard_normal(size) ** 2 * np.exp(eta[0] - eta[1]) / 2
        ratio = 1 + half + np.sqrt(half * (half + 2))
        return np.asarray(np.exp(eta[0]) * np.where(rng.random(size) * (1 + ratio) < 1, ratio, 1 / ratio))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean = average(y, weights)
        spread = average((y / mean - 1) ** 2 * (mean / y), weights)
        return [(np.log(mean), np.log(mean / np.where(spread > 1e-30, spread, 1.0)))]


def _arguments(y: Floats, eta: Eta) -> tuple[Floats, Floats, Floats]:
    """√(shape / y), a and b."""
    root, excess = np.exp((eta[1] - np.log(y)) / 2), np.expm1(np.log(y) - eta[0])
    return root, root * excess, root * (excess + 2)


def _mills_ratio(x: Floats) -> Floats:
    """Φ(-x) / φ(x)."""
    return np.asarray(np.sqrt(np.pi / 2) * special.erfcx(x / np.sqrt(2)))
