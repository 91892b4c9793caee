"""A large Hessian's conjugate directions serve as its eigenvectors would."""

import numpy as np
import pytest
from verosim.numerics.curvature import Curvature

SIZE = 130


def hessian_with(least):
    """And the directions that have those least curvatures."""
    rng = np.random.default_rng(len(least))
    axes = np.linalg.qr(rng.normal(size=(SIZE, SIZE)))[0]
    return -(axes * np.append(least, rng.uniform(1, 50, SIZE - len(least))) @ axes.T)[None], axes[:, : len(least)]


@pytest.mark.parametrize("least", [[], [1e-2], [1e-7, 1e-5]])
def test_the_inverse_is_the_covariance(least):
    hessian, _ = hessian_with(least)
    assert Curvature.of(hessian).inverse()[0] @ -hessian[0] == pytest.approx(np.eye(SIZE), abs=1e-5)


@pytest.mark.parametrize("least", [[0.0], [1e-10, 1e-9, 1e-8]])
def test_flat_directions_come_first(least):
    hessian, flat = hessian_with(least)
    curvature = Curvature.of(hessian)
    assert np.flatnonzero(curvature.sizes[0] < 1e-6).tolist() == list(range(len(least)))
    found = curvature.directions[0, :, : len(least)]
    assert flat @ flat.T @ found == pytest.approx(found, abs=1e-6)


@pytest.mark.parametrize("least", [[-1e-3], [-5.0, -0.1], [-1.0] * SIZE])
def test_a_saddle_shows_and_its_step_leads_uphill(least):
    curvature, gradient = Curvature.of(hessian_with(least)[0]), np.cos(np.arange(SIZE))[None]
    assert (curvature.values < 0).sum() == len(least) and curvature.values[0, 0] < 0
    assert np.vecdot(curvature.solve(gradient), gradient) > 0
