"""Clusters and sequences that a model leaves out."""

import numpy as np
import pandas as pd
import pytest
import verosim
from mixed.clustered import drawn, fit
from scipy import signal, stats

ENDS = ["lower", "upper"]
NORMAL = {"m": {"family": "normal"}}


def checks(table, family="normal", formula="~ x", **keys):
    return fit(table, family, formula, **keys).checks().set_index("check")


def series(correlation, rows=200, seed=1):
    noise = signal.lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=rows))
    return pd.DataFrame({"day": np.arange(rows), "y": noise})


@pytest.mark.parametrize("family", ["normal", "binomial", "weibull"])
def test_clusters_are_found_whatever_the_row_order(family):
    table = drawn(family, clusters=15)
    one, other = (checks(each, family).loc["clusters"] for each in (table, table.sample(frac=1, random_state=1)))
    assert (one["verdict"], other["verdict"], one["column"]) == ("fail", "fail", "site")
    assert one["statistic"] == pytest.approx(other["statistic"])
    assert checks(table, family, "~ x + (1 | site)")["verdict"].get("clusters") != "fail"


def test_classes_of_the_response_and_other_measurements_are_no_clusters():
    rng = np.random.default_rng(3)
    y = rng.normal(5, 1, 120)
    table = pd.DataFrame({"y": y, "size": pd.cut(y, 4, labels=list("abcd")), "eggs": rng.poisson(np.exp(y - 4.5))})
    assert "clusters" not in checks(table, formula="~ 1").index


def test_the_cells_of_the_response_by_a_covariate_are_no_clusters():
    table = pd.DataFrame({"x": np.repeat(list("abc"), 40), "y": np.random.default_rng(3).binomial(1, 0.5, 120)})
    assert "clusters" not in checks(table.assign(fate=table["x"] + table["y"].astype(str)), "bernoulli").index
    assert "clusters" in checks(table.assign(y=table.index // 10 % 2, cage=table.index // 10), "bernoulli").index


@pytest.mark.parametrize("groups", [1, 8])
def test_a_sorted_file_raises_no_alarm(groups):
    table = pd.DataFrame({"y": np.sort(np.random.default_rng(1).normal(size=(groups, 80 // groups)), axis=1).ravel()})
    assert "serial" not in checks(table, formula="~ 1").index
    assert "serial" not in checks(table[::-1], formula="~ 1").index


def test_the_files_order_neither_fails_nor_widens_until_it_is_declared():
    table = series(0.6).rename(columns={"day": "trial"})
    assert checks(table, formula="~ 1").loc["serial", "verdict"] == "minor"
    plain, declared = (
        fit(each, "normal", "~ 1", **keys)
        for each, keys in ((table, {}), (table.sample(frac=1, random_state=1), {"order": "trial"}))
    )
    assert declared.checks().set_index("check").loc["serial", "verdict"] == "fail"
    narrow, wide = (each.intervals(small_sample=True).loc[0, ENDS].to_numpy(float) for each in (plain, declared))
    assert np.ptp(wide) / np.ptp(narrow) == pytest.approx(np.sqrt(1.6 / 0.4), rel=0.25)
    result = verosim.compare(table, response="y", order=True, models={"m": {"family": "normal"}})
    assert result.findings.loc[0, "method"] == "robust"
    np.testing.assert_allclose(result.estimates.loc[0, ENDS].to_numpy(float), wide, 1e-4)
    np.testing.assert_allclose(result.means.loc[0, ENDS].to_numpy(float), wide, 1e-4)


def test_within_keeps_interleaved_sequences_apart():
    table = pd.concat([series(0.7, 60, seed).assign(animal=name) for seed, name in enumerate("ab")]).sort_values("day")
    found = checks(table, formula="~ 1", within="animal", order="day").loc["serial"]
    assert (found["verdict"], found["statistic"]) == ("fail", pytest.approx(0.7, abs=0.15))


def test_independent_declared_rows_keep_their_exact_interval():
    table = pd.DataFrame({"y": np.random.default_rng(2).poisson(3, 60)})
    plain, declared = (
        fit(table, "poisson", "~ 1", **keys).intervals(small_sample=True) for keys in ({}, {"order": True})
    )
    pd.testing.assert_frame_equal(plain, declared)


def test_sequences_within_the_clusters_of_a_mixed_model():
    table = pd.concat([series(0.85, 30, seed).assign(site=seed) for seed in range(20)])
    plain, declared = (
        fit(table, "normal", "~ day + (1 | site)", **keys)
        for keys in ({"intervals": "model"}, {"order": "day", "within": "site"})
    )
    narrow, wide = (
        np.ptp(each.intervals(small_sample=True).loc[1, ENDS].to_numpy(float)) for each in (plain, declared)
    )
    assert wide > 2 * narrow


@pytest.mark.parametrize("refits", [39, 79])
def test_plain_clusters_outrank_the_chance_extremes_of_other_checks(refits):
    rng, site = np.random.default_rng(4), np.arange(60) // 6
    for seed in range(5):
        x = rng.normal(size=60)
        table = pd.DataFrame({"x": x, "site": site, "y": rng.normal(x + np.linspace(-3, 3, 10)[site])})
        found = verosim.fit(table, response="y", family="normal", mean="~ x").checks(refits, seed)
        assert found.set_index("check").loc["clusters", "verdict"] == "fail"


def test_a_copy_of_the_response_is_no_cluster():
    y = np.random.default_rng(1).integers(1, 5, 72)
    fit = verosim.fit({"y": y, "copy": y, "label": np.array(list("-abcd"))[y]}, response="y", family="ordinal")
    assert "clusters" not in fit.checks()["check"].tolist()


@pytest.mark.parametrize("formula", ["~ treated + (1 | site)", "~ C(site) + (1 | site)"])
def test_one_site_for_each_treatment_gives_no_interval(formula):
    site = np.arange(16) // 8
    table = {"site": site, "treated": site, "y": np.random.default_rng(1).normal(site)}
    found = verosim.fit(table, response="y", family="normal", mean=formula)
    assert (found.status, found.diagnosis.reason) == ("failed", "unreplicated")
    assert "every cluster of site" in found.message


def test_a_wandering_series_is_not_said_to_bend():
    for seed in range(4):
        found = verosim.fit(series(0.7, 150, seed), response="y", family="normal", mean="~ day", order="day").checks()
        assert found.loc[found["verdict"] == "fail", "check"].str.startswith("trend").sum() == 0


def test_a_binary_response_that_belongs_to_the_clusters_is_refused():
    site = np.arange(64) // 8
    found = verosim.fit({"site": site, "y": (site < 4) * 1}, response="y", family="bernoulli", p="~ (1 | site)")
    assert (found.status, found.diagnosis.reason) == ("failed", "constant_in_clusters")


def test_rows_without_a_label_are_one_more_cluster():
    site = np.arange(64) // 8
    table = pd.DataFrame({"site": [f"s{each}" for each in site], "y": np.random.default_rng(1).normal(site)})
    blank, named = (
        verosim.compare(table.assign(site=table["site"].mask(site == 7, label)), response="y", models=NORMAL).findings
        for label in (None, "other")
    )
    assert blank.loc[0, "method"] == "robust"
    pd.testing.assert_frame_equal(blank, named)


@pytest.mark.parametrize("formula", ["~ treated", "~ treated + (1 | plant)"])
def test_sites_are_found_above_the_plants_that_absorb_them(formula):
    rng, site, plant = np.random.default_rng(3), np.arange(180) // 30, np.arange(180) // 5
    y = rng.normal(rng.normal(size=6)[site] + rng.normal(0, 0.3, 36)[plant], 0.5)
    table = {"site": site, "plant": plant, "treated": site % 2, "y": y}
    found = verosim.compare(table, response="y", models={"m": {"family": "normal", "mean": formula}}, checks=False)
    means = y.reshape(6, 30).mean(axis=1)
    expected = stats.ttest_ind(means[1::2], means[::2]).confidence_interval()
    np.testing.assert_allclose(found.findings.loc[0, ENDS].to_numpy(float), expected, 1e-4)
