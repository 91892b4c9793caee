"""Searches over a Cholesky factor, on the likelihood of a covariance whose maximum is known in closed form."""

import numpy as np
import pytest
from verosim.numerics.cholesky_entries import CholeskyFactor
from verosim.numerics.objective import Evaluation, Obstacles, Penalty
from verosim.numerics.optimum import Ending
from verosim.numerics.unfolding import climb_unfolded

FACTOR = CholeskyFactor(np.array([0, 1, 0]))
COUNT, STEP = 40, 1e-5


def factor_of(theta):
    return np.array([[np.exp(theta[0]), 0], [theta[2], np.exp(theta[1])]])


def objective_of(scatter, calls):
    """Of normal vectors with this scatter, whose covariance is I + ΛΛ'."""

    def value_and_gradient(theta):
        factor = factor_of(theta)
        inverse = np.linalg.inv(np.eye(2) + factor @ factor.T)
        slopes = COUNT * (inverse @ scatter @ inverse - inverse) @ factor
        value = COUNT / 2 * (np.log(np.linalg.det(inverse)) - np.trace(inverse @ scatter))
        return value, np.array([slopes[0, 0] * factor[0, 0], slopes[1, 1] * factor[1, 1], slopes[1, 0]])

    def objective(theta, which, *, order=2, barrier=0.0):
        calls.append(theta)
        value, gradient = value_and_gradient(theta[0])
        up, down = (np.array([value_and_gradient(theta[0] + step)[1] for step in s * np.eye(3)]) for s in (STEP, -STEP))
        return Evaluation(np.array([value]), gradient[None], (up - down)[None] / (2 * STEP))

    return objective


@pytest.mark.parametrize("spreads", [(2.5, 1.4), (2.5, 0.7), (0.8, 0.6), (30, 0.5)])
@pytest.mark.parametrize("angle", [0.5, -0.9])
def test_a_singular_maximum_is_found_sooner_than_by_logarithms(spreads, angle):
    """The estimate keeps the scatter's eigenvalues less 1, where those are positive (Anderson and others, 1986)."""
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    calls, by_logs, start = [], [], np.array([[np.log(0.5), np.log(0.5), 0]])
    with np.errstate(all="ignore"):
        found = climb_unfolded(FACTOR, objective_of(turn * spreads @ turn.T, calls), start, Obstacles())
        climb_unfolded(None, objective_of(turn * spreads @ turn.T, by_logs), start, Obstacles())
    factor = factor_of(found.theta[0])
    expected = turn * np.maximum(np.subtract(spreads, 1), 0) @ turn.T
    np.testing.assert_allclose(factor @ factor.T, expected, rtol=1e-5, atol=1e-6)
    assert found.ending[0] == (Ending.PEAK if min(spreads) > 1 else Ending.ASYMPTOTE)
    assert len(calls) < len(by_logs) or min(spreads) > 1


def test_a_correlation_stays_where_it_is_held_while_its_variance_vanishes():
    """The data want the opposite sign, so the best is no second effect. The first then has its own variance less 1."""

    def cotangent(theta, which, *, order=2):
        value, shrunk = theta[:, 2] * np.exp(-theta[:, 1]), np.exp(-theta[:, 1])
        hessian = np.zeros((1, 3, 3))
        hessian[:, 1, 1], hessian[:, 1, 2], hessian[:, 2, 1] = value, -shrunk, -shrunk
        return Evaluation(value, np.column_stack([0 * value, -value, shrunk]), hessian)

    scatter, aim = np.array([[2.5, -1e-3], [-1e-3, 0.7]]), np.ones(1)
    objective, penalty = objective_of(scatter, []), Penalty(cotangent, aim, np.full(1, 1e3))
    start = np.array([[np.log(0.5), np.log(0.5), 0.5]])
    with np.errstate(all="ignore"):
        found = climb_unfolded(FACTOR, objective, start, Obstacles(), 1e-6, penalty=penalty, value_only=True)
    factor = factor_of(found.theta[0])
    assert factor[1, 1] < 2e-4
    assert factor[1, 0] / factor[1, 1] == pytest.approx(1, abs=1e-3)
    assert factor[0, 0] ** 2 == pytest.approx(1.5, abs=0.01)
