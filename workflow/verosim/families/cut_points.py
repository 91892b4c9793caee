"""What the ordinal and the ordered beta share: a logistic variable about a location, cut into ordered classes."""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import average
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit, log_one_minus_exp


def log_class_probability(lower: Jet, upper: Jet) -> Jet:
    """log P(lower < Z <= upper) for a standard logistic Z. Ends may be infinite; out of order, they give -inf."""
    low, high = lower.value, upper.value
    gap = np.maximum(high - low, 0)
    value = log_expit(high) + log_expit(-low) + log_one_minus_exp(-gap)
    if not (lower.first or upper.first):
        return Jet(value)
    below, above, odds = special.expit(low), special.expit(-high), 1 / np.expm1(gap)
    bend = odds * (1 + odds)
    second = {(0, 0): -below * special.expit(-low) - bend, (0, 1): bend, (1, 1): -above * special.expit(high) - bend}
    return Jet(value, {0: -below - odds, 1: above + odds}, second).compose([lower, upper])


def starting_cuts(place: Floats, classes: int, weights: Floats) -> list[Floats]:
    """The log-odds of the rows up to each class but the last, with half a row added to every class to part the cuts."""
    half = 0.5 / weights.sum(-1, keepdims=True)
    shares = [average((place <= each).astype(float), weights) + (each + 1) * half for each in range(classes - 1)]
    return [special.logit(each / (1 + classes * half)) for each in shares]
