"""Where a search for a maximum ended, and why."""

from dataclasses import dataclass, fields

import numpy as np

from verosim.arrays import Flags, Floats, Integers

SAME_HEIGHT = 1e-6
"""Two searches that end this near in value have found equally good points."""
ORDINARY_CURVATURE = 1e14
"""In coordinates of unit scale, a sharper peak is narrower than floats can resolve."""


class Ending:
    """From the best understood to the worst. Plain numbers, as NumPy is slow to compare an array with an enum."""

    PEAK = 0
    """No gradient, and negative curvature in every direction."""
    ASYMPTOTE = 1
    """The value has levelled off, but still rises towards infinity."""
    CONSTRAINT = 2
    """Highest against a constraint, or at a corner."""
    FLAT = 3
    """Level along some direction."""
    STALLED = 4
    ROUGH = 5
    """Stalled where a quadrature's values contradict its slopes. Another search would only come back there."""
    IMPOSSIBLE = 6
    """No finite value at the start."""


@dataclass
class Optimum:
    """One entry a search. It is the optimiser's working state, and changes as searches improve on it."""

    theta: Floats
    value: Floats
    gradient: Floats
    hessian: Floats
    ending: Integers
    decrement: Floats
    """Newton's decrement, squared: twice the gain that a further step promises."""
    drift: Floats
    """How far the point moved while it gained its last hundredth."""

    @staticmethod
    def impossible(theta: Floats) -> "Optimum":
        count, size = theta.shape
        value, ending = np.full(count, -np.inf), np.full(count, Ending.IMPOSSIBLE)
        gradient, hessian = np.zeros((count, size)), np.zeros((count, size, size))
        return Optimum(theta.copy(), value, gradient, hessian, ending, -value, gradient.copy())

    @staticmethod
    def joined(*parts: "Optimum") -> "Optimum":
        return Optimum(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Optimum)))

    @property
    def is_ordinary(self) -> Flags:
        """A peak whose curvature floats can resolve."""
        return np.asarray(
            (self.ending == Ending.PEAK) & (np.abs(self.hessian).max(axis=(1, 2), initial=0) < ORDINARY_CURVATURE)
        )

    def take(self, index: Integers) -> "Optimum":
        return Optimum(*(each[index] for each in vars(self).values()))

    def put(self, index: Integers, other: "Optimum") -> None:
        for name, each in vars(self).items():
            each[index] = getattr(other, name)

    def best_of(self, count: int) -> "Optimum":
        """Where these are several tries at each of `count` functions, one whole round after another."""
        places = np.arange(count)
        best = self.take(places)
        for first in range(count, len(self.value), count):
            best.improve(places, self.take(places + first))
        return best

    def improve(self, index: Integers, other: "Optimum") -> Flags:
        """Takes what is clearly higher, or as high and better understood."""
        gain = np.nan_to_num(other.value - self.value[index], nan=-np.inf)
        margin = SAME_HEIGHT + 1e-12 * np.abs(other.value)
        is_clearer = (other.ending < self.ending[index]) & (self.ending[index] > Ending.CONSTRAINT)
        better: Flags = (gain > margin) | ((gain > -margin) & is_clearer)
        self.put(index[better], other.take(np.flatnonzero(better)))
        return better
