"""The latent effects given the data, by the normal approximation at their mode.

Their uncertainty has three parts: their own at given coordinates; that of the coordinates, with which the mode moves
(Kass and Steffey, JASA 84, 1989); and that of the smoothing parameters.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from verosim.arrays import Floats, Integers
from verosim.models.latent.design import LatentDesign
from verosim.models.latent.effects import Clusters, Effects
from verosim.models.latent.laplace import Laplace
from verosim.models.latent.mode import Mode
from verosim.models.mixed.effects import Term
from verosim.numerics import differences
from verosim.numerics.sparse_cholesky import square_root

_SOLVED_VALUES = 1 << 22
"""Effects × points solved for at once."""


class Located(NamedTuple):
    """What some terms add to one predictor at each new row. Slopes have the rows first."""

    means: Floats
    mean_slopes: Floats
    """By the searched coordinates, then by the wiggles' standard normals."""
    variances: Floats
    variance_slopes: Floats
    """By the searched coordinates."""


@dataclass(frozen=True, eq=False)
class Conditional:
    mode: Mode
    saturation: Floats
    """The slopes of the coordinates as the likelihood sees them."""
    roughness: Floats
    """A root of the covariance that an unknown smoothness adds: by the searched coordinates, then by the wiggles."""

    @property
    def design(self) -> LatentDesign:
        return self.mode.joint.integrand.design

    @property
    def effects(self) -> Floats:
        return self.mode.trial.effects

    @property
    def wiggles(self) -> Floats:
        return self.effects[self.design.sparse.size :]

    @cached_property
    def _responses(self) -> Floats:
        """Of the mode to each searched coordinate. It keeps the density's slope at 0."""
        joint, trial, places = self.mode.joint, self.mode.trial, np.arange(self.design.searched)
        points = differences.shifted(joint.theta[None], places, central=True)
        moved = np.stack([replace(joint, theta=point).at(trial.effects).gradient for point in points])
        return self.mode.precision.solve(differences.slopes(trial.gradient, moved, places).T * self.saturation[places])

    @cached_property
    def _roughening(self) -> tuple[Floats, Floats]:
        """In the wiggles' own standard normals: a root of what roughness adds, and one of their whole covariance."""
        added = self.mode.precision.root.T @ self.roughness[self.design.searched :]
        return added, square_root(np.hstack([np.eye(len(added)), added]))

    @cached_property
    def shifts(self) -> Floats:
        """Of the searched coordinates, by each wiggle's standard normal: a rougher curve has another line too."""
        added, whole = self._roughening
        return np.asarray(self.roughness[: self.design.searched] @ np.linalg.solve(whole, added).T)

    @cached_property
    def slopes(self) -> Floats:
        """Of the effects: by the searched coordinates, then by a standard normal for each wiggle."""
        precision = self.mode.precision
        spread = precision.border_spread @ self._roughening[1]
        return np.hstack([self._responses, np.vstack([-precision.regression @ spread, spread])])

    def draw(self, rng: np.random.Generator) -> Floats:
        """Of the sparse effects, with the wiggles at their mode."""
        return np.asarray(self.effects + np.append(self.mode.precision.factor.draw(rng, 1), 0 * self.wiggles))

    def of_clusters(self, clusters: Clusters) -> Iterator[tuple[Term, str, Floats, Floats]]:
        """Each effect's term and name, and each cluster's mode and standard error. They take the rest as known."""
        term, at = clusters.term, self.design.terms[clusters]
        width, run = len(term.names), self.design.sparse.entry_runs[self.design.sparse.terms.index(clusters)]
        lower, covariances = np.tril_indices(width), np.empty((width, width, len(term.factor.levels)))
        inverse = self.mode.precision.factor.inverse[self.design.sparse.slots[run]]
        covariances[lower] = covariances[lower[::-1]] = inverse.reshape(len(lower[0]), -1)
        modes = term.scaling @ self.effects[at.effects].reshape(width, -1)
        errors = np.sqrt(np.einsum("ea,abc,eb->ec", term.scaling, covariances, term.scaling))
        yield from ((term, *each) for each in zip(term.names, modes, errors, strict=True))

    def located(self, terms: list[Effects], frame: pd.DataFrame) -> Located:
        """A term that the frame does not locate adds its mean over the sample."""
        theta, first = self.mode.joint.theta, self.design.sparse.size
        weights, variances = self._kriging(terms, theta, frame)
        places = np.r_[*(self.design.terms[each].coordinates for each in terms)]
        moved = [self._kriging(terms, point, frame) for point in differences.shifted(theta[None], places, True)]
        means, slopes = weights @ self.effects[:first], weights @ self.slopes[:first]
        moved_means = np.stack([each @ self.effects[:first] for each, _ in moved])
        slopes[:, places] += differences.slopes(means, moved_means, places).T * self.saturation[places]
        variance_slopes = np.zeros((len(frame), self.design.searched))
        variance_slopes[:, places] = differences.slopes(variances, np.stack([each for _, each in moved]), places).T
        variance_slopes *= self.saturation[: self.design.searched]
        step = max(_SOLVED_VALUES // first, 1)
        for start in range(0, len(frame), step):
            own = weights[start : start + step].T.toarray()
            variances[start : start + step] += (own * self.mode.precision.factor.solve(own)).sum(axis=0)
        return Located(means, slopes, variances, variance_slopes)

    def _kriging(self, terms: list[Effects], theta: Floats, frame: pd.DataFrame) -> tuple[sparse.csr_array, Floats]:
        """Those terms' weights of all the sparse effects, and the variance that they leave."""
        parts, variances = [], np.zeros(len(frame))
        for term, at in self.design.terms.items():
            if term not in terms:
                parts.append(sparse.csr_array((len(frame), len(term))))
            elif term.is_located_by(frame):
                ((weights, own),) = term.krigings(theta[None, at.coordinates], frame)
                parts.append(weights)
                variances += own
            else:
                assert term.shares is not None
                parts.append(sparse.csr_array(np.outer(np.ones(len(frame)), term.shares)))
                variances += term.unsampled_variances(theta[None, at.coordinates])
        return sparse.hstack(parts, format="csr"), variances


@dataclass(eq=False)
class Given:
    """The effects given one member's data, at one point. The last are kept."""

    laplace: Laplace
    with_smoothness: Callable[[Floats], Floats]
    roughness: Floats
    _last: tuple[tuple[int, bytes], Conditional] | None = None

    def __call__(self, theta: Floats, member: int = 0) -> Conditional:
        design = self.laplace.design
        key = member, theta[: design.searched].tobytes()
        if not self._last or self._last[0] != key:
            self._last, (point,) = None, self.with_smoothness(theta[None])
            self._last = key, Conditional(self.laplace.mode(point, member), design.saturated(point)[1], self.roughness)
        return self._last[1]


def by_point(given: Given, searched: Floats, members: Integers) -> Iterator[tuple[Integers, Conditional]]:
    """For each different point, the requests that are at it. Most often all are at the maximum."""
    keys = np.column_stack([members, searched])
    if (keys == keys[0]).all():
        yield np.arange(len(keys)), given(searched[0], int(members[0]))
        return
    distinct, which = np.unique(keys, axis=0, return_inverse=True)
    for number, key in enumerate(distinct):
        yield np.flatnonzero(which == number), given(key[1:], int(key[0]))
