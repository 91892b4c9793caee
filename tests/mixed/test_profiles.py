"""Profiles beside a singular covariance, against SciPy's searches of the dense likelihood from several starts."""

import numpy as np
import pytest
from mixed.clustered import drawn, fit
from scipy import optimize, stats
from verosim.kinds.fit.results.landscape import around_maximum

CLUSTERS, SIZE = 8, 6
TERMS = ["sd(Intercept | site)", "sd(x | site)", "cor(Intercept, x | site)"]


def profile_of(table):
    """The greatest log-likelihood with one of the TERMS at a value."""
    y, x = (table[name].to_numpy().reshape(CLUSTERS, SIZE) for name in "yx")
    z = np.stack([np.ones(x.shape), x], axis=2)

    def loss(free, place, value):
        first, second, correlation = np.insert(free[1:], place, np.arcsin(value) if place == 2 else value)
        between = abs(first * second) * np.sin(correlation)
        covariance = z @ [[first**2, between], [between, second**2]] @ z.mT + np.exp(2 * free[0]) * np.eye(SIZE)
        inverse = np.linalg.inv(covariance)
        means = np.linalg.solve((z.mT @ inverse @ z).sum(axis=0), np.einsum("cri,crs,cs->i", z, inverse, y))
        residuals = y - z @ means
        squares = np.einsum("cr,crs,cs->", residuals, inverse, residuals)
        return (squares + np.linalg.slogdet(2 * np.pi * covariance)[1].sum()) / 2

    starts = [[0, 0.5, 1.2], [0, 0.5, -1.2], [0, 0.5, 0.1]]
    return lambda *held: -min(optimize.minimize(loss, start, held).fun for start in starts)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_limits_and_drawn_curves_lie_on_the_highest_branch(seed):
    table = drawn("normal", clusters=CLUSTERS, size=SIZE, seed=seed)
    found, profile = fit(table, "normal", "~ x + (1 + x | site)"), profile_of(table)
    upper = found.intervals().set_index("term")["upper"]
    curves = {columns["term"]: columns for _, columns in around_maximum(found.fits)}
    for place, term in enumerate(TERMS[:2]):
        assert 2 * (found.loglik - profile(place, upper[term])) == pytest.approx(3.841, abs=0.01)
    for place, term in enumerate(TERMS):
        # A curve's ends are points of the profile, and its middle is interpolated.
        for at, error in ((0, 0.01), (25, 0.15), (-1, 0.01)) if term in curves else ():
            deviance = 2 * (found.loglik - profile(place, curves[term]["value"][at]))
            assert curves[term]["deviance"][at] == pytest.approx(deviance, abs=error)


@pytest.mark.parametrize("seed", [4, 5, 8])
def test_an_sd_has_no_upper_limit_if_the_rows_need_no_noise_of_their_own(seed):
    """Each cluster's outcomes change at most once along x, so a threshold for each cluster can give them all."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(6), 3)
    x = rng.normal(size=18)
    y = x > rng.normal(size=6)[site]
    found = fit({"y": y * 1, "x": x, "site": site}, "bernoulli", "~ x + (1 | site)")

    def without_noise(free):
        """The chance that each cluster's normal threshold lies between its noes and its yeses."""
        lowest = np.where(y, -np.inf, x).reshape(6, 3).max(axis=1)
        highest = np.where(y, x, np.inf).reshape(6, 3).min(axis=1)
        return -np.log(np.diff(stats.norm.cdf([lowest, highest], free[0], np.exp(free[1])), axis=0)).sum()

    assert 2 * (found.loglik + optimize.minimize(without_noise, [0, 0]).fun) < 3
    assert found.intervals().set_index("term").loc["sd(Intercept | site)", "upper"] == np.inf
