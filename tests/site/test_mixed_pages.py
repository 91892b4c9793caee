"""What a reader is told of rows in clusters and in sequences."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fit.pages import analyse, drawn, said, texts
from ruamel.yaml import YAML
from verosim.commands.draft import Request, draft
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.kinds.fit import analysis, schema
from verosim.kinds.fit.figures import charts
from verosim.kinds.interface import Context
from verosim.kinds.modelled import schema as shared
from verosim.models.diagnosis import Diagnosis

Z = 1.959964
SITES = [f"site {letter}" for letter in "ABCDEFGHIJKL"]


@pytest.fixture(scope="module")
def data():
    """Twelve sites of eight rows. The treatment `g` is given to whole sites."""
    rng = np.random.default_rng(5)
    site, x = np.repeat(np.arange(12), 8), np.tile(np.arange(8.0), 12)
    level, slope, noise = rng.normal(size=12)[site], rng.normal(size=12)[site], rng.normal(size=96)
    level_free = noise - pd.Series(noise).groupby(site).transform("mean")
    columns = {
        "x": x + 0.5,
        "y": 10 + 2 * level + site % 2 + x + noise,
        "fan": 10 + 2 * level + (1 + 0.5 * slope) * x + noise,
        "flat": level_free,
        "locked": level * (3 + x) + 0.3 * (level_free - _line_within(level_free, x, site)),
        "count": rng.poisson(np.exp(1.5 + 0.7 * level)),
        "curve": (20 + 3 * level) * (x + 0.5) / (x + 2) + 0.5 * noise,
    }
    labels = {"site": pd.Categorical.from_codes(site, SITES), "g": pd.Categorical.from_codes(site % 2, ["a", "b"])}
    return pd.DataFrame(columns, dtype=float).assign(**labels)


def _line_within(values, x, site):
    centred = x - x.mean()
    return centred * pd.Series(values * centred).groupby(site).transform("mean") / centred.var()


def fit(data, response, model, more="checks: false"):
    return analyse(f"response: {response}, models: {{m: {{{model}}}}}, {more}", data)


def numbers_after(start, shown):
    text = shown.pieces["cluster-spread"].partition(start)[2]
    return [float(each.replace("−", "-")) for each in re.findall(r"−?\d+\.?\d*", text)]


def with_tables(report, *filled):
    return replace(report, result=report.result.including(*filled))


@pytest.fixture(scope="module")
def slopes(data):
    return fit(data, "fan", "family: normal, mean: ~ x + (x | site)")


@pytest.fixture(scope="module")
def counts(data):
    return fit(data, "count", "family: poisson, mean: ~ g + (1 | site)", "checks: false, predict: [{g: a}]")


def test_the_clusters_are_counted_beside_the_rows_and_the_methods_are_named(slopes, counts):
    shown = said(slopes)
    assert "The 96 rows come in 12 clusters by site" in shown.basis
    assert all(each in shown.methods for each in ("12 clusters by site", "integrated out exactly", "Satterthwaite"))
    assert all(each in said(counts).methods for each in ("adaptive quadrature", "counts clusters, not rows"))


def test_a_normal_model_reports_reml_under_readable_names(slopes):
    table, estimates = said(slopes).pieces["estimates"], slopes.table(schema.Estimates)
    assert table.caption.startswith("REML estimates.")
    assert [row[0] for row in table.rows[-3:]] == [
        "mean: SD of the intercept by site",
        "mean: SD of the effect of x by site",
        "mean: correlation of the intercept and the effect of x by site",
    ]
    row = next(estimates[estimates["term"] == "sd(x | site)"].itertuples())
    assert abs(float(table.rows[-2][1]) - row.reml) < 0.006 < abs(row.estimate - row.reml)


def test_the_range_of_clusters_joins_the_intercept_the_slope_and_their_correlation(slopes):
    intercept, slope, _, first, second, correlation = slopes.table(schema.Estimates)["reml"]
    x = slopes.table(shared.Observations)["x:x"].quantile(0.5, "lower")
    sd = np.sqrt(first**2 + 2 * x * correlation * first * second + (x * second) ** 2)
    ends = intercept + slope * x + Z * sd * np.array([-1, 1])
    assert slopes.table(schema.ClusterRanges)[["low", "high"]].iloc[0].tolist() == pytest.approx(ends, rel=1e-3)
    assert numbers_after("such clusters it lies", said(slopes))[:2] == pytest.approx(ends, abs=0.5)
    assert numbers_after("each increase of 1) lies", said(slopes))[:2] == pytest.approx(
        slope + Z * second * np.array([-1, 1]), abs=0.06
    )


def test_counts_give_the_factor_between_clusters_and_tell_the_mean_from_the_typical(counts):
    shown, (intercept, _, sd) = said(counts), counts.table(schema.Estimates)["estimate"]
    assert numbers_after("a factor of", shown)[0] == pytest.approx(np.exp(2 * Z * sd), rel=0.05)
    expected = np.exp([intercept, intercept + sd**2 / 2])
    assert numbers_after("random effects are 0, it is", shown)[:2] == pytest.approx(expected, abs=0.06)
    assert shown.pieces["rates"].header[-1] == "Typical"
    assert [row[1] for row in shown.pieces["predictions"].rows] == ["mean", "mean in a typical cluster"]


def test_a_lognormal_s_clusters_differ_by_a_factor_also_with_weights(data):
    report = fit(
        data.assign(w=2.0), "y", "family: lognormal, meanlog: ~ g + x + (1 | site)", "checks: false, weights: w"
    )
    shown = said(report)
    assert numbers_after("a factor of", shown)[0] == pytest.approx(
        np.exp(2 * Z * report.table(schema.Estimates)["reml"].iloc[-1]), rel=0.02
    )
    assert "on the log scale" in shown.pieces["cluster-spread"]


def test_each_cluster_is_drawn_with_its_interval_and_its_line_over_its_data(slopes, data, tmp_path):
    files = drawn(replace(slopes, is_public=True), tmp_path, ["clusters", "clusters-1", "clusters-2"])
    assert len(files) == 3
    assert all(set(SITES) <= set(texts(file)) for file in files.values())
    lines = slopes.table(schema.ClusterLines).groupby("level")["estimate"].mean()
    assert lines.tolist() == pytest.approx(data.groupby("site")["fan"].mean().tolist(), abs=0.3)
    assert "random" in slopes.result.private


def test_a_slope_that_only_varies_is_not_the_subject(data):
    assert "between g “b” and “a”" in said(fit(data, "fan", "family: normal, mean: ~ g + (0 + x | site)")).finding


def test_a_figure_that_cannot_hold_every_cluster_says_so():
    rng = np.random.default_rng(1)
    columns = {"id": np.repeat(np.arange(500.0), 2), "y": rng.normal(size=500).repeat(2) + rng.normal(size=1000)}
    found = charts(fit(pd.DataFrame(columns), "y", "family: normal, mean: ~ 1 + (1 | id)"))
    assert "24 of the 500 clusters are drawn" in found["clusters"].caption
    assert "400 evenly spaced clusters of 500" in found["clusters-1"].caption


def test_a_boundary_of_the_random_effects_is_a_result(data):
    report = fit(data, "flat", "family: normal, mean: ~ 1 + (1 | site)")
    shown = said(report)
    assert shown.pieces["cluster-spread"].startswith("No variation of the intercept by site is seen")
    assert not (shown.warnings or shown.notes or "clusters-1" in charts(report))
    shown = said(fit(data, "locked", "family: normal, mean: ~ x + (x | site)"))
    assert "is estimated at its limit, 1" in shown.pieces["cluster-spread"]
    assert not (shown.warnings or shown.notes)


def test_an_inexact_integral_and_a_singular_covariance_reach_the_page(counts):
    def noted(diagnosis, is_note):
        row = {"group": "", "model": "m", "prior": "", "is_note": is_note, "diagnosis": diagnosis}
        return " ".join(said(with_tables(counts, shared.Diagnoses.of([row]))).notes)

    assert "write || to drop the correlations" in noted(Diagnosis("singular"), False)
    assert "may be off by about 0.3" in noted(Diagnosis("inexact", {"error": 0.3}), True)


def test_clusters_are_not_named_unless_the_data_are_published(slopes, tmp_path):
    files = drawn(slopes, tmp_path, ["clusters", "clusters-1"])
    assert len(files) == 2
    assert not any(set(SITES) & set(texts(file)) for file in files.values())


def test_finding_from_names_the_model_whatever_the_ranking(data):
    models = "fixed: {family: normal, mean: ~ x + site}, m: {family: normal, mean: ~ g + x + (1 | site)}"
    keys = f"response: y, checks: false, focus: x, models: {{{models}}}, finding_from: m"
    report = analyse(keys, data)
    shown = said(report)
    assert "This is under “m”, which was chosen for the finding although “fixed” ranks first" in shown.basis
    assert shown.pieces["estimates"].caption.endswith("“m”.")
    assert (
        "This is under “fixed”, as “m” does without site"
        in said(analyse(keys.replace("focus: x", "focus: site"), data)).basis
    )
    with pytest.raises(InputError, match='there is no model "mm"'):
        analysis.validate(
            report.settings.model_copy(update={"finding_from": "mm"}), select(data, report.settings), Context()
        )


@pytest.fixture(scope="module")
def series():
    noise = np.random.default_rng(2).normal(size=150)
    return pd.DataFrame({"y": np.convolve(noise, [1, 0.8, 0.5], "same")})


def test_the_page_says_whether_the_intervals_allow_for_declared_sequences(series):
    shown = said(fit(series, "y", "family: normal", "order: true"))
    assert re.match(r"Successive rows are correlated \(r = 0\.\d+ .* The intervals allow for that", shown.warnings[0])
    assert "widened for serial correlation" in shown.basis
    assert "were widened" in shown.methods
    shown = said(fit(series, "y", "family: normal", "order: true, intervals: model"))
    assert "may therefore be too narrow" in shown.warnings[0]
    assert "widened" not in shown.basis + shown.methods


def test_no_note_asks_for_the_order_that_the_intervals_already_allow_for():
    """The correlation is clear enough to widen them, and too faint to fail its check."""
    noise = np.convolve(np.random.default_rng(4).normal(size=150), [1, 0.2], "same")
    table = pd.DataFrame({"y": noise, "year": 1850 + np.arange(150)})
    shown = said(fit(table, "y", 'family: normal, mean: "~ year"', ""))
    assert "widened for serial correlation" in shown.basis
    assert not any("order: true" in each for each in (*shown.warnings, *shown.notes))


def test_undeclared_neighbours_earn_a_note_only_if_they_are_alike(series):
    shown = said(fit(series, "y", "family: normal", ""))
    assert not shown.warnings
    assert all(key in shown.notes[-1] for key in ("order:", "within:"))
    for rows in (series.sort_values("y"), series * np.resize([1, -1], (150, 1))):
        shown = said(fit(rows.reset_index(drop=True), "y", "family: normal", ""))
        assert not re.search("orrelat|alternate", " ".join([*shown.warnings, *shown.notes]))


def test_pi_is_printed_as_it_was_written(data):
    assert "sin(pi * x / 8)" in said(fit(data, "y", "family: normal, mean: ~ sin(pi() * x / 8)")).methods


def test_init_proposes_a_random_intercept_for_a_site_and_not_for_a_treatment(data, tmp_path):
    data[["y", "x", "g", "site"]].to_csv(file := tmp_path / "plots.csv", index=False)
    config = draft(Request(file, "y", None, None, None, []), "Plots", "plots.csv").config
    (line,) = [each for each in config.splitlines() if "|" in each]
    proposed = YAML(typ="safe").load(line.strip("# "))["within_site"]
    assert "~ 1 + (1 | site)" in proposed.values()
