"""Cox regression, against statsmodels' PHReg and estimators written out here."""

import numpy as np
import pandas as pd
import pytest
import verosim
from crossings.running import run
from likelihoods.surveys import trial
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from verosim.errors import InputError

TIMES = {"response": "time", "censored": "status == 0"}


def cox(table, hazard="~ arm + x", **keys):
    return verosim.fit(table, family="cox", hazard=hazard, **TIMES, **keys)


def compared(table, hazard="~ arm + x", **keys):
    return verosim.compare(table, models={"m": {"family": "cox", "hazard": hazard}}, **TIMES, **keys)


@pytest.fixture
def table():
    return trial(np.random.default_rng(1))


@pytest.mark.parametrize("is_late", [False, True])
def test_ties_strata_and_late_entry_give_phregs_fit(table, is_late):
    table["time"] = np.ceil(table["time"])
    table["entry"] = np.floor(table["time"] * np.random.default_rng(2).uniform(0, 0.7 * is_late, len(table))) - 0.5
    found = cox(table, "~ arm + x + strata(centre)", truncated={"above": "entry"})
    design = np.column_stack([table["arm"] == "b", table["x"]])
    entries = np.maximum(table["entry"], 0)
    wanted = PHReg(table["time"], design, table["status"], entries, table["centre"], ties="efron").fit()
    assert found.loglik == pytest.approx(wanted.llf)
    np.testing.assert_allclose(found.estimates()[["estimate", "se"]].T, [wanted.params, wanted.bse], 1e-5)


def test_weights_equal_repeated_rows(table):
    table["n"] = np.random.default_rng(2).integers(1, 4, len(table))
    both = (
        cox(table, weights="n", intervals="model"),
        cox(table.loc[table.index.repeat(table["n"])], intervals="model"),
    )
    pd.testing.assert_frame_equal(*(each.intervals(small_sample=True) for each in both), rtol=1e-5)
    pd.testing.assert_frame_equal(*(each.margins() for each in both), rtol=1e-5)


def test_splitting_a_row_in_two_changes_nothing_once_its_person_is_the_cluster(table):
    table = table.assign(person=table.index // 4, start=0.0)
    half = table["time"] / 2
    split = pd.concat([table.assign(time=half, status=0), table.assign(start=half)])
    whole, parts = (cox(each, truncated={"above": "start"}, clusters=["person"]) for each in (table, split))
    assert parts.loglik == pytest.approx(whole.loglik)
    np.testing.assert_allclose(*(each.effects()[["estimate", "lower", "upper"]] for each in (whole, parts)), 0.01)


def test_copies_of_a_person_are_no_further_evidence(table):
    table = table.drop(columns="centre")
    copies = pd.concat([table] * 4).reset_index(names="person")
    once, declared = cox(table).effects(), cox(copies, clusters=["person"]).effects()
    np.testing.assert_allclose(*(np.log(each["upper"] / each["lower"]) for each in (once, declared)), 0.1)


def test_without_covariates_survival_and_its_error_are_nelson_and_aalens(table):
    found = cox(table, "~ 1").predict(events=["X > 8"], restricted_means=[8]).set_index("quantity")
    times = np.sort(table.query("status == 1 and time <= 8")["time"])
    at_risk = np.array([(table["time"] >= each).sum() for each in times])
    survival = np.exp(-np.cumsum(1 / at_risk))
    assert found.loc["X > 8", "estimate"] == pytest.approx(survival[-1])
    assert found.loc["rmean8", "estimate"] == pytest.approx(np.diff([0, *times, 8]) @ [1, *survival])
    error = survival[-1] * np.sqrt(np.sum(1 / at_risk**2))
    assert found.loc["X > 8", "upper"] - found.loc["X > 8", "lower"] == pytest.approx(2 * 1.96 * error, rel=0.02)


def test_predictions_hold_the_truth_and_stop_with_the_follow_up():
    found = cox(trial(np.random.default_rng(3), 1000)).predict(
        [{"arm": "a", "x": 0}], [0.5], ["X > 10", "X > 99"], 0.99
    )
    found = found.set_index("quantity")
    for name, truth in {"q0.5": 10 * np.log(2), "X > 10": np.exp(-1)}.items():
        assert 0.75 * truth < found.loc[name, "lower"] < truth < found.loc[name, "upper"] < 1.3 * truth
    assert np.isnan(found.loc["X > 99", "estimate"])


def test_the_headline_is_a_hazard_ratio_with_the_log_rank_test_beside_it(table):
    found = compared(table, "~ arm", checks=False)
    assert found.findings[["subject", "measure", "clear"]].iloc[0].tolist() == ["arm", "hazard_ratio", "true"]
    test = found.terms.set_index("test").loc["log_rank", ["statistic", "p_value"]]
    assert test.tolist() == pytest.approx(survdiff(table["time"], table["status"], table["arm"]))


def test_crossing_hazards_lead_with_the_restricted_means_of_each_arms_own_curve():
    rng, arm = np.random.default_rng(4), np.resize(["a", "b"], 300)
    times = 10 * rng.weibull(np.where(arm == "a", 0.6, 3))
    table = pd.DataFrame({"arm": arm, "time": np.minimum(times, 12), "status": 1 * (times < 12)})
    found = compared(table, "~ arm")
    assert found.checks.set_index("check").loc["hazards", "verdict"] == "fail"
    headline, means = found.findings.iloc[0], table.groupby("arm")["time"].mean()
    assert headline["measure"] == "difference"
    np.testing.assert_allclose([headline["at_baseline"], headline["at_level"]], means, 0.01)
    np.testing.assert_allclose(found.margins["estimate"], means, 0.01)
    _, early, late = found.effects["estimate"]
    assert early < 1 < late


def test_a_level_without_events_is_a_boundary(table):
    found = cox(table.assign(status=table["status"] * (table["arm"] == "a")))
    assert found.status == "boundary"
    assert "(arm = b)" in found.message
    ratio = found.effects().iloc[0]
    assert ratio["estimate"] == ratio["lower"] == 0 < ratio["upper"] < 0.1


def test_partial_likelihoods_are_ranked_and_tested_only_among_their_like(table):
    formulas = {"small": "~ arm", "large": "~ arm + x", "strata": "~ arm + x + strata(centre)"}
    models = {name: {"family": "cox", "hazard": text} for name, text in formulas.items()}
    found = verosim.compare(table, models=models | {"weibull": {"family": "weibull"}}, checks=False, **TIMES)
    assert found.models.set_index("model")["rank"].to_dict() == {"small": 2, "large": 1, "strata": 1, "weibull": 1}
    assert found.tests[["model", "against"]].to_numpy().tolist() == [["large", "small"]]


def test_the_bootstrap_has_the_spread_of_the_estimates(table):
    found = cox(table)
    np.testing.assert_allclose(found.bootstrap(150)[found.names].std(), found.estimates()["se"], 0.2)


@pytest.mark.parametrize(
    ("hazard", "keys", "message"),
    [
        ("~ arm * strata(centre)", {}, "a term of its own"),
        ("~ arm", {"rounded_to": 1}, "Remove rounded_to"),
        ("~ arm", {"truncated": {"below": 99}}, "only right censoring"),
        ("~ arm", {"where": "status == 0"}, "No event"),
    ],
)
def test_what_it_cannot_do_is_refused(table, hazard, keys, message):
    with pytest.raises(InputError, match=message):
        compared(table, hazard, **keys)


def test_only_cox_has_strata_and_it_has_no_posterior(table):
    with pytest.raises(InputError, match="weibull has no strata"):
        verosim.fit(table, family="weibull", scale="~ strata(arm)", **TIMES)
    with pytest.raises(InputError, match="serves only kind: fit"):
        verosim.posterior(table, models={"m": {"family": "cox"}}, **TIMES)


def test_a_group_that_the_finding_leaves_out_keeps_its_place_in_the_tables(table, tmp_path):
    table.loc[table["centre"] == "r", "arm"] = "a"
    models = {"m": {"family": "cox", "hazard": "~ arm + x"}}
    page = run(
        tmp_path, "fit", table, TIMES | {"by": "centre", "focus": "arm", "checks": False, "models": models}
    ).pages["en"]
    assert any("leaves out 1 group" in each for each in page.notes)
    for name in ("terms", "estimates"):
        assert {row[0] for row in page.pieces[name].rows} >= {"p", "q", "r"}
