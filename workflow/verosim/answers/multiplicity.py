"""Intervals that hold together, and p-values that allow for having looked at several comparisons.

Each comparison's own interval is made at a higher level, and its own p-value is raised to match.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import optimize, special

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


@dataclass(frozen=True)
class Tube:
    """All points of a curve, by the volume of the tube around its path on a sphere (Hotelling, American Journal of
    Mathematics 61, 1939; Sun and Loader, Annals of Statistics 22, 1994). It is an upper bound, and a close one."""

    length: float
    """The sum of the angles between neighbouring points, whose cosines are their correlations. A sign is no angle."""

    @staticmethod
    def along(gradients: Floats, covariance: Floats, points: int) -> "Tube":
        """For the longest of some curves, each of so many points."""
        turned = gradients @ covariance
        errors = np.sqrt(np.vecdot(turned, gradients))
        cosines = np.vecdot(turned, np.roll(gradients, 1, axis=0)) / (errors * np.roll(errors, 1))
        angles = np.nan_to_num(np.arccos(np.minimum(np.abs(cosines), 1))).reshape(-1, points)[:, 1:]
        return Tube(float(angles.sum(axis=1).max()))

    def single_level(self, level: float, degrees: float) -> float:
        def excess(log_p: float) -> float:
            return float(self.adjusted(np.exp([log_p]), np.array([degrees]))[0]) - (1 - level)

        most = np.log(1 - level)
        return float(1 - np.exp(optimize.brentq(excess, -200, most))) if excess(most) > 0 else level

    def adjusted(self, p_values: Floats, degrees: Floats) -> Floats:
        degrees = np.minimum(degrees, _ALL_BUT_NORMAL)
        crossings = np.exp(-degrees / 2 * np.log1p(_t_statistic(p_values, degrees) ** 2 / degrees))
        return np.asarray(np.minimum(p_values + self.length / np.pi * crossings, 1))


def _t_statistic(p_values: Floats, degrees: Floats) -> Floats:
    return np.asarray(np.abs(special.stdtrit(degrees, np.maximum(p_values, 1e-100) / 2)))


def holm(p_values: Floats, count: int) -> Floats:
    """Holm's adjustment of some of `count` p-values, which are taken to be the smallest. NaN stays so."""
    order, adjusted = np.argsort(p_values, kind="stable"), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (count - np.arange(len(order))))
    return np.minimum(adjusted, 1)
