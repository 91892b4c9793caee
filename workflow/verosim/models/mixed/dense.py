"""The Hessian of a normal linear mixed model in closed form, where all its effects fit in one dense matrix.

With V the rows' covariance, M = Z'V⁻¹Z and s = Z'V⁻¹r, the log-likelihood's second derivative along two changes A and
B of the effects' covariance is ½ tr(MAMB) - s'AMBs (Harville, JASA 72, 1977). For a few crossed factors with slopes,
that is ten times quicker than a difference of gradients for each coordinate.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import lapack

from verosim.arrays import Floats
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.sparsity import Sparsity, flattened
from verosim.numerics.sums import Sums

MOST_EFFECTS = 400
"""The work grows with the cube of their number, and past this the differences are quicker."""


class DenseHessian:
    """Matrices are by point, and hold the clusters of the first effect, then of the second, ..., then the means."""

    def __init__(self, sparsity: Sparsity, covariance: Covariance) -> None:
        self.covariance = covariance
        distinct = [np.unique(each, return_inverse=True) for each in sparsity.index]
        ends = np.cumsum([len(places) for places, _ in distinct])
        self.size = int(ends[-1])
        self.blocks = [slice(end - len(places), end) for (places, _), end in zip(distinct, ends, strict=True)]
        index = np.array([ranks + block.start for (_, ranks), block in zip(distinct, self.blocks, strict=True)])
        self._pairs = Sums((index[:, None] * self.size + index).ravel(), self.size**2)
        self._effects = Sums(index.ravel(), self.size)

    @staticmethod
    def suits(sparsity: Sparsity) -> bool:
        return sparsity.components == 1 and 0 < sparsity.rest_size <= sparsity.size <= MOST_EFFECTS

    def collect(self, values: Floats) -> Floats:
        """From (effect, ..., cell) to (..., place)."""
        return self._effects(flattened(values, 1))

    def products(self, zz: Floats, zx: Floats, xx: Floats) -> Floats:
        """[Z X]'[Z X], from each cell's cross-products."""
        square, side = self._pairs(flattened(zz, 2)).reshape(-1, self.size, self.size), self.collect(zx)
        side = side.reshape(xx.shape[-1], -1, self.size).swapaxes(0, 1)
        return np.block([[square, side.swapaxes(1, 2)], [side, xx]])

    def __call__(
        self, products: Floats, pulls: Floats, coordinates: Floats, gradient: Floats, pinning: Floats | None = None
    ) -> Floats:
        """By the means' coordinates, then the covariance's.

        `products` and `pulls`, which is Z'r, are divided by σ². `gradient` is by the covariance's coordinates. For
        the restricted likelihood, `pinning` is what makes the information on the means invertible.
        """
        size, factor = self.size, self.covariance.factor(coordinates)
        scaled = self._times_factor(products[:, :, :size], factor)
        precision = self._times_factor(scaled[:, :size].swapaxes(1, 2), factor) + np.eye(size)
        standard = self._times_factor(pulls[:, None], factor)
        whitened = _whitened(precision, np.concatenate([scaled, standard], axis=1))
        explained = whitened @ whitened.swapaxes(1, 2)
        information, score = products - explained[:, :-1, :-1], pulls - explained[:, -1, :size]

        means, slopes = information.shape[1] - size, self.covariance.slopes(coordinates)
        # What each coordinate does to the fitted values, in terms of [Z X]: a mean's column, or As for a change A.
        moves = np.zeros((len(products), means + len(self.covariance), size + means))
        moves[:, :means, size:] = np.eye(means)
        effects = self._times_factor(score[:, None], factor)[:, 0]
        for move, slope, row, column in zip(
            moves.swapaxes(0, 1)[means:], slopes.T, *self.covariance.entries, strict=True
        ):
            move[:, self.blocks[row]] = effects[:, self.blocks[column]]
            for other in self.covariance.partners(row):
                move[:, self.blocks[other]] += factor[other, column, :, None] * score[:, self.blocks[row]]
            move *= slope[:, None]
        hessian = -moves @ information @ moves.swapaxes(1, 2)

        of_effects = information[:, :size, :size]
        if pinning is not None:
            side = information[:, size:, :size]
            of_effects = of_effects - side.swapaxes(1, 2) @ np.linalg.solve(
                information[:, size:, size:] + pinning, side
            )
        hessian[:, means:, means:] += self._traces(of_effects, score, factor) * slopes[:, :, None] * slopes[:, None]
        hessian[:, means:, means:] += np.diag(1.0 * self.covariance.is_diagonal) * gradient[:, None]
        return np.asarray(hessian)

    def _traces(self, information: Floats, score: Floats, factor: Floats) -> Floats:
        """For each pair of Λ's entries: ½ tr(MAMB), and the slope along the covariance's own second derivative."""
        once = self._times_factor(information, factor)
        twice = self._times_factor(once.swapaxes(1, 2), factor)
        entries = [(self.blocks[row], self.blocks[column]) for row, column in self.covariance.entries.T]
        found = np.empty((len(score), len(entries), len(entries)))
        for one, other in combinations_with_replacement(range(len(entries)), 2):
            (i, j), (k, m) = entries[one], entries[other]
            total = np.einsum("pcd,pdc->p", once[:, i, m], once[:, k, j])
            total += np.einsum("pcd,pcd->p", information[:, i, k], twice[:, j, m])
            if j == m:
                total += np.vecdot(score[:, i], score[:, k]) - information[:, i, k].trace(axis1=1, axis2=2)
            found[:, one, other] = found[:, other, one] = total
        return found

    def _times_factor(self, matrices: Floats, factor: Floats) -> Floats:
        """On the right, by Λ for every cluster."""
        found = np.zeros(matrices.shape)
        for row, column in self.covariance.entries.T:
            found[:, :, self.blocks[column]] += matrices[:, :, self.blocks[row]] * factor[row, column, :, None, None]
        return found


def _whitened(precision: Floats, rows: Floats) -> Floats:
    """Each row divided by the precision's Cholesky factor. NaN where there is none."""
    found = np.full(rows.shape, np.nan)
    for point, matrix in enumerate(precision):
        root, has_failed = lapack.dpotrf(matrix, lower=True)
        if not has_failed:
            found[point] = lapack.dtrtrs(root, rows[point].T, lower=True)[0].T
    return found
