"""Searches on updated Hessians, against maxima that are known in closed form."""

import numpy as np
import pytest
from verosim.numerics.objective import Evaluation, Obstacles
from verosim.numerics.optimum import Ending
from verosim.numerics.secants import Secants, climb_roughly

COUNTS = np.array([[30.0, 50], [30, 0]])


def poisson(orders):
    """Two counts for each function. Their log-means peak at their logarithms."""

    def objective(theta, which, *, order=2, barrier=0.0):
        orders.append(order)
        means = np.exp(theta)
        return Evaluation((COUNTS[which] * theta - means).sum(1), COUNTS[which] - means, -means[:, None] * np.eye(2))

    return objective


def test_a_peak_takes_one_hessian_and_a_second_search_nothing():
    objective, start = Secants(poisson(orders := [])), np.log([[25.0, 60]])
    found = climb_roughly(objective, start, Obstacles(), 1e-8)
    assert found.theta[0] == pytest.approx(np.log(COUNTS[0]), abs=1e-6)
    assert orders.count(2) == 1
    orders.clear()
    climb_roughly(objective, start, Obstacles(), 1e-8)
    assert not orders


def test_an_asymptote_is_told_from_a_peak():
    found = climb_roughly(Secants(poisson([])), np.full((2, 2), 3.0), Obstacles(), 1e-4)
    assert found.ending.tolist() == [Ending.PEAK, Ending.ASYMPTOTE]
