"""Boundaries, ridges, walls and corners each get their own status and the right numbers."""

from dataclasses import replace
from itertools import count
from math import inf, nan

import numpy as np
import pytest
import verosim
from scipy import stats
from verosim.inference.maximise import maximise

X = np.arange(20.0)
LOGISTIC = {"family": "binomial", "trials": "n", "p": "1 / (1 + exp(-b * (x - m)))"}


def fit(columns, **keys):
    return verosim.fit(columns, response="y", **keys)


@pytest.mark.parametrize(
    ("columns", "keys", "reason"),
    [
        *(
            ({"y": [0.61] * 4}, {"family": name}, "unbounded")
            for name in ("normal", "lognormal", "gamma", "weibull", "beta")
        ),
        ({"y": ["0.61", ">0.61"]}, {"family": "weibull"}, "unbounded"),
        ({"y": [0, 0]}, {"family": "exponential"}, "unbounded"),
        ({"y": 0.1 + 0.3 * X, "x": X}, {"family": "normal", "mean": "~ x"}, "unbounded"),
        ({"y": [1, 2, 4, 7.3], "g": list("aaab")}, {"family": "normal", "mean": "~ g", "sd": "~ g"}, "unbounded"),
        ({"y": [0, 1, 1], "n": 1}, {"family": "betabinomial", "trials": "n"}, "confounded"),
        ({"y": ["<3", ">3", ">3"]}, {"family": "weibull"}, "confounded"),
        (
            {"y": [1, 3, 2], "x": [1, 2, 3]},
            {"family": "poisson", "mean": "a * b * x", "coefficients": {"a": 1, "b": 2}},
            "confounded",
        ),
        ({"y": [1, 3, 2], "x": [0, 2, 3]}, {"family": "poisson", "mean": "~ log(x)"}, "covariate"),
        ({"y": [1, 2.5]}, {"family": "poisson"}, "fraction"),
        ({"y": [1, -2]}, {"family": "gamma"}, "support"),
        ({"y": [0, 2]}, {"family": "bernoulli"}, "support"),
        ({"y": [1, 0]}, {"family": "weibull"}, "zero"),
        ({"y": [1, 0], "x": [-1, 1]}, {"family": "poisson", "mean": "I(x)"}, "impossible"),
    ],
)
def test_failures_give_a_cause_and_no_numbers(columns, keys, reason):
    found = fit(columns, **keys)
    assert (found.status, found.diagnosis.reason) == ("failed", reason)
    assert np.isnan(found.loglik)
    assert found.intervals()[["estimate", "se", "lower", "upper"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("columns", "keys", "estimates", "loglik"),
    [
        ({"y": [0] * 6}, {"family": "negbinomial"}, [0, nan], 0),
        ({"y": [0, 5, 5, 0, 5], "n": 5}, {"family": "betabinomial", "trials": "n"}, [0.6, 1], np.log(0.6**3 * 0.4**2)),
        ({"y": [5] * 4}, {"family": "normal", "rounded_to": 1}, [5, 0], 0),
        (
            {"y": [0, 0, 1, 1], "x": [-2, -1, 1, 2]},
            {"family": "bernoulli", "p": "~ x", "links": {"p": "cloglog"}},
            [nan, inf],
            0,
        ),
        (
            {"y": [0, 0, 1, 0, 1, 1], "x": [1, 2, 3, 3, 4, 5]},
            {"family": "bernoulli", "p": "~ x"},
            [-inf, inf],
            np.log(0.25),
        ),
        (
            {"y": [2, 2, 0, 0], "g": list("aabb")},
            {"family": "poisson", "mean": "~ g"},
            [np.log(2), -inf],
            2 * np.log(2) - 4,
        ),
        ({"y": [2, 3, 1, 2]}, {"family": "zipoisson"}, [2, 0], stats.poisson.logpmf([2, 3, 1, 2], 2).sum()),
        (
            {"y": [0, 0, 0, 0, 0, 140, 140], "g": list("aaabbbb")},
            {"family": "zipoisson", "mean": "~ g"},
            [-inf, inf, 0.5],
            4 * np.log(0.5) + 2 * stats.poisson.logpmf(140, 140),
        ),
        (
            {"y": [1, 5, 9], "x": [1, 2, 3]},
            {"family": "poisson", "mean": "b * x", "coefficients": {"b": {"start": 1, "max": 2}}},
            [2],
            stats.poisson.logpmf([1, 5, 9], [2, 4, 6]).sum(),
        ),
    ],
)
def test_boundaries_are_results(columns, keys, estimates, loglik):
    found = fit(columns, **keys)
    assert (found.status, found.loglik) == ("boundary", pytest.approx(loglik, abs=1e-6))
    np.testing.assert_allclose(found.estimates()["estimate"], estimates, atol=1e-5)


@pytest.mark.parametrize(
    "model", [{"mean": "~ x", "links": {"mean": "identity"}}, {"mean": "a + b * x", "coefficients": {"a": 1, "b": 1}}]
)
def test_a_mean_that_touches_zero(model):
    y, x = np.array([0, 0, 0, 1, 5, 6, 12]), np.arange(7)
    found = fit({"y": y, "x": x}, family="poisson", **model)
    table = found.intervals()
    assert found.diagnosis.reason == "edge"
    np.testing.assert_allclose(table["estimate"], [0, y.sum() / x.sum()], atol=1e-6)
    assert table["se"].isna().all()
    assert table.loc[0, "lower"] == pytest.approx(0, abs=1e-6)
    deviance = 2 * (found.loglik - stats.poisson.logpmf(y, table.loc[1, "upper"] * x).sum())
    assert deviance == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_a_curve_that_never_saturates_has_the_lines_likelihood():
    table = {"y": 2 * X[1:] + 0.02 * X[1:] ** 2 + np.random.default_rng(1).normal(size=19), "x": X[1:]}
    starts = {"top": {"start": 50, "min": 0}, "half": {"start": 10, "min": 0}}
    found = fit(table, family="normal", mean="top * x / (half + x)", coefficients=starts)
    assert found.loglik == pytest.approx(fit(table, family="normal", mean="~ 0 + x").loglik, abs=1e-5)
    assert found.estimates()["estimate"][:2].tolist() == [inf, inf]


def test_a_maximum_on_a_corner():
    y = np.array([1.2, 0.9, 1.1, 1.0, 0.2, 2.1, 3.0, 3.9, 5.1])
    found = fit(
        {"y": y, "x": X[:9]}, family="normal", mean="a + b * max(x - c, 0)", coefficients={"a": 1, "b": 1, "c": 3.3}
    )
    fixed = fit({"y": y, "x": X[:9]}, family="normal", mean="~ max(x - 4, 0)")
    assert (found.diagnosis.reason, found.loglik) == ("corner", pytest.approx(fixed.loglik, abs=1e-5))


def test_a_start_far_off_finds_the_same_maximum():
    table = {"y": [1, 5, 12, 19], "n": 20, "x": [1000, 2000, 3000, 4000]}
    found, line = (
        fit(table, **LOGISTIC, coefficients={"b": 1, "m": 100}),
        fit(table, family="binomial", trials="n", p="~ x"),
    )
    assert found.loglik == pytest.approx(line.loglik, abs=1e-8)
    columns = ["estimate", "se", "lower", "upper"]
    np.testing.assert_allclose(
        found.intervals().loc[0, columns].to_numpy(float), line.intervals().loc[1, columns].to_numpy(float), 1e-5
    )


def test_a_control_dose_of_zero_adds_nothing():
    keys = LOGISTIC | {"p": "1 / (1 + (m / x)^b)", "coefficients": {"b": 1, "m": 2}}
    table = {"y": [0, 5, 12, 19], "x": [0, 2, 3, 9]}
    without = fit(
        {name: values[1:] for name, values in table.items()} | {"n": 20}, family="binomial", trials="n", p="~ log(x)"
    )
    assert fit(table | {"n": 20}, **keys).loglik == pytest.approx(without.loglik, abs=1e-8)


def test_a_coefficient_for_each_level():
    table = {"y": [1, 5, 12, 19, 0, 2, 9, 15], "n": 20, "x": [1, 2, 3, 4] * 2, "strain": list("aaaabbbb")}
    found = fit(table, **LOGISTIC, coefficients={"b": 1, "m": {"start": 2, "by": "strain"}}).estimates()
    intercept, slope, shift = fit(table, family="binomial", trials="n", p="~ x + strain").estimates()["estimate"]
    assert found["term"].tolist() == ["b", "m[a]", "m[b]"]
    np.testing.assert_allclose(found["estimate"], [slope, -intercept / slope, -(intercept + shift) / slope], 1e-6)


def test_an_outlying_covariate_is_not_taken_for_separation():
    y, x = [0, 1, 0, 0, 1, 0, 1, 1], list(range(8))
    found, without = (
        fit({"y": [*y, 1], "x": [*x, 1e6]}, family="bernoulli", p="~ x"),
        fit({"y": y, "x": x}, family="bernoulli", p="~ x"),
    )
    assert (found.status, found.loglik) == ("ok", pytest.approx(without.loglik, abs=1e-7))


def test_a_better_point_on_a_profile_replaces_the_maximum():
    found = fit({"y": [1.2, 2.5, 3.1, 4.8, 2.2]}, family="weibull")
    model, wrong = found.fits.model, found.fits.maxima.theta + 1
    calls = count()

    def first_misleading(theta, which, **options):
        """Shows the first search a sharp peak at the wrong point."""
        at = model.objective(theta, which, **options)
        return at._replace(gradient=0 * at.gradient, hessian=-np.eye(2) + 0 * at.hessian) if not next(calls) else at

    mended = maximise(replace(model, starts=[wrong]), 0.95, lambda _: first_misleading)
    np.testing.assert_allclose(mended.estimates, found.fits.estimates, 1e-6)
    assert next(calls) > 2


@pytest.mark.parametrize("family", ["normal", "lognormal", "gamma", "weibull"])
@pytest.mark.parametrize("threes", [2, 4])
def test_two_neighbouring_rounded_values_are_a_boundary(family, threes):
    found, share = fit({"y": [3] * threes + [4, 4]}, family=family, rounded_to=1), threes / (threes + 2)
    assert (found.status, found.loglik) == ("boundary", pytest.approx(threes * np.log(share) + 2 * np.log(1 - share)))
    assert found.estimates()["se"].isna().all()


@pytest.mark.parametrize("seed", [0, 8])
def test_a_truncated_lognormal_reaches_its_pareto_limit(seed):
    y = np.exp(np.random.default_rng(seed).exponential(1, 30))
    found = fit({"y": y}, family="lognormal", truncated={"above": 1})
    assert found.loglik == pytest.approx(stats.pareto.logpdf(y, 1 / np.log(y).mean()).sum(), abs=1e-3)
    assert found.estimates()["estimate"].tolist() == [-inf, inf]


def test_values_all_below_a_limit_say_nothing_of_the_spread():
    found = fit({"y": ["<0.5"] * 8}, family="lognormal").intervals()
    np.testing.assert_allclose(found[["lower", "upper"]], [[-inf, np.log(0.5)], [0, inf]], atol=1e-4)


def test_the_higher_of_two_peaks_is_found_before_any_interval_is_asked_for():
    rng = np.random.default_rng(8)
    x = rng.normal(size=40)
    y = rng.poisson(np.exp(0.3 + 0.4 * x)) * (rng.random(40) > 0.15)
    # The best of 200 searches by SciPy's BFGS from random starts.
    assert fit({"x": x, "y": y}, family="zipoisson", mean="~ x", zero="~ x").loglik == pytest.approx(-58.0288, abs=1e-4)


@pytest.mark.parametrize("rows", [300, 6000])
def test_limits_beside_a_boundary_with_many_coefficients(rows):
    rng = np.random.default_rng(1)
    level = np.arange(rows) % 15
    table = {"y": rng.binomial(8, 0.4, rows) * (level != 3), "x": rng.normal(size=rows), "level": level}
    found = fit(table, family="negbinomial", mean="~ x + C(level)").intervals().set_index("term")
    alone = fit(table, family="poisson", mean="~ x + C(level)", where="level != 3").intervals().set_index("term")
    assert found.loc[["C(level)[T.3]", ""], "estimate"].tolist() == [-inf, inf]
    np.testing.assert_allclose(found.loc[alone.index, ["lower", "upper"]], alone[["lower", "upper"]], atol=2e-5)


def test_a_generalised_gamma_of_few_rows_finds_its_power_law_limit():
    y = np.array([10.01, 1.49, 4.58, 1.15, 2.82, 7.21, 3.58, 8.62, 2.76, 8.91, 4.65, 4.06, 5.37, 3.06, 1.83])
    found = fit({"y": y}, family="gengamma")
    power = 1 / np.log(y.max() / y).mean()
    assert found.status == "boundary"
    assert found.loglik == pytest.approx(stats.powerlaw.logpdf(y, power, scale=y.max()).sum(), abs=1e-4)


def test_a_generalised_gamma_at_an_infinite_q_has_the_median_of_a_pareto():
    y = np.array([1.02, 1.9, 1.1, 1.35, 1.0, 3.4, 1.21, 1.06, 1.6, 2.3, 1.15, 1.45])
    found = fit({"y": y}, family="gengamma")
    rate = 1 / np.log(y / y.min()).mean()
    assert found.loglik == pytest.approx(stats.pareto.logpdf(y, rate, scale=y.min()).sum(), abs=1e-4)
    median = found.predict(quantiles=[0.5]).iloc[-1]
    assert median["estimate"] == pytest.approx(stats.pareto.median(rate, scale=y.min()), rel=1e-3)
    assert 1 < median["lower"] < median["estimate"] < median["upper"] < 2


@pytest.mark.parametrize(
    ("family", "shape", "law", "at_pole"),
    [("loglogistic", 1.4, stats.fisk, {"fc": 1, "floc": 0}), ("gev", 1.9, stats.genextreme, {"fc": -1})],
)
def test_a_mean_has_no_upper_limit_just_where_its_pole_is_inside_the_interval(family, shape, law, at_pole):
    y = stats.fisk.ppf((np.arange(25) + 0.5) / 25, shape)
    found = fit({"y": y}, family=family)
    deviance = 2 * (found.loglik - law.logpdf(y, *law.fit(y, **at_pole)).sum())
    assert stats.chi2.ppf(0.9, 1) * 1.2 < deviance < stats.chi2.ppf(0.97, 1)
    assert [found.predict(level=level).iloc[0]["upper"] == inf for level in (0.9, 0.97)] == [False, True]


def test_a_generalised_gamma_regression_at_an_infinite_q_has_finite_means():
    x, y = np.arange(12) % 2, np.array([1.02, 2.9, 1.1, 2.05, 1.0, 4.4, 1.21, 2.1, 2.3, 2.0, 1.15, 2.3])
    found, least = fit({"y": y, "x": x}, family="gengamma", mu="~ x"), np.array([1.0, 2.0])
    rate = 1 / np.log(y / least[x]).mean()
    assert found.loglik == pytest.approx(stats.pareto.logpdf(y, rate, scale=least[x]).sum(), abs=1e-4)
    means = found.predict([{"x": 0}, {"x": 1}])
    assert means["estimate"].to_numpy() == pytest.approx(stats.pareto.mean(rate, scale=least), rel=1e-3)
    assert (means["lower"] < means["estimate"]).all()
