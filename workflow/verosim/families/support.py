"""The values that a family can take."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.numerics.links import IDENTITY, Link, link_between

TURN = 2 * np.pi
_ROUNDED_TURN = 6.3
"""A whole turn, as a file with one decimal has it."""


@dataclass(frozen=True)
class Support:
    lower: float
    upper: float
    discrete: bool = False
    """Whether the values are whole numbers, which then include both ends."""
    includes_lower: bool = False
    point_masses: tuple[float, ...] = ()
    """The ends that have a probability of their own, beside the density between them."""
    circular: bool = False
    """Whether the values are angles in radians, the same after a whole turn."""
    varies: bool = False
    """Whether the parameters narrow it. The log-density is then -inf outside, and the tails are 0 and 1."""
    levels: tuple[float, ...] = ()
    """The values, if they are categories and not amounts."""
    names: tuple[str, ...] = ()
    """Of the levels, if they have no order."""
    is_waiting: bool = False
    """Whether the values are surely times to an event, even if none is censored."""

    @property
    def is_ordered(self) -> bool:
        return not self.names

    @property
    def is_count(self) -> bool:
        return self.discrete and not self.levels

    @property
    def has_median(self) -> bool:
        """Whether the median is a useful centre: it does not stick to whole numbers or a point mass, or need a cut."""
        return not (self.discrete or self.point_masses or self.circular)

    @property
    def floor(self) -> float:
        """The greatest number that is sure to be exceeded, for ranges written as after < Y <= until."""
        if self.discrete:
            return self.lower - 1
        return float(just_below(self.lower)) if self.lower in self.point_masses else self.lower

    @property
    def interior(self) -> float:
        """A value at which the density and both tails are finite, to stand in where a row's own is not."""
        return self.lower if self.discrete else float(link_between(self.lower, self.upper).inverse(np.zeros(())))

    @property
    def scale(self) -> Link:
        """The link that stretches a mean or a quantile over the whole line."""
        return IDENTITY if self.circular else link_between(self.lower, self.upper)

    def is_point_mass(self, y: Floats) -> Flags:
        return np.isin(y, self.point_masses) if self.point_masses else np.zeros(np.shape(y), bool)

    def holds(self, y: Floats, top: Floats | float) -> Flags:
        """Which values are possible. `top` is the upper end, which may be each row's trials."""
        if self.circular:
            # Files have angles from -π to π or from 0 to 2π. Anything larger is in degrees or hours.
            return np.asarray(np.abs(y) <= _ROUNDED_TURN)
        if self.levels:
            return np.isin(y, self.levels)
        if self.discrete:
            return np.asarray((y >= self.lower) & (y <= top) & (y == np.floor(y)) & np.isfinite(y))
        inside = (y >= self.lower if self.includes_lower else y > self.lower) & (y < top)
        return np.asarray(inside | self.is_point_mass(y) if self.point_masses else inside)


def just_below(y: Floats | float) -> Floats:
    """The float before y, or before 0 the nearest one that is not subnormal."""
    return np.asarray(np.minimum(np.nextafter(y, -np.inf), y - np.finfo(float).tiny))


def wrapped(angle: Floats) -> Floats:
    """The same direction, above -π and up to π."""
    return np.asarray(angle - TURN * np.ceil(angle / TURN - 0.5))


def turns_to_wrap(angle: Floats) -> Floats:
    """The whole turns, in radians, that wrap an estimate. Its limits are moved by the same."""
    return wrapped(angle) - angle


REAL = Support(-np.inf, np.inf)
POSITIVE = Support(0, np.inf)
NON_NEGATIVE = Support(0, np.inf, includes_lower=True)
ZERO_OR_POSITIVE = Support(0, np.inf, includes_lower=True, point_masses=(0.0,))
UNIT = Support(0, 1)
COUNTS = Support(0, np.inf, discrete=True, includes_lower=True)
CIRCLE = Support(-np.pi, np.pi, circular=True)
