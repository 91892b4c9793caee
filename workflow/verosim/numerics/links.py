"""Links between a parameter's natural scale and the whole real line."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.numerics.jet import Jet
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_expit, log_one_minus_exp


@dataclass(frozen=True)
class Link:
    name: str
    lower: float
    upper: float
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    slopes: Callable[[Floats], tuple[Floats, Floats]]
    """The first and second derivative of `inverse`."""
    log_tails: Callable[[Floats], tuple[Floats, Floats, Floats, Floats]] | None = None
    """For a link to probabilities: log p, log (1 - p), log p' and p'' / p', each exact far into the tails."""

    def natural(self, linked: Jet) -> Jet:
        return linked.through(self.inverse(linked.value), *self.slopes(linked.value))

    def linked(self, natural: Jet) -> Jet:
        value = self.forward(natural.value)
        slope, curvature = self.slopes(value)
        return natural.through(value, 1 / slope, -(curvature / slope) / slope**2)

    def log_odds(self, linked: Jet) -> Jet:
        """The logit of the probability, without rounding it to 0 or 1 on the way."""
        assert self.log_tails
        log_p, log_q, log_slope, bend = self.log_tails(linked.value)
        up, down = np.exp(log_slope - log_p), np.exp(log_slope - log_q)
        return linked.through(log_p - log_q, up + down, (up + down) * (bend - up + down))


def _probability_link(
    name: str, forward: Callable[[Floats], Floats], tails: Callable[[Floats], tuple[Floats, Floats, Floats, Floats]]
) -> Link:
    def slopes(x: Floats) -> tuple[Floats, Floats]:
        _, _, log_slope, bend = tails(x)
        return np.exp(log_slope), np.exp(log_slope) * bend

    return Link(name, 0, 1, forward, lambda x: np.exp(tails(x)[0]), slopes, tails)


def _logistic_tails(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    log_p, log_q = log_expit(x), log_expit(-x)
    return log_p, log_q, log_p + log_q, -np.tanh(x / 2)


def _normal_tails(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    return special.log_ndtr(x), special.log_ndtr(-x), -x * x / 2 - LOG_ROOT_TWO_PI, -x


def extreme_value_tails(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    hazard = np.exp(np.minimum(x, 300))
    return np.where(x < -40, x, log_one_minus_exp(-hazard)), -hazard, x - hazard, 1 - hazard


LINKS = {
    link.name: link
    for link in (
        Link("identity", -np.inf, np.inf, np.positive, np.positive, lambda x: (np.ones_like(x), np.zeros_like(x))),
        Link("log", 0, np.inf, np.log, np.exp, lambda x: (np.exp(x), np.exp(x))),
        _probability_link("logit", special.logit, _logistic_tails),
        _probability_link("probit", special.ndtri, _normal_tails),
        _probability_link("cloglog", lambda p: np.log(-np.log1p(-p)), extreme_value_tails),
    )
}
