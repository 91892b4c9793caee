"""A distribution that resembles a posterior and is easy to draw from.

It is a mixture of normals, each with a share of Student's t beside it. Those heavy tails keep importance weights
bounded (Hesterberg's defensive mixture, 1995). It is fitted to weighted draws by expectation-maximisation, as in
population Monte Carlo (Cappé, Douc, Guillin, Marin and Robert, 2008).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.numerics.special import LOG_ROOT_TWO_PI

_TAIL_DF = 3.0
_TAIL_SHARE = 0.12
_TAIL_WIDTH = 1.3
"""The heavy part's scale, beside the normal's."""
_DRAWS_PER_NUMBER = 6
"""Effective draws that each fitted mean and covariance needs."""
_MOST_COMPONENTS = 12
_ITERATIONS = 20


@dataclass(frozen=True)
class Proposal:
    """Arrays are by component."""

    shares: Floats
    means: Floats
    roots: Floats
    """root @ root.T is a component's covariance."""

    @cached_property
    def covariance(self) -> Floats:
        gaps = self.means - self.shares @ self.means
        within = self.roots @ self.roots.swapaxes(1, 2)
        return np.asarray(np.tensordot(self.shares, within + gaps[:, :, None] * gaps[:, None, :], 1))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        component = rng.choice(len(self.shares), count, p=self.shares)
        stretch = _TAIL_WIDTH * np.sqrt(_TAIL_DF / rng.chisquare(_TAIL_DF, count))
        points = rng.standard_normal((count, self.means.shape[1]))
        points *= np.where(rng.random(count) < _TAIL_SHARE, stretch, 1.0)[:, None]
        for number, (mean, root) in enumerate(zip(self.means, self.roots, strict=True)):
            points[component == number] = mean + points[component == number] @ root.T
        return points

    def log_density(self, points: Floats) -> Floats:
        size, distances = self.means.shape[1], self._distances(points)
        normal = np.log1p(-_TAIL_SHARE) - size * LOG_ROOT_TWO_PI - distances / 2
        spread = _TAIL_DF * _TAIL_WIDTH**2
        constant = special.gammaln((_TAIL_DF + size) / 2) - special.gammaln(_TAIL_DF / 2)
        constant += np.log(_TAIL_SHARE) - size / 2 * np.log(np.pi * spread)
        heavy = constant - (_TAIL_DF + size) / 2 * np.log1p(distances / spread)
        return np.asarray(np.logaddexp.reduce(np.logaddexp(normal, heavy) + self._log_heights[:, None], axis=0))

    @cached_property
    def _inverses(self) -> Floats:
        return np.linalg.inv(self.roots)

    @cached_property
    def _log_heights(self) -> Floats:
        return np.asarray(np.log(self.shares) - np.linalg.slogdet(self.roots)[1])

    def _distances(self, points: Floats) -> Floats:
        """Squared, of each point from each component."""
        pairs = zip(self.means, self._inverses, strict=True)
        return np.stack([(((points - mean) @ inverse.T) ** 2).sum(axis=1) for mean, inverse in pairs])

    def refitted(self, points: Floats, weights: Floats, rng: np.random.Generator) -> "Proposal":
        """To draws whose weights sum to 1, with more components if they can bear them."""
        size, effective = points.shape[1], 1 / (weights**2).sum()
        affordable = effective / (_DRAWS_PER_NUMBER * (size + 1) * (size + 2) / 2)
        fitted = self
        while len(fitted.shares) < min(affordable - 1, 2 * len(self.shares) + 2, _MOST_COMPONENTS):
            fitted = fitted._split(rng)
        # Each covariance is drawn towards its old self, by as many draws as a noisy one would need.
        before, firmness = fitted.roots @ fitted.roots.swapaxes(1, 2), size + size**2 / 4
        for _ in range(_ITERATIONS if len(fitted.shares) > 1 else 1):
            parts = special.softmax(fitted._log_heights[:, None] - fitted._distances(points) / 2, axis=0) * weights
            shares = parts.sum(axis=1) + 1 / effective
            means = (parts @ points + fitted.means / effective) / shares[:, None]
            scatter = np.stack(
                [(points - mean).T * part @ (points - mean) for mean, part in zip(means, parts, strict=True)]
            )
            covariances = (effective * scatter + firmness * before) / (effective * shares + firmness)[:, None, None]
            fitted = Proposal(shares / shares.sum(), means, np.linalg.cholesky(covariances))
        return fitted

    def _split(self, rng: np.random.Generator) -> "Proposal":
        """With the largest component as two, a little apart."""
        largest, direction = int(self.shares.argmax()), rng.standard_normal(self.means.shape[1])
        shift = self.roots[largest] @ direction / (2 * np.linalg.norm(direction))
        shares, means, roots = (
            np.concatenate([each, each[[largest]]]) for each in (self.shares, self.means, self.roots)
        )
        shares[[largest, -1]] /= 2
        means[[largest, -1]] += [shift, -shift]
        return Proposal(shares, means, roots)
