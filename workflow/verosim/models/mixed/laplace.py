"""The derivatives of Laplace's approximation, h(û) - ½ log |H|, with or without quadrature over the main factor.

The mode û moves with the coefficients, and H with both. One further solve with H, the adjoint, accounts for that
(Kristensen and others, Journal of Statistical Software 70, 2016).
"""

from functools import reduce
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.dense import DenseHessian
from verosim.models.mixed.expansion import Expansion, bend_of
from verosim.models.mixed.mode import Mode, ModeSearch
from verosim.models.mixed.nodes import Moments
from verosim.models.mixed.piece import Piece
from verosim.models.mixed.precision import cluster_sums
from verosim.models.rows import ONE
from verosim.numerics.jet import Jet
from verosim.numerics.small_matrices import congruent, times, transposed


def laplace_gradient(search: ModeSearch, mode: Mode, nodes: Moments | None, expansion: Expansion) -> tuple[Jet, Floats]:
    """Each row's derivatives by the predictors, and what `Covariance.gradient` needs."""
    piece, sparsity, width = search.piece, search.sparsity, search.sparsity.width
    effects = sparsity.gather(mode.effects)
    uncertain, moments, slopes = mode.precision.covariance, effects[:, None] * effects, mode.rows.first
    if nodes:
        # The quadrature has taken the place of the main factor's own share of the determinant.
        uncertain = uncertain.copy()
        uncertain[:width, :width] -= sparsity.main.spread(mode.precision.main_inverse)
        moments[:width, :width] = sparsity.main.spread(nodes.effects)
        slopes = nodes.slopes
    by_determinant = _determinant_slopes(piece, expansion, congruent(transposed(search.factor), uncertain))
    slopes = {number: each + by_determinant[number] for number, each in slopes.items()}
    # The density's own slope is 0 at the mode. Keeping it corrects for what the search for the mode has left.
    pull = search.to_effects(slopes) - mode.effects
    if nodes:
        pull[:, : sparsity.rest_first] = search.to_effects(by_determinant)[:, : sparsity.rest_first]
    adjoint = sparsity.gather(mode.precision.solve(pull))
    moves = piece.shifted([np.zeros((1, 1))] * len(mode.linear), times(search.factor, adjoint))
    for number in slopes:
        for each in expansion.third:
            slopes[number] += bend_of(mode.rows.second, number, each) * moves[each]
    mixed = adjoint[:, None] * effects
    return Jet(None, slopes), cluster_sums(sparsity, moments + uncertain + mixed + transposed(mixed))


def _determinant_slopes(piece: Piece, expansion: Expansion, covariance: Floats) -> dict[int, Any]:
    """Of -½ log |H| by each row's predictors, given the covariance of each cell's effects."""
    terms: dict[int, list[Floats]] = {number: [] for number in expansion.rows.first}
    for one, other in combinations_with_replacement(range(len(covariance)), 2):
        share = covariance[one, other] / (2 if one == other else 1)
        spread = piece.at_rows(share, piece.loadings[one] * piece.loadings[other])
        for number, own in terms.items():
            own.append(spread * bend_of(expansion.third[piece.predictors[one]], piece.predictors[other], number))
    return {number: reduce(np.add, own) for number, own in terms.items()}


def working_hessian(
    dense: DenseHessian, search: ModeSearch, mode: Mode, coordinates: Floats, gradient: Floats
) -> Floats:
    """That of the normal model with these rows' slopes and curvatures at the mode, which is near Laplace's own
    (Breslow and Clayton, JASA 88, 1993). `coordinates` and `gradient` are the covariance's."""
    piece, count, bends = search.piece, len(coordinates), mode.rows.second
    zz, xx = piece.cell_curvature(mode.rows, count), np.zeros((count, piece.structure.size, piece.structure.size))
    piece.inputs.accumulate(piece.structure.slices, Jet(None, {}, bends), np.ones((1, piece.width)), ONE, xx)
    zx = [
        piece.cell_gradient({each: bend_of(bends, each, number) * column for each in piece.predictors}, count)
        for number, design in enumerate(piece.inputs.designs)
        for column in ([1.0] if design is None else design[0])
    ]
    effects = times(search.factor, piece.sparsity.gather(mode.effects))
    pulls = dense.collect(piece.cell_gradient(mode.rows.first, count) + times(zz, effects))
    return dense(dense.products(zz, -np.stack(zx, axis=1), -xx), pulls, coordinates, gradient)
