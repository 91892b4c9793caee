"""The design of the effects that bear on every row: the smooths' wiggles, and coordinates that are integrated out.

A spline is a cubic between its knots, so four powers stand for all of a row's columns. With many rows, sums are taken
of the powers' products within each pair of cells, and only then turned into those of the columns. It is like the
discrete method of mgcv's `bam`, but exact, as no covariate is rounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics.sums import weighted_squares

_SPARSE_COST, _CALL_COST = 8, 2e6
"""In multiplications of a dense product: one of a sparse product, and the overhead of a pair of parts."""
_ROUNDING = 1e-13
"""Weights that differ by a smaller share are the same ones, worked out in another order."""


class Pieces(NamedTuple):
    """Columns that are polynomials within each cell of rows."""

    cells: Integers
    powers: Floats
    """By row and power."""
    coefficients: Floats
    """By cell and power together, and by column."""

    @property
    def cell_count(self) -> int:
        return len(self.coefficients) // int(self.powers.shape[1])

    def by_cell(self, cells: Integers | int = 0, count: int = 1) -> sparse.csr_array:
        """The powers, in separate columns for each own cell within each of `count` other `cells`."""
        width, size = self.powers.shape[1], len(self.coefficients)
        starts = np.arange(0, self.powers.size + 1, width, dtype=np.int32)
        places = np.repeat((cells * size + self.cells * width).astype(np.int32) - starts[:-1], width)
        places += np.arange(len(places), dtype=np.int32)
        return sparse.csr_array((self.powers.ravel(), places, starts), (len(self.cells), count * size))

    def columns(self, kept: Flags | slice) -> "Pieces":
        return self._replace(coefficients=self.coefficients[:, kept])

    @property
    def matrix(self) -> Floats:
        return np.asarray((self.powers if self.cell_count == 1 else self.by_cell()) @ self.coefficients)


class _Pair:
    """Two parts: where their powers lie among all, and the second's within the cells of the first."""

    def __init__(self, one: Pieces, other: Pieces, first: int, second: int) -> None:
        self.at = slice(first, first + len(one.coefficients)), slice(second, second + len(other.coefficients))
        self.within = other.by_cell(one.cells, one.cell_count)
        self.moments: Floats | None = None
        """Their products' sums, at the border's last weights."""


@dataclass(frozen=True, eq=False)
class Border:
    """One predictor's columns, part after part, and the effects that they multiply."""

    parts: list[Pieces]
    places: Integers
    _pairs: list[list[_Pair]] = field(default_factory=list)
    """Of each part, with itself and those before it. A wider border shares these and the weights."""
    _weights: list[Floats] = field(default_factory=list)

    def widened(self, matrix: Floats, places: Integers) -> "Border":
        part = Pieces(np.zeros(len(matrix), np.intp), np.ascontiguousarray(matrix), np.eye(len(places)))
        return replace(self, parts=[*self.parts, part], places=np.append(self.places, places))

    def at_rows(self, source: Integers) -> "Border":
        return Border([Pieces(cells[source], powers[source], own) for cells, powers, own in self.parts], self.places)

    @cached_property
    def matrix(self) -> Floats:
        return np.hstack([part.matrix for part in self.parts])

    @cached_property
    def is_piecewise(self) -> bool:
        """Whether the powers are the quicker way."""
        rows, size = len(self.parts[0].cells), sum(len(part.coefficients) for part in self.parts)
        width = len(self.places)
        products = _SPARSE_COST * rows * sum(part.powers.shape[1] for part in self.parts) ** 2
        return bool(products + size**2 * width + _CALL_COST * len(self.parts) ** 2 < rows * width**2)

    @cached_property
    def _coefficients(self) -> Floats:
        return np.asarray(linalg.block_diag(*(part.coefficients for part in self.parts)))

    @cached_property
    def _powers(self) -> sparse.csr_array:
        return sparse.hstack([part.by_cell() for part in self.parts], format="csr")

    def _paired(self) -> Iterator[tuple[Pieces, list[_Pair]]]:
        firsts = list(accumulate((len(part.coefficients) for part in self.parts), initial=0))
        for number in range(len(self._pairs), len(self.parts)):
            one, first = self.parts[number], firsts[number]
            self._pairs.append([_Pair(one, self.parts[other], first, firsts[other]) for other in range(number + 1)])
        return zip(self.parts, self._pairs, strict=False)

    def times(self, effects: Floats) -> Floats:
        return np.asarray(self._powers @ (self._coefficients @ effects) if self.is_piecewise else self.matrix @ effects)

    def sums(self, weights: Floats) -> Floats:
        """Of each column, over the rows."""
        return np.asarray(weights @ self._powers @ self._coefficients if self.is_piecewise else weights @ self.matrix)

    def squares(self, weights: Floats) -> Floats:
        """matrix' diag(weights) matrix."""
        if not self.is_piecewise:
            return weighted_squares(self.matrix, weights)
        if not any((np.abs(weights - last) <= _ROUNDING * np.abs(last)).all() for last in self._weights):
            self._weights[:] = [weights]
            for pair in chain(*self._pairs):
                pair.moments = None
        moments = np.empty((len(self._coefficients),) * 2)
        for part, pairs in self._paired():
            if pairs[0].moments is None:
                weighted = np.einsum("rp,r->rp", part.powers, weights)
                for pair in pairs:
                    sums = (pair.within.T @ weighted).reshape(part.cell_count, -1, weighted.shape[1])
                    pair.moments = sums.mT.reshape(len(part.coefficients), -1)
            for pair in pairs:
                moments[pair.at] = moments.T[pair.at] = pair.moments
        return np.asarray(self._coefficients.T @ moments @ self._coefficients)

    def variances(self, spread: Floats) -> Floats:
        """Of what the effects add to each row, given a root of their covariance. By the powers."""
        roots, found = self._coefficients @ spread, np.zeros(len(self.parts[0].cells))
        for part, pairs in self._paired():
            width, products = part.powers.shape[1], np.zeros(part.powers.shape)
            for pair in pairs:
                own, others = pair.at
                covariances = roots[own] @ roots[others].T * (1 if own == others else 2)
                products += pair.within @ covariances.reshape(part.cell_count, width, -1).mT.reshape(-1, width)
            found += np.einsum("rp,rp->r", products, part.powers)
        return found
