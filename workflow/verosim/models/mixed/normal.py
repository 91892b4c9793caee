"""The exact log-likelihood of a normal linear mixed model, and its restricted form, from each cell's cross-products.

With r the residuals from the fixed effects, A = Λ / σ and H = I + A'Z'ZA, twice the log-likelihood is
-n log 2πσ² - log |H| - r'r / σ² + s'H⁻¹s, where s = A'Z'r / σ (Bates and others, Journal of Statistical Software 67,
2015). The restricted one (REML) also has -log |F|, where F is the information on the fixed effects.

Where each row's sd is known, the rows are weighted by their precisions, and σ is 1 and no coordinate.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.base import average
from verosim.models.independent.model import Independent
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.dense import DenseHessian
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.precision import Precision, cluster_sums
from verosim.models.mixed.sparsity import Sparsity
from verosim.models.rows import CHUNK, Rows
from verosim.numerics import differences
from verosim.numerics.objective import Evaluation
from verosim.numerics.small_matrices import congruent, times, transposed
from verosim.numerics.special import LOG_ROOT_TWO_PI
from verosim.numerics.sums import Sums

_VALUES = 1 << 17
"""Points × cells × effects² handled at once."""
_MANY_EFFECTS = 1000
"""With so many, the Hessian is a forward difference: four digits of it for half the work of eight."""


class _Parts(NamedTuple):
    value: Floats
    gradient: Floats
    information: Floats
    of_squares: Floats
    """The gradient of r'V⁻¹r, with V the rows' covariance."""


@dataclass(frozen=True, eq=False)
class NormalMarginal:
    """An `Objective`. X is the mean's design in the search's coordinates, and y the response less its start."""

    fixed: Independent
    covariance: Covariance
    sparsity: Sparsity
    count: float
    constant: Floats
    """Each member's Jacobian of the response's transformation, and the normal's own constant."""
    zz: Floats
    zx: Floats
    zy: Floats
    """These three have effects first and cells last. `zy` has members between."""
    xx: Floats
    xy: Floats
    yy: Floats
    is_restricted: bool = False

    @staticmethod
    def of(fixed: Independent, design: RandomDesign, covariance: Covariance, rows: Rows) -> "NormalMarginal":
        sparsity, count = design.sparsity(rows.source[0]), float(rows.weights.sum())
        (y,) = fixed.family.prepare(rows.lower, rows.trials_or_one)
        jacobian = average(y, rows.weights)[:, 0] if fixed.family.support.lower == 0 else np.zeros(len(y))
        constant = -count * (jacobian + LOG_ROOT_TWO_PI)
        if fixed.has_known_sd:
            log_sds = fixed.etas(fixed.starts[0], rows.source)[1]
            constant -= (rows.weights * log_sds).sum()
            rows = replace(rows, weights=rows.weights * np.exp(-2 * log_sds))
        zz, zx, zy, xx, xy, yy = _cross_products(fixed, design, rows, y, sparsity.cells)
        return NormalMarginal(fixed, covariance, sparsity, count, constant, zz, zx, zy, xx, xy, yy)

    @property
    def is_sparse(self) -> bool:
        return bool(self.sparsity.pattern)

    def restricted(self) -> Self:
        return replace(self, is_restricted=True)

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        found = self._differentiated(self._with_sigma(theta), which, order)
        if self.fixed.has_known_sd:
            kept = np.delete(np.arange(theta.shape[1] + 1), len(self.xx))
            hessian = found.hessian[:, kept[:, None], kept] if order > 1 else found.hessian
            found = Evaluation(found.value, found.gradient[:, kept], hessian)
        return self.fixed.basis.pinning_aliased(found, theta, which)

    def _with_sigma(self, theta: Floats) -> Floats:
        return np.insert(theta, len(self.xx), 0, axis=1) if self.fixed.has_known_sd else theta

    def _differentiated(self, theta: Floats, which: Integers, order: int) -> Evaluation:
        (count, size), means = theta.shape, len(self.xx)
        places = np.arange(means + 1, size if order > 1 and not self._dense else 0)
        every = np.concatenate([theta, differences.shifted(theta, places, self.sparsity.size < _MANY_EFFECTS)])
        at = self._evaluate(every, np.resize(which, len(every)), min(order, 1), count * bool(len(places)))
        gradient, of_squares = at.gradient[:count], at.of_squares[:count]
        if order < 2:
            return Evaluation(at.value, gradient, np.zeros((count, 0, 0)))
        if self._dense:
            hessian = np.insert(np.insert(self._closed_hessian(theta, which, gradient), means, 0, 1), means, 0, 2)
        else:
            hessian = differences.hessian_from(gradient, at.gradient[count:], places)
            hessian[:, :means, :means] = -at.information[:count]
        # The slope along a rescaling of the response is the squares less a constant, and its own slopes give σ's row.
        below = np.append(np.zeros(means + 1), ~self.covariance.is_diagonal)
        rescaling = np.where(below, theta, np.arange(size) > means)
        row = of_squares - below * gradient - np.vecdot(hessian, rescaling[:, None])
        row[:, means] = of_squares[:, means] - np.vecdot(row, rescaling)
        hessian[:, means], hessian[:, :, means] = row, row
        return Evaluation(at.value[:count], gradient, hessian)

    @cached_property
    def _dense(self) -> tuple[DenseHessian, Floats] | None:
        """With the cross-products in its layout."""
        if not DenseHessian.suits(self.sparsity):
            return None
        dense = DenseHessian(self.sparsity, self.covariance)
        return dense, dense.products(self.zz, self.zx, self.xx[None])

    def _closed_hessian(self, theta: Floats, which: Integers, gradient: Floats) -> Floats:
        """By all coordinates but σ's."""
        assert self._dense
        (dense, products), means, found = self._dense, len(self.xx), []
        shift, weight = theta[:, :means] - self.fixed.starts[0][0, :means], np.exp(-2 * theta[:, means, None])
        pulls, pinning = dense.collect(self.zy[:, which] - shift @ self.zx) * weight, self._pinning
        for first in range(0, len(theta), step := max(_VALUES // products.size, 1)):
            own, variances = slice(first, first + step), slice(means + 1, None)
            found.append(
                dense(
                    products * weight[own, None],
                    pulls[own],
                    theta[own, variances],
                    gradient[own, variances],
                    pinning if self.is_restricted else None,
                )
            )
        return np.concatenate(found)

    def mean_covariance(self, theta: Floats) -> Floats:
        """F⁻¹ at each point: the covariance of the mean's coordinates, were the variances known."""
        information = self._evaluate(self._with_sigma(theta), np.zeros(len(theta), int), 0, len(theta)).information
        return np.linalg.inv(information + self._pinning)

    @property
    def _pinning(self) -> Floats:
        return np.diag(self.fixed.basis.aliased[0, : len(self.xx)].astype(float))

    def _evaluate(self, theta: Floats, which: Integers, order: int, informed: int = 0) -> _Parts:
        """With F for at least the first `informed` points."""
        sparsity = self.sparsity
        step = max(_VALUES // max(self.zx.size + self.zz.size, sparsity.main_count * sparsity.rest_size), 1)
        parts = [
            self._at(theta[first : first + step], which[first : first + step], order, first < informed)
            for first in range(0, len(theta), step)
        ]
        return _Parts(*map(np.concatenate, zip(*parts, strict=True)))

    def _at(self, theta: Floats, which: Integers, order: int, needs_information: bool) -> _Parts:
        sparsity, means = self.sparsity, len(self.xx)
        shift, log_sd = theta[:, :means] - self.fixed.starts[0][0, :means], theta[:, means]
        coordinates, weight = theta[:, means + 1 :], np.exp(-2 * log_sd)
        factor = self.covariance.factor(coordinates)[..., None]
        weighted = transposed(factor) * weight[:, None]
        precision = Precision.of(sparsity, congruent(factor * np.sqrt(weight)[:, None], self.zz[:, :, None]))
        xr = self.xy[which] - shift @ self.xx
        pull = sparsity.collect(times(weighted, self.zy[:, which] - shift @ self.zx))
        mode = precision.solve(pull)
        squares = (self.yy[which] - np.vecdot(shift, self.xy[which] + xr)) * weight - np.vecdot(pull, mode)
        value = self.constant[which] - self.count * log_sd - (precision.log_determinant.sum(axis=1) + squares) / 2
        count, information = self.count, np.zeros((len(theta), means, means))
        if needs_information or self.is_restricted:
            pulls = sparsity.collect(times(weighted[:, :, None], self.zx[:, :, None]))
            responses = precision.solve(pulls)
            information = self.xx * weight[:, None, None] - pulls.swapaxes(0, 1) @ np.moveaxis(responses, 0, -1)
        if self.is_restricted:
            definite = np.where(np.isfinite(information), information, 0) + self._pinning
            values, vectors = np.linalg.eigh(definite)
            value, count = value - np.log(values).sum(axis=1) / 2, count - means + self._pinning.trace()
        if not order:
            return _Parts(value, np.zeros(theta.shape), information, np.zeros(theta.shape))
        effects = sparsity.gather(mode)
        products = effects[:, None] * effects
        moments = products + precision.covariance
        if self.is_restricted:
            whitened = sparsity.gather(np.einsum("pij,ipt->jpt", vectors / np.sqrt(values)[:, None], responses))
            moments += np.einsum("aj...,bj...->ab...", whitened, whitened)
        excess = cluster_sums(sparsity, moments)
        by_means = (xr - (times(factor, effects) @ self.zx.swapaxes(1, 2)).sum(axis=0)) * weight[:, None]
        # Multiplying σ and Λ by one number only rescales the response, which gives σ's derivative from Λ's.
        by_sd = squares - count - excess.trace()
        gradient = np.column_stack([by_means, by_sd, self.covariance.gradient(coordinates, excess)])
        fitted = np.vecdot(products, sparsity.shares[:, None, None])
        halves = [by_means, squares - fitted.trace(), self.covariance.gradient(coordinates, fitted)]
        return _Parts(value, gradient, information, -2 * np.column_stack(halves))


def _cross_products(fixed: Independent, design: RandomDesign, rows: Rows, y: Floats, cells: Sums) -> list[Floats]:
    """Z'Z, Z'X and Z'y of each cell, then X'X, y'X and y'y. By chunks, as fresh memory costs more than arithmetic."""
    at, effects = fixed.structure.slices[0], len(design.predictors)
    of_cells = np.zeros((effects, effects + at.stop + len(y), cells.count))
    xx, xy, yy = np.zeros((at.stop, at.stop)), np.zeros((len(y), at.stop)), np.zeros(len(y))
    for first in range(0, rows.width, CHUNK):
        own = slice(first, first + CHUNK)
        source, weights, cell = rows.source[:, own], rows.weights[0, own], cells.groups[own]
        x = fixed.covariates.inputs(source, fixed.basis.rotations).designs[0]
        assert x is not None
        x, z = x[0] * fixed.basis.units[0, at, None], np.take(design.loadings, source[0], axis=1)
        residuals = y[:, own] - fixed.starts[0][0, at] @ x
        columns, sums = np.concatenate([z, x, residuals]), Sums(cell - cell[0], cell[-1] + 1 - cell[0])
        for total, loading in zip(of_cells, z, strict=True):
            total[:, cell[0] : cell[-1] + 1] += sums(columns * (loading * weights))
        weighted = residuals * weights
        xx, xy, yy = xx + (x * weights) @ x.T, xy + weighted @ x.T, yy + np.vecdot(weighted, residuals)
    return [*np.split(of_cells, [effects, effects + at.stop], axis=1), xx, xy, yy]
