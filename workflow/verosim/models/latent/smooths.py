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
from verosim.models.latent.border import Pieces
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

    def __call__(self, values: Floats) -> Pieces:
        """The basis functions. Past the data each goes on straight."""
        spline, shares = self._basis[0], self.shares(values)
        inside = np.clip(shares, 0, 1)
        cells = np.searchsorted(spline.x[1:-1], inside, side="right")
        steps, beyond = inside - spline.x[cells], np.flatnonzero(shares != inside)
        powers = np.column_stack([steps * steps * steps, steps * steps, steps, np.ones(len(steps))])
        powers[beyond, :3] += powers[beyond, 1:] * [3, 2, 1] * (shares - inside)[beyond, None]
        return Pieces(cells, powers, spline.c.swapaxes(0, 1).reshape(-1, self.size))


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

    def _products(self, axes: list[Floats]) -> Pieces:
        """Of the axes' splines."""
        first = self.splines[0](axes[0])
        if len(axes) == 1:
            return first
        second = self.splines[1](axes[1])
        one, other = (each.coefficients.reshape(each.cell_count, 4, -1) for each in (first, second))
        powers = (first.powers[:, :, None] * second.powers[:, None]).reshape(-1, 16)
        return Pieces(first.cells * second.cell_count + second.cells, powers, np.concatenate(np.kron(one, other)))

    @cached_property
    def _own_products(self) -> Pieces:
        return self._products(self.axes)

    @cached_property
    def _straight(self) -> Floats:
        """The products that have no penalty, at its own rows."""
        return self._own_products.columns(~self._is_wiggle).matrix

    @property
    def has_spread(self) -> bool:
        """Whether its rows determine its straight part, as they do not for a surface over a line."""
        return bool(np.linalg.matrix_rank(self._straight, rtol=10.0**-_DECIMALS) == self._straight.shape[1])

    @cached_property
    def _coefficients(self) -> Floats:
        """From the powers to the straight part's columns, then the wiggles."""
        each, shares = np.eye(len(self._is_wiggle)), self.weights[self.rows] / self.weights[self.rows].sum()
        products, straight, wiggles = self._own_products, each[:, ~self._is_wiggle], each[:, self._is_wiggle]
        inner = (self._straight.T * shares) @ products.by_cell() @ products.coefficients
        straight = straight @ np.linalg.inv(root := linalg.cholesky(inner[:, ~self._is_wiggle]))
        wiggles = wiggles - straight @ np.linalg.solve(root.T, inner[:, self._is_wiggle])
        return np.asarray(products.coefficients @ (self.unit * np.column_stack([straight[:, 1:], wiggles])))

    def columns(self, axes: list[Floats]) -> Floats:
        return self._products(axes)._replace(coefficients=self._coefficients).matrix

    @cached_property
    def _overall_line(self) -> Floats:
        """Its straight part's average over all levels' rows. Levels' intercepts are compared there, at like values."""
        straight = self.columns(axes_of(self.term, self.covariates))[:, : self.slopes]
        return np.asarray(np.average(straight, axis=0, weights=self.weights))

    def at(self, frame: pd.DataFrame) -> tuple[Floats, Pieces]:
        """The columns of its straight part, and of its wiggles."""
        is_own = frame is self.covariates and self.level is None
        products = self._own_products if is_own else self._products(axes_of(self.term, frame))
        products = products._replace(coefficients=self._coefficients)
        straight = products.columns(slice(self.slopes)).matrix
        if self.level is not None:
            rows = self.covers(frame)[:, None]
            straight = np.where(rows, straight - self._overall_line, 0)
            products = products._replace(powers=np.where(rows, products.powers, 0))
        return straight, products.columns(slice(self.slopes, None))

    def matrix_at(self, frame: pd.DataFrame) -> Floats:
        """Both, side by side."""
        straight, wiggles = self.at(frame)
        return np.hstack([straight, wiggles.matrix])

    @property
    def unit_sds(self) -> Floats:
        """By axis: the sd of what the wiggles along it add to a row, where all smoothing parameters are 1."""
        squares = np.average(self.columns(self.axes)[:, self.slopes :] ** 2, axis=0, weights=self.weights[self.rows])
        return np.asarray(np.sqrt(self.penalties @ (squares / self.penalties.sum(axis=0) ** 2)))

    def precision(self, own: Floats) -> Floats:
        """`own` are the logarithms of its smoothing parameters."""
        return np.asarray(np.exp(own) @ self.penalties)
