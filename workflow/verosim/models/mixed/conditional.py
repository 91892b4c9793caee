"""Each cluster's effects given the data, by the normal approximation at their mode."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.effects import Term
from verosim.models.mixed.marginal import Marginal
from verosim.numerics.small_matrices import congruent, times, transposed


@dataclass(frozen=True)
class Conditional:
    design: RandomDesign
    effects: list[Floats]
    """By effect, member and cluster, as the search sees them: their modes, or one draw."""
    covariances: list[Floats]
    """For each term, between its effects, by member and cluster. They take the coefficients as known."""

    @staticmethod
    @np.errstate(all="ignore")
    def of(
        marginal: Marginal, design: RandomDesign, theta: Floats, rng: np.random.Generator | None = None
    ) -> "Conditional":
        """`theta` has a point for each member, or any number for a lone one."""
        shapes = [(len(term.names), len(theta), len(term.factor.levels)) for term in design.terms]
        effects, covariances = [np.empty(each) for each in shapes], [np.empty((each[0], *each)) for each in shapes]
        for points, search, mode in marginal.modes(theta, np.arange(len(theta)) % len(marginal.constants)):
            standard = mode.effects if rng is None else mode.effects + mode.precision.draw(rng)
            by_cell = times(search.factor, search.sparsity.gather(standard))
            spread = congruent(transposed(search.factor), mode.precision.covariance)
            source = search.piece.source[search.sparsity.first_rows]
            for term, own, covariance in zip(design.terms, effects, covariances, strict=True):
                clusters = term.factor.clusters[source]
                own[:, points, clusters] = by_cell[term.effects]
                covariance[:, :, points, clusters] = spread[term.effects, term.effects]
        return Conditional(design, [each for own in effects for each in own], covariances)

    def reported(self) -> Iterator[tuple[Term, str, Floats, Floats]]:
        """For the first member: each effect's term and name, and each cluster's mode and standard error."""
        for term, covariance in zip(self.design.terms, self.covariances, strict=True):
            modes = term.scaling @ np.stack(self.effects[term.effects])[:, 0]
            variances = np.einsum("ea,abc,eb->ec", term.scaling, covariance[:, :, 0], term.scaling)
            for name, mode, variance in zip(term.names, modes, variances, strict=True):
                yield term, name, mode, np.sqrt(variance)
