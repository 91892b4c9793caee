"""Binomial: P(Y = y) = C(n, y) p^y (1 - p)^(n - y), for y from 0 to the n trials."""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.outline import Outline
from verosim.families.support import COUNTS
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_beta_tails, log_expit, log_expits, saturated_poisson


class Binomial(Family):
    name = "binomial"
    parameters: tuple[Parameter, ...] = (Parameter("p", "logit", equals="mean", moves="mean", sign=1),)
    support = COUNTS
    needs_trials = True
    has_trials = True
    exact_interval = "clopper_pearson"
    default_order = 10

    def suits(self, response: Outline) -> bool:
        return "successes" in response.shapes

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        failures = trials - y
        if trials.max() <= 1:
            return y, failures, np.zeros((1,) * np.ndim(y))
        saturated = saturated_poisson(y) + saturated_poisson(failures) - saturated_poisson(trials)
        divisor = np.maximum(trials, 1)
        return y, failures, saturated - special.xlogy(y, y / divisor) - special.xlogy(failures, failures / divisor)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        y, failures, log_choose = data
        log_p, log_q = log_expits(eta[0])
        value = y * log_p + failures * log_q + log_choose
        if not derivatives:
            return Jet(value)
        p, q = np.exp(log_p), np.exp(log_q)
        return Jet(value, {0: y * q - failures * p}, {(0, 0): (y + failures) * (-p * q)})

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return log_beta_tails(trials - y, y + 1, -eta[0])

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet | None:
        density = self.log_density(self.prepare(y, trials), eta, True)
        value = density.value + np.log(trials - y) + log_expit(eta[0])
        return Jet(value, {0: -1.0}, {(0, 0): -density.first[0] - special.expit(-eta[0])})

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        mean = trials * special.expit(eta[0])
        return mean, mean * special.expit(-eta[0])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return rng.binomial(trials.astype(np.int64), special.expit(eta[0]), size).astype(float)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        half = 0.5 / weights.sum(-1, keepdims=True)
        return [(np.log((average(y, weights) + half) / (average(trials - y, weights) + half)),)]
