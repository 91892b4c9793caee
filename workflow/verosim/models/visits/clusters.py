"""Occupancy with one random effect, which is integrated out by the trapezoid rule.

A site without a detection is either empty or missed, so a cluster's effect can have two modes. Where they meet,
Laplace's approximation has a pole. Derivatives are by Louis's identity (Journal of the Royal Statistical Society B 44,
1982).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.models.visits.likelihood import Likelihood
from verosim.numerics.objective import Evaluation
from verosim.numerics.sums import Sums

_REACH, _LEAST_STEP = 6.5, 0.05
"""In standard deviations of the effects."""
_GREATEST_LOG_SD, _SHARPNESS = 3.0, 8
"""Past an sd of 20 in log-odds a cluster's sites are all alike, and the likelihood is taken to level off."""


@dataclass(frozen=True, eq=False)
class ClusteredLikelihood:
    """An `Objective`. Its last coordinate is the logarithm of the effects' standard deviation."""

    likelihood: Likelihood
    clusters: Integers
    """Of each site."""
    direction: Floats
    """The change of the other coordinates that is the same as an effect of 1."""
    information: float
    """At least as much as any cluster has on its effect."""

    @np.errstate(all="ignore")
    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        count, size = theta.shape
        found = Evaluation(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
        for place, (point, member) in enumerate(zip(theta, which, strict=True)):
            found.value[place], found.gradient[place], found.hessian[place] = self._at(point, member, order)
        return self.likelihood.basis.pinning_aliased(found, theta, 0 * which)

    def _at(self, theta: Floats, member: int, order: int) -> tuple[float, Floats | float, Floats | float]:
        likelihood, by_cluster = self.likelihood, Sums(self.clusters, self.clusters.max() + 1)
        room = _SHARPNESS * (_GREATEST_LOG_SD - theta[-1])
        sd, slope = np.exp(theta[-1] + special.log_expit(room) / _SHARPNESS), special.expit(room)
        # A step of one standard error leaves an error of 1e-8.
        step = np.fmax((1 + self.information * sd**2) ** -0.5, _LEAST_STEP)
        nodes, weights = step * np.arange(-(last := int(_REACH / step)), last + 1), likelihood.rows.weights
        moves, of_sites = sd * np.outer(nodes, self.direction), weights[0, likelihood.firsts]
        at = likelihood.at(likelihood.etas(theta[:-1] + moves, order > 0), np.full(len(nodes), member), order > 0)
        # By node, any coordinate, and cluster.
        logs = (
            by_cluster(of_sites * likelihood.by_site(at.visits.value)) + special.log_softmax(-(nodes**2) / 2)[:, None]
        )
        totals = np.logaddexp.reduce(logs)
        if not order:
            return totals.sum(), 0.0, 0.0
        shares = np.exp(logs - totals)
        jacobians = np.concatenate(
            [np.tile(np.eye(len(theta) - 1), (len(nodes), 1, 1)), slope * moves[:, None]], axis=1
        )
        scores = jacobians @ by_cluster(of_sites * likelihood.gradients(at.visits))
        means = (shares[:, None] * scores).sum(axis=0)
        bends = likelihood.summed(at, weights * shares[:, self.clusters[likelihood.sites]], order).hessian
        hessian = (jacobians @ bends @ jacobians.mT + (shares[:, None] * (scores - means)) @ scores.mT).sum(axis=0)
        hessian[-1, -1] += means[-1].sum() * (slope - _SHARPNESS * (1 - slope))
        return totals.sum(), means.sum(axis=1), hessian
