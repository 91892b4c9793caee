"""A large field, by Vecchia's approximation (Journal of the Royal Statistical Society B 50, 1988).

The places are taken from coarse to fine, which is far more accurate than a sweep (Guinness, Technometrics 60, 2018),
and each effect depends only on its nearest earlier neighbours. That is a normal distribution in its own right. If K is
the correlation of a place and its neighbours, and x is the first column of K⁻¹, the place adds x x' / x[0] to the
inverse.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse, spatial

from verosim.arrays import Floats, Integers
from verosim.models.latent.correlations import Field, Inverse, Kriging, at_last_range
from verosim.numerics.ranks import lexical_order

_NEIGHBOURS, _FEWER_NEIGHBOURS, _MANY_PLACES = 30, 16, 20_000
"""Past so many places, the larger number takes too long, and its factors would come to fill 4 GB."""
_KRIGING_NEIGHBOURS = 50
_CHUNK = 500
"""Places at a time, whose small matrices then stay in the processor's cache."""
_RESOLUTION = 2**30
"""Steps across the map. Rounded to them, the ties of a grid fall alike in any units."""
_GROWTH = 1.25
"""Of the places among which neighbours are sought. Most of a place's nearest are then earlier ones."""


class NeighbourField(Field):
    def __init__(self, points: Floats, smoothness: float, neighbours: int = 0) -> None:
        super().__init__(points, smoothness)
        self.places = points
        self.neighbours = neighbours or (_NEIGHBOURS if len(points) <= _MANY_PLACES else _FEWER_NEIGHBOURS)

    @cached_property
    def _sets(self) -> Integers:
        """For each place: itself, then its neighbours. One that has too few is filled up with itself."""
        steps = np.round((self.points - self.points.min(axis=0)) / np.ptp(self.points, axis=0).max() * _RESOLUTION)
        order = _coarse_to_fine(steps)
        return np.asarray(order[_with_earlier_neighbours(steps[order], self.neighbours)])

    @cached_property
    def _numbering(self) -> sparse.csr_array:
        """The inverse's entries, with the number of each for its value on both sides of the diagonal."""
        starts = np.arange(0, self._sets.size + 1, self._sets.shape[1])
        members = sparse.csr_array((np.ones(self._sets.size, bool), self._sets.ravel(), starts))
        lower = sparse.tril(members.T @ members, format="csr")
        lower.data = np.arange(1, lower.nnz + 1, dtype=np.int32)
        return sparse.csr_array(lower.maximum(lower.T)).sorted_indices()

    @cached_property
    def entries(self) -> Integers:
        return np.stack(sparse.tril(self._numbering).coords).astype(np.intp)

    @cached_property
    def _cells(self) -> list[Integers]:
        """By chunk, place, and two of its set: their entry. A filling is linked by one further entry, which is 0."""
        found = []
        for sets in np.split(self._sets, range(_CHUNK, len(self._sets), _CHUNK)):
            one, other = np.broadcast_arrays(sets[:, :, None], sets[:, None])
            cells = self._numbering[one.ravel(), other.ravel()].reshape(one.shape) - 1
            is_filling = (sets == sets[:, :1]) & (np.arange(sets.shape[1]) > 0)
            cells[(is_filling[:, :, None] | is_filling[:, None]) & ~np.eye(sets.shape[1], dtype=bool)] = -1
            found.append(cells)
        return found

    @cached_property
    def _distances(self) -> Floats:
        return np.asarray(np.linalg.norm(np.subtract(*self.points[self.entries]), axis=1))

    def _matrices(self, log_range: float) -> Iterator[Floats]:
        correlations = np.append(
            np.where(np.equal(*self.entries), 1, self._correlations(self._distances, log_range)), 0
        )
        return (correlations.take(cells) for cells in self._cells)

    @at_last_range
    def _columns(self, log_range: float) -> list[Floats]:
        first = np.eye(self.neighbours + 1)[0]
        return [np.linalg.solve(each, first) for each in self._matrices(log_range)]

    def _summed(self, products: Iterator[Floats]) -> Floats:
        """At the entries, from each place's symmetric matrix."""
        found = np.zeros(self.entries.shape[1] + 1)
        for cells, product in zip(self._cells, products, strict=True):
            np.add.at(found, cells.ravel(), product.ravel())
        return np.asarray(found[:-1] / np.where(np.equal(*self.entries), 1, 2))

    @at_last_range
    def inverse(self, log_range: float) -> Inverse:
        columns = self._columns(log_range)
        if not all((x[:, 0] > 0).all() for x in columns):
            raise np.linalg.LinAlgError
        values = self._summed(x[:, :, None] * (x / x[:, :1])[:, None] for x in columns)
        return Inverse(values, float(sum(np.log(x[:, 0]).sum() for x in columns)))

    @at_last_range
    def slopes(self, log_range: float) -> Inverse:
        changes, columns = np.append(self._changes(self._distances, log_range), 0), self._columns(log_range)
        shares = [  # The slope of x, as a share of x[0].
            -np.linalg.solve(matrices, changes.take(cells) @ x[:, :, None])[:, :, 0] / x[:, :1]
            for matrices, cells, x in zip(self._matrices(log_range), self._cells, columns, strict=True)
        ]
        # Both sides of the diagonal are summed into one entry, so a product need not be added to its transpose.
        values = self._summed(
            x[:, :, None] * (2 * share - x * (share[:, :1] / x[:, :1]))[:, None]
            for x, share in zip(columns, shares, strict=True)
        )
        return Inverse(values, float(sum(each[:, 0].sum() for each in shares)))

    @cached_property
    def _tree(self) -> spatial.KDTree:
        return spatial.KDTree(self.points)

    def kriging(self, log_range: float, points: Floats) -> Kriging:
        """From the nearest of all places."""
        count = min(_KRIGING_NEIGHBOURS, len(self.points))
        distances, nearest = self._tree.query(points, count)
        correlations, weights = self._correlations(distances, log_range), np.empty(distances.shape)
        for point, own in enumerate(self.points[nearest]):
            matrix = self._correlations(spatial.distance.cdist(own, own), log_range)
            np.fill_diagonal(matrix, 1)
            weights[point] = np.linalg.solve(matrix, correlations[point])
        parts = weights.ravel(), nearest.ravel(), np.arange(0, nearest.size + 1, count)
        variances = np.maximum(1 - np.vecdot(weights, correlations), 0)
        return Kriging(sparse.csr_array(parts, (len(points), len(self.points))), variances)


def _coarse_to_fine(steps: Floats) -> Integers:
    """Ever finer grids are laid over the map. Each cell without an earlier place gives the one nearest its centre."""
    levels, side, level = np.full(len(steps), np.inf), 2.0 * _RESOLUTION, 0
    while (is_left := np.isinf(levels)).any() and side >= 1:
        cells, within = np.divmod(steps, side)
        order = lexical_order([*cells.T, is_left, ((within - side / 2) ** 2).sum(axis=1)], len(steps))
        first = order[np.append(True, np.diff(cells[order], axis=0).any(axis=1))]
        levels[first[is_left[first]]] = level
        side, level = side / np.sqrt(2), level + 1
    return np.lexsort([np.random.default_rng(0).random(len(steps)), levels])


def _with_earlier_neighbours(points: Floats, count: int) -> Integers:
    found, first = np.repeat(np.arange(len(points))[:, None], count + 1, axis=1), 0
    while first < len(points):
        last = min(max(int(_GROWTH * first), 3 * count), len(points))
        own = found[first:last, :1]
        nearest = spatial.KDTree(points[:last]).query(points[first:last], min(3 * count, last))[1]
        nearest = np.take_along_axis(nearest, np.argsort(nearest >= own, axis=1, kind="stable")[:, :count], axis=1)
        found[first:last, 1 : 1 + nearest.shape[1]], first = np.minimum(nearest, own), last
    return found
