"""Probabilities of ranges, and quantiles, for any family."""

import math

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.families.numerical import differentiate
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS
from verosim.numerics.special import log_one_minus_exp

_NARROW = 1e-5
LARGEST_COUNT = 1e15


def greatest(family: Family, trials: Floats) -> Floats | float:
    """The top of the support."""
    return trials if family.has_trials else family.support.upper


def log_tails(family: Family, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
    """log P(Y <= y) and log P(Y > y), for any y."""
    y = np.floor(y) if family.discrete else y
    none = y < 0 if family.discrete else y <= family.support.lower
    whole = y >= greatest(family, trials)
    outside = none | whole
    if not outside.any():
        return family.log_tails(y, eta, trials)
    below, above = family.log_tails(np.where(outside, 0.0 if family.discrete else 0.5, y), eta, trials)
    return np.where(none, -np.inf, np.where(whole, 0, below)), np.where(none, 0, np.where(whole, -np.inf, above))


def log_probability(
    family: Family, after: Floats | None, until: Floats | None, eta: Eta, trials: Floats, derivatives: bool = False
) -> Jet:
    """log P(after < Y <= until); None is an open side. Derivatives need both ends inside the support."""
    ends = [(sign, end) for sign, end in ((1, until), (-1, after)) if end is not None]
    slopes = [family.cdf_derivatives(end, eta, trials) for _, end in ends] if derivatives else []
    if derivatives and slopes[0] is None:
        return differentiate(lambda at: log_probability(family, after, until, at, trials).value, eta, family)

    tails = [log_tails(family, end, eta, trials) for _, end in ends]
    if len(ends) == 1:
        value = tails[0][0 if after is None else 1]
    else:
        # Subtract within the smaller tail, where the digits are.
        (below_until, above_until), (below_after, above_after) = tails
        whole = np.minimum(below_until, above_after)
        gap = np.where(below_until < above_after, below_after, above_until) - whole
        value = np.where(whole == -np.inf, -np.inf, whole + log_one_minus_exp(np.minimum(gap, 0)))

    jet = Jet(value)
    for (sign, _), slope in zip(ends, slopes, strict=False):
        assert slope is not None
        share = sign * np.exp(slope.value - value)
        jet = Jet.of(jet + Jet(0.0, {0: share}).compose([slope]).where(share != 0, Jet(0.0)))
    for i, j in jet.second:
        jet.second[i, j] -= jet.first[i] * jet.first[j]

    if after is not None and until is not None and not family.discrete and (gap > -_NARROW).any():
        # The two tails agree to too many digits, and the density is as good as constant between the ends.
        middle, width = (after + until) / 2, until - after
        room = np.minimum(middle - family.support.lower, family.support.upper - middle)
        density = family.log_density(family.prepare(middle, trials), eta, derivatives) + np.log(width)
        jet = Jet.of(density).where((gap > -_NARROW) & (width > 0) & (width < 1e-3 * room), jet)
    return jet


def quantile(family: Family, q: Floats, eta: Eta, trials: Floats) -> Floats:
    """The least y with P(Y <= y) >= q."""
    if (closed := family.quantile(q, eta, trials)) is not None:
        return closed
    shape = np.broadcast_shapes(np.shape(q), np.shape(trials), *map(np.shape, eta))
    log_q = np.log(q) - 1e-13

    def reaches(y: Floats) -> Floats:
        return np.asarray(log_tails(family, y, eta, trials)[0] >= log_q)

    if family.discrete:
        # Several candidates a round, as long as that costs less than the round itself.
        shares = np.linspace(0, 1, int(np.clip(2000 // max(math.prod(shape), 1), 2, 32)) + 1).reshape(
            -1, *(1,) * len(shape)
        )
        low, high = np.full(shape, -1.0), np.full(shape, LARGEST_COUNT)
        while (high - low > np.maximum(1, 1e-12 * high)).any():
            tried = np.clip(
                np.round((low + 2) * ((high + 2) / (low + 2)) ** shares[1:-1] - 2),
                low + 1,
                np.maximum(high - 1, low + 1),
            )
            enough = reaches(tried)
            low, high = np.where(enough, low, tried).max(axis=0), np.where(enough, tried, high).min(axis=0)
            low = np.minimum(low, high - 1)
        return high
    stretch = np.sinh if family.support.link == "identity" else LINKS[family.support.link].inverse
    low, high = np.full(shape, -700.0), np.full(shape, 700.0)
    for _ in range(64):
        middle = (low + high) / 2
        enough = reaches(stretch(middle))
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.asarray(stretch(high))
