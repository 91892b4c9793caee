"""A distribution that resembles a posterior and is easy to draw from.

It is a mixture of normals, each with a share of Student's t beside it. Those heavy tails keep importance weights
bounded (Hesterberg's defensive mixture, 1995). It is fitted to draws by expectation-maximisation, as in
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
_MOST_COMPONENTS = 16
_NEW_COMPONENTS = 4
_ITERATIONS = 20


@dataclass(frozen=True)
class Proposal:
    """Arrays are by component."""

    shares: Floats
    means: Floats
    roots: Floats
    """root @ root.T is a component's covariance."""

    @cached_property
    def whole(self) -> "Proposal":
        """One component, with the mixture's mean and covariance."""
        mean = self.shares @ self.means
        spreads = np.concatenate([self.roots.swapaxes(1, 2), (self.means - mean)[:, None, :]], axis=1)
        rows = (spreads * np.sqrt(self.shares)[:, None, None]).reshape(-1, len(mean))
        return Proposal(np.ones(1), mean[None], np.linalg.qr(rows).R.T[None])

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
        # NumPy is many times quicker along the points than along their few coordinates.
        columns, pairs = np.ascontiguousarray(points.T), zip(self.means, self._inverses, strict=True)
        standardised = (inverse @ (columns - mean[:, None]) for mean, inverse in pairs)
        return np.stack([np.einsum("dn,dn->n", each, each) for each in standardised])

    @staticmethod
    def around(points: Floats) -> "Proposal":
        """One component, with these points' mean and covariance."""
        mean = points.mean(axis=0)
        root = np.linalg.qr((points - mean) / np.sqrt(len(points))).R.T
        return Proposal(np.ones(1), mean[None], root[None])

    def joined(self, other: "Proposal", share: float) -> "Proposal":
        """With the other's components too, which together take that share."""
        shares = np.concatenate([(1 - share) * self.shares, share * other.shares])
        return Proposal(shares, np.concatenate([self.means, other.means]), np.concatenate([self.roots, other.roots]))

    def refitted(self, points: Floats, effective: float, rng: np.random.Generator) -> "Proposal":
        """To draws of equal weight that are worth so many independent ones, adding the components they can bear."""
        size, fitted, points = points.shape[1], self, np.asfortranarray(points)
        affordable = effective / (_DRAWS_PER_NUMBER * (size + 1) * (size + 2) / 2)
        while len(fitted.shares) < min(affordable - 1, len(self.shares) + _NEW_COMPONENTS, _MOST_COMPONENTS):
            # As in k-means++, a new component starts where the draws are furthest from the others.
            distances = fitted._distances(points).min(axis=0)
            mean = points[rng.choice(len(points), p=distances / distances.sum())]
            new = Proposal(np.ones(1), mean[None], Proposal.around(points).roots / 2)
            fitted = fitted.joined(new, 1 / (len(fitted.shares) + 2))
        # Each covariance is drawn towards its old self, by as many draws as a noisy one would need.
        before, firmness = fitted.roots @ fitted.roots.swapaxes(1, 2), size + size**2 / 4
        for _ in range(_ITERATIONS if len(fitted.shares) > 1 else 1):
            parts = special.softmax(fitted._log_heights[:, None] - fitted._distances(points) / 2, axis=0)
            parts *= effective / len(points)
            counts = parts.sum(axis=1)
            means = (parts @ points + fitted.means) / (counts + 1)[:, None]
            centred = (points.T - mean[:, None] for mean in means)
            scatter = [each * part @ each.T for each, part in zip(centred, parts, strict=True)]
            covariances = (np.stack(scatter) + firmness * before) / (counts + firmness)[:, None, None]
            fitted = Proposal((counts + 1) / (counts + 1).sum(), means, np.linalg.cholesky(covariances))
        return fitted
