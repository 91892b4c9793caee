"""Cox regression with random effects, smooths, series or fields (Ripatti and Palmgren, Biometrics 56, 2000).

Curves are those of a new cluster, so they are averaged over its effects.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import ONLY, Floats, Integers
from verosim.models.cox.model import Mixture, ProportionalHazards
from verosim.models.cox.risk_sets import Hazards
from verosim.models.latent.targets import Predictors
from verosim.models.quantities import Mean, Points, Quantity
from verosim.models.scores import Scores
from verosim.models.special import WithEffects
from verosim.numerics.quadrature import gauss_hermite

_NODES = 15


@dataclass(frozen=True, eq=False)
class Frailty(ProportionalHazards, WithEffects):
    @property
    def nuisance_size(self) -> int:
        return self.design.sparse.size + super().nuisance_size

    def _baseline(self, theta: Floats) -> Hazards:
        """A row's risk is its mean given the data. In small clusters the mode is lower, and the baseline too high."""
        conditional, count = self.conditional(theta), self.design.sparse.size
        trial, precision, integrand = conditional.mode.trial, conditional.mode.precision, self._over_sample
        bends = trial.rows.second[0, 0]
        halves = precision.sparse_row_covariances().get((0, 0), 0 * bends) / 2
        # What all the rows share is the baseline's.
        skew = precision.solve(integrand.to_effects({0: (halves - np.average(halves, weights=bends)) * bends}))
        (logs,) = integrand.shifted([trial.linear[0] + halves], skew)
        moves = np.zeros((integrand.size, self.design.width + count))
        moves[:, : conditional.slopes.shape[1]] = conditional.slopes
        moves[:count, self.design.width :] = np.linalg.cholesky(precision.factor.solve(np.eye(count)))
        return Hazards(self.sets[0], logs, self._designs(moves)[0])

    def _log_risks(self, quantity: Quantity, points: Points) -> Callable[[Floats, Integers], Mixture]:
        predictors, rule = Predictors(self.design, self.conditional, points), gauss_hermite(_NODES)

        def log_risks(theta: Floats, rows: Integers) -> Mixture:
            (linear,), variances = predictors(theta[None], ONLY, rows[None], not isinstance(quantity, Mean))
            if not variances or quantity == Mean(typical=True):
                return Mixture(linear.values, linear.slopes.mT, np.ones(1))
            sd, nodes = np.sqrt(variances[0].values), rule.nodes[0][:, None]
            sd_slopes = np.nan_to_num(variances[0].slopes / (2 * sd), posinf=0, neginf=0)
            slopes = linear.slopes + nodes[:, None] * sd_slopes
            return Mixture(linear.values + nodes * sd, slopes.mT, np.exp(rule.log_weights))

        return log_risks

    def _row_gradients(self, theta: Floats, designs: list[Floats]) -> Floats:
        return Hazards(self.sets[0], self.conditional(theta).mode.trial.linear[0], designs[0]).row_gradients()

    def scores(self, theta: Floats) -> Scores | None:
        found = super().scores(theta)
        return found and replace(found, log_hazards=self.etas(theta, self.rows.source)[0])
