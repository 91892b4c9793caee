"""Every family's log-density as a textbook gives it, in 60-digit arithmetic."""

import mpmath as mp
import numpy as np
from verosim.families import BUILT_IN

DIGITS = 60
TRIALS = 12


def _choose(n, y):
    return mp.loggamma(n + 1) - mp.loggamma(y + 1) - mp.loggamma(n - y + 1)


def _log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def _binomial(y, n, p):
    return _choose(n, y) + y * mp.log(p) + (n - y) * mp.log1p(-p)


def _betabinomial(y, n, p, rho):
    a, b = p * (1 / rho - 1), (1 - p) * (1 / rho - 1)
    return _choose(n, y) + _log_beta(a + y, b + n - y) - _log_beta(a, b)


def _poisson(y, n, mean):
    return y * mp.log(mean) - mean - mp.loggamma(y + 1)


def _negbinomial(y, n, mean, size):
    return _choose(y + size - 1, y) - size * mp.log1p(mean / size) + y * mp.log(mean / (mean + size))


def _inflated(counts):
    return lambda y, n, *values: mp.log((1 - values[-1]) * mp.exp(counts(y, n, *values[:-1])) + values[-1] * (y == 0))


def _normal(y, n, mean, sd):
    return -(((y - mean) / sd) ** 2) / 2 - mp.log(sd * mp.sqrt(2 * mp.pi))


def _gamma(y, n, mean, shape):
    return shape * mp.log(shape * y / mean) - shape * y / mean - mp.log(y) - mp.loggamma(shape)


def _beta(y, n, mean, precision):
    a, b = mean * precision, (1 - mean) * precision
    return (a - 1) * mp.log(y) + (b - 1) * mp.log1p(-y) - _log_beta(a, b)


FORMULAS = {
    "bernoulli": _binomial,
    "binomial": _binomial,
    "betabinomial": _betabinomial,
    "poisson": _poisson,
    "negbinomial": _negbinomial,
    "zipoisson": _inflated(_poisson),
    "zinegbinomial": _inflated(_negbinomial),
    "normal": _normal,
    "lognormal": lambda y, n, meanlog, sdlog: _normal(mp.log(y), n, meanlog, sdlog) - mp.log(y),
    "exponential": lambda y, n, mean: -y / mean - mp.log(mean),
    "gamma": _gamma,
    "weibull": lambda y, n, scale, shape: mp.log(shape / y) + shape * mp.log(y / scale) - (y / scale) ** shape,
    "beta": _beta,
}
_INVERSES = {"identity": lambda x: x, "log": mp.exp, "logit": lambda x: 1 / (1 + mp.exp(-x))}


def log_density(name, y, trials, eta):
    with mp.workdps(DIGITS):
        values = [_INVERSES[each.link](mp.mpf(x)) for each, x in zip(BUILT_IN[name].parameters, eta, strict=True)]
        return FORMULAS[name](mp.mpf(float(y)), mp.mpf(float(trials)), *values)


def trials_of(family):
    return np.full((1, 1), float(TRIALS if family.needs_trials else 1))
