"""The robust variances, against statsmodels and textbook formulas, and what must not change them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import verosim
from scipy import linalg, stats
from verosim.datasets.select import select
from verosim.families import BUILT_IN
from verosim.inference.estimation import estimate
from verosim.inference.robust.widening import Widening
from verosim.models.build import model_of
from verosim.study.fit import FitSettings

FIRST = {"weibull": "scale", "ordinal": "location", "bernoulli": "p"}


def fits_of(frame, formula, family="normal", **keys):
    models = {"m": {"family": family, FIRST.get(family, "mean"): formula}}
    settings = FitSettings.model_validate({"data": "d", "response": "y", "models": models, **keys})
    sample = select(frame, settings)
    return estimate(model_of(sample, BUILT_IN[family], settings.models["m"], sample.group_rows()))


def gradients_of(fits):
    members = np.arange(fits.model.members)
    return members, np.broadcast_to(
        fits.model.coefficients.jacobian(fits.maxima.theta, members), fits.maxima.covariance.shape
    )


def margin_of(frame, formula, family="normal", place=1, **keys):
    fits = fits_of(frame, formula, family, **keys)
    members, gradients = gradients_of(fits)
    return Widening.of(fits).margin(members, gradients[:, place], 0.95)


def se_of(margin):
    return margin.error / stats.t.ppf(0.975, margin.degrees)


def tanks(seed=1, spread=2.0):
    rng, tank = np.random.default_rng(seed), np.repeat(np.arange(8), 8)
    y = spread * rng.normal(size=8)[tank] + rng.normal(size=64)
    return pd.DataFrame({"x": np.where(tank < 4, "a", "b"), "tank": tank % 4 + 1, "y": y})


def series(seed=2, count=80):
    rng, year = np.random.default_rng(seed), np.arange(count)
    x, y = (np.linalg.cholesky(0.7 ** np.abs(year[:, None] - year)) @ rng.normal(size=(count, 2))).T
    return pd.DataFrame({"year": year + 1900, "x": x, "y": y})


def places(seed=3):
    rng = np.random.default_rng(seed)
    at = rng.uniform(size=(90, 2))
    x, y = (np.linalg.cholesky(np.exp(-np.linalg.norm(at[:, None] - at, axis=2) / 0.3)) @ rng.normal(size=(90, 2))).T
    return pd.DataFrame({"lon": at[:, 0], "lat": at[:, 1], "x": x, "y": y})


def fan(seed=4, count=120):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 0.5, count)
    return pd.DataFrame({"x": x, "y": rng.normal(0, x**1.5)})


def slopes(seed=5):
    rng, who, x = np.random.default_rng(seed), np.repeat(np.arange(10), 12), np.tile(np.linspace(-1, 1, 12), 10)
    y = rng.normal(size=10)[who] + 2 * rng.normal(size=10)[who] * x + rng.normal(size=120)
    return pd.DataFrame({"who": who, "x": x, "y": y})


def test_two_spreads_give_welchs_variance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.repeat(["a", "b"], [36, 12]), "y": rng.normal(0, np.repeat([1, 4], [36, 12]))})
    margin = margin_of(frame, "~ x")
    assert (margin.cause[0], margin.column[0]) == ("spread", "x")
    assert se_of(margin) == pytest.approx(np.sqrt((frame.groupby("x").y.sem() ** 2).sum()))
    # Welch and Satterthwaite's degrees of freedom, were the spreads equal.
    assert margin.degrees == pytest.approx((1 / 36 + 1 / 12) ** 2 / (1 / 36**2 / 35 + 1 / 12**2 / 11))


@pytest.mark.parametrize(("count", "tolerance"), [(120, 1e-6), (30_000, 1e-3)])
def test_a_growing_spread_gives_statsmodels_hc2(count, tolerance):
    frame = fan(count=count)
    expected = sm.OLS(frame.y, sm.add_constant(frame.x)).fit(cov_type="HC2").bse["x"]
    assert se_of(margin_of(frame, "~ x")) == pytest.approx(expected, rel=tolerance)


def test_overdispersion_gives_statsmodels_quasi_poisson():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.repeat([0.0, 1], 25), "y": np.tile(rng.negative_binomial(2, 0.15, 25), 2)})
    expected = sm.GLM(frame.y, sm.add_constant(frame.x), sm.families.Poisson()).fit(scale="X2").bse["x"]
    margin = margin_of(frame, "~ x", "poisson")
    assert (margin.cause[0], margin.degrees[0], se_of(margin)[0]) == (
        "dispersion",
        pytest.approx(48),
        pytest.approx(expected),
    )


def test_tanks_numbered_within_treatments_give_the_t_test_of_their_means():
    frame = tanks()
    means = frame.groupby(["x", "tank"]).y.mean()
    low, high = stats.ttest_ind(means["b"], means["a"]).confidence_interval()
    margin = margin_of(frame, "~ x")
    assert (margin.column[0], margin.settled[0]) == ("tank:x", 0)
    assert margin.error == pytest.approx((high - low) / 2)


def test_uneven_clusters_give_bell_and_mccaffreys_variance():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(9), [2, 3, 3, 5, 8, 8, 13, 20, 21])
    x = np.column_stack([np.ones(len(site)), rng.normal(size=9)[site] + rng.normal(size=(2, len(site))).T[:, 0] / 3])
    y = 3 * rng.normal(size=9)[site] + rng.normal(size=len(site))
    bread = np.linalg.inv(x.T @ x)
    errors, scores = y - x @ bread @ x.T @ y, []
    for own in (site == number for number in range(9)):
        scores.append(
            x[own].T @ np.linalg.solve(linalg.sqrtm(np.eye(own.sum()) - x[own] @ bread @ x[own].T), errors[own])
        )
    margin = margin_of(pd.DataFrame({"site": site, "x": x[:, 1], "y": y}), "~ x")
    assert se_of(margin) == pytest.approx(np.linalg.norm(np.array(scores) @ bread[1]))


@pytest.mark.parametrize("formula", ["~ x + (1 | who)", "~ x"])
def test_slopes_that_differ_give_the_t_test_of_the_slopes(formula):
    frame = slopes()
    own = [np.polyfit(part.x, part.y, 1)[0] for _, part in frame.groupby("who")]
    margin = margin_of(frame, formula)
    assert margin.error == pytest.approx(stats.t.ppf(0.975, 9) * stats.sem(own), rel=1e-5)
    assert (margin.settled[0] == margin.error[0]) == ("|" in formula)


def test_a_term_in_tanks_gets_about_the_nested_analysis_of_variance():
    rng, tank = np.random.default_rng(0), np.repeat(np.arange(12), 6)
    noise = np.tile(2 * rng.normal(size=4)[tank[:24]] + rng.normal(size=24), 3)
    frame = pd.DataFrame({"x": np.array(list("abc"))[tank // 4], "pond": tank + 101, "y": noise + tank // 4})
    fits = fits_of(frame, "~ x")
    members, gradients = gradients_of(fits)
    expected = stats.f_oneway(*frame.groupby("pond").y.mean().to_numpy().reshape(3, 4)).pvalue
    for rows in ([1, 2], [1, 2, 2]):
        found = Widening.of(fits).joint_p(members, gradients[:, rows], fits.free[:, rows])
        assert found == pytest.approx(expected)


CASES = [(tanks, "~ x", "clusters"), (series, "~ year", "serial"), (places, "~ x", "spatial"), (fan, "~ x", "spread")]


@pytest.mark.parametrize(("make", "formula", "cause"), [*CASES, (slopes, "~ x + (1 | who)", "slopes")])
def test_the_order_of_rows_changes_nothing(make, formula, cause):
    frame = make()
    margin, shuffled = (margin_of(each, formula) for each in (frame, frame.sample(frac=1, random_state=1)))
    assert margin.cause[0] == cause
    assert shuffled.error == pytest.approx(margin.error, rel=1e-6)


@pytest.mark.parametrize(("make", "formula", "cause"), CASES)
def test_groups_side_by_side_get_what_each_gets_alone(make, formula, cause):
    frames = [make(seed).iloc[seed:] for seed in range(1, 5)]
    batch = margin_of(pd.concat([each.assign(g=n) for n, each in enumerate(frames)]), formula, by=["g"])
    assert cause in batch.cause
    assert batch.error == pytest.approx([margin_of(each, formula).error[0] for each in frames], rel=1e-6)


@pytest.mark.parametrize(("make", "formula", "cause"), CASES)
def test_a_weight_counts_as_that_many_rows(make, formula, cause):
    frame = make().assign(times=lambda own: 1 + np.arange(len(own)) % 3)
    repeated = frame.loc[frame.index.repeat(frame.times)].drop(columns="times")
    margin = margin_of(frame, formula, weights="times")
    assert margin.cause[0] == cause
    assert margin.error == pytest.approx(margin_of(repeated, formula).error, rel=1e-6)


@pytest.mark.parametrize("family", ["weibull", "ordinal", "bernoulli", "negbinomial"])
def test_other_families_rest_on_their_clusters(family):
    frame = tanks(spread=1.2)
    y = frame.y - frame.groupby("x").y.transform("median")
    values = {"weibull": np.exp(y), "ordinal": np.digitize(y, [-1, 0, 1]) + 1, "bernoulli": 1 * (y > 0)}
    frame["y"] = values.get(family, np.round(np.exp(1 + y / 2)))
    margin = margin_of(frame, "~ x", family, place=int(family != "ordinal"))
    assert margin.column[0] == "tank:x"
    assert 2 < margin.degrees[0] < 8  # eight tanks


@pytest.mark.parametrize(
    ("name", "is_nested", "cause"), [("soil", False, ""), ("site", False, "clusters"), ("soil", True, "clusters")]
)
def test_a_few_labels_are_a_treatment_unless_their_name_or_their_nesting_says_otherwise(name, is_nested, cause):
    rng, label = np.random.default_rng(1), np.repeat(np.arange(4), 16)
    x = label // 2 if is_nested else np.arange(64) % 2
    frame = pd.DataFrame({"x": x, name: np.array(list("abcd"))[label], "y": rng.normal(np.array([0, 4, 1, 6])[label])})
    assert margin_of(frame, "~ x", place=0).cause[0] == cause


def test_grunfelds_firms_get_bell_and_mccaffreys_degrees_of_freedom():
    """One firm has most of the leverage. The values are from the dense formulas of CR2."""
    frame = sm.datasets.grunfeld.load_pandas().data.rename(columns={"invest": "y"}).drop(columns="year")
    fits = fits_of(frame, "~ value + capital", clusters=["firm"])
    widening, (members, gradients) = Widening.of(fits), gradients_of(fits)
    firms = next(each for each in widening.suspects.all if each.name == "firm")
    found = firms.estimator(members, gradients[:, 1:2] @ widening.residuals.turn, np.ones(1))
    assert (np.sqrt(found.value[0]), found.degrees[0]) == pytest.approx((0.01667, 2.353), rel=1e-3)


@pytest.mark.parametrize(("labels", "method"), [(["1", "2", "3", "4"], "robust"), (["oak", "ash", "elm", "fir"], "t")])
def test_a_few_labels_are_numbered_within_a_treatment_only_if_they_are_no_words(labels, method):
    cell = np.repeat(np.arange(8), 10)
    y = np.array([3, -1, 0, -2, -3, 1, 2, 0])[cell] + np.tile(np.linspace(-1, 1, 10), 8)
    frame = pd.DataFrame({"arm": np.where(cell < 4, "a", "b"), "w": np.array(labels)[cell % 4], "y": y})
    found = verosim.compare(frame, response="y", models={"m": {"family": "normal", "mean": "~ arm"}}, checks=False)
    assert found.findings["method"][0] == method
