"""Power against the noncentral t, and each simulated verdict against the analysis that a user would run."""

import re

import numpy as np
import pandas as pd
import pytest
import verosim
from routes import take
from scipy import stats
from verosim.api.analysis import context_of, sample_of
from verosim.api.arguments import settings_from
from verosim.api.simulating import _as_written
from verosim.kinds.power.analysis import SPLITTER, PowerPlan
from verosim.kinds.power.search import Search
from verosim.kinds.splitting import carry_out
from verosim.models import redrawn
from verosim.study.fit import FitSettings
from verosim.study.load import load
from verosim.study.power import PowerSettings

ARMS = {"arm": ["a", "b"]}
SITES = {"site": ["s1"] * 4 + ["s2"] * 4, "arm": ["a"] * 4 + ["b"] * 4, "n": [10] * 8}
NORMAL = {"model": {"family": "normal", "mean": "~ arm"}, "values": {"Intercept": 0, "arm[T.b]": 0.8, "sd": 1}}
NESTED = {
    "model": {"family": "normal", "mean": "~ arm + (1 | site)"},
    "values": {"Intercept": 0, "arm[T.b]": 1.2, "sd(Intercept | site)": 1, "sd": 1},
}
CLUMPED = {
    "trials": "n",
    "model": {"family": "binomial", "p": "~ arm + (1 | site)"},
    "values": {"Intercept": 0, "arm[T.b]": 0.8, "sd(Intercept | site)": 0.5},
}


def exact_power(units, effect, sd=1.0):
    degrees, centre = units - 2, effect / sd * np.sqrt(units / 4)
    critical = stats.t.ppf(0.975, degrees)
    return stats.nct.sf(critical, degrees, centre) + stats.nct.sf(critical, degrees, -centre)


def plan_of(table, **keys):
    settings = settings_from(PowerSettings, keys | {"data": "design"})
    return PowerPlan(settings, sample_of(pd.DataFrame(table), settings), context_of())


def pilot(effect=0.7, size=None):
    arm, shares = np.repeat([0, 1], 15), np.tile((np.arange(15) + 0.5) / 15, 2)
    mean = np.exp(1.5 + effect * arm)
    counts = stats.poisson.ppf(shares, mean) if size is None else stats.nbinom.ppf(shares, size, size / (size + mean))
    table = pd.DataFrame({"arm": np.array(["a", "b"])[arm], "y": counts})
    return verosim.fit(table, response="y", family="poisson", mean="~ arm")


def test_two_arms_have_the_power_and_the_width_of_a_t_test():
    found = verosim.power(ARMS, **NORMAL, sizes={"rows": [20, 40, 80]}, intervals="model", simulations=2000)
    sizes = found.power["size"].to_numpy()
    assert found.power["power"].to_numpy() == pytest.approx(exact_power(sizes, 0.8), abs=0.035)
    widths = 4 * stats.t.ppf(0.975, sizes - 2) * np.sqrt(stats.chi2.median(sizes - 2) / (sizes - 2) / sizes)
    assert found.power["width"].to_numpy() == pytest.approx(widths, rel=0.02)
    assert found.power["chosen"].tolist() == ["false", "false", "true"]
    assert found.sensitivity.set_index("case")["power"]["none"] == pytest.approx(0.05, abs=0.015)
    assert "is 80 rows" in found.finding
    assert "80 filas" in found.proposal("es")
    assert set(found.plot("es")) == {"curve", "example"}


def test_searches_find_the_size_the_effect_and_the_width_of_the_textbook():
    keys = NORMAL | {"intervals": "model"}
    sized = verosim.power(ARMS, **keys).power.query("chosen == 'true'").iloc[0]
    assert sized["size"] % 2 == 0
    assert exact_power(sized["size"], 0.8) == pytest.approx(0.81, abs=0.04)
    least = verosim.power(ARMS, **keys, sizes={"rows": 30}, effect="least").power.iloc[0]
    assert exact_power(30, least["effect"]) == pytest.approx(0.81, abs=0.045)
    narrow = verosim.power(ARMS, **keys, width=1, simulations=200).power.query("chosen == 'true'").iloc[0]
    assert narrow["size"] == pytest.approx(64, abs=4)


@pytest.mark.parametrize("step", [0, 1, 2, 7])
@pytest.mark.parametrize("answer", [1, 15, 333, 9000])
def test_a_search_ends_at_the_least_that_is_enough_however_poor_its_guidance(step, answer):
    search = Search(step, 14, 7000)
    found = search.least(lambda value: 0.999 if value >= answer else 1.001, search.allowed(100), {})
    wanted = np.clip(answer, 14, 7000)
    assert wanted <= found <= max(wanted * 1.06, wanted + step)


def test_two_sizes_give_the_cheapest_design_that_reaches_the_goal():
    sizes, costs = {"site": [20, 30, 40], "rows": [2, 8]}, {"site": 10, "rows": 5}
    found = verosim.power(SITES, **NESTED, sizes=sizes, costs=costs, intervals="model", simulations=400).power
    expected = exact_power(found["size"], 1.2, np.sqrt(1 + 1 / found["within"]))
    assert found["power"].to_numpy() == pytest.approx(expected, abs=0.075)
    assert found.query("chosen == 'true'")[["size", "within", "cost"]].to_numpy().tolist() == [[40, 2, 800]]


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (SITES, CLUMPED | {"sizes": {"site": 10}}),
        (
            {"arm": list("abc")},
            {
                "model": {"family": "poisson", "mean": "~ arm"},
                "values": {"Intercept": 1, "arm[T.b]": 0.2, "arm[T.c]": 0.55},
                "sizes": {"rows": 30},
            },
        ),
        (
            ARMS,
            {
                "model": {"family": "weibull", "scale": "~ arm"},
                "values": {"Intercept": 2, "shape": 1.5},
                "effect": {"hazard_ratio": 0.45},
                "censored_at": 10,
                "sizes": {"rows": 40},
            },
        ),
        (
            {"site": ["s1", "s2"], "arm": ["a", "b"]},
            {
                "model": {"family": "occupancy", "unit": "site", "present": "~ arm"},
                "values": {"Intercept": -0.5, "detected": 0.6},
                "effect": {"odds_ratio": 3},
                "sizes": {"site": 60, "rows": 3},
            },
        ),
    ],
)
def test_each_verdict_is_that_of_compare(table, keys):
    """On the sets that are hardest to call: the least clear of the clear ones, and the clearest of the others."""
    plan = plan_of(table, **keys)
    values, sample = plan.assumptions.scenarios[0].values, plan.design.at(plan.sizes[0])
    responses = plan.trials.drawn(plan.assumptions.population, values, plan.design.grown(plan.sizes[0]), range(200))
    ours = pd.concat(plan.trials.analysed(sample, responses, plan.assumptions.population.named(values), 0))
    ours["margin"] = np.abs(np.log(ours[["lower", "upper"]])).min(axis=1)
    design = pd.concat([sample.labels, sample.covariates], axis=1).assign(n=10)
    for member, row in ours.sort_values("margin").groupby("clear").head(2).iterrows():
        data = design.assign(y=_as_written(redrawn.with_response(sample, responses, member)))
        asked = {"response": "y", "trials": keys.get("trials"), "models": {"m": keys["model"]}, "checks": False}
        real = verosim.compare(data, focus="arm", **asked).findings.iloc[0]
        assert (real["clear"] == "true") == row["clear"]
        assert real["estimate"] == pytest.approx(row["estimate"], rel=1e-3)


def test_cox_has_the_power_of_schoenfelds_formula():
    keys = {"effect": {"hazard_ratio": 0.5}, "baseline_median": 12, "censored_at": 24, "simulations": 300}
    found = verosim.power(ARMS, model={"family": "cox", "hazard": "~ arm"}, sizes={"rows": 80}, **keys)
    events = 80 * (0.75 + 0.5) / 2
    assert found.power["power"][0] == pytest.approx(stats.norm.cdf(np.log(2) * np.sqrt(events / 4) - 1.96), abs=0.08)
    assert re.search("3[78]% of a study's values are censored", found.proposal())


def test_a_trend_goes_on_into_further_years_with_the_power_of_its_t_test():
    keys = {"model": {"family": "normal", "mean": "~ year"}, "values": {"Intercept": 0, "year": 0.2, "sd": 1}}
    found = verosim.power({"year": [2000, 2002, 2004]}, **keys, sizes={"year": [7, 10]}, intervals="model").power
    years = found["size"].to_numpy()
    centre = 0.2 * 2 * np.sqrt(years * (years**2 - 1) / 12)
    expected = stats.nct.sf(stats.t.ppf(0.975, years - 2), years - 2, centre)
    assert found["power"].to_numpy() == pytest.approx(expected, abs=0.05)


def test_an_effect_on_the_mean_leaves_unequal_spreads_as_they_are():
    values = {"mean: Intercept": 0, "sd: Intercept": 0, "sd: arm[T.b]": 1}
    plan = plan_of(ARMS, model=NORMAL["model"] | {"sd": "~ arm"}, values=values, effect={"difference": 2})
    found = plan.assumptions.scenarios[0].values
    assert [*found, *plan.assumptions.scaled(found, 0)] == pytest.approx([0, 2, 0, 1, 0, 0, 0, 1])


def test_a_series_may_hold_all_the_noise():
    values = {"Intercept": 0, "year": 1, "sd": 0, "sd(ar1)": 2, "rho(ar1)": 0.5}
    plan = plan_of(
        {"year": range(10)}, model={"family": "normal", "mean": "~ year + ar1(year)"}, values=values, sizes="year"
    )
    example = plan.assumptions.example(plan.assumptions.scenarios[0].values, (500,))
    assert np.std(example.lower - example.covariates["year"]) == pytest.approx(2, rel=0.15)


def test_crossed_factors_keep_their_own_values_whichever_has_more_levels():
    table = {"site": np.repeat(list("abcd"), 5), "year": np.tile(range(5), 4)}
    model = {"family": "normal", "mean": "~ year + (1 | site) + (1 | year)"}
    values = {"Intercept": 0, "year": 1, "sd(Intercept | site)": 3, "sd(Intercept | year)": 0.01, "sd": 0.01}
    plan = plan_of(table, model=model, values=values, sizes={"site": [4, 30], "year": [3, 8]})
    for size in plan.sizes:
        example = plan.assumptions.example(plan.assumptions.scenarios[0].values, size)
        rest = pd.Series(example.lower - example.covariates["year"].to_numpy())
        assert rest.groupby(example.labels["site"].to_numpy()).std().max() < 0.1 < rest.std()


def drawn_like(fit, rows, count, factor=1, **keys):
    """The design of so many rows, and the responses drawn there with the focus's effect so many times as large."""
    settings = settings_from(PowerSettings, keys | {"like": "it"}).following(fit._analysis.settings)
    plan = PowerPlan(settings, fit._analysis.sample, context_of())
    grown, truth = plan.design.grown((rows,)), plan.assumptions
    values = truth.scaled(truth.scenarios[0].values, factor)
    return grown.sample.covariates, plan.trials.drawn(truth.population, values, grown, range(count))


@pytest.mark.parametrize("term", ["poly(x, 3)", "bs(x, 5)", "s(x)"])
def test_a_curve_is_the_pilots_at_any_size(term):
    x = np.linspace(0, 2.5, 30) ** 2
    table = pd.DataFrame({"x": x, "y": np.sin(x) + np.random.default_rng(1).normal(0, 0.3, 30)})
    fit = verosim.fit(table, response="y", family="normal", mean=f"~ {term}", intervals="model")
    rows, drawn = drawn_like(fit, 47, 1000)
    wanted = fit.predict(table[["x"]]).query("quantity == 'mean'")["estimate"]
    assert drawn.lower.mean(axis=0) == pytest.approx(np.interp(rows["x"], x, wanted), abs=0.05)
    assert np.ptp(drawn_like(fit, 47, 1000, factor=0)[1].lower.mean(axis=0)) < 0.08


def test_another_hazard_ratio_leaves_the_pilots_first_arm_as_it_was():
    times = np.tile(stats.weibull_min.ppf((np.arange(60) + 0.5) / 60, 3), 2)
    table = pd.DataFrame({"arm": np.repeat(["a", "b"], 60), "time": np.minimum(times, 1.1), "alive": 1 * (times > 1.1)})
    fit = verosim.fit(table, response="time", censored="alive == 1", family="cox", hazard="~ arm")
    rows, drawn = drawn_like(fit, 200, 100, effect={"hazard_ratio": 0.5})
    for time in (0.7, 1.09):
        alive = pd.Series((drawn.lower > time).mean(axis=0)).groupby(rows["arm"].to_numpy()).mean()
        assert alive.tolist() == pytest.approx(np.exp(-(time**3) * np.array([1, 0.5])), abs=0.03)


def test_a_pilot_with_groups_is_planned_for_one_of_them():
    table = pd.DataFrame({"lake": np.repeat(["north", "south"], 8), "arm": list("ab") * 8, "y": [3, 6] * 4 + [9] * 8})
    fit = verosim.fit(table, response="y", family="poisson", mean="~ arm", by="lake")
    with pytest.raises(verosim.InputError, match=r'group.*"north", "south"'):
        verosim.power(like=fit)
    found = verosim.power(like=fit, group="north", sizes={"rows": 20}, simulations=100)
    assert found.assumed["value"].tolist() == pytest.approx(np.log([3, 2]))


def test_summed_trials_have_the_likelihood_of_their_rows():
    plan = plan_of(SITES, **CLUMPED, sizes={"site": 6})
    model = plan.assumptions.model
    draws = model.simulate(model.starts[0][0], np.random.default_rng(1), 3)
    theta, members = draws.starts[0], np.arange(3)
    assert draws.objective(theta, members).value == pytest.approx(draws.marginal(theta, members).value)


@pytest.mark.parametrize(
    ("effect", "coefficient"),
    [({"odds_ratio": 3}, np.log(3)), ({"difference": -0.3}, np.log(0.25)), ({"ratio": 1.5}, np.log(3))],
)
@pytest.mark.parametrize("arms", [ARMS, {"arm": [0, 1]}])
def test_an_effect_in_natural_units_sets_its_coefficient(effect, coefficient, arms):
    plan = plan_of(arms, model={"family": "bernoulli", "p": "~ arm"}, values={"Intercept": 0}, effect=effect)
    assert plan.assumptions.scenarios[0].values == pytest.approx([0, coefficient])


@pytest.mark.parametrize("family", ["poisson", "ordinal"])
def test_a_changed_slope_leaves_the_middle_of_the_data_where_it_was(family):
    table = pd.DataFrame({"x": np.repeat(np.arange(2011, 2016), 4), "y": np.tile([1, 2, 3, 2], 5)})
    table.loc[[1, 17], "y"] = 1, 3
    fit = verosim.fit(table, response="y", family=family, **{"mean" if family == "poisson" else "location": "~ x"})
    effect = {"ratio" if family == "poisson" else "odds_ratio": 1.5}
    assumed = verosim.power(like=fit, effect=effect, sizes={"rows": 40}, simulations=100).assumed["value"]
    weights = [1, 2013] if family == "poisson" else [2013, -1, 0]
    assert assumed @ weights == pytest.approx(fit.estimates()["estimate"] @ weights, abs=1e-6)
    assert assumed[weights.index(2013)] == pytest.approx(np.log(1.5))


def test_a_design_grows_in_balance_with_new_labels_for_what_lies_in_its_clusters():
    table = pd.DataFrame({"site": np.repeat(list("pqrstu"), 2), "plot": range(12), "arm": np.repeat(list("ab"), 6)})
    design = plan_of(table, model={"family": "normal", "mean": "~ arm + (1 | site) + (1 | plot)"}, sizes="site").design
    for count in (2, 4, 14):
        sample = design.at((count,))
        assert sample.labels.nunique().to_dict() == {"site": count, "plot": 2 * count}
        assert sample.covariates["arm"].value_counts().tolist() == [count, count]
    pd.testing.assert_frame_equal(design.grown((14,)).part((4,))[1].covariates, design.at((4,)).covariates)


@pytest.mark.parametrize("keys", [{"sizes": {"rows": [10, 20]}}, {}, {"sizes": {"rows": 30}, "effect": "least"}])
def test_any_sharing_of_the_work_gives_the_same_tables(keys, monkeypatch):
    take(monkeypatch, "short jobs of power")
    plan = plan_of(ARMS, **NORMAL, **keys, simulations=300, intervals="model")
    given, whole = (plan.settings, plan.sample, plan.context), carry_out(plan).tables["power"]
    assert len(plan.tasks) == 3
    parts = [SPLITTER.run_part(*given, part, 2) for part in (1, 0)]
    pd.testing.assert_frame_equal(SPLITTER.merge(*given, parts).tables["power"], whole)
    assert whole["simulations"].eq(300).all()
    assert whole["power"].tolist() == pytest.approx(exact_power(whole["size"], whole["effect"]), abs=0.09)


def test_a_pilot_gives_its_estimates_and_their_doubt_but_never_its_own_power():
    fit = pilot()
    found = verosim.power(like=fit, sizes={"rows": [10, 30]}, simulations=200)
    assert found.power["size"].tolist() == [10]
    assert found.assumed["value"].tolist() == pytest.approx(fit.estimates()["estimate"].tolist())
    cautious = found.sensitivity.set_index("case").loc["cautious"]
    assert cautious["effect"] == pytest.approx(fit.findings["lower"][0])
    assert cautious["power"] < found.power["power"][0]
    unsure = verosim.power(like=pilot(0.1), sizes={"rows": 60}, simulations=100)
    assert "includes no effect" in unsure.describe().page.warnings[0]


def test_a_noisy_pilot_is_refused_with_remedies_that_work():
    keys = {"like": pilot(size=0.7), "sizes": {"rows": 40}, "simulations": 100}
    with pytest.raises(verosim.InputError, match=r"overdispersion.*\{family: negbinomial\}"):
        verosim.power(**keys)
    assert "overstated" not in verosim.power(**keys, model={"family": "negbinomial", "mean": "~ arm"}).proposal()
    assert "overstated" in verosim.power(**keys, intervals="model").proposal()


@pytest.mark.parametrize("counted", ["site", "year"])
def test_a_column_that_is_counted_still_shows_the_pilots_noise(counted):
    year = np.arange(1951, 2011)
    table = pd.DataFrame({"year": year, "y": np.sin(year / 4) + np.random.default_rng(1).normal(0, 0.2, 60)})
    table = table if counted == "year" else table.assign(site=year // 5, year=year / 10).rename(columns={"year": "x"})
    model = {"family": "normal", "mean": f"~ {table.columns[0]}"}
    keys = {"data": "d", "response": "y", "models": {"m": model}}
    settings = settings_from(PowerSettings, {"like": "it", "sizes": counted}).following(FitSettings(**keys))
    with pytest.raises(verosim.InputError, match=r"serial correlation|clusters by site"):
        carry_out(PowerPlan(settings, sample_of(table, settings), context_of()))


def test_a_pilot_may_have_words_for_its_response():
    table = pd.DataFrame({"arm": list("ab") * 6, "way": ["bus", "car", "foot"] * 4})
    fit = FitSettings(data="d", response="way", models={"m": {"family": "categorical", "odds": "~ arm"}})
    assert sample_of(table, PowerSettings(like="it").following(fit)).response_labels == ("bus", "car", "foot")


def test_a_logarithms_effect_is_between_the_ends_and_no_flat_data_set_blunts_the_others():
    """The odds are 1/e at the first dose and 3/e at the last. Wald's test of that slope has 52% power."""
    keys = {"model": {"family": "binomial", "p": "~ log(dose)"}, "values": {"Intercept": -1}, "trials": "n"}
    design = {"dose": [1, 10, 100], "n": [10] * 3}
    found = verosim.power(design, **keys, effect={"odds_ratio": 3}, sizes={"rows": 9}, intervals="model")
    assert found.assumed["value"].tolist() == pytest.approx([-1, np.log(3) / np.log(100)])
    assert found.power["power"][0] == pytest.approx(0.52, abs=0.06)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"values": {"Intercept": 0, "arm[T.b]": 1}}, 'give a value for "sd"'),
        ({"values": {"arm[b]": 1}}, r'Did you mean "arm\[T.b\]"'),
        ({"values": NORMAL["values"] | {"sd": -1}}, "inside its range"),
        ({"effect": {"odds_ratio": 2}}, "Give difference"),
        ({"effect": {"difference": 0}}, "no size detects"),
        ({"effect": "least"}, "needs a list of sizes"),
        ({"sizes": {"rows": 2}}, "too small"),
        ({"sizes": {"rows": 10**9}}, "at most|limit"),
        ({"sizes": {"arm": 4}}, "would need a coefficient"),
        ({"focus": "army"}, 'Did you mean "arm"'),
        ({"model": {"family": "normal", "mean": "~ arm + s(x)"}, "focus": "arm"}, "only a pilot can give"),
        ({"model": {"family": "cox", "hazard": "~ arm"}}, "baseline_median"),
    ],
)
def test_what_cannot_be_planned_is_refused_by_name(keys, message):
    with pytest.raises(verosim.InputError, match=message):
        verosim.power({"arm": list("abab"), "x": [1, 2, 3, 5]}, **NORMAL | keys)


def test_like_takes_the_fits_keys_and_must_name_one(tmp_path):
    config = tmp_path / "config.yaml"
    text = """
        datasets: {d: {columns: {y: [1, 2], x: [1, 2]}}}
        analyses:
          first: {kind: fit, data: d, response: y, intervals: model, models: {m: {family: poisson, mean: ~ x}}}
          next: {kind: power, like: first}
    """
    config.write_text(text)
    planned = load(config).analyses["next"]
    assert (planned.data, planned.response, planned.intervals, list(planned.models)) == ("d", "y", "model", ["m"])
    config.write_text(text.replace("like: first", "like: frist"))
    with pytest.raises(verosim.InputError, match=r'next.like.*Did you mean "first"'):
        load(config)


def test_simulated_tables_follow_the_fit_and_can_be_fitted_again():
    fit = pilot()
    tables = fit.simulate(300)
    means = pd.concat(tables).groupby("arm")["y"].mean()
    assert means.tolist() == pytest.approx(fit.margins()["estimate"].tolist(), rel=0.03)
    assert tables[0].equals(fit.simulate(300)[0])
    times = np.random.default_rng(1).exponential(5, 400)
    table = pd.DataFrame({"time": np.minimum(times, 6), "alive": times > 6, "count": 2}).astype({"alive": int})
    censored = verosim.fit(table, response="time", censored="alive == 1", weights="count", family="exponential")
    (fresh,) = censored.simulate()
    assert (len(fresh), (fresh["time"] == ">6.0").mean()) == (800, pytest.approx(np.exp(-6 / 5), abs=0.07))
    again = verosim.fit(fresh, response="time", family="exponential")
    assert again.estimates()["estimate"][0] == pytest.approx(censored.estimates()["estimate"][0], rel=0.13)
