"""From data that contradict a model to its headline, checks and advice."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import verosim
from fit.pages import analyse, said
from inference.test_widening import fan, places, slopes, tanks
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.stats.outliers_influence import OLSInfluence
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.inference.hazards import changing_hazards

ENDS = ["lower", "upper"]


def compare(frame, formula="~ x", family="normal", **keys):
    lead = verosim.families.BUILT_IN[family].parameters[0].name
    return verosim.compare(frame, response="y", models={"m": {"family": family, lead: formula}}, **keys)


def headline(frame, formula="~ x", family="normal", **keys):
    return compare(frame, formula, family, checks=False, **keys).findings.iloc[0]


def warnings_of(frame, formula="~ x"):
    labels = dict.fromkeys(frame.select_dtypes(exclude="number"), "category")
    frame = frame.astype(dict.fromkeys(frame, float) | labels)
    page = said(analyse(f'response: y, models: {{m: {{family: normal, mean: "{formula}"}}}}', frame))
    return " ".join([*page.warnings, *page.notes])


@pytest.fixture(scope="module")
def apart():
    """Treatments that differ clearly by the rows, but not by the tanks."""
    frame = tanks()
    return frame.assign(y=frame.y - frame.groupby("x").y.transform("mean") + 1.6 * (frame.x == "b"))


def test_an_undeclared_column_that_changes_the_conclusion_is_named_with_both_answers(apart):
    open_, declared, denied, own = (
        headline(apart, **keys)
        for keys in ({}, {"clusters": ["tank"]}, {"not_clusters": ["tank"]}, {"intervals": "model"})
    )
    assert [each["clear"] for each in (open_, declared, denied, own)] == ["false", "false", "true", "true"]
    assert [each["depends_on"] for each in (open_, declared, denied, own)] == ["tank", "", "", ""]
    assert open_["estimate"] == pytest.approx(own["estimate"])
    assert list(open_[["model_lower", "model_upper"]]) == pytest.approx(list(own[ENDS]))
    means = apart.groupby(["x", "tank"]).y.mean()
    expected = stats.ttest_ind(means["b"], means["a"])
    assert list(declared[[*ENDS, "p_value"]]) == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert "not_clusters: [tank]" in compare(apart, checks=False).finding


def test_declared_clusters_count_without_evidence():
    frame = tanks(seed=3, spread=0)
    frame["tank"] += 4 * (frame.x == "b")
    means = frame.groupby(["x", "tank"]).y.mean()
    expected = stats.ttest_ind(means["b"], means["a"]).confidence_interval()
    found = headline(frame, clusters=["tank"])
    assert found["upper"] == pytest.approx(max(expected.high, found["model_upper"]), rel=0.03)


def test_one_declared_cluster_for_each_treatment_bounds_nothing(apart):
    found = headline(apart.assign(tank=apart.x, y=apart.y + 5), clusters=["tank"])
    assert list(found[[*ENDS, "p_value"]]) == [-np.inf, np.inf, 1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"clusters": ["tnak"]}, 'Did you mean "tank"'),
        ({"clusters": ["tank"], "not_clusters": ["tank"]}, "Keep one"),
        ({"coordinates": ["x", "tank"]}, "a coordinate is a number"),
    ],
)
def test_a_wrong_declaration_is_refused(apart, keys, message):
    with pytest.raises(InputError, match=message):
        headline(apart, **keys)


def test_a_level_of_zeros_is_widened_for_overdispersion():
    frame = pd.DataFrame({"x": np.repeat(["a", "b"], 12), "y": [0, 0, 1, 0, 9, 0, 2, 14, 0, 0, 3, 1] + [0] * 12})
    found, result = headline(frame, family="poisson"), compare(frame, family="poisson", checks=False)
    assert (found["estimate"], found["method"]) == (0, "robust")
    assert found["upper"] > 3 * found["model_upper"]
    assert (found["p_value"] < 0.05) == (found["upper"] < 1)
    assert result.terms.loc[0, "model_p_value"] < result.terms.loc[0, "p_value"] < 0.1


@pytest.mark.parametrize(
    ("frame", "formula", "advice"),
    [
        (fan(), "~ x", 'sd: "~ x"'),
        (tanks(), "~ x", "~ x + (1 | tank:x)"),
        (slopes(), "~ x + (1 | who)", "~ x + (1 + x | who)"),
        (places()[:60], "~ x", "~ x + field(lon=lon, lat=lat)"),
    ],
)
def test_the_advice_is_the_model_that_made_the_data(frame, formula, advice):
    assert advice in warnings_of(frame, formula)


def test_a_row_that_makes_the_conclusion_is_named():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.repeat(["a", "b"], 15), "y": rng.normal(np.repeat([0, 2], 15))})
    frame.loc[6, "y"] = 40
    found = compare(frame).checks.set_index("check").loc["influence"]
    assert (found["verdict"], found["column"]) == ("fail", "6")
    distances = OLSInfluence(sm.OLS(frame.y, sm.add_constant(1.0 * (frame.x == "b"))).fit()).cooks_distance[0]
    assert found["statistic"] == pytest.approx(distances.max())
    frame.loc[6, "y"] = -4
    assert compare(frame).checks.set_index("check").loc["influence", "verdict"] == "pass"


def test_the_test_of_hazards_is_coxs_score_test_of_an_effect_that_changes():
    rng, x = np.random.default_rng(0), np.tile([0.0, 1], 30)
    time, entry, is_event = 0.1 + rng.weibull(1 + 2 * x), rng.uniform(0, 0.1, 60), rng.random(60) < 0.8
    effect = PHReg(time, x[:, None], is_event, entry).fit().params[0]
    sample = Sample(time, np.where(is_event, time, np.inf), above=entry, covariates=pd.DataFrame({"x": x}))
    # statsmodels' partial likelihood, with each row split at every event and the event's rank as a covariate.
    ends = np.sort(time[is_event])
    row, at = np.nonzero((entry[:, None] < ends) & (time[:, None] >= ends))
    split = PHReg(ends[at], np.column_stack([x[row], x[row] * at]), is_event[row] & (time[row] == ends[at]), strata=at)
    score, hessian = split.score(np.array([effect, 0])), split.hessian(np.array([effect, 0]))
    expected = stats.chi2.sf(-score @ np.linalg.solve(hessian, score), 1)
    assert changing_hazards(sample, effect * x, ["x"])["x"][1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("shape", "verdict"), [(1, "pass"), (3, "fail")])
def test_hazards_are_checked(shape, verdict):
    x = np.tile([0.0, 1], 60)
    frame = {"x": x, "y": np.random.default_rng(1).weibull(1 + (shape - 1) * x)}
    checks = verosim.fit(frame, response="y", family="weibull", scale="~ x").checks(0)
    assert checks.set_index("check").loc["hazards", "verdict"] == verdict


def test_a_posterior_keeps_its_limits_and_claims_nothing(apart):
    models = {"m": {"family": "normal", "mean": "~ x"}}
    found = verosim.posterior(apart, response="y", models=models)
    assert found.findings.loc[0, "lower"] > 0
    assert found.findings.loc[0, "clear"] == "false"
    assert "ignores clusters by tank" in found.finding
    assert found.checks.set_index("check").loc["clusters", "verdict"] == "fail"


def test_sequences_that_differ_widen_a_state_models_intervals():
    rng, animal = np.random.default_rng(1), np.repeat(np.arange(10), 40)
    state = np.cumsum(rng.random(400) < 0.15) % 2
    frame = pd.DataFrame({"animal": animal, "y": rng.normal(10 * state + rng.normal(size=10)[animal])})
    fit = verosim.states(frame, responses={"y": {"family": "normal"}}, within="animal", states=2)
    width = np.ptp(fit.intervals(small_sample=True).loc[0, ENDS].to_numpy(float))
    between_animals = 2 * stats.t.ppf(0.975, 9) * frame[state == 0].groupby("animal").y.mean().sem()
    assert width == pytest.approx(between_animals, rel=0.3)


@pytest.mark.parametrize("value", [1 / 7, 2.0, 13 / 7, 1e5 / 3])
def test_a_level_of_equal_values_fails_the_check_of_spread_whatever_the_rounding(value):
    x = np.repeat(list("abc"), 40)
    frame = pd.DataFrame({"x": x, "y": np.where(x == "a", value, np.random.default_rng(2).normal(5, 2, 120))})
    assert "The spread changes with x: for some of its values there is none" in warnings_of(frame)
