"""Likelihood-ratio tests of models that nest."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.models.nesting import Nesting
from verosim.models.regression import Regression

_NO_GAIN = 1e-6
"""A smaller deviance is the optimiser's rounding."""


@dataclass(frozen=True)
class Contender:
    """What a test needs of a fit."""

    nesting: Nesting
    sizes: Integers
    logliks: Floats

    @staticmethod
    def of(model: Regression, logliks: Floats, rows: Integers | slice = slice(None)) -> "Contender":
        return Contender(model.nesting(rows), model.sizes, logliks)


@dataclass(frozen=True)
class LikelihoodRatio:
    """For the members in which both models were fitted."""

    members: Integers
    statistic: Floats
    degrees: Integers
    on_boundary: bool

    @property
    def p_value(self) -> Floats:
        """On a boundary, half of all samples gain nothing from that parameter: an even mixture of two chi-squares."""
        tail = special.chdtrc(self.degrees, self.statistic)
        if self.on_boundary:
            tail = (tail + np.where(self.degrees > 1, special.chdtrc(self.degrees - 1, self.statistic), 0)) / 2
        return np.where(self.statistic == 0, 1.0, tail)


def likelihood_ratio(small: Contender, large: Contender) -> LikelihoodRatio | None:
    """None unless the small model can be shown to lie inside the large one."""
    gain, degrees = 2 * (large.logliks - small.logliks), large.sizes - small.sizes
    members = np.flatnonzero(~np.isnan(gain) & (degrees > 0))
    if not len(members) or (on_boundary := small.nesting.on_boundary_of(large.nesting)) is None:
        return None
    return LikelihoodRatio(members, np.where(gain > _NO_GAIN, gain, 0.0)[members], degrees[members], on_boundary)
