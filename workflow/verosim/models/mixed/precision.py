"""The negated Hessian H of the log-density of the standardised effects, given the data, at several points.

H = [[D, B], [B', C]], where D has a small block for each cluster of the main factor. Eliminating that factor first
leaves the Schur complement C - B'D⁻¹B, dense within each component and no larger than the other factors' effects
(as in Bates, Alday and Kokandakar's MixedModels.jl). Large factors that seldom meet get a sparse factor instead.
"""

from functools import cached_property

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.sparsity import Sparsity, flattened
from verosim.numerics.large_matrices import symmetric_inverse
from verosim.numerics.small_matrices import inverse_root, product, times, transposed
from verosim.numerics.sparse_cholesky import Factor

_JITTER = 1e-14
"""A share of the diagonal that keeps a complement which has lost all its digits from being exactly singular."""


class Precision:
    """`blocks` has each cell's share of H - I, by effect, effect, point and cell."""

    def __init__(self, sparsity: Sparsity, blocks: Floats) -> None:
        self.sparsity, width = sparsity, sparsity.width
        diagonal = sparsity.main(blocks[:width, :width]) + np.eye(width)[:, :, None, None]
        self.root, self.main_log_determinant = inverse_root(diagonal)
        """R with RR' = D⁻¹, and log |D|, for each point and main cluster."""
        self.main_inverse = product(self.root, transposed(self.root))
        self.rest_log_determinant = np.zeros((blocks.shape[2], sparsity.components))
        if sparsity.rest_size:
            self._factorise(blocks)

    @staticmethod
    def of(sparsity: Sparsity, blocks: Floats) -> "Precision":
        return (_SparsePrecision if sparsity.pattern else Precision)(sparsity, blocks)

    def _factorise(self, blocks: Floats) -> None:
        sparsity, width, points, size = self.sparsity, self.sparsity.width, blocks.shape[2], self.sparsity.rest_size
        links = sparsity.links(flattened(transposed(blocks[:width, width:]), 1)).reshape(width, points, -1, size)
        grouped = (width, points, sparsity.components, sparsity.main_size, size)
        self._regression = times(self.main_inverse[..., None], links).reshape(grouped)
        """D⁻¹B."""
        complement = sparsity.rest_pairs(flattened(blocks[width:, width:], 2)).reshape(points, -1, size, size).copy()
        own = (..., np.arange(size), np.arange(size))
        complement[own] = complement[own] * (1 + _JITTER) + 1
        for each in links.reshape(grouped).mT @ self._regression:
            complement -= each
        self._rest_inverse, self.rest_log_determinant = symmetric_inverse(complement)

    @property
    def log_determinant(self) -> Floats:
        """By point and component."""
        return self.sparsity.clusters_by_component(self.main_log_determinant) + self.rest_log_determinant

    def solve(self, vectors: Floats) -> Floats:
        """H⁻¹ times vectors of (..., point, place)."""
        main, rest = self.sparsity.split(vectors)
        solved = times(self.main_inverse, main)
        if not self.sparsity.rest_size:
            return self.sparsity.join(solved, rest)
        regression = np.expand_dims(self._regression, tuple(range(1, vectors.ndim - 1)))
        grouped = main.reshape(*main.shape[:-1], self.sparsity.components, 1, -1)
        rest = rest - (grouped @ regression).sum(axis=0)[..., 0, :]
        return self._with_rest(solved, (self._rest_inverse @ rest[..., None])[..., 0])

    def draw(self, rng: np.random.Generator) -> Floats:
        """A normal vector of covariance H⁻¹ for each point."""
        main, rest = self.sparsity.split(rng.standard_normal((self.root.shape[2], self.sparsity.size)))
        if not self.sparsity.rest_size:
            return self.sparsity.join(times(self.root, main), rest)
        values, vectors = np.linalg.eigh(self._rest_inverse)
        # The symmetric root: where eigenvalues repeat, as in a balanced design, the vectors follow rounding.
        root = (vectors * np.sqrt(np.abs(values))[..., None, :]) @ vectors.swapaxes(-1, -2)
        return self._with_rest(times(self.root, main), (root @ rest[..., None])[..., 0])

    def _with_rest(self, main: Floats, rest: Floats) -> Floats:
        regression = np.expand_dims(self._regression, tuple(range(1, rest.ndim - 2)))
        return self.sparsity.join(main - (regression @ rest[..., None]).reshape(main.shape), rest)

    @cached_property
    def covariance(self) -> Floats:
        """The entries of H⁻¹ between each cell's own effects, shaped as `blocks`."""
        sparsity, width = self.sparsity, self.sparsity.width
        if not sparsity.rest_size:
            return sparsity.main.spread(self.main_inverse)
        crossed = self._regression @ self._rest_inverse
        flat = (width, len(self._rest_inverse), sparsity.main_count, sparsity.rest_size)
        main = self.main_inverse + np.einsum("apcs,bpcs->abpc", crossed.reshape(flat), self._regression.reshape(flat))
        cells = (len(sparsity.index), len(sparsity.index), flat[1], sparsity.cells.count)
        found, others = np.empty(cells), len(sparsity.rest_places)
        found[:width, :width] = sparsity.main.spread(main)
        between = sparsity.links.spread(crossed.reshape(*flat[:2], -1)).reshape(*flat[:2], others, -1)
        found[:width, width:] = -between.swapaxes(1, 2)
        found[width:, :width] = transposed(found[:width, width:])
        within = sparsity.rest_pairs.spread(self._rest_inverse.reshape(flat[1], -1))
        found[width:, width:] = np.moveaxis(within.reshape(flat[1], others, others, -1), 0, 2)
        return found


class _SparsePrecision(Precision):
    """Of a single component, one point at a time."""

    def _factorise(self, blocks: Floats) -> None:
        pattern, self._pairs = self.sparsity.pattern, np.triu_indices(len(blocks))
        assert pattern
        self._factors, self._slots = list[Factor](), pattern.slots.reshape(len(self._pairs[0]), -1)
        identity = 1.0 * (np.arange(pattern.count) < pattern.size)
        for point, own in enumerate(np.moveaxis(blocks, 2, 0)):
            values = identity + np.bincount(pattern.slots, own[self._pairs].ravel(), pattern.count)
            try:
                factor = Factor(pattern, values)
                self.rest_log_determinant[point] = factor.log_determinant - self.main_log_determinant[point].sum()
            except np.linalg.LinAlgError:
                # A diagonal that dominates the curvature still points uphill.
                values = identity.copy()
                values[: pattern.size] += np.nan_to_num(self.sparsity.collect(np.abs(own).sum(axis=1)))
                factor, self.rest_log_determinant[point] = Factor(pattern, values), np.nan
            self._factors.append(factor)

    def solve(self, vectors: Floats) -> Floats:
        columns = vectors.reshape(-1, *vectors.shape[-2:]).transpose(1, 2, 0)
        solved = np.stack([factor.solve(own) for factor, own in zip(self._factors, columns, strict=True)])
        return solved.transpose(2, 0, 1).reshape(vectors.shape)

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.stack([factor.draw(rng, 1)[:, 0] for factor in self._factors])

    @cached_property
    def covariance(self) -> Floats:
        (rows, columns), count = self._pairs, len(self.sparsity.index)
        found = np.empty((count, count, len(self._factors), self.sparsity.cells.count))
        found[rows, columns] = found[columns, rows] = np.stack([each.inverse[self._slots] for each in self._factors], 1)
        return found


def cluster_sums(sparsity: Sparsity, products: Floats) -> Floats:
    """Sums over clusters, less the identity for each, of matrices that are given for every cell."""
    excess = products - np.eye(len(products))[:, :, None, None]
    return np.asarray(np.vecdot(excess, sparsity.shares[:, None, None]))
