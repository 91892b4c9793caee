"""Occupancy and abundance, against the textbook's sum over each site's unknown number."""

import numpy as np
import pandas as pd
import pytest
import verosim
from likelihoods.surveys import survey
from scipy import special, stats
from statsmodels.tools.numdiff import approx_hess
from verosim.errors import InputError

MODELS = {
    "occupancy": {"family": "occupancy", "present": "~ x"},
    "poisson": {"family": "nmixture", "abundance": "~ x"},
    "negbinomial": {"family": "nmixture", "abundance": "~ x", "size": "~ 1"},
}
every_model = pytest.mark.parametrize("name", MODELS)


def model(name):
    return MODELS[name] | {"unit": "site", "detected": "~ wind"}


def visits(name, sites=80):
    """With some missing, and in no order."""
    size = 2 if name == "negbinomial" else np.inf
    return survey(np.random.default_rng(1), sites, 4, name != "occupancy", size=size).sample(frac=0.85, random_state=1)


def joint(name, table, values):
    """By site and number: the log of the chance of that number and of the site's visits."""
    numbers, lead = (
        np.arange(2 if name == "occupancy" else 250),
        values[0] + values[1] * table.groupby("site")["x"].first(),
    )
    lead = lead.to_numpy()[:, None]
    if name == "negbinomial":
        prior = stats.nbinom.logpmf(numbers, values[4], values[4] / (values[4] + np.exp(lead)))
    else:
        prior = stats.poisson.logpmf(numbers, np.exp(lead)) if name == "poisson" else special.log_expit([-1, 1] * lead)
    chance = special.expit(values[2] + values[3] * table[["wind"]].to_numpy())
    seen = np.maximum(stats.binom.logpmf(table[["seen"]].to_numpy(), numbers, chance), -1e9)
    return prior + pd.DataFrame(seen).groupby(table["site"].to_numpy()).sum().to_numpy()


@every_model
def test_the_likelihood_its_curvature_and_each_sites_estimate_are_the_textbooks(name):
    table = visits(name)
    found = verosim.fit(table, response="seen", **model(name))
    values = found.estimates()["estimate"].to_numpy()

    def loglik(at):
        return special.logsumexp(joint(name, table, at), axis=1).sum()

    assert (found.status, found.n, found.loglik) == ("ok", table["site"].nunique(), pytest.approx(loglik(values)))
    np.testing.assert_allclose(found.covariance(), np.linalg.inv(-approx_hess(values, loglik)), 2e-3, 1e-5)
    chances = special.softmax(joint(name, table, values), axis=1)
    wanted = pd.Series(chances @ np.arange(chances.shape[1]), sorted(set(table["site"])))
    sites = found.random_effects()
    np.testing.assert_allclose(sites["estimate"], wanted[sites["level"]], 1e-6)
    np.testing.assert_allclose(found.rows()["fitted"], wanted[table["site"]], 1e-6)


@pytest.mark.parametrize("name", ["occupancy", "poisson"])
def test_the_headline_is_the_state_of_the_sites_beside_the_naive_figure(name):
    table = visits(name)
    found = verosim.compare(table, response="seen", models={"m": model(name)}, predict=[{"x": 0}])
    intercept, slope, *detected = found.estimates["estimate"]
    state, natural = ("occupancy", special.expit) if name == "occupancy" else ("abundance", np.exp)
    chance = special.expit(detected[0] + detected[1] * table["wind"]).mean()
    wanted = {
        state: natural(intercept + slope * table.groupby("site")["x"].first()).mean(),
        f"naive_{state}": table.groupby("site")["seen"].max().mean(),
        "detection": chance,
        "sites": table["site"].nunique(),
        "visits_needed": np.ceil(np.log(0.05) / np.log(1 - chance)),
    }
    assert found.derived.set_index("quantity")["estimate"].to_dict() == pytest.approx(wanted)
    assert found.findings["subject"].tolist() == [state, "x"]
    assert found.predictions["estimate"].item() == pytest.approx(natural(intercept))
    assert found.checks.set_index("check").loc["histories", "verdict"] == "pass"


def test_weights_equal_repeated_sites():
    table = visits("poisson", 40)
    table["n"] = 1 + table["site"].str[1:].astype(int) % 2
    copies = pd.concat([table, table.query("n == 2").assign(site=lambda rows: rows["site"] + "b")])
    both = [
        verosim.fit(each, response="seen", **model("poisson"), **keys)
        for each, keys in ((table, {"weights": "n"}), (copies, {}))
    ]
    pd.testing.assert_frame_equal(*(each.intervals() for each in both), rtol=1e-4)
    np.testing.assert_allclose(
        *(each.checks(0).set_index("check").loc["histories", "statistic"] for each in both), 1e-4
    )


def test_overdispersed_numbers_fail_the_check_of_histories_and_widen_the_interval():
    models = {name: model(name) for name in ("poisson", "negbinomial")}
    found = verosim.compare(visits("negbinomial", 150), response="seen", models=models, focus="x")
    verdicts = found.checks.query("check == 'histories'").set_index("model")["verdict"]
    assert verdicts.to_dict() == {"poisson": "fail", "negbinomial": "pass"}
    assert found.effects.query("model == 'poisson' and covariate == 'x'")["method"].item() == "robust"
    assert found.tests["boundary"].item()


def test_sites_that_differ_in_detection_fail_the_check_of_histories():
    rng, site = np.random.default_rng(2), np.repeat(np.arange(150), 6)
    table = pd.DataFrame({"site": site, "seen": rng.binomial(1, rng.choice([0, 0.2, 0.85], 150)[site])})
    checks = verosim.fit(table, response="seen", family="occupancy", unit="site").checks(99)
    assert checks.set_index("check").loc["histories", "verdict"] == "fail"


def test_counts_that_share_nothing_leave_abundance_unbounded():
    table = pd.DataFrame({"site": np.repeat(np.arange(30), 2), "seen": np.resize([1, 5, 4, 2, 3, 3, 6, 0], 60)})
    found = verosim.compare(table, response="seen", models={"m": {"family": "nmixture", "unit": "site"}}, checks=False)
    assert found.models["status"].item() == "boundary"
    assert "endless abundance" in found.models["message"].item()
    headline = found.findings.iloc[0]
    assert 3 < headline["lower"] < headline["estimate"] == headline["upper"] == np.inf


def test_a_posterior_agrees_with_the_fit():
    table, keys = visits("occupancy", 150), {"response": "seen", "models": {"m": model("occupancy")}}
    both = verosim.posterior(table, **keys), verosim.compare(table, checks=False, **keys)
    np.testing.assert_allclose(*(each.findings[["estimate", "lower", "upper"]].iloc[0] for each in both), atol=0.02)


@pytest.mark.parametrize(
    ("changes", "keys", "message"),
    [
        ({"present": "~ wind"}, {}, "wind differs between visits to one site"),
        ({"unit": "visit"}, {}, "No visit has more than one visit"),
        ({"unit": None}, {}, "needs the column"),
        ({"present": "~ (1 | visit)"}, {}, "visit differs between visits"),
        ({"family": "bernoulli", "present": None, "detected": None}, {}, "is for occupancy"),
        ({"exposure": "x"}, {}, "Move exposure out of the model, and put it beside response"),
        ({}, {"events": ["X > 0"]}, "no single visit"),
        ({}, {"where": "seen == 0"}, "0 at every visit"),
    ],
)
def test_what_it_cannot_do_is_refused(changes, keys, message):
    table = visits("occupancy").assign(visit=lambda rows: range(len(rows)))
    settings = {key: each for key, each in (model("occupancy") | changes).items() if each}
    with pytest.raises(InputError, match=message):
        verosim.compare(table, response="seen", models={"m": settings}, **keys)


def test_a_covariate_that_separates_occupied_sites_from_empty_ones_is_a_boundary():
    # The search goes to logits of some thousands, whose exponentials overflow.
    table = survey(np.random.default_rng([40, 240]), 40)
    found = verosim.fit(table, response="seen", unit="site", family="occupancy", present="~ x", detected="~ wind")
    assert (found.status, found.estimates()["estimate"][1]) == ("boundary", np.inf)


def test_a_visits_own_date_does_not_link_its_site_to_others():
    rng = np.random.default_rng(2)
    table = survey(rng, 200, slope=3)
    # Sites are first visited in the order of x, which the model lacks.
    table["date"] = (20 * table["x"] + np.resize([100, 130, 160], len(table))).round()
    keys = {"response": "seen", "models": {"m": {"family": "occupancy", "unit": "site"}}, "checks": False}
    dated, undated = (verosim.compare(each, **keys).findings for each in (table, table.drop(columns="date")))
    pd.testing.assert_frame_equal(dated, undated)
    with pytest.raises(InputError, match=r"add \(1 \| date\) to detected"):
        verosim.compare(table, clusters=["date"], **keys)


@pytest.mark.parametrize(("name", "inverse"), [("occupancy", special.expit), ("poisson", np.exp)])
def test_a_margin_counts_a_site_once_however_often_it_was_visited(name, inverse):
    table = survey(np.random.default_rng(2), 120, 8, name != "occupancy")
    table = table[(table["x"] > 0) | (table.groupby("site").cumcount() < 2)]
    table = table.assign(soil=np.where(pd.factorize(table["site"])[0] % 2, "sand", "clay"))
    lead = "present" if name == "occupancy" else "abundance"
    fit = verosim.fit(table, response="seen", **model(name) | {lead: "~ x + soil"})
    intercept, slope, sand = fit.estimates()["estimate"][:3]
    linear = intercept + slope * table.groupby("site")["x"].first()
    assert list(fit.margins()["estimate"]) == pytest.approx([inverse(linear).mean(), inverse(linear + sand).mean()])
