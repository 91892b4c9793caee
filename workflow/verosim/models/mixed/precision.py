"""The negated Hessian H of the log-density of the standardised effects, given the data, at several points.

H = [[D, B], [B', C]], where D has a small block for each cluster of the main factor. Eliminating that factor first
leaves the Schur complement C - B'D⁻¹B, dense within each component and no larger than the other factors' effects
(as in Bates, Alday and Kokandakar's MixedModels.jl).
"""

from functools import cached_property

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.sparsity import Sparsity, flattened
from verosim.numerics.large_matrices import sparse_product, symmetric_inverse
from verosim.numerics.small_matrices import inverse_root, product, times, transposed

_JITTER = 1e-14
"""A share of the diagonal that keeps a complement which has lost all its digits from being exactly singular."""


class Precision:
    """`blocks` has each cell's share of H - I, by effect, effect, point and cell."""

    def __init__(self, sparsity: Sparsity, blocks: Floats) -> None:
        self.sparsity, width, points = sparsity, sparsity.width, blocks.shape[2]
        diagonal = sparsity.main(blocks[:width, :width]) + np.eye(width)[:, :, None, None]
        self.root, self.main_log_determinant = inverse_root(diagonal)
        """R with RR' = D⁻¹, and log |D|, for each point and main cluster."""
        self.main_inverse = product(self.root, transposed(self.root))
        self.rest_log_determinant = np.zeros((points, sparsity.components))
        if not (size := sparsity.rest_size):
            return
        links = sparsity.links(flattened(transposed(blocks[:width, width:]), 1)).reshape(width, points, -1, size)
        grouped = (width, points, sparsity.components, sparsity.main_size, size)
        self._regression = times(self.main_inverse[..., None], links).reshape(grouped)
        """D⁻¹B."""
        complement = sparsity.rest_pairs(flattened(blocks[width:, width:], 2)).reshape(points, -1, size, size).copy()
        own = (..., np.arange(size), np.arange(size))
        complement[own] = complement[own] * (1 + _JITTER) + 1
        by_rest, nonzero = links.reshape(grouped).swapaxes(-1, -2), sparsity.sparse_links
        for each in sparse_product(by_rest, self._regression, nonzero[::-1]) if nonzero else by_rest @ self._regression:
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
        factors, nonzero = (self._regression, self._rest_inverse), sparsity.sparse_links
        crossed = sparse_product(*factors, nonzero) if nonzero else np.matmul(*factors)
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


def cluster_sums(sparsity: Sparsity, products: Floats) -> Floats:
    """Sums over clusters, less the identity for each, of matrices that are given for every cell."""
    excess = products - np.eye(len(products))[:, :, None, None]
    return np.asarray(np.vecdot(excess, sparsity.shares[:, None, None]))
