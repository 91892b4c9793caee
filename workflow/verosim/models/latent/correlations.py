"""Effects of variance 1 whose correlation falls with distance, along a line or over a map.

Each has one coordinate, the logarithm of its range in the data's own units.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import optimize, sparse, spatial
from scipy.linalg import blas, lapack

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics import sparse_cholesky

_Found = TypeVar("_Found")
_MOST_AVERAGED = 2_000
JITTER = 1e-10
"""The share of an effect's variance that is always its own, so that two points may be as close as they like."""


class Inverse(NamedTuple):
    """Of a covariance, at its entries; or the derivatives of the same."""

    values: Floats
    log_determinant: float


class Kriging(NamedTuple):
    """Effects at new points, given those at the known ones."""

    weights: sparse.csr_array
    variances: Floats


def at_last_range(method: Callable[[Any, float], _Found]) -> Callable[[Any, float], _Found]:
    """Keeps a method's last result. A search moves the other coordinates at one range, for most of a Hessian."""

    def remembering(self: Any, log_range: float) -> _Found:
        last: tuple[float, _Found] | None = vars(self).get(key := f"_last_{method.__name__}")
        if not last or last[0] != log_range:
            last = vars(self)[key] = log_range, method(self, log_range)
        return last[1]

    return remembering


class Correlation(ABC):
    points: Floats
    """By effect and axis."""
    smoothness: float = 0.5
    places: Floats | None = None
    """The points, if the inverse links only those that lie near each other on a map."""

    @property
    @abstractmethod
    def entries(self) -> Integers:
        """The rows and the columns at which the inverse is not 0, on one side of its diagonal and on it."""

    @abstractmethod
    def inverse(self, log_range: float) -> Inverse: ...

    @abstractmethod
    def slopes(self, log_range: float) -> Inverse: ...

    @abstractmethod
    def kriging(self, log_range: float, points: Floats) -> Kriging: ...

    @property
    @abstractmethod
    def gaps(self) -> Floats:
        """The distances between neighbours."""

    @property
    @abstractmethod
    def extent(self) -> float:
        """About the longest distance between correlated effects."""

    def average(self, log_range: float, shares: Floats) -> float:
        """Between two effects that are drawn with these chances. Of very many, an even selection stands for all."""
        step = -(-len(shares) // _MOST_AVERAGED)
        points, shares = self.points[::step], shares[::step] / shares[::step].sum()
        distances = spatial.distance.cdist(points, points) / np.exp(log_range)
        return float(shares @ matern(distances, self.smoothness) @ shares)

    def reach(self, correlation: float) -> float:
        """The distance at which the correlation has fallen to this, in ranges."""
        return float(optimize.brentq(lambda each: matern(np.asarray(each), self.smoothness) - correlation, 0, 100))


@dataclass(frozen=True, eq=False)
class Chains(Correlation):
    """exp(-time / range) within each series: Markov chains, whose precision has one entry for each step."""

    points: Floats
    """Each effect's series and time, sorted."""

    @cached_property
    def _steps(self) -> Integers:
        """The effects that another follows."""
        return np.flatnonzero(np.diff(self.points[:, 0]) == 0)

    @cached_property
    def gaps(self) -> Floats:
        return np.diff(self.points[:, 1])[self._steps]

    @cached_property
    def entries(self) -> Integers:
        every = np.arange(len(self.points))
        return np.stack([np.append(every, self._steps + 1), np.append(every, self._steps)])

    @cached_property
    def extent(self) -> float:
        return float(np.bincount(self.points[self._steps, 0].astype(np.intp), self.gaps).max())

    @at_last_range
    def inverse(self, log_range: float) -> Inverse:
        rho, innovation = _step(self.gaps / np.exp(log_range))
        values = self._values(1.0, 1 / innovation - 1, rho**2 / innovation, -rho / innovation)
        return Inverse(values, -float(np.log(innovation).sum()))

    @at_last_range
    def slopes(self, log_range: float) -> Inverse:
        distances = self.gaps / np.exp(log_range)
        rho, innovation = _step(distances)
        rise = 2 * (1 - JITTER) * distances * rho**2 / innovation  # Of -log(innovation).
        earlier, between = rho**2 * (rise + 2 * distances), -rho * (rise + distances)
        return Inverse(self._values(0.0, *(each / innovation for each in (rise, earlier, between))), float(rise.sum()))

    def _values(self, alone: float, later: Floats, earlier: Floats, between: Floats) -> Floats:
        """From what each step adds at its two ends."""
        diagonal = np.full(len(self.points), alone)
        diagonal[self._steps + 1] += later
        diagonal[self._steps] += earlier
        return np.append(diagonal, between)

    def kriging(self, log_range: float, points: Floats) -> Kriging:
        """Only the known effects just before and just after a time bear on it."""
        size, in_order = len(self.points), self.points @ [1, 1j]
        after = np.searchsorted(in_order, points @ [1, 1j])
        sides = np.clip([after - 1, after], 0, size - 1)
        is_known = (self.points[sides, 0] == points[:, 0]) & [after > 0, after < size]
        distances = np.abs(self.points[sides, 1] - points[:, 1]) / np.exp(log_range)
        rho, innovation = _step(np.where(is_known, distances, np.inf))
        whole = innovation[0] + rho[0] ** 2 * innovation[1]
        places = np.tile(np.arange(len(points)), 2), sides.ravel()
        weights = sparse.csr_array(((rho * innovation[::-1] / whole).ravel(), places), (len(points), size))
        return Kriging(weights, innovation.prod(axis=0) / whole)


def _step(distances: Floats) -> tuple[Floats, Floats]:
    """The correlation over so many ranges, and the variance that it leaves."""
    return np.exp(-distances), JITTER - (1 - JITTER) * np.expm1(-2 * distances)


class Field(Correlation):
    """Matérn's, between any places."""

    def __init__(self, points: Floats, smoothness: float) -> None:
        self.points, self.smoothness = points, smoothness

    @cached_property
    def gaps(self) -> Floats:
        return np.asarray(spatial.KDTree(self.points).query(self.points, 2)[0][:, 1])

    @cached_property
    def extent(self) -> float:
        """Between the places that lie furthest from the centre."""
        remoteness = np.linalg.norm(self.points - self.points.mean(axis=0), axis=1)
        return float(spatial.distance.pdist(self.points[np.argsort(remoteness)[-_MOST_AVERAGED:]]).max())

    def _correlations(self, distances: Floats, log_range: float) -> Floats:
        return (1 - JITTER) * matern(distances / np.exp(log_range), self.smoothness)

    def _changes(self, distances: Floats, log_range: float) -> Floats:
        return (1 - JITTER) * matern_slope(distances / np.exp(log_range), self.smoothness)


class ExactField(Field):
    """By dense algebra."""

    @cached_property
    def _is_entry(self) -> Flags:
        return ~np.tri(len(self.points), k=-1, dtype=bool)

    @cached_property
    def _distances(self) -> Floats:
        return np.asarray(spatial.distance.cdist(self.points, self.points)[self._is_entry])

    @cached_property
    def entries(self) -> Integers:
        return np.stack(np.nonzero(self._is_entry))

    @at_last_range
    def inverse(self, log_range: float) -> Inverse:
        matrix = np.zeros(self._is_entry.shape)
        matrix[self._is_entry] = self._correlations(self._distances, log_range)
        np.fill_diagonal(matrix, 1)
        root = sparse_cholesky.cholesky(matrix.T)
        log_determinant = -sparse_cholesky.log_determinant(root)
        return Inverse(lapack.dpotri(root, lower=True, overwrite_c=True)[0].T[self._is_entry], log_determinant)

    def _whole(self, values: Floats) -> Floats:
        """The symmetric matrix with these entries."""
        matrix = np.empty(self._is_entry.shape)
        matrix[self._is_entry] = matrix.T[self._is_entry] = values
        return matrix

    def times(self, values: Floats, columns: Floats) -> Floats:
        """That matrix times a few columns. Its entries are in the packed order of BLAS."""
        return np.column_stack([blas.dspmv(len(each), 1, values, each, lower=True) for each in columns.T])

    @at_last_range
    def slopes(self, log_range: float) -> Inverse:
        inverse = self._whole(self.inverse(log_range).values)
        change = inverse @ self._whole(self.own_slopes(log_range))
        return Inverse(-(change @ inverse)[self._is_entry], -float(change.trace()))

    @at_last_range
    def own_slopes(self, log_range: float) -> Floats:
        """Of the correlations themselves, at the entries."""
        return self._changes(self._distances, log_range)

    def kriging(self, log_range: float, points: Floats) -> Kriging:
        correlations = self._correlations(spatial.distance.cdist(points, self.points), log_range)
        weights = correlations @ self._whole(self.inverse(log_range).values)
        return Kriging(sparse.csr_array(weights), np.maximum(1 - np.vecdot(weights, correlations), 0))


def matern(distances: Floats, smoothness: float) -> Floats:
    """At so many ranges: 2^(1 - ν) d^ν K_ν(d) / Γ(ν), which is elementary where ν is half an odd number."""
    if smoothness == 0.5:
        return np.exp(-distances)
    return np.asarray((1 + distances + (distances**2 / 3 if smoothness == 2.5 else 0)) * np.exp(-distances))


def matern_slope(distances: Floats, smoothness: float) -> Floats:
    """By the logarithm of the range."""
    if smoothness == 0.5:
        return distances * np.exp(-distances)
    return np.asarray(distances**2 * ((1 + distances) / 3 if smoothness == 2.5 else 1) * np.exp(-distances))
