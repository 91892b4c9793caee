"""Terms, margins, pairs, derived quantities and averages, against textbook formulas and plain refits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import verosim
from scipy import integrate, optimize, special, stats
from statsmodels.stats.anova import anova_lm
from verosim.errors import InputError
from verosim.inference import studentized_range
from verosim.policy import Policy

ENDS = ["estimate", "lower", "upper"]
CURVE = {"family": "normal", "mean": "top / (1 + (dose / e)^b)", "coefficients": {"top": 9, "e": 2, "b": 1}}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    a, b, x = rng.choice(list("pqrs"), 90), rng.choice(["u", "v"], 90), rng.uniform(1, 5, 90)
    eta = 0.5 * (a == "q") + 0.3 * (b == "v") + 0.2 * x
    dose = np.tile([0, 0.3, 1, 3, 10, 30], 15)
    columns = {
        "y": eta + rng.normal(0, 0.5, 90),
        "count": rng.poisson(np.exp(eta)),
        "time": rng.weibull(2, 90) * np.exp(eta),
    }
    columns |= {
        "growth": 10 / (1 + (dose / 2) ** 1.5) + rng.normal(0, 0.5, 90),
        "hit": rng.binomial(10, special.expit(x - 3)),
    }
    return pd.DataFrame({"a": a, "b": b, "x": x, "dose": dose, "n": 10, **columns})


def within(fit, **budgets):
    return replace(fit, fits=replace(fit.fits, policy=Policy(**budgets, widens=False)))


@pytest.mark.parametrize(("means", "degrees"), [(2, 1), (3, 4), (5, 30), (40, 200), (4, np.inf)])
def test_the_studentized_range_is_scipys(means, degrees):
    ranges = np.array([0.5, 3, 6.5])
    found = studentized_range.tail(ranges, means, np.full(3, degrees))
    np.testing.assert_allclose(found, stats.studentized_range.sf(ranges, means, degrees), 2e-4)


@pytest.mark.parametrize("work", [np.inf, 0])
def test_pairs_of_a_normal_model_are_tukeys_whatever_the_budget(table, work):
    found = within(verosim.fit(table, response="y", family="normal", mean="~ a"), profiled_table_work=work).pairs()
    tukey = stats.tukey_hsd(*(rows["y"] for _, rows in table.groupby("a")))
    places, limits = np.triu_indices(4, 1)[::-1], tukey.confidence_interval()
    np.testing.assert_allclose(found[ENDS].T, [each[places] for each in (tukey.statistic, *limits)], atol=2e-4)
    np.testing.assert_allclose(found["p_adjusted"], tukey.pvalue[places], 1e-3)


def test_a_pairs_p_value_agrees_with_its_interval(table):
    fit = verosim.fit(table, response="count", family="negbinomial", mean="~ a + x")
    closest = fit.pairs().query("measure == 'ratio'")["p_adjusted"].idxmin()
    at_p = fit.pairs(level=1 - fit.pairs().loc[closest, "p_adjusted"]).loc[closest]
    assert min(abs(at_p["lower"] - 1), abs(at_p["upper"] - 1)) < 5e-3


def test_terms_of_an_unbalanced_normal_model_are_type_two_f_tests(table):
    found = verosim.fit(table, response="y", family="normal", mean="~ a * b + x").terms().set_index("term")
    known = anova_lm(smf.ols("y ~ a * b + x", table).fit(), typ=2).loc[found.index]
    np.testing.assert_allclose(found[["statistic", "df", "p_value"]], known[["F", "df", "PR(>F)"]], 1e-5)


@pytest.mark.parametrize(
    ("formula", "term", "larger", "smaller", "where"),
    [
        ("~ a * b + x", "a", "~ a + b + x", "~ b + x", None),
        ("~ a * b + x", "a:b", "~ a * b + x", "~ a + b + x", None),
        ("~ a * b", "a:b", "~ a * b", "~ a + b", 'not (a == "p" and b == "v")'),
        ("~ 0 + a", "a", "~ a", "~ 1", None),
    ],
)
def test_a_terms_test_is_the_likelihood_ratio_of_two_refits(table, formula, term, larger, smaller, where):
    whole, large, small = (
        verosim.fit(table, response="time", family="weibull", scale=each, where=where)
        for each in (formula, larger, smaller)
    )
    found = whole.terms().set_index("term").loc[term]
    assert (found["statistic"], found["df"]) == pytest.approx((2 * (large.loglik - small.loglik), large.k - small.k))


def test_walds_test_stands_in_where_refits_are_too_much_work(table):
    fit = verosim.fit(table, response="count", family="poisson", mean="~ a + x")
    found, slope = within(fit, refitted_work=0).terms().iloc[-1], fit.estimates().iloc[-1]
    assert (found["test"], found["statistic"]) == ("wald", pytest.approx((slope["estimate"] / slope["se"]) ** 2))


@pytest.mark.parametrize(("work", "method"), [(np.inf, "profile"), (0, "delta")])
def test_a_margin_averages_the_predictions_over_the_rows_and_names_its_method(table, work, method):
    fit = verosim.fit(table, response="count", family="poisson", mean="~ a * x + b", weights="n")
    glm = smf.poisson("count ~ a * x + b", table).fit(disp=False)
    found = within(fit, profiled_table_work=work).margins("a")
    np.testing.assert_allclose(found["estimate"], [glm.predict(table.assign(a=each)).mean() for each in "pqrs"], 1e-6)
    assert set(found["method"]) == {method}


def test_no_budget_hides_a_level_of_zeros(table):
    frame = table.assign(count=table["count"].where(table["a"] != "q", 0))
    fit = verosim.fit(frame, response="count", family="poisson", mean="~ a + x")
    pair = within(fit, profiled_table_work=0, close_calls=0).pairs().query("measure == 'ratio'").iloc[0]
    assert (pair["level"], pair["estimate"], pair["method"]) == ("q", 0, "profile")
    assert pair["upper"] < 0.2 and pair["p_adjusted"] < 1e-6


def test_full_effort_lifts_every_budget():
    lifted = vars(Policy.of("full"))
    assert all(map(lifted.pop, ("widens", "verifies", "seeks_peaks"))) and set(lifted.values()) == {np.inf}


def test_a_margin_that_needs_an_empty_cell_is_empty(table):
    fit = verosim.fit(table.query("a != 's' or b != 'v'"), response="y", family="normal", mean="~ a * b")
    assert fit.margins("a")["estimate"].isna().tolist() == [False, False, False, True]
    assert (fit.pairs("a")["p_adjusted"].isna() == (fit.pairs("a")["level"] == "s")).all()


def test_derived_and_solved_values_have_the_profile_of_a_reparametrised_model(table):
    fit = verosim.fit(table, response="growth", **CURVE)
    other = CURVE | {"mean": "top / (1 + (dose / e)^b / 9)"}
    known = verosim.fit(table, response="growth", **other).intervals(small_sample=True).set_index("term").loc["e", ENDS]
    np.testing.assert_allclose(fit.derived(ed10="e * (1/9)^(1/b)")[ENDS].iloc[0], known.to_numpy(float), 1e-4)
    other = CURVE | {"mean": "top / (1 + (top / 4 - 1) * (dose / e)^b)"}
    known = verosim.fit(table, response="growth", **other).intervals(small_sample=True).set_index("term").loc["e", ENDS]
    np.testing.assert_allclose(fit.solve("dose", 4)[ENDS].iloc[0], known.to_numpy(float), 1e-4)
    assert fit.solve("dose", 25)[ENDS].isna().all(axis=None)


def test_solving_a_line_gives_fiellers_interval_for_each_level(table):
    found = verosim.fit(table, response="y", family="normal", mean="~ x + b", intervals="model").solve("x", 1)
    line = smf.ols("y ~ x + b", table).fit()
    for row in found.itertuples():
        band = line.get_prediction(pd.DataFrame({"x": [row.lower, row.upper], "b": row.within})).conf_int()
        np.testing.assert_allclose([band[0, 1], band[1, 0]], 1, 1e-3)
    assert found["within"].tolist() == ["u", "v"]


@pytest.mark.parametrize("limit", [0.5, 3, 1e4])
def test_a_restricted_mean_is_the_area_under_the_survival_curve(table, limit):
    fit = verosim.fit(table, response="time", family="weibull")
    scale, shape = fit.estimates()["estimate"]
    area = integrate.quad(stats.weibull_min(shape, scale=scale).sf, 0, min(limit, 50))[0]
    assert fit.predict(restricted_means=[limit])["estimate"].iloc[1] == pytest.approx(area, 1e-6)


def test_a_restricted_mean_of_counts(table):
    found = verosim.fit(table, response="count", family="poisson").predict(restricted_means=[2.5])
    assert found["estimate"].iloc[1] == pytest.approx(
        stats.poisson(table["count"].mean()).expect(lambda k: np.minimum(k, 2.5))
    )


def test_a_hazard_ratio_is_given_only_where_hazards_are_proportional(table):
    models = {
        "weibull": {"family": "weibull", "scale": "~ x"},
        "crossing": {"family": "weibull", "scale": "~ x", "shape": "~ b"},
        "lognormal": {"family": "lognormal", "meanlog": "~ x"},
        "direct": {
            "family": "weibull",
            "scale": "exp(c - h * x / k)",
            "shape": "k",
            "coefficients": {"c": 1, "h": -0.3, "k": 2},
        },
    }
    result = verosim.compare(table, response="time", models=models, checks=False)
    found = result.effects.query("measure == 'hazard_ratio'")
    assert found["model"].tolist() == ["weibull"]
    np.testing.assert_allclose(found[ENDS], np.exp(result.estimates.query("term == 'h'")[ENDS]), 1e-3)


def test_an_averaged_quantile_is_the_mixtures_and_its_interval_lies_among_the_models(table):
    models = {name: {"family": name} for name in ("lognormal", "gamma", "weibull")}
    result = verosim.compare(table, response="time", models=models, quantiles=[0.05], average=True, checks=False)
    centre, spread, mean, shape, scale, power = result.estimates["estimate"]
    parts = (
        stats.lognorm(spread, scale=np.exp(centre)),
        stats.gamma(shape, scale=mean / shape),
        stats.weibull_min(power, scale=scale),
    )
    known = optimize.brentq(lambda y: result.models["weight"] @ [each.cdf(y) for each in parts] - 0.05, 0.01, 5)
    rows = result.predictions.query("quantity == 'q0.05'").set_index("model")[ENDS]
    assert rows.loc["averaged", "estimate"] == pytest.approx(known)
    assert (rows.loc["averaged"] > rows.min()).all() and (rows.loc["averaged"] < rows.max()).all()


def test_every_one_of_many_groups_gets_the_tables_that_it_would_alone():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(30), rng.integers(17, 31, 30))
    x, level = rng.uniform(1, 9, len(group)), np.resize(list("abc"), len(group))
    data = pd.DataFrame({"g": group, "x": x, "f": level, "y": rng.gamma(200, np.exp(x / 5) / 200)})
    keys = {"response": "y", "checks": False, "solve": {"for": "x", "mean": 3}, "quantiles": [0.5], "average": True}
    keys |= {"predict": [{"x": 2, "f": "a"}], "derived": {"twice": "2 * `log(x)`"}}
    keys["models"] = {"m": {"family": "gamma", "mean": "~ log(x) + f"}, "w": {"family": "weibull", "scale": "~ x * f"}}
    together, alone = verosim.compare(data, by="g", **keys), verosim.compare(data[group == 28], **keys)
    for name in ("effects", "means", "terms", "margins", "pairs", "derived", "predictions"):
        rows = getattr(together, name)
        assert rows["group"].nunique() == 30
        own = rows[rows["group"] == "28"].drop(columns="group").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, getattr(alone, name).drop(columns="group"), rtol=2e-3, atol=1e-4)


def test_a_line_through_a_curve_fails_the_trend_check_and_the_curve_passes(table):
    models = {"line": {"family": "normal", "mean": "~ dose"}, "curve": CURVE}
    checks = verosim.compare(table, response="growth", models=models).checks
    assert checks.query("check == 'trend: dose'")["verdict"].tolist() == ["fail", "pass"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"derived": {"half": "slope / 2"}}, 'derived.half: no model has a coefficient "slope"'),
        ({"derived": {"one": "1"}}, "derived.one: write it with the coefficients"),
        ({"solve": {"for": "b", "mean": [0.5]}}, 'solve.for: no model has a numeric covariate "b"'),
        ({"solve": {"for": "x", "mean": [50]}}, "solve.mean: must lie between 0 and 1. Write a proportion"),
        ({"focus": "q0.05"}, "focus: there is no covariate, coefficient, derived quantity or prediction"),
        ({"axes": {"b": "log"}}, "axes.b: no model has a numeric covariate"),
        ({"average": True}, "average: there are no predictions"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(table, keys, message):
    with pytest.raises(InputError, match=message):
        verosim.compare(table, response="hit", trials="n", models={"m": {"family": "binomial", "p": "~ x + b"}}, **keys)
