"""The scores of a mixed model's rows and random effects."""

from typing import Any

import numpy as np
from scipy import sparse

from verosim.arrays import Floats
from verosim.models.independent.scores import scores_of
from verosim.models.mixed.conditional import Conditional
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.marginal import Marginal
from verosim.models.rows import Rows
from verosim.models.scores import Scores
from verosim.numerics.small_matrices import congruent, transposed


@np.errstate(all="ignore")
def mixed_scores(marginal: Marginal, design: RandomDesign, rows: Rows, theta: Floats) -> Scores | None:
    """Of the family's first parameter, by Laplace's approximation. The other coefficients keep the model's variance."""
    fixed, source = marginal.fixed, rows.source[0]
    structure, inputs = fixed.structure, fixed.covariates.inputs(rows.source, fixed.basis.rotations)
    linear = inputs.linear(structure, theta[:, : structure.size] * fixed.basis.units)
    loadings, clusters = design.loadings[:, source], [each[source] for each in design.clusters]
    for number, mode in enumerate(Conditional.of(marginal, design, theta).effects):
        predictor = design.predictors[number]
        linear[predictor] = linear[predictor] + loadings[number] * mode[:, clusters[number]]
    etas = inputs.parameters(structure, linear, derivatives=True)
    if not etas[0].first:
        return None
    scores = scores_of(fixed, rows, inputs, fixed.basis, etas)

    # From here on, by effect and row: what the effect adds to the first parameter, and then a standardised one.
    first: dict[int, Any] = etas[0].first
    loadings = np.vstack([each * first.get(at, 0) for each, at in zip(loadings, design.predictors, strict=True)])
    standard = marginal.covariance.factor(theta[:, structure.size :])[:, :, 0].T @ loadings
    places: list[Any] = []
    size = 0
    for factor, width in zip(design.factors, design.widths, strict=True):
        places += [size + width * factor.clusters[source] + each for each in range(width)]
        size += width * len(factor.levels)
    entries = np.tile(np.arange(len(source)), len(places)), np.concatenate(places)
    matrix = sparse.csc_array((standard.ravel(), entries), (len(source), size))
    factors = [(each.name, each.clusters, width) for each, width in zip(design.factors, design.widths, strict=True)]
    absorbed = np.maximum(scores.predictors[0].curvatures[0], 0) * _uncertainties(marginal, theta, loadings)
    return scores.with_effects(matrix, factors, absorbed)


def _uncertainties(marginal: Marginal, theta: Floats, loadings: Floats) -> Floats:
    """The variance, given the data, of all that the effects add to each row. The pieces hold the rows in order."""
    found, first = [], 0
    for _, search, mode in marginal.modes(theta, np.zeros(1, np.intp)):
        own = loadings[:, first : (first := first + search.piece.width)]
        covariance = congruent(transposed(search.factor), mode.precision.covariance)[:, :, 0]
        found.append(np.einsum("ar,abr,br->r", own, search.sparsity.cells.spread(covariance), own))
    return np.concatenate(found)
