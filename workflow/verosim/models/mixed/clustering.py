"""A mixed model's single clusters, and its effects once their columns are standardised. See models/clustering.py."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import ONLY, Floats, Integers
from verosim.models.clustering import Standardised
from verosim.models.independent.model import Independent
from verosim.models.independent.targets import Requests, linked_jet
from verosim.models.mixed.covariance import Covariance, MixedCoefficients
from verosim.models.mixed.design import RandomDesign
from verosim.models.quantities import Points, Quantity


@dataclass(frozen=True)
class FittedClusters:
    fixed: Independent
    design: RandomDesign
    theta: Floats
    """The coordinates of `fixed`."""
    root: Floats
    """Of the effects' covariance."""
    effects: list[Floats]
    """By effect and cluster: the conditional modes."""

    @property
    def factors(self) -> Sequence[str]:
        return [factor.name for factor in self.design.factors]

    @property
    def levels(self) -> Sequence[str]:
        return self.design.factors[0].levels

    @property
    def clusters(self) -> Integers:
        return self.design.factors[0].clusters

    @property
    def modes(self) -> Floats:
        return self.effects[0]

    @property
    def sloped(self) -> set[str]:
        designs = [term.design for term in self.design.terms if term.factor is self.design.factors[0]]
        return {part.name for design in designs for parts in design.parts for part in parts}

    def imagined(self, quantity: Quantity, factor: str, frame: pd.DataFrame) -> Floats:
        """A Latin hypercube, which is exact if one predictor varies."""
        weights, predictors = self.design.loadings_at(frame.head(1)) * self.root, np.array(self.design.predictors)
        is_of_factor = [term.factor.name == factor for term in self.design.terms for _ in term.names]
        scores = special.ndtri((np.arange(len(frame)) + 0.5) / len(frame))
        offsets, rng = np.zeros((len(predictors), len(frame))), np.random.default_rng(0)
        for predictor, first in zip(*np.unique(predictors, return_index=True), strict=True):
            sd = np.linalg.norm(weights[(predictors == predictor) & is_of_factor].sum(axis=0))
            offsets[first] = sd * rng.permutation(scores)
        return self._at(quantity, frame, offsets)

    def within(self, quantity: Quantity, frame: pd.DataFrame, rows: Integers) -> tuple[Floats, Floats]:
        shared = [
            effect[clusters[rows[0]]] if np.ptp(clusters[rows]) == 0 else 0.0
            for effect, clusters in zip(self.effects, self.design.clusters, strict=True)
        ]
        offsets = self.design.loadings_at(frame) * np.array(shared)[:, None]
        return self._at(quantity, frame, offsets), self._at(quantity, frame, 0 * offsets)

    def _at(self, quantity: Quantity, frame: pd.DataFrame, offsets: Floats) -> Floats:
        """At these covariates, with each effect's row of `offsets` added to its linear predictor."""
        structure, basis, family = self.fixed.structure, self.fixed.basis, self.fixed.family
        inputs = Requests(structure, basis, Points(frame), ONLY).inputs
        linear = inputs.linear(structure, np.repeat(self.theta * basis.units, len(frame), axis=0))
        for predictor, offset in zip(self.design.predictors, offsets, strict=True):
            linear[predictor] = linear[predictor] + offset[:, None]
        etas = [each.value for each in inputs.parameters(structure, linear)]
        linked = linked_jet(quantity, family, etas, np.ones((len(frame), 1)), order=0).value
        return np.asarray(quantity.natural(family, linked)[:, 0])


def standardised(
    fixed: Independent, design: RandomDesign, kept: Collection[int], units: Mapping[str, float]
) -> Standardised:
    """See `Regression.standardised`. An expression's unknown has no entry in `units`, and keeps its own."""
    structure, first = fixed.structure, fixed.structure.size
    terms, changed, sizes = [], list[int](), dict[int, float]()
    for term in design.terms:
        count = len(term.names)
        places = range(first, first := first + count * (count + 1) // 2)
        searched = np.append(fixed.basis.units[0], 1)[structure.slices[term.predictor].start]
        if count > 1 and set(places).isdisjoint(kept):
            term = replace(term, scaling=searched * np.eye(count))
            changed += places
        terms.append(term)
        sds = np.linalg.norm(term.scaling, axis=1) * units.get(term.parameter, searched) / searched
        sizes |= dict(zip(places, sds, strict=False))
    return Standardised(MixedCoefficients.of(fixed.coefficients, Covariance(terms)), changed, sizes)
