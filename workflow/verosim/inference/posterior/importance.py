"""Adaptive importance sampling with Pareto smoothing (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

The first proposal is the normal approximation at each mode. While the weights are uneven, the proposal is refitted to
its own weighted draws. The draws that are kept all come from the last proposal.
"""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.inference.posterior.density import Density
from verosim.inference.posterior.diagnostics import pareto_smoothed
from verosim.inference.posterior.draws import Draws
from verosim.inference.posterior.proposal import Proposal

MOST_PARETO_K = 0.7
"""Past this, by the authors' account, estimates converge too slowly to be trusted."""
_GOOD_PARETO_K = 0.5
_GOOD_EFFICIENCY = 0.7
"""Effective draws per draw. Another round would then cost more than it could save."""
LEAST_EFFICIENCY = 0.03
"""Below this, Markov chains are quicker."""
_ROUNDS = 12
_PATIENCE = 3
"""Rounds in a row that bring no gain."""
_PILOT_DRAWS = 2000
_PILOT_DRAWS_PER_COEFFICIENT = 100
_LEAST_FITTED_SHARE = 0.05
"""Weights are flattened until this share of the draws counts, so that a refit does not collapse on a few of them."""


class Importance:
    name = "importance"
    most_draws = 400_000
    r_hat = np.nan

    def __init__(self, density: Density, proposal: Proposal, rng: np.random.Generator, count: int) -> None:
        self.density, self.proposal, self.rng = density, proposal, rng
        self._points, self._log_ratios = np.empty((0, len(density.origin))), np.empty(0)
        self.extend(count)

    @staticmethod
    def adapted(density: Density, proposal: Proposal, rng: np.random.Generator, cheap_draws: int) -> "Importance":
        """`cheap_draws` cost next to nothing, so each round may take half as many."""
        count = max(_PILOT_DRAWS, cheap_draws // 2, _PILOT_DRAWS_PER_COEFFICIENT * len(density.origin))
        latest = best = Importance(density, proposal, rng, count)
        idle = 0
        for _ in range(_ROUNDS):
            if (best.efficiency > _GOOD_EFFICIENCY and best.pareto_k < _GOOD_PARETO_K) or idle == _PATIENCE:
                break
            latest = latest.refitted(count)
            idle = 0 if latest._merit > 1.1 * best._merit else idle + 1
            best = max(best, latest, key=lambda each: each._merit)
        return best

    def refitted(self, count: int) -> "Importance":
        """A new sampler, whose proposal is fitted to this one's draws."""
        if not self.efficiency:
            return self
        is_possible = np.isfinite(self._log_ratios)
        for power in 0.8 ** np.arange(60):
            weights = special.softmax(power * self._log_ratios[is_possible])
            if 1 / (weights @ weights) >= min(_LEAST_FITTED_SHARE * len(weights), _PILOT_DRAWS):
                break
        proposal = self.proposal.refitted(self._points[is_possible], weights, self.rng)
        return Importance(self.density, proposal, self.rng, count)

    @np.errstate(all="ignore")
    def extend(self, count: int) -> None:
        points = self.proposal.draw(self.rng, count)
        log_ratios = self.density(points, order=0).value - self.proposal.log_density(points)
        self._points = np.concatenate([self._points, points])
        self._log_ratios = np.concatenate([self._log_ratios, log_ratios])
        is_possible = np.isfinite(self._log_ratios)
        weights, self.pareto_k, self.efficiency = np.zeros(len(is_possible)), np.inf, 0.0
        if is_possible.mean() > LEAST_EFFICIENCY:
            weights[is_possible], self.pareto_k = pareto_smoothed(self._log_ratios[is_possible])
            self.efficiency = float(1 / (weights @ weights) / len(weights))
        self.draws = Draws(self._points[is_possible], weights[is_possible])

    @property
    def count(self) -> int:
        return len(self._points)

    @property
    def _merit(self) -> float:
        return self.efficiency / (1 + 4 * min(max(self.pareto_k - _GOOD_PARETO_K, 0), 1))

    @property
    def is_reliable(self) -> bool:
        return self.pareto_k < MOST_PARETO_K and self.efficiency > LEAST_EFFICIENCY

    @property
    def evidence_ess(self) -> float:
        """Of the raw weights, whose largest are not smoothed away."""
        return 1 / (self.log_evidence()[1] ** 2 + 1 / self.count)

    def log_evidence(self) -> tuple[float, float]:
        """With its Monte Carlo standard error. The mean of the raw weights is unbiased for the evidence."""
        top = self._log_ratios.max()
        ratios: Floats = np.exp(self._log_ratios - top)
        return float(top + np.log(ratios.mean())), float(ratios.std() / ratios.mean() / np.sqrt(len(ratios)))
