"""Special functions in forms that keep their digits where SciPy's cancel or underflow.

Log-densities are split as in Loader (2000), "Fast and accurate computation of binomial probabilities": the large terms
of Stirling's formula cancel on paper, and only its small remainder is computed. Series and continued fractions are
those of the NIST Digital Library of Mathematical Functions (DLMF), chapters 5 and 8.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.numerics.jet import Jet


def _with_derivatives(coefficients: Floats) -> Floats:
    """A polynomial and its two derivatives, as rows for `_polynomials`."""
    return np.array([np.pad(np.polynomial.polynomial.polyder(coefficients, order), (0, order)) for order in range(3)])


LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))

_STIRLING_COEFFICIENTS = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360])
_STIRLING_POWERS = np.array([-1.0, -3, -5, -7, -9, -11])
_STIRLING_SERIES = _STIRLING_COEFFICIENTS * _STIRLING_POWERS ** np.arange(3)[:, None]
"""The series and its two derivatives by log x."""
_STIRLING_FROM = 10
"""From here up, the six terms are right to 1e-15."""
_PAIRED_STEPS = _with_derivatives(np.poly([-9, -16, -21, -24])[::-1])
"""(x + 1) ... (x + 9) is x + 5 times this polynomial in x (x + 10), from the pairs (x + k) (x + 10 - k)."""

_SERIES_WITHIN = 0.1
"""Nearer to zero, a quotient that is 0 / 0 there comes from its power series. Further out it loses under 3 digits."""
_ORDERS = np.arange(18.0)
_EXP_REMAINDER_SERIES = _with_derivatives(1 / special.factorial(_ORDERS[:11] + 2))
_LOG1P_RATIO_SERIES = _with_derivatives((-1) ** _ORDERS / (_ORDERS + 1))
_LOG_GAMMA_REMAINDER_SERIES = _with_derivatives(special.zeta(_ORDERS + 2) / (_ORDERS + 2))

_UNDERFLOW = 1e-250
"""A tail this small is about to underflow, and is computed as a logarithm from a continued fraction."""
LOG_UNDERFLOW = -600.0
_FRACTION_DEPTHS = np.arange(1.0, 31)[:, None]
"""That far out, thirty terms give every digit."""
_NEARLY_ONE = 0.999
"""Above it, the other tail is computed for itself: as a complement it would lose three digits or more."""
_NEARLY_NORMAL = 1e8
"""The shape from which a corrected normal gives a gamma's tails to 1e-8, and far faster."""
_LEAST_ROWS_FOR_TABLE = 64


def log_expit(x: Floats) -> Floats:
    """Several times faster than SciPy's, since NumPy's exp and log1p are vectorised."""
    result: Floats = np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))
    return result


def log_expits(x: Floats) -> tuple[Floats, Floats]:
    """Of x and of -x, for the price of one."""
    # Against an array, NumPy's minimum is four times faster than against a number.
    zeros = np.zeros(np.shape(x))
    of_x, of_negated = np.minimum(x, zeros), np.minimum(-x, zeros)
    shared = np.log1p(np.exp(of_x + of_negated))
    return of_x - shared, of_negated - shared


def log_one_minus_exp(x: Floats) -> Floats:
    """log(1 - exp(x)), for x <= 0. Each form is exact on its own side of exp(x) = 1/2."""
    return np.where(x > -np.log(2), np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def log_ratio(top: Floats, bottom: Floats, difference: Floats) -> Floats:
    """log(top / bottom), given top - bottom computed without cancellation."""
    result: Floats = np.copysign(np.log1p(np.abs(difference) / np.minimum(top, bottom)), difference)
    return result


def _polynomials(coefficients: Floats, x: Floats) -> Floats:
    """One for each row of coefficients, lowest power first, at flat values. They share the powers."""
    powers = np.empty((coefficients.shape[1], len(x)))
    powers[0], powers[1] = 1, x
    for lower, power in pairwise(powers[1:]):
        np.multiply(lower, x, out=power)
    return np.asarray(coefficients @ powers)


def stirling(x: Floats, derivatives: bool = False) -> list[Floats]:
    """log Γ(x) - (x - 1/2) log x + x - log √(2π) and, if asked, its two derivatives by log x (DLMF 5.11.1)."""
    shape, x = np.shape(x), np.asarray(x, float).ravel()
    is_small = x < _STIRLING_FROM
    inverse = 1 / (x + _STIRLING_FROM * is_small)
    results = list(_polynomials(_STIRLING_SERIES[: 3 if derivatives else 1], inverse * inverse) * inverse)
    if is_small.all():
        results = _stirling_from_above(x, results)
    elif len(small := np.flatnonzero(is_small)):
        for whole, part in zip(results, _stirling_from_above(x[small], [each[small] for each in results]), strict=True):
            whole[small] = part
    return [each.reshape(shape) for each in results]


def _stirling_from_above(x: Floats, above: list[Floats]) -> list[Floats]:
    """From the values at x + 10, by Γ(x + 1) = x Γ(x): several times faster than by SciPy."""
    far, middle = x + _STIRLING_FROM, x + _STIRLING_FROM / 2
    paired, share = x * far, x / far
    (product, *slopes), log_share = _polynomials(_PAIRED_STEPS[: len(above)], paired), np.log(share)
    value = above[0] - (x + 0.5) * log_share + np.log(np.square(far * far * far * far) * far / (product * middle))
    if len(above) == 1:
        return [value - _STIRLING_FROM]
    # The sums of 1 / (x + k) and of its square are derivatives of the logarithm of the product.
    first, second = (each / product for each in slopes)
    inverse, twice = 1 / middle, 2 * middle
    squares = twice * twice * (first * first - second) - 2 * first + inverse * inverse
    slope = share * (above[1] - 0.5) - x * (log_share + twice * first + inverse)
    bend = x * x * squares + share * (share * (0.5 + above[2] - above[1]) - _STIRLING_FROM)
    return [value - _STIRLING_FROM, slope - 0.5, slope + bend]


def stirling_by_log(log_x: Jet) -> Jet:
    """`stirling` of x, from log x."""
    return chained(log_x, stirling(np.exp(log_x.value), bool(log_x.first)))


def chained(inner: Jet, outer: Sequence[Floats]) -> Jet:
    """A function of a jet, from the function's value and, if the jet has derivatives, its own two."""
    return inner.through(*outer) if inner.first else Jet(outer[0])


def log_expit_jet(x: Jet) -> Jet:
    value = log_expit(x.value)
    if not x.first:
        return Jet(value)
    rest = special.expit(-x.value)
    return x.through(value, rest, -rest * np.exp(value))


def log_one_minus_exp_jet(x: Jet) -> Jet:
    odds = 1 / np.expm1(-x.value)
    return x.through(log_one_minus_exp(x.value), -odds, -odds * (1 + odds))


def exp_remainder(x: Jet) -> Jet:
    """(exp(x) - 1 - x) / x², which is 1/2 at 0."""
    return chained(x, exp_remainders(x.value, bool(x.first)))


def exp_remainders(x: Floats, derivatives: bool) -> list[Floats]:
    """`exp_remainder` and, if asked, its two derivatives."""
    grown, square = np.expm1(x), x * x
    results = [(grown - x) / square]
    if derivatives:
        results.append((grown - 2 * x * results[0]) / square)
        results.append((grown + 1 - 2 * results[0] - 4 * x * results[1]) / square)
    return _with_series_near_zero(results, x, _EXP_REMAINDER_SERIES)


def log1p_ratio(x: Jet) -> Jet:
    """log(1 + x) / x, which is 1 at 0."""
    at = x.value
    results = [np.log1p(at) / at]
    if x.first:
        results.append((1 / (1 + at) - results[0]) / at)
        results.append((-1 / (1 + at) ** 2 - 2 * results[1]) / at)
    return chained(x, _with_series_near_zero(results, at, _LOG1P_RATIO_SERIES))


def log_gamma_remainder(x: Floats) -> Floats:
    """(log Γ(1 - x) - γ x) / x², with Euler's γ, which is π² / 12 at 0 (DLMF 5.7.3)."""
    direct = (special.gammaln(1 - x) - np.euler_gamma * x) / (x * x)
    return _with_series_near_zero([direct], x, _LOG_GAMMA_REMAINDER_SERIES)[0]


def _with_series_near_zero(direct: list[Floats], x: Floats, series: Floats) -> list[Floats]:
    """A function and its derivatives, with the power series in place of the direct forms where those cancel."""
    results, x = [np.asarray(each) for each in direct], np.asarray(x)
    if (is_near := np.abs(x) < _SERIES_WITHIN).any():
        for result, near in zip(results, _polynomials(series[: len(results)], x[is_near]), strict=True):
            result[is_near] = near
    return results


def by_table(function: Callable[[Floats], list[Floats]], counts: Floats) -> list[Floats]:
    """Apply a function of whole numbers, once for each value if that is less work than once for each row."""
    is_long = counts.ndim == 2 and counts.shape[1] > _LEAST_ROWS_FOR_TABLE
    if is_long and counts.min() >= 0 and (top := counts.max()) < counts.shape[1] / 2:
        index = counts.astype(np.intp)
        tables = function(np.arange(top + 1)[None])
        return [each[0][index] if len(each) == 1 else np.take_along_axis(each, index, axis=1) for each in tables]
    return function(counts)


def saturated_poisson(y: Floats) -> Floats:
    """log P(Y = y) for a Poisson of mean y: what is left of log y! once its large terms have cancelled."""

    def direct(counts: Floats) -> list[Floats]:
        positive = np.maximum(counts, 1)
        return [np.where(counts > 0, -0.5 * np.log(positive) - LOG_ROOT_TWO_PI - stirling(positive)[0], 0.0)]

    return by_table(direct, np.reshape(y, (1, -1)))[0].reshape(np.shape(y))


def rising_remainder(y: Floats, size: Floats, derivatives: bool) -> list[Floats]:
    """log Γ(size + y) - log Γ(size) less its large terms, (size + y) log(size + y) - size log size - y.

    It vanishes as size grows, which keeps the Poisson and binomial limits exact. Derivatives are by log size.
    """

    def direct(counts: Floats) -> list[Floats]:
        total = size + counts
        top, bottom = stirling(total, derivatives), stirling(size, derivatives)
        results = [top[0] - bottom[0] - 0.5 * np.log1p(counts / size)]
        if derivatives:
            share, rest = size / total, counts / total
            results.append(rest / 2 + share * top[1] - bottom[1])
            results.append(share * (rest * (top[1] - 0.5) + share * top[2]) - bottom[2])
        return results

    return by_table(direct, y) if np.ndim(size) == 2 and size.shape[1] == 1 else direct(y)


def _continued_fraction(tops: Floats, bottoms: Floats) -> Floats:
    """1 / (b1 + a2 / (b2 + ...)), where the first axis of the a's and b's is the depth."""
    tops[0] = 1
    tail: Floats = np.zeros(())
    for top, bottom in zip(tops[::-1], bottoms[::-1], strict=True):
        tail = top / (bottom + tail)
    return tail


def _both_tails(smaller: Floats, is_lower: Floats) -> tuple[Floats, Floats]:
    larger = log_one_minus_exp(smaller)
    return np.where(is_lower, smaller, larger), np.where(is_lower, larger, smaller)


def log_gamma_tails(a: Floats, log_x: Floats) -> tuple[Floats, Floats]:
    """The logs of the regularised lower and upper incomplete gamma functions."""
    a, log_x = np.broadcast_arrays(a, log_x)
    if (is_huge := a > _NEARLY_NORMAL).any():
        # The signed root of the deviance, with its first correction: the error falls as 1 / a.
        ratio = log_x - np.log(a)
        z = np.copysign(np.sqrt(2 * a * (np.expm1(ratio) - ratio)), ratio) + 1 / (3 * np.sqrt(a))
        rest = log_gamma_tails(np.where(is_huge, 1.0, a), np.where(is_huge, 0.0, log_x))
        return np.where(is_huge, special.log_ndtr(z), rest[0]), np.where(is_huge, special.log_ndtr(-z), rest[1])
    x = np.exp(log_x)
    # SciPy's gammainc is several per cent off in the left tail past a = 1e6; its chi-square cdf is not, and is faster.
    tail = np.asarray(np.nan_to_num(special.chndtr(2 * x, 2 * a, 0), nan=1.0))
    is_lower = np.asarray(tail < _NEARLY_ONE)
    tail[~is_lower] = special.gammaincc(a[~is_lower], x[~is_lower])
    smaller = np.asarray(np.log(tail))
    if (is_tiny := log_x < LOG_UNDERFLOW).any():
        # The first term of DLMF 8.7.1 has every digit.
        smaller[is_tiny], is_lower[is_tiny] = a[is_tiny] * log_x[is_tiny] - special.gammaln(a[is_tiny] + 1), True
    if (deep := (tail < _UNDERFLOW) & ~is_tiny).any():
        # DLMF 8.9.1 for the lower tail, and Legendre's fraction for the upper.
        s, z, log_z, i = a[deep], x[deep], log_x[deep], _FRACTION_DEPTHS
        lower = is_lower[deep]
        tops = np.where(lower, np.where(i % 2, i // 2, 1 - s - i // 2) * z, (i - 1) * (s - i + 1))
        fraction = _continued_fraction(tops, np.where(lower, s + i - 1, z + 2 * i - 1 - s))
        smaller[deep] = s * log_z - z - special.gammaln(s) + np.log(fraction)
    return _both_tails(smaller, is_lower)


def log_beta_tails(a: Floats, b: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
    """The logs of the regularised incomplete beta function and its complement, at x = expit(log_odds)."""
    a, b, log_odds = np.broadcast_arrays(a, b, log_odds)
    # Work at the smaller of x and 1 - x, which is the one that a float holds exactly.
    flipped = log_odds > 0
    a, b = np.where(flipped, b, a), np.where(flipped, a, b)
    x = np.asarray(special.expit(-np.abs(log_odds)))
    tail = np.asarray(special.betainc(a, b, x))
    is_lower = tail < _NEARLY_ONE
    tail[~is_lower] = special.betaincc(a[~is_lower], b[~is_lower], x[~is_lower])
    smaller = np.asarray(np.log(tail))
    if (deep := (tail < _UNDERFLOW) | (x < _UNDERFLOW)).any():
        lower = is_lower[deep]
        p, q = np.where(lower, a[deep], b[deep]), np.where(lower, b[deep], a[deep])
        odds = np.where(lower, -1, 1) * np.abs(log_odds[deep])
        # The fraction in x / (1 - x), which does not cancel when x is next to 1.
        i, m = _FRACTION_DEPTHS, (_FRACTION_DEPTHS - 1) // 2
        tops = np.where(i % 2, m * (p + q + m - 1), (m + 1 - q) * (p + m)) * np.exp(odds) / ((p + i - 2) * (p + i - 1))
        front = p * log_expit(odds) + (q - 1) * log_expit(-odds) - np.log(p) - special.betaln(p, q)
        smaller[deep] = front + np.log(_continued_fraction(tops, np.ones(i.shape)))
    return _both_tails(smaller, is_lower != flipped)
