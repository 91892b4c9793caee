import numpy as np
import pandas as pd
import pytest
import verosim
from scipy import integrate, special, stats
from teaching.analysing import analyse, near, problems, seen
from verosim.inference.conjugate.contrasts import order_probabilities
from verosim.inference.conjugate.distributions import Beta, Gamma

FLAT = {"flat": {"a": 1, "b": 1}}
SEEDLINGS = {"count": [1, 0, 2, 1, 0, 0, 1, 1, 2, 2]}


def updated(prior, successes, trials, **keys):
    return analyse("posterior", family="binomial", observed=seen(successes, trials), priors={"it": prior}, **keys)


@pytest.mark.parametrize(
    "prior", [{"mean": 0.75, "sd": 0.15}, {"mean": 0.75, "sd": 0.05}, {"between": [0.6, 0.9], "mass": 0.9}]
)
def test_free_throws(prior):
    tables = updated(prior, 8, 10, events=["p > 0.8"])
    row = tables["posteriors"].iloc[0]
    a, b = row.prior_a, row.prior_b
    before, after = stats.beta(a, b), stats.beta(a + 8, b + 2)
    if "mean" in prior:
        assert [before.mean(), before.std()] == near([prior["mean"], prior["sd"]])
    else:
        assert list(before.cdf(prior["between"])) == near([0.05, 0.95])
    assert [row.prior_mode, row["mode"]] == near([(a - 1) / (a + b - 2), (a + 7) / (a + b + 8)])
    assert list(row[["a", "b", "mean", "lower"]]) == near([a + 8, b + 2, after.mean(), after.ppf(0.025)])
    # The densest interval holds 95%, and is equally dense at both ends.
    assert [after.cdf(row.hdi_upper) - after.cdf(row.hdi_lower), after.pdf(row.hdi_lower)] == near(
        [0.95, after.pdf(row.hdi_upper)], 6
    )
    assert row.log_evidence == near(stats.betabinom.logpmf(8, 10, a, b))
    assert tables["probabilities"].probability[0] == near(after.sf(0.8))
    assert list(tables["predictive"].probability) == near(list(stats.betabinom.pmf(range(11), 10, row.a, row.b)))


def test_seedlings():
    keys = {
        "family": "poisson",
        "response": "count",
        "priors": {"weak": {"mean": 2, "sd": 1}},
        "events": ["mean > 1.5"],
    }
    tables = analyse("posterior", SEEDLINGS, **keys)
    assert list(tables["posteriors"].loc[0, ["a", "b"]]) == near([14, 12])
    assert tables["probabilities"].probability[0] == near(stats.gamma.sf(1.5, 14, scale=1 / 12))
    predictive = tables["predictive"]
    assert list(predictive.probability) == near(list(stats.nbinom.pmf(predictive.value, 14, 12 / 13)))
    assert predictive.probability.sum() == near(1, 4)


def test_quintral_at_tacul(field_data):
    rows = pd.read_table(field_data / "quintral.txt")
    keys = {"response": "Removidos", "trials": "Frutos", "where": 'sitio == "Tacul"', "by": ["bosque"]}
    found = verosim.posterior(rows, family="binomial", priors=FLAT, **keys)
    totals = rows.query(keys["where"]).groupby("bosque")[["Removidos", "Frutos"]].sum()
    continuous, fragment = (stats.beta(removed + 1, fruits - removed + 1) for removed, fruits in totals.to_numpy())
    assert list(found.posteriors["mean"]) == near([continuous.mean(), fragment.mean()])
    reversed_order = integrate.quad(lambda p: continuous.pdf(p) * fragment.sf(p), 0.4, 0.8, epsabs=1e-12)[0]
    assert found.contrasts.set_index("group").probability["c"] == near(1 - reversed_order, 8)


def test_evidence_with_exposure_and_weights_is_the_integral_of_prior_times_likelihood():
    rows = {"y": [3, 0, 7], "area": [1.5, 0.5, 4], "times": [2, 1, 3]}
    keys = {"response": "y", "exposure": "area", "weights": "times", "priors": {"it": {"a": 2, "b": 0.5}}}

    def joint(mean):
        chances = stats.poisson.pmf(rows["y"], mean * np.array(rows["area"])) ** np.array(rows["times"])
        return chances.prod() * stats.gamma.pdf(mean, 2, scale=2)

    row = analyse("posterior", rows, family="poisson", **keys)["posteriors"].iloc[0]
    assert [row.a, row.b, row.log_evidence] == near([29, 16, np.log(integrate.quad(joint, 0, 10, epsabs=0)[0])])


@pytest.mark.parametrize(
    ("family", "between", "mass"),
    [
        ("binomial", [1e-6, 2e-6], 0.95),
        ("binomial", [0.01, 0.99], 0.5),
        ("poisson", [1, 3], 0.9),
        ("poisson", [1e-3, 1e3], 0.5),
    ],
)
def test_a_prior_given_by_a_range_has_equal_tails(family, between, mass):
    keys = {"trials": "n"} if family == "binomial" else {}
    priors = {"it": {"between": between, "mass": mass}}
    row = analyse("posterior", {"y": [1], "n": [2]}, response="y", family=family, priors=priors, **keys)[
        "posteriors"
    ].iloc[0]
    prior = stats.beta(row.prior_a, row.prior_b) if keys else stats.gamma(row.prior_a, scale=1 / row.prior_b)
    assert prior.interval(mass) == near(tuple(between))


def test_a_mode_on_a_boundary_pins_the_densest_interval_there():
    none, every = (updated({"a": 0.5, "b": 0.5}, x, 12)["posteriors"].iloc[0] for x in (0, 12))
    assert [none["mode"], none.hdi_lower, none.hdi_upper] == near([0, 0, stats.beta.ppf(0.95, 0.5, 12.5)])
    assert [every["mode"], every.hdi_lower, every.hdi_upper] == near([1, 1 - none.hdi_upper, 1])
    assert np.isnan(none.prior_mode)


def test_a_u_shape_has_no_single_mode_or_densest_interval():
    shapes = Beta(np.array([0.5, 1]), np.array([0.3, 1]))
    assert np.isnan(shapes.mode()).all()
    assert np.ravel(shapes.densest_interval(0.9)).tolist() == near([np.nan, 0.05, np.nan, 0.95])


@pytest.mark.parametrize(("form", "frozen"), [(Beta, stats.beta), (Gamma, lambda a, b: stats.gamma(a, scale=1 / b))])
def test_densest_intervals_hold_the_level_between_equal_densities(form, frozen):
    a, b = 1.3 + np.exp(np.random.default_rng(1).uniform(-3, 10, (2, 200)))
    lower, upper = form(a, b).densest_interval(0.9)
    assert frozen(a, b).cdf(upper) - frozen(a, b).cdf(lower) == near(0.9)
    assert frozen(a, b).pdf(lower) == near(frozen(a, b).pdf(upper), 4)


def test_a_thousand_million_trials():
    tables = updated(FLAT["flat"], 3 * 10**8, 10**9, events=["p > 0.3001"])
    row = tables["posteriors"].iloc[0]
    assert [row.hdi_lower, row.hdi_upper] == near([row.lower, row.upper])
    assert row.log_evidence == near(-np.log(10**9 + 1), 5)
    assert tables["probabilities"].probability[0] == near(stats.beta.sf(0.3001, row.a, row.b))
    assert len(tables["predictive"]) <= 101


def test_gamma_contrasts_equal_their_closed_form():
    a, b, c, d = np.exp(np.random.default_rng(1).uniform(-7, 20, (4, 500)))
    less, greater = order_probabilities(Gamma(a, b), Gamma(c, d))
    exact = np.where(d < b, special.betainc(c, a, d / (b + d)), special.betaincc(a, c, b / (b + d)))
    assert greater == pytest.approx(exact, rel=1e-8, abs=1e-250)
    assert less + greater == near(1)


def test_beta_contrasts_equal_a_hypergeometric_tail():
    a, b, c, d = np.round(np.exp(np.random.default_rng(1).uniform(0, 9, (4, 500))))
    exact = stats.hypergeom.sf(a - 1, a + b + c + d - 2, a + b - 1, a + c - 1)
    assert order_probabilities(Beta(a, b), Beta(c, d))[0] == pytest.approx(exact, rel=1e-8, abs=1e-250)


@pytest.mark.parametrize(("groups", "pairs"), [(1, 0), (3, 6), (60, 2 * 59)])
def test_many_groups_are_compared_with_the_first_only(groups, pairs):
    rows = {"y": range(groups), "site": range(groups)}
    contrasts = analyse("posterior", rows, response="y", by=["site"], family="poisson", priors=FLAT)["contrasts"]
    assert len(contrasts) == pairs
    assert ((contrasts.group.astype(int) > contrasts.against.astype(int)) == (contrasts.probability > 0.5)).all()


def test_overdispersed_rows_fail_the_check():
    rows = {"y": [1, 19, 2, 18, 0, 20, 9, 11, 7, 12, 10, 13], "n": 20, "site": ["wild"] * 6 + ["calm"] * 6}
    checks = analyse("posterior", rows, response="y", trials="n", by=["site"], family="binomial", priors=FLAT)["checks"]
    assert dict(zip(checks.group, checks.verdict, strict=True)) == {"wild": "fail", "calm": "pass"}
    assert checks.set_index("group").statistic["wild"] == near(490 / 5 / 5)


def test_every_impossible_setting_is_named_with_its_range():
    priors = {
        "wide": {"mean": 0.75, "sd": 0.5},
        "high": {"mean": 75, "sd": 5},
        "back": {"between": [0.9, 0.6], "mass": 0.9},
    }
    found = problems("posterior", family="binomial", observed=seen(8, 10), priors=priors, events=["p > 80"])
    assert list(found) == ["priors.wide.sd", "priors.high.mean", "priors.back.between", "events.0"]
    assert "below 0.433" in found["priors.wide.sd"] and "from 0 to 1" in found["events.0"]


@pytest.mark.parametrize(
    ("columns", "keys", "key"),
    [
        ({"y": [1.5, 2]}, {}, "response"),
        ({"y": [-1, 2]}, {}, "response"),
        ({"y": [1, 2]}, {"censored": "y == 2"}, "response"),
        ({"y": [1, 2]}, {"truncated": {"above": 0}}, "truncated"),
        ({"y": [1, 2], "n": 3}, {"trials": "n"}, "trials"),
        ({"y": [1, 2]}, {"events": ["mean = 1"]}, "events.0"),
    ],
)
def test_what_a_conjugate_update_cannot_use_is_refused(columns, keys, key):
    assert list(problems("posterior", columns, response="y", family="poisson", priors=FLAT, **keys)) == [key]
