"""Random effects and smooths in the four likelihoods, against Laplace's approximation made by brute force."""

import numpy as np
import pandas as pd
import pytest
import verosim
from likelihoods.surveys import choices, clustered, counted, survey, trial
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess3
from verosim.api.analysis import sample_of
from verosim.errors import InputError
from verosim.families import EVERY
from verosim.models.build import for_sampling, model_of
from verosim.study.fit import FitSettings

ONLY = np.zeros(1, int)
TIMES = {"family": "cox", "response": "time", "censored": "status == 0"}
VISITS = {"response": "seen", "unit": "site"}
CHOICES = {"family": "categorical", "response": "habitat"}


def laplace(loglik, sds):
    def joint(effects):
        return loglik(effects) + stats.norm.logpdf(effects, 0, sds).sum()

    mode = optimize.minimize(lambda each: -joint(each), 0 * sds, jac="3-point", tol=1e-8).x
    return joint(mode) - np.linalg.slogdet(-approx_hess3(mode, joint) / (2 * np.pi))[1] / 2


def model_for(table, **keys):
    """With no search."""
    own = {key: keys.pop(key) for key in list(keys) if key not in ("response", "censored", "truncated", "weights")}
    settings = FitSettings.model_validate({"kind": "fit", "data": "table", "models": {"m": own}, **keys})
    (model,) = settings.models.values()
    return model_of(sample_of(table, settings), EVERY[model.family], model)


def beside_the_start(table, **keys):
    """The reported coefficients at some point, and the log-likelihood there, whose gradient is checked too."""
    model = model_for(table, **keys)
    theta = model.starts[0] + 0.1
    value, gradient, _ = model.objective(theta, ONLY, order=1)
    slopes = approx_fprime(theta[0], lambda each: model.objective(each[None], ONLY, order=0).value[0], centered=True)
    np.testing.assert_allclose(gradient[0], slopes, atol=1e-4)
    coefficients, normals = model.coefficients, theta[0, len(model.coefficients.printed) :]
    reported = coefficients.reported(coefficients.free(theta, ONLY))[0, : len(coefficients.printed)]
    return reported, value[0] + normals @ normals / 2


def test_a_frailty_with_ties_strata_late_entry_and_weights():
    rng = np.random.default_rng(1)
    table = clustered(trial, rng, 6, 12).assign(n=rng.integers(1, 3, 72), entry=rng.integers(0, 2, 72))
    table["time"] = np.ceil(table["time"]) + table["entry"]
    keys = {"truncated": {"above": "entry"}, "weights": "n"}
    (slope, sd), loglik = beside_the_start(table, hazard="~ x + strata(arm) + (1 | g)", **TIMES, **keys)
    rows = table.loc[table.index.repeat(table["n"])]
    x, time, entry, status, arm, g = *rows[["x", "time", "entry", "status"]].T.values, *map(codes, (rows.arm, rows.g))

    def efron(effects):
        risks = np.exp(slope * x + effects[g])
        total = status @ np.log(risks)
        for stratum, when in set(zip(arm[status == 1], time[status == 1], strict=True)):
            at_risk = (arm == stratum) & (entry < when) & (time >= when)
            tied = risks[at_risk & (time == when) & (status == 1)]
            total -= np.log(risks[at_risk].sum() - np.arange(len(tied)) / len(tied) * tied.sum()).sum()
        return total

    assert loglik == pytest.approx(laplace(efron, np.full(6, sd)), abs=1e-4)


def codes(column):
    return pd.factorize(column, sort=True)[0]


@pytest.mark.parametrize("family", ["occupancy", "nmixture"])
def test_regions_of_sites_crossed_with_observers_of_visits(family):
    rng, is_count = np.random.default_rng(4), family == "nmixture"
    table = clustered(counted if is_count else survey, rng, 5, 10, 1.0)
    table["who"] = rng.choice(list("abcd"), len(table))
    table = table.sample(frac=0.9, random_state=1)
    formulas = {"abundance" if is_count else "present": "~ x + (1 | g)", "detected": "~ wind + (1 | who)"}
    (a, b, c, d, region_sd, observer_sd), loglik = beside_the_start(table, family=family, **VISITS, **formulas)
    site, g, who = (codes(table[name]) for name in ("site", "g", "who"))
    first, states = np.unique(site, return_index=True)[1], np.arange(150 if is_count else 2)[:, None]
    x, wind, seen = table[["x", "wind", "seen"]].T.values
    ways = stats.binom.logpmf(seen, states, 0.5) + states * np.log(2)

    def summed_over_states(effects):
        linear, logit = (a + b * x + effects[g])[first], c + d * wind + effects[5 + who]
        prior = stats.poisson(np.exp(linear)) if is_count else stats.bernoulli(special.expit(linear))
        visits = np.maximum(ways + seen * logit + states * special.log_expit(-logit), -1e5)
        return special.logsumexp(prior.logpmf(states) + visits @ np.eye(site.max() + 1)[site], axis=0).sum()

    sds = np.repeat([region_sd, observer_sd], [5, 4])
    assert loglik == pytest.approx(laplace(summed_over_states, sds), abs=1e-4)


def test_each_category_has_effects_of_its_own_so_that_no_baseline_matters():
    table = clustered(choices, np.random.default_rng(3), 5, 40, 1.0, columns=[3])
    (*fixed, heath, wood, bog), loglik = beside_the_start(table, odds="~ x + (1 | g)", **CHOICES)
    logs = np.column_stack([np.ones(200), table["x"]]) @ np.reshape([0, 0, *fixed], (3, 2)).T
    g, chosen = codes(table["g"]), codes(table["habitat"])

    def given(effects):
        return special.log_softmax(logs + effects.reshape(5, 3)[g], axis=1)[np.arange(200), chosen].sum()

    assert loglik == pytest.approx(laplace(given, np.tile([bog, heath, wood], 5)), abs=1e-4)


def test_an_effect_on_a_sites_state_must_not_change_between_its_visits():
    table = survey(np.random.default_rng(1)).assign(who=np.resize(list("abcd"), 360))
    for term in ("(1 | who)", "s(wind)"):
        with pytest.raises(InputError, match="differs between visits"):
            verosim.fit(table, family="occupancy", present=f"~ {term}", **VISITS)


def test_a_frailtys_curve_is_that_of_all_clusters_together():
    table = clustered(trial, np.random.default_rng(2), 100, 4, sd=1.0)
    found = verosim.fit(table, hazard="~ (1 | g)", **TIMES).predict(events=["X > 10"]).set_index("quantity")
    times, events = table.sort_values("time")[["time", "status"]].T.values
    kaplan_meier = np.prod(1 - (events / np.arange(400, 0, -1))[times <= 10])
    assert found.loc["X > 10", "estimate"] == pytest.approx(kaplan_meier, abs=0.015)


def test_a_frailty_of_no_size_is_a_limit_and_no_separation():
    table = trial(np.random.default_rng(1), 60)
    copies = pd.concat([table.assign(g=name) for name in "abc"])
    assert verosim.fit(copies, hazard="~ x + (1 | g)", **TIMES).diagnosis.reason == "limit"


@pytest.mark.parametrize("odds", ["~ x + (1 | g)", "~ x + (x | g)"])
def test_the_searches_of_a_categorical_model_climb_its_own_likelihood(odds):
    rng = np.random.default_rng(3)
    model = model_for(
        clustered(choices, rng, 5, 10, 1.0, columns=[3]).sample(frac=1, random_state=1), odds=odds, **CHOICES
    )
    for each in (model, model.simulate(model.starts[0][0], rng, 2)):
        theta, members = each.starts[0] + 0.1, np.arange(each.members)
        for found, wanted in zip(each.search_objective(theta, members), each.objective(theta, members), strict=True):
            np.testing.assert_allclose(found, wanted, atol=5e-3)


def test_the_hazard_ratios_of_a_smooth_follow_its_bends():
    rng = np.random.default_rng(1)
    age = rng.uniform(-2, 2, 400).round(1)
    table = trial(rng, 400, log_ratio=0, shifts=np.sin(2 * age)).assign(age=age)
    found = verosim.compare(
        table,
        models={"m": {"family": "cox", "hazard": "~ x + s(age)"}},
        response="time",
        censored="status == 0",
        checks=False,
    )
    (effect,) = found.effects.query("covariate == 'age'").itertuples()
    truth = np.exp(np.sin(2 * float(effect.level)) - np.sin(2 * float(effect.baseline)))
    assert truth / 2 < effect.lower < truth < effect.upper


def test_a_categorical_posterior_has_the_fits_likelihood_and_draws_effects_about_their_mode():
    rng = np.random.default_rng(3)
    model = model_for(clustered(choices, rng, 5, 10, 1.0, columns=[3]), odds="~ x + (x | g)", **CHOICES)
    sampled, theta = for_sampling(model), model.starts[0] + 0.1
    theta[:, model.design.searched :] = 0
    own = theta[:, : model.design.searched]
    assert sampled.objective(own, ONLY).value == pytest.approx(model.objective(theta, ONLY).value, abs=1e-5)
    effects = sampled.with_effects(own.repeat(4000, axis=0), rng)[:, theta.size :]
    np.testing.assert_allclose(effects.mean(axis=0), model.conditional(theta[0]).effects, atol=0.05)


@pytest.mark.parametrize("seed", [7, 12, 13])
def test_an_occupancys_curve_is_not_far_less_certain_than_a_line(seed):
    """Sites without a detection curve upwards. In these surveys they leave some wiggle no observed information."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 80)
    present = rng.random(80) < special.expit(0.3 + 1.2 * x + np.sin(3 * x) / 2)
    seen = present.repeat(3) & (rng.random(240) < 0.35)
    table = pd.DataFrame({"site": np.arange(80).repeat(3), "x": x.repeat(3), "seen": seen.astype(int)})
    fits = (verosim.fit(table, family="occupancy", present=formula, **VISITS) for formula in ("~ s(x)", "~ x"))
    curve, line = (each.effects().iloc[0] for each in fits)
    assert np.log(curve["upper"] / curve["lower"]) < 3 * np.log(line["upper"] / line["lower"])


def test_the_histories_of_a_survey_with_clusters_are_tested():
    models = {"m": {"family": "occupancy", "unit": "site", "present": "~ (1 | g)"}}
    found = verosim.compare(clustered(survey, np.random.default_rng(4), 12, 12), response="seen", models=models)
    assert found.checks.set_index("check").loc["histories", "verdict"] == "pass"


@pytest.mark.parametrize(
    ("family", "key", "make"), [("occupancy", "present", survey), ("nmixture", "abundance", counted)]
)
def test_a_weight_is_so_many_copies_of_a_site_within_its_cluster(family, key, make):
    table = clustered(make, np.random.default_rng(4), 4, 6)
    table["n"] = 1 + (codes(table["site"]) % 3 == 0)
    copies = pd.concat([table, table[table["n"] == 2].assign(site=lambda rows: rows["site"] + "b")])
    keys = {"family": family, key: "~ x + (1 | g)", **VISITS}
    weighted, copied = model_for(table, weights="n", **keys), model_for(copies, **keys)
    values = weighted.coefficients.free(weighted.starts[0] + 0.1, ONLY)
    one, other = (each.objective(each.coefficients.coordinates(values), ONLY).value for each in (weighted, copied))
    assert one == pytest.approx(other, abs=1e-6)


@pytest.mark.parametrize("log_sd", [-1.0, 2.0])
def test_an_occupancys_only_effect_is_integrated_exactly(log_sd):
    table = clustered(survey, np.random.default_rng(6), 4, 6, sd=1.5)
    table["n"] = 1 + (codes(table["site"]) % 3 == 0)
    model = model_for(table, family="occupancy", present="~ x + (1 | g)", weights="n", **VISITS)
    (theta,) = model.coefficients.coordinates(np.array([[2.0, 0.5, -0.3, log_sd, 0]]))
    sites, p = (
        table.groupby("site").agg(x=("x", "first"), g=("g", "first"), n=("n", "first"), seen=("seen", "sum")),
        special.expit(-0.3),
    )

    def density(z, own):
        present = special.expit(2 + 0.5 * own["x"].values + np.exp(log_sd) * z)
        seen = own["seen"].values
        return np.prod((present * p**seen * (1 - p) ** (3 - seen) + (1 - present) * (seen == 0)) ** own["n"].values)

    z = np.linspace(-8, 8, 801)
    wanted = sum(
        np.log(np.average([density(each, own) for each in z], weights=stats.norm.pdf(z)))
        for _, own in sites.groupby("g")
    )
    value, gradient, hessian = (each[0] for each in model.objective(theta[None], ONLY))
    assert value == pytest.approx(wanted, abs=1e-3)

    def at(point):
        return model.objective(point[None], ONLY, order=0).value[0]

    np.testing.assert_allclose(gradient, approx_fprime(theta, at, 1e-3, centered=True), atol=1e-3)
    np.testing.assert_allclose(hessian, approx_hess3(theta, at, 1e-2), atol=2e-2)
