"""Priors as they are written, the defaults, and what is refused."""

import numpy as np
import pandas as pd
import pytest
import verosim
from posterior.integrating import sampled
from scipy import stats

RNG = np.random.default_rng(4)
FRAME = pd.DataFrame({"x": RNG.normal(size=24), "g": list("abc") * 8})
FRAME["y"] = 1 + FRAME.x * (FRAME.g == "b") + RNG.normal(size=24)
LINE = {"family": "normal", "mean": "~ x + g"}


def problems(**keys):
    with pytest.raises(verosim.InputError) as raised:
        verosim.posterior(FRAME, **{"response": "y", "models": {"m": LINE}} | keys)
    return dict(raised.value.problems)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("normal(3, 0.5)", stats.norm(3, 0.5)),
        ("student(30, 4, 0.5)", stats.t(30, 4, 0.5)),
        ("halfnormal(2)", stats.halfnorm(scale=2)),
        ("exponential(2)", stats.expon(scale=2)),
        ("gamma(3, 2)", stats.gamma(3, scale=0.5)),
        ("lognormal(1, 0.5)", stats.lognorm(0.5, scale=np.e)),
        ("beta(2, 5)", stats.beta(2, 5)),
        ("uniform(1, 4)", stats.uniform(1, 3)),
        ("normal(2.4, 1)", stats.truncnorm(-2.4, np.inf, 2.4)),
    ],
)
def test_each_distribution_means_what_the_manual_says(text, meant):
    found = sampled({"y": [2]}, {"family": "poisson"}, {"mean": text})
    evidence = meant.expect(lambda mean: stats.poisson.pmf(2, mean), lb=max(meant.support()[0], 0))
    assert found.evidence.log_evidence[0] == pytest.approx(np.log(evidence), abs=0.006)
    assert meant.cdf(found.priors.loc[0, ["lower", "upper"]].to_numpy(float)) == pytest.approx([0.025, 0.975], abs=1e-3)


def test_defaults_do_not_depend_on_units_or_origins():
    model = {"family": "normal", "mean": "~ x * g"}
    plain = sampled(FRAME, model)
    other = sampled(FRAME.assign(x=2000 + FRAME.x / 100, y=5e6 + 1e4 * FRAME.y), model)
    assert other.evidence.log_evidence[0] + 24 * np.log(1e4) == pytest.approx(plain.evidence.log_evidence[0], abs=0.04)
    for column in ("estimate", "lower", "upper"):
        assert list(other.effects[column] / 1e4) == pytest.approx(list(plain.effects[column]), abs=0.15)


def test_defaults_are_weak_where_nearly_every_row_is_censored():
    y = np.minimum(np.exp(8 + 1.5 * stats.norm.ppf((np.arange(2000) + 0.5) / 2000)), 150)
    keys = {"response": "y", "censored": "y >= 150"}
    fit = verosim.fit(pd.DataFrame({"y": y}), family="lognormal", **keys).estimates()
    found = sampled({"y": y}, {"family": "lognormal"}, **keys).coefficients
    assert (abs(found["median"].to_numpy() - fit.estimate.to_numpy()) < 0.3 * fit.se.to_numpy()).all()


def test_a_factor_names_all_its_levels_and_an_exact_name_wins():
    priors = sampled(FRAME, LINE, {"mean: g[T.c]": "normal(0, 3)", "g": "normal(0, 1)"}).priors
    assert list(priors.source) == ["joint", "joint", "given", "given", "default"]
    assert list(priors.distribution[2:4]) == ["normal(0, 1)", "normal(0, 3)"]


@pytest.mark.parametrize(
    ("key", "text", "said"),
    [
        ("sd", "normal(0, 1)", "puts 50% of its probability outside this coefficient's range, which is from 0 to ∞"),
        ("sd", "uniform(-3, -1)", "100%"),
        ("mean: z", "normal(0, 1)", "no model has this coefficient"),
        ("x", "normal(0, -1)", "sd must be above 0"),
        ("x", "norml(0, 1)", 'Did you mean "normal"?'),
        ("x", "normal(0)", "must be normal(mean, sd)"),
        ("x", "normal(0", "in quotes"),
        ("x", "uniform(2, 1)", "the smaller number must come first"),
        ("a", 1, "gives each coefficient a distribution"),
    ],
)
def test_a_faulty_prior_is_refused_at_its_key(key, text, said):
    assert said in problems(priors={"mine": {key: text}})[f"priors.mine.{key}"]


def test_a_prior_may_name_a_coefficient_of_one_model_only():
    models = {"flat": {"family": "normal"}, "line": LINE}
    found = verosim.posterior(FRAME, response="y", models=models, priors={"mine": {"x": "normal(0, 1)"}}, checks=False)
    assert list(found.priors.query("source == 'given'").model) == ["line"]
    assert found.evidence.probability.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "place", "said"),
    [
        ({"family": "poisson", "priors": {"a": {}}}, "", "either models"),
        ({"models": {}}, "", "either models"),
        ({"n": 5}, "n", "goes with family"),
        ({"events": ["slope > 0"]}, "events.0", 'no model has a coefficient or derived quantity "slope"'),
        ({"events": ["x = 0"]}, "events.0", "probability 0"),
        ({"events": ["x + 1"]}, "events.0", "is not an event"),
        ({"events": ["X > 1"]}, "predict", "give a value of x, g"),
        ({"focus": "z"}, "focus", "there is no"),
        ({"derived": {"twice": "2 * z"}}, "derived.twice", "no model has"),
        ({"solve": {"for": "g", "mean": 1}}, "solve.for", "numeric covariate"),
        ({"models": {"m": {"family": "normal", "mean": 0, "sd": 1}}}, "models.m", "every parameter is fixed"),
    ],
)
def test_other_faults_name_their_key(keys, place, said):
    assert said in problems(**keys)[place]
