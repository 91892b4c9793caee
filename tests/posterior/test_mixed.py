"""Posteriors of models with random effects."""

import numpy as np
import pandas as pd
import pytest
from mixed.clustered import drawn, fit
from posterior.integrating import Grid, sampled
from scipy import special, stats
from verosim.arrays import ONLY
from verosim.inference.posterior import replication
from verosim.models.population import theta_of
from verosim.models.quantities import Points, Quantile

SITES = np.repeat(np.arange(6), 4)
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(120)


def test_a_variance_near_zero():
    y = np.tile([-1.2, -0.3, 0.4, 1.1], 6) + SITES / 50
    prior = {"Intercept": "normal(0, 2)", "sd(Intercept | site)": "halfnormal(1)"}
    found = sampled({"y": y, "site": SITES}, {"family": "normal", "mean": "~ 1 + (1 | site)", "sd": 1}, prior)
    means = y.reshape(6, 4).mean(axis=1)
    within = stats.norm.logpdf(y - means[SITES]).sum() - 6 * stats.norm.logpdf(0, 0, 0.5)

    def log_density(centre, sd):
        between = sum(stats.norm.logpdf(each, centre, np.hypot(sd, 0.5)) for each in means)
        return within + between + stats.norm.logpdf(centre, 0, 2) + stats.halfnorm.logpdf(sd)

    assert found.models.integration[0] == "exact"
    Grid(log_density, np.linspace(-3, 3, 200), (np.arange(1000) + 0.5) / 250).assert_matches(found)


def test_binary_pairs_where_a_rough_integral_would_miss_the_spread():
    counts = {0: 12, 1: 4, 2: 14}
    successes = np.repeat(list(counts), list(counts.values()))
    columns = {"y": np.stack([successes > 0, successes > 1]).T.ravel() * 1, "pair": np.arange(60) // 2}
    prior = {"Intercept": "normal(0, 1.5)", "sd(Intercept | pair)": "halfnormal(3)"}
    found = sampled(columns, {"family": "bernoulli", "p": "~ 1 + (1 | pair)"}, prior)

    def log_density(centre, sd):
        p = special.expit(centre[..., None] + sd[..., None] * NODES)
        chances = {each: p**each * (1 - p) ** (2 - each) @ WEIGHTS / WEIGHTS.sum() for each in counts}
        loglik = sum(count * np.log(chances[each]) for each, count in counts.items())
        return loglik + stats.norm.logpdf(centre, 0, 1.5) + stats.halfnorm.logpdf(sd, scale=3)

    Grid(log_density, np.linspace(-5, 5, 100), np.linspace(0.05, 14, 140)).assert_matches(found)


def test_the_default_for_a_random_slope_does_not_depend_on_its_origin():
    rng = np.random.default_rng(0)
    x = np.tile([-1.5, -0.5, 0.5, 1.5], 6)
    y = rng.normal(size=6)[SITES] + rng.normal(size=6)[SITES] * x + rng.normal(0, 0.5, 24)
    model = {"family": "normal", "mean": "~ x + (1 + x | site)"}
    near, far = (sampled({"y": y, "x": x + each, "site": SITES}, model, checks=True) for each in (0, 2000))
    assert list(far.priors.source[3:]) == ["standardised"] * 3
    assert far.evidence.log_evidence[0] == pytest.approx(near.evidence.log_evidence[0], abs=0.05)
    assert far.coefficients["median"][4] == pytest.approx(near.coefficients["median"][4], rel=0.03)
    assert far.coefficients["median"][3] == pytest.approx(2000 * far.coefficients["median"][4], rel=0.01)
    assert "fail" not in set(near.checks.verdict)


def model_of_sites(family, formula):
    return fit(drawn(family), family, formula).fits.model


@pytest.mark.parametrize("share", [0.02, 0.5])
def test_quantiles_of_a_new_cluster_at_draws_that_need_few_steps_and_many(share):
    model, rng = model_of_sites("weibull", "~ x + (1 | site)"), np.random.default_rng(0)
    intercept, slope, x = rng.normal(0, 2, (3, 60))
    shape, sd = np.geomspace(0.3, 5, 60), rng.permutation(np.geomspace(0.01, 1, 60))
    theta = np.array([theta_of(model, each) for each in np.stack([intercept, slope, shape, sd], axis=1)])
    logs = model.target(Quantile(share), Points(pd.DataFrame({"x": x})), ONLY)(theta, np.arange(60), order=0).value
    effects = np.linspace(-9, 9, 4001)[:, None]
    below = -np.expm1(-np.exp(shape * (logs - intercept - slope * x - sd * effects)))
    np.testing.assert_allclose(special.softmax(-(effects[:, 0] ** 2) / 2) @ below, share, 1e-6)


def test_residuals_found_together_belong_to_their_own_points(monkeypatch):
    model = model_of_sites("lognormal", "~ 1 + (1 | site)")
    monkeypatch.setattr(replication, "_VALUES", 2 * len(model.sample))
    centres = np.linspace(0, 1, 5)
    theta = np.array([theta_of(model, np.array([centre, 2, 1e-9])) for centre in centres])
    scores = list(replication._scores(model, theta, np.random.default_rng(0)))
    np.testing.assert_allclose(np.sort(scores), np.sort(np.log(model.sample.lower) - centres[:, None]) / 2, atol=1e-6)
