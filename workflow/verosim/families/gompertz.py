"""Gompertz: the hazard at y >= 0 is rate × exp(shape × y). At shape = 0 it is the exponential of mean 1 / rate."""

from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average, mean_and_variance, variables
from verosim.families.probability import cdf_from_survival
from verosim.families.support import NON_NEGATIVE
from verosim.numerics.jet import Jet
from verosim.numerics.special import exp_remainder, log_expit, log_one_minus_exp

# Moments are integrals over the log of the cumulative hazard. Its density is smooth and dies out at both ends of this
# range, where the trapezoid rule is right to 1e-12.
_STEP = 0.3
_HAZARDS = np.exp(np.arange(-30, 4, _STEP))
_WEIGHTS = _STEP * _HAZARDS * np.exp(-_HAZARDS)


class Gompertz(Family):
    name = "gompertz"
    parameters = (Parameter("rate", "log", sign=-1), Parameter("shape", "log", sign=-1))
    support = NON_NEGATIVE
    special_cases: ClassVar = {"exponential": {"shape": 0.0}}
    reciprocals: ClassVar = {"exponential": "rate"}

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        log_hazard, cumulative = _hazards(data[0], eta, derivatives)
        return Jet.of(log_hazard - cumulative)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        above = -np.exp(eta[0]) * y * special.exprel(np.exp(eta[1]) * y)
        return log_one_minus_exp(above), above

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        return cdf_from_survival(-_hazards(y, eta, True)[1])

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        return _time_at(-np.log1p(-q), eta)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        times = _time_at(_HAZARDS, [np.asarray(each)[..., None] for each in eta])
        mean = times @ _WEIGHTS
        return mean, (times - mean[..., None]) ** 2 @ _WEIGHTS

    def linked_mean(self, eta: Eta) -> Floats:
        """The mean is exp(x) E1(x) / shape, with x = rate / shape. That is far quicker, where it does not overflow."""
        log_x = eta[0] - eta[1]
        if not np.all((log_x > -600) & (log_x < np.log(600))):
            return super().linked_mean(eta)
        return np.asarray(np.exp(log_x) + np.log(special.exp1(np.exp(log_x))) - eta[1])

    def log_hazard_slope(self, eta: Eta) -> Floats:
        return np.ones_like(eta[0])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return _time_at(rng.standard_exponential(size), eta)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Far from 0 the standard deviation is about 1 / shape; it equals the mean as the shape vanishes."""
        mean, variance = mean_and_variance(y, weights)
        sd, longest = np.sqrt(variance), y.max(-1, keepdims=True)
        shape = np.minimum(np.maximum(1 / sd - 1 / np.maximum(mean, sd), 0.2 / sd), 100 / longest)
        # The best rate for that shape.
        exposure = average(y * special.exprel(shape * y), weights)
        return [(-np.log(np.where(exposure > 0, exposure, 1.0)), np.log(shape))]


def _hazards(y: Floats, eta: Eta, derivatives: bool) -> tuple[Jet, Jet]:
    """The log of the hazard at y, and the cumulative hazard, rate × (exp(shape × y) - 1) / shape."""
    log_rate, log_shape = variables(eta, derivatives)
    growth = Jet.of(np.exp(log_shape) * y)
    return log_rate + growth, np.exp(log_rate) * y * (1 + growth * exp_remainder(growth))


def _time_at(cumulative_hazard: Floats, eta: Eta) -> Floats:
    return np.asarray(-log_expit(eta[0] - eta[1] - np.log(cumulative_hazard)) * np.exp(-eta[1]))
