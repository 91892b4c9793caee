"""Fits, intervals and predictions against statsmodels, SciPy and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import verosim
from scipy import optimize, stats
from statsmodels.base.model import GenericLikelihoodModel, GenericLikelihoodModelResults
from statsmodels.tools.numdiff import approx_fprime
from verosim.errors import InputError

ENDS = ["estimate", "lower", "upper"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    x, area = rng.normal(size=40), rng.uniform(1, 9, 40)
    columns = {"x": x, "area": area, "site": list("ab") * 20, "count": rng.poisson(area * np.exp(0.5 * x))}
    return pd.DataFrame(columns | {"size": 2 + x + rng.normal(size=40), "time": np.exp(x / 2) * rng.weibull(1.5, 40)})


def test_a_normal_regression_has_the_t_and_chi_square_intervals(table):
    fit, ols = (
        verosim.fit(table, response="size", family="normal", mean="~ x + site"),
        smf.ols("size ~ x + site", table).fit(),
    )
    found = fit.intervals(0.9, small_sample=True).set_index("term")[["lower", "upper"]]
    np.testing.assert_allclose(found.loc[ols.params.index], ols.conf_int(0.1), 1e-6)
    np.testing.assert_allclose(found.loc[""], np.sqrt(ols.ssr / stats.chi2.ppf([0.95, 0.05], 37)), 1e-7)
    point = pd.DataFrame({"x": [2.0], "site": ["b"]})
    np.testing.assert_allclose(fit.predict(point)[["lower", "upper"]], ols.get_prediction(point).conf_int(), 1e-6)


def test_exposure_is_an_offset(table):
    fit = verosim.fit(table, response="count", family="poisson", mean="~ x", exposure="area")
    other = smf.poisson("count ~ x", table, exposure=table["area"]).fit(disp=0)
    np.testing.assert_allclose(fit.estimates()[["estimate", "se"]].T, [other.params, other.bse], 1e-5)
    assert fit.loglik == pytest.approx(other.llf)
    assert fit.predict([{"x": 0, "exposure": 3}])["estimate"].item() == pytest.approx(3 * np.exp(other.params.iloc[0]))


def test_a_lone_rate_has_the_exact_interval(table):
    fit = verosim.fit(table, response="count", family="poisson", exposure="area", intervals="model")
    total = table["count"].sum()
    wanted = stats.chi2.ppf([0.025, 0.975], [2 * total, 2 * total + 2]) / 2 / table["area"].sum()
    np.testing.assert_allclose(fit.intervals(small_sample=True).loc[0, ["lower", "upper"]].to_numpy(float), wanted)
    none = fit.predict(events=["X = 0"]).iloc[1]
    np.testing.assert_allclose(none[["upper", "lower"]].to_numpy(float), np.exp(-wanted))


def test_the_results_are_statsmodels_own_with_analytic_derivatives(table):
    fit = verosim.fit(
        table, response="time", family="weibull", scale="~ x", censored="site == 'a'", truncated={"above": 0.001}
    )
    results, model = fit.results, fit.results.model
    assert isinstance(results, GenericLikelihoodModelResults)
    assert isinstance(model, GenericLikelihoodModel)
    assert (results.aic, results.bic) == pytest.approx((6 - 2 * fit.loglik, 3 * np.log(40) - 2 * fit.loglik))
    np.testing.assert_allclose(results.bse, fit.estimates()["se"])
    np.testing.assert_allclose(np.linalg.inv(-model.hessian(results.params)), results.cov_params(), 1e-4)
    assert "scale: x" in str(results.summary())
    away = results.params + 0.2
    np.testing.assert_allclose(model.score(away), approx_fprime(away, model.loglike, centered=True), 1e-6)
    np.testing.assert_allclose(model.hessian(away), approx_fprime(away, model.score, centered=True), 1e-6)
    np.testing.assert_allclose(model.score_obs(away).sum(axis=0), model.score(away))
    assert model.loglikeobs(away).sum() == pytest.approx(model.loglike(away))
    np.testing.assert_allclose(model.fit(away, method="newton", disp=0).params, results.params, 1e-6)


def test_every_kind_of_censoring_and_truncation_enters_the_likelihood():
    low, high = np.array([1.5, np.nan, 2, 4, 3.3, 6]), np.array([1.5, 2.5, 5, np.nan, 3.3, 6])
    fit = verosim.fit(
        {"low": low, "high": high},
        response={"lower": "low", "upper": "high"},
        family="gamma",
        truncated={"above": 1, "below": 9},
    )
    mean, shape = fit.estimates()["estimate"]
    gamma = stats.gamma(shape, scale=mean / shape)
    terms = np.where(
        low == high, gamma.pdf(low), gamma.cdf(np.nan_to_num(high, nan=9)) - gamma.cdf(np.nan_to_num(low, nan=1))
    )
    assert fit.loglik == pytest.approx(np.log(terms / (gamma.cdf(9) - gamma.cdf(1))).sum())
    around = fit.surface(mean=mean * np.array([0.99, 1, 1.01]), shape=shape * np.array([0.99, 1, 1.01]))
    assert around.argmax() == 4


def test_signs_on_counts_exclude_their_limit_unless_they_include_it():
    fit = verosim.fit({"y": ["<2", "<=2", ">4", ">=4", "3"]}, response="y", family="poisson", mean=3)
    poisson = stats.poisson(3)
    assert fit.loglik == pytest.approx(np.log([*poisson.cdf([1, 2]), *poisson.sf([4, 3]), poisson.pmf(3)]).sum())


@pytest.mark.parametrize("family", ["weibull", "gamma"])
def test_very_fine_rounding_gives_the_densitys_fit(table, family):
    exact, rounded = (verosim.fit(table, response="time", family=family, rounded_to=step) for step in (None, 1e-11))
    pd.testing.assert_frame_equal(rounded.intervals(), exact.intervals(), rtol=1e-4)


def test_a_quantiles_interval_is_its_profile(table):
    fit = verosim.fit(table, response="time", family="weibull")
    found = fit.predict(quantiles=[0.9]).iloc[1]
    cutoff = 40 * np.log1p(stats.t.ppf(0.975, 39) ** 2 / 39)
    for end in found[["lower", "upper"]]:
        best = optimize.minimize_scalar(
            lambda shape, end=end: (
                -stats.weibull_min.logpdf(table["time"], shape, scale=end / np.log(10) ** (1 / shape)).sum()
            ),
            bounds=(0.3, 5),
        )
        assert 2 * (fit.loglik + best.fun) == pytest.approx(cutoff, abs=1e-4)
    beyond = fit.predict(events=[f"X > {found['upper']}"]).iloc[1]
    assert beyond["upper"] == pytest.approx(0.1, abs=1e-5)


def test_a_counts_quantile_is_a_count(table):
    fit = verosim.fit(table, response="count", family="negbinomial")
    mean, size = fit.estimates()["estimate"]
    found = fit.predict(quantiles=[0.8]).iloc[1][ENDS].to_numpy(float)
    assert found[0] == stats.nbinom.ppf(0.8, size, size / (size + mean))
    assert found[1] < found[0] < found[2]
    assert (found % 1 == 0).all()


@pytest.mark.parametrize("formula", ["~ x + level", "~ poly(x, 2)"])
def test_groups_fitted_together_equal_groups_fitted_alone(formula):
    rng = np.random.default_rng(8)
    plot = rng.integers(40, size=600)
    data = pd.DataFrame({"y": rng.weibull(2, 600) * (1 + plot), "x": rng.normal(size=600), "plot": plot})
    data = data.assign(level=rng.choice(list("abc"), 600, p=[0.1, 0.45, 0.45]), seen=(rng.random(600) < 0.95) * 1)
    keys = {"response": "y", "family": "weibull", "scale": formula, "censored": "seen == 0"}
    together = verosim.fit(data, by="plot", **keys)
    for number in range(0, 40, 3):
        alone = verosim.fit(data[data["plot"] == number], **keys)
        pd.testing.assert_frame_equal(together[str(number)].intervals(), alone.intervals(), rtol=1e-4, atol=1e-6)


class Gumbel(verosim.Family):
    support = "real"
    links = {"location": "identity", "scale": "log"}  # noqa: RUF012

    def start(self, y):
        return {"location": y.mean(), "scale": y.std()}

    def log_density(self, y, location, scale):
        z = (y - location) / scale
        return -z - np.exp(-z) - np.log(scale)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-7, 0), (1e6, 0), (1, 1e5)])
def test_a_users_family_in_any_units(table, unit, offset):
    weibull = verosim.fit(table, response="time", family="weibull", scale="~ x")
    own = verosim.fit(
        table.assign(y=offset - unit * np.log(table["time"])), response="y", family=Gumbel, location="~ x"
    )
    found, wanted = (
        each.intervals().loc[1, ["estimate", "se", "lower", "upper"]].to_numpy(float) for each in (own, weibull)
    )
    np.testing.assert_allclose(found / unit, wanted[[0, 1, 3, 2]] * [-1, 1, -1, -1], 1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"family": "wiebull"}, 'Did you mean "weibull"'),
        ({"family": "weibull", "shpe": 1}, 'Did you mean "shape"'),
        ({"family": "weibull", "shape": -1}, "between 0 and inf"),
        ({"family": "weibull", "scale": "~ x", "links": {"scale": "probit"}}, "for probabilities"),
        ({"family": "weibull", "exposure": "area"}, "mean of a count"),
        ({"family": "binomial"}, "needs trials"),
        ({"family": "weibull", "scale": "~ 1 | site"}, "term of its own"),
        ({"family": "weibull", "scale": "a + (site == 'bb')", "coefficients": {"a": 1}}, 'never "bb"'),
        ({"family": "weibull", "scale": "a * (x > a)", "coefficients": {"a": 1}}, "would jump"),
        ({"family": "weibull", "coefficients": {"a": 1}}, "no expression uses it"),
        ({"family": Gumbel, "rounded_to": 1}, "needs log_cdf"),
    ],
)
def test_a_wrong_model_is_refused_with_its_remedy(table, keys, message):
    with pytest.raises(InputError, match=message):
        verosim.fit(table, response="time", **keys)


def test_a_splines_knots_follow_the_weights(table):
    times = np.where(table["x"] > 0, 9, 1)
    keys = {"response": "size", "family": "normal", "mean": "~ bs(x, 5)"}
    tallied = verosim.fit(table.assign(times=times), weights="times", **keys)
    assert tallied.loglik == pytest.approx(verosim.fit(table.iloc[np.repeat(np.arange(40), times)], **keys).loglik)
