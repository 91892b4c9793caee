"""What a belief says about a new count: a beta-binomial, or a negative binomial."""

import numpy as np

from verosim import families
from verosim.arrays import Floats
from verosim.families.distribution import Distribution
from verosim.inference.conjugate.contrasts import order_probabilities
from verosim.inference.conjugate.distributions import Belief, Beta

# A range with fewer values is summed, since a difference of its two tails would lose digits.
MOST_SUMMED = 200


def predictive(belief: Belief, size: float) -> Distribution:
    """The count in `size` new trials or units of exposure."""
    if isinstance(belief, Beta):
        values = {"p": belief.mean(), "rho": 1 / (belief.a + belief.b + 1)}
        return Distribution(families.BUILT_IN["betabinomial"], values, trials=size)
    return Distribution(families.BUILT_IN["negbinomial"], {"mean": size * belief.mean(), "size": belief.a})


def predictive_probability(belief: Beta, trials: int, first: float, last: float) -> Floats:
    """The chance of `first` to `last` successes in new trials, however many these are."""
    first, last = max(first, 0), min(last, trials)
    if last - first < MOST_SUMMED:
        masses = np.exp(predictive(belief[:, None], trials).log_density(np.arange(first, last + 1)))
        return np.asarray(np.minimum(masses.sum(axis=1), 1))

    def fewer_and_at_least(count: float) -> tuple[Floats, Floats]:
        ones = np.ones_like(belief.a)
        if not 0 < count <= trials:
            return ones * (count > 0), ones * (count <= 0)
        # There are at least k successes just when p exceeds the k-th smallest of the trials' uniform draws.
        return order_probabilities(belief, Beta(count * ones, (trials - count + 1) * ones))

    return between(fewer_and_at_least(first), fewer_and_at_least(last + 1))


def between(lower: tuple[Floats, Floats], upper: tuple[Floats, Floats]) -> Floats:
    """The probability between two limits, from each one's two tails. Subtracting the small ones keeps the digits."""
    return np.asarray(np.maximum(np.where(lower[0] < 0.5, upper[0] - lower[0], lower[1] - upper[1]), 0))
