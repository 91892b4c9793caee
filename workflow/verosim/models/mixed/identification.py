"""Random effects that the data cannot estimate, whatever the search finds."""

import numpy as np

from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.model import Independent
from verosim.models.mixed.covariance import MixedCoefficients
from verosim.models.mixed.degrees import without_replicates
from verosim.models.mixed.design import RandomDesign
from verosim.numerics.sums import shared_within


def unidentified(fixed: Independent, design: RandomDesign, coefficients: MixedCoefficients) -> dict[int, Diagnosis]:
    """Ridges that an integral's own error would hide from the search."""
    is_binary = fixed.family.has_trials and fixed.rows.trials_or_one.max() == 1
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
        if (is_binary and counts[effect] == fixed.counts[0]) or any(are_alike(effect, each) for each in range(effect)):
            return {0: Diagnosis("confounded", {"terms": [tuple(name)]})}
    for factor in design.factors if is_binary else ():
        shared = shared_within(factor.clusters, fixed.rows.lower[0])
        if shared is not None and np.ptp(shared) > 0:
            return {0: Diagnosis("constant_in_clusters", {"factor": factor.name})}
    return {}
