"""Recursions along a sequence, in a number of array operations that grows with the logarithm of its length.

Steps that can be joined in any grouping are joined in pairs, the recursion of half the length is solved, and the
values in between are filled in (the work-efficient prefix scan: Blelloch, 1990; for hidden Markov models, Hassan,
Särkkä and García-Fernández, IEEE Transactions on Signal Processing 69, 2021).

Time is the last axis of every array, and the first is for recursions that run side by side. Each function returns
the starting value and then the value after every step.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from verosim.arrays import Floats, Integers

Steps = tuple[Any, ...]


def _scan(first: Any, steps: Steps, join: Callable[[Steps, Steps], Steps], apply: Callable[[Any, Steps], Any]) -> Any:
    count = steps[0].shape[-1]
    values = np.empty((*first.shape, count + 1), first.dtype)
    # Products of contiguous arrays are twice as quick.
    earlier, later = (tuple(np.ascontiguousarray(each[..., start::2]) for each in steps) for start in (0, 1))
    if count == 1:
        even = first[..., None]
    else:
        even = _scan(first, join(tuple(each[..., : count // 2] for each in earlier), later), join, apply)
    values[..., ::2] = even
    values[..., 1::2] = apply(even[..., : (count + 1) // 2], earlier)
    return values


def _matrix_product(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("pikt,pkjt->pijt", left, right))


def vector_product(vectors: Floats, matrices: Floats) -> Floats:
    return np.asarray(np.einsum("pit,pijt->pjt", vectors, matrices))


def products(first: Floats, matrices: Floats) -> Floats:
    """v ← v M."""
    values = _scan(first, (matrices,), lambda a, b: (_matrix_product(a[0], b[0]),), lambda v, m: vector_product(v, *m))
    return np.asarray(values)


def normalised_products(first: Floats, matrices: Floats) -> Floats:
    """v ← v M, scaled to sum to 1. No row of a matrix may be so far below another as to underflow."""

    def join(earlier: Steps, later: Steps) -> Steps:
        joined = _matrix_product(earlier[0], later[0])
        joined *= 1 / joined.sum(axis=(1, 2), keepdims=True)
        return (joined,)

    def apply(vectors: Floats, steps: Steps) -> Floats:
        moved = vector_product(vectors, steps[0])
        moved /= moved.sum(axis=1, keepdims=True)
        return moved

    return np.asarray(_scan(first, (matrices,), join, apply))


def affine(first: Floats, matrices: Floats, offsets: Floats) -> Floats:
    """V ← V M + C, where V has several rows."""

    def apply(values: Floats, steps: Steps) -> Floats:
        moved = _matrix_product(values, steps[0])
        moved += steps[1]
        return moved

    def join(earlier: Steps, later: Steps) -> Steps:
        return _matrix_product(earlier[0], later[0]), apply(earlier[1], later)

    return np.asarray(_scan(first, (matrices, offsets), join, apply))


def best_sums(first: Floats, matrices: Floats) -> Floats:
    """v[j] ← the greatest v[i] + M[i, j], less a constant: Viterbi's recursion."""

    def best(left: Floats, right: Floats) -> Floats:
        found = left[:, :, 0, None] + right[:, None, 0]
        for middle in range(1, right.shape[1]):
            np.maximum(found, left[:, :, middle, None] + right[:, None, middle], out=found)
        return np.asarray(found - found.max(axis=(1, 2), keepdims=True))

    values = _scan(first, (matrices,), lambda a, b: (best(a[0], b[0]),), lambda v, m: best(v[:, None], m[0])[:, 0])
    return np.asarray(values)


def followed(first: Integers, successors: Integers) -> Integers:
    """state ← successors[state]."""

    def apply(states: Integers, steps: Steps) -> Integers:
        return np.take_along_axis(steps[0], states, axis=1)

    return np.asarray(_scan(first[:, None], (successors,), lambda a, b: (apply(a[0], b),), apply)[:, 0])
