"""How many clusters an estimate really rests on.

A comparison within clusters rests on rows. One between clusters, or a standard deviation among them, rests on the
clusters of that factor, less those that other such comparisons use up: the degrees of freedom of a split-plot analysis
of variance (Pinheiro and Bates, Mixed-Effects Models in S and S-PLUS, 2000, section 2.4.2), for any target.
"""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.models.independent.model import Independent
from verosim.models.interface import Reference
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.effects import Factor
from verosim.numerics.sums import Sums, shared_within

_NEGLIGIBLE_SHARE = 0.01
"""A target rests on a factor's clusters if they give it more than this share of its variance."""
_USUAL_LEVEL = 0.95
_DEPENDENT = 1e-9


@dataclass(frozen=True)
class Stratum:
    """One factor's."""

    contrasts: int
    """Its clusters, less those of the factors that it is nested in: the sample size of its variance."""
    degrees: int
    directions: Floats
    """Orthonormal rows: the combinations of coordinates that are learnt by comparing its clusters."""
    rows_per_cluster: float

    def carries(self, gradient: Floats) -> Flags:
        """Whether each target rests on these clusters, were they as variable as the rows within them."""
        between = ((gradient @ self.directions.T) ** 2).sum(axis=1)
        within = np.vecdot(gradient, gradient) - between
        return np.asarray(between * (self.rows_per_cluster + 1) > _NEGLIGIBLE_SHARE * within)


def widest_reference(of_rows: Reference, known: list[Stratum], gradient: Floats) -> Reference:
    """That of the rows, or of the clusters that a target rests on, whichever gives the wider interval."""
    found = of_rows
    for stratum in known:
        own = Reference(np.asarray(stratum.contrasts), np.asarray(stratum.degrees))
        is_wider = stratum.carries(gradient) & (own.cutoffs(_USUAL_LEVEL) > found.cutoffs(_USUAL_LEVEL))
        found = Reference(np.where(is_wider, own.units, found.units), np.where(is_wider, own.degrees, found.degrees))
    return found


def strata(fixed: Independent, design: RandomDesign, covariance: Covariance) -> dict[Factor, Stratum]:
    found: dict[Factor, Stratum] = {}
    size, total = fixed.structure.size, fixed.structure.size + len(covariance)
    owners = np.array([term.factor for term in design.terms for _ in term.names])
    # From the coarsest factor to the finest, as each passes on what it has used up to those nested in it.
    for factor in sorted(design.factors, key=lambda each: len(each.levels)):
        count, used = len(factor.levels), 1
        directions = [np.eye(total)[size:][owners[covariance.entries[0]] == factor]]
        for predictor in {term.predictor for term in design.terms if term.factor is factor}:
            loadings = design.loadings[(owners == factor) & (np.array(design.predictors) == predictor)]
            between = _between(fixed, factor, predictor, loadings)
            directions.append(np.zeros((len(between), total)))
            directions[-1][:, fixed.structure.slices[predictor]] = between
            used = max(used, -(-len(between) // len(loadings)))
        outers = [outer for each, outer in found.items() if shared_within(factor.clusters, each.clusters) is not None]
        degrees = count - used - sum(each.degrees for each in outers)
        contrasts = max(count - sum(each.contrasts for each in outers), degrees + 1)
        found[factor] = Stratum(contrasts, degrees, np.concatenate(directions), float(fixed.counts[0]) / count)
    return found


def without_replicates(fixed: Independent, design: RandomDesign, covariance: Covariance) -> list[Factor]:
    """The factors whose clusters the fixed terms use up, as one site for each treatment does."""
    counts = np.sort([len(each.levels) for each in design.factors])
    if (counts > fixed.structure.size + np.cumsum(counts) - counts).all():
        return []
    return [factor for factor, each in strata(fixed, design, covariance).items() if each.degrees < 1]


def _between(fixed: Independent, factor: Factor, predictor: int, loadings: Floats) -> Floats:
    """The combinations of a predictor's columns that the factor's own effects can all but imitate."""
    rows, at = fixed.rows, fixed.structure.slices[predictor]
    design = fixed.covariates.inputs(rows.source, fixed.basis.rotations).designs[predictor]
    x = (np.ones((1, rows.width)) if design is None else design[0])[~fixed.basis.aliased[0, at]]
    if not len(x):
        return np.zeros((0, at.stop - at.start))
    sums, weighted = Sums(factor.clusters, len(factor.levels)), loadings * rows.weights
    zz, zx = (np.moveaxis(np.stack([sums(each * other) for each in weighted]), -1, 0) for other in (loadings, x))
    imitated = np.einsum("cea,ceb->ab", zx, np.linalg.pinv(zz, _DEPENDENT, hermitian=True) @ zx)
    whole = (x * rows.weights) @ x.T
    scale = 1 / np.sqrt(whole.diagonal())
    within, directions = np.linalg.eigh((whole - imitated) * np.outer(scale, scale))
    # With clusters as variable as their rows, this is where more is learnt between clusters than within them.
    is_between = within * (fixed.counts[0] / len(factor.levels) + 2) < 1
    found = np.zeros((is_between.sum(), at.stop - at.start))
    found[:, ~fixed.basis.aliased[0, at]] = directions.T[is_between]
    return found
