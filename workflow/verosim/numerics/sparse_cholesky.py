"""Cholesky's factor of sparse positive definite matrices, with their inverses wherever they are not 0 themselves.

Unknowns that have few neighbours, and none among each other, are eliminated together in a round (multiple minimum
degree: Liu, ACM Transactions on Mathematical Software 11, 1985). A chain of n takes about 2 log n rounds, each a few
operations on whole arrays. What is left, the core, is dense. The inverse runs back through the rounds by Takahashi's
recursion (Erisman and Tinney, Communications of the ACM 18, 1975).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from verosim.arrays import Flags, Floats, Integers

_SMALL_CORE = 80
"""A dense factor of this size takes less time than one more round."""
_SPARSE_SHARE = 1 / 12
"""An unknown with a larger share of the others as neighbours is cheaper to leave in the core."""
_MOST_PAIRS = 40_000_000
"""Of neighbours, in all rounds. Each takes three indices."""
_SELECTION_PASSES = 3


@dataclass(frozen=True)
class _Round:
    """A link joins an eliminated unknown, its owner, to a neighbour. Those of one owner stand together."""

    unknowns: Integers
    owners: Integers
    """Of each link, as a place among `unknowns`."""
    neighbours: Integers
    slots: Integers
    left: Integers
    right: Integers
    """The two links of each pair that has one owner."""
    pair_slots: Integers

    def matrix(self, values: Floats, size: int) -> sparse.csr_array:
        return sparse.csr_array((values, self.neighbours, self._first_links), (len(self.unknowns), size))

    @cached_property
    def _first_links(self) -> Integers:
        return np.searchsorted(self.owners, np.arange(len(self.unknowns) + 1))


class Pattern:
    """Where a symmetric matrix may differ from 0. Its values lie in one array of slots, which starts with the diagonal.

    `slots` has the slot of each of the given entries. They may repeat, and lie on either side of the diagonal.
    """

    def __init__(self, size: int, rows: Integers, columns: Integers) -> None:
        self.size, self.count = size, size
        self._links, self._link_slots = np.zeros((2, 0), np.int64)
        self.slots, is_apart = rows.astype(np.intp), rows != columns
        self.slots[is_apart] = self._join(rows[is_apart], columns[is_apart])
        self.rounds: list[_Round] = []
        is_left, pairs = np.ones(size, bool), 0
        while is_left.sum() > _SMALL_CORE and (is_chosen := self._independent(is_left, _MOST_PAIRS - pairs)).any():
            self.rounds.append(self._eliminate(is_chosen))
            is_left &= ~is_chosen
            pairs += len(self.rounds[-1].left)
        self.core = np.flatnonzero(is_left)
        first, second = (np.cumsum(is_left) - 1)[np.stack(np.divmod(self._links, max(size, 1)))]
        self.core_slots = np.append(self.core, self._link_slots)
        self.core_places = np.append(np.arange(len(self.core)) * (len(self.core) + 1), first * len(self.core) + second)
        """In the upper triangle of a square that lies row by row, which is the lower one to LAPACK."""

    def _join(self, one: Integers, other: Integers) -> Integers:
        """The slots of the links between these unknowns. Those that are new get the next ones."""
        codes = np.minimum(one, other).astype(np.int64) * self.size + np.maximum(one, other)
        links, places = np.unique(np.append(self._links, codes), return_inverse=True)
        slots, known = np.full(len(links), -1), len(self._links)
        slots[places[:known]] = self._link_slots
        slots[slots < 0] = self.count + np.arange(len(links) - known)
        self._links, self._link_slots, self.count = links, slots, self.count + len(links) - known
        return slots[places[known:]]

    def _independent(self, is_left: Flags, most_pairs: int) -> Flags:
        """Unknowns of low degree, no two of which are neighbours (Luby, SIAM Journal on Computing 15, 1986)."""
        one, other = np.divmod(self._links, self.size)
        degrees = np.bincount(one, minlength=self.size) + np.bincount(other, minlength=self.size)
        most = min(2 * np.median(degrees[is_left]), _SPARSE_SHARE * is_left.sum())
        # Ties are broken in a fixed scattered order: by position, a chain would lose one unknown in each pass.
        ranks = degrees + np.random.default_rng(0).random(self.size)
        is_open, is_chosen = is_left & (degrees <= most), np.zeros(self.size, bool)
        for _ in range(_SELECTION_PASSES):
            is_best, is_contest = is_open.copy(), is_open[one] & is_open[other]
            is_best[np.where(ranks[one] > ranks[other], one, other)[is_contest]] = False
            is_chosen |= is_best
            is_open &= ~is_best
            is_open[one[is_best[other]]] = is_open[other[is_best[one]]] = False
        return is_chosen & bool((degrees[is_chosen] ** 2).sum() / 2 <= most_pairs)

    def _eliminate(self, is_chosen: Flags) -> _Round:
        one, other = np.divmod(self._links, self.size)
        is_cut = is_chosen[one] | is_chosen[other]
        owners = np.where(is_chosen[one], one, other)[is_cut]
        order = np.argsort(owners, kind="stable")
        owners, slots = owners[order], self._link_slots[is_cut][order]
        neighbours = (one + other)[is_cut][order] - owners
        self._links, self._link_slots = self._links[~is_cut], self._link_slots[~is_cut]
        links = np.arange(len(owners))
        later = np.searchsorted(owners, owners, side="right") - links - 1
        left = np.repeat(links, later)
        right = left + 1 + np.arange(len(left)) - np.repeat(np.cumsum(later) - later, later)
        pair_slots = self._join(neighbours[left], neighbours[right])
        places = (np.cumsum(is_chosen) - 1)[owners]
        return _Round(np.flatnonzero(is_chosen), places, neighbours, slots, left, right, pair_slots)


class Factor:
    """Of the matrix with these values in the pattern's slots. Raises LinAlgError unless it is positive definite."""

    def __init__(self, pattern: Pattern, values: Floats) -> None:
        self.pattern, values = pattern, values.copy()
        self._pivots: list[Floats] = []
        self._multipliers: list[sparse.csr_array] = []
        for each in pattern.rounds:
            pivots, links = values[each.unknowns], values[each.slots]
            if not (pivots > 0).all():
                raise np.linalg.LinAlgError
            multipliers = links / pivots[each.owners]
            np.subtract.at(values, each.neighbours, multipliers * links)
            np.subtract.at(values, each.pair_slots, multipliers[each.left] * links[each.right])
            self._pivots.append(pivots)
            self._multipliers.append(each.matrix(multipliers, pattern.size))
        core = np.zeros((len(pattern.core),) * 2)
        core.ravel()[pattern.core_places] = values[pattern.core_slots]
        self._root = cholesky(core.T)
        self.log_determinant = log_determinant(self._root) + sum(float(np.log(each).sum()) for each in self._pivots)

    @cached_property
    def _transposes(self) -> list[sparse.csc_array]:
        return [each.T for each in self._multipliers]

    def solve(self, right: Floats) -> Floats:
        """For a vector, or for each column of a matrix."""
        found, core = right.copy(), self.pattern.core
        for each, transpose, pivots in zip(self.pattern.rounds, self._transposes, self._pivots, strict=True):
            own = found[each.unknowns]
            found -= transpose @ own
            found[each.unknowns] = (own.T / pivots).T
        found[core] = solve(self._root, found[core])
        return self._substitute_back(found)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """So many columns from the normal distribution of which the matrix is the precision."""
        found, core = rng.standard_normal((self.pattern.size, count)), self.pattern.core
        for each, pivots in zip(self.pattern.rounds, self._pivots, strict=True):
            found[each.unknowns] /= np.sqrt(pivots)[:, None]
        found[core] = linalg.solve_triangular(self._root, found[core], trans="T", lower=True)
        return self._substitute_back(found)

    def _substitute_back(self, found: Floats) -> Floats:
        for each, multipliers in zip(self.pattern.rounds[::-1], self._multipliers[::-1], strict=True):
            found[each.unknowns] -= multipliers @ found
        return found

    @cached_property
    def inverse(self) -> Floats:
        """Its values in the pattern's slots."""
        pattern, found = self.pattern, np.empty(self.pattern.count)
        if len(pattern.core):
            found[pattern.core_slots] = lapack.dpotri(self._root, lower=True)[0].T.ravel()[pattern.core_places]
        for each, matrix, pivots in zip(pattern.rounds[::-1], self._multipliers[::-1], self._pivots[::-1], strict=True):
            multipliers, between = matrix.data, found[each.pair_slots]
            links = multipliers * found[each.neighbours]
            np.add.at(links, each.left, multipliers[each.right] * between)
            np.add.at(links, each.right, multipliers[each.left] * between)
            found[each.slots] = -links
            found[each.unknowns] = 1 / pivots + np.bincount(each.owners, multipliers * links, len(pivots))
        return found


def cholesky(matrix: Floats) -> Floats:
    """The lower factor of a dense matrix, which is overwritten. Raises LinAlgError unless it is positive definite."""
    root, has_failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if has_failed or not np.isfinite(root.diagonal()).all():
        raise np.linalg.LinAlgError
    return np.asarray(root)


def solve(root: Floats, right: Floats) -> Floats:
    """With the dense matrix of that lower factor."""
    return np.asarray(lapack.dpotrs(root, right, lower=True)[0]) if right.size else right


def log_determinant(root: Floats) -> float:
    return 2 * float(np.log(root.diagonal()).sum())


def square_root(wide: Floats) -> Floats:
    """A lower triangular root of `wide` times its transpose, which is never formed."""
    return np.asarray(np.linalg.qr(wide.T, mode="r")).T
