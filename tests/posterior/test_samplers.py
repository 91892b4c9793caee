"""Sampled posteriors against closed forms and grids."""

import numpy as np
import pandas as pd
import pytest
import verosim
from posterior.integrating import Grid, sampled
from routes import take
from scipy import special, stats
from verosim.inference.posterior import sampling
from verosim.inference.posterior.importance import Adaptation

X = np.arange(12.0) - 5.5
SEPARATED = {"x": X, "y": 1 * (X > 0)}


def separated_loglik(intercept, slope):
    return sum(special.log_expit(np.sign(x) * (intercept + slope * x)) for x in X)


@pytest.mark.parametrize(
    ("family", "keys", "parameter", "form"),
    [("binomial", {"trials": "size"}, "p", "beta"), ("poisson", {"exposure": "size"}, "mean", "gamma")],
)
def test_the_general_method_reproduces_the_conjugate_tables(family, keys, parameter, form):
    frame = pd.DataFrame({"y": [3, 5, 0, 0], "size": [4, 9, 6, 2], "site": list("aabb")})
    keys |= {"response": "y", "by": "site", "events": [f"{parameter} > 0.3"]}
    exact = verosim.posterior(frame, family=family, priors={"mine": {"a": 0.5, "b": 2}}, **keys)
    found = sampled(frame, {"family": family}, {parameter: f"{form}(0.5, 2)"}, **keys)
    for column, tolerance in {"mean": 0.03, "sd": 0.05, "lower": 0.08, "upper": 0.2}.items():
        assert (abs(found.coefficients[column] - exact.posteriors[column]) < tolerance * exact.posteriors.sd).all()
    assert list(found.evidence.log_evidence) == pytest.approx(list(exact.posteriors.log_evidence), abs=0.02)
    assert list(found.probabilities.probability) == pytest.approx(list(exact.probabilities.probability), abs=0.012)


def test_separation_under_a_cauchy_prior_has_an_interval_and_no_mean():
    prior = {"Intercept": "normal(0, 2)", "x": "student(1, 0, 2.5)"}
    found = sampled(SEPARATED, {"family": "bernoulli", "p": "~ x"}, prior)
    Grid(
        lambda a, b: separated_loglik(a, b) + stats.norm.logpdf(a, 0, 2) + stats.cauchy.logpdf(b, 0, 2.5),
        np.linspace(-10, 10, 101),
        np.sinh(np.linspace(-2, 14, 400)),
    ).assert_matches(found)
    assert found.coefficients["mean"].isna().tolist() == [False, True]


def test_three_events_among_six_units():
    hours = np.array([40.0, 75, 110])
    columns = {"y": [*hours, 150, 150, 150], "failed": [1, 1, 1, 0, 0, 0]}
    prior = {"scale": "lognormal(5, 1)", "shape": "exponential(2)"}

    def log_density(scale, shape):
        life = stats.weibull_min(shape, scale=scale)
        loglik = sum(life.logpdf(each) for each in hours) + 3 * life.logsf(150)
        return loglik + stats.lognorm.logpdf(scale, 1, scale=np.exp(5)) + stats.expon.logpdf(shape, scale=2)

    found = sampled(columns, {"family": "weibull"}, prior, censored="failed == 0")
    Grid(log_density, np.geomspace(5, 30_000, 300), np.geomspace(0.02, 15, 200)).assert_matches(found)


def test_a_prior_that_allows_one_sign_only_against_data_that_say_the_other():
    x, y = X + 2000, np.sin(X) - X / 10
    prior = {"Intercept": "normal(0, 500)", "x": "halfnormal(1)"}
    found = sampled({"x": x, "y": y}, {"family": "normal", "mean": "~ x", "sd": 1}, prior)
    slope = (np.arange(1000) + 0.5) / 2000
    given_slope = stats.multivariate_normal(np.zeros(12), np.eye(12) + 500.0**2)
    grid = Grid(lambda b: given_slope.logpdf(y - b[:, None] * x) + stats.halfnorm.logpdf(b), slope)
    assert found.evidence.log_evidence[0] == pytest.approx(grid.log_evidence, abs=0.03)
    ends = found.coefficients.loc[1, ["lower", "upper"]].to_numpy(float)
    assert grid.share_below(0, ends) == pytest.approx([0.025, 0.975], abs=0.006)


def test_a_prior_at_odds_with_the_data_gives_two_peaks():
    y = np.array([7.6, 8.0, 8.4])
    found = sampled({"y": y}, {"family": "normal"}, {"mean": "student(8, 0, 1)", "sd": "lognormal(0, 2)"})
    grid = Grid(
        lambda mean, sd: (
            sum(stats.norm.logpdf(each, mean, sd) for each in y) + stats.t.logpdf(mean, 8) + stats.lognorm.logpdf(sd, 2)
        ),
        np.linspace(-10, 14, 1200),
        np.geomspace(0.03, 500, 200),
    )
    assert 0.1 < grid.share_below(0, 5) < 0.9
    grid.assert_matches(found)


def test_markov_chains_take_over_and_agree(monkeypatch):
    take(monkeypatch, "Markov chains")
    prior = {"Intercept": "normal(0, 2)", "x": "gamma(2, 0.5)"}
    found = sampled(SEPARATED, {"family": "bernoulli", "p": "~ x"}, prior)
    assert found.models.method[0] == "hamiltonian"
    assert found.models.r_hat[0] < 1.01
    assert_matches_gamma_prior(found)


def assert_matches_gamma_prior(found):
    Grid(
        lambda a, b: separated_loglik(a, b) + stats.norm.logpdf(a, 0, 2) + stats.gamma.logpdf(b, 2, scale=2),
        np.linspace(-10, 10, 101),
        np.linspace(0.01, 40, 400),
    ).assert_matches(found)


def test_as_many_coefficients_as_rows_need_only_a_prior_on_the_spread():
    columns, design = {"y": [2.5, 1], "x": [1, 2]}, np.array([[1.0, 1], [1, 2]])
    prior = {"Intercept": "normal(0, 3)", "x": "normal(0, 3)", "sd": "gamma(2, 2)"}
    found = sampled(columns, {"family": "normal", "mean": "~ x"}, prior)
    given_sd = np.vectorize(
        lambda sd: stats.multivariate_normal.logpdf(columns["y"], cov=9 * design @ design.T + sd**2 * np.eye(2))
    )
    grid = Grid(lambda sd: given_sd(sd) + stats.gamma.logpdf(sd, 2, scale=0.5), (np.arange(400) + 0.5) / 50)
    assert found.evidence.log_evidence[0] == pytest.approx(grid.log_evidence, abs=0.04)
    assert grid.share_below(0, found.coefficients["median"][2]) == pytest.approx(0.5, abs=0.03)


def test_a_cell_without_rows_keeps_its_prior():
    columns = {"a": list("aabbbb"), "b": list("xxxxyy"), "y": [1.0, 2, 2, 4, 5, 7]}
    prior = {"Intercept": "normal(0, 5)", "a": "normal(0, 3)", "b": "normal(0, 3)", "a:b": "normal(0, 2)"}
    found = sampled(columns, {"family": "normal", "mean": "~ a * b", "sd": 1}, prior)
    design = np.array([[1, 0, 0, 0]] * 2 + [[1, 1, 0, 0]] * 2 + [[1, 1, 1, 1]] * 2)
    variances = np.diag([25.0, 9, 9, 4])
    evidence = stats.multivariate_normal(cov=np.eye(6) + design @ variances @ design.T).logpdf(columns["y"])
    covariance = np.linalg.inv(design.T @ design + np.linalg.inv(variances))
    assert found.evidence.log_evidence[0] == pytest.approx(evidence, abs=0.02)
    assert list(found.coefficients.sd) == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.04)


@pytest.mark.parametrize(
    ("y", "family", "prior", "reason"),
    [
        ([3.0] * 8, "normal", None, "unbounded"),
        ([0.0, 1, 2], "gamma", None, "zero"),
        ([1] * 8, "bernoulli", {"p": "beta(0.01, 0.01)"}, "posterior_at_limit"),
    ],
)
def test_what_cannot_be_verified_is_failed_with_its_cause(y, family, prior, reason):
    found = sampled({"y": y}, {"family": family}, prior)
    assert found.models[["status", "reason"]].to_numpy().tolist() == [["failed", reason]]
    assert found.models.message[0]
    assert found.coefficients.empty and found.evidence.empty and found.draws.empty


def test_priors_under_which_the_data_are_impossible():
    model = {"family": "poisson", "mean": "~ 1", "links": {"mean": "identity"}}
    assert sampled({"y": [1, 2]}, model, {"Intercept": "uniform(-2, -1)"}).models.reason[0] == "no_overlap"


def test_a_proposal_that_falls_short_is_replaced_and_the_next_agrees(monkeypatch):
    replaced, abandon = [], Adaptation.abandon_best
    monkeypatch.setattr(Adaptation, "abandon_best", lambda self: replaced.append(abandon(self)))
    run = sampling._run
    monkeypatch.setattr(sampling, "_run", lambda *arguments: run(*arguments) if replaced else None)
    found = sampled(SEPARATED, {"family": "bernoulli", "p": "~ x"}, {"Intercept": "normal(0, 2)", "x": "gamma(2, 0.5)"})
    assert replaced
    assert found.models.method[0] == "importance"
    assert_matches_gamma_prior(found)
