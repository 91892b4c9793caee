"""Findings where a family's own scale could mislead."""

import numpy as np
import pandas as pd
import pytest
from fit.pages import analyse, said, spanish
from verosim.kinds.fit.page import page

TREATED = np.arange(60) % 2
FRAME = pd.DataFrame({"g": np.where(TREATED, "b", "a"), "x": np.arange(60.0) % 7})


def page_of(y, keys):
    return said(analyse(f"data: d, response: y, {keys}", FRAME.assign(y=y)))


def test_a_censored_gompertz_headlines_its_hazard_ratio_once():
    times = np.log1p(6 * np.random.default_rng(5).exponential(size=60) * np.exp(1.5 * TREATED)) / 0.3
    page = page_of(np.minimum(times, 11), "censored: y == 11, models: {m: {family: gompertz, rate: ~ g}}")
    assert page.finding.startswith("The hazard of the event is lower for g “b” than for “a” (hazard ratio")
    assert "hazard ratio" not in " ".join(page.details)


def test_directions_differ_by_the_shorter_way_round():
    angles = np.random.default_rng(0).vonmises(np.repeat([0.1, -0.1, np.pi], [10, 10, 40]), 5)
    frame = FRAME.assign(y=angles, g=np.repeat(list("abc"), [10, 10, 40]))
    tables = analyse("data: d, response: y, models: {m: {family: vonmises, direction: ~ g}}", frame).result.tables
    near = tables["effects"].iloc[0]
    assert -1 < near.lower < 0 < near.upper < 1
    assert tables["means"].estimate.abs().max() <= np.pi


def test_a_quantile_of_labels_says_how_they_are_numbered():
    labels = pd.cut(FRAME.x, [-1, 1, 4, 9], labels=["low", "mid", "high"])
    assert "is 2 (95% CI 1 to 3), where 1 is “low” and 3 is “high”." in page_of(labels, "quantiles: [0.5]").finding


def test_means_that_do_not_exist_are_not_listed():
    y = 9 * TREATED + np.random.default_rng(5).standard_cauchy(60)
    page = page_of(y, "models: {m: {family: student, location: ~ g + x, df: 1}}")
    assert "median" in page.finding and "not estimable" not in " ".join(page.details)


@pytest.mark.parametrize(("family", "rest"), [("hurdlegamma", 2.5), ("hurdlepoisson", 1), ("zipoisson", 1)])
def test_a_level_of_zeros_is_found_though_its_mean_has_no_limit(family, rest):
    rng, levels = np.random.default_rng(1), np.repeat(list("abc"), 20)
    y = rng.poisson(2, 60) * (rng.random(60) < 0.8) * (levels != "c") * rest
    keys = f"data: d, response: y, checks: false, models: {{m: {{family: {family}, mean: ~ g, zero: ~ g}}}}"
    report = analyse(keys, FRAME.assign(y=y, g=levels))
    assert said(report).finding.startswith("The chance that y is zero differs by g; most clearly, it is higher for “c”")
    found = report.result.tables["findings"].iloc[0]
    assert (found.at_level, found.at_baseline) == pytest.approx((1, (y[levels == found.baseline] == 0).mean()), 1e-4)


def test_a_line_is_not_quoted_where_no_response_lies():
    rng = np.random.default_rng(2)
    twin = FRAME.x + rng.normal(0, 0.3, 60)
    frame = FRAME.assign(twin=twin, y=5 * (FRAME.x - twin) + rng.normal(0, 0.2, 60))
    finding = said(analyse("data: d, response: y, focus: x, models: {m: {family: normal, mean: ~ x + twin}}", frame))
    assert finding.finding.startswith("The mean of y rises with x (difference ")


def test_censored_arms_of_unlike_shapes_are_compared_by_their_medians():
    times = np.random.default_rng(3).weibull(np.where(TREATED, 0.8, 3)) * np.where(TREATED, 6, 2)
    model = "{family: weibull, scale: ~ g, shape: ~ g}"
    report = analyse(f"response: y, censored: y == 7, models: {{m: {model}}}", FRAME.assign(y=np.minimum(times, 7)))
    medians = report.result.tables["means"].query("quantity == 'median'")["estimate"]
    assert said(report).finding.startswith("The median of y") and "ratio of medians" in said(report).finding
    assert report.result.tables["findings"]["estimate"][0] == pytest.approx(medians.iloc[1] / medians.iloc[0], 1e-5)


def test_a_covariate_of_both_mean_and_sd_has_a_finding_for_each():
    noise = np.tile([-1.0, 1.0], 20)
    frame = pd.DataFrame({"arm": np.repeat(["a", "b"], 40), "y": np.append(noise, 5 + 3 * noise)})
    report = analyse(
        "data: d, response: y, checks: false, models: {m: {family: normal, mean: ~ arm, sd: ~ arm}}", frame
    )
    findings = report.result.tables["findings"].set_index("subject")["estimate"]
    assert findings.to_dict() == pytest.approx({"arm": 5, "sd: arm": 3})
    assert "“standard deviation” of y is higher for arm “b” than for “a” (ratio 3.0" in said(report).details[0]


@pytest.mark.parametrize("empty", ["a", "c"])
def test_a_level_of_zeros_adds_no_degree_of_freedom_to_the_test_of_a_hurdles_counts(empty):
    """The counts' likelihood is that of the other two levels alone."""
    frame = pd.DataFrame({"g": np.repeat(["a", "b", "c"], 12), "y": np.resize([0, 1, 2, 4, 3, 0], 36)})
    frame["y"] *= np.where(frame["g"] == empty, 0, np.where(frame["g"] == "b", 2, 1))
    keys = "data: d, response: y, checks: false, models: {m: {family: hurdlepoisson, mean: ~ g, zero: ~ g}}"
    whole, rest = (analyse(keys, each).result.tables["terms"] for each in (frame, frame[frame["g"] != empty]))
    assert whole["df"].tolist() == [1, 2]
    assert whole["statistic"][0] == pytest.approx(rest["statistic"][0], abs=1e-3)


def test_a_label_too_long_for_the_headline_gives_way_to_its_columns_name():
    frame = pd.DataFrame({"arm": np.repeat(["a", "b"], 20), "y": np.arange(40) % 7 + np.repeat([0, 5.0], 20)})
    labels = f"labels: {{y: {' '.join(['largo'] * 25)}, arm: tipo de dieta}}"
    report = analyse(
        f"data: d, response: y, checks: false, {labels}, models: {{m: {{family: normal, mean: ~ arm}}}}", frame
    )
    finding = page(spanish(report)).finding
    assert len(finding.split()) <= 40 and "La media de «y» es mayor" in finding


def test_a_budget_that_no_method_shows_is_in_the_provenance_unless_the_effort_is_full():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"x": (x := rng.uniform(1, 5, 6000)), "y": rng.normal(x, x**2)})
    keys = "data: d, response: y, checks: false, models: {m: {family: normal, mean: ~ x}}"
    assert "000 rows or clusters stood for all" in said(analyse(keys, frame)).software
    assert "To save time" not in said(analyse(f"{keys}, effort: full", frame)).software


def test_a_response_that_is_a_condition_is_not_said_to_equal_one():
    frame = FRAME.assign(y=np.arange(60) % 5)
    page = said(analyse("data: d, response: y < 2, checks: false, models: {m: {family: bernoulli}}", frame))
    assert page.finding.startswith("The probability of y < 2 is 40")
