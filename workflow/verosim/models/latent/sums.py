"""Likelihoods whose rows are linked by sums, as a site's visits are, or the rows at risk at an event.

    log L = Σ_rows own(η) + Σ_units outer(S), where each of a unit's sums S adds up a part φ(η) of its rows.

The second derivatives are each row's own, as for independent rows, and those that run between rows through the sums.
The latter are never formed, only applied to moves of the predictors. They link the effects within a *block* of rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from verosim.arrays import Floats, Integers
from verosim.models.mixed.expansion import Bends, bend_of
from verosim.numerics.jet import Jet, Pair

Moves = dict[int, Floats]
"""By predictor: a change in each row, or a column of them for each of several directions."""
_STEP = 1e-3
"""Of a sum, in its standard deviations. The error of a third derivative is its square."""


class Summed(ABC):
    """The likelihood of one data set. Rows and units lie along the first axis."""

    @abstractmethod
    def of_rows(self, linear: list[Floats]) -> list[Jet]:
        """Each row's own term, then its part of each sum."""

    @abstractmethod
    def totals(self, values: Floats) -> Floats:
        """For each unit, the sum of its rows' values."""

    @abstractmethod
    def shared(self, values: Floats) -> Floats:
        """The transpose: for each row, the sum of its units' values."""

    @abstractmethod
    def of_units(self, sums: list[Floats]) -> Jet: ...


@dataclass(frozen=True, eq=False)
class SummedTerms:
    """In the place of `RowTerms`. Only the sum of the rows' values means anything."""

    members: list[Summed]
    width: int

    def __call__(self, linear: list[Floats], member: int, barrier: float = 0.0) -> Jet:
        between = Linked(self.members[member], linear)
        rows = between.combined(between.rows)
        between.update(rows.second)
        return Jet(rows.value + between.units.value.sum() / self.width, rows.first, between)


class Linked(dict[Pair, Floats]):
    """Each row's own second derivatives, with the means to apply those between rows."""

    def __init__(self, summed: Summed, linear: list[Floats]) -> None:
        self.summed, self.rows = summed, summed.of_rows(linear)
        self._parts, self._zeros = self.rows[1:], np.zeros(len(linear[0]))
        self._sums = [summed.totals(each.value + self._zeros) for each in self._parts]
        self.units = summed.of_units(self._sums)
        self._slopes = {0: 1.0} | {number + 1: summed.shared(each) for number, each in self.units.first.items()}

    def held(self, linear: list[Floats]) -> Jet:
        """The rows' terms at other predictors, were `outer` linear in the sums."""
        return self.combined(self.summed.of_rows(linear))

    def combined(self, rows: list[Jet]) -> Jet:
        return Jet(rows[0].value, self._slopes).compose(rows).map(lambda each: each + self._zeros)

    def _changes(self, moves: Moves) -> dict[int, Floats]:
        """Of each sum that the moves bear on."""
        shares = {
            number: [_scaled(slope, moves[each]) for each, slope in part.first.items() if each in moves]
            for number, part in enumerate(self._parts)
        }
        return {number: self.summed.totals(sum(own[1:], own[0])) for number, own in shares.items() if own}

    def _pulls(self, number: int, changes: dict[int, Floats]) -> Any:
        """How each unit's slope by one sum follows those changes."""
        return sum(_scaled(bend_of(self.units.second, number, other), each) for other, each in changes.items())

    def between(self, moves: Moves) -> Moves:
        """The change in each row's slopes that comes through the sums."""
        found, changes = dict[int, Any](), self._changes(moves)
        for number, part in enumerate(self._parts if changes else ()):
            pulls = self.summed.shared(self._pulls(number, changes))
            for predictor, slope in part.first.items():
                found[predictor] = found.get(predictor, 0) + _scaled(slope, pulls)
        return found

    def trace_slopes(self, roots: Moves, covariances: dict[Pair, Floats]) -> Moves:
        """What the sums add to the slopes of tr(C ∇² log L) at a fixed C, the covariance of all the rows' predictors.

        Within each block C is the `roots` times their transpose, and within each row it is `covariances`.
        """
        changes, found = self._changes(roots), dict[int, Any]()
        mean_changes = {
            number: self.summed.totals(
                np.sum([(2 - (i == j)) * part.second.get((i, j), 0) * c for (i, j), c in covariances.items()], axis=0)
            )
            for number, part in enumerate(self._parts)
        }
        third = self._third(changes)
        for number, part in enumerate(self._parts):
            outer = self.summed.shared(third[number] + self._pulls(number, mean_changes))
            pulls = self.summed.shared(self._pulls(number, changes)) if part.second else None
            inner = {} if pulls is None else {other: np.vecdot(pulls, each) for other, each in roots.items()}
            for predictor, slope in part.first.items():
                bent = sum(bend_of(part.second, predictor, other) * each for other, each in inner.items())
                found[predictor] = found.get(predictor, 0) + slope * outer + 2 * bent
        return found

    def _third(self, changes: dict[int, Floats]) -> list[Floats]:
        """By sum: the slope of the trace of the units' second derivatives times the sums' covariance."""
        found = [np.zeros(each.shape) for each in self._sums]
        for moved, change in changes.items():
            covariances = {other: np.vecdot(change, each) for other, each in changes.items()}
            step = _STEP * np.sqrt(covariances[moved])
            up, down = (
                self.summed.of_units([each + sign * step * (n == moved) for n, each in enumerate(self._sums)]).second
                for sign in (1, -1)
            )
            for number, total in enumerate(found):
                rise = sum((bend_of(up, number, n) - bend_of(down, number, n)) * c for n, c in covariances.items())
                total += np.divide(rise, 2 * step, out=np.zeros(step.shape), where=step > 0)
        return found


def between_rows(bends: Bends, moves: Moves) -> Moves:
    """What those moves add to each row's slopes by way of other rows, if it is linked to any."""
    return bends.between(moves) if isinstance(bends, Linked) else {}


def _scaled(factors: Any, values: Floats) -> Floats:
    return np.asarray((factors * values.T).T)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The sparse effects that bear on each block of rows, numbered from 0 within it. All blocks are handled at once."""

    effects: Integers
    """By block and number: -1 where a block has fewer."""
    matrices: dict[int, sparse.csr_array]
    """Z, by predictor, with a column for each of those."""
    slots: Integers = field(default_factory=lambda: np.empty(0, np.intp))
    """Of its `entries`, in the pattern of the effects' precision."""

    @staticmethod
    def of(blocks: Integers, matrices: dict[int, sparse.csr_array]) -> "Blocks":
        size = next(iter(matrices.values())).shape[1]
        codes = {key: np.repeat(blocks, np.diff(each.indptr)) * size + each.indices for key, each in matrices.items()}
        distinct = np.unique(np.concatenate(list(codes.values())))
        owners = distinct // size
        numbers = np.arange(len(distinct)) - np.searchsorted(owners, owners)
        effects = np.full((blocks.max() + 1, numbers.max() + 1), -1)
        effects[owners, numbers], places = distinct % size, owners * effects.shape[1] + numbers
        shape = len(blocks), effects.size
        own = {
            key: sparse.csr_array((each.data, places[np.searchsorted(distinct, codes[key])], each.indptr), shape)
            for key, each in matrices.items()
        }
        return Blocks(effects, own)

    def at_rows(self, source: Integers | slice) -> "Blocks":
        return replace(self, matrices={key: each[source] for key, each in self.matrices.items()})

    @cached_property
    def _pairs(self) -> tuple[Integers, ...]:
        return np.nonzero((self.effects >= 0)[:, :, None] & np.tri(self.effects.shape[1], dtype=bool))

    @property
    def entries(self) -> Integers:
        """The pairs of effects that share a block, once for each block."""
        block, one, other = self._pairs
        return np.stack([self.effects[block, one], self.effects[block, other]])

    def _identities(self) -> Floats:
        return np.tile(np.eye(self.effects.shape[1]), (len(self.effects), 1, 1))

    def _moves(self, squares: Floats) -> Moves:
        return {key: each @ squares.reshape(self.effects.size, -1) for key, each in self.matrices.items()}

    @cached_property
    def _unit_moves(self) -> Moves:
        return self._moves(self._identities())

    def curvatures(self, bends: Linked) -> Floats:
        """What comes through the sums, at those entries."""
        slopes = bends.between(self._unit_moves)
        total = sum(each.T @ slopes[key] for key, each in self.matrices.items())
        return np.asarray(np.reshape(total, (*self.effects.shape, -1))[self._pairs])

    def roots(self, inverse: Floats) -> Moves:
        """From the effects' covariances in the pattern's slots, to a root of the rows' within each block."""
        squares = self._identities()
        squares[self._pairs] = inverse[self.slots]
        return self._moves(np.linalg.cholesky(squares))
