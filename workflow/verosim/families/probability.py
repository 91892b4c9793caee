"""Tails and the probabilities of ranges, for any family and any values. All are logarithms, which never underflow."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.families.narrow import is_narrow, log_integral
from verosim.families.numerical import differentiate
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_one_minus_exp

_NARROW = 1e-5
"""A range that holds less than this share of its tail is lost in the difference of two tails."""
_FAR_FROM_END = 1e-3
"""A narrow range is also no wider than this share of its distance from the support's end, where densities bend."""
_WORTH_INTEGRATING = 0.5
"""The share of the ranges that quadrature must serve to repay its own cost."""


def greatest(family: Family, trials: Floats) -> Floats | float:
    """The top of the support."""
    return trials if family.has_trials else family.support.upper


@np.errstate(all="ignore")
def log_tails(family: Family, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
    """log P(Y <= y) and log P(Y > y), for any y."""
    y = np.floor(y) if family.discrete else np.asarray(y)
    none, whole = (y < family.support.lower) | (y <= family.support.floor), y >= greatest(family, trials)
    outside = none | whole
    if not outside.any():
        return family.log_tails(y, eta, trials)
    below, above = family.log_tails(np.where(outside, family.support.interior, y), eta, trials)
    return np.where(none, -np.inf, np.where(whole, 0, below)), np.where(none, 0, np.where(whole, -np.inf, above))


def log_probability(
    family: Family, after: Floats | None, until: Floats | None, eta: Eta, trials: Floats, derivatives: bool = False
) -> Jet:
    """log P(after < Y <= until); None is an open side. Derivatives need both ends inside the support."""
    if after is None or until is None or not family.has_costly_tails:
        return _from_tails(family, after, until, eta, trials, derivatives)
    if is_narrow(family, after, until).mean() < _WORTH_INTEGRATING:
        return _from_tails(family, after, until, eta, trials, derivatives)
    jet, is_accurate = log_integral(family, after, until, eta, trials, derivatives)
    if is_accurate.mean() < _WORTH_INTEGRATING:
        return _from_tails(family, after, until, eta, trials, derivatives)
    if is_accurate.all():
        return jet

    # Each of the others on a line of its own, as they may belong to different samples.
    others = np.nonzero(~is_accurate)
    after, until, trials, *eta = (
        np.broadcast_to(each, is_accurate.shape)[others][:, None] for each in (after, until, trials, *eta)
    )
    rest = _from_tails(family, after, until, eta, trials, derivatives)
    jet.value[others] = rest.value[:, 0]
    for i in jet.first:
        jet.first[i][others] = np.ravel(rest.first[i])
    for pair in jet.second:
        jet.second[pair][others] = np.ravel(rest.second[pair])
    return jet


def _from_tails(
    family: Family, after: Floats | None, until: Floats | None, eta: Eta, trials: Floats, derivatives: bool = False
) -> Jet:
    ends = [(sign, end) for sign, end in ((1, until), (-1, after)) if end is not None]
    slopes = [family.cdf_derivatives(end, eta, trials) for _, end in ends] if derivatives else []
    if derivatives and slopes[0] is None:

        def value_at(moved: Eta) -> Floats:
            return np.asarray(_from_tails(family, after, until, moved, trials).value)

        return differentiate(value_at, eta, family, stacks=True)
    signed = [(sign, slope) for (sign, _), slope in zip(ends, slopes, strict=False) if slope is not None]

    if after is None or until is None:
        return _with_derivatives(log_tails(family, ends[0][1], eta, trials)[0 if after is None else 1], signed)
    if (direct := family.log_between(after, until, eta)) is not None:
        return _with_derivatives(direct, signed)

    # Subtract within the smaller tail, where the digits are.
    (below_until, above_until), (below_after, above_after) = (log_tails(family, end, eta, trials) for _, end in ends)
    tail = np.minimum(below_until, above_after)
    log_share_outside = np.where(below_until < above_after, below_after, above_until) - tail
    value = np.where(tail == -np.inf, -np.inf, tail + log_one_minus_exp(np.minimum(log_share_outside, 0)))
    jet = _with_derivatives(value, signed)
    if family.discrete or not (is_lost := log_share_outside > -_NARROW).any():
        return jet

    # Across a narrow range the density is as good as constant.
    density = family.log_density(family.prepare((after + until) / 2, trials), eta, derivatives) + np.log(until - after)
    return Jet.of(density).where(is_lost & is_narrow(family, after, until, _FAR_FROM_END), jet)


def _with_derivatives(value: Floats, ends: list[tuple[int, Jet]]) -> Jet:
    """The log of a probability P that is a signed sum of cdfs: (log P)' = P' / P, (log P)'' = P'' / P - (log P)'²."""
    jet = Jet(value)
    for sign, cdf in ends:
        share = sign * np.exp(cdf.value - value)
        jet = Jet.of(jet + Jet(0.0, {0: share}).compose([cdf]).where(share != 0, Jet(0.0)))
    for i in jet.first:
        for j in jet.first:
            if i <= j:
                jet.second[i, j] = jet.second.get((i, j), 0.0) - jet.first[i] * jet.first[j]
    return jet


def cdf_from_survival(log_survival: Jet) -> Jet:
    """`Family.cdf_derivatives`, from log P(Y > y) with its derivatives."""
    return Jet(log_survival.value, {0: -1.0}, {(0, 0): -1.0}).compose([log_survival])
