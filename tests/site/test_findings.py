"""A finding answers the question that was asked, and a page leaves nothing out in silence."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import verosim
from fit.pages import analyse, drawn, said, spanish, texts
from verosim.figures.style import distinct
from verosim.kinds.fit import schema
from verosim.kinds.fit.figures import charts
from verosim.kinds.fit.page import page
from verosim.kinds.modelled.schema import Standings


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(8)
    x, g, site = np.tile(np.arange(11.0), 16), np.repeat(["a", "b"], 88), np.tile(np.repeat(list("KLMN"), 22), 2)
    noise, is_b = rng.normal(size=176), g == "b"
    time = rng.weibull(2, 176) * np.exp(0.1 * x + 0.6 * (site == "M"))
    columns = {
        "crossing": is_b * 2 * (x - 5) + noise,
        "line": x + noise,
        "saturating": 30 * x / (1 + x) + noise,
        "count": rng.poisson(np.exp(1 + 0.7 * (site == "M") + 0.05 * x)),
        "inflated": rng.poisson(np.where(is_b, 4, 8)) * (rng.random(176) < np.where(is_b, 0.3, 0.9)),
        "time": np.minimum(time, 3),
        "alive": (time > 3) * 1.0,
        "clumped": rng.negative_binomial(2, 0.03, 176) * (rng.random(176) < 0.8),
    }
    labels = {"g": pd.Categorical(g), "site": pd.Categorical(site)}
    return pd.DataFrame({"x": x, **columns}, dtype=float).assign(**labels)


def fit(data, response, models, more=""):
    return analyse(f"response: {response}, checks: false, models: {{{models}}}, {more}", data)


def test_an_effect_that_changes_sign_is_told_as_an_interaction(data):
    finding = said(fit(data, "crossing", "m: {family: normal, mean: ~ g * x}")).finding
    assert finding.startswith("The effect of x on the mean of crossing depends on g:")
    slopes = re.search(r"is (\S+) at g “b” and (\S+) at “a”", finding).groups()
    assert [round(float(each)) for each in slopes] == [2, 0]


def test_a_focus_without_effect_stays_the_subject_and_its_model_fills_the_tables(data):
    shown = said(
        fit(data, "line", "base: {family: normal, mean: ~ x}, both: {family: normal, mean: ~ x + g}", "focus: g")
    )
    assert shown.finding.startswith("The mean of line does not clearly differ between g “b” and “a”:")
    assert re.search("under “both”, .* behind “base”, which does without g", shown.basis)
    assert shown.pieces["terms"].caption.endswith("“both”.")


def test_a_factor_of_several_levels_gets_its_clearest_pair(data):
    shown = said(fit(data, "count", "m: {family: poisson, mean: ~ g + x + site}"))
    assert re.match(r"The mean of count differs by site; .* higher for “M” .* simultaneous 95% CI", shown.finding)
    assert len(shown.pieces["pairs"].rows) == 7


def test_an_effect_is_on_the_whole_mean_and_one_on_a_part_says_so(data):
    shown = said(fit(data, "inflated", "m: {family: zipoisson, mean: ~ g, zero: ~ g}"))
    means = data.groupby("g")["inflated"].mean()
    assert f"(ratio of means {means['b'] / means['a']:.2f}," in shown.finding
    assert "ratio of means in the count part alone" in [row[1] for row in shown.pieces["effects"].rows]


@pytest.mark.parametrize(
    ("asked", "start"),
    [
        ("quantiles: [0.05]", "The 5% quantile of time is 0."),
        ("quantiles: [0.05, 0.9], focus: q0.9", "The 90% quantile of time is"),
        ("quantiles: [0.05], derived: {half: scale / 2}", "The estimate of half is"),
        ("restricted_means: [2]", "The mean of time, restricted to 2, is"),
    ],
)
def test_what_was_asked_for_comes_first(data, asked, start):
    assert said(fit(data, "time", "m: {family: weibull}", asked)).finding.startswith(start)


def test_an_average_is_the_finding_and_names_no_single_model(data):
    shown = said(fit(data, "time", "w: {family: weibull}, g: {family: gamma}", "quantiles: [0.05], average: true"))
    assert shown.finding.endswith("), averaged over the models by their weights.")


@pytest.mark.parametrize(("mean", "end"), [(5, ")."), (20, "beyond the observed range of x, 0 to 10.")])
def test_a_solved_value_says_when_it_extrapolates(data, mean, end):
    finding = said(fit(data, "line", "m: {family: normal, mean: ~ x}", f"solve: {{for: x, mean: {mean}}}")).finding
    assert finding.startswith(f"The value of x at which the mean of line reaches {mean} is") and finding.endswith(end)


def test_a_slope_beside_a_factor_is_not_that_of_the_first_level(data):
    finding = said(fit(data, "line", "m: {family: normal, mean: ~ x + site}")).finding
    assert finding.endswith("adjusted for site.") and "“K”" not in finding


def test_an_empty_cell_hides_no_other_comparison(data):
    shown = said(fit(data.query("g == 'a' or site != 'N'"), "line", "m: {family: normal, mean: ~ g * site}"))
    assert re.match("The mean of line does not clearly differ between g .*, for site “[KLM]”", shown.finding)
    assert "No row has (g = b, site = N)" in " ".join(shown.notes)
    assert "cannot estimate" in shown.pieces["margins"].note


def test_a_changed_sign_reaches_the_finding():
    x = np.geomspace(0.2, 30, 24)
    y = 8 - 7 * np.exp(-((x / 2) ** -1.6)) + np.random.default_rng(5).normal(0, 0.05, 24)
    model = "m: {family: normal, mean: c + (d - c) * exp(-(x / e)^b), coefficients: {c: 1, d: 8, e: 2, b: 2}}"
    finding = said(fit(pd.DataFrame({"x": x, "y": y}), "y", model, "focus: c")).finding
    assert re.match(r"The estimate of c is 7\.9.*; the sign of “b” is the opposite of its start", finding)


def test_a_line_through_a_saturating_curve_is_told_to_bend_and_not_to_change_family(data):
    report = analyse("response: saturating, models: {m: {family: normal, mean: ~ x + g}}", data)
    shown = said(report)
    assert shown.warnings[0].endswith('mean: "~ s(x) + g"')
    assert not any("family" in each for each in shown.warnings)
    assert shown.finding.endswith("but the model misses the curve's shape.")
    assert "trends" in charts(report)


def test_zeros_have_their_own_bar_and_a_warning_counts_them(data):
    report = analyse("response: clumped, models: {m: {family: negbinomial}}", data)
    first, second = report.table(schema.Bins).head(2).itertuples()
    zeros = (data["clumped"] == 0).sum()
    assert (first.left, first.right, first.observed) == (0, 0, zeros) and second.right > second.left == 1
    assert f"hold {zeros / first.expected:.1f} times as many zeros" in " ".join(said(report).warnings)


def test_thirty_groups_all_get_effects_names_and_their_own_best_model(tmp_path):
    rng = np.random.default_rng(2)
    x, names = rng.uniform(0, 5, 600), [f"lake {each:02}" for each in range(30)]
    lakes = pd.DataFrame({"lake": pd.Categorical(np.repeat(names, 20)), "x": x, "y": x + rng.normal(size=600)})
    report = fit(lakes, "y", "flat: {family: normal}, line: {family: normal, mean: ~ x}", "by: lake")
    shown = said(report)
    assert re.search(
        r"rises with x in all 30 groups; the strongest case is lake “lake \d+” \(difference", shown.finding
    )
    assert shown.pieces["effects"].total == shown.pieces["rates"].total == 30
    assert shown.pieces["rates"].caption.endswith("“line”.")
    assert set(names) <= set(texts(drawn(report, tmp_path, ["means"])["means"]))


def test_two_groups_are_named_with_their_column_and_an_influential_row_by_its_line():
    cards = sm.datasets.ccard.load_pandas().data
    models = {"m": {"family": "normal", "mean": "~ INCOME"}}
    result = verosim.compare(cards, response="AVGEXP", by="OWNRENT", models=models)
    assert "in either group; the strongest case is OWNRENT “0”" in result.finding
    assert f"changes without line {cards['AVGEXP'].idxmax()}." in " ".join(str(result).split())


def test_a_column_of_times_is_not_said_to_mark_clusters():
    river = sm.datasets.nile.load_pandas().data.eval("late = year > 1925")
    keys = {"response": "volume", "models": {"m": {"family": "normal", "mean": "~ late"}}, "checks": False}
    assert "if year links rows (clusters: [year])" in verosim.compare(river, **keys).finding
    assert "does not clearly differ" in verosim.compare(river, clusters=["year"], **keys).finding


def test_curves_of_many_levels_split_and_long_names_stay_apart(data, tmp_path):
    names = [f"the northern experimental station of the upper river valley, plot {each:02}" for each in range(11)]
    plots = data.assign(plot=pd.Categorical(np.repeat(names, 16)))
    figures = drawn(
        fit(plots, "line", "m: {family: normal, mean: ~ x + plot}"), tmp_path, ["means", "curve-x", "curve-x-2"]
    )
    for shown in (texts(figures["means"]), texts(figures["curve-x"]) + texts(figures["curve-x-2"])):
        assert all(name in " ".join(shown) for name in names)


def test_names_that_differ_only_deep_inside_are_still_told_apart():
    names = [f"{first} {'long ' * 20}{last}" for first in ("a" * 30 + "x", "a" * 30 + "y") for last in "12"]
    assert len(set(distinct(names, 20))) == 4


def test_a_rejected_model_appears_only_as_such(data):
    report = fit(data, "time", "best: {family: weibull}, poor: {family: exponential, mean: ~ site + x}")
    shown, figures = said(report), charts(report)
    assert not shown.choices["means"] and not shown.choices["curve-x"]
    for text in (shown.pieces["rates"].note, figures["means"].caption, figures["curve-x"].caption):
        assert "This is not the model of the finding" in text


def test_censored_data_get_both_curves_for_each_level_and_hazard_ratios(data, tmp_path):
    report = fit(data, "time", "m: {family: weibull, scale: ~ site}", "censored: alive == 1")
    curves = report.table(schema.LevelCdf).query("level == 'M'")
    assert curves.query("model == ''")["probability"].max() == pytest.approx(
        1 - data.query("site == 'M'")["alive"].mean()
    )
    steps, fitted = (curves[curves["model"] == each] for each in ("", "m"))
    np.testing.assert_allclose(
        np.interp(steps["x"], fitted["x"], fitted["probability"]), steps["probability"], atol=0.15
    )
    assert set("KLMN") <= set(texts(drawn(report, tmp_path, ["level-cdf-site"])["level-cdf-site"]))
    assert "hazard ratio" in [row[1] for row in said(report).pieces["effects"].rows]


def test_a_zero_dose_is_drawn_apart_on_a_log_axis(data, tmp_path):
    report = fit(data, "line", "m: {family: normal, mean: ~ x}", "axes: {x: log}")
    assert {"0", "//", "1", "10"} <= set(texts(drawn(report, tmp_path, ["curve-x"])["curve-x"]))


def test_a_gap_shown_as_two_is_no_tie(data):
    report = fit(data, "time", "w: {family: weibull}, g: {family: gamma}")
    for models in map(report.table, (schema.Models, Standings)):
        models.loc[models["rank"] == 2, "delta"] = 1.97
    assert "do not rule out" in said(report).basis
    assert said(report).pieces["ranking"].rows[1][1] == "2.0"


def test_labels_are_set_into_sentences_as_an_editor_would(data):
    labels = "labels: {line: {en: duration (days), es: duración (días)}, x: {en: budget, es: presupuesto}}"
    report = fit(data, "line", "m: {family: normal, mean: ~ x}", labels)
    assert said(report).finding.startswith("The mean duration (days) rises")
    assert "en función de «presupuesto»" in charts(spanish(report))["curve-x"].caption
    counted = fit(data, "count", "m: {family: poisson}", "labels: {count: {en: seeds, es: semillas}}")
    assert said(counted).finding.startswith("The mean number of seeds is")
    assert page(spanish(counted)).finding.startswith("La cantidad media de semillas es")
