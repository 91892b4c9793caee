"""Quantiles of any family: its closed form, or else the inverse of its tails."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.families.probability import log_tails
from verosim.numerics.links import IDENTITY, SINH, Link, link_between
from verosim.numerics.monotone import increasing_root

LARGEST_COUNT = 1e15
"""Floats still hold every whole number up to here."""
TIE = 1e-13
"""A cdf within this share of q has reached it: 1/2 must count as 1/2 after rounding."""
_WIDEST = 700.0
"""The search runs on a log-like scale, whose exponential overflows soon after."""
_COUNT_RESOLUTION = 1e-12
_CANDIDATES_PER_ROUND = 2000
"""Up to so many tails cost little more than the call that computes them."""
_MOST_SECTIONS = 32


class Compound(Family):
    """A family that is made of another, and of covariates of its own. Each of its tails costs many of the other's."""

    @abstractmethod
    def rough_quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        """Where a search should start."""

    @abstractmethod
    def selected(self, select: Callable[[Floats], Floats]) -> Family:
        """For the parameters that `select` keeps."""


@np.errstate(all="ignore")
def quantile(family: Family, q: Floats, eta: Eta, trials: Floats) -> Floats:
    """The least y with P(Y <= y) >= q."""
    if (closed := family.quantile(q, eta, trials)) is not None:
        return closed
    shape = np.broadcast_shapes(np.shape(q), np.shape(trials), *map(np.shape, eta))
    return (_count_quantile if family.discrete else _continuous_quantile)(family, q, eta, trials, shape)


def quantile_near(family: Family, q: Floats, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
    """A continuous family's quantile as a function of parameters close to `centre`, cheap enough to differentiate.

    It is solved for once. Two Newton steps from there leave an error of the fourth order in the change of parameters,
    so the first and second derivatives are those of the implicit function F(y, eta) = q.
    """
    if family.quantile(q, centre, trials) is not None:
        return lambda eta: quantile(family, q, eta, trials)
    scale = _search_scale(family)
    solved = scale.forward(quantile(family, q, centre, trials))

    def near(eta: Eta) -> Floats:
        x = solved
        for _ in range(0 if eta is centre else 2):
            excess, slope = _excess_log_odds(family, scale, x, q, eta, trials)
            x = x - np.nan_to_num(excess / slope, posinf=0, neginf=0)
        return scale.inverse(x)

    return near


def _search_scale(family: Family) -> Link:
    scale = link_between(family.support.lower, family.support.upper)
    return SINH if scale == IDENTITY else scale


def _excess_log_odds(
    family: Family, scale: Link, x: Floats, q: Floats, eta: Eta, trials: Floats
) -> tuple[Floats, Floats]:
    """logit F - logit q and its slope, at x on this scale. It is far straighter than F, as Newton's method likes."""
    y = scale.inverse(x)
    below, above = log_tails(family, y, eta, trials)
    density = family.log_density(family.prepare(y, trials), eta, False).value
    return below - above - special.logit(q), np.exp(density - below - above) * scale.slopes(x)[0]


def _continuous_quantile(family: Family, q: Floats, eta: Eta, trials: Floats, shape: tuple[int, ...]) -> Floats:
    support, scale = family.support, _search_scale(family)
    guess = family.rough_quantile(q, eta, trials) if isinstance(family, Compound) else family.moments(eta, trials)[0]
    start = np.broadcast_to(np.nan_to_num(scale.forward(guess), posinf=0, neginf=0), shape)
    in_masses = []
    for end in support.point_masses:
        mass = np.exp(family.log_density(family.prepare(np.asarray(end), trials), eta, False).value)
        in_masses.append(q <= mass if end == support.lower else q > 1 - mass)
    is_settled = np.any(in_masses, axis=0)
    latest, value, slope = np.full(shape, np.nan), np.empty(shape), np.empty(shape)

    def excess(x: Floats) -> tuple[Floats, Floats]:
        """A few roots take many more steps than the rest."""
        has_moved, latest[...] = x != latest, x

        def select(values: Floats) -> Floats:
            return np.asarray(np.broadcast_to(values, shape)[has_moved][:, None])

        if has_moved.all():
            value[...], slope[...] = _excess_log_odds(family, scale, x, q, eta, trials)
        else:
            own = family.selected(select) if isinstance(family, Compound) else family
            found = _excess_log_odds(own, scale, select(x), select(q), list(map(select, eta)), select(trials))
            value[has_moved], slope[has_moved] = map(np.ravel, found)
        return np.where(is_settled, 0.0, value), slope

    found = scale.inverse(increasing_root(excess, start, -_WIDEST, _WIDEST))
    return np.select(in_masses, support.point_masses, found) if in_masses else np.asarray(found)


def _count_quantile(family: Family, q: Floats, eta: Eta, trials: Floats, shape: tuple[int, ...]) -> Floats:
    """Keeps low < quantile <= high, and cuts that range into sections of equal ratio until the two are neighbours."""
    sections = int(np.clip(_CANDIDATES_PER_ROUND // max(math.prod(shape), 1), 2, _MOST_SECTIONS))
    cuts = (np.arange(1, sections) / sections).reshape(-1, *(1,) * len(shape))
    log_q = np.log(q) - TIE
    low, high = np.full(shape, -1.0), np.full(shape, LARGEST_COUNT)
    while (high - low > np.maximum(1, _COUNT_RESOLUTION * high)).any():
        # Adding 2 makes the lowest end, -1, positive.
        tried = np.round((low + 2) * ((high + 2) / (low + 2)) ** cuts - 2)
        tried = np.clip(tried, low + 1, np.maximum(high - 1, low + 1))
        reaches = log_tails(family, tried, eta, trials)[0] >= log_q
        low, high = np.where(reaches, low, tried).max(axis=0), np.where(reaches, tried, high).min(axis=0)
        low = np.minimum(low, high - 1)
    return high
