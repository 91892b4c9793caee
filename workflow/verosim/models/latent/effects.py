"""Latent effects with a sparse design: those of clusters, of a series and of a field."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import lapack

from verosim.arrays import Floats, Integers
from verosim.language.labels import label_of
from verosim.language.latent_terms import LatentTerm
from verosim.models.latent.correlations import Correlation, Inverse, Kriging, matern
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.effects import Factor, Term
from verosim.numerics.sparse_cholesky import log_determinant

LEAST_SD = 1e-4
"""In a predictor's unit. Beside a smaller one, the likelihood's derivatives would be lost in rounding."""
_AS_ONE, _AS_LEVEL = 1 - 1e-4, 0.99
"""The correlation between the furthest effects that stands for an infinite range: within several series, and in a
single one or a field. What all effects share is the intercept's, so there a longer range only inflates the sd."""
EARTH_RADIUS = 6371.0
"""In kilometres, the mean one."""


class Effects(ABC):
    """All that the engine needs of a term. `own` are the term's coordinates."""

    predictor: int
    shares: Floats | None = None
    """Of the effects, if new rows are like those of the sample, and not from anywhere: their mean is then known."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of effects."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of coordinates."""

    @property
    @abstractmethod
    def design(self) -> tuple[Integers, Floats]:
        """Z: the effects that bear on each row of the sample, and what each adds to it. Rows are the last axis."""

    @property
    @abstractmethod
    def entries(self) -> Integers:
        """The rows and the columns at which Q is not 0, on one side of its diagonal and on it."""

    @abstractmethod
    def precision(self, own: Floats) -> Inverse: ...

    @abstractmethod
    def slopes(self, own: Floats) -> list[Inverse]:
        """Of the precision, by each coordinate."""

    @abstractmethod
    def limits(self, unit: float) -> Floats:
        """The least and the greatest value of each coordinate that can be computed with, given its predictor's unit."""

    @abstractmethod
    def covariances(self, points: Floats) -> Floats:
        """Of the effects that bear on a new row, about their mean: for each row of coordinates."""

    @abstractmethod
    def loadings(self, frame: pd.DataFrame) -> Floats:
        """What each of those adds to each new row."""

    @abstractmethod
    def is_located_by(self, frame: pd.DataFrame) -> bool:
        """Whether the frame says where its rows lie among the effects."""

    @abstractmethod
    def krigings(self, points: Floats, frame: pd.DataFrame) -> Iterator[Kriging]:
        """What it adds to each of those rows, given all the effects: for each row of coordinates."""

    def unsampled_variances(self, points: Floats) -> Floats:
        """Of the mean of new rows, about that of the sample's effects with their `shares`: for each point."""
        return np.zeros(len(points))


@dataclass(frozen=True, eq=False)
class Clusters(Effects):
    """Ordinary random effects: all clusters' first effects, then their second ones."""

    term: Term
    predictor: int

    def __len__(self) -> int:
        return len(self.term.names) * self._count

    @property
    def _count(self) -> int:
        return len(self.term.factor.levels)

    @cached_property
    def _covariance(self) -> Covariance:
        return Covariance([replace(self.term, place=0)])

    @property
    def width(self) -> int:
        return len(self._covariance)

    @cached_property
    def design(self) -> tuple[Integers, Floats]:
        return self._effects_of(self.term.factor.clusters), self.term.loadings(self.term.design.matrix)

    def _effects_of(self, clusters: Integers) -> Integers:
        return np.add.outer(self._count * np.arange(len(self.term.names)), clusters)

    @cached_property
    def _pairs(self) -> Integers:
        return np.stack(np.tril_indices(len(self.term.names)))

    @cached_property
    def entries(self) -> Integers:
        return self._effects_of(np.arange(self._count))[self._pairs].reshape(2, -1)

    def covariances(self, points: Floats) -> Floats:
        roots = np.moveaxis(self._covariance.factor(points), -1, 0)
        return np.asarray(roots @ roots.swapaxes(1, 2))

    def inverse_root(self, own: Floats) -> Floats:
        root = self._covariance.factor(own[None])[:, :, 0]
        return np.asarray(lapack.dtrtri(root, lower=True)[0])

    def precision(self, own: Floats) -> Inverse:
        root = self.inverse_root(own)
        return Inverse(np.repeat((root.T @ root)[*self._pairs], self._count), self._count * log_determinant(root))

    def slopes(self, own: Floats) -> list[Inverse]:
        root, found = self.inverse_root(own), []
        for row, column, slope in zip(*self._covariance.entries, self._covariance.slopes(own), strict=True):
            half = -slope * np.outer(root.T @ root[:, row], root[column])
            values = np.repeat((half + half.T)[*self._pairs], self._count)
            found.append(Inverse(values, -2.0 * self._count * (row == column)))
        return found

    def limits(self, unit: float) -> Floats:
        return np.stack(
            [np.where(self._covariance.is_diagonal, np.log(LEAST_SD), -np.inf), np.full(self.width, np.inf)]
        )

    def loadings(self, frame: pd.DataFrame) -> Floats:
        return self.term.loadings(self.term.design.at(frame))

    def is_located_by(self, frame: pd.DataFrame) -> bool:
        return set(self.term.factor.columns) <= set(frame)

    def krigings(self, points: Floats, frame: pd.DataFrame) -> Iterator[Kriging]:
        clusters = _clusters_in(frame, self.term.factor)
        is_known, effects, loadings = clusters >= 0, self._effects_of(np.maximum(clusters, 0)), self.loadings(frame)
        places = np.broadcast_to(np.arange(len(frame)), effects.shape).ravel(), effects.ravel()
        weights = sparse.csr_array(((loadings * is_known).ravel(), places), (len(frame), len(self)))
        for covariance in self.covariances(points):
            yield Kriging(weights, (loadings * (covariance @ loadings)).sum(axis=0) * ~is_known)


@dataclass(frozen=True, eq=False)
class Process(Effects):
    """A series or a field. Its coordinates are the logarithms of its sd and of its range."""

    term: LatentTerm
    name: str
    """`ar1` or `field`; or the whole term, where a parameter has several."""
    parameter: str
    predictor: int
    correlation: Correlation
    effects: Integers
    """That of each row of the sample."""
    series: Factor | None = None
    shares: Floats | None = None
    keeps_to_laplace: bool = False

    def __len__(self) -> int:
        return len(self.correlation.points)

    @property
    def width(self) -> int:
        return 2

    @property
    def is_single(self) -> bool:
        return self.series is None or len(self.series.levels) == 1

    @cached_property
    def design(self) -> tuple[Integers, Floats]:
        return self.effects[None], np.ones((1, len(self.effects)))

    @property
    def entries(self) -> Integers:
        return self.correlation.entries

    def precision(self, own: Floats) -> Inverse:
        values, log_determinant = self.correlation.inverse(own[1])
        return Inverse(values * np.exp(-2 * own[0]), log_determinant - 2 * own[0] * len(self))

    def slopes(self, own: Floats) -> list[Inverse]:
        by_sd, by_range = -2 * self.precision(own).values, self.correlation.slopes(own[1])
        return [Inverse(by_sd, -2.0 * len(self)), by_range._replace(values=by_range.values * np.exp(-2 * own[0]))]

    def limits(self, unit: float) -> Floats:
        longest = self.correlation.extent / self.correlation.reach(_AS_LEVEL if self.is_single else _AS_ONE)
        return np.array([[np.log(LEAST_SD * unit), -np.inf], [np.inf, np.log(longest)]])

    def covariances(self, points: Floats) -> Floats:
        variances = np.exp(2 * points[:, 0])
        if self.shares is not None:
            ranges, which = np.unique(points[:, 1], return_inverse=True)
            variances *= 1 - np.array([self.correlation.average(each, self.shares) for each in ranges])[which]
        return np.asarray(variances[:, None, None])

    def loadings(self, frame: pd.DataFrame) -> Floats:
        return np.ones((1, len(frame)))

    def is_located_by(self, frame: pd.DataFrame) -> bool:
        return {*self.term.columns, *self.term.within} <= set(frame)

    def krigings(self, points: Floats, frame: pd.DataFrame) -> Iterator[Kriging]:
        series = _clusters_in(frame, self.series) if self.series else np.zeros(len(frame), np.intp)
        places = points_of(self.term, frame, series)
        for log_sd, log_range in points:
            weights, variances = self.correlation.kriging(log_range, places)
            yield Kriging(weights, variances * np.exp(2 * log_sd))

    def unsampled_variances(self, points: Floats) -> Floats:
        """Each place stands for the ground around it, and differs from that about as from its nearest neighbour.

        So the mean of an area is never known exactly, and a field without correlation counts as the rows' own noise.
        """
        assert self.shares is not None
        unlike = 1 - matern(self.correlation.gaps / np.exp(points[:, 1:]), self.correlation.smoothness)
        return np.asarray(np.exp(2 * points[:, 0]) * (unlike @ self.shares**2))


def axes_of(term: LatentTerm, frame: pd.DataFrame) -> list[Floats]:
    with np.errstate(all="ignore"):
        return [np.asarray(axis.evaluate(frame), float) for axis in term.axes]


def points_of(term: LatentTerm, frame: pd.DataFrame, series: Integers) -> Floats:
    """Where each row lies. On the globe distances are chords, under which every Matérn correlation is valid."""
    axes = axes_of(term, frame)
    if term.kind == "ar1":
        return np.column_stack([series, *axes])
    if not term.is_geographic:
        return np.column_stack(axes)
    longitude, latitude = np.radians(axes[0] % 360), np.radians(axes[1])
    around = np.cos(latitude)
    on_sphere = np.column_stack([around * np.cos(longitude), around * np.sin(longitude), np.sin(latitude)])
    return np.asarray(EARTH_RADIUS * on_sphere)


def _clusters_in(frame: pd.DataFrame, factor: Factor) -> Integers:
    """Of each row: -1 for a new one."""
    labels = [":".join(map(label_of, row)) for row in zip(*(frame[name] for name in factor.columns), strict=True)]
    return np.asarray(pd.Index(factor.levels).get_indexer(labels))
