"""Student's t: f(y) ∝ (1 + z² / df)^(-(df + 1) / 2), with z = (y - location) / scale.

At an infinite df it is the normal. The mean exists for df > 1, and the variance for df > 2.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, mean_and_variance, median
from verosim.families.shaped import located, standard_cdf
from verosim.families.support import REAL
from verosim.numerics.jet import Jet
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_one_minus_exp

LEAST_DF = 0.3
"""As df vanishes, a spike on any one row makes the likelihood unbounded. A search is kept away from there."""
_LOG_UNDERFLOW = -500.0
"""A smaller log of a tail comes from its asymptotic series."""
_MILLS_TERMS = 5
"""That far out z is over 31, where these leave an error of 1e-14."""
_SERIES_BELOW = 1e-4
"""Of z² / df. Here three terms of a series, and the difference that they replace, both have 11 digits."""
_LARGE_DF, _POWERS = 30.0, np.arange(1, 13, 2)
"""From there on the gamma functions cancel, and Stirling's series in these powers of 1 / df errs by under 1e-14."""
_LARGE_DF_SERIES = np.vander(-_POWERS, 3, True) * np.c_[[-1 / 4, 1 / 24, -1 / 20, 17 / 112, -31 / 36, 691 / 88]]
"""By power, then by the order of the derivative."""


class Student(Family):
    name = "student"
    parameters = (
        Parameter("location", equals="median", moves="distribution", sign=1),
        Parameter("scale", "log"),
        Parameter("df", "log"),
    )
    support = REAL
    has_costly_tails = True
    regression_scale = "identity"
    special_cases: ClassVar = {"normal": {"df": np.inf}}
    cures: ClassVar = {"shape": ("normal",)}

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        # In terms of 1 / df, so that the normal limit is an ordinary point.
        inverse = np.exp(-eta[2])
        jet = _log_kernel(data[0] - eta[0], np.exp(-eta[1]), inverse, derivatives)
        constant, *by_df = _log_constant(inverse, derivatives)
        jet.value = jet.value + (np.where(eta[2] < np.log(LEAST_DF), -np.inf, constant) - eta[1])
        if derivatives:
            jet.first[1], jet.first[2] = jet.first[1] - 1, jet.first[2] + by_df[0]
            jet.second[2, 2] = jet.second[2, 2] + by_df[1]
        return jet

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        z = (y - eta[0]) * np.exp(-eta[1])
        outer = np.asarray(np.log(special.stdtr(np.exp(eta[2]), -np.abs(z))))
        if (is_deep := outer < _LOG_UNDERFLOW).any():
            log_df, far = (np.broadcast_to(each, outer.shape)[is_deep] for each in (eta[2], np.abs(z)))
            inverse, series = np.exp(-log_df), np.ones(())
            # Mills's ratio is (1 / z + z / df) × 2F1(1/2, 1; df / 2 + 1; -df / z²).
            for term in range(_MILLS_TERMS, 0, -1):
                series = 1 - series * (2 * term - 1) / (far * far * (1 + 2 * term * inverse))
            density = self.log_density((far,), (np.zeros(()), np.zeros(()), log_df), False).value
            outer[is_deep] = np.fmax(density + np.log((1 / far + far * inverse) * series), -np.inf)
        inner = log_one_minus_exp(outer)
        return np.where(z < 0, outer, inner), np.where(z < 0, inner, outer)

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        precision, zero = np.exp(-eta[1]), np.zeros(())
        w = (y - eta[0]) * precision
        density = self.log_density((w,), (zero, zero, eta[2]), True)
        of_w = Jet(density.value, {0: -density.first[0], 1: density.first[2]})
        cdf = standard_cdf(w, eta[2], lambda w, log_df: self.log_tails(w, (zero, zero, log_df), trials), of_w)
        return located(cdf, w, precision)

    def tail_cost(self, trials: float) -> float:
        return 3.0

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        return np.asarray(eta[0] + np.exp(eta[1]) * special.stdtrit(np.exp(eta[2]), q))

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        df = np.exp(eta[2])
        return np.where(df > 1, eta[0], np.nan), np.where(df > 2, np.exp(2 * eta[1]) / (1 - 2 / df), np.inf)

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return np.asarray(eta[0] + np.exp(eta[1]) * rng.standard_t(np.exp(eta[2]), size))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Either the far values are outliers, or the data are nearly normal."""
        mean, variance = mean_and_variance(y, weights)
        middle = median(y, weights)
        deviation = median(np.abs(y - middle), weights)
        log_sd, ones = np.log(variance) / 2, np.ones_like(mean)
        log_scale = np.where(deviation > 0, np.log(deviation / special.stdtrit(4, 0.75)), log_sd)
        return [(middle, log_scale, np.log(4) * ones), (mean, log_sd, np.log(30) * ones)]

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [np.exp(eta[1]), 1.0, 1.0]


def _log_constant(inverse: Floats, derivatives: bool) -> list[Floats]:
    """log Γ((df + 1) / 2) - log Γ(df / 2) - log(df π) / 2 from 1 / df, and if asked its two derivatives by log df."""
    half = 0.5 / np.maximum(inverse, 1 / _LARGE_DF)
    direct = [special.gammaln(half + 0.5) - special.gammaln(half) - np.log(half) / 2]
    if derivatives:
        slope = half * (special.digamma(half + 0.5) - special.digamma(half))
        direct += [slope - 0.5, slope + half * half * (special.zeta(2, half + 0.5) - special.zeta(2, half))]
    series = np.asarray(inverse)[..., None] ** _POWERS @ _LARGE_DF_SERIES
    found = [np.where(inverse < 1 / _LARGE_DF, series[..., order], each) for order, each in enumerate(direct)]
    return [found[0] - LOG_ROOT_TWO_PI, *found[1:]]


def _log_kernel(deviation: Floats, precision: Floats, inverse: Floats, derivatives: bool) -> Jet:
    """-(df + 1) / 2 × log(1 + u), with u = z² / df, from 1 / scale and 1 / df. Derivatives are by `eta`."""
    z = deviation * precision
    square = z * z
    u = np.maximum(square * inverse, np.finfo(float).tiny)
    ratio = np.log1p(u) / u
    value = -(1 + inverse) / 2 * square * ratio
    if not derivatives:
        return Jet(value)
    rest = 1 / (1 + u)
    share, weight = u * rest, (1 + inverse) * rest
    # df × (log(1 + u) - u / (1 + u)), and the weight's derivative by log df.
    excess = square * np.where(u < _SERIES_BELOW, u * (1 / 2 - u * (2 / 3 - u * 3 / 4)), ratio - rest)
    reweighting = inverse * (square - 1) * rest * rest
    by_location, by_scale = weight * z * precision, weight * square
    second = {
        (0, 0): weight * (share - rest) * precision**2,
        (0, 1): -2 * rest * by_location,
        (0, 2): reweighting * z * precision,
        (1, 1): -2 * rest * by_scale,
        (1, 2): reweighting * square,
        (2, 2): (share * rest * (square - 1) - excess) / 2,
    }
    return Jet(value, {0: by_location, 1: by_scale, 2: (share - excess) / 2}, second)
