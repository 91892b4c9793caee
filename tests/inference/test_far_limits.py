"""Limits that lie on another branch, or past the range of floats, against brute-force profiles."""

from itertools import combinations

import numpy as np
import pytest
import verosim
from scipy import optimize, special, stats
from verosim.kinds.fit.results.landscape import around_maximum
from verosim.models.interface import student_cutoff


def test_a_limit_on_the_branch_of_a_small_size_is_found_from_an_infinite_one():
    rng = np.random.default_rng(46)
    x = rng.normal(size=rng.choice([6, 10, 16]))
    y = rng.poisson(np.exp(1.2 * x + 1))
    found = verosim.fit({"y": y, "x": x}, response="y", family="hurdlenegbinomial", mean="~ x", intervals="model")
    lower, positive = found.intervals(small_sample=True)["lower"][0], y > 0

    def loss(others):
        size = np.exp(min(others[0], 12))
        counts = stats.nbinom(size, 1 / (1 + np.exp(lower + others[1] * x[positive]) / size))
        zeros = stats.bernoulli.logpmf(positive, positive.mean()).sum()
        return -(counts.logpmf(y[positive]) - counts.logsf(0)).sum() - zeros

    least = min(optimize.minimize(loss, [start, 1], method="Nelder-Mead").fun for start in (-2, 6))
    assert 2 * (least + found.loglik) == pytest.approx(student_cutoff(0.95, len(y), len(y) - 3), abs=0.01)


def test_a_logistic_curve_that_has_not_levelled_off_has_no_upper_limit_for_its_midpoint():
    rng = np.random.default_rng(8)
    x = rng.uniform(0, 5, 16)
    y = rng.normal(5 * special.expit(x - 4), 0.3)
    curve = {"mean": "a / (1 + exp((m - x) / s))", "coefficients": {"a": 5, "m": 2, "s": 1}}
    found = verosim.fit({"y": y, "x": x}, response="y", family="normal", **curve)
    # An infinite midpoint leaves an exponential curve.
    squares = ((optimize.curve_fit(lambda x, a, b: a * np.exp(b * x), x, y, full_output=True)[2]["fvec"]) ** 2).mean()
    assert 2 * found.loglik + len(y) * (np.log(2 * np.pi * squares) + 1) < stats.chi2.ppf(0.95, 1)
    assert (found.status, found.intervals().set_index("term").loc["m", "upper"]) == ("ok", np.inf)


def test_the_drawn_profile_of_a_variance_of_zero_starts_near_its_maximum():
    rng, site = np.random.default_rng(1), np.arange(900) // 30
    x = rng.normal(size=900)
    table = {"y": rng.poisson(np.exp(1 + 0.3 * x)), "x": x, "site": site}
    found = verosim.fit(table, response="y", family="poisson", mean="~ x + (1 | site)")
    (curve,) = (each["deviance"] for _, each in around_maximum(found.fits) if each["term"].startswith("sd"))
    assert found.status == "boundary" and curve.min() < 0.05 and curve.max() > 7.5


@pytest.mark.parametrize("seed", [84, 99])
def test_searches_that_stall_far_outside_leave_a_limit_exact(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rng.choice([6, 10, 16]))
    rng.poisson(np.exp(1.2 * x + 1))
    y = 1.2 * x + rng.normal(size=len(x))
    found = verosim.fit({"y": y, "x": x}, response="y", family="student", location="~ x")
    df = found.intervals()["lower"][3]

    def loss(others):
        return -stats.t.logpdf(y, df, others[0] + others[1] * x, np.exp(others[2])).sum()

    lines = [np.polyfit(x[pair], y[pair], 1)[::-1] for pair in map(list, combinations(range(10), 2))]
    least = min(optimize.minimize(loss, [*each, -1.5]).fun for each in lines)
    assert 2 * (least + found.loglik) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.005)
