"""The chance that one uncertain parameter exceeds another."""

import numpy as np

from verosim.arrays import Floats
from verosim.inference.conjugate.distributions import Belief

# The trapezoid rule after a sinh substitution: fine steps at the peak, and a reach of thousands of widths.
_STEPS = np.linspace(-12, 12, 385)
_NODES, _WEIGHTS = np.sinh(_STEPS), np.cosh(_STEPS)
_PAIRS_AT_ONCE = 2_000


def order_probabilities(first: Belief, second: Belief) -> tuple[Floats, Floats]:
    """P(first < second) and P(first > second), pair by pair. A tiny one keeps its digits."""
    starts = range(0, max(len(first.a), 1), _PAIRS_AT_ONCE)
    blocks = [_block(*(each[at : at + _PAIRS_AT_ONCE, None] for each in (first, second))) for at in starts]
    less, greater = np.concatenate(blocks, axis=1)
    return less, greater


@np.errstate(all="ignore")
def _block(first: Belief, second: Belief) -> Floats:
    """Average the wider belief's tail over the narrower's density, which leaves a smooth integrand."""
    form = type(first)
    swapped = first.link_peak()[1] > second.link_peak()[1]
    narrow = form(np.where(swapped, second.a, first.a), np.where(swapped, second.b, first.b))
    wide = form(np.where(swapped, first.a, second.a), np.where(swapped, first.b, second.b))
    peak, width = narrow.link_peak()
    width = np.minimum(width, 1)
    # The less likely order happens where the product of the two densities peaks.
    offsets = form(first.a + second.a, first.b + second.b).link_peak()[0] - peak + width * _NODES
    area = np.exp(narrow.link_log_height(width * _NODES)) @ _WEIGHTS
    masses = np.exp(narrow.link_log_height(offsets)) * _WEIGHTS / area[:, None]
    wide_below, wide_above = np.zeros((2, *masses.shape))
    counted = masses > 1e-300
    rows = np.nonzero(counted)[0]
    wide_below[counted], wide_above[counted] = np.exp(wide[rows, 0].link_log_tails((peak + offsets)[counted]))
    greater, less = (masses * wide_below).sum(axis=1), (masses * wide_above).sum(axis=1)
    # Only the smaller of the two was sure to lie under the nodes.
    greater_is_rare = np.where(np.maximum(less, greater) > 0.25, greater < less, (peak < wide.link_peak()[0])[:, 0])
    orders = np.where(greater_is_rare, [1 - greater, greater], [less, 1 - less])
    return np.where(swapped[:, 0], orders[::-1], orders)
