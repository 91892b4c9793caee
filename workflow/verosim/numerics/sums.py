"""Values by group: sums along an array's last axis, prepared once for many arrays, and values that groups share."""

from functools import cached_property

import numpy as np
from scipy import sparse

from verosim.arrays import Floats, Integers

_LONG_RUN = 12
"""Sorted groups of this mean size are summed run by run. Shorter runs are quicker as a sparse product."""
_FEW_GROUPS = 16
"""Short runs of so few are quickest as a dense product, which needs no transposed copy."""
_CACHED_VALUES, _LEAST_ROWS = 1 << 16, 512


class Sums:
    """`groups` has the group of each entry, from 0 to `count` - 1."""

    def __init__(self, groups: Integers, count: int) -> None:
        self.groups, self.count = groups, count
        firsts = np.flatnonzero(np.append(len(groups) > 0, groups[1:] != groups[:-1]))
        is_sorted = len(firsts) == count and bool((groups[firsts] == np.arange(count)).all())
        self.is_identity = is_sorted and len(groups) == count
        has_long_runs = is_sorted and len(groups) >= _LONG_RUN * count
        self._sizes = np.diff(firsts, append=len(groups)) if has_long_runs else None
        self._firsts = firsts

    @cached_property
    def _matrix(self) -> sparse.csc_array:
        size = len(self.groups)
        return sparse.csc_array((np.ones(size), self.groups, np.arange(size + 1)), (self.count, size))

    @cached_property
    def _dense(self) -> Floats:
        return np.asarray(np.eye(self.count)[self.groups])

    def __call__(self, values: Floats) -> Floats:
        """The last axis may be 1 long, for a value that all entries share."""
        if np.shape(values)[-1:] != self.groups.shape:
            values = np.broadcast_to(values, (*np.shape(values)[:-1], len(self.groups)))
        if self.is_identity:
            return values
        if self._sizes is not None:
            return np.add.reduceat(values, self._firsts, axis=-1)
        # An infinite value would spoil the other groups' sums as well.
        if self.count <= _FEW_GROUPS and len(self.groups) < _LONG_RUN * _FEW_GROUPS and np.isfinite(values).all():
            return np.asarray((values.reshape(-1, len(self.groups)) @ self._dense).reshape(*values.shape[:-1], -1))
        return np.asarray((self._matrix @ values.reshape(-1, len(self.groups)).T).T.reshape(*values.shape[:-1], -1))

    def spread(self, values: Floats) -> Floats:
        """Each group's value at each of its entries."""
        if self.is_identity:
            return values
        return np.take(values, self.groups, axis=-1) if self._sizes is None else np.repeat(values, self._sizes, axis=-1)


def weighted_squares(matrix: Floats, weights: Floats) -> Floats:
    """matrix' diag(weights) matrix. A matrix times its own transpose takes half the work."""
    found, step = np.zeros((matrix.shape[1],) * 2), max(_CACHED_VALUES // max(matrix.shape[1], 1), _LEAST_ROWS)
    for rows in (slice(first, first + step) for first in range(0, len(matrix), step)):
        root = np.einsum("rc,r->rc", matrix[rows], np.sqrt(np.abs(weights[rows])))
        negative = root[np.flatnonzero(weights[rows] < 0)]
        found += root.T @ root - 2 * negative.T @ negative
    return found


def shared_within(groups: Integers, values: Floats | Integers) -> Floats | Integers | None:
    """The one value of each group, or None if a group has several. Every group from 0 up must have an entry."""
    shared = np.empty(groups.max() + 1, values.dtype)
    shared[groups] = values
    return shared if (shared[groups] == values).all() else None
