"""Findings where a family's own scale could mislead."""

import numpy as np
import pandas as pd
from fit.pages import analyse, said

TREATED = np.arange(60) % 2
FRAME = pd.DataFrame({"g": np.where(TREATED, "b", "a"), "x": np.arange(60.0) % 7})


def page_of(y, keys):
    return said(analyse(f"data: d, response: y, {keys}", FRAME.assign(y=y)))


def test_a_censored_gompertz_headlines_its_hazard_ratio_once():
    times = np.log1p(6 * np.random.default_rng(5).exponential(size=60) * np.exp(1.5 * TREATED)) / 0.3
    page = page_of(np.minimum(times, 11), "censored: y == 11, models: {m: {family: gompertz, rate: ~ g}}")
    assert page.finding.startswith("The hazard of the event timed by y is lower for g “b” than for “a” (hazard ratio")
    assert "The median of y" in page.details[0] and "hazard ratio" not in " ".join(page.details)


def test_directions_differ_by_the_shorter_way_round():
    angles = np.random.default_rng(0).vonmises(np.repeat([0.1, -0.1, np.pi], [10, 10, 40]), 5)
    frame = FRAME.assign(y=angles, g=np.repeat(list("abc"), [10, 10, 40]))
    tables = analyse("data: d, response: y, models: {m: {family: vonmises, direction: ~ g}}", frame).result.tables
    near = tables["effects"].iloc[0]
    assert -1 < near.lower < 0 < near.upper < 1
    assert tables["means"].estimate.abs().max() <= np.pi


def test_a_quantile_of_labels_says_how_they_are_numbered():
    labels = pd.cut(FRAME.x, [-1, 1, 4, 9], labels=["low", "mid", "high"])
    assert "is 2, where 1 is “low” and 3 is “high”." in page_of(labels, "quantiles: [0.5]").finding


def test_means_that_do_not_exist_are_not_listed():
    y = 9 * TREATED + np.random.default_rng(5).standard_cauchy(60)
    page = page_of(y, "models: {m: {family: student, location: ~ g + x, df: 1}}")
    assert "median" in page.finding and "not estimable" not in " ".join(page.details)
