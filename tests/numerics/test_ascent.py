import numpy as np
import pytest
from verosim.numerics.ascent import Ascent
from verosim.numerics.objective import Evaluation
from verosim.numerics.optimum import Ending
from verosim.numerics.walls import best_shares


def test_a_step_within_the_trust_radius_is_newtons_though_its_parts_are_long():
    # Rescaled, the two curvatures are alike, so each eigenvector mixes the stiff coordinate with the loose one.
    hessian, peak = -np.array([[1e4, 30], [30, 10]]), np.array([2.0, 0])

    def quadratic(theta, which, **ignored):
        gradient = (theta - peak) @ hessian
        return Evaluation(np.vecdot(gradient, theta - peak) / 2, gradient, hessian[None].copy())

    assert Ascent(quadratic, np.zeros((1, 2)), 1e-9).run(1, 1).theta[0] == pytest.approx(peak, abs=1e-9)


@np.errstate(divide="ignore")
def test_the_way_back_from_infinity_takes_several_steps_as_one():
    def bump(theta, which, **ignored):
        rate = np.exp(theta)
        return Evaluation((rate - rate**2 / 2)[:, 0], rate - rate**2, (rate - 2 * rate**2)[:, :, None])

    found = Ascent(bump, np.full((1, 1), -17.0), 1e-9).run(16, 16)
    assert (found.ending[0], found.theta[0, 0]) == (Ending.PEAK, pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize("width", [1e-2, 1e-5, 1e-9])
@np.errstate(over="ignore")
def test_steps_stop_where_their_wall_can_be_seen(width):
    walls = np.array([0.003, 0.41, 0.97])

    def slope_to_wall(theta, which, **ignored):
        return Evaluation(theta[:, 0] - width * np.exp((theta[:, 0] - walls[which]) / width), None, None)

    shares = best_shares(slope_to_wall, np.arange(3), np.zeros((3, 1)), np.ones((3, 1)))
    curvatures = np.exp((shares - walls) / width) / width
    assert (curvatures > 1).all() and (shares < walls + 3 * width).all()


def test_a_search_ends_at_once_where_slopes_contradict_values():
    calls = []

    def too_rough(theta, which, **ignored):
        calls.append(theta)
        return Evaluation(-theta[:, 0], np.ones((1, 1)), -np.ones((1, 1, 1)))

    assert Ascent(too_rough, np.zeros((1, 1)), 1e-9, noise=1e-5).run(100, 100).ending[0] == Ending.ROUGH
    assert len(calls) == 3
