"""Hamiltonian Monte Carlo (Neal, 2011), with all chains advancing as one array.

The warm-up sets the step by stochastic approximation, and the metric from the chains' own spread. Each trajectory has
a random length and each chain a random step, which takes the place of tuning by hand. An independence step from a
mixture fitted in the warm-up lets chains pass between modes. The evidence comes from bridge sampling (Meng and Wong,
1996), with the error of Frühwirth-Schnatter (2004).
"""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.inference.posterior.density import Density
from verosim.inference.posterior.diagnostics import r_hat
from verosim.inference.posterior.draws import Draws
from verosim.inference.posterior.proposal import Proposal
from verosim.progress import tracked

CHAINS = 32
MOST_R_HAT = 1.01
MOST_DIVERGENT = 0.01
"""The share of trajectories that may break down. More, and the chains may be missing a narrow part."""
_WINDOWS = (30, 50, 100)
"""Iterations of the warm-up. The metric is renewed after each."""
_SETTLING = 30
_ACCEPTANCE = 0.85
_DURATION = 2.5
"""Of the longest trajectory. On a normal of unit variance, π / 2 gives an independent draw."""
_MOST_STEPS = 48
_DIVERGENCE = 1000.0
"""The error in energy at which Stan too gives a trajectory up."""
_BRIDGE_ITERATIONS = 200


class Hamiltonian:
    name = "hamiltonian"
    most_draws = 100_000
    pareto_k = np.nan
    evidence_ess = np.inf
    """The bridge is built once the chains have ended, so it has no say in their length."""

    def __init__(self, density: Density, proposal: Proposal, start: Floats, rng: np.random.Generator) -> None:
        """`start` has a possible point for each chain."""
        self.density, self.proposal, self.rng = density, proposal, rng
        self._point = start.copy()
        self._value, self._gradient, _ = density(start, order=1)
        self._step, self._divergent = 0.3, 0
        self._root = proposal.whole.roots[0]
        for length in _WINDOWS:
            seen = self._warm_up(length)[length // 3 * CHAINS :]
            self.proposal = self.proposal.refitted(seen, len(seen), rng)
            self._root = self.proposal.whole.roots[0]
        self._warm_up(_SETTLING)
        self._points, self._values, self._divergent = list[Floats](), list[Floats](), 0
        self.extend(CHAINS * 150)

    def _warm_up(self, length: int) -> Floats:
        seen = []
        for iteration in tracked(range(length), "warming up"):
            self._step *= np.exp(3 * (self._advance() - _ACCEPTANCE) / (iteration + 2) ** 0.6)
            seen.append(self._point)
        return np.concatenate(seen)

    def extend(self, count: int) -> None:
        for _ in tracked(range(-(-count // CHAINS)), "draws"):
            self._advance()
            self._points.append(self._point)
            self._values.append(self._value)
        self.draws = Draws(np.concatenate(self._points), np.full(self.count, 1 / self.count), CHAINS)
        self.r_hat = max(r_hat(self.draws.by_chain(each)) for each in self.draws.points.T)

    @property
    def count(self) -> int:
        return CHAINS * len(self._points)

    @property
    def divergent_share(self) -> float:
        return self._divergent / self.count

    @property
    def is_reliable(self) -> bool:
        return self.r_hat < MOST_R_HAT and self.divergent_share <= MOST_DIVERGENT

    @np.errstate(all="ignore")
    def _advance(self) -> float:
        """One trajectory and one independence step. Gives the trajectories' mean chance of acceptance."""
        rng, point, gradient = self.rng, self._point, self._gradient
        steps = int(np.ceil(rng.uniform(0.3, 1) * min(_DURATION / self._step, _MOST_STEPS)))
        step = self._step * rng.uniform(0.5, 1.5, (CHAINS, 1))
        momentum = rng.standard_normal(point.shape)
        energy = (momentum**2).sum(axis=1) / 2 - self._value
        for _ in range(steps):
            momentum = momentum + step / 2 * (gradient @ self._root)
            point = point + step * (momentum @ self._root.T)
            value, gradient, _ = self.density(point, order=1)
            momentum = momentum + step / 2 * (gradient @ self._root)
        error = np.nan_to_num((momentum**2).sum(axis=1) / 2 - value - energy, nan=np.inf, posinf=np.inf)
        # Without constraints, only a trajectory that has broken down ends where the model is impossible.
        is_blocked = np.isinf(error) & self.density.model.geometry.obstacles.constraints
        self._divergent += int(((error > _DIVERGENCE) & ~is_blocked).sum())
        self._accept(-error, point, value, gradient)

        point = self.proposal.draw(rng, CHAINS)
        value, gradient, _ = self.density(point, order=1)
        gain = value - self._value + self.proposal.log_density(self._point) - self.proposal.log_density(point)
        self._accept(gain, point, value, gradient)
        return float(np.exp(-np.maximum(error[~is_blocked], 0)).mean()) if not is_blocked.all() else 0.0

    def _accept(self, log_ratio: Floats, point: Floats, value: Floats, gradient: Floats) -> None:
        is_taken = (np.log(self.rng.random(CHAINS)) < log_ratio) & np.isfinite(gradient.sum(axis=1))
        self._point = np.where(is_taken[:, None], point, self._point)
        self._gradient = np.where(is_taken[:, None], gradient, self._gradient)
        self._value = np.where(is_taken, value, self._value)

    @np.errstate(all="ignore")
    def log_evidence(self) -> tuple[float, float]:
        """With its Monte Carlo standard error."""
        proposed = self.proposal.draw(self.rng, self.count)
        of_proposal = self.density(proposed, order=0).value - self.proposal.log_density(proposed)
        of_posterior = np.concatenate(self._values) - self.proposal.log_density(self.draws.points)
        estimate = np.median(of_posterior)
        for _ in range(_BRIDGE_ITERATIONS):
            above, below = special.expit(of_proposal - estimate), special.expit(estimate - of_posterior)
            estimate += np.log(above.mean() / below.mean())
        mean, sd, size = self.draws.moments(below)
        return float(estimate), float(np.sqrt(above.var() / above.mean() ** 2 / len(above) + (sd / mean) ** 2 / size))
