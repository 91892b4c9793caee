"""Beta: f(y) = y^(a-1) (1-y)^(b-1) / B(a, b), for 0 < y < 1, with a = mean × precision, b = (1 - mean) × precision."""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, mean_and_variance
from verosim.families.outline import Outline
from verosim.families.support import UNIT
from verosim.numerics.jet import Jet
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_beta_tails, log_expits, stirling


def shapes(log_odds: Floats, log_total: Floats) -> tuple[Floats, Floats]:
    """A beta's a and b."""
    total = np.exp(log_total)
    return special.expit(log_odds) * total, special.expit(-log_odds) * total


def over_shapes(p: Floats, q: Floats, of_a: list[Floats], of_b: list[Floats], of_total: list[Floats]) -> Jet:
    """f(a) + g(b) - h(a + b) by logit p and log (a + b), from each function's derivatives by its argument's log."""
    value = of_a[0] + of_b[0] - of_total[0]
    if len(of_a) == 1:
        return Jet(value)
    first = {0: q * of_a[1] - p * of_b[1], 1: of_a[1] + of_b[1] - of_total[1]}
    second = {
        (0, 0): q * q * of_a[2] + p * p * of_b[2] - p * q * (of_a[1] + of_b[1]),
        (0, 1): q * of_a[2] - p * of_b[2],
        (1, 1): of_a[2] + of_b[2] - of_total[2],
    }
    return Jet(value, first, second)


class Beta(Family):
    name = "beta"
    parameters = (Parameter("mean", "logit", equals="mean", moves="mean", sign=1), Parameter("precision", "log"))
    support = UNIT
    has_costly_tails = True
    regression_scale = "logit"
    default_order = 40

    def suits(self, response: Outline) -> bool:
        return "positive" in response.shapes and response.most <= 1 and not response.has_exactly(1)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return np.log(y), np.log1p(-y)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        """The large terms of log B(a, b) are cancelled on paper, so that any precision keeps its digits."""
        log_y, log_rest = data
        log_p, log_q = log_expits(eta[0])
        p, q, total = np.exp(log_p), np.exp(log_q), np.exp(eta[1])
        a, b = p * total, q * total
        up, down = log_y - log_p, log_rest - log_q
        fit = a * up + b * down
        value = fit - log_y - log_rest + ((eta[1] + log_p + log_q) / 2 - LOG_ROOT_TWO_PI)
        remainder = over_shapes(p, q, *(stirling(each, derivatives) for each in (a, b, total)))
        if not derivatives:
            return Jet(value - remainder.value)
        by_mean = a * q * (up - down)
        second = {(0, 0): (q - p) * by_mean - (total + 1) * p * q, (0, 1): by_mean, (1, 1): fit}
        return Jet.of(Jet(value, {0: by_mean + (q - p) / 2, 1: fit + 0.5}, second) - remainder)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return log_beta_tails(*shapes(*eta), special.logit(y))

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        result: Floats = special.betaincinv(*shapes(*eta), q)
        return result

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        p = special.expit(eta[0])
        return p, p * special.expit(-eta[0]) * special.expit(-eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return rng.beta(*shapes(*eta), size)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean, variance = mean_and_variance(y, weights)
        return [(special.logit(mean), np.log(np.maximum(mean * (1 - mean) / variance - 1, 0.1)))]
