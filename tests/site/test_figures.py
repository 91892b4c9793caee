"""The first figure suits the design, what is drawn lies at the tables' values, and all text can be read."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from fit.lettering import faults, laid_out
from matplotlib.colors import to_hex
from PIL import Image
from ruamel.yaml import YAML
from scipy import special
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.figures.saving import save
from verosim.figures.style import COLOURS
from verosim.kinds.fit import schema
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.models.survival import life_table
from verosim.runner.analysing import count_rows
from verosim.study.figures import JournalFigures
from verosim.study.model import KINDS
from verosim.wording.report import Report
from verosim.wording.words import Words

SITES = ["Península de Quetrihué, ladera norte", "Península de Quetrihué, ladera sur", "Llao Llao y Puerto Pañuelo"]
DIETS = ["Unfenced control with ambient grazing", "Fenced against cattle and red deer"]
LABELS = {
    "site": "sampling locality within the national park",
    "diet": "grazing treatment applied since planting",
    "dose": "nitrogen added in the previous spring (kg per hectare per year)",
    "y": "dry mass of leaves and stems above the ground at harvest (grams per square metre)",
    "days": "time from planting until the death of the seedling (days)",
    "dead": "seedling found dead at the last census",
}
LINEAR = "response: y, models: {m: {family: normal, mean: ~ %s}}"
TIMES = "response: days, censored: dead == 0, models: {m: {family: weibull, scale: ~ %s}}"
DESIGNS = {
    "letters": (LINEAR % "site + dose", "means"),
    "interaction": (LINEAR % "site * diet", "means"),
    "repeated": ("focus: diet, " + LINEAR % "diet + C(week) + (1 | plant)", "means"),
    "two groups": (LINEAR % "male", "curve-male"),
    "dates": (LINEAR % "when", "curve-when"),
    "panels": ("figure: {x: dose, colour: diet, panels: site}, " + LINEAR % "dose + diet + site", "curve-dose"),
    "groups": ("by: [site], " + LINEAR % "dose", "curve-dose"),
    "odds": ("response: dead, focus: dose, models: {m: {family: bernoulli, p: ~ dose + diet + male}}", "forest"),
    "survival": (TIMES % "site", "level-cdf-site"),
    "lifetimes": (TIMES % "1", "survival"),
    "studies": (
        "response: y, where: plant < 3, models: {m: {family: normal, mean: ~ 1 + (1 | row), sd: I(se)}}",
        "forest",
    ),
    "ordinal": ("response: grade, models: {m: {family: ordinal, location: ~ dose}}", "curve-dose"),
    "grades": ("response: grade, models: {m: {family: ordinal, location: ~ site}}", "categories"),
    "angles": ("response: angle, models: {m: {family: vonmises}}", "distribution"),
    "counts": ("response: grade, models: {m: {family: poisson}}", "distribution"),
    "posterior": ("kind: posterior, " + LINEAR % "dose", "curve-dose"),
    "states": (
        "kind: states, within: diet, responses: {y: {family: normal}}, coordinates: {x: dose, y: days}, "
        "models: {m: {states: 2, switching: ~ site}}",
        None,
    ),
}
CHECKED = ("letters", "posterior", "states")
"""Only these have the figures of the checks, which take longer."""


@cache
def table():
    rng, plant = np.random.default_rng(3), np.repeat(np.arange(30), 4)
    site, diet, male, dose = plant % 3, plant % 2, rng.integers(2, size=120), rng.uniform(0, 9000, 120)
    columns = {
        "row": np.arange(120),
        "plant": plant,
        "site": pd.Categorical.from_codes(site, SITES),
        "diet": pd.Categorical.from_codes(diet, DIETS),
        "week": np.tile([0, 1, 2, 8], 30),
        "when": pd.date_range("2021-03-01", periods=120, freq="3D"),
        "male": male,
        "dose": dose,
        "y": 20_000 + 4000 * (site == 2) + 3000 * (site == 1) * diet + rng.normal(0, 900, 120),
        "se": rng.uniform(300, 900, 120),
        "days": np.ceil(200 * (1 + site) * rng.weibull(1.4, 120)),
        "dead": (rng.random(120) < special.expit(dose / 2000 - 1)).astype(int),
        "grade": rng.integers(1, 5, 120),
        "angle": rng.vonmises(1, 2, 120),
    }
    return pd.DataFrame(columns)


def analysed(keys, **more):
    given = {"kind": "fit", "labels": LABELS} | YAML(typ="safe").load(f"{{{keys}}}") | more
    settings = KINDS[given["kind"]].model_validate(given)
    sample, analyser = select(table(), settings), kind_of(settings).analyser()
    analyser.validate(settings, sample, Context())
    result = analyser.run(settings, sample, Context()).including(count_rows(sample))
    return Report("a", settings, result, 0.95, Words("en"))


@cache
def design(name):
    return analysed(DESIGNS[name][0], checks=name in CHECKED, intervals="model")


def charts(report):
    return kind_of(report.settings).charts(report)


def first_figure(report, name=None):
    figure, printed = laid_out(charts(report)[name or kind_of(report.settings).page(report).figure], report.words)
    return figure, [text.replace("\n", " ") for text, _ in printed]


@pytest.mark.parametrize("name", DESIGNS)
def test_the_design_chooses_the_first_figure_and_all_text_can_be_read(name):
    for language in ("en", "es"):
        report = replace(design(name), words=Words(language), is_public=True)
        found, first = charts(report), kind_of(report.settings).page(report).figure
        assert first in found and DESIGNS[name][1] in (first, None)
        # Most designs share their further figures, so a few of them stand for all.
        is_whole = language == "es" and name in (*CHECKED, "repeated", "lifetimes", "survival")
        for key, chart in found.items() if is_whole else [(first, found[first])]:
            assert not faults(chart, report.words), key
            assert not re.search(r"\b(nan|None)\b|[{}]", chart.caption + chart.alt)


def test_means_and_letters_are_those_of_the_margins():
    report = design("letters")
    (axes,), margins = first_figure(report)[0].axes, report.table(schema.Margins)
    assert axes.lines[0].get_ydata() == pytest.approx(margins["estimate"].to_numpy())
    bars = np.array(axes.collections[-1].get_segments())[:, :, 1]
    assert bars == pytest.approx(margins[["lower", "upper"]].to_numpy())
    assert [text.get_text() for text in axes.texts] == list(margins["letters"]) == ["c", "b", "a"]


def test_an_interaction_plot_has_the_means_of_the_cells_and_a_titled_legend():
    figure, _ = first_figure(design("interaction"))
    means = table().groupby(["diet", "site"], observed=True)["y"].mean().to_numpy()
    assert np.concatenate([line.get_ydata() for line in figure.axes[0].lines]) == pytest.approx(means)
    assert figure.legends[0].get_title().get_text() == LABELS["diet"]


def test_repeated_measures_have_time_on_the_axis_at_its_own_distances():
    figure, texts = first_figure(design("repeated"))
    assert figure.axes[0].get_xlabel() == "week" and list(figure.axes[0].get_xticks()) == [0, 1, 2, 8]
    assert set(DIETS) <= set(texts)


def test_a_covariate_of_zeros_and_ones_is_two_groups():
    (line,) = first_figure(design("two groups"))[0].axes[0].lines
    assert line.get_linestyle() == "None"
    assert line.get_ydata() == pytest.approx(table().groupby("male")["y"].mean().to_numpy())


def test_a_date_has_dates_on_its_axis():
    assert sum(bool(re.fullmatch(r"202[12]-\d\d", text)) for text in first_figure(design("dates"))[1]) > 1


def test_a_level_keeps_its_colour_where_another_is_missing():
    report = analysed(
        "by: [diet], " + LINEAR % "site + dose", where=f"site != '{SITES[0]}' or diet != '{DIETS[0]}'", checks=False
    )
    short, whole = (
        [to_hex(line.get_color()) for line in axes.lines] for axes in first_figure(report, "curve-dose")[0].axes
    )
    assert (short, whole) == (list(COLOURS[1:3]), list(COLOURS[:3]))


def test_a_forest_prints_the_effects_and_names_studies_only_if_they_are_public():
    report = design("odds")
    texts = first_figure(report)[1]
    for row in report.table(schema.Effects).itertuples():
        assert report.words.interval(row.estimate, row.lower, row.upper) in texts
    assert {"study 1", "study 12", "pooled", "a new study"} <= set(first_figure(design("studies"))[1])
    assert "study 1" not in first_figure(replace(design("studies"), is_public=True))[1]


def test_the_life_table_is_that_of_the_leukaemia_trial():
    # The 6-MP arm of Freireich et al. (1963), with the log-log limits of Kleinbaum and Klein's Survival Analysis.
    weeks = np.array([6, 6, 6, 7, 10, 13, 16, 22, 23, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35.0])
    found = life_table(weeks, np.arange(21) < 9, np.ones(21), None, np.array([0, 6, 13, 23.0]), 0.95)
    expected = [[21, 21, 12, 6], [1, 0.857, 0.690, 0.448], [1, 0.620, 0.432, 0.188], [1, 0.952, 0.849, 0.680]]
    assert found == pytest.approx(np.array(expected), abs=6e-4)


def test_the_numbers_at_risk_count_the_rows():
    below = first_figure(design("survival"))[0].axes[1]
    assert len(below.texts) >= 9
    for text in below.texts:
        time, level = text.get_position()
        assert int(text.get_text()) == ((table()["site"] == SITES[level]) & (table()["days"] >= time)).sum()


def test_each_clusters_line_runs_through_its_data_however_far_the_covariate_is_from_zero():
    report = analysed(LINEAR % "I(dose / 1000 + 500) + (1 + I(dose / 1000 + 500) | site)", checks=False)
    lines, data = (report.table(each).groupby("cluster") for each in (schema.ClusterLines, schema.ClusterObservations))
    assert lines["estimate"].mean().to_numpy() == pytest.approx(data["value"].mean().to_numpy(), rel=0.02)
    assert not set(SITES) & set(first_figure(report, "clusters")[1])


def test_each_profile_crosses_the_cutoff_at_its_limits():
    report = analysed(TIMES % "dose + (1 | site)", checks=False, intervals="model", effort="full")
    cutoff, estimates = 3.841459, report.table(schema.Estimates)
    for row in estimates.itertuples():
        curve = report.table(schema.Profiles).query("parameter == @row.parameter and term == @row.term")
        crossings = np.interp([row.profile_lower, row.profile_upper], curve["value"], curve["deviance"])
        assert crossings == pytest.approx(cutoff, rel=0.03)


@pytest.mark.parametrize(
    ("figure", "key", "message"),
    [
        ("{x: dosee}", "figure.x", 'Did you mean "dose"?'),
        ("{x: dose, colour: plant}", "figure.colour", "outside its random effects"),
        ("{x: dose, panels: diet}", "figure.panels", "already get a panel each"),
        ("{x: dose, colour: site}", "figure", "no one model has"),
    ],
)
def test_a_layout_that_cannot_be_drawn_is_refused(figure, key, message):
    models = "{a: {family: normal, mean: ~ dose + (1 | plant)}, b: {family: normal, mean: ~ site}}"
    with pytest.raises(InputError) as raised:
        analysed(f"response: y, by: [diet], figure: {figure}, models: {models}")
    (problem,) = raised.value.problems
    assert problem.key == key and message in problem.text


@pytest.mark.parametrize("width", [8.5, 17])
def test_a_journals_files_have_the_printed_width(width, tmp_path):
    report, wanted = design("two groups"), JournalFigures(width_cm=width, formats=["pdf", "tiff"], dpi=200)
    save(charts(report)["curve-male"], report.words, tmp_path / "a.svg", wanted)
    with Image.open(tmp_path / "a.journal.tiff") as picture:
        assert picture.info["dpi"] == (200, 200) and picture.width == pytest.approx(200 * width / 2.54, abs=1)
    points = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", (tmp_path / "a.journal.pdf").read_bytes())[1]
    assert float(points) == pytest.approx(72 * width / 2.54)
