"""The covariance of the random effects, as coordinates and as reported standard deviations and correlations.

The effects are Λu, with u standard normal and Λ lower triangular. The coordinates are Λ's entries, those on its
diagonal as logarithms (Pinheiro and Bates, Statistics and Computing 6, 1996). Any point is then a valid covariance,
and a standard deviation of 0 or a correlation of ±1 is an asymptote like any other boundary.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.coefficients import Coefficients, Name, Range
from verosim.models.mixed.effects import Term
from verosim.numerics.cholesky_entries import CholeskyFactor
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS
from verosim.numerics.objective import Evaluation, Target

_SD, _CORRELATION = Range(LINKS["log"]), Range(LINKS["logit"], -1.0, 2.0)
_NEARLY_ONE = 1 - 1e-15
_NEXT_TO_NOTHING = 1e-5


@dataclass(frozen=True, eq=False)
class Covariance:
    terms: list[Term]

    @cached_property
    def entries(self) -> Integers:
        """The row and the column of Λ for each coordinate: a term's diagonal, then what lies below it."""
        entries = [(t.place + row, t.place + column) for t in self.terms for row, column in _entries(t)]
        return np.array(entries, np.intp).reshape(-1, 2).T

    @cached_property
    def is_diagonal(self) -> Floats:
        return np.asarray(self.entries[0] == self.entries[1])

    @property
    def effects(self) -> int:
        return int(self.terms[-1].effects.stop)

    def __len__(self) -> int:
        return len(self.is_diagonal)

    @property
    def names(self) -> list[Name]:
        return [
            Name(term.parameter, f"sd({term.names[row]} | {term.factor.name})")
            if row == column
            else Name(term.parameter, f"cor({term.names[column]}, {term.names[row]} | {term.factor.name})")
            for term in self.terms
            for row, column in _entries(term)
        ]

    def factor(self, coordinates: Floats) -> Floats:
        """Λ at each point, along a third axis."""
        factor = np.zeros((self.effects, self.effects, len(coordinates)))
        factor[*self.entries] = np.where(self.is_diagonal, np.exp(coordinates), coordinates).T
        return factor

    def slopes(self, coordinates: Floats) -> Floats:
        """Of each entry of Λ by its coordinate."""
        return np.where(self.is_diagonal, np.exp(coordinates), 1.0)

    def gradient(self, coordinates: Floats, excess: Floats) -> Floats:
        """From the sum over clusters of E[uu'] - I, given the data: the derivative is tr(excess Λ⁻¹ dΛ)."""
        factor, solved = self.factor(coordinates), np.zeros(excess.shape)
        for term in self.terms:
            for row in reversed(range(term.place, term.effects.stop)):
                later = slice(row + 1, term.effects.stop)
                rest = (factor[later, row, None] * solved[later]).sum(axis=0)
                solved[row] = (excess[row] - rest) / factor[row, row]
        return np.asarray(solved[*self.entries].T * self.slopes(coordinates))

    def factor_jets(self, coordinates: Floats, derivatives: bool, first: int = 0) -> dict[tuple[int, int], Any]:
        """Λ's entries, with derivatives by the coordinates, which lie along the first axis and count from `first`."""
        jets = [Jet.variable(each, number, derivatives) for number, each in enumerate(coordinates, first)]
        return {
            (row, col): np.exp(jet) if row == col else jet for row, col, jet in zip(*self.entries, jets, strict=True)
        }

    def free_jet(self, place: int, coordinates: Floats, derivatives: bool) -> Jet:
        """A reported coefficient on its free scale: log sd, or log (1 + r) / (1 - r)."""
        factor, (row, column) = self.factor_jets(coordinates.T, derivatives), self.entries[:, place]
        term, own = self._term_of(row), self.partners(row)

        def root(effect: int) -> list[Any]:
            weights = dict(zip(own, term.scaling[effect - term.place], strict=True))
            return [sum(weights[k] * factor[k, each] for k in own if k >= each) for each in own]

        other = root(column)
        one = other if row == column else root(row)
        cross: Any = sum(a * b for a, b in zip(one, other, strict=True))
        if row == column:
            return Jet.of(np.log(cross) / 2)
        # The determinant as a sum of squares, which keeps its digits as the correlation nears ±1.
        minors = (one[i] * other[j] - one[j] * other[i] for i, j in combinations(range(len(one)), 2))
        ratio = Jet.of(cross / np.sqrt(sum(each * each for each in minors)))
        slope = 2 / np.hypot(1, ratio.value)
        return ratio.through(2 * np.arcsinh(ratio.value), slope, -ratio.value * slope**3 / 4)

    def coordinates(self, free: Floats) -> Floats:
        """The inverse of `free_jet`. NaN where the correlations contradict each other."""
        found, first = np.empty(free.shape), 0
        for term in self.terms:
            size, (rows, columns) = len(term.names), np.array(_entries(term)).T
            own = slice(first, first := first + len(rows))
            correlations = np.tile(np.eye(size), (len(free), 1, 1))
            below = np.clip(np.tanh(free[:, own][:, size:] / 2), -_NEARLY_ONE, _NEARLY_ONE)
            correlations[:, rows[size:], columns[size:]] = below
            values, vectors = np.linalg.eigh(correlations)
            is_valid = values[:, :1] > _NEARLY_ONE - 1
            root = np.exp(free[:, own][:, :size, None]) * vectors * np.sqrt(np.abs(values))[:, None, :]
            found[:, own] = np.where(is_valid, _from_root(term, root), np.nan)
        return np.asarray(found)

    def partners(self, effect: int) -> range:
        """The effects of its term, itself included."""
        return range(self.effects)[self._term_of(effect).effects]

    def _term_of(self, effect: int) -> Term:
        return next(term for term in self.terms if effect < term.effects.stop)

    def vanished(self, coordinates: Floats, effect: int, partner: int, sign: float) -> Floats:
        """The same points with one reported effect next to nothing, and correlated with `partner` as `sign` says."""
        term = self._term_of(effect)
        root = term.scaling @ np.moveaxis(self.factor(coordinates)[term.effects, term.effects], -1, 0)
        row, other = effect - term.place, root[:, partner - term.place]
        # A little of a generic direction keeps the matrix invertible.
        direction = sign * other / np.linalg.norm(other, axis=1, keepdims=True) + _NEXT_TO_NOTHING * np.cos(
            np.arange(len(term.names))
        )
        root[:, row] = _NEXT_TO_NOTHING * np.linalg.norm(term.scaling[row]) * direction
        found = coordinates.copy()
        found[:, self.places(term)] = _from_root(term, root)
        return np.asarray(found)

    def mirrored(self, coordinates: Floats, gradient: Floats) -> Floats:
        """Λ reflected in an axis. The slopes of a standard deviation by Λ's first column lie along its own."""
        factor, found = self.factor(coordinates), coordinates.copy()
        slopes = np.zeros(factor.shape)
        slopes[*self.entries] = (gradient / self.slopes(coordinates)).T
        for term in self.terms:
            axis, columns = slopes[term.effects, term.place].T, factor[term.effects, term.effects].T
            own = np.flatnonzero(axis.any(axis=1))
            axis = axis[own, :, None] / np.linalg.norm(axis[own], axis=1)[:, None, None]
            root = (2 * axis * axis.mT - np.eye(len(term.names))) @ columns[own].mT
            found[np.ix_(own, self.places(term))] = _from_root(term, term.scaling @ root)
        return found

    def places(self, term: Term) -> Integers:
        return np.flatnonzero(np.isin(self.entries[0], self.partners(term.place)))


def _from_root(term: Term, root: Floats) -> Floats:
    """A term's coordinates, from any square root of its reported covariance at each point."""
    rows, columns = np.array(_entries(term)).T
    upper: Any = np.linalg.qr(np.linalg.solve(term.scaling, root).swapaxes(1, 2), mode="r")
    entries = (upper * np.sign(upper.diagonal(axis1=1, axis2=2))[:, :, None])[:, columns, rows]
    return np.asarray(np.where(rows == columns, np.log(np.abs(entries)), entries))


def _entries(term: Term) -> list[tuple[int, int]]:
    places = range(len(term.names))
    return [(each, each) for each in places] + [(row, column) for column, row in combinations(places, 2)]


@dataclass(frozen=True)
class MixedCoefficients(Coefficients):
    """The fixed coefficients, then the covariance's. `matrix` holds the identity for the latter."""

    covariance: Covariance

    @staticmethod
    def of(fixed: Coefficients, covariance: Covariance) -> "MixedCoefficients":
        first, size = len(fixed), len(fixed) + len(covariance)
        matrix = np.eye(size)[None]
        matrix[:, :first, :first] = fixed.matrix
        ranges = [
            (slice(n, n + 1), _SD if is_sd else _CORRELATION) for n, is_sd in enumerate(covariance.is_diagonal, first)
        ]
        aliased = np.pad(fixed.aliased, ((0, 0), (0, len(covariance))))
        return MixedCoefficients(fixed.names + covariance.names, fixed.ranges + ranges, matrix, aliased, covariance)

    @property
    def fixed(self) -> int:
        """How many come before the covariance's."""
        return len(self) - len(self.covariance)

    @cached_property
    def folds(self) -> CholeskyFactor:
        on_diagonal = self.fixed + np.flatnonzero(self.covariance.is_diagonal)
        return CholeskyFactor(np.append(np.full(self.fixed, -1), on_diagonal[self.covariance.entries[1]]))

    @cached_property
    def correlated(self) -> list[Integers]:
        return [self.fixed + self.covariance.places(term) for term in self.covariance.terms if len(term.names) > 1]

    def mirrored(self, theta: Floats, gradient: Floats) -> Floats:
        own, found = slice(self.fixed, len(self)), theta.copy()
        found[:, own] = self.covariance.mirrored(theta[:, own], gradient[:, own])
        return found

    def vanished(self, theta: Floats, effect: int) -> list[Floats]:
        """See `Model.vanished`. Any further coordinates stay as they are."""
        before, own, after = np.split(theta, [self.fixed, len(self)], axis=1)
        ways = [(effect, 1.0), *product(self.covariance.partners(effect), (1.0, -1.0))]
        return [np.hstack([before, self.covariance.vanished(own, effect, *way), after]) for way in ways]

    def free(self, theta: Floats, members: Integers) -> Floats:
        free = theta @ self.matrix[0].T
        for place in range(self.fixed, len(self)):
            free[:, place] = self._jet(place, theta, False).value
        return np.asarray(free)

    def jacobian(self, theta: Floats, members: Integers) -> Floats:
        jacobian = np.tile(self.matrix, (len(theta), 1, 1))
        for place in range(self.fixed, len(self)):
            for number, slope in self._jet(place, theta, True).first.items():
                jacobian[:, place, self.fixed + number] = slope
        return jacobian

    def _jet(self, place: int, theta: Floats, derivatives: bool) -> Jet:
        return self.covariance.free_jet(place - self.fixed, theta[:, self.fixed :], derivatives)

    def coordinates(self, free: Floats, member: int = 0) -> Floats:
        theta = super().coordinates(free, member)
        theta[:, self.fixed :] = self.covariance.coordinates(free[:, self.fixed :])
        return theta

    def target(self, members: Integers, places: Integers) -> Target:
        first = self.fixed

        def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
            own = places[which]
            gradient = self.matrix[0, own] * (own < first)[:, None]
            found = Evaluation(np.vecdot(theta, gradient), gradient, np.zeros((*theta.shape, theta.shape[1])))
            for place in np.unique(own[own >= first]):
                asked = np.flatnonzero(own == place)
                jet = self._jet(place, theta[asked], order > 0)
                found.value[asked] = jet.value
                for i, slope in jet.first.items():
                    found.gradient[asked, first + i] = slope
                for (i, j), bend in jet.second.items():
                    found.hessian[asked, first + i, first + j] = found.hessian[asked, first + j, first + i] = bend
            return found

        return target
