"""The scores of a model with latent effects, from which its checks and its widened intervals are made.

As in `mixed/scores.py`, the design is what the latent effects cannot imitate, and their prior adds entries. Those
of a cluster or of one among several series go with its rows. Those of the wiggles, a lone series or a field go with
none, so that share of a variance always stays the model's.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from verosim.arrays import Floats, Integers
from verosim.models.independent.scores import scores_of
from verosim.models.latent.conditional import Conditional
from verosim.models.scores import Effects, Predictor, Scores


@np.errstate(all="ignore")
def latent_scores(conditional: Conditional) -> Scores | None:
    """Of the first parameter."""
    design, mode, fixed = conditional.design, conditional.mode, conditional.design.fixed
    if fixed.structure.rules[0].form != "formula":
        return None
    inputs, integrand = fixed.covariates.inputs(fixed.rows.source, fixed.basis.rotations), mode.joint.integrand
    etas = inputs.parameters(fixed.structure, [each[None] for each in mode.trial.linear], derivatives=True)
    scores = scores_of(fixed, fixed.rows, inputs, fixed.basis, etas)
    own, wiggles = integrand.linear[0].places, integrand.effects.border.get(0)
    places = np.append(own, design.searched + (wiggles.places if wiggles else own[:0]))

    # By effect: how it moves with each coordinate, and last with an intercept.
    bends = {each: mode.trial.rows.second.get((0, each), 0 * mode.trial.rows.value) for each in design.predictors}
    moves = np.column_stack([conditional.slopes[:, places], mode.precision.solve(integrand.to_effects(bends))])
    shifts = conditional.shifts[own][:, places[len(own) :] - design.searched]
    every = np.vstack([moves, np.hstack([np.eye(len(own)), shifts, np.zeros((len(own), 1))])])
    rows = integrand.integrating([0]).added(0, every)
    rows[:, -1] += 1
    rows *= np.reshape(etas[0].first[0], (-1, 1))
    if scores.cuts:
        # Raising the cut points lowers the intercept.
        places = np.append(places, first := min(scores.cuts))
        scale = -fixed.coefficients.matrix[0, first, first]
        rows, moves = (np.insert(each, -1, scale * each[:, -1], axis=1) for each in (rows, moves))

    lead = scores.predictors[0]
    absorbed = (
        lead.curvatures * np.ravel(etas[0].first[0]) ** 2 * mode.precision.sparse_row_covariances().get((0, 0), 0)
    )
    lead = lead._replace(places=places, design=rows.T[None, :-1])
    return with_priors(
        replace(scores, predictors=[lead], shifts=rows.T[-1:], absorbed=absorbed), conditional, moves, [0]
    )


def with_priors(scores: Scores, conditional: Conditional, moves: Floats, predictors: list[int]) -> Scores:
    """With entries for these predictors' effects, which have `moves` with the scores' coordinates and any intercept."""
    (lead,), size = scores.predictors, len(scores.predictors[0].places)
    designs, slopes, sources, effects = [], [lead.slopes[0]], [scores.source[0]], []
    for name, clusters, root_times in _priors(conditional, np.column_stack([moves, conditional.effects]), predictors):
        first, examples = sum(map(len, slopes)), np.unique(clusters, return_index=True)[1]
        effects.append(Effects(name, clusters, slice(first, first + len(root_times))))
        designs.append(root_times[:, :-1])
        slopes.append(-root_times[:, -1])
        sources.append(np.resize(examples, len(root_times)))
    added = np.concatenate(designs).T[None]
    padding = (0, 0), (0, added.shape[2])
    design = np.concatenate([lead.design, added[:, :size]], axis=2)
    curvatures = np.pad(lead.curvatures, padding, constant_values=1)
    return replace(
        scores,
        source=np.concatenate(sources)[None],
        counts=np.pad(scores.counts, padding, constant_values=1),
        predictors=[Predictor(lead.places, design, np.concatenate(slopes)[None], curvatures)],
        shifts=None if scores.shifts is None else np.hstack([scores.shifts, added[0, size:]]),
        effects=effects,
        absorbed=np.pad(scores.absorbed + 0 * scores.counts, padding),
    )


def _priors(conditional: Conditional, columns: Floats, predictors: list[int]) -> list[tuple[str, Integers, Floats]]:
    """For each factor on these predictors, and for their wiggles: a name, the rows' clusters, and a root of the
    prior's precision times these columns."""
    design, joint, found = conditional.design, conditional.mode.joint, dict[str, tuple[Integers, list[Floats]]]()
    for term in (each for each in design.clusters if each.predictor in predictors):
        at, factor = design.terms[term], term.term.factor
        by_effect = columns[at.effects].reshape(len(term.term.names), -1)
        standard = (term.inverse_root(joint.theta[at.coordinates]) @ by_effect).reshape(len(term), -1)
        found.setdefault(factor.name, (factor.clusters, []))[1].append(standard)
    no_clusters = np.zeros(len(design.fixed.sample), np.intp)
    for process in (each for each in design.processes if each.predictor in predictors):
        name, clusters = (process.series.name, process.series.clusters) if process.series else ("", no_clusters)
        owners = sparse.csr_array((np.ones(len(clusters)), (clusters, process.effects))).sign()
        own, pulled = (
            each[design.terms[process].effects]
            for each in (columns, joint.prior.matrix @ columns[: design.sparse.size])
        )
        # Any root of each series' part of the quadratic form will do, and this one has few entries.
        sizes, axes = np.linalg.eigh(np.stack([owners @ (own * each[:, None]) for each in pulled.T], axis=1))
        roots = (axes * np.sqrt(np.maximum(sizes, 0))[:, None]).transpose(2, 0, 1)[-int(owners.sum(axis=1).max()) :]
        found.setdefault(name, (clusters, []))[1].append(roots.reshape(-1, columns.shape[1]))
    places = np.r_[:0, *(at.effects for smooth, at in design.wiggles.items() if smooth.predictor in predictors)]
    standard = np.sqrt(joint.prior.border[places, None]) * columns[design.sparse.size + places]
    found.setdefault("", (no_clusters, []))[1].append(standard)
    return [(name, clusters, np.concatenate(parts)) for name, (clusters, parts) in found.items()]
