"""Tweedie, for 1 < power < 2: the sum of a Poisson number of gamma amounts. Its variance is dispersion × mean^power.

The Poisson's mean is mean^(2 - power) / (dispersion × (2 - power)), and each amount has the shape
(2 - power) / (power - 1). With no amount the value is exactly 0, and at power = 2 it is the gamma.

The density is the series of Dunn and Smyth (2005) over the number j of amounts. Here the deviance is taken out of every
term, which leaves a sum that depends only on the shape and on `peak`, the j about which the terms are largest. Where
the terms are many, the sum equals an integral, and Gauss-Hermite quadrature keeps the gamma limit exact.
"""

from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import (
    Eta,
    Family,
    Parameter,
    Prepared,
    Size,
    average,
    cdf_through,
    mean_and_variance,
    variables,
)
from verosim.families.outline import Outline
from verosim.families.poisson import draw_poisson, log_poisson
from verosim.families.support import ZERO_OR_POSITIVE
from verosim.numerics.jet import Jet
from verosim.numerics.series import Terms, over_terms, stride_for
from verosim.numerics.special import (
    LOG_ROOT_TWO_PI,
    exp_remainder,
    log_expit,
    log_expit_jet,
    log_gamma_tails,
    log_one_minus_exp,
    stirling,
    stirling_by_log,
)

_LOG_DROP = 32.0
"""Terms are summed until their log has fallen by so much; the rest are under 1e-13 of the sum."""
_MANY_AMOUNTS = 100.0
"""From this peak on, the terms near j = 0 are nothing, and 12 nodes integrate the rest to 1e-12."""
_LEAST_SMOOTH_SD = 1.5
"""Terms that spread over fewer values of j than this do not sum to their integral."""
_NODES, _WEIGHTS = (each[:, None] for each in special.roots_hermitenorm(12))
_ROWS_FOR_A_TABLE = 20
_MOST_TABLED_PEAK, _MOST_TABLED_SHAPE = 100.0, 30.0
"""Within these, the large parts of a tabled term cancel to 1e-11."""
_MOST_TERMS = 2000
_AS_GAMMA = 1e10
"""With so many amounts, the tails are those of a gamma with the same moments."""


class Tweedie(Family):
    name = "tweedie"
    parameters = (
        Parameter("mean", "log", equals="mean", moves="mean", sign=1),
        Parameter("dispersion", "log"),
        Parameter("power", "shifted_logit"),
    )
    support = ZERO_OR_POSITIVE
    regression_scale = "log"
    takes_exposure = True
    has_costly_tails = True
    special_cases: ClassVar = {"gamma": {"power": 2.0}}
    reciprocals: ClassVar = {"gamma": "dispersion"}
    cures: ClassVar = {"zero": ("gamma", "weibull", "lognormal"), "fraction": ("zipoisson", "zinegbinomial")}
    default_order = 62

    def suits(self, response: Outline) -> bool:
        return "with_zeros" in response.shapes and response.sample.rounded_to is None

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return y > 0, np.log(np.where(y > 0, y, 1.0))

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        is_positive, log_y = data
        log_mean, log_dispersion, logit = variables(eta, derivatives)
        log_to_two = log_expit_jet(-logit)
        to_two, from_one = np.exp(log_to_two), np.exp(log_expit_jet(logit))

        log_size, ratio = to_two * log_y - log_dispersion, log_mean - log_y
        bends = to_two * exp_remainder(to_two * ratio) + from_one * exp_remainder(-from_one * ratio)
        half_deviance = np.exp(log_size) * ratio * ratio * bends
        series = _log_series(log_size - log_to_two, -logit, is_positive)
        positive = Jet.of(series - half_deviance - (logit / 2 + 2 * LOG_ROOT_TWO_PI) - log_y)
        return positive.where(is_positive, _log_zero([log_mean, log_dispersion, logit]))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """The smaller tail, as a sum over j of the Poisson's probability times a gamma's tail."""
        shape = np.broadcast_shapes(np.shape(y), *map(np.shape, eta))
        log_y, *flat = (np.broadcast_to(each, shape).ravel() for each in (np.log(y), *eta))
        log_count, log_shape, log_scale = _compound(flat)
        peak = np.exp(log_count + special.expit(-flat[2]) * (log_y - flat[0]))
        is_lower, is_gamma = (log_y < flat[0]) & (log_count > 0), peak > _AS_GAMMA

        def smaller_tail(terms: Terms) -> list[Floats]:
            j = terms.index
            tails = log_gamma_tails(j * np.exp(terms.own(log_shape)), terms.own(log_y - log_scale))
            return [terms.normalise(log_poisson(j, terms.own(log_count)) + np.where(terms.own(is_lower), *tails))[0]]

        peak = np.where(is_gamma, 0.0, peak)
        first, last = _range_of_terms(peak, 1.0)
        stride = np.where(peak > _MANY_AMOUNTS, stride_for(np.sqrt(peak / (1 + np.exp(log_shape)))), 1.0)
        stride = np.maximum(stride, (last - first) // _MOST_TERMS)
        smaller = over_terms(smaller_tail, first, np.where(peak > 0, last, first), stride)[0] + np.log(stride)
        smaller = np.minimum(np.where(is_lower, np.logaddexp(-np.exp(log_count), smaller), smaller), 0)
        larger = log_one_minus_exp(smaller)
        below, above = np.where(is_lower, smaller, larger), np.where(is_lower, larger, smaller)
        at_zero = log_y == -np.inf
        below[at_zero] = -np.exp(log_count[at_zero])
        above[at_zero] = log_one_minus_exp(below[at_zero])
        if is_gamma.any():
            log_size = (special.expit(-flat[2]) * flat[0] - flat[1])[is_gamma]
            below[is_gamma], above[is_gamma] = log_gamma_tails(np.exp(log_size), (log_y - flat[0])[is_gamma] + log_size)
        return below.reshape(shape), above.reshape(shape)

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet | None:
        """In closed form only at 0, which is where most truncation lies."""
        if y.any():
            return None
        at_zero = _log_zero(variables(eta, True))
        return cdf_through(at_zero, at_zero.value + y, np.ones(()))

    def tail_cost(self, trials: float) -> float:
        return 30.0

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), np.exp(eta[1] + (1 + special.expit(eta[2])) * eta[0])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        count, shape, scale = map(np.exp, _compound(eta))
        return np.asarray(rng.standard_gamma(draw_poisson(rng, count, size) * shape) * scale)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """The power is set by the share of zeros: -log P(0) = mean² / (variance × (2 - power))."""
        mean, variance = mean_and_variance(y, weights)
        mean = np.where(mean > 0, mean, 1.0)
        count = -np.log(np.clip(average((y == 0).astype(float), weights), 1e-6, 1 - 1e-6))
        power = np.clip(2 - mean**2 / (variance * count), 1.3, 1.8)
        return [(np.log(mean), np.log(variance) - power * np.log(mean), special.logit(power - 1))]


def _log_zero(eta: list[Jet]) -> Jet:
    """log P(Y = 0), which is minus the mean number of amounts."""
    log_to_two = log_expit_jet(-eta[2])
    return Jet.of(-np.exp(np.exp(log_to_two) * eta[0] - eta[1] - log_to_two))


def _compound(eta: Eta) -> tuple[Floats, Floats, Floats]:
    """The logs of the mean number of amounts, and of an amount's shape and scale."""
    log_count = special.expit(-eta[2]) * eta[0] - eta[1] - log_expit(-eta[2])
    return log_count, -eta[2], eta[0] - log_count + eta[2]


def _range_of_terms(peak: Floats, sharpness: Floats | float) -> tuple[Floats, Floats]:
    """Where sharpness × (j log(j / peak) - j + peak) is below the drop, by Bernstein's bounds on a Poisson's tails."""
    drop = _LOG_DROP / sharpness
    reach = np.sqrt(2 * drop * peak)
    beyond = np.minimum(reach + drop / 2, drop / np.log(np.maximum(np.sqrt(drop / peak) / 2, 1)))
    return np.maximum(np.floor(peak - reach), 1), np.ceil(peak + beyond) + 1


def _log_series(log_peak: Jet, log_shape: Jet, is_needed: Floats) -> Jet:
    """log Σ exp(-(1 + shape) (j log(j / peak) - j + peak) - stirling(j) - stirling(j × shape)), over j >= 1."""
    derivatives = bool(log_peak.first)
    peaks, shapes, needed = np.broadcast_arrays(log_peak.value, log_shape.value, is_needed)
    is_smooth = (peaks > np.log(_MANY_AMOUNTS)) & (peaks + log_expit(-shapes) > 2 * np.log(_LEAST_SMOOTH_SD))
    found = np.zeros((6 if derivatives else 1, *peaks.shape))
    if np.shape(log_shape.value)[-1:] == (1,) and peaks.shape[-1] >= _ROWS_FOR_A_TABLE:
        is_tabled = needed & (peaks < np.log(_MOST_TABLED_PEAK)) & (shapes < np.log(_MOST_TABLED_SHAPE))
        tabled = np.where(is_tabled, peaks, 0).reshape(-1, peaks.shape[-1])
        found = _from_table(tabled, shapes[..., 0].reshape(-1, 1), derivatives).reshape(found.shape)
        needed = needed & ~is_tabled
    for method, is_own in ((_by_quadrature, needed & is_smooth), (_term_by_term, needed & ~is_smooth)):
        if is_own.any():
            found[:, is_own] = method(peaks[is_own], shapes[is_own], derivatives)
    if not derivatives:
        return Jet(found[0])
    second = {(0, 0): found[3], (0, 1): found[4], (1, 1): found[5]}
    return Jet(found[0], {0: found[1], 1: found[2]}, second).compose([log_peak, log_shape])


def _term_by_term(log_peak: Floats, log_shape: Floats, derivatives: bool) -> list[Floats]:
    """The log of the series and, if asked, its two first and three second derivatives."""
    peak, shape = np.exp(log_peak), np.exp(log_shape)

    def summed(terms: Terms) -> list[Floats]:
        j, own_peak, own_shape = terms.index, terms.own(peak), terms.own(shape)
        log_ratio = terms.own(log_peak) - np.log(j)
        deviance, remainder = j * (np.expm1(log_ratio) - log_ratio), stirling(j * own_shape, derivatives)
        value, shares = terms.normalise(-(1 + own_shape) * deviance - stirling(j)[0] - remainder[0])
        if not derivatives:
            return [value]
        first = [(1 + own_shape) * (j - own_peak), -own_shape * deviance - remainder[1]]
        second = [-(1 + own_shape) * own_peak, own_shape * (j - own_peak), -own_shape * deviance - remainder[2]]
        means = [terms.total(shares * each) for each in first]
        a, b = (each - terms.spread(mean) for each, mean in zip(first, means, strict=True))
        products = (a * a, a * b, b * b)
        return [value, *means, *(terms.total(shares * (x + y)) for x, y in zip(second, products, strict=True))]

    return over_terms(summed, *_range_of_terms(peak, 1 + shape))


def _from_table(log_peak: Floats, log_shape: Floats, derivatives: bool) -> Floats:
    """The same by line and row, where a line has one shape, so that its rows share all that is costly in a term."""
    peak, shape = np.exp(log_peak), np.minimum(np.exp(log_shape), _MOST_TABLED_SHAPE)
    firsts = _range_of_terms(peak.min(axis=1), 1 + shape[:, 0])[0]
    lasts = _range_of_terms(peak.max(axis=1), 1 + shape[:, 0])[1]
    j = np.arange(1, np.nanmax(lasts, initial=1) + 1)
    own, remainder = j * (1 - np.log(j)), stirling(j * shape, derivatives)
    # The log of a term is (1 + shape) (j log peak - peak) + `shared`, and `h` is the latter's slope by log shape.
    shared, factors = (1 + shape) * own - stirling(j)[0] - remainder[0], [np.ones(remainder[0].shape)]
    if derivatives:
        h = shape * own - remainder[1]
        factors += [j, h, j * j, j * h, h * h + shape * own - remainder[2]]
    table, slope = np.stack(np.broadcast_arrays(*factors), axis=1), (1 + shape) * log_peak
    tops, sums = np.empty(peak.shape), np.empty((len(factors), *peak.shape))
    for line, terms in enumerate(map(slice, np.fmax(firsts, 1).astype(int) - 1, np.fmax(lasts, 1).astype(int))):
        logs = np.multiply.outer(j[terms], slope[line])
        logs += shared[line, terms, None]
        logs -= logs.max(axis=0, out=tops[line])
        sums[:, line] = table[line, :, terms] @ np.exp(np.maximum(logs, -2 * _LOG_DROP, out=logs), out=logs)
    value = tops + np.log(sums[0]) - (1 + shape) * peak
    if not derivatives:
        return np.asarray(value[None])
    mean, h, squares, products, h_squares = sums[1:] / sums[0]
    variance, covariance, weight = squares - mean**2, products - mean * h, shape * log_peak
    common = weight * mean - shape * peak
    by_both = shape * (mean - peak) + (1 + shape) * (weight * variance + covariance)
    by_shape = common + weight * (weight * variance + 2 * covariance) + h_squares - h * h
    by_peak = (1 + shape) * ((1 + shape) * variance - peak)
    return np.stack([value, (1 + shape) * (mean - peak), common + h, by_peak, by_both, by_shape])


def _by_quadrature(log_peak: Floats, log_shape: Floats, derivatives: bool) -> list[Floats]:
    """The same, as an integral over v = log(j / peak), whose nodes move with the parameters."""
    peak, shape = variables([log_peak, log_shape], derivatives)
    log_width = (log_expit_jet(-shape) - peak) / 2
    v = _NODES * np.exp(log_width)
    exponent = _NODES**2 * (0.5 - np.exp(v) * exp_remainder(-v)) + v
    remainders = stirling_by_log(peak + v) + stirling_by_log(peak + shape + v)
    # Measured from the middle node's, as a tiny shape makes every remainder large.
    middle = remainders.value[len(_NODES) // 2]
    terms = _WEIGHTS * np.exp(exponent - (remainders - middle))
    first, second = ({key: each.sum(0) for key, each in part.items()} for part in (terms.first, terms.second))
    jet = Jet.of(np.log(Jet(terms.value.sum(0), first, second)) + peak + log_width - middle)
    return [jet.value, *(jet.first[i] for i in sorted(jet.first)), *(jet.second[i] for i in sorted(jet.second))]
