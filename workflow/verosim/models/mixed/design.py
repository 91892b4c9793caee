"""All of a model's random effects as arrays over the sample's rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.models.mixed.effects import Factor, Term
from verosim.models.mixed.sparsity import Sparsity, components_of


@dataclass(frozen=True, eq=False)
class RandomDesign:
    terms: list[Term]

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(term.factor for term in self.terms))

    @cached_property
    def widths(self) -> list[int]:
        """How many effects each factor's clusters have."""
        return [sum(len(term.names) for term in self.terms if term.factor is each) for each in self.factors]

    @cached_property
    def predictors(self) -> list[int]:
        """The linear predictor to which each effect is added."""
        return [term.predictor for term in self.terms for _ in term.names]

    @cached_property
    def loadings(self) -> Floats:
        """What each effect adds to it, in each row."""
        return np.concatenate([term.loadings(term.design.matrix) for term in self.terms])

    def loadings_at(self, frame: pd.DataFrame) -> Floats:
        return np.concatenate([term.loadings(term.design.at(frame)) for term in self.terms])

    @cached_property
    def clusters(self) -> list[Integers]:
        """Each row's cluster, for each effect."""
        return [term.factor.clusters for term in self.terms for _ in term.names]

    @cached_property
    def components(self) -> Integers:
        return components_of([each.clusters for each in self.factors])

    @property
    def keys(self) -> list[Integers]:
        """By which rows must be sorted for `sparsity`."""
        clusters = [each.clusters for each in self.factors]
        return clusters if len(clusters) == 1 else [self.components, *clusters]

    def sparsity(self, source: Integers) -> Sparsity:
        clusters = [each.clusters[source] for each in self.factors]
        return Sparsity(clusters[0] if len(clusters) == 1 else self.components[source], clusters, self.widths)
