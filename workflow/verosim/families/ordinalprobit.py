"""Ordinal probit: a standard normal variable about the location is cut, so P(Y <= level j) = Φ(cut j - location).

An effect on the location is in standard deviations of that variable. Levels and cuts are those of the ordinal family.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Size
from verosim.families.ordinal import Ordinal
from verosim.families.outline import Outline
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_one_minus_exp


class OrdinalProbit(Ordinal):
    name = "ordinalprobit"
    default_order = 100
    location = replace(Ordinal.location, measure="link")
    latent = LINKS["probit"]

    def suits(self, response: Outline) -> bool:
        return False

    def _noise(self, rng: np.random.Generator, size: Size) -> Floats:
        return rng.standard_normal(size)

    def _log_class_probability(self, lower: Jet, upper: Jet) -> Jet:
        low, high = lower.value, upper.value
        # Mirrored into the lower tail, where the cdf keeps its digits.
        far, near = special.log_ndtr(np.where(low > 0, [-high, -low], [low, high]))
        value = near + log_one_minus_exp(np.minimum(far - near, 0))
        if not (lower.first or upper.first):
            return Jet(value)
        below, above = (np.exp(-z * z / 2 - LOG_ROOT_TWO_PI - value) for z in (low, high))
        low, high = (np.where(np.isinf(z), 0, z) for z in (low, high))
        second = {(0, 0): below * (low - below), (0, 1): below * above, (1, 1): -above * (high + above)}
        return Jet(value, {0: -below, 1: above}, second).compose([lower, upper])
