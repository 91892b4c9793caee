"""Many censored values of one distribution, where its tails are costly.

The chance of passing a value is that of passing the next, plus the narrow range between them. Quadrature, or the
probability of one count, gives those ranges with exact derivatives, so that only the last value needs a tail.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.families.probability import log_probability
from verosim.models.independent.blocks import Block
from verosim.numerics.jet import Jet

_LEAST_LIMITS = 50
"""With fewer, the tails of a continuous family cost no more than the ranges."""
_EVEN_LIMITS = 50
"""So many more are spread evenly, to keep the ranges narrow."""
_COUNTS_PER_TAIL = 10
"""A count's tail, with numerical derivatives, costs at least as much as so many probabilities."""


def limits_to_sum(family: Family, limits: Floats) -> Floats | None:
    """These rising limits with those that `Survivals` need between them; None if their own tails are as quick."""
    if not family.discrete:
        is_worth_it = family.has_costly_tails and len(limits) > _LEAST_LIMITS
        return np.union1d(limits, np.linspace(limits[0], limits[-1], _EVEN_LIMITS)) if is_worth_it else None
    is_worth_it = not family.support.levels and 0 < limits[-1] - limits[0] < _COUNTS_PER_TAIL * len(limits)
    return np.arange(limits[0], limits[-1] + 1) if is_worth_it else None


@dataclass(frozen=True)
class Survivals(Block):
    """`after` is one line of rising values, and they all have the same parameters."""

    def log_terms(self, family: Family, eta: Eta, derivatives: bool = False) -> Jet:
        assert self.after is not None
        if family.discrete:
            ranges = family.log_density(family.prepare(self.after[:, 1:], self.trials), eta, derivatives)
        else:
            ranges = log_probability(family, self.after[:, :-1], self.after[:, 1:], eta, self.trials, derivatives)
        last = log_probability(family, self.after[:, -1:], None, eta, self.trials, derivatives)
        chances = np.exp(np.hstack([ranges.value, last.value]))

        def summed(terms: Floats | float) -> Floats:
            return np.where(chances > 0, chances * terms, 0)[:, ::-1].cumsum(axis=1)[:, ::-1]

        def joined(of_ranges: Floats | float, of_last: Floats | float) -> Floats:
            return np.hstack(
                [np.broadcast_to(of_ranges, ranges.value.shape), np.broadcast_to(of_last, last.value.shape)]
            )

        total, slopes = summed(1.0), {i: joined(ranges.first[i], last.first[i]) for i in ranges.first}
        jet = Jet(np.log(total), {i: summed(each) / total for i, each in slopes.items()})
        for i, j in combinations_with_replacement(sorted(slopes), 2):
            bends = joined(ranges.second.get((i, j), 0.0), last.second.get((i, j), 0.0)) + slopes[i] * slopes[j]
            jet.second[i, j] = summed(bends) / total - jet.first[i] * jet.first[j]
        return jet
