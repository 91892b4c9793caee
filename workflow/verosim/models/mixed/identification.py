"""Random effects that the data cannot estimate, whatever the search finds."""

import numpy as np

from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.model import Independent
from verosim.models.independent.small_sample import is_normal_linear
from verosim.models.mixed.covariance import Covariance, MixedCoefficients
from verosim.models.mixed.degrees import without_replicates
from verosim.models.mixed.design import RandomDesign
from verosim.numerics.sums import shared_within

_TRIED = (slice(2000), slice(None))
_ROUNDING = 1e-11


def unidentified(fixed: Independent, design: RandomDesign, coefficients: MixedCoefficients) -> dict[int, Diagnosis]:
    """Ridges that an integral's own error would hide from the search."""
    is_binary = fixed.family.has_trials and fixed.rows.trials_or_one.max() == 1
    is_one_outcome = is_binary or not fixed.family.support.is_ordered
    names = np.array(coefficients.covariance.names, object)[coefficients.covariance.is_diagonal]
    factors = [term.factor for term in design.terms for _ in term.names]
    counts = [len(each.levels) for each in factors]
    used_up = [] if fixed.faults else without_replicates(fixed, design, coefficients.covariance)

    def are_alike(one: int, other: int) -> bool:
        return (
            (design.predictors[one], counts[one]) == (design.predictors[other], counts[other])
            and np.array_equal(design.loadings[one], design.loadings[other])
            and shared_within(design.clusters[one], design.clusters[other]) is not None
        )

    for effect, name in enumerate(names):
        if factors[effect] in used_up:
            return {0: Diagnosis("unreplicated", {"factor": factors[effect].name})}
        # A site has one state, which its visits share.
        outcomes = fixed.rows.weights.sum() if design.predictors[effect] else fixed.counts[0]
        if (is_one_outcome and counts[effect] == outcomes) or any(are_alike(effect, each) for each in range(effect)):
            return {0: Diagnosis("confounded", {"terms": [tuple(name)]})}
    for factor, predictor in dict.fromkeys(zip(factors, design.predictors, strict=True)):
        own = [n for n, each in enumerate(factors) if (each, design.predictors[n]) == (factor, predictor)]
        # What the first rows can tell apart, all can.
        if len(own) > 1 and all(_are_redundant(fixed, design, coefficients.covariance, own, rows) for rows in _TRIED):
            return {0: Diagnosis("confounded", {"terms": [tuple(names[own[-1]])]})}
    for factor in design.factors if is_one_outcome else ():
        shared = shared_within(factor.clusters, fixed.rows.lower[0])
        if shared is not None and np.ptp(shared) > 0:
            return {0: Diagnosis("constant_in_clusters", {"factor": factor.name})}
    return {}


def _are_redundant(
    fixed: Independent, design: RandomDesign, covariance: Covariance, effects: list[int], rows: slice
) -> bool:
    """Whether these effects' covariance can change and leave that of the rows as it is. They share their factor.

    So it is for a slope on a treatment of whole clusters, and for a normal model with as many effects as rows in each.
    The test is the rank of the inner products of the changes ZEZ', for each free entry E.
    """
    clusters, loadings = design.clusters[effects[0]][rows], design.loadings[effects, rows]
    weights = fixed.rows.weights[0, rows]
    products = np.array([[np.bincount(clusters, weights * one * other) for other in loadings] for one in loadings])
    pairs = [(effects.index(row), effects.index(column)) for row, column in covariance.entries.T if row in effects]
    inner = np.array(
        [[products[i, k] @ products[j, m] + products[i, m] @ products[j, k] for k, m in pairs] for i, j in pairs]
    )
    if is_normal_linear(fixed.structure):
        with_residual = np.array([[2 * products[i, j].sum() for i, j in pairs]])
        inner = np.block([[inner, with_residual.T], [with_residual, 2 * weights.sum()]])
    sizes = np.sqrt(inner.diagonal())
    return not sizes.all() or bool(np.linalg.eigvalsh(inner / np.outer(sizes, sizes))[0] < _ROUNDING)
