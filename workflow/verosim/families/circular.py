"""What families of angles share: a density that is symmetric about `direction`, and the same after a whole turn.

Tails and quantiles cut the circle at ±π. The mean is the direction; the variance is 1 less the mean cosine about it.
"""

from abc import abstractmethod

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Parameter, average
from verosim.families.support import CIRCLE, TURN

DIRECTION = Parameter("direction", equals="mean", moves="mean", is_angle=True)
_LEAST_LENGTH, _GREATEST_LENGTH = 0.01, 1 - 1e-10
"""A start has some direction, and some spread."""


class Circular(Family):
    support = CIRCLE

    @abstractmethod
    def log_beyond(self, distance: Floats, eta: Eta) -> Floats:
        """The log-probability of the arc from direction + distance to direction + π, for a distance from 0 to π."""

    def log_between(self, after: Floats, until: Floats, eta: Eta) -> Floats:
        """The number of times that the arc passes the direction, corrected at each end by the arc to the antipode."""
        (turns_before, start), (turns_after, end) = (np.divmod(each - eta[0], TURN) for each in (after, until))
        passes = turns_after - turns_before
        logs = [self.log_beyond(np.minimum(each, TURN - each), eta) for each in (start, end)]
        largest = np.nan_to_num(np.where(passes > 0, 0.0, np.maximum(*logs)))
        corrections = np.sign(np.pi - start) * np.exp(logs[0] - largest) - np.sign(np.pi - end) * np.exp(
            logs[1] - largest
        )
        return np.asarray(largest + np.log(np.maximum(passes + corrections, 0)))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        cut = np.asarray(np.pi)
        return np.minimum(self.log_between(-cut, y, eta), 0), np.minimum(self.log_between(y, cut, eta), 0)


def resultant(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The direction and length of the mean of the angles as unit vectors."""
    sine, cosine = average(np.sin(y), weights), average(np.cos(y), weights)
    return np.arctan2(sine, cosine), np.clip(np.hypot(sine, cosine), _LEAST_LENGTH, _GREATEST_LENGTH)
