"""Beta-binomial: a binomial whose chance varies between rows as a Beta(a, b), of mean p and with rho = 1 / (a + b + 1).

Its variance is n p (1 - p) (1 + (n - 1) rho), and at rho = 0 it is the binomial. The density is the binomial's at the
row's posterior chance, with remainders that vanish at rho = 0, so that limit is exact.
"""

from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, average
from verosim.families.beta import over_shapes, shapes
from verosim.families.binomial import Binomial
from verosim.families.outline import Outline
from verosim.families.support import COUNTS
from verosim.numerics.jet import Jet
from verosim.numerics.links import LOGIT
from verosim.numerics.special import LOG_UNDERFLOW, log_beta_tails, log_ratio, rising_remainder

MAX_SUMMED_TRIALS = 5000
"""Past it, tails come from a quadrature, which is less exact far out."""
_FEW_TRIALS = 200
"""Up to so many, each row sums its own tails' derivatives. With more, tables that rows share are quicker."""
_NODES = 48
_CELLS = 1 << 15
"""Of the largest table of tails held at once, which then stays in the processor's cache."""
_BINOMIAL = Binomial()


class BetaBinomial(Family):
    name = "betabinomial"
    parameters = (Parameter("p", "logit", equals="mean", moves="mean", sign=1), Parameter("rho", "logit"))
    support = COUNTS
    special_cases: ClassVar = {"binomial": {"rho": 0.0}}
    cures: ClassVar = {"overdispersed": ("binomial",)}
    density_cost = 2.0
    needs_trials = True
    has_trials = True
    default_order = 11

    def suits(self, response: Outline) -> bool:
        trials = response.sample.trials
        return trials is not None and len(trials) > 1 and bool(trials.max() > 1)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return _BINOMIAL.prepare(y, trials)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        y, failures, log_choose = data
        trials = y + failures
        p, q, total = LOGIT.inverse(eta[0]), LOGIT.inverse(-eta[0]), np.exp(-eta[1])
        a, b = p * total, q * total
        # The beta after seeing this row, and how far its mean has moved.
        after_a, after_b, after = a + y, b + failures, total + trials
        after_p, after_q = after_a / after, after_b / after
        shift = (y * q - failures * p) / after
        up, down = log_ratio(after_p, p, shift), log_ratio(after_q, q, -shift)
        by_total = a * up + b * down
        value = log_choose + y * np.log(after_p) + failures * np.log(after_q) + by_total
        parts = ((y, a), (failures, b), (trials, total))
        remainder = over_shapes(p, q, *(rising_remainder(count, size, derivatives) for count, size in parts))
        if not derivatives:
            return Jet(value + remainder.value)
        spread, pull = a * q, total * shift
        by_p = spread * (up - down)
        stiffness = pull * (1 / after_a + 1 / after_b)
        second = {
            (0, 0): (q - p) * by_p - spread * (q * y / after_a + p * failures / after_b),
            (0, 1): by_p - spread * stiffness,
            (1, 1): by_total + pull * stiffness,
        }
        # So far the second variable is log(a + b), which is -logit(rho).
        jet = Jet.of(Jet(value, {0: by_p, 1: by_total}, second) + remainder)
        jet.first[1], jet.second[0, 1] = -jet.first[1], -jet.second[0, 1]
        return jet

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """Rows of equal trials and parameters share one table of tails."""
        settings = np.broadcast_arrays(trials, *eta)
        shape = np.broadcast_shapes(np.shape(y), settings[0].shape)
        distinct, which = _distinct_columns(np.stack([each.ravel() for each in settings]))
        which = np.broadcast_to(which.reshape(settings[0].shape), shape).ravel()
        counts = np.broadcast_to(y, shape).ravel()
        order = np.argsort(which, kind="stable")
        sorted_which = which[order]
        tails = np.empty((2, len(counts)))
        summed = int(np.searchsorted(distinct[0], MAX_SUMMED_TRIALS, side="right"))
        step = _CELLS // int(distinct[0, :summed].max(initial=1) + 1)
        for first in range(0, summed, step):
            last = min(first + step, summed)
            rows = order[slice(*np.searchsorted(sorted_which, [first, last]))]
            tails[:, rows] = _summed_tails(counts[rows], which[rows] - first, *distinct[:, first:last])
        if (large := which >= summed).any():
            tails[:, large] = _integrated_tails(counts[large, None], *distinct[:, which[large], None])
        return tails[0].reshape(shape), tails[1].reshape(shape)

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet | None:
        if trials.max() > _FEW_TRIALS:
            return None
        settings = np.broadcast_arrays(np.floor(y), trials, *shapes(eta[0], -eta[1]))
        rows, step = np.reshape(settings, (4, -1)), _CELLS // int(trials.max() + 1)
        parts = [_cdf_by_log_shapes(*rows[:, first : first + step]) for first in range(0, rows.shape[1], step)]
        value, by_a, by_b, by_aa, by_ab, by_bb = np.concatenate(parts, axis=1).reshape(6, *settings[0].shape)
        p, q = special.expit(eta[0]), special.expit(-eta[0])
        log_shapes = [Jet(None, {0: slope, 1: -1.0}, {(0, 0): -p * q}) for slope in (q, -p)]
        return Jet(value, {0: by_a, 1: by_b}, {(0, 0): by_aa, (0, 1): by_ab, (1, 1): by_bb}).compose(log_shapes)

    def tail_cost(self, trials: float) -> float:
        return max(1.0, min(trials, MAX_SUMMED_TRIALS) / 20)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        mean, variance = _BINOMIAL.moments(eta, trials)
        return mean, variance * (1 + (trials - 1) * special.expit(eta[1]))

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        a, b = (np.maximum(each, 1e-300) for each in shapes(eta[0], -eta[1]))
        return rng.binomial(trials.astype(np.int64), rng.beta(a, b, size)).astype(float)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        (log_odds,) = _BINOMIAL.starts(y, trials, weights)[0]
        mean, variance = _BINOMIAL.moments([log_odds], trials)
        rho = average((y - mean) ** 2 - variance, weights) / (average(variance * (trials - 1), weights) + 1e-12)
        # With unequal trials there can be one peak at the binomial and another inside.
        near_binomial = 0.02 / (1 + trials.max(-1, keepdims=True))
        return [(log_odds, special.logit(each)) for each in (np.clip(rho, 0.05, 0.9), near_binomial)]


def _distinct_columns(matrix: Floats) -> tuple[Floats, Integers]:
    """As `np.unique` along the columns with the inverse, many times faster."""
    order, which = np.lexsort(matrix[::-1]), np.empty(matrix.shape[1], np.intp)
    is_new = np.diff(matrix[:, order], prepend=np.nan).any(axis=0)
    which[order] = np.cumsum(is_new) - 1
    return matrix[:, order[is_new]], which


def _summed_tails(counts: Floats, which: Integers, trials: Floats, log_odds: Floats, logit_rho: Floats) -> Floats:
    """Both tails at each count, from the ratios of successive probabilities. Tables are by count, then setting."""
    y = np.arange(max(trials.max(), 1))[:, None]
    a, b = shapes(log_odds, -logit_rho)
    logs = np.zeros((len(y) + 1, len(trials)))
    np.cumsum(
        np.log(np.where(y < trials, (trials - y) * (a + y) / ((y + 1) * (b + (trials - y - 1))), 0)), 0, out=logs[1:]
    )
    logs -= logs.max(axis=0)
    terms, last = np.exp(logs), np.clip(np.nan_to_num(counts), 0, len(y) - 1).astype(np.intp)
    below, above = np.cumsum(terms, axis=0), np.cumsum(terms[::-1], axis=0)[::-1]
    tails = np.log([below[last, which], above[last + 1, which]])
    if len(deep := np.flatnonzero(tails.min(axis=0) < LOG_UNDERFLOW / 2)):
        is_below, own = np.arange(len(logs))[:, None] <= last[deep], logs[:, which[deep]]
        tails[:, deep] = [special.logsumexp(np.where(side, own, -np.inf), axis=0) for side in (is_below, ~is_below)]
    return np.asarray(tails - np.log(below[-1])[which])


def _cdf_by_log_shapes(counts: Floats, trials: Floats, a: Floats, b: Floats) -> Floats:
    """The log of the product of the tails, then the cdf's two first and three second derivatives over that product.

    Each is the difference of a moment of the score between the tails. Tables are by count, then row.
    """
    y = np.arange(trials.max() + 1)[:, None]
    running_sum, is_below = np.tri(len(y), k=-1), y <= counts
    with_a, with_b = a + y, b + np.maximum(trials - y - 1, 0)
    logs = running_sum @ np.log(np.maximum(trials - y, 1) / (y + 1) * with_a / with_b)
    logs += np.where(y > trials, -np.inf, 0)
    tops = [np.where(side, logs, -np.inf).max(axis=0) for side in (is_below, ~is_below)]
    terms = np.exp(logs - np.where(is_below, *tops))
    sums = [np.einsum("yr,yr->r", terms, side) for side in (is_below, ~is_below)]
    tails = np.log(sums) + tops
    tails -= np.logaddexp(*tails)
    signed = terms / np.where(is_below, sums[0], -sums[1])
    chances = signed * np.where(is_below, np.exp(tails[0]), -np.exp(tails[1]))
    steps = a / with_a, -b / with_b
    of_a, of_b = (score - np.einsum("yr,yr->r", chances, score) for score in (running_sum @ step for step in steps))
    bend_a, bend_b = (running_sum @ (step * (1 - np.abs(step))) for step in steps)
    moments = of_a, of_b, of_a * of_a + bend_a, of_a * of_b, of_b * of_b + bend_b
    return np.array([tails.sum(axis=0), *(np.einsum("yr,yr->r", signed, moment) for moment in moments)])


def _integrated_tails(y: Floats, trials: Floats, log_odds: Floats, logit_rho: Floats) -> Floats:
    """Y <= y when the row's chance is below a Beta(y + 1, n - y): average the wider one's cdf over the narrower."""
    nodes, weights = special.roots_hermitenorm(_NODES)
    chance, threshold = shapes(log_odds, -logit_rho), (y + 1, trials - y)
    over_chance = np.minimum(*chance) > np.minimum(*threshold)
    narrow = [np.where(over_chance, *pair) for pair in zip(chance, threshold, strict=True)]
    wide = [np.where(over_chance, *pair) for pair in zip(threshold, chance, strict=True)]
    centre = np.log(narrow[0] / narrow[1])
    # Normal nodes on the logit scale, reweighted to the narrower beta's own density.
    offsets = nodes * np.sqrt(special.zeta(2, narrow[0]) + special.zeta(2, narrow[1]))
    total = narrow[0] + narrow[1]
    log_weights = np.log(weights) + nodes**2 / 2 + narrow[0] * offsets
    log_weights = log_weights - total * np.log1p(narrow[0] / total * np.expm1(offsets))
    log_weights -= special.logsumexp(log_weights, axis=1, keepdims=True)
    tails = special.logsumexp(np.stack(log_beta_tails(wide[0], wide[1], centre + offsets)) + log_weights, axis=2)
    return np.asarray(np.where(over_chance[:, 0], tails[::-1], tails))
