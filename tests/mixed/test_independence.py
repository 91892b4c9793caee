"""Clusters and sequences that a model leaves out."""

import numpy as np
import pandas as pd
import pytest
import verosim
from mixed.clustered import design, drawn, fit
from scipy import signal

ENDS = ["lower", "upper"]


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
    assert checks(table, family, "~ x + (1 | site)").loc["clusters", "verdict"] != "fail"


def test_a_failed_check_adds_the_random_intercept():
    table = drawn("lognormal", clusters=16).rename(columns={"site": "study site"})
    result = verosim.compare(table, response="y", models={"m": {"family": "lognormal", "meanlog": "~ x + arm"}})
    assert result.models.set_index("model")["rank"].to_dict() == {"m": 2, "m + (1 | study site)": 1}
    wanted = fit(table, "lognormal", "~ x + arm + (1 | `study site`)").intervals(small_sample=True)
    np.testing.assert_allclose(result.estimates.query("model != 'm'")[ENDS], wanted[ENDS], 1e-5)


def test_an_expression_gets_each_coefficient_varied():
    table, rng = design(clusters=8, size=8)
    table = table.assign(x=np.tile(np.arange(1.0, 9), 8))
    table["y"] = rng.normal((10 + 2 * rng.normal(size=8)[table["site"]]) * table["x"] / (2 + table["x"]), 0.4)
    model = {"family": "normal", "mean": "top * x / (half + x)", "coefficients": {"top": 8, "half": 1}}
    models = verosim.compare(table[["site", "x", "y"]], response="y", models={"m": model}).models
    assert models.sort_values("rank")["model"].iloc[0] == "m + (top | site)"


def test_rows_without_a_label_are_kept():
    table = drawn("normal", clusters=15, sd=1.5)
    table["site"] = table["site"].mask(np.arange(90) % 10 == 0)
    models = verosim.compare(table, response="y", models={"m": {"family": "normal"}}).models
    assert models[["model", "n"]].to_numpy().tolist() == [["m", 90], ["m + (1 | site)", 90]]


def test_classes_of_the_response_and_other_measurements_are_no_clusters():
    rng = np.random.default_rng(3)
    y = rng.normal(5, 1, 120)
    table = pd.DataFrame({"y": y, "size": pd.cut(y, 4, labels=list("abcd")), "eggs": rng.poisson(np.exp(y - 4.5))})
    assert "clusters" not in checks(table, formula="~ 1").index


@pytest.mark.parametrize("groups", [1, 8])
def test_a_sorted_file_raises_no_alarm(groups):
    table = pd.DataFrame({"y": np.sort(np.random.default_rng(1).normal(size=(groups, 80 // groups)), axis=1).ravel()})
    assert "serial" not in checks(table, formula="~ 1").index
    assert "serial" not in checks(table[::-1], formula="~ 1").index


def test_only_a_declared_order_can_fail_and_widen_the_intervals():
    table = series(0.6)
    assert checks(table, formula="~ 1").loc["serial", "verdict"] == "minor"
    plain, declared = (
        fit(each, "normal", "~ 1", **keys)
        for each, keys in ((table, {}), (table.sample(frac=1, random_state=1), {"order": "day"}))
    )
    assert declared.checks().set_index("check").loc["serial", "verdict"] == "fail"
    narrow, wide = (each.intervals(small_sample=True).loc[0, ENDS].to_numpy(float) for each in (plain, declared))
    assert np.ptp(wide) / np.ptp(narrow) == pytest.approx(np.sqrt(1.6 / 0.4), rel=0.25)
    result = verosim.compare(table, response="y", order=True, models={"m": {"family": "normal"}})
    assert result.models.loc[0, "intervals"] == "serial"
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
        fit(table, "normal", "~ day + (1 | site)", **keys) for keys in ({}, {"order": "day", "within": "site"})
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


def test_a_finding_tells_of_clusters_left_out_and_blanks_are_one_cluster():
    site = np.arange(64) // 8
    table = pd.DataFrame({"site": [f"s{each}" for each in site], "y": np.random.default_rng(1).normal(site)})
    assert "too narrow" in verosim.fit(table, response="y", family="normal").finding
    table.loc[::20, "site"] = None
    found = verosim.compare(table, response="y", models={"m": {"family": "normal"}}).finding
    assert "9 clusters" in found and "too narrow" not in found


@pytest.mark.parametrize("formula", ["~ treated", "~ treated + (1 | plant)"])
def test_sites_are_found_above_the_plants_that_absorb_them(formula):
    rng, site, plant = np.random.default_rng(3), np.arange(180) // 30, np.arange(180) // 5
    y = rng.normal(rng.normal(size=6)[site] + rng.normal(0, 0.3, 36)[plant], 0.5)
    table = {"site": site, "plant": plant, "treated": site % 2, "y": y}
    found = verosim.compare(table, response="y", models={"m": {"family": "normal", "mean": formula}})
    assert "6 clusters by site" in found.finding or "6 by site" in found.finding


def test_a_wandering_series_is_not_said_to_bend():
    for seed in range(4):
        found = verosim.fit(series(0.7, 150, seed), response="y", family="normal", mean="~ day", order="day").checks()
        assert found.loc[found["verdict"] == "fail", "check"].str.startswith("trend").sum() == 0


def test_a_binary_response_that_belongs_to_the_clusters_is_refused():
    site = np.arange(64) // 8
    found = verosim.fit({"site": site, "y": (site < 4) * 1}, response="y", family="bernoulli", p="~ (1 | site)")
    assert (found.status, found.diagnosis.reason) == ("failed", "constant_in_clusters")


def test_an_added_model_joins_the_others_as_if_it_had_been_written():
    table = drawn("lognormal", clusters=16)
    models = {"flat": {"family": "lognormal"}, "m": {"family": "lognormal", "meanlog": "~ x"}}
    keys = {"response": "y", "predict": [{"x": 0}], "average": True}
    added = verosim.compare(table, **keys, models=models)
    models["m + (1 | site)"] = {"family": "lognormal", "meanlog": "~ x + (1 | site)"}
    written = verosim.compare(table, **keys, models=models)
    for name in ("estimates", "tests", "predictions", "effects"):
        pd.testing.assert_frame_equal(getattr(added, name), getattr(written, name))
    np.testing.assert_allclose(added.models["weight"], written.models["weight"])
