"""Stacks of a few large matrices, with the matrix axes last. Their structure saves more than a loop over them costs."""

import numpy as np
from scipy.linalg import lapack

from verosim.arrays import Floats

_WORTH_A_LOOP = 32
"""Rows from which Cholesky's method, one matrix at a time, beats NumPy's elimination on the whole stack."""


def symmetric_inverse(matrices: Floats) -> tuple[Floats, Floats]:
    """With the log-determinants. Those are NaN where not positive, and the inverse is the identity if there is none."""
    size = matrices.shape[-1]
    stack = matrices.reshape(-1, size, size)
    inverses, log_determinants = np.empty(stack.shape), np.full(len(stack), np.nan)
    for number in range(len(stack) if size >= _WORTH_A_LOOP else 0):
        root, has_failed = lapack.dpotrf(stack[number].T)
        if not has_failed and np.isfinite(half := np.log(root.diagonal()).sum()):
            upper = lapack.dpotri(root, overwrite_c=True)[0]
            inverses[number], log_determinants[number] = upper + np.triu(upper, 1).T, 2 * half
    if len(left := np.flatnonzero(np.isnan(log_determinants))):
        is_finite = np.asarray(np.isfinite(stack[left]).all(axis=(1, 2)))
        usable = np.where(is_finite[:, None, None], stack[left], np.eye(size))
        sign, log_determinant = np.linalg.slogdet(usable)
        usable[sign == 0] = np.eye(size)
        inverses[left] = np.linalg.inv(usable)
        log_determinants[left] = np.where(is_finite & (sign > 0), log_determinant, np.nan)
    return inverses.reshape(matrices.shape), log_determinants.reshape(matrices.shape[:-2])
