"""Penalised cubic splines (Wood, Generalized Additive Models, 2017, sections 5.3 and 5.6).

A smooth is a straight part, which is free, and wiggles, which are independent normal effects whose precision is
proportional to their integrated squared second derivative. A surface is the product of two such bases, with a
smoothing parameter for each axis, so that neither's units matter. The curve averages 0 over the rows, and its wiggles
are orthogonal to its straight part.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import interpolate, linalg

from verosim.arrays import Flags, Floats
from verosim.language.labels import label_of
from verosim.language.latent_terms import LatentTerm
from verosim.models.latent.effects import axes_of

KNOTS = {1: (20, 40, 80, 160), 2: (7, 10, 14, 20)}
"""On each axis, by the number of axes: the sizes through which a basis grows."""
_DECIMALS = 6
"""Of a covariate's span. Values that are closer share a knot, which keeps the penalty well conditioned."""


@dataclass(frozen=True, eq=False)
class Spline:
    """The natural or periodic cubic splines of one covariate, from the smoothest to the roughest."""

    origin: float
    span: float
    is_cyclic: bool
    distinct: Floats
    """The covariate's values, as shares of its span."""
    most_knots: int

    @staticmethod
    def of(values: Floats, cycle: float | None, most_knots: int) -> "Spline":
        origin, span = float(values.min()), cycle or float(np.ptp(values)) or 1.0
        shares = np.round((values - origin) / span, _DECIMALS)
        distinct = np.unique(np.round(shares % 1, _DECIMALS) if cycle else shares)
        return Spline(origin, span, cycle is not None, distinct, most_knots)

    @property
    def size(self) -> int:
        return min(len(self.distinct), self.most_knots)

    @cached_property
    def _basis(self) -> tuple[interpolate.CubicSpline, Floats]:
        if self.is_cyclic:
            knots = np.quantile(np.append(self.distinct, 1), np.linspace(0, 1, self.size + 1))
            heights, ends, straight = np.eye(self.size)[[*range(self.size), 0]], "periodic", np.ones((self.size, 1))
        else:
            knots = np.quantile(self.distinct, np.linspace(0, 1, self.size))
            heights, ends, straight = np.eye(self.size), "natural", np.vander(knots - knots.mean(), 2, True)
        # The second derivative is linear between knots, so its square's integral is exact in these two parts.
        bends, roots = interpolate.CubicSpline(knots, heights, bc_type=ends)(knots, 2), np.sqrt(np.diff(knots))[:, None]
        root = np.concatenate([(bends[1:] + bends[:-1]) * roots / 2, np.diff(bends, axis=0) * roots / np.sqrt(12)])
        _, sizes, directions = np.linalg.svd(root, full_matrices=False)
        count = self.size - straight.shape[1]
        columns = np.column_stack([straight / np.linalg.norm(straight, axis=0), directions[:count][::-1].T])
        penalties = np.append(np.zeros(straight.shape[1]), sizes[:count][::-1] ** 2)
        return interpolate.CubicSpline(knots, heights @ columns, bc_type=ends), penalties

    @property
    def penalties(self) -> Floats:
        return self._basis[1]

    def shares(self, values: Floats) -> Floats:
        shares = (values - self.origin) / self.span
        return shares % 1 if self.is_cyclic else shares

    def __call__(self, values: Floats, weights: Floats) -> Floats:
        """By value, and by column of weights of the basis functions. Past the data each goes on straight."""
        spline, shares = interpolate.PPoly(self._basis[0].c @ weights, self._basis[0].x), self.shares(values)
        inside = np.clip(shares, 0, 1)
        found, beyond = spline(inside), np.flatnonzero(shares != inside)
        found[beyond] += spline(inside[beyond], 1) * (shares - inside)[beyond, None]
        return np.asarray(found)


@dataclass(frozen=True, eq=False)
class Smooth:
    """One curve or surface: a term's only one, or that of one level."""

    term: LatentTerm
    level: str | None
    parameter: str
    predictor: int
    unit: float
    """Of its predictor."""
    covariates: pd.DataFrame
    weights: Floats
    """Of the sample's rows."""
    growth: int = 0
    """Its place among the `KNOTS`."""

    @property
    def name(self) -> str:
        return self.term.name if self.level is None else f"{self.term.name}[{self.level}]"

    def name_of(self, what: str, axis: str) -> str:
        """Of a coefficient: `sd(s(x))`, or for a surface `sd(s(x, z), x)`."""
        return f"{what}({self.name}, {axis})" if len(self.term.axes) > 1 else f"{what}({self.name})"

    def covers(self, frame: pd.DataFrame) -> Flags:
        """Which rows it bears on."""
        if self.term.by is None:
            return np.ones(len(frame), bool)
        labels = pd.Categorical(frame[self.term.by])
        return np.asarray(np.take([label_of(each) == self.level for each in labels.categories], labels.codes))

    @cached_property
    def rows(self) -> Flags:
        return self.covers(self.covariates)

    @cached_property
    def axes(self) -> list[Floats]:
        """At its own rows."""
        return [each[self.rows] for each in axes_of(self.term, self.covariates)]

    @cached_property
    def splines(self) -> list[Spline]:
        return [Spline.of(each, self.term.cycle, KNOTS[len(self.axes)][self.growth]) for each in self.axes]

    @property
    def has_room(self) -> bool:
        """Whether it has fewer knots than values."""
        return any(each.size < len(each.distinct) for each in self.splines)

    @property
    def can_grow(self) -> bool:
        return self.has_room and self.growth + 1 < len(KNOTS[len(self.axes)])

    @cached_property
    def _penalties(self) -> Floats:
        return np.stack([each.ravel() for each in np.meshgrid(*(s.penalties for s in self.splines), indexing="ij")])

    @cached_property
    def _is_wiggle(self) -> Flags:
        return np.asarray(self._penalties.any(axis=0))

    @property
    def penalties(self) -> Floats:
        """By axis and wiggle. Their sum, each times its smoothing parameter, is the wiggles' precision."""
        return self._penalties[:, self._is_wiggle]

    @property
    def slopes(self) -> int:
        """How many coefficients its straight part has, without the constant."""
        return int((~self._is_wiggle).sum()) - 1

    def _sums(self, axes: list[Floats], weights: Floats) -> Floats:
        """Of the splines' products, for each column of weights."""
        if len(axes) == 1:
            return self.splines[0](axes[0], weights)
        first, second = (spline(values, np.eye(spline.size)) for spline, values in zip(self.splines, axes, strict=True))
        return np.asarray((first[:, :, None] * second[:, None, :]).reshape(len(first), -1) @ weights)

    @property
    def has_spread(self) -> bool:
        """Whether its rows determine its straight part, as they do not for a surface over a line."""
        straight = self._sums(self.axes, np.eye(len(self._is_wiggle))[:, ~self._is_wiggle])
        return bool(np.linalg.matrix_rank(straight, rtol=10.0**-_DECIMALS) == straight.shape[1])

    @cached_property
    def _rotation(self) -> Floats:
        """From the splines' products to the straight part's columns, then the wiggles."""
        each, shares = np.eye(len(self._is_wiggle)), self.weights[self.rows] / self.weights[self.rows].sum()
        products, straight, wiggles = self._sums(self.axes, each), each[:, ~self._is_wiggle], each[:, self._is_wiggle]
        inner = (products[:, ~self._is_wiggle].T * shares) @ products
        straight = straight @ np.linalg.inv(root := linalg.cholesky(inner[:, ~self._is_wiggle]))
        wiggles = wiggles - straight @ np.linalg.solve(root.T, inner[:, self._is_wiggle])
        return self.unit * np.column_stack([straight[:, 1:], wiggles])

    def columns(self, axes: list[Floats]) -> Floats:
        return self._sums(axes, self._rotation)

    @cached_property
    def _overall_line(self) -> Floats:
        """Its straight part's average over all levels' rows. Levels' intercepts are compared there, at like values."""
        straight = self.columns(axes_of(self.term, self.covariates))[:, : self.slopes]
        return np.asarray(np.average(straight, axis=0, weights=self.weights))

    def at(self, frame: pd.DataFrame) -> tuple[Floats, Floats]:
        """The columns of its straight part, and of its wiggles."""
        if self.level is None:
            found = self.columns(axes_of(self.term, frame))
            return found[:, : self.slopes], found[:, self.slopes :]
        rows, found = self.covers(frame), np.zeros((len(frame), self._rotation.shape[1]))
        if rows.any():
            found[rows] = self.columns([each[rows] for each in axes_of(self.term, frame)])
            found[rows, : self.slopes] -= self._overall_line
        return found[:, : self.slopes], found[:, self.slopes :]

    @property
    def unit_sds(self) -> Floats:
        """By axis: the sd of what the wiggles along it add to a row, where all smoothing parameters are 1."""
        squares = np.average(self.columns(self.axes)[:, self.slopes :] ** 2, axis=0, weights=self.weights[self.rows])
        return np.asarray(np.sqrt(self.penalties @ (squares / self.penalties.sum(axis=0) ** 2)))

    def precision(self, own: Floats) -> Floats:
        """`own` are the logarithms of its smoothing parameters."""
        return np.asarray(np.exp(own) @ self.penalties)
