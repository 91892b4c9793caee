"""Conway-Maxwell-Poisson: P(Y = y) ∝ rate^y / (y!)^nu, with the rate that gives `mean` (Huang 2017).

nu > 1 is underdispersed, nu = 1 is the Poisson, and nu = 0 the geometric. To keep the digits of large counts it is
written as P(y) ∝ Poisson(y; mean)^nu × exp(tilt × (y - mean)). The tilt is solved for, and the constant is summed.
This is an exponential family, so derivatives are cumulants, which come from the same sums.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, mean_and_variance
from verosim.families.outline import Outline
from verosim.families.poisson import Poisson, log_poisson
from verosim.families.quantiles import TIE
from verosim.families.support import COUNTS
from verosim.numerics.chebyshev import interpolated
from verosim.numerics.jet import Jet
from verosim.numerics.monotone import increasing_root
from verosim.numerics.series import Terms, over_terms, stride_for
from verosim.numerics.special import log_one_minus_exp

_LOG_DROP = 36.0
"""Terms are summed until their log has fallen by so much; the rest are under 1e-14 of the sum."""
_MOST_TERMS = 20_000
"""A distribution so wide that its sum needs more has no value here. Only large, very overdispersed counts come near."""
_UNDERDISPERSED_AT = 0.05
"""It is tried by default if Poisson counts would vary so little with at most this chance."""
_LARGEST_DEFAULT_COUNT = 1000


class ConwayMaxwellPoisson(Family):
    name = "compoisson"
    parameters = (Parameter("mean", "log", equals="mean", moves="mean", sign=1), Parameter("nu", "log"))
    support = COUNTS
    regression_scale = "log"
    density_cost = 2.0
    takes_exposure = True
    special_cases: ClassVar = {"poisson": {"nu": 1.0}}
    cures: ClassVar = {"underdispersed": ("poisson", "negbinomial", "zipoisson", "zinegbinomial")}
    default_order = 24

    def suits(self, response: Outline) -> bool:
        """By Fisher's index of dispersion. With only two values, nu would be infinite."""
        if "counts" not in response.shapes or not response.is_exact.all():
            return False
        if response.most - response.least < 2 or response.most > _LARGEST_DEFAULT_COUNT:
            return False
        y, weights, exposure = response.values, response.weights, response.sample.exposure
        exposure = np.ones(len(y)) if exposure is None else exposure
        expected = exposure * (weights @ y) / (weights @ exposure)
        return bool(special.chdtr(weights.sum() - 1, weights @ ((y - expected) ** 2 / expected)) < _UNDERDISPERSED_AT)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        tilt, log_constant, *cumulants = _constants(eta, derivatives)
        mean, nu = np.exp(eta[0]), np.exp(eta[1])
        excess, poisson = data[0] - mean, log_poisson(data[0], eta[0])
        value = nu * poisson + tilt * excess - log_constant
        if not derivatives:
            return Jet(value)
        variance, skew, centre, slope, residual_variance, variance_by_nu, slope_by_nu = cumulants
        by_mean, by_nu = mean / variance * excess, nu * (poisson - centre - slope * excess)
        second = {
            (0, 0): by_mean - mean / variance * (mean + by_mean * skew / variance),
            (0, 1): -nu * by_mean * variance_by_nu / variance,
            (1, 1): by_nu - nu * nu * (residual_variance + slope_by_nu * excess),
        }
        return Jet(value, {0: by_mean, 1: by_nu}, second)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """The tail away from the mean is summed, once for each distinct count and member."""
        members, which = _Members.of(eta)
        members.tilt, log_constant = _constants([members.log_mean, np.log(members.nu)], False)
        pairs, places = np.unique(which + 1j * y, return_inverse=True)
        own, count = pairs.real.astype(np.intp), pairs.imag
        is_lower, reach = count + 1 <= np.exp(members.log_mean[own]), members.reach[own]

        def tail(terms: Terms) -> list[Floats]:
            return [terms.normalise(members.log_weight(terms.index, terms.own(own)))[0]]

        first = np.where(is_lower, np.maximum(count - reach, 0), count + 1)
        summed = over_terms(tail, first, np.where(is_lower, count, first + reach))[0]
        outer = np.minimum(summed - log_constant[own], 0)
        inner = log_one_minus_exp(outer)
        return np.where(is_lower, outer, inner)[places], np.where(is_lower, inner, outer)[places]

    def tail_cost(self, trials: float) -> float:
        return 10.0

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        members, which = _Members.of(eta)
        numbers = np.arange(len(members.nu))

        def table(terms: Terms) -> list[Floats]:
            own = terms.own(numbers)
            shares = np.nan_to_num(terms.normalise(members.log_weight(terms.index, own))[1])
            running = np.cumsum(shares)
            cdf = running - terms.spread((running - shares)[terms.firsts])
            cdf[terms.firsts + terms.counts - 1] = np.inf
            keys = own.astype(complex)
            keys.imag = cdf
            return [terms.index, keys]

        # Complex numbers sort by their real part first, so one search serves all the members.
        counts, keys = over_terms(table, members.first, members.last)
        return np.asarray(counts[np.searchsorted(keys, which + 1j * q * (1 - TIE)).clip(max=len(counts) - 1)])

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta[0]), _constants(eta, True)[2]

    def linked_mean(self, eta: Eta) -> Floats:
        return eta[0]

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return self.quantile(rng.random(size), eta, trials)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """The variance is about mean / nu."""
        (log_mean,) = Poisson().starts(y, trials, weights)[0]
        return [(log_mean, np.clip(log_mean - np.log(mean_and_variance(y, weights)[1]), -3, 5))]


def _constants(eta: Eta, with_cumulants: bool) -> list[Floats]:
    """What `_Members.sums` gives. Where many rows share a nu, these are smooth curves along the mean."""

    def summed(log_mean: Floats, log_nu: Floats) -> list[Floats]:
        members, which = _Members.of([log_mean, log_nu])
        return [each[which] for each in members.sums(with_cumulants)]

    log_mean, log_nu = np.broadcast_arrays(*eta)
    return [each.reshape(log_mean.shape) for each in interpolated(summed, log_mean.ravel(), log_nu.ravel())]


@dataclass
class _Members:
    """Distinct pairs of parameters, each with its tilt and the counts that hold all its probability."""

    log_mean: Floats
    nu: Floats

    @staticmethod
    def of(eta: Eta) -> tuple["_Members", Floats]:
        """The members, and which of them each element of the parameters is."""
        pairs, which = np.unique(eta[0] + 1j * eta[1], return_inverse=True)
        return _Members(pairs.real, np.exp(pairs.imag)), which

    def __post_init__(self) -> None:
        self.mean = mean = np.exp(self.log_mean)
        drop = _LOG_DROP / self.nu
        spread = np.sqrt(2 * drop * mean)
        # Bernstein's bound on a Poisson's tail, or the geometric's tail, which no member exceeds.
        self.reach = np.ceil(np.minimum(spread + drop / 2, _LOG_DROP / np.log1p(1 / mean))) + 2
        self.first = np.maximum(np.floor(mean - spread) - 1, 0)
        self.stride = np.where(self.first > 0, stride_for(np.sqrt(mean / self.nu)), 1.0)
        is_too_wide = ~(self.reach / self.stride < _MOST_TERMS)
        self.reach[is_too_wide] = self.first[is_too_wide] = np.nan
        self.last = np.floor(mean) + self.reach

    @cached_property
    def tilt(self) -> Floats:
        return self.sums(False)[0]

    def log_weight(self, y: Floats, which: Floats) -> Floats:
        poisson = log_poisson(y, self.log_mean[which])
        return np.asarray(self.nu[which] * poisson + self.tilt[which] * (y - self.mean[which]))

    def _solve(self, terms: Terms, excess: Floats, untilted: Floats) -> Floats:
        """The tilt at which the counts above the mean balance those below it."""
        mean, log_mean, nu = self.mean[terms.sums], self.log_mean[terms.sums], self.nu[terms.sums]
        sides = np.maximum(excess, 0), np.maximum(-excess, 0)

        def imbalance(tilt: Floats) -> tuple[Floats, Floats]:
            shares = terms.normalise(untilted + terms.spread(tilt) * excess)[1]
            moments = [shares * side for side in sides]
            above, below = map(terms.total, moments)
            slope = terms.total(moments[0] * excess) / above - terms.total(moments[1] * excess) / below
            return np.where(np.isnan(above), 0.0, np.log(above / below)), slope

        # Exact for the Poisson and the geometric; and, for a large nu, near the tilt that weighs two neighbours alike.
        geometric = -np.log1p(1 / mean)
        narrow = (nu - 1) * (np.log(np.floor(mean) + 1) - log_mean)
        start = np.where(nu > mean + 1, narrow, (1 - nu) * np.where(nu < 1, geometric, -np.log1p(0.5 / mean)))
        highest = nu * (np.log(2 * mean + 2) - log_mean) + 1
        return increasing_root(imbalance, start, geometric - nu * log_mean - 1, highest)

    def sums(self, with_cumulants: bool) -> list[Floats]:
        """The tilt and the log of the constant; then, if asked, what the derivatives need.

        With d = Y - mean, and R the residual of log Poisson(Y; mean) from its regression on d, these are E d², E d³,
        that regression's centre and slope, E R², and the derivatives by nu of E d² and of the slope.
        """

        def summed(terms: Terms) -> list[Floats]:
            d, poisson = terms.index - terms.own(self.mean), log_poisson(terms.index, terms.own(self.log_mean))
            tilt = self._solve(terms, d, untilted := terms.own(self.nu) * poisson)
            log_total, shares = terms.normalise(untilted + terms.spread(tilt) * d)
            log_constant = log_total + np.log(self.stride[terms.sums])
            if not with_cumulants:
                return [tilt, log_constant]

            def expected(values: Floats) -> Floats:
                return terms.total(shares * values)

            variance, centre = expected(d * d), expected(poisson)
            poisson = poisson - terms.spread(centre)
            slope = expected(d * poisson) / variance
            r = poisson - terms.spread(slope) * d
            of_residuals = expected(r * r), expected(d * d * r), expected(d * r * r) / variance
            return [tilt, log_constant, variance, expected(d * d * d), centre, slope, *of_residuals]

        return over_terms(summed, self.first, self.last, self.stride)
