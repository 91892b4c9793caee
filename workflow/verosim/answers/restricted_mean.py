"""The mean of min(Y, limit): the area under the survival curve as far as the limit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.families.probability import log_tails
from verosim.families.quantiles import quantile
from verosim.models.quantities import Quantity
from verosim.numerics.links import LINKS, Link

_PANEL_SHARES = special.ndtr(np.linspace(-6, 6, 17))
"""Gauss-Legendre panels end at these quantiles, so that the curve is smooth in each, whatever its scale."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
MOST_COUNTS = 10_000
"""The greatest limit for a count, whose area is a sum of so many terms."""


@dataclass(frozen=True)
class RestrictedMean(Quantity):
    limit: float

    def link(self, family: Family) -> Link:
        return LINKS["log" if family.support.lower >= 0 else "identity"]

    def applies_to(self, family: Family) -> bool:
        is_amount = not (family.support.circular or family.support.levels)
        return family.has_tails and is_amount and not (family.discrete and self.limit > MOST_COUNTS)

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        axes = (1,) * len(np.broadcast_shapes(np.shape(trials), *map(np.shape, centre)))
        if family.discrete:
            start, y = np.zeros(()), np.arange(np.ceil(self.limit)).reshape(-1, *axes)
            weights = np.minimum(self.limit - y, 1)
        else:
            ends = quantile(family, _PANEL_SHARES.reshape(-1, *axes), centre, trials)
            edges = np.minimum(np.concatenate([ends, np.full_like(ends[:1], self.limit)]), self.limit)
            start, half = edges[0], np.diff(edges, axis=0)[:, None] / 2
            y = (edges[:-1, None] + half * (1 + _NODES.reshape(-1, *axes))).reshape(-1, *start.shape)
            weights = (half * _WEIGHTS.reshape(-1, *axes)).reshape(y.shape)

        def linked(eta: Eta) -> Floats:
            area = (weights * np.exp(log_tails(family, y, eta, trials)[1])).sum(axis=0)
            return self.link(family).forward(start + area)

        return linked
