"""Intervals that hold together, and p-values that allow for having looked at several comparisons.

Each comparison's own interval is made at a higher level, and its own p-value is raised to match.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.inference import studentized_range

_ALL_BUT_NORMAL = 1e7
"""Degrees of freedom. SciPy's F distribution takes no infinite ones."""


class Multiplicity(Protocol):
    def single_level(self, level: float, degrees: float) -> float:
        """The level of each interval, for all of them to hold together at `level`."""

    def adjusted(self, p_values: Floats, degrees: Floats) -> Floats: ...


@dataclass(frozen=True)
class Single:
    def single_level(self, level: float, degrees: float) -> float:
        return level

    def adjusted(self, p_values: Floats, degrees: Floats) -> Floats:
        return p_values


@dataclass(frozen=True)
class Tukey:
    """All pairs of some means (Kramer, Biometrics 12, 1956). Exact for a balanced normal design, and else wide."""

    means: int

    def single_level(self, level: float, degrees: float) -> float:
        return studentized_range.single_level(level, self.means, degrees)

    def adjusted(self, p_values: Floats, degrees: Floats) -> Floats:
        if self.means <= 2:
            return p_values
        return studentized_range.tail(np.sqrt(2) * _t_statistic(p_values, degrees), self.means, degrees)


@dataclass(frozen=True)
class Scheffe:
    """Any contrast among so many `dimensions` (Scheffé, 1953), or Bonferroni's for `count`, whichever is narrower."""

    dimensions: int
    count: float = np.inf

    def single_level(self, level: float, degrees: float) -> float:
        degrees = min(degrees, _ALL_BUT_NORMAL)
        t = np.sqrt(self.dimensions * special.fdtri(self.dimensions, degrees, level))
        return float(min(2 * special.stdtr(degrees, t) - 1, 1 - (1 - level) / self.count))

    def adjusted(self, p_values: Floats, degrees: Floats) -> Floats:
        ratio = _t_statistic(p_values, degrees) ** 2 / self.dimensions
        joint = special.fdtrc(self.dimensions, np.minimum(degrees, _ALL_BUT_NORMAL), ratio)
        return np.asarray(np.fmin(joint, p_values * self.count))


def _t_statistic(p_values: Floats, degrees: Floats) -> Floats:
    return np.asarray(np.abs(special.stdtrit(degrees, np.maximum(p_values, 1e-100) / 2)))


def holm(p_values: Floats, ranks: Floats, count: Floats) -> Floats:
    """Holm's step for the p-value of each rank, from 0, among `count`. The caller takes the running maximum."""
    return np.asarray(np.minimum(p_values * (count - ranks), 1))
