"""What pages say and draw of smooths, series and fields."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import verosim
from fit.pages import analyse, drawn, said, texts
from latent.correlated import fit, model_for, rows
from scipy import signal, special
from verosim.answers.multiplicity import Tube
from verosim.kinds.fit.figures import charts
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.page.latent import turns
from verosim.study.states import StatesSettings

RNG = np.random.default_rng(7)
X = RNG.uniform(0, 10, 240)
CURVES = pd.DataFrame({"x": X, "arm": pd.Categorical(RNG.choice(["a", "b"], 240)), "noise": RNG.normal(0, 0.3, 240)})


def report_of(table, formula, keys="", family="normal"):
    model = f'{{family: {family}, mean: "{formula}"}}'
    return analyse(f"kind: fit, data: d, response: y, checks: false, {keys} models: {{m: {model}}}", table)


def numbers(text):
    return [float(each.replace("−", "-")) for each in re.findall(r"−?\d+\.?\d*", text)]


def test_a_curve_is_said_to_rise_fall_and_peak_where_it_does():
    page = said(report_of(CURVES.assign(y=np.sin(X) + X / 10 + CURVES["noise"]), "~ s(x)"))
    assert "is highest near" in page.finding
    assert numbers(page.finding)[0] == pytest.approx(7.95, abs=0.3)
    (along,) = [each for each in page.details if each.startswith("Along x")]
    assert re.findall("rises|falls", along) == ["rises", "falls", "rises", "falls"]
    assert numbers(along.split("It peaks near")[1]) == pytest.approx([1.67, 7.95], abs=0.3)


def test_levels_differ_only_where_they_do(tmp_path):
    bump = 2 * np.exp(-((X - 7) ** 2)) * (CURVES["arm"] == "b")
    report = report_of(CURVES.assign(y=X / 5 + bump + CURVES["noise"]), "~ s(x, by=arm)")
    (gap,) = [each for each in said(report).details if "against “a”" in each and each.startswith("Along")]
    assert "lower" not in gap
    assert numbers(gap)[:2] == pytest.approx([5.6, 8.4], abs=0.5)
    assert "gaps-1" in drawn(report, tmp_path, ["gaps-1"])
    assert "latent" not in set(report.result.tables["estimates"]["parameter"])


@pytest.mark.parametrize(("fan", "subject"), [(0, "x"), (0.2, "arm:x")])
def test_curves_that_differ_in_shape_lead_as_an_interaction(fan, subject):
    y = np.sin(X) + (CURVES["arm"] == "b") * (0.3 + fan * (X - 5)) + CURVES["noise"]
    assert fit(CURVES.assign(y=y), "~ s(x, by=arm)").findings["subject"][0] == subject


def test_r2_beside_a_straight_smooth_is_the_mixed_models_and_a_series_has_none():
    # Noise that alternates along x can give no bend.
    table = CURVES.sort_values("x").assign(site=np.arange(240) // 2 % 12, time=np.arange(240))
    table["y"] = table["x"] + np.cos(table["site"]) + (-1.0) ** table["time"]
    line = fit(table, "~ x + (1 | site)").explained()
    assert len(line) == 3
    assert fit(table, "~ s(x) + (1 | site)").explained() == pytest.approx(line, abs=1e-3)
    assert not fit(table, "~ x + ar1(time)").explained()


def test_a_line_is_said_to_be_one_and_nests_in_its_smooth():
    # Noise that alternates along x can give no bend.
    table = CURVES.sort_values("x").assign(y=lambda t: t["x"] + (-1.0) ** np.arange(240))
    page = said(report_of(table, "~ s(x)"))
    assert "rises with x" in page.finding
    assert any("straight line" in each for each in page.notes)
    models = {name: {"family": "normal", "mean": f"~ {term}"} for name, term in (("line", "x"), ("curve", "s(x)"))}
    test = verosim.compare(table, response="y", models=models, checks=False).tests.iloc[0]
    assert (test["model"], test["against"], test["df"], test["boundary"]) == ("curve", "line", 1, True)


def test_overdispersion_widens_a_smooth_and_its_test():
    counts = CURVES.assign(y=np.random.default_rng(2).poisson(np.exp(1.5 + 0.1 * X + 1.5 * CURVES["noise"])))
    found = fit(counts, "~ s(x)", "poisson")
    row = found.predict([{"x": 5}]).iloc[0]
    assert row["method"] == "robust"
    assert row["upper"] - row["lower"] > 1.15 * (row["model_upper"] - row["model_lower"])
    assert found.smooths().eval("p_value > model_p_value").all()


def test_a_series_of_dates_halves_in_days():
    """rho is 0.8 a week, so the correlation halves in 21.7 days."""
    rng = np.random.default_rng(3)
    path = signal.lfilter([1], [1, -0.8], rng.normal(size=600))
    table = pd.DataFrame({"day": pd.date_range("2001-01-01", periods=600, freq="7D"), "y": rng.normal(path, 0.7)})
    report = report_of(table, "~ ar1(day)")
    (sentence,) = [each for each in said(report).details if "halves" in each]
    estimate, _, lower, upper = numbers(sentence)[:4]
    assert "days" in sentence and lower < 21.7 < upper and lower < estimate < upper
    assert said(report).figure == "path"


def test_an_sd_of_0_is_said_plainly():
    table = pd.DataFrame({"time": np.arange(40.0), "y": 3.0 + np.arange(40) % 2})
    report = report_of(table, "~ ar1(time)", family="poisson")
    assert report.result.tables["models"]["status"].tolist() == ["boundary"]
    assert any("is estimated as 0" in each for each in said(report).details)


def test_labels_and_coordinates_are_drawn_only_if_published(tmp_path):
    table = rows().assign(east=lambda t: t["east"] + 7000, site=lambda t: pd.Categorical("secret " + t["site"]))
    report = report_of(table.assign(y=table["count"]), "~ ar1(time | site) + field(east, north)", family="poisson")
    assert "over the sampled places" in said(report).finding
    for is_public in (False, True):
        files = drawn(replace(report, is_public=is_public), tmp_path / str(is_public), ["path", "map"])
        assert ("secret p" in texts(files["path"])) == is_public
        assert any(re.fullmatch(r"7\D?00\d", each or "") for each in texts(files["map"])) == is_public
    assert "left out" in charts(report)["map"].caption


def test_groups_each_have_their_smooth():
    table = CURVES.assign(y=np.where(CURVES["arm"] == "a", 0, np.sin(X)) + CURVES["noise"])
    smooths = verosim.compare(
        table, response="y", by="arm", checks=False, models={"m": {"family": "normal", "mean": "~ s(x)"}}
    ).smooths
    assert (smooths["edf"] > 4).tolist() == [False, True]


def test_states_refuse_latent_terms():
    with pytest.raises((ValueError, verosim.InputError), match="which kind: states lacks"):
        StatesSettings(kind="states", data="d", responses={"y": {"family": "normal", "mean": "~ ar1(t)"}}, models={})


def test_a_tube_holds_a_random_wave_at_its_level():
    """a cos t + b sin t over half a turn reaches its amplitude, whose square is a chi-square of 2 degrees."""
    t = np.linspace(0, np.pi, 200)
    tube = Tube.along(np.column_stack([np.cos(t), np.sin(t)]), np.eye(2), 200)
    assert tube.length == pytest.approx(np.pi)
    critical = special.ndtri((1 + tube.single_level(0.95, np.inf)) / 2)
    assert 0.035 < special.chdtrc(2, critical**2) < 0.05


def test_turns_need_bands_that_part():
    heights = np.array([0, 3, 2.5, 3.1, 0, 0.4])
    assert turns(heights, heights - 0.5, heights + 0.5) == [0, 3, 4]
    assert turns(heights, heights - 2, heights + 2) == []


def test_a_straight_fit_has_a_wider_band_than_a_line():
    """Its data may hide a bend, which a line rules out."""
    table = CURVES.sort_values("x").assign(y=lambda t: t["x"] + (-1.0) ** np.arange(240))
    smooth, line = (fit(table, f"~ {term}").predict([{"x": 5}]).iloc[0] for term in ("s(x)", "x"))
    assert smooth["estimate"] == pytest.approx(line["estimate"], abs=1e-3)
    assert 1.05 < (smooth["upper"] - smooth["lower"]) / (line["upper"] - line["lower"]) < 2


def test_overdispersion_beside_a_series_is_allowed_for():
    """Counts of mean 7.4 and size 3 have 3.5 times a Poisson's variance, so errors are 1.9 times its own."""
    rng, time = np.random.default_rng(1), np.repeat(np.arange(40.0), 6)
    table = CURVES.assign(time=time, y=rng.poisson(np.exp(2 + np.sin(time / 3) / 2) * rng.gamma(3, 1 / 3, 240)))
    row = fit(table, "~ x + ar1(time)", "poisson").effects().iloc[0]
    assert np.log(row["upper"] / row["lower"]) / np.log(row["model_upper"] / row["model_lower"]) == pytest.approx(
        1.9, rel=0.2
    )


def test_a_surface_has_a_map_and_a_trend_is_averaged_over_its_season(tmp_path):
    table = CURVES.assign(month=np.arange(240) % 12 + 1.0)
    table["y"] = X / 5 - np.cos(table["month"] * np.pi / 6) + CURVES["noise"]
    surface = report_of(table, "~ s(x, month)")
    cells = surface.result.table(schema.Maps).dropna(subset="effect")
    assert np.corrcoef(cells["effect"], cells["x"] / 5 - np.cos(cells["y"] * np.pi / 6))[0, 1] > 0.98
    assert "map" in drawn(surface, tmp_path, ["map"])
    curve = report_of(table, "~ s(x) + s(month, cycle=12)").result.table(schema.Curves).query("covariate == 'x'")
    assert curve["estimate"].to_numpy() == pytest.approx(curve["x"] / 5, abs=0.15)


def test_a_level_stretch_of_reml_is_no_failure():
    """Here the working model bends upwards where REML peaks."""
    year, month = np.indices((5, 6)).reshape(2, -1)
    means = np.exp(3.5 - 0.18 * year + 0.7 * np.cos((2 * month - 5) * np.pi / 6))
    table = pd.DataFrame({"year": year, "month": 2 * month + 1, "y": np.random.default_rng([97, 3]).poisson(means)})
    assert fit(table, "~ s(year) + s(month, cycle=12)", "poisson").status == "ok"


def test_levels_on_one_line_do_not_differ_for_lying_along_different_parts_of_it():
    table = CURVES.sort_values("x").assign(y=lambda t: t["x"] + (-1.0) ** np.arange(240))
    table["arm"] = np.where((table["x"] > 5) ^ (np.arange(240) % 10 < 2), "a", "b")
    found = fit(table, "~ s(x, by=arm)")
    assert found.terms()["p_value"].item() > 0.5
    assert found.predict({"x": [2, 8], "arm": ["a", "b"]})["estimate"].tolist() == pytest.approx([2, 8], abs=0.2)


def test_a_surface_is_compared_only_where_there_are_rows():
    """The rows lie along a diagonal, so that the corners, where the surface is most extreme, are empty."""
    table = CURVES.assign(z=X + np.random.default_rng(4).uniform(-1.5, 1.5, 240))
    report = report_of(table.assign(y=table["x"] * table["z"] / 5 + table["noise"]), "~ s(x, z)")
    claims = report.result.table(schema.Headlines).query("topic == 'claim'")
    assert set(claims["covariate"]) == {"x", "z"}
    for row in claims.itertuples():
        (held,) = numbers(row.cell)
        assert max(abs(float(each) - held) for each in (row.level, row.baseline)) < 2.2


def test_a_lone_series_says_why_its_mean_is_uncertain():
    path = signal.lfilter([1], [1, -0.7], CURVES["noise"][:60])
    page = said(report_of(pd.DataFrame({"time": np.arange(60.0), "y": path}), "~ ar1(time)"))
    assert "in the long run" in page.finding
    assert any("not the average over the times observed" in each for each in page.details)


def test_with_ample_rows_the_closed_hessian_is_that_of_differences():
    rng = np.random.default_rng(5)
    x = rng.uniform(0, 6, 12_000)
    model = model_for(pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1 + x / 6 + np.sin(x) / 5))}), "~ s(x)", "poisson")
    theta, steps = model.starts[0], 1e-4 * np.eye(2, model.design.width)
    up, down = (model.objective(theta + each, np.zeros(2, int), order=1).gradient for each in (steps, -steps))
    found = model.objective(theta, np.zeros(1, int)).hessian[0, :2, :2]
    assert found == pytest.approx((up - down)[:, :2] / 2e-4, rel=2e-4)


@pytest.mark.parametrize("seed", range(8))
def test_a_curve_among_heavy_tails_is_not_far_less_certain_than_a_line(seed):
    """Outliers curve upwards, and so can leave some wiggle no observed information."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 150)
    table = pd.DataFrame({"x": x, "y": x + rng.standard_t(1.5, 150)})
    fits = (verosim.fit(table, response="y", family="student", location=formula) for formula in ("~ s(x)", "~ x"))
    curve, line = (each.effects().iloc[0] for each in fits)
    assert curve["upper"] - curve["lower"] < 5 * (line["upper"] - line["lower"])


@pytest.mark.parametrize("term", ["s(time)", "ar1(time)", "field(time, across)"])
def test_a_direction_takes_every_latent_term(term):
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"x": rng.uniform(-1, 1, 80), "across": rng.uniform(0, 10, 80), "time": np.arange(80)})
    table["y"] = 1 + 0.8 * table["x"] + 0.6 * np.sin(table["time"] / 5) + rng.vonmises(0, 10, 80)
    estimates = verosim.fit(table, response="y", family="vonmises", direction=f"~ x + {term}").estimates()
    slope = estimates.set_index("term").loc["x"]
    assert abs(slope["estimate"] - 0.8) < 3 * slope["se"] < 0.3
