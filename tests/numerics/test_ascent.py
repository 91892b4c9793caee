import numpy as np
import pytest
from verosim.numerics.ascent import Ascent
from verosim.numerics.objective import Evaluation


def test_a_step_within_the_trust_radius_is_newtons_though_its_parts_are_long():
    # Rescaled, the two curvatures are alike, so each eigenvector mixes the stiff coordinate with the loose one.
    hessian, peak = -np.array([[1e4, 30], [30, 10]]), np.array([2.0, 0])

    def quadratic(theta, which, **ignored):
        gradient = (theta - peak) @ hessian
        return Evaluation(np.vecdot(gradient, theta - peak) / 2, gradient, hessian[None].copy())

    assert Ascent(quadratic, np.zeros((1, 2)), 1e-9).run(1, 1).theta[0] == pytest.approx(peak, abs=1e-9)
