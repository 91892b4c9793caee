"""Fits on the supports that are not an interval with a density: point masses, circles and ordered categories."""

import numpy as np
import pandas as pd
import pytest
import verosim
from families.textbook import fitted, setting
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families import BUILT_IN
from verosim.inference.comparison import Contender, likelihood_ratio
from verosim.inference.estimation import estimate
from verosim.models.build import model_of
from verosim.models.rows import Rows
from verosim.models.spans import measures
from verosim.study.model_settings import ModelSettings

PAIN = ["none", "mild", "moderate", "severe"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(1)
    x = rng.normal(size=120)
    rank = np.searchsorted([-1, 0.3, 1.5], x + rng.logistic(size=120))
    return pd.DataFrame({"x": x, "rank": rank, "pain": np.array(PAIN)[rank]})


def test_ordered_labels_agree_with_statsmodels(survey):
    fit = verosim.fit(survey, response="pain", factors={"pain": PAIN}, family="ordinal", location="~ x")
    other = OrderedModel(survey["rank"], survey[["x"]], distr="logit")
    wanted = other.fit(method="newton", disp=False)
    cuts = other.transform_threshold_params(wanted.params)[1:-1]
    assert fit.estimates()["parameter"].tolist() == ["location", "cut1", "cut2", "cut3"]
    np.testing.assert_allclose(fit.estimates()["estimate"], [wanted.params["x"], *cuts], atol=1e-5)
    assert (fit.loglik, fit.k) == (pytest.approx(wanted.llf), 4)


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"family": "ordinal"}, "list them all in order under factors"),
        ({"family": "ordinal", "factors": {"pain": ["none", "..."]}}, "list them all in order under factors"),
        ({"family": "poisson", "factors": {"pain": PAIN}}, "Use ordinal"),
        ({"family": "ordinal", "response": "x"}, "up to 30 whole numbers"),
    ],
)
def test_an_order_is_never_made_up_or_taken_for_a_size(survey, keys, advice):
    with pytest.raises(InputError, match=advice):
        verosim.fit(survey, **{"response": "pain"} | keys)


def test_an_ordinal_location_may_be_a_random_effect_alone(survey):
    table = survey.assign(judge=survey["x"].rank() // 13)
    fit = verosim.fit(table, response="rank", family="ordinal", location="~ (1 | judge)")
    found = fit.intervals(small_sample=True)
    assert (fit.k, bool((found["lower"] < found["upper"]).all())) == (4, True)


def test_only_the_order_of_ordinal_numbers_matters(survey):
    plain, spaced = (fitted("ordinal", np.array(each)[survey["rank"]]) for each in ([1, 2, 3, 4], [-20, -1, 0, 50]))
    assert spaced.loglik == pytest.approx(plain.loglik)
    assert spaced.predict(quantiles=[0.05, 0.95])["estimate"].tolist()[1:] == [-20, 50]


def test_each_group_has_the_cut_points_of_its_own_levels(survey):
    table = survey.assign(
        site=np.arange(120) % 30, rank=np.where(np.arange(120) < 60, np.arange(120) // 30, survey["rank"])
    )
    fits = verosim.fit(table, response="rank", family="ordinal", by="site")
    assert {each.status for each in fits.values()} == {"ok"}
    assert [each.k for each in fits.values()] == (table.groupby("site")["rank"].nunique() - 1).tolist()


@pytest.mark.parametrize("name", ["vonmises", "wrappedcauchy"])
@pytest.mark.parametrize("rounded_to", [None, np.pi / 18])
def test_turning_the_circle_turns_only_the_direction(name, rounded_to):
    y = setting(name, 1, 80)[3][0]
    y = np.round(y / rounded_to) * rounded_to if rounded_to else y
    plain, turned = (
        verosim.fit(pd.DataFrame({"y": each}), response="y", family=name, rounded_to=rounded_to)
        for each in (y, (y + np.pi) % (2 * np.pi))
    )
    assert turned.loglik == pytest.approx(plain.loglik)
    first, second = (each.intervals()[["estimate", "lower", "upper"]].to_numpy() for each in (plain, turned))
    assert abs(second[0, 0]) <= np.pi
    np.testing.assert_allclose(np.abs(second - first), [[np.pi] * 3, [0] * 3], atol=1e-4)


@pytest.mark.parametrize("name", ["vonmises", "wrappedcauchy"])
def test_groups_that_head_opposite_ways_each_get_their_direction(name):
    side = np.arange(60) % 2
    y = np.random.default_rng(2).vonmises(np.pi * side + 1, 6)
    apart = verosim.fit(pd.DataFrame({"y": y, "x": side}), response="y", family=name, direction="~ x")
    intercept, turn, _ = apart.estimates()["estimate"]
    np.testing.assert_allclose([np.cos(intercept - 1), np.cos(turn)], [1, -1], atol=0.05)


def test_a_rounded_or_censored_zero_includes_the_point_mass():
    table = pd.DataFrame({"y": ["0", "0", "<0.5", "1.2", "3.4", ">0"]})
    fit = verosim.fit(table, response="y", family="hurdlegamma", rounded_to=0.1, mean=2, shape=1, zero=0.25)
    cdf = stats.expon(scale=2).cdf
    wanted = [*(0.25 + 0.75 * cdf([0.05, 0.05, 0.5])), *(0.75 * np.diff(cdf([[1.15, 1.25], [3.35, 3.45]]))[:, 0]), 0.75]
    assert fit.loglik == pytest.approx(np.log(wanted).sum())


def test_events_and_quantiles_see_the_point_masses():
    y = np.array([0] * 12 + [0.2, 0.3, 0.5, 0.6, 0.7] + [1] * 3)
    found = fitted("ordbeta", y).predict(quantiles=[0.1, 0.999], events=["y = 0", "y > 0", "y < 1", "y >= 1"])
    np.testing.assert_allclose(found["estimate"][1:], [0, 1, 0.6, 0.4, 0.85, 0.15], atol=1e-6)
    assert (found["upper"][1], found["lower"][2]) == (0, 1)


@pytest.mark.parametrize(
    ("values", "rounded_to", "wanted"),
    [
        ([0, 0.5], None, ["density", "mixed", "mixed"]),
        ([0.2, 0.5], None, ["density", "density", "density"]),
        ([0, 0.5, 1], None, ["density", "mixed", "mixed_ends"]),
        ([0, 0.5, 1], 0.1, ["probability"] * 3),
    ],
)
def test_measures(values, rounded_to, wanted):
    y = np.array(values, float)
    rows = Rows.of(Sample(y, y, rounded_to=rounded_to))
    assert [measures(rows, BUILT_IN[name])[0] for name in ("normal", "tweedie", "ordbeta")] == wanted


@pytest.mark.parametrize(
    ("small", "large", "on_boundary"),
    [
        ({"family": "normal", "mean": "~ x"}, {"family": "student", "location": "~ x"}, True),
        ({"family": "weibull", "scale": "~ x"}, {"family": "gengamma", "mu": "~ x"}, False),
        ({"family": "weibull", "shape": 2}, {"family": "gengamma", "sigma": 0.5}, False),
        ({"family": "weibull", "shape": 2}, {"family": "gengamma", "sigma": 2}, None),
        ({"family": "lognormal"}, {"family": "gengamma"}, False),
        ({"family": "exponential", "mean": "~ x"}, {"family": "gompertz", "rate": "~ x"}, True),
        ({"family": "gev", "shape": 0}, {"family": "gev"}, False),
        ({"family": "gamma"}, {"family": "gompertz", "rate": "~ x"}, None),
    ],
)
def test_limits_are_nested_tests(small, large, on_boundary):
    rng = np.random.default_rng(3)
    y = rng.weibull(2, 80)
    sample = Sample(y, y, covariates=pd.DataFrame({"x": rng.normal(size=80)}))
    settings = map(ModelSettings.model_validate, (small, large))
    fits = [estimate(model_of(sample, BUILT_IN[each.family], each)) for each in settings]
    test = likelihood_ratio(*(Contender.of(each.model, each.logliks) for each in fits))
    assert (test and test.on_boundary) == on_boundary
    assert test is None or fits[1].logliks[0] > fits[0].logliks[0] - 1e-7


def test_a_student_of_light_tailed_data_is_the_normal_with_its_standard_errors():
    y = np.random.default_rng(4).uniform(size=50)
    student, normal = fitted("student", y), fitted("normal", y)
    assert (student.status, student.estimates()["estimate"].iloc[2]) == ("boundary", np.inf)
    columns = ["estimate", "se"]
    np.testing.assert_allclose(student.estimates()[columns][:2], normal.estimates()[columns], 1e-5)
