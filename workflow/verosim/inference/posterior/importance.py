"""Adaptive importance sampling with Pareto smoothing (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

The first proposal is the normal approximation at each mode. While the weights are uneven, a new proposal is fitted to
all the draws so far, weighted as if they came from the mixture of their proposals (Cornuet, Marin, Mira and Robert,
2012), so that no region once seen is forgotten. The draws that are kept all come from one proposal.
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
_GOOD_PARETO_K = 0.6
_GOOD_EFFICIENCY, _GOOD_WHEN_WIDENED = 0.7, 0.6
"""Effective draws per draw. Another round would then cost more than it could save."""
LEAST_EFFICIENCY = 0.03
"""Below this, Markov chains are quicker."""
_ROUNDS = 16
_POOLED_DRAWS = 50_000
"""The most that one round gives to a refit."""
_GAIN = 1.1
_PATIENCE = 3
"""Rounds in a row that bring less than that gain."""
_PILOT_DRAWS = 2000
_PILOT_DRAWS_PER_COEFFICIENT = 100
_LEAST_FITTED = 100
_LEAST_FITTED_PER_COEFFICIENT = 10
"""Weights are flattened until so many draws count, so that a refit does not collapse on a few of them."""
_FITTED_DRAWS = 6000
_WIDENING = 0.7
"""A proposal is fitted to a tempered posterior, whose variances are greater by this over the root of their number.

That costs about a tenth of the efficiency in any dimension. A fit to the posterior itself leaves gaps in its tails,
where one draw can outweigh all the others that a limit rests on.
"""
_WHOLE_SHARE = 0.08
"""Of a component that spans all the others, and covers the gaps between them."""


class Importance:
    name = "importance"
    most_draws = 400_000
    r_hat = np.nan

    def __init__(self, density: Density, proposal: Proposal, rng: np.random.Generator, count: int) -> None:
        self.density, self.proposal, self.rng = density, proposal, rng
        self.points, self.values = np.empty((0, len(density.origin))), np.empty(0)
        self._log_ratios = np.empty(0)
        self.extend(count)

    @np.errstate(all="ignore")
    def extend(self, count: int) -> None:
        points = self.proposal.draw(self.rng, count)
        values = self.density(points, order=0).value
        log_ratios = values - self.proposal.log_density(points)
        self.values = np.concatenate([self.values, values])
        self.points = np.concatenate([self.points, points])
        self._log_ratios = np.concatenate([self._log_ratios, log_ratios])
        is_possible = np.isfinite(self._log_ratios)
        weights, self.pareto_k, self.efficiency = np.zeros(len(is_possible)), np.inf, 0.0
        if is_possible.mean() > LEAST_EFFICIENCY:
            weights[is_possible], self.pareto_k = pareto_smoothed(self._log_ratios[is_possible])
            self.efficiency = float(1 / (weights @ weights) / len(weights))
        self.draws = Draws(self.points[is_possible], weights[is_possible])

    @property
    def count(self) -> int:
        return len(self.points)

    @property
    def merit(self) -> float:
        """Its efficiency, less a penalty for a heavy tail."""
        if not self.efficiency:
            return 0.0
        return self.evidence_ess / self.count / (1 + 4 * min(max(self.pareto_k - _GOOD_PARETO_K, 0), 1))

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


class Adaptation:
    """Rounds of importance sampling, each from a proposal that the earlier ones have improved."""

    def __init__(self, first: Importance, of_prior: Proposal) -> None:
        self.best, self._rounds, self._of_prior = first, [first], of_prior
        self._fitted, self._count = first.proposal, first.count

    @staticmethod
    def pilot_draws(size: int) -> int:
        return max(_PILOT_DRAWS, _PILOT_DRAWS_PER_COEFFICIENT * size)

    def run(self) -> Importance:
        """The best sampler, once it is good or rounds no longer help. A later call goes on from there."""
        idle = 0
        while len(self._rounds) < _ROUNDS and idle < _PATIENCE and not self._is_good:
            latest = self._next_round()
            idle = 0 if latest.merit > _GAIN * self.best.merit else idle + 1
            self.best = max(self.best, latest, key=lambda each: each.merit)
        return self.best

    def abandon_best(self) -> None:
        """Its draws have shown a gap, which the next proposal will cover."""
        self.best = self._next_round()

    @property
    def _is_good(self) -> bool:
        wanted = _GOOD_EFFICIENCY if self.best is self._rounds[0] else _GOOD_WHEN_WIDENED
        return self.best.merit > wanted and self.best.pareto_k < _GOOD_PARETO_K

    @np.errstate(all="ignore")
    def _next_round(self) -> Importance:
        density, rng = self.best.density, self.best.rng
        if len(self._rounds) == 1:
            # A posterior that is far from normal may reach anywhere that the prior does.
            self._rounds.append(Importance(density, self._of_prior, rng, self._count // 2))
        rounds = [(each.proposal, each.points[:_POOLED_DRAWS], each.values[:_POOLED_DRAWS]) for each in self._rounds]
        points, values = (np.concatenate([each[part] for each in rounds]) for part in (1, 2))
        mixed = np.logaddexp.reduce([proposal.log_density(points) + np.log(len(own)) for proposal, own, _ in rounds])
        widened = values / (1 + _WIDENING / np.sqrt(points.shape[1]))
        log_ratios = np.nan_to_num(widened - mixed, nan=-np.inf, neginf=-np.inf)
        least = max(_LEAST_FITTED, _LEAST_FITTED_PER_COEFFICIENT * points.shape[1])
        if np.isfinite(log_ratios).sum() > 2 * least:
            for power in 0.8 ** np.arange(200):
                weights = special.softmax(power * log_ratios)
                if (effective := 1 / (weights @ weights)) >= least:
                    break
            chosen = points[Draws(points, weights).resampled(rng, _FITTED_DRAWS)]
            self._fitted = self._fitted.refitted(chosen, min(effective, _FITTED_DRAWS), rng)
        self._rounds.append(
            Importance(density, self._fitted.joined(self._fitted.whole, _WHOLE_SHARE), rng, self._count)
        )
        return self._rounds[-1]
