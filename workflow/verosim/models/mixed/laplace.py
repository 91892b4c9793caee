"""The gradient of Laplace's approximation, h(û) - ½ log |H|, with or without quadrature over the main factor.

The mode û moves with the coefficients, and H with both. One further solve with H, the adjoint, accounts for that
(Kristensen and others, Journal of Statistical Software 70, 2016). Third derivatives of the rows' terms come from
central differences of their second.
"""

from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.mode import Mode, ModeSearch
from verosim.models.mixed.nodes import Nodes
from verosim.models.mixed.piece import second
from verosim.models.mixed.precision import cluster_sums
from verosim.numerics.jet import Jet
from verosim.numerics.small_matrices import congruent, times, transposed

_STEP = 1e-3
"""In units of a predictor. The error is its square, and second derivatives that are themselves numerical allow it."""


def laplace_gradient(search: ModeSearch, mode: Mode, nodes: Nodes | None, units: Floats) -> tuple[Jet, Floats]:
    """Each row's derivatives by the predictors, and what `Covariance.gradient` needs. `units` are the predictors'."""
    piece, sparsity, width = search.piece, search.sparsity, search.sparsity.width
    effects = sparsity.gather(mode.effects)
    uncertain, moments, slopes = mode.precision.covariance, effects[:, None] * effects, dict(mode.rows.first)
    pull = np.zeros(mode.effects.shape)
    if nodes:
        # The quadrature has taken the place of the main factor's own share of the determinant.
        uncertain = uncertain.copy()
        uncertain[:width, :width] -= sparsity.main.spread(mode.precision.main_inverse)
        moments[:width, :width] = sparsity.main.spread(nodes.second_moments())
        slopes = {number: nodes.mean(each) for number, each in nodes.rows.first.items()}
        pull[:, sparsity.rest_first :] = (search.to_effects(slopes) - mode.effects)[:, sparsity.rest_first :]
    by_determinant = _determinant_slopes(search, mode, congruent(transposed(search.factor), uncertain), units)
    adjoint = sparsity.gather(mode.precision.solve(pull + search.to_effects(by_determinant)))
    moves = piece.shifted([np.zeros((1, 1))] * len(mode.linear), times(search.factor, adjoint))
    for number in slopes:
        by_mode = sum(second(mode.rows, number, each) * moves[each] for each in set(piece.predictors))
        slopes[number] = slopes[number] + by_determinant[number] + by_mode
    mixed = adjoint[:, None] * effects
    return Jet(None, slopes), cluster_sums(sparsity, moments + uncertain + mixed + transposed(mixed))


def _determinant_slopes(search: ModeSearch, mode: Mode, covariance: Floats, units: Floats) -> dict[int, Any]:
    """Of -½ log |H| by each row's predictors, given the covariance of each cell's effects."""
    piece = search.piece
    spread: dict[tuple[int, int], Any] = {}
    for one, other in np.ndindex(covariance.shape[:2]):
        pair, loading = (piece.predictors[one], piece.predictors[other]), piece.loadings[one] * piece.loadings[other]
        spread[pair] = spread.get(pair, 0.0) + piece.sparsity.cells.spread(covariance[one, other]) * loading
    slopes: dict[int, Any] = dict.fromkeys(mode.rows.first, 0.0)
    for moved in set(piece.predictors):
        step = _STEP * units[moved]
        up, down = (
            piece.terms(
                [x + by * (n == moved) for n, x in enumerate(mode.linear)], search.members, True, search.barrier
            )
            for by in (step, -step)
        )
        for number in slopes:
            for other in set(piece.predictors):
                change = second(up, other, number) - second(down, other, number)
                slopes[number] = slopes[number] + spread[moved, other] * (change / (4 * step))
    return slopes
