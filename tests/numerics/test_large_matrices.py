"""Inverses of stacks, by either method."""

import numpy as np
import pytest
from verosim.numerics.large_matrices import symmetric_inverse


@pytest.mark.parametrize("size", [3, 40])
def test_each_matrix_of_a_stack_is_inverted_or_marked(size):
    root = np.random.default_rng(0).normal(size=(size, 2 * size))
    definite, indefinite = root @ root.T, np.diag([-1.0, *np.arange(1.0, size)])
    with np.errstate(all="ignore"):
        inverses, logs = symmetric_inverse(np.array([[definite, indefinite], [0 * definite, np.nan * definite]]))
    np.testing.assert_allclose(inverses[0], np.linalg.inv([definite, indefinite]), atol=1e-12)
    np.testing.assert_array_equal(inverses[1], [np.eye(size)] * 2)
    np.testing.assert_allclose(logs.ravel(), [np.linalg.slogdet(definite)[1], np.nan, np.nan, np.nan])
