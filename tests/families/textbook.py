"""Every family's log-density as a textbook gives it, in 60-digit arithmetic."""

from functools import cache

import mpmath as mp
import numpy as np
import pandas as pd
import verosim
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


def _lognormal(y, n, meanlog, sdlog):
    return _normal(mp.log(y), n, meanlog, sdlog) - mp.log(y)


def _student(y, n, location, scale, df):
    kernel = -(df + 1) / 2 * mp.log1p(((y - location) / scale) ** 2 / df)
    return kernel - _log_beta(df / 2, mp.mpf(1) / 2) - mp.log(scale * mp.sqrt(df))


def _loglogistic(y, n, scale, shape):
    return mp.log(shape / scale * (y / scale) ** (shape - 1) / (1 + (y / scale) ** shape) ** 2)


def _gengamma(y, n, mu, sigma, q):
    w, k = (mp.log(y) - mu) / sigma, q**-2
    return mp.log(abs(q) / (sigma * y)) + k * mp.log(k) - mp.loggamma(k) + k * (q * w - mp.exp(q * w))


def _invgaussian(y, n, mean, shape):
    return mp.log(shape / (2 * mp.pi * y**3)) / 2 - shape * (y - mean) ** 2 / (2 * mean**2 * y)


def _gev(y, n, location, scale, shape):
    t = (1 + shape * (y - location) / scale) ** (-1 / shape)
    return (shape + 1) * mp.log(t) - t - mp.log(scale)


def _tweedie(y, n, mean, dispersion, power):
    count, shape = mean ** (2 - power) / (dispersion * (2 - power)), (2 - power) / (power - 1)
    if y == 0:
        return -count
    peak = count * (y / mean) ** (2 - power)
    amounts = range(max(int(peak - 10 * mp.sqrt(peak)), 1), int(peak + 10 * mp.sqrt(peak)) + 30)
    return mp.log(mp.fsum(mp.exp(_poisson(j, n, count) + _gamma(y, n, j * mean / count, j * shape)) for j in amounts))


@cache
def _compoisson_constants(mean, nu):
    """The log of the rate, and of the sum of the terms."""
    factorials = [nu * mp.loggamma(j + 1) for j in range(int(mean + 12 * mp.sqrt(mean / nu) + 25 / nu) + 10)]

    def terms(log_rate):
        return [mp.exp(j * log_rate - each) for j, each in enumerate(factorials)]

    def gap(log_rate):
        found = terms(log_rate)
        return mp.log(mp.fdot(range(len(found)), found) / mp.fsum(found) / mean)

    log_rate = mp.findroot(gap, (mp.log(mean / (1 + mean)), nu * mp.log(mean + 2)), "anderson", tol=1e-40)
    return log_rate, mp.log(mp.fsum(terms(log_rate)))


def _compoisson(y, n, mean, nu):
    log_rate, log_sum = _compoisson_constants(mean, nu)
    return y * log_rate - nu * mp.loggamma(y + 1) - log_sum


def _hurdle(base, is_count=False):
    def formula(y, n, *values):
        if y == 0:
            return mp.log(values[-1])
        cut_off = mp.exp(base(0, n, *values[:-1])) if is_count else 0
        return mp.log((1 - values[-1]) / (1 - cut_off)) + base(y, n, *values[:-1])

    return formula


def _expit(x):
    return 1 / (1 + mp.exp(-x))


def _ordinal(y, n, location, *cuts):
    reached = [0, *(_expit(cut - location) for cut in cuts), 1]
    return mp.log(reached[int(y)] - reached[int(y) - 1])


def _ordinalprobit(y, n, location, *cuts):
    reached = [0, *(mp.ncdf(cut - location) for cut in cuts), 1]
    return mp.log(reached[int(y)] - reached[int(y) - 1])


def _ordbeta(y, n, mean, precision, *cuts):
    which = _ordinal(1 + (y > 0) + (y == 1), n, mp.log(mean / (1 - mean)), *cuts)
    return which + (_beta(y, n, mean, precision) if 0 < y < 1 else 0)


def _vonmises(y, n, direction, kappa):
    return kappa * mp.cos(y - direction) - mp.log(2 * mp.pi * mp.besseli(0, kappa))


def _wrappedcauchy(y, n, direction, rho):
    return mp.log((1 - rho**2) / (2 * mp.pi * (1 + rho**2 - 2 * rho * mp.cos(y - direction))))


FORMULAS = {
    "bernoulli": _binomial,
    "binomial": _binomial,
    "betabinomial": _betabinomial,
    "poisson": _poisson,
    "negbinomial": _negbinomial,
    "zipoisson": _inflated(_poisson),
    "zinegbinomial": _inflated(_negbinomial),
    "normal": _normal,
    "lognormal": _lognormal,
    "exponential": lambda y, n, mean: -y / mean - mp.log(mean),
    "gamma": _gamma,
    "weibull": lambda y, n, scale, shape: mp.log(shape / y) + shape * mp.log(y / scale) - (y / scale) ** shape,
    "beta": _beta,
    "student": _student,
    "loglogistic": _loglogistic,
    "gompertz": lambda y, n, rate, shape: mp.log(rate) + shape * y - rate / shape * mp.expm1(shape * y),
    "gengamma": _gengamma,
    "invgaussian": _invgaussian,
    "gev": _gev,
    "tweedie": _tweedie,
    "compoisson": _compoisson,
    "hurdlepoisson": _hurdle(_poisson, is_count=True),
    "hurdlenegbinomial": _hurdle(_negbinomial, is_count=True),
    "hurdlegamma": _hurdle(_gamma),
    "hurdlelognormal": _hurdle(_lognormal),
    "zibinomial": _inflated(_binomial),
    "ordbeta": _ordbeta,
    "ordinal": _ordinal,
    "ordinalprobit": _ordinalprobit,
    "vonmises": _vonmises,
    "wrappedcauchy": _wrappedcauchy,
}
# Where a parameter is drawn, on its link scale, as a centre and a width. By default it is about 0, with a width of 1.
RANGES = {
    "student": {"df": (2.5, 0.5)},
    "loglogistic": {"shape": (2.3, 0.3)},
    "gengamma": {"sigma": (-1.5, 0.3)},
    "hurdlelognormal": {"sdlog": (-0.7, 1)},
    "gev": {"shape": (-0.05, 0.15)},
    "compoisson": {"nu": (0.3, 0.6)},
    "ordbeta": {"mean": (0, 1), "precision": (2.2, 0.3), "cut0": (-1.5, 0.5), "cut1": (1.5, 0.5)},
    "ordinal": {"location": (0, 0)} | {f"cut{level}": (level - 2.5, 0.2) for level in range(1, 5)},
    "ordinalprobit": {"location": (0, 0)} | {f"cut{level}": (level / 2 - 1.25, 0.1) for level in range(1, 5)},
    "vonmises": {"direction": (0, 1.5), "kappa": (1, 1)},
    "wrappedcauchy": {"direction": (0, 1.5), "rho": (0.7, 1)},
}
_INVERSES = {"identity": lambda x: x, "log": mp.exp, "logit": _expit, "shifted_logit": lambda x: 1 + _expit(x)}


def log_density(name, y, trials, eta):
    with mp.workdps(DIGITS):
        values = [_INVERSES[each.link](mp.mpf(x)) for each, x in zip(BUILT_IN[name].parameters, eta, strict=True)]
        return FORMULAS[name](mp.mpf(float(y)), mp.mpf(float(trials)), *values)


def trials_of(family):
    return np.full((1, 1), float(TRIALS if family.needs_trials else 1))


def setting(name, seed, rows, spread=1.0):
    """The family, seeded parameters on their link scales, the trials, and draws."""
    family, rng, eta = BUILT_IN[name], np.random.default_rng(seed), []
    for each in family.parameters:
        centre, width = RANGES.get(name, {}).get(each.name, (each.name in ("mean", "shape", "precision"), 1))
        eta.append(np.full((1, 1), centre + width * rng.uniform(-spread, spread)))
    return family, eta, trials_of(family), family.draw(rng, eta, trials_of(family), (1, rows))


def fitted(name, y, **columns):
    """With a column `x`, the first parameter depends on it; a column `w` has weights."""
    family = BUILT_IN[name]
    table = pd.DataFrame({"y": y, "n": trials_of(family).item(), **columns})
    keys = {"trials": "n"} if family.needs_trials else {}
    keys |= {family.parameters[0].name: "~ x"} if "x" in columns else {}
    return verosim.fit(table, response="y", family=name, weights="w" if "w" in columns else None, **keys)
