"""Generalised gamma, in Prentice's (1974) form: log Y = mu + sigma W, where exp(q W) / q² is a gamma of shape 1 / q².

It is the lognormal at q = 0, the Weibull at q = 1 and the gamma at q = sigma. Every formula passes smoothly
through q = 0.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average, mean_and_variance, variables
from verosim.families.shaped import located, standard_cdf
from verosim.families.support import POSITIVE
from verosim.numerics.jet import Jet
from verosim.numerics.special import (
    LOG_ROOT_TWO_PI,
    exp_remainder,
    exp_remainders,
    log1p_ratio,
    log_gamma_tails,
    stirling,
    stirling_by_log,
)

_NEARLY_LOGNORMAL = 2e-3
"""Below this |q|, an expansion about the normal is right to 1e-10, and the incomplete gamma function no longer is."""
_FEW_ROWS, _FAR_Q = 50, 8.0
"""With fewer rows, an infinite q is often more likely than the peak. A search from so far out finds that."""
_LEAST_Q = 1e-40
"""Stands in for q = 0, from which it differs in no digit of any result."""


class GeneralisedGamma(Family):
    name = "gengamma"
    parameters = (
        Parameter("mu", moves="distribution", measure="ratio", sign=1),
        Parameter("sigma", "log"),
        Parameter("q", sign=-1, may_run_off=True),
    )
    support = POSITIVE
    has_costly_tails = True
    mean_may_be_infinite = True
    regression_scale = "log"
    special_cases: ClassVar = {"lognormal": {"q": 0.0}, "weibull": {"q": 1.0}, "exponential": {"q": 1.0, "sigma": 1.0}}
    reciprocals: ClassVar = {"weibull": "sigma"}
    cures: ClassVar = {"shape": ("lognormal", "weibull", "gamma", "loglogistic", "invgaussian", "gompertz")}

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return (np.log(y),)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        precision = np.exp(-eta[1])
        w = (data[0] - eta[0]) * precision
        density = _standard_log_density(w, eta[2], derivatives)
        jet = located(density, w, precision) if derivatives else density
        jet.value = jet.value - eta[1] - data[0]
        if derivatives:
            jet.first[1] = jet.first[1] - 1
        return jet

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return _standard_log_tails((np.log(y) - eta[0]) * np.exp(-eta[1]), eta[2])

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        precision = np.exp(-eta[1])
        w = (np.log(y) - eta[0]) * precision
        density = _standard_log_density(w, eta[2], True)
        return located(standard_cdf(w, eta[2], _standard_log_tails, density), w, precision)

    def tail_cost(self, trials: float) -> float:
        return 3.0

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        return np.asarray(np.exp(eta[0] + np.exp(eta[1]) * _standard_quantile(q, eta[2])))

    def linked_mean(self, eta: Eta) -> Floats:
        return np.asarray(self.linked_mean_jet(eta, False).value)

    def linked_mean_jet(self, eta: Eta, derivatives: bool) -> Jet:
        mu, log_sigma, q = variables(eta, derivatives)
        return Jet.of(mu + _log_moment(Jet.of(np.exp(log_sigma)), q))

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        sigma, q = np.broadcast_arrays(np.exp(eta[1]), eta[2])
        first, second = _log_moment(Jet(np.stack([sigma, 2 * sigma])), Jet(q)).value
        mean = np.exp(eta[0] + first)
        return mean, np.where(np.isinf(second), np.inf, mean**2 * np.expm1(second - 2 * first))

    def tail_index(self, eta: Sequence[Jet]) -> Any:
        return -np.exp(eta[1]) * eta[2]

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return self.quantile(rng.random(size), eta, trials)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """For small q, the skewness of log Y is -q, and its mean is mu - sigma × q / 2."""
        logs = np.log(y)
        mean, variance = mean_and_variance(logs, weights)
        sigma = np.sqrt(variance)
        q = np.clip(-average(((logs - mean) / sigma) ** 3, weights), -0.5, 0.5)
        starts: list[Eta] = [(mean + sigma * q / 2, np.log(sigma), q)]
        if weights.sum(-1).min() < _FEW_ROWS:
            # For large |q|, log Y is its extreme value less sigma × q times an exponential.
            for far, end in ((_FAR_Q, logs.max(-1, keepdims=True)), (-_FAR_Q, logs.min(-1, keepdims=True))):
                spread = np.maximum(np.abs(end - mean), sigma)
                starts.append((end + 0 * mean, np.log(spread / _FAR_Q), np.full_like(mean, far)))
        return starts

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [np.exp(eta[1]), 1.0, np.hypot(1, eta[2])]


def _nonzero(q: Floats) -> Floats:
    return np.where(np.abs(q) < _LEAST_Q, _LEAST_Q, q)


def _standard_log_density(w: Floats, q: Floats, derivatives: bool) -> Jet:
    """That of W, by w and q: -(exp(q w) - 1 - q w) / q², less a term in q alone."""
    q = _nonzero(q)
    t, square = q * w, w * w
    remainder, scaling = exp_remainders(t, derivatives), stirling(1 / (q * q), derivatives)
    value = -(scaling[0] + LOG_ROOT_TWO_PI) - square * remainder[0]
    if not derivatives:
        return Jet(value)
    first = {0: np.expm1(t) / -q, 1: 2 * scaling[1] / q - square * w * remainder[1]}
    second = {
        (0, 0): -np.exp(t),
        (0, 1): -square * (remainder[0] + t * remainder[1]),
        (1, 1): -(4 * scaling[2] + 2 * scaling[1]) / (q * q) - square * square * remainder[2],
    }
    return Jet(value, first, second)


def _standard_log_tails(w: Floats, q: Floats) -> tuple[Floats, Floats]:
    is_near = np.abs(q) < _NEARLY_LOGNORMAL
    far = np.where(is_near, 1.0, q)
    lower, upper = log_gamma_tails(far**-2.0, far * w - np.log(far * far))
    below, above = np.where(far > 0, lower, upper), np.where(far > 0, upper, lower)
    if not is_near.any():
        return below, above
    # Barndorff-Nielsen's r*: the signed root of the deviance, corrected to the second order in q.
    z = w * np.sqrt(2 * exp_remainders(q * w, False)[0]) + q / 3 - q * q * w / 36
    return np.where(is_near, special.log_ndtr(z), below), np.where(is_near, special.log_ndtr(-z), above)


def _standard_quantile(p: Floats, q: Floats) -> Floats:
    is_near = np.abs(q) < _NEARLY_LOGNORMAL
    far = np.where(is_near, 1.0, q)
    shape, lower = far**-2.0, np.where(far > 0, p, 1 - p)
    gamma = special.gammaincinv(shape, lower)
    # Where the gamma's quantile underflows, its cdf is x^shape / Γ(shape + 1).
    log_gamma = np.where(gamma > 1e-200, np.log(gamma), (np.log(lower) + special.gammaln(shape + 1)) / shape)
    # The expansion of the tails, inverted.
    root = special.ndtri(p) * (1 + q * q / 36) - q / 3
    near = root * (1 - q * root / 6 + (q * root) ** 2 / 36)
    return np.asarray(np.where(is_near, near, (log_gamma - np.log(shape)) / far))


def _log_moment(power: Jet, q: Jet) -> Jet:
    """log E exp(power × W) = log Γ(k + d) - log Γ(k) - d log k, with k = 1 / q² and d = power / q."""
    q = Jet(_nonzero(q.value), q.first)
    t = power * q
    exists = t.value > -1
    t = t.where(exists, Jet(0.0))
    growth, log_shape, ratio = Jet.of(np.log1p(t)), Jet.of(-np.log(q * q)), power * log1p_ratio(t)
    large_terms = ratio * ratio * (1 + t) * exp_remainder(-growth) - growth / 2
    found: Jet = large_terms + (stirling_by_log(log_shape + growth) - stirling_by_log(log_shape))
    return found.where(exists, Jet(np.inf))
