"""Searches over the roots of shares, on likelihoods whose maxima are known in closed form."""

import numpy as np
import pytest
from scipy import special
from statsmodels.tools.numdiff import approx_fprime
from verosim.numerics.objective import Evaluation, Obstacles, Penalty, linear_target
from verosim.numerics.optimum import Ending
from verosim.numerics.shares import Shares
from verosim.numerics.unfolding import climb_unfolded

SETS = [np.array([0, 1, 2]), np.array([4])]
SHARES = Shares(SETS, 5)
ONLY = np.zeros(1, int)


def shares_of(theta, places):
    return special.softmax(np.append(0, theta[places]))


def multinomials(*counts, calls=None):
    """One for each set, and a parabola about 3 in the coordinate between them."""

    def objective(theta, which, *, order=2, barrier=0.0):
        if calls is not None:
            calls.append(theta)
        value, gradient, hessian = -((theta[0, 3] - 3) ** 2) / 2, np.zeros(5), np.zeros((5, 5))
        gradient[3], hessian[3, 3] = 3 - theta[0, 3], -1
        for places, own in zip(SETS, counts, strict=True):
            shares = shares_of(theta[0], places)
            value += np.dot(own, np.log(shares))
            gradient[places] = (own - sum(own) * shares)[1:]
            hessian[np.ix_(places, places)] = sum(own) * (np.outer(shares, shares) - np.diag(shares))[1:, 1:]
        return Evaluation(np.array([value]), gradient[None], hessian[None])

    return objective


@pytest.mark.parametrize("held", [None, linear_target(np.eye(5)[[4]])], ids=["roots", "one set as log-odds"])
def test_derivatives_and_the_way_back(held):
    theta = np.array([[0.5, -1, 2, 0.3, -12 if held else 1]])
    unfolding = SHARES.unfolding(theta, held, 0)
    folded, point = multinomials([3, 1, 4, 1], [5, 9]), unfolding.start(theta)
    objective = unfolding.objective(folded)
    at = objective(point, ONLY)
    assert at.value == pytest.approx(folded(theta, ONLY).value)
    assert (point[0, 4] == -12) == bool(held)
    slopes = approx_fprime(point[0], lambda x: objective(x[None], ONLY, order=0).value[0], centered=True)
    bends = approx_fprime(point[0], lambda x: objective(x[None], ONLY, order=1).gradient[0], centered=True)
    np.testing.assert_allclose(at.gradient[0], slopes, 1e-5, 1e-7)
    np.testing.assert_allclose(at.hessian[0], bends, 1e-5, 1e-7)


@pytest.mark.parametrize("counts", [[3, 1, 4, 2], [3, 0, 4, 2], [0, 1, 4, 2], [0, 0, 4, 0]])
def test_any_share_can_vanish_sooner_than_by_its_odds(counts):
    calls, by_odds, start = [], [], np.zeros((1, 5))
    found = climb_unfolded(SHARES, multinomials(counts, [5, 9], calls=calls), start, Obstacles())
    climb_unfolded(None, multinomials(counts, [5, 9], calls=by_odds), start, Obstacles())
    np.testing.assert_allclose(shares_of(found.theta[0], SETS[0]), np.divide(counts, sum(counts)), atol=1e-8)
    np.testing.assert_allclose(found.theta[0, 3:], [3, np.log(9 / 5)])
    assert found.ending[0] == (Ending.PEAK if all(counts) else Ending.ASYMPTOTE)
    assert len(calls) < len(by_odds) or all(counts)


def test_a_held_ratio_leaves_the_other_shares_as_they_were():
    """The first two classes then divide their own 4 of 10 in that ratio."""
    penalty = Penalty(linear_target(np.eye(5)[[0]]), np.array([2.0]), np.array([1e6]))
    objective = multinomials([3, 1, 4, 2], [5, 9])
    found = climb_unfolded(SHARES, objective, np.zeros((1, 5)), Obstacles(), penalty=penalty)
    wanted = [*0.4 * special.expit([-2, 2]), 0.4, 0.2]
    np.testing.assert_allclose(shares_of(found.theta[0], SETS[0]), wanted, atol=1e-5)
