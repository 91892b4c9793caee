"""The precision of the latent effects given the data, H = Q + Z'WZ, where W is minus each row's second derivatives.

H is a sparse matrix A with a dense border, [[A, B], [B', C]]: the wiggles bear on every row, and would fill A's factor.
The border is solved through its Schur complement, C - B'A⁻¹B.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from verosim.arrays import Floats
from verosim.models.latent.border import Border
from verosim.models.latent.design import Pairing
from verosim.models.latent.sums import Blocks, Linked, Moves
from verosim.models.mixed.expansion import Bends
from verosim.numerics import sparse_cholesky
from verosim.numerics.jet import Pair
from verosim.numerics.sparse_cholesky import Factor

_CACHED_ROWS = 2048


class RowDesign(NamedTuple):
    """The latent effects' design at the rows of a likelihood. Both dictionaries are by predictor."""

    sparse: dict[int, sparse.csr_array]
    pairings: list[Pairing]
    border: dict[int, Border]
    blocks: Blocks | None = None


@dataclass(frozen=True, eq=False)
class Precision:
    design: RowDesign
    factor: Factor
    """Of A."""
    regression: Floats
    """A⁻¹B."""
    information: Floats
    """The Schur complement, without the border's own precision."""
    root: Floats
    """The lower factor of the whole complement."""

    @staticmethod
    def of(design: RowDesign, factor: Factor, bends: Bends, border_prior: Floats) -> "Precision":
        """`border_prior` is the diagonal of the border's own precision."""
        links, corner = np.zeros((factor.pattern.size, len(border_prior))), np.zeros((len(border_prior),) * 2)
        for predictor, border in design.border.items():
            places = border.places
            linked = bends.between({predictor: border.matrix}) if isinstance(bends, Linked) else {}
            for other in design.sparse.keys() | design.border.keys():
                weighted = linked.get(other)
                bend = bends.get(ordered(predictor, other))
                is_square = other == predictor and not linked
                if is_square and bend is not None:
                    corner[np.ix_(places, places)] += border.squares(-bend)
                if is_square and other not in design.sparse:
                    continue
                if bend is not None:
                    weighted = border.matrix * bend[:, None] + (0 if weighted is None else weighted)
                if weighted is None:
                    continue
                if other in design.sparse:
                    links[:, places] -= design.sparse[other].T @ weighted
                if other in design.border and not is_square:
                    corner[np.ix_(design.border[other].places, places)] -= design.border[other].matrix.T @ weighted
        regression = factor.solve(links) if links.size else links
        corner -= links.T @ regression
        return Precision(design, factor, regression, corner, sparse_cholesky.cholesky(corner + np.diag(border_prior)))

    def with_prior(self, border_prior: Floats) -> "Precision":
        return replace(self, root=sparse_cholesky.cholesky(self.information + np.diag(border_prior)))

    @property
    def log_determinant(self) -> float:
        return self.factor.log_determinant + sparse_cholesky.log_determinant(self.root)

    def solve(self, right: Floats) -> Floats:
        """For a vector, or for each column of a matrix."""
        upper, lower = right[: len(self.regression)], right[len(self.regression) :]
        border = sparse_cholesky.solve(self.root, lower - self.regression.T @ upper)
        return np.concatenate([self.factor.solve(upper) - self.regression @ border, border])

    @cached_property
    def border_spread(self) -> Floats:
        """A root of the border's covariance."""
        return np.asarray(linalg.solve_triangular(self.root, np.eye(len(self.root)), lower=True).T)

    @cached_property
    def sparse_spread(self) -> Floats:
        """What the same standard normals do to the sparse effects, whose covariance is A⁻¹ and this one's square."""
        return -self.regression @ self.border_spread

    def _border_roots(self, rows: slice = slice(None)) -> Moves:
        """What the border's standard normals add to each row's predictors."""
        roots = {
            predictor: (matrix if matrix.shape[0] <= _CACHED_ROWS else matrix[rows]) @ self.sparse_spread
            for predictor, matrix in self.design.sparse.items()
        }
        for predictor, border in self.design.border.items():
            own = border.matrix[rows] @ self.border_spread[border.places]
            roots[predictor] = own + roots[predictor] if predictor in roots else own
        return roots

    def block_roots(self) -> Moves:
        """Within each block of rows, a root of the covariance of all that the effects add to their predictors."""
        border, blocks = self._border_roots(), self.design.blocks
        if not blocks:
            return border
        within = blocks.roots(self.factor.inverse)
        nothing = np.zeros(next(iter(within.values())).shape)
        return {predictor: np.hstack([within.get(predictor, nothing), each]) for predictor, each in border.items()}

    def row_covariances(self) -> dict[Pair, Floats]:
        """Of what the effects add to each pair of predictors, in each row."""
        found = dict[Pair, Floats]()
        if len(self.root):
            (predictor, border), *others = self.design.border.items()
            if border.is_piecewise and not others and not self.design.sparse:
                return {(predictor, predictor): border.variances(self.border_spread[border.places])}
            count = len(border.matrix)
            for rows in (slice(first, first + _CACHED_ROWS) for first in range(0, count, _CACHED_ROWS)):
                roots = self._border_roots(rows)
                for one, other in combinations_with_replacement(sorted(roots), 2):
                    found.setdefault((one, other), np.empty(count))[rows] = np.vecdot(roots[one], roots[other])
        sparse_part = self.sparse_row_covariances()
        return found | {pair: each + found.get(pair, 0.0) for pair, each in sparse_part.items()}

    def sparse_row_covariances(self) -> dict[Pair, Floats]:
        """The same, were the border known."""
        found: dict[Pair, Floats] = {}
        for each in self.design.pairings:
            pair = ordered(*each.predictors)
            times = 2 if pair[0] == pair[1] and not each.is_square else 1
            found[pair] = found.get(pair, 0.0) + times * each.loadings * self.factor.inverse[each.slots]
        return found


def ordered(one: int, other: int) -> Pair:
    return min(one, other), max(one, other)
