"""Cholesky's factor of sparse positive definite matrices, with their inverses wherever they are not 0 themselves.

Unknowns that have few neighbours, and none among each other, are eliminated together in a round (multiple minimum
degree: Liu, ACM Transactions on Mathematical Software 11, 1985), by a few operations on whole arrays. What is left, the
core, goes to LAPACK: as one dense block, as a tree of them where it lies on a map (the multifrontal method: Liu, SIAM
Review 34, 1992), or as a tridiagonal matrix. The inverse runs back through all of them by Takahashi's recursion
(Erisman and Tinney, Communications of the ACM 18, 1975).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics.dissection import Front, fronts

_SMALL_CORE = 80
"""A dense factor of this size takes less time than one more round."""
_SPARSE_SHARE = 1 / 12
"""An unknown with a larger share of the others as neighbours is cheaper to leave in the core."""
_MOST_PAIRS = 40_000_000
"""Of neighbours, in all rounds. Each takes three indices."""
_SELECTION_PASSES = 3
_PANEL = 64
_LEAST_ROUND = 0.1
"""Of the unknowns that are left. On a map, a smaller round takes longer than dense blocks would."""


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

    def pairs(self, values: Floats) -> sparse.csr_array:
        """By left and right link."""
        return sparse.csr_array((values, self.right, self._first_pairs), (len(self.owners),) * 2)

    @cached_property
    def _first_pairs(self) -> Integers:
        return np.searchsorted(self.left, np.arange(len(self.owners) + 1))

    @cached_property
    def _first_links(self) -> Integers:
        return np.searchsorted(self.owners, np.arange(len(self.unknowns) + 1))


class Pattern:
    """Where a symmetric matrix may differ from 0. Its values lie in one array of slots, which starts with the diagonal.

    `slots` has the slot of each of the given entries. They may repeat, and lie on either side of the diagonal.
    `places` are by unknown and axis, where some lie on a map, and NaN for those that do not.
    """

    def __init__(self, size: int, rows: Integers, columns: Integers, places: Floats | None = None) -> None:
        self.size, self.count = size, size
        self._links, self._link_slots = np.zeros((2, 0), np.int64)
        self.slots, is_apart = rows.astype(np.intp), rows != columns
        self.slots[is_apart] = self._join(rows[is_apart], columns[is_apart])
        self.rounds: list[_Round] = []
        is_left, pairs = np.ones(size, bool), 0
        is_band = size > 1 and bool((np.abs(rows - columns) <= 1).all())
        while not is_band and is_left.sum() > _SMALL_CORE:
            is_chosen = self._independent(is_left, _MOST_PAIRS - pairs)
            if is_chosen.sum() <= (0 if places is None else _LEAST_ROUND * is_left.sum()):
                break
            self.rounds.append(self._eliminate(is_chosen))
            is_left &= ~is_chosen
            pairs += len(self.rounds[-1].left)
        links, core = np.stack(np.divmod(self._links, max(size, 1))), np.flatnonzero(is_left)
        self.steps = links[0] if is_band else None
        """Of a tridiagonal matrix: the unknowns that are linked to the next, in the order of those links' slots."""
        self.fronts: list[Front] = []
        if len(core) and not is_band:
            self.fronts = fronts(core, links, self._link_slots, None if places is None else _filled(places, links))

    @cached_property
    def widest(self) -> int:
        """The side of the largest dense block."""
        return max((each.width for each in self.fronts), default=0)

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
        if degrees[is_left].min() > most:
            return np.zeros(self.size, bool)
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


def _filled(places: Floats, links: Integers) -> Floats:
    """An unknown without a place is put amid its neighbours."""
    is_placed = ~np.isnan(places[:, 0])
    one, other = np.hstack([ends[:, ~is_placed[ends[0]] & is_placed[ends[1]]] for ends in (links, links[::-1])])
    sums = np.nan_to_num(places)
    np.add.at(sums, one, places[other])
    return np.asarray(sums / np.maximum(np.bincount(one, minlength=len(places)), 1)[:, None])


class _Band:
    """L D L' of a tridiagonal matrix. The methods are those of `_Blocks`."""

    def __init__(self, size: int, steps: Integers, values: Floats) -> None:
        self.steps, links = steps, np.zeros(size - 1)
        links[steps] = values[size:]
        self.pivots, self.multipliers, has_failed = lapack.dpttrf(values[:size], links)
        if has_failed or not np.isfinite(self.pivots).all():
            raise np.linalg.LinAlgError
        self.log_determinant = float(np.log(self.pivots).sum())

    def solve(self, found: Floats) -> None:
        found[:] = lapack.dpttrs(self.pivots, self.multipliers, found)[0]

    def spread(self, found: Floats) -> None:
        found[:] = _run_back(self.multipliers, found / np.sqrt(self.pivots)[:, None])

    def invert(self, found: Floats) -> None:
        diagonal = _run_back(-(self.multipliers**2), 1 / self.pivots[:, None])[:, 0]
        found[:] = np.append(diagonal, (-self.multipliers * diagonal[1:])[self.steps])


def _run_back(multipliers: Floats, right: Floats) -> Floats:
    """x[i] = right[i] - multipliers[i] x[i + 1]."""
    band = np.zeros((2, len(right)), order="F")
    band[0, 1:] = multipliers
    return np.asarray(lapack.dtbtrs(band, right, diag="U")[0])


class _Blocks:
    """L L' by fronts. Of every symmetric block, only the lower triangle is kept. The methods work in place."""

    def __init__(self, fronts: list[Front], values: Floats) -> None:
        self.blocks: list[tuple[Front, Floats, Floats]] = []
        """With the factor's rows of its own unknowns, and of its border."""
        updates: list[Floats] = []
        for front in fronts:
            count, cells = len(front.own), np.zeros(front.width**2)
            cells[front.cells] = values[front.slots]
            for at in front.children[::-1]:
                update = updates.pop()
                for columns, lower in _panels(at, front.width):
                    np.add.at(cells, lower, update.T[columns, columns.start :].ravel())
            square = cells.reshape(front.width, -1).T
            root = cholesky(np.asfortranarray(square[:count, :count]))
            below, update = np.zeros((0, count)), np.zeros((0, 0))
            if len(front.border):
                below = blas.dtrsm(1, root, square[count:, :count], side=1, lower=1, trans_a=1)
                update = blas.dsyrk(-1, below, 1, square[count:, count:], lower=1)
            self.blocks.append((front, root, below))
            updates.append(update)
        self.log_determinant = sum(log_determinant(root) for _, root, _ in self.blocks)

    def solve(self, found: Floats) -> None:
        for front, root, below in self.blocks:
            found[front.own] = own = lapack.dtrtrs(root, found[front.own], lower=1)[0]
            found[front.border] -= below @ own
        self.spread(found)

    def spread(self, found: Floats) -> None:
        """Solves with L', which gives standard normals the inverse as their covariance."""
        for front, root, below in self.blocks[::-1]:
            right = found[front.own] - below.T @ found[front.border]
            found[front.own] = lapack.dtrtrs(root, right, lower=1, trans=1)[0]

    def invert(self, found: Floats) -> None:
        parents: list[tuple[Floats, Integers]] = []
        for front, root, below in self.blocks[::-1]:
            count, square = len(front.own), lapack.dpotri(root, lower=1)[0]
            parent, at = parents.pop() if parents else (square, front.border)
            if len(at):
                own, square = square, np.zeros((front.width,) * 2, order="F")
                for columns, lower in _panels(at, len(parent)):
                    panel = square[count:, count:].T[columns, columns.start :]
                    panel[:] = parent.ravel("F").take(lower).reshape(panel.shape)
                multipliers = blas.dtrsm(1, root, below, side=1, lower=1)
                square[count:, :count] = between = blas.dsymm(-1, square[count:, count:], multipliers, lower=1)
                square[:count, :count] = own - multipliers.T @ between
            found[front.slots] = square.ravel("F")[front.cells]
            parents += [(square, each) for each in front.children]


def _panels(at: Integers, width: int) -> Iterator[tuple[slice, Integers]]:
    """The columns of a block that lies `at` these places of a square, some at a time: with their cells there, from the
    diagonal down."""
    for first in range(0, len(at), _PANEL):
        columns = slice(first, first + _PANEL)
        yield columns, np.add.outer(at[columns] * width, at[first:]).ravel()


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
        steps = pattern.steps
        self._core = _Blocks(pattern.fronts, values) if steps is None else _Band(pattern.size, steps, values)
        self.log_determinant = self._core.log_determinant + sum(float(np.log(each).sum()) for each in self._pivots)

    @cached_property
    def _transposes(self) -> list[sparse.csc_array]:
        return [each.T for each in self._multipliers]

    def solve(self, right: Floats) -> Floats:
        """For a vector, or for each column of a matrix."""
        found = right.copy()
        for each, transpose, pivots in zip(self.pattern.rounds, self._transposes, self._pivots, strict=True):
            own = found[each.unknowns]
            found -= transpose @ own
            found[each.unknowns] = (own.T / pivots).T
        self._core.solve(found)
        return self._substitute_back(found)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """So many columns from the normal distribution of which the matrix is the precision."""
        found = rng.standard_normal((self.pattern.size, count))
        for each, pivots in zip(self.pattern.rounds, self._pivots, strict=True):
            found[each.unknowns] /= np.sqrt(pivots)[:, None]
        self._core.spread(found)
        return self._substitute_back(found)

    def _substitute_back(self, found: Floats) -> Floats:
        for each, multipliers in zip(self.pattern.rounds[::-1], self._multipliers[::-1], strict=True):
            found[each.unknowns] -= multipliers @ found
        return found

    @cached_property
    def inverse(self) -> Floats:
        """Its values in the pattern's slots."""
        pattern, found = self.pattern, np.empty(self.pattern.count)
        self._core.invert(found)
        for each, matrix, pivots in zip(pattern.rounds[::-1], self._multipliers[::-1], self._pivots[::-1], strict=True):
            multipliers, between = matrix.data, each.pairs(found.take(each.pair_slots))
            links = multipliers * found[each.neighbours] + between @ multipliers + multipliers @ between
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
