"""Special functions in forms that keep their digits where SciPy's cancel or underflow."""

from collections.abc import Callable

import numpy as np
from scipy import special

from verosim.arrays import Floats

LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))
_STIRLING_SERIES = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360])
_STIRLING_POWERS = np.array([-1.0, -3, -5, -7, -9, -11])
_STIRLING_TERMS = [(_STIRLING_SERIES * _STIRLING_POWERS**order)[::-1].tolist() for order in range(3)]
_SHIFT = 10
_SHIFTS = np.arange(1.0, _SHIFT)[:, None]
_UNDERFLOW = 1e-250
_DEPTHS = np.arange(1.0, 31)[:, None]
_NEARLY_NORMAL = 1e8


def log_expit(x: Floats) -> Floats:
    """Several times faster than SciPy's, since NumPy's exp and log1p are vectorised."""
    result: Floats = np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))
    return result


def log_one_minus_exp(x: Floats) -> Floats:
    return np.where(x > -0.693, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def log_ratio(top: Floats, bottom: Floats, difference: Floats) -> Floats:
    """log(top / bottom), given top - bottom computed without cancellation."""
    result: Floats = np.copysign(np.log1p(np.abs(difference) / np.minimum(top, bottom)), difference)
    return result


def stirling(x: Floats, derivatives: bool = False) -> list[Floats]:
    """log Γ(x) less Stirling's formula and, if asked, its two derivatives by log x."""
    x = np.asarray(x, float)
    small = x < _SHIFT
    inverse = 1 / (x + _SHIFT * small)
    square, results = inverse * inverse, []
    for first, *rest in _STIRLING_TERMS[: 3 if derivatives else 1]:
        series = np.full(x.shape, first)
        for coefficient in rest:
            series *= square
            series += coefficient
        series *= inverse
        results.append(series)
    if not small.any():
        return results
    # A small argument is reached from ten further up by Γ(x + 1) = x Γ(x), several times faster than by SciPy.
    near = x[small]
    far, steps = near + _SHIFT, 1 / (near + _SHIFTS)
    log_ratio, share = np.log(far / near), near / far
    results[0][small] += (near + 0.5) * log_ratio + np.log((steps * far).prod(axis=0)) - _SHIFT
    if derivatives:
        slope = near * (log_ratio - steps.sum(axis=0)) - share / 2 + share * results[1][small]
        bend = near * (near * np.einsum("ij,ij->j", steps, steps) - _SHIFT / far)
        results[2][small] = slope + bend + share * share * (0.5 + results[2][small] - results[1][small])
        results[1][small] = slope - 0.5
    return results


def by_table(function: Callable[[Floats], list[Floats]], counts: Floats) -> list[Floats]:
    """Apply a function of whole numbers, once for each value if that is less work than once for each row."""
    if counts.ndim == 2 and counts.shape[1] > 64 and counts.min() >= 0 and (top := counts.max()) < counts.shape[1] / 2:
        index = counts.astype(np.intp)
        tables = function(np.arange(top + 1)[None])
        return [each[0][index] if len(each) == 1 else np.take_along_axis(each, index, axis=1) for each in tables]
    return function(counts)


def saturated_poisson(y: Floats) -> Floats:
    """log P(Y = y) for a Poisson of mean y: what is left of log y! once its large terms have cancelled."""

    def direct(counts: Floats) -> list[Floats]:
        positive = np.maximum(counts, 1)
        return [np.where(counts > 0, -0.5 * np.log(positive) - LOG_ROOT_TWO_PI - stirling(positive)[0], 0.0)]

    return by_table(direct, np.asarray(y))[0]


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
    """1 / (b1 + a2 / (b2 + ...)), with a line for each of `_DEPTHS`. Far in a tail it converges quickly."""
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
    is_lower = np.asarray(tail < 0.999)
    tail[~is_lower] = special.gammaincc(a[~is_lower], x[~is_lower])
    smaller = np.asarray(np.log(tail))
    if (deep := (tail < _UNDERFLOW) | (log_x < -600)).any():
        s, z, log_z, i = a[deep], x[deep], log_x[deep], _DEPTHS
        lower = is_lower[deep] = (tail[deep] >= _UNDERFLOW) | is_lower[deep]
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
    is_lower = tail < 0.999
    tail[~is_lower] = special.betaincc(a[~is_lower], b[~is_lower], x[~is_lower])
    smaller = np.asarray(np.log(tail))
    if (deep := (tail < _UNDERFLOW) | (x < _UNDERFLOW)).any():
        lower = is_lower[deep]
        p, q = np.where(lower, a[deep], b[deep]), np.where(lower, b[deep], a[deep])
        odds = np.where(lower, -1, 1) * np.abs(log_odds[deep])
        # The fraction in x / (1 - x), which does not cancel when x is next to 1.
        i, m = _DEPTHS, (_DEPTHS - 1) // 2
        tops = np.where(i % 2, m * (p + q + m - 1), (m + 1 - q) * (p + m)) * np.exp(odds) / ((p + i - 2) * (p + i - 1))
        front = p * log_expit(odds) + (q - 1) * log_expit(-odds) - np.log(p) - special.betaln(p, q)
        smaller[deep] = front + np.log(_continued_fraction(tops, np.ones(i.shape)))
    return _both_tails(smaller, is_lower != flipped)
