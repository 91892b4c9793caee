"""A model's coefficients, on their three scales.

- *Coordinates* (`theta`) are what a search moves: uncorrelated, and scaled so that a change of 1 is noticeable.
- A *free* coefficient ranges over the whole real axis, as the logarithm of a standard deviation does. It is infinite
  on a boundary. Profiles are made on this scale.
- A *reported* coefficient is the one that tables give.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS, Link
from verosim.numerics.links import SINH as SINH
from verosim.numerics.objective import Target, linear_target
from verosim.numerics.unfolding import Folds


class Name(NamedTuple):
    parameter: str
    term: str
    """Empty for a constant."""

    def __str__(self) -> str:
        return f"{self.parameter}: {self.term}" if self.term else self.parameter


@dataclass(frozen=True)
class Range:
    """From a free coefficient to the reported one: origin + width × inverse link."""

    link: Link = LINKS["identity"]
    origin: float = 0.0
    width: float = 1.0

    @staticmethod
    def between(lower: float | None, upper: float | None, typical: float) -> "Range":
        if lower is not None:
            return Range(LINKS["log"], lower) if upper is None else Range(LINKS["logit"], lower, upper - lower)
        return Range(SINH, width=abs(typical) or 1.0) if upper is None else Range(LINKS["log"], upper, -1.0)

    def value(self, free: Floats) -> Floats:
        return self.origin + self.width * self.link.inverse(free)

    def free(self, value: Floats) -> Floats:
        return self.link.forward((value - self.origin) / self.width)

    def jet(self, free: Jet) -> Jet:
        if self.link.name == "identity" and (self.origin, self.width) == (0, 1):
            return free
        return free.through(self.value(free.value), *(self.width * each for each in self.link.slopes(free.value)))


@dataclass(frozen=True)
class Coefficients:
    """Where the free coefficients are linear in the coordinates. A model for which they are not extends this."""

    names: list[Name]
    ranges: list[tuple[slice, Range]]
    """Each for a run of neighbouring coefficients."""
    matrix: Floats
    """From coordinates to free coefficients, for each member or one for all."""
    aliased: Flags
    """Coordinates on which a member's rows have no bearing, as for an empty cell. Shaped as `matrix`'s first axes."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def printed(self) -> "Coefficients":
        """The first ones, which tables give. Any others only carry the uncertainty of latent effects."""
        return self

    @property
    def folds(self) -> Folds | None:
        """None where no other coordinates make a boundary easier to search."""
        return None

    @property
    def correlated(self) -> list[Integers]:
        """The coordinates of each set of random effects that are correlated with each other."""
        return []

    def mirrored(self, theta: Floats, gradient: Floats) -> Floats:
        """The points with the opposite correlations to the standard deviation that has this gradient."""
        return theta

    def range_of(self, place: int) -> Range:
        return next(each for at, each in self.ranges if at.start <= place < at.stop)

    def of_member(self, member: int) -> Self:
        own = self._own(np.array([member]))
        return replace(self, matrix=self.matrix[own], aliased=self.aliased[own])

    def free(self, theta: Floats, members: Integers) -> Floats:
        return np.asarray((self.jacobian(theta, members) @ theta[:, :, None])[:, :, 0])

    def jacobian(self, theta: Floats, members: Integers) -> Floats:
        """Of the free coefficients by the coordinates: a matrix for each point, or one for all."""
        return self.matrix if len(self.matrix) == 1 else self.matrix[members]

    def coordinates(self, free: Floats, member: int = 0) -> Floats:
        """The inverse of `free`, for points of one member."""
        return np.asarray(np.linalg.solve(self.of_member(member).matrix[0], free.T).T)

    def target(self, members: Integers, places: Integers) -> Target:
        """The free coefficient `places[i]` of the member `members[i]`, for each i."""
        return linear_target(self.matrix[self._own(members), places])

    def combination(self, members: Integers, weights: Floats) -> Target:
        """A weighted sum of the coefficients of formulas, for each row of `weights`."""
        return linear_target((weights[:, None, :] @ Coefficients.jacobian(self, weights, members))[:, 0])

    def reported(self, free: Floats) -> Floats:
        """Coefficients run along the last axis, here and below."""
        return np.concatenate([each.value(free[..., at]) for at, each in self.ranges] or [free], axis=-1)

    def from_reported(self, reported: Floats) -> Floats:
        return np.concatenate([each.free(reported[..., at]) for at, each in self.ranges] or [reported], axis=-1)

    def slopes(self, free: Floats) -> Floats:
        """The first and second derivative of each reported coefficient by the free one."""
        found = np.zeros((2, *free.shape))
        for at, each in self.ranges:
            found[0, ..., at], found[1, ..., at] = (each.width * slope for slope in each.link.slopes(free[..., at]))
        return found

    def _own(self, members: Integers) -> Integers:
        return members * (len(self.matrix) > 1)
