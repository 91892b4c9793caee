"""What reviewers ask for beside the estimates, against statsmodels and formulas written out here."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import verosim
from fit.pages import analyse, said
from scipy import optimize, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.multicomp import pairwise_tukeyhsd
from verosim.errors import InputError
from verosim.kinds.fit.page import page
from verosim.kinds.modelled.page.methods import cited
from verosim.site.glossary import FlaggingWords
from verosim.wording.words import CATALOGUES

PLAIN = {"intervals": "model", "checks": False}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"g": np.repeat(list("pqrstu"), 10), "x": rng.normal(size=60), "half": ["a", "b"] * 30})
    frame["z"] = frame["x"] + np.repeat(np.arange(6), 10) / 3 + rng.normal(0, 0.5, 60)
    frame["y"] = np.repeat([0, 2.4, 0.9, 1.7, 3.6, 0.1], 10) + rng.normal(size=60)
    frame["count"] = rng.poisson(np.exp(0.5 * frame["x"] + np.repeat(rng.normal(1, 0.6, 6), 10)))
    return frame


def test_levels_share_a_letter_just_where_tukey_finds_no_difference(data):
    margins = verosim.fit(data, response="y", family="normal", mean="~ g", intervals="model").margins()
    letters, tukey = margins.set_index("level")["letters"].map(set), pairwise_tukeyhsd(data["y"], data["g"])
    pairs = zip(*(tukey.groupsunique[each] for each in np.triu_indices(6, 1)), strict=True)
    assert [not letters[one] & letters[other] for one, other in pairs] == tukey.reject.tolist()
    assert 0 < tukey.reject.sum() < 15
    assert margins.loc[margins["estimate"].idxmax(), "letters"].startswith("a")


def test_each_groups_rows_and_r2_are_those_of_its_own_regression(data):
    uneven = data.iloc[5:].assign(part=lambda frame: frame.index % 25 // 9)
    found = verosim.compare(uneven, response="y", by="part", models={"m": {"family": "normal", "mean": "~ x"}}, **PLAIN)
    for group, own in uneven.groupby("part"):
        wanted, rows = smf.ols("y ~ x", own).fit(), found.rows[found.rows["group"] == str(group)]
        assert rows["line"].tolist() == own.index.tolist()
        columns = [wanted.fittedvalues, wanted.resid, wanted.get_influence().cooks_distance[0]]
        np.testing.assert_allclose(rows[["fitted", "residual", "influence"]].T, columns, atol=1e-7)
        assert found.models["r2"][group] == pytest.approx(wanted.rsquared)


def test_a_counts_influence_is_pregibons(data):
    rows = verosim.fit(data, response="count", family="poisson", mean="~ x + half").rows()
    wanted = smf.glm("count ~ x + half", data, family=sm.families.Poisson()).fit()
    np.testing.assert_allclose(rows["influence"], wanted.get_influence().cooks_distance[0], rtol=1e-5)
    np.testing.assert_allclose(rows["fitted"], wanted.mu, rtol=1e-6)


def test_a_censored_row_has_no_residual_and_its_model_no_r2(data):
    fit = verosim.fit(data, response="y", censored="x > 1", family="normal", mean="~ z")
    assert fit.rows()["residual"].isna().tolist() == (data["x"] > 1).tolist()
    assert fit.explained() == {}


def test_vif_is_fox_and_monettes_and_ignores_interactions(data):
    design = np.column_stack([pd.get_dummies(data["g"]).iloc[:, 1:], data[["x", "z"]]]).astype(float)
    correlation = np.corrcoef(design.T)
    wanted = [
        np.linalg.det(correlation[np.ix_(own, own)])
        * np.linalg.det(np.delete(np.delete(correlation, own, 0), own, 1))
        / np.linalg.det(correlation)
        for own in (list(range(5)), [5], [6])
    ]
    for formula in ("~ g + x + z", "~ g + x * z"):
        terms = verosim.fit(data, response="y", family="normal", mean=formula).terms().set_index("term")["vif"]
        assert terms[["g", "x", "z"]].tolist() == pytest.approx(wanted)
    assert np.isnan(terms["x:z"])


@pytest.mark.parametrize(("formula", "is_noted"), [("x + twin", True), ("x + z", False), ("far + I(far^2)", False)])
def test_only_different_covariates_that_move_together_earn_a_note(data, formula, is_noted):
    frame = data.assign(twin=data["x"] + data["z"] / 20, far=data["x"] + 50)
    shown = said(analyse(f"response: y, checks: false, models: {{m: {{family: normal, mean: ~ {formula}}}}}", frame))
    assert any("variance inflation" in each for each in shown.notes) == is_noted


def test_mixed_r2_is_nakagawas_from_the_reported_variances(data):
    fit = verosim.fit(data, response="y", family="normal", mean="~ x + (1 | g)")
    _, slope, within, between = fit.intervals(small_sample=True)["reml"] ** 2
    fixed = slope * data["x"].var()
    total = fixed + between + within
    wanted = {"r2": fixed / total, "r2_conditional": 1 - within / total, "icc": between / (between + within)}
    assert fit.explained() == pytest.approx(wanted)

    fit = verosim.fit(data, response="count", family="poisson", mean="~ x + (1 | g)")
    intercept, slope, sd = fit.estimates()["estimate"]
    within = np.log1p(np.exp(-intercept - slope * data["x"].mean() - sd**2 / 2))
    assert fit.explained()["icc"] == pytest.approx(sd**2 / (sd**2 + within))


def test_effects_at_gives_the_slope_at_each_value(data):
    found = verosim.fit(data, response="y", family="normal", mean="~ x * z", intervals="model").effects({"z": [-1, 2]})
    wanted = smf.ols("y ~ x * z", data).fit().t_test([[0, 1, 0, -1], [0, 1, 0, 2]])
    slopes = found[found["covariate"] == "x"]
    assert slopes["within"].tolist() == ["z = -1", "z = 2"]
    np.testing.assert_allclose(slopes[["lower", "upper"]], wanted.conf_int())
    with pytest.raises(InputError, match=r"effects_at\.z: no effect depends on it"):
        verosim.fit(data, response="y", family="normal", mean="~ x + z").effects({"z": [0]})


def test_a_date_is_taken_and_shown_as_a_date(data):
    frame = data.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(data.index * 3, "D"), days=data.index * 3)
    models = "checks: false, response: y, models: {m: {family: normal, mean: ~ half * DAY}}"
    dated, counted = (
        analyse(f"{models}, effects_at: {{DAY: [{at}]}}, predict: [{{DAY: {at}, half: a}}]".replace("DAY", name), frame)
        for name, at in (("day", '"2024-02-01"'), ("days", 31))
    )
    for name, rows in (("predictions", slice(None)), ("effects", [0])):
        ours, theirs = (each.result.tables[name].iloc[rows][["estimate", "lower"]] for each in (dated, counted))
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    assert dated.result.tables["effects"]["within"][0] == "day = 2024-02-01"
    assert any("at day = 2024-02-01" in row[0] for row in said(dated).pieces["results"].rows)
    with pytest.raises(InputError, match=r'day holds dates, and "2024" is not a date'):
        verosim.fit(frame, response="y", family="normal", mean="~ day").predict([{"day": 2024}])


def test_the_ordinal_probit_agrees_with_statsmodels(data):
    frame = data.assign(rating=np.digitize(data["y"] + data["x"], [0, 1.5, 3]) + 1)
    fit = verosim.fit(frame, response="rating", family="ordinalprobit", location="~ x")
    wanted = OrderedModel(frame["rating"], frame[["x"]], distr="probit").fit(method="newton", disp=False)
    assert fit.loglik == pytest.approx(wanted.llf, abs=1e-6)
    assert fit.estimates().loc[0, ["estimate", "se"]].tolist() == pytest.approx(
        [wanted.params["x"], wanted.bse["x"]], rel=1e-4
    )


def studies(between):
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"study": range(14), "se": rng.uniform(0.1, 0.5, 14), "dose": rng.normal(size=14)})
    return frame.assign(y=0.4 + 0.2 * frame["dose"] + rng.normal(0, between, 14) + rng.normal(0, 0.7 * frame["se"]))


@pytest.mark.parametrize(("between", "terms"), [(0.5, "1"), (0.5, "dose"), (0, "dose")])
def test_a_meta_analysis_has_reml_and_knapp_and_hartungs_interval(between, terms):
    frame = studies(between)

    def weighted(tau2):
        return smf.wls(f"y ~ {terms}", frame, weights=1 / (frame["se"] ** 2 + tau2)).fit()

    def restricted_deviance(tau2):
        fit = weighted(tau2)
        return fit.ssr - np.log(fit.model.weights).sum() - np.linalg.slogdet(fit.normalized_cov_params)[1]

    tau2 = optimize.minimize_scalar(restricted_deviance, bounds=(0, 2), options={"xatol": 1e-10}).x
    assert (tau2 < 1e-6) == (between == 0)
    wanted, model = weighted(tau2), {"family": "normal", "mean": f"~ {terms} + (1 | study)", "sd": "I(se)"}
    found = verosim.compare(frame, response="y", models={"m": model}, **PLAIN)
    # Weighted least squares estimates a common scale, which is Knapp and Hartung's adjustment.
    np.testing.assert_allclose(found.estimates[["lower", "upper"]][:-1], wanted.conf_int(), atol=1e-4)
    assert found.findings["p_value"][0] == pytest.approx(wanted.pvalues.iloc[-1], rel=1e-2)
    assert "se" not in set(found.effects["covariate"])

    fixed = weighted(0)
    design, weights = fixed.model.exog, fixed.model.weights
    trace = weights.sum() - np.trace(fixed.normalized_cov_params @ (design.T * weights**2) @ design)
    assert found.models["i2"][0] == pytest.approx(tau2 / (tau2 + fixed.df_resid / trace), abs=1e-4)
    if terms == "1":
        half = stats.t.ppf(0.975, 13) * np.sqrt(tau2 + wanted.bse.iloc[0] ** 2)
        new = found.means.set_index("quantity").loc["new_study"]
        assert [new["lower"], new["upper"]] == pytest.approx(wanted.params.iloc[0] + np.array([-half, half]), abs=1e-4)


def test_a_meta_analysis_says_how_its_studies_differ_and_cites_its_methods():
    keys = "response: y, intervals: model, models: {m: {family: normal, mean: ~ (1 | study), sd: I(se)}}"
    report = analyse(keys, studies(0.5))
    shown = said(report)
    assert shown.finding.endswith(f"), pooled over {len(studies(0.5))} estimates.")
    assert re.search(r"make up \d+% of their variation .* prediction interval", shown.details[0])
    assert shown.pieces["results"].rows[-1][0] == "A new study (prediction interval)"
    assert [each.partition(",")[0] for each in shown.references] == ["Higgins", "Higgins", "Knapp", "Patterson"]
    assert page(replace(report, words=FlaggingWords("es"))).references == shown.references


def test_a_known_sd_of_0_is_refused():
    frame = studies(0.5).assign(se=lambda frame: frame["se"].where(frame.index != 3, 0))
    with pytest.raises(InputError, match=r"sd: I\(se\) is 0 or less in 1 of 14 rows"):
        verosim.fit(frame, response="y", family="normal", mean="~ (1 | study)", sd="I(se)")


def test_every_citation_in_the_catalogues_has_its_work():
    texts = " ".join(file.read_text("utf-8") for name, file in CATALOGUES.items() if name != "glossary")
    citations = set(re.findall(r"\(([A-Z][^()\d]+ (?:19|20)\d\d)\)", texts))
    assert len(citations) > 15
    assert [each for each in citations if len(cited(each)) != 1] == []
    assert len(cited(FlaggingWords("en")("methods.picked"))) == 1


def test_several_responses_are_each_analysed_alone_and_adjusted_by_holm(data):
    frame, models = data.assign(y=data["y"].where(data.index != 4)), {"m": {"family": "normal", "mean": "~ x"}}
    names = ["y", "z", "count"]
    found = verosim.compare(frame, response=names, models=models, **PLAIN)
    p_values = [smf.ols(f"{name} ~ x", frame).fit().pvalues["x"] for name in names]
    assert found.summary["p_value"].tolist() == pytest.approx(p_values)
    assert found.summary["p_holm"].tolist() == pytest.approx(sm.stats.multipletests(p_values, method="holm")[1])
    assert found.models[["response", "n"]].to_numpy().tolist() == [["y", 59], ["z", 60], ["count", 60]]
    assert found.finding == "After Holm's adjustment, 2 of the 3 responses showed a clear effect of x: z and count."
    assert found.of_response["z"].finding.startswith("The mean of z rises with x")
    assert "p de Holm" in repr(found.describe("es"))
