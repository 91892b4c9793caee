"""Random effects on a direction, against integrals on a fine grid with SciPy's densities."""

import numpy as np
import pandas as pd
import pytest
import verosim
from scipy import special, stats

GRID = np.linspace(-7, 7, 301)
LOG_WEIGHTS = stats.norm.logpdf(GRID) + np.log(GRID[1] - GRID[0])
DENSITIES = {
    "vonmises": lambda angle, kappa: stats.vonmises.logpdf(angle, kappa),
    "wrappedcauchy": lambda angle, rho: stats.wrapcauchy.logpdf(angle % (2 * np.pi), rho),
}


def headings(sd, slope_sd=0.0, kappa=4):
    rng, animal = np.random.default_rng(3), np.repeat(np.arange(12), 6)
    x = rng.normal(size=72)
    angle = 1 + rng.normal(0, sd, 12)[animal] + x * rng.normal(0, slope_sd, 12)[animal] + rng.vonmises(0, kappa, 72)
    return pd.DataFrame({"id": animal, "day": np.arange(72) % 6, "x": x, "a": np.angle(np.exp(1j * angle))})


def integral(table, family, shape, intercepts, slopes, log_weights):
    total = 0
    for _, rows in table.groupby("id"):
        logs = sum(DENSITIES[family](row.a - intercepts - slopes * row.x, shape) for row in rows.itertuples())
        total += special.logsumexp(logs + log_weights)
    return total


@pytest.mark.parametrize("family", DENSITIES)
def test_intercepts_wrap(family):
    table = headings(1.6)
    fit = verosim.fit(table, response="a", family=family, direction="~ 1 + (1 | id)")
    direction, shape, sd = fit.estimates()["estimate"]
    assert sd > 1
    assert fit.loglik == pytest.approx(integral(table, family, shape, direction + sd * GRID, 0, LOG_WEIGHTS), abs=1e-3)


def test_intercepts_wrap_beside_slopes():
    table = headings(1.6, 0.5, kappa=8)
    fit = verosim.fit(table, response="a", family="vonmises", direction="~ x + (1 + x | id)")
    direction, slope, kappa, sd, slope_sd, r = fit.estimates()["estimate"]
    slopes = slope + slope_sd * (r * GRID[:, None] + np.sqrt(1 - r**2) * GRID)
    weights = LOG_WEIGHTS[:, None] + LOG_WEIGHTS
    assert sd > 1
    assert fit.loglik == pytest.approx(
        integral(table, "vonmises", kappa, direction + sd * GRID[:, None], slopes, weights), abs=1e-3
    )


def test_clusters_that_may_point_anywhere_leave_the_direction_open():
    ends = verosim.fit(headings(3), response="a", family="vonmises", direction="~ x + (1 | id)").intervals()
    assert np.isinf(ends[["lower", "upper"]]).to_numpy().tolist() == [[1, 1], [0, 0], [0, 0], [0, 1]]


@pytest.mark.parametrize(("sd", "is_told"), [(0.3, False), (1.6, True)])
def test_an_integral_that_cannot_wrap_says_so(sd, is_told):
    keys = {"response": "a", "family": "vonmises", "direction": "~ 1 + (1 | id)", "integration": "laplace"}
    assert ("wrap around" in verosim.fit(headings(sd), **keys).message) == is_told
