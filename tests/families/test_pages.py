"""What pages say and draw of ordered levels, angles, point masses and heavy tails."""

import numpy as np
import pandas as pd
import pytest
import verosim
from fit.pages import analyse, drawn, said, texts
from verosim.datasets.frames import with_factors
from verosim.kinds.fit import schema
from verosim.kinds.fit.figures import charts
from verosim.kinds.modelled.schema import Curves

PAIN = ["none", "mild", "severe"]
PLAIN = "data: d, response: y, checks: false"


@pytest.fixture(scope="module")
def survey():
    counts = {"a": [30, 15, 5], "b": [10, 20, 20]}
    rows = [(arm, level) for arm, each in counts.items() for level in np.repeat(PAIN, each)]
    table = pd.DataFrame(rows, columns=["arm", "y"]).assign(age=np.random.default_rng(1).uniform(20, 80, 100))
    return with_factors(table, {"y": PAIN})


def test_ordered_labels_get_the_ordinal_and_a_finding_in_their_own_words(survey, tmp_path):
    report = analyse(PLAIN, survey)
    assert said(report).finding.startswith("The share of “none”, the commonest level of y, is 40% (95% CI")
    shares = report.table(schema.Categories)
    assert shares["level"].tolist() == PAIN
    np.testing.assert_allclose([shares["estimate"], shares["observed"]], [[0.4, 0.35, 0.25]] * 2, atol=1e-6)
    assert set(PAIN) <= set(texts(drawn(report, tmp_path, ["categories"])["categories"]))


def test_an_ordinal_regression_gives_odds_ratios_and_draws_shares(survey, tmp_path):
    report = analyse(f"{PLAIN}, models: {{m: {{family: ordinal, location: ~ arm + age}}}}", survey)
    page = said(report)
    assert "higher for arm “b” than for “a” (odds ratio 6" in page.finding
    assert "1 = none … 3 = severe" in page.notes[-1]
    assert not {"means", "distribution", "cdf"} & set(charts(report))
    assert set(drawn(report, tmp_path, ["categories", "curve-age"])) == {"categories", "curve-age"}
    totals = report.table(Curves).query("quantity in ['1', '2', '3']").groupby(["cell", "x"])["estimate"].sum()
    np.testing.assert_allclose(totals, 1)


def test_angles_get_a_direction_and_a_rose_that_holds_them_all(tmp_path):
    y = np.random.default_rng(1).vonmises(-2.5, 3, 100) % (2 * np.pi)
    report = analyse(f"{PLAIN}, models: {{m: {{family: vonmises}}}}", pd.DataFrame({"y": y}))
    page, direction = said(report), np.angle(np.exp(1j * y).mean())
    assert page.finding.startswith(f"The mean direction of y in radians is −{-direction:.2f} (95% CI")
    assert f"is −{-np.degrees(direction):.0f} (" in page.details[0]
    assert report.table(schema.Bins)[["observed", "expected"]].sum().tolist() == pytest.approx([100, 100])
    assert "π/2" in texts(drawn(report, tmp_path, ["distribution"])["distribution"])


def test_scattered_angles_get_no_direction():
    y = np.linspace(-3, 3, 30) + 0.1 * np.cos(np.linspace(-3, 3, 30) + 1)
    report = analyse(f"{PLAIN}, models: {{m: {{family: wrappedcauchy}}}}", pd.DataFrame({"y": y}))
    assert said(report).finding.startswith("The data show no preferred direction of y")


def test_dry_days_are_a_point_mass_that_the_histogram_leaves_out():
    rain = np.append(np.zeros(100), np.random.default_rng(1).gamma(3, 2, 50))
    report = analyse(f"{PLAIN}, quantiles: [0.5]", pd.DataFrame({"y": rain}))
    assert said(report).finding.startswith("The 50% quantile of y is 0")
    assert set(report.table(schema.Models)["measure"]) == {"mixed"}
    assert "(100 of 150)" in charts(report)["distribution"].caption
    curve = report.table(schema.Density).query("model == 'hurdlegamma'")
    assert np.trapezoid(curve["density"], curve["x"]) == pytest.approx(1, abs=0.03)


def test_a_density_at_zero_is_not_ranked_against_a_probability():
    models = "models: {a: {family: normal}, b: {family: hurdlegamma}}"
    report = analyse(f"{PLAIN}, {models}", {"y": [0, 0, 0, 1.5, 2.5, 0.7, 4.1]})
    assert "cannot be ranked against" in said(report).basis


def test_underdispersion_names_its_cure():
    report = analyse("data: d, response: y, models: {m: {family: poisson}}", {"y": [4, 5, 6, 5, 5, 4, 6, 5] * 4})
    assert "family: compoisson" in said(report).warnings[0]


def test_a_tail_too_heavy_for_a_mean_gets_the_median():
    y = np.random.default_rng(1).standard_t(0.6, 80)
    report = analyse(f"{PLAIN}, models: {{m: {{family: student}}}}", pd.DataFrame({"y": y}))
    assert said(report).finding.startswith("The median of y is")


def test_a_mean_is_unbounded_where_the_data_allow_a_tail_without_one():
    y = np.exp(np.random.default_rng(1).logistic(size=30) / 1.3)
    fit = verosim.fit(pd.DataFrame({"y": y}), response="y", family="loglogistic")
    assert fit.intervals()["lower"].iloc[1] < 1 < fit.estimates()["estimate"].iloc[1]
    assert fit.predict()["upper"].tolist() == [np.inf]


@pytest.mark.parametrize(("family", "power", "row", "value"), [("loglogistic", 3, 0, np.inf), ("gev", 0.2, 1, 0)])
def test_an_infinite_mean_or_an_impossible_event_claims_no_certainty(family, power, row, value):
    y = np.random.default_rng(1).exponential(size=40) ** power
    found = verosim.fit(pd.DataFrame({"y": y}), response="y", family=family).predict(events=["y > 50"]).iloc[row]
    assert found["estimate"] == value
    assert found[["lower", "upper"]].isna().all()
