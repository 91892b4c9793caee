"""The scores of a regression's rows."""

from dataclasses import replace

import numpy as np

from verosim.arrays import Floats
from verosim.models.independent.basis import Basis
from verosim.models.independent.blocks import blocks_of
from verosim.models.independent.inputs import Covariates, Inputs
from verosim.models.independent.likelihood import chunks
from verosim.models.independent.structure import Structure
from verosim.models.regression import Regression
from verosim.models.rows import Rows
from verosim.models.scores import Predictor, Scores
from verosim.numerics.jet import Jet


@np.errstate(all="ignore")
def scores_of(model: Regression, rows: Rows, inputs: Inputs, basis: Basis, etas: list[Jet]) -> Scores:
    """`etas` are the family's parameters in these rows, with their derivatives by the linear predictors."""
    structure, shape = model.structure, (rows.members, rows.width)
    slopes, curvatures = _derivatives(structure, rows, basis, [each.value for each in etas])
    log_hazards = None
    if model.has_proportional_hazards:
        log_hazards = np.broadcast_to(
            etas[0].value * structure.family.log_hazard_slope([each.value for each in etas]), shape
        )
    predictors: list[Predictor] = []
    if not (parameters := structure.family.parameters)[0].has_intercept:
        # Moving a location and its cut points together changes nothing, so the first cut can be its intercept.
        cut = next(eta for eta, each in zip(etas, parameters, strict=True) if each.is_cut)
        etas = [Jet.of(eta - cut) for eta in etas]
    for eta, slope, curvature in zip(etas, slopes, curvatures, strict=True):
        places = [np.arange(structure.size)[structure.slices[number]] for number in eta.first]
        if not sum(map(len, places)):
            continue
        parts = [
            np.broadcast_to(change, shape)[:, None] * (1 if (own := inputs.designs[number]) is None else own)
            for number, change in eta.first.items()
        ]
        design = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        design *= basis.units[:, np.concatenate(places), None]
        predictors.append(Predictor(np.concatenate(places), design, slope, curvature))
    family, cuts = structure.family, structure.intercepts_of_lead
    scales = model.coefficients.matrix[0, cuts, cuts]
    is_binary = (family.has_trials and rows.trials_or_one.max() == 1) or len(family.support.levels or ()) == 2
    return Scores(
        model.sample,
        np.broadcast_to(rows.source, shape),
        np.broadcast_to(rows.weights, shape),
        predictors,
        structure.columns,
        np.broadcast_to(1.0, shape),
        "binary" if is_binary else "tied" if family.discrete or len(predictors) == 1 else "free",
        log_hazards=log_hazards,
        cuts=dict(zip(cuts, scales[:1] / scales, strict=True)),
    )


def _derivatives(structure: Structure, rows: Rows, basis: Basis, etas: list[Floats]) -> Floats:
    """Of one occurrence of each row, by each parameter: the first, and minus the second."""
    shape = (rows.members, rows.width)
    flat = rows.map(lambda each: np.broadcast_to(each, shape).reshape(1, -1))
    flat = replace(flat, weights=np.ones(flat.weights.shape), source=np.arange(flat.width)[None])
    values = [np.broadcast_to(each, shape).ravel() for each in etas]
    found = np.zeros((2, len(etas), flat.width))
    no_covariates = Covariates([None] * len(basis.rotations), {}, None)
    for whole in blocks_of(flat, structure.family, no_covariates, basis, None):
        for _, members, columns in chunks(np.zeros(1, np.intp), whole.weights.shape[1]):
            block, source = whole.pick(members, columns), whole.source[0, columns]
            jet = block.log_terms(structure.family, [each[None, source] for each in values], True)
            for number, slope in jet.first.items():
                found[0, number, source] += (block.weights * slope)[0]
                found[1, number, source] -= (block.weights * jet.second.get((number, number), 0))[0]
    return found.reshape(2, len(etas), *shape)
