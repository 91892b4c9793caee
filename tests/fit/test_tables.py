"""What an analysis of several models gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
import verosim
from routes import take
from scipy import stats
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.kinds.fit import analysis as fit
from verosim.kinds.interface import Context
from verosim.study.fit import FitSettings


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(11)
    x = rng.uniform(1, 5, 120)
    columns = {"x": x, "site": list("abc") * 40, "wet": ["no"] * 60 + ["yes"] * 60, "plot": np.arange(120) // 4}
    return pd.DataFrame(columns | {"y": rng.negative_binomial(5, 5 / (5 + 2 * x)), "mass": rng.gamma(3, x)})


def run(table, **keys):
    settings = FitSettings(**keys)
    return fit.run(settings, select(table, settings), Context())


def test_only_nested_pairs_are_tested_and_a_boundary_halves_the_p_value(table):
    models = {
        "flat": {"family": "poisson"},
        "line": {"family": "poisson", "mean": "~ x"},
        "bend": {"family": "poisson", "mean": "~ poly(x, 2)"},
        "logs": {"family": "poisson", "mean": "~ log(x) + site"},
        "spread": {"family": "negbinomial", "mean": "~ x"},
    }
    tests = verosim.compare(table, response="y", models=models, checks=False).tests.set_index(["model", "against"])
    assert set(tests.index) == {(name, "flat") for name in models if name != "flat"} | {
        ("bend", "line"),
        ("spread", "line"),
    }
    for pair, share in ((("bend", "line"), 1), (("spread", "line"), 0.5)):
        assert tests.loc[pair, "p_value"] == pytest.approx(share * stats.chi2.sf(tests.loc[pair, "statistic"], 1))


def test_densities_and_probabilities_are_ranked_apart(table):
    models = {name: {"family": name} for name in ("poisson", "negbinomial", "normal")}
    ranked = verosim.compare(table, response="y", models=models, checks=False).models
    assert ranked["rank"].tolist() == [2, 1, 1]
    assert ranked.groupby("measure")["weight"].sum().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("y", "families"),
    [
        ([0, 1, 1, 0], ["bernoulli"]),
        ([1, 4, 2, 9], ["poisson", "negbinomial"]),
        ([0, 4, 2, 9], ["poisson", "negbinomial", "zipoisson", "zinegbinomial"]),
        ([-1.5, 4, 2], ["normal"]),
        ([0.2, 0.4, 0.7], ["beta", "normal", "lognormal", "gamma", "weibull", "exponential"]),
    ],
)
def test_without_models_every_suitable_family_is_tried(y, families):
    assert verosim.compare({"y": y}, response="y", checks=False).models["family"].tolist() == families


def test_effects_and_means_are_in_natural_units(table):
    result = verosim.compare(
        table,
        response="y",
        models={"a": {"family": "poisson", "mean": "~ wet * site"}},
        checks=False,
        intervals="model",
    )
    means = table.groupby(["wet", "site"])["y"].mean()
    np.testing.assert_allclose(result.means["estimate"], means)
    wet = result.effects.query("covariate == 'wet'")
    assert (wet["within"].tolist(), set(wet["measure"])) == (["a", "b", "c"], {"ratio"})
    np.testing.assert_allclose(wet["estimate"], means["yes"] / means["no"])
    alone = verosim.fit(table.query("site == 'c'"), response="y", family="poisson", mean="~ wet").intervals()
    np.testing.assert_allclose(
        wet.iloc[2][["lower", "upper"]].to_numpy(float), np.exp(alone.loc[1, ["lower", "upper"]].to_numpy(float)), 1e-5
    )


def test_no_usable_model_is_an_error_with_the_causes():
    with pytest.raises(InputError, match=r"(?s)models.a: y is 0 on line.*models.b: y is not a whole number"):
        verosim.compare({"y": [0, 1.5]}, response="y", models={"a": {"family": "weibull"}, "b": {"family": "poisson"}})


def test_a_group_too_small_for_its_formula_fails_alone(table):
    data = table.assign(wet=["odd", *table["wet"][1:]])
    models = verosim.compare(
        data, response="y", by="wet", models={"a": {"family": "poisson", "mean": "~ poly(x, 2)"}}
    ).models
    assert dict(zip(models["group"], models["status"], strict=True)) == {"no": "ok", "odd": "failed", "yes": "ok"}


@pytest.mark.parametrize("keys", [{"bootstrap": 1100}, {"by": "plot", "bootstrap": 40}])
def test_any_split_gives_the_same_tables(table, monkeypatch, keys):
    settings = FitSettings(response="mass", models={"a": {"family": "weibull"}}, **keys)
    arguments = settings, select(table, settings), Context()
    whole = fit.run(*arguments)
    take(monkeypatch, "tiny jobs")
    parts = fit.SPLITTER.count_parts(*arguments)
    assert parts > 1
    merged = fit.SPLITTER.merge(
        *arguments,
        [pickle.loads(pickle.dumps(fit.SPLITTER.run_part(*arguments, part, parts))) for part in range(parts)],
    )
    for name, frame in whole.tables.items():
        assert merged.tables[name].to_csv() == frame.to_csv()


@pytest.mark.parametrize(
    ("response", "model", "keys"),
    [
        ("y", {"family": "negbinomial", "mean": "~ x"}, {}),
        ("y", {"family": "poisson"}, {"where": "y > 0", "truncated": {"above": 0}}),
        ("mass", {"family": "gamma", "mean": "~ x + site"}, {}),
    ],
)
def test_the_drawn_distribution_accounts_for_the_rows(table, response, model, keys):
    result = run(table, response=response, models={"a": model}, **keys)
    count, totals = result.tables["models"]["n"].item(), result.plotting["bins"][["observed", "expected"]].sum()
    assert totals["observed"] == count
    assert totals["expected"] == pytest.approx(count, rel=0.04)


def test_the_drawn_profile_and_surface_cross_the_cutoff_at_the_interval(table):
    result = run(table, response="mass", models={"a": {"family": "weibull"}, "b": {"family": "normal"}}, checks=False)
    shape = result.plotting["profiles"].query("parameter == 'shape'")
    ends = result.tables["estimates"].query("parameter == 'shape'")[["profile_lower", "profile_upper"]].to_numpy()[0]
    assert set(result.plotting["profiles"]["model"]) == {"a"}
    np.testing.assert_allclose(np.interp(ends, shape["value"], shape["deviance"]), stats.chi2.ppf(0.95, 1), 0.01)
    lowest = result.plotting["surface"].groupby("y")["deviance"].min()
    np.testing.assert_allclose(np.interp(ends, lowest.index, lowest), stats.chi2.ppf(0.95, 1), 0.02)


def test_a_users_family_and_a_bad_prediction_through_the_command(new_study):
    family = (
        "import numpy as np\nimport verosim\n\nclass Rayleigh(verosim.Family):\n"
        "    support, links = 'positive', {'scale': 'log'}\n"
        "    def start(self, y): return {'scale': y.mean()}\n"
        "    def log_density(self, y, scale): return np.log(2 * y / scale**2) - (y / scale) ** 2\n"
    )
    config = """
datasets: {d: {columns: {y: [1.2, 2.5, 3.1, 4.8], x: [1, 2, 3, 4]}}}
analyses:
  a:
    kind: fit
    data: d
    response: y
    predict: [{z: 1}]
    models: {own: {family: "own.py:Rayleigh", scale: ~ x}, known: {family: weibull, shape: 2, scale: ~ x}}
"""
    study = new_study(config, files={"own.py": family})
    assert "analyses.a.predict.0: give a value of x" in " ".join(study.verosim("check", fails=True).split())
    study.write("config.yaml", config.replace("z:", "x:"))
    study.run("tables")
    own, known = (float(row["loglik"]) for row in study.table("a", "models"))
    assert own == pytest.approx(known)


@pytest.mark.parametrize(("family", "offset"), [("weibull", 2.5), ("negbinomial", 0)])
def test_bins_follow_the_rounding(family, offset):
    rng = np.random.default_rng(0)
    y = 12 * rng.weibull(1.5, 3000) if offset else rng.negative_binomial(4, 0.2, 3000)
    data = pd.DataFrame({"y": np.round((y - offset) / 5) * 5 + offset})
    bins = run(data, response="y", rounded_to=5, checks=False, models={"a": {"family": family}}).plotting["bins"]
    assert (abs(bins["observed"] - bins["expected"]) < 4 * np.sqrt(bins["expected"]) + 1).all()


def test_a_count_of_at_least_two_is_not_drawn_as_above_two():
    data = pd.DataFrame({"y": ["1", "2", ">=2", "3"]})
    cdf = (
        run(data, response="y", checks=False, models={"a": {"family": "poisson"}}).plotting["cdf"].query("model == ''")
    )
    # Kaplan and Meier, by hand: the row at 2 or more shares its quarter between 2 and 3.
    assert cdf["probability"].tolist() == pytest.approx([2 / 8, 5 / 8, 1])


def test_each_group_names_its_own_baseline(table):
    data = table.query("wet == 'no' or site != 'a'")
    estimates = verosim.compare(
        data, response="y", by="wet", checks=False, models={"a": {"family": "poisson", "mean": "~ site"}}
    ).estimates
    assert estimates.query("term == 'site[T.c]'")["baseline"].tolist() == ["site = a", "site = b"]
