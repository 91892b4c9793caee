"""The scores of a mixed model's rows and random effects."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from verosim.arrays import Floats, Integers
from verosim.models.independent.scores import scores_of
from verosim.models.mixed.conditional import Conditional
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.marginal import Marginal
from verosim.models.rows import Rows
from verosim.models.scores import Effects, Predictor, Scores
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

    # From here on, by effect, member and row: what the effect adds to the first parameter, then a standardised one.
    first: dict[int, Any] = etas[0].first
    changes = (each * first.get(at, 0) for each, at in zip(loadings, design.predictors, strict=True))
    loadings = np.stack([np.broadcast_to(each, scores.counts.shape) for each in changes])
    standard = np.einsum("efm,emr->fmr", marginal.covariance.factor(theta[:, structure.size :]), loadings)
    absorbed = np.maximum(scores.predictors[0].curvatures, 0) * _uncertainties(marginal, theta, loadings)
    return _with_effects(scores, design, _as_matrix(design, source, standard), absorbed)


def _as_matrix(design: RandomDesign, source: Integers, standard: Floats) -> sparse.csc_array:
    """From effects to rows, with a block for each member. A factor's effects go cluster by cluster."""
    places: list[Any] = []
    size, members = 0, standard.shape[1]
    for factor, width in zip(design.factors, design.widths, strict=True):
        places += [size + width * factor.clusters[source] + each for each in range(width)]
        size += width * len(factor.levels)
    columns = np.array(places)[:, None] + size * np.arange(members)[:, None]
    entries = np.tile(np.arange(standard[0].size), len(places)), columns.ravel()
    # A member whose fit failed must not spoil the others' equations.
    return sparse.csc_array((_finite(standard).ravel(), entries), (standard[0].size, members * size))


def _with_effects(scores: Scores, random: RandomDesign, loadings: sparse.csc_array, absorbed: Floats) -> Scores:
    """From the scores at the modes of the random effects, those with the effects integrated out.

    `loadings` has what each independent standard normal effect adds to each row's first predictor. The effects become
    entries, as in Henderson's mixed-model equations, and the design becomes what they cannot imitate. Summed over a
    cluster, the entries then give its marginal score and information.
    """
    (places, design, slopes, curvatures), counts = scores.predictors[0], scores.counts
    members, width = counts.shape
    columns = np.concatenate([_finite(design), np.ones((members, 1, width))], axis=1).mT.reshape(counts.size, -1)
    weighted = (loadings * _finite(counts * np.maximum(curvatures, 0)).reshape(-1, 1)).T
    precision = sparse.csc_array(weighted @ loadings + sparse.eye_array(loadings.shape[1]))
    solver = splu(precision, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    imitation = solver.solve(weighted @ columns)
    parts = columns - loadings @ imitation, imitation
    left = np.concatenate([each.reshape(members, -1, columns.shape[1]).mT for each in parts], axis=2)
    modes = (loadings.T @ (counts * slopes).ravel()).reshape(members, -1)

    sources, effects, first = [scores.source[0]], [], width
    for factor, count in zip(random.factors, random.widths, strict=True):
        sources.append(np.repeat(np.unique(factor.clusters, return_index=True)[1], count))
        effects.append(Effects(factor.name, factor.clusters, slice(first, first := first + len(sources[-1]))))

    def extended(rows: Floats, added: Floats | float) -> Floats:
        return np.hstack([rows, np.broadcast_to(added, modes.shape)])

    return replace(
        scores,
        source=np.broadcast_to(np.concatenate(sources), (members, first)),
        counts=extended(counts, 1),
        predictors=[Predictor(places, left[:, :-1], extended(slopes, modes), extended(curvatures, 1))],
        shifts=left[:, -1],
        effects=effects,
        absorbed=extended(absorbed, 0),
    )


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values, posinf=0, neginf=0)


def _uncertainties(marginal: Marginal, theta: Floats, loadings: Floats) -> Floats:
    """The variance, given the data, of all that the effects add to each row. The pieces hold the rows in order."""
    found, rows = np.empty(loadings.shape[1:]), slice(0)
    for points, search, mode in marginal.modes(theta, np.arange(len(theta))):
        rows = rows if points.start else slice(rows.stop, rows.stop + search.piece.width)
        own, covariance = loadings[:, points, rows], congruent(transposed(search.factor), mode.precision.covariance)
        found[points, rows] = np.einsum("amr,abmr,bmr->mr", own, search.sparsity.cells.spread(covariance), own)
    return found
