"""What each family says of itself is true, and what is built on it agrees with the family's own numbers."""

import pickle
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import verosim
from families.textbook import fitted, setting
from scipy import special, stats
from verosim import families
from verosim.datasets.sample import Sample
from verosim.families import BUILT_IN
from verosim.families.base import Family, Parameter
from verosim.families.distribution import Distribution, finite
from verosim.families.gev import GeneralisedExtremeValue
from verosim.families.probability import log_tails
from verosim.families.quantiles import quantile
from verosim.families.support import Support
from verosim.numerics.links import LINKS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
every_family = pytest.mark.parametrize("name", BUILT_IN)
SHARES = np.array([[0.1, 0.5, 0.9]])
STEP = 0.3
CHANGES = {
    "link": lambda new, old: special.ndtri(new) - special.ndtri(old),
    "difference": lambda new, old: new - old,
    "ratio": lambda new, old: np.log(new / old),
    "odds_ratio": lambda new, old: special.logit(new) - special.logit(old),
}
ONE = np.ones((1, 1))


def raised(eta, number=0):
    return [each + STEP * (place == number) for place, each in enumerate(eta)]


@every_family
def test_it_and_its_parameters_have_words(name):
    words = tomllib.loads((Path(verosim.__file__).parent / "wording/catalogues/families.toml").read_text("utf-8"))
    assert set(words["name"][name]) == {"en", "es"}
    assert {each.name for each in BUILT_IN[name].parameters if not each.name.startswith("cut")} <= set(
        words["parameter"]
    )
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs/families.md").read_text("utf-8")


@every_family
def test_an_effect_changes_what_the_parameter_says_it_does(name):
    family, eta, trials, _ = setting(name, 1, 1)
    first = family.parameters[0]
    effect = first.effect(first.link, alone=True)
    change = CHANGES[effect.measure]
    of_mean = change(*(family.moments(at, ONE)[0] for at in (raised(eta), eta)))
    assert np.allclose(of_mean, STEP) == (effect.subject in ("mean", "distribution"))
    of_quantiles = change(*(quantile(family, SHARES, at, trials) for at in (raised(eta), eta)))
    assert np.allclose(of_quantiles, STEP) == (effect.subject == "distribution") or family.support.circular
    if effect.subject == "order":
        above = (
            np.exp(log_tails(family, np.array([family.support.levels[:-1]]), at, trials)[1])
            for at in (raised(eta), eta)
        )
        np.testing.assert_allclose(change(*above), STEP)
    if first.equals:
        centre = family.moments(eta, ONE)[0] if first.equals == "mean" else quantile(family, ONE / 2, eta, trials)
        np.testing.assert_allclose(centre, np.exp(eta[0]) if first.measure == "ratio" else first.from_link(eta[0]))


@every_family
def test_a_parameters_sign_is_the_way_it_moves_the_response(name):
    family, eta, trials, _ = setting(name, 2, 1)
    y = quantile(family, SHARES, eta, trials)
    for number, parameter in enumerate(family.parameters):
        new, old = (np.exp(log_tails(family, y, at, trials)[1]) for at in (raised(eta, number), eta))
        assert (parameter.sign * (new - old) > -1e-12).all(), parameter.name


def test_an_effect_beside_others_is_on_less():
    def subjects(name, link=None):
        first = BUILT_IN[name].parameters[0]
        return [first.effect(link or first.link, alone=alone).subject for alone in (True, False)]

    assert subjects("zipoisson") == ["mean", "part"]
    assert subjects("hurdlepoisson") == ["part", "part"]
    assert subjects("lognormal") == ["distribution", "median"]
    assert subjects("weibull") == ["distribution", "parameter"]
    assert subjects("gamma", "identity") == ["mean", "mean"]
    assert subjects("lognormal", "log") == ["parameter", "parameter"]


@pytest.mark.parametrize("name", [name for name, each in BUILT_IN.items() if each.support.has_median])
def test_hazards_are_proportional_where_it_says_so(name):
    family, eta, trials, _ = setting(name, 3, 1)
    y = quantile(family, SHARES, eta, trials)
    log_ratios = np.log(log_tails(family, y, raised(eta), trials)[1] / log_tails(family, y, eta, trials)[1])
    if (slope := family.log_hazard_slope(eta)) is None:
        assert np.ptp(log_ratios) > 1e-3
    else:
        np.testing.assert_allclose(log_ratios, STEP * slope.item())


@pytest.mark.parametrize("name", [name for name, each in BUILT_IN.items() if each.normal_scale])
def test_it_is_normal_on_the_scale_it_names(name):
    family, eta, trials, y = setting(name, 4, 5)
    wanted = stats.norm.logcdf(LINKS[family.normal_scale].forward(y), eta[0], np.exp(eta[1]))
    np.testing.assert_allclose(log_tails(family, y, eta, trials)[0], wanted)


@pytest.mark.parametrize(("name", "case"), [(name, case) for name in BUILT_IN for case in BUILT_IN[name].special_cases])
def test_special_cases_are_exact(name, case):
    small, small_eta, trials, y = setting(case, 6, 8)
    large, others, eta = BUILT_IN[name], iter(small_eta), []
    for each in large.parameters:
        if each.name in (fixed := large.special_cases[case]):
            eta.append(finite(each.to_link(ONE * fixed[each.name])))
        else:
            eta.append(next(others) * (-1 if large.reciprocals.get(case) == each.name else 1))

    def results(family, at):
        density = family.log_density(family.prepare(y, trials), at, True)
        assert np.isfinite(sum(density.first.values()) + sum(density.second.values())).all()
        tails, moments = log_tails(family, y, at, trials), family.moments(at, trials)
        return np.hstack([density.value, *tails, *moments, quantile(family, SHARES, at, trials)])

    np.testing.assert_allclose(results(large, eta), results(small, small_eta), 1e-8, 1e-10)


@every_family
def test_predictions_are_the_familys_own_and_survive_a_pickle(name):
    fit = pickle.loads(pickle.dumps(fitted(name, setting(name, 7, 150)[3][0])))
    family, estimates = BUILT_IN[name], fit.estimates()
    values = {family.parameters[0].name: 0} | dict(zip(estimates["parameter"], estimates["estimate"], strict=True))
    member = Distribution(family, values, 12 if family.needs_trials else None)
    found = fit.predict(quantiles=[0.25, 0.9], events=["y <= 1"])
    np.testing.assert_allclose(found["estimate"], [member.mean(), *member.quantile([0.25, 0.9]), member.cdf(1)], 1e-6)
    assert ((found["lower"] <= found["estimate"]) & (found["estimate"] <= found["upper"])).all()


def test_a_new_family_claims_nothing():
    class Gumbel(GeneralisedExtremeValue):
        parameters = tuple(Parameter(each.name, each.link) for each in GeneralisedExtremeValue.parameters)

    assert Gumbel().linked_mean([ONE * 10, ONE * 0, ONE * 0]).item() == pytest.approx(10 + np.euler_gamma)
    assert Gumbel.parameters[0].effect("identity", alone=True).subject == "parameter"
    assert (Family.normal_scale, Family.exact_interval, Family.takes_exposure) == (None, None, False)
    np.testing.assert_allclose(Support(-1, 3).scale.inverse(np.array([-np.inf, 0, np.inf])), [-1, 1, 3])


def test_cures_name_families():
    assert {name for each in BUILT_IN.values() for names in each.cures.values() for name in names} <= set(BUILT_IN)
    assert families.cures("poisson", "overdispersed") == ["negbinomial"]
    assert families.cures("poisson", "underdispersed") == ["compoisson"]
    assert families.cures("binomial", "many_zeros") == ["zibinomial"]


@pytest.mark.parametrize(
    ("values", "keys", "wanted"),
    [
        ([0, 3, 9, 1], {}, "poisson negbinomial zipoisson zinegbinomial"),
        ([9, 10, 11, 10, 10, 9], {}, "poisson negbinomial compoisson"),
        ([1, 2, 3, 4, 5, 1, 5] * 4, {}, "poisson negbinomial ordinal"),
        ([0, 1, 1], {}, "bernoulli"),
        ([0.2, 0.5], {}, "beta normal lognormal gamma weibull exponential"),
        ([0, 0, 2.5], {}, "hurdlegamma hurdlelognormal tweedie"),
        ([0, 0.4], {}, "ordbeta hurdlegamma hurdlelognormal tweedie"),
        ([0, 0.4, 1], {}, "ordbeta"),
        ([0, *range(1, 20)], {"rounded_to": 1}, "normal lognormal gamma weibull exponential"),
        ([0, 0, 2.5], {"rounded_to": 0.1}, "normal lognormal gamma weibull exponential hurdlegamma hurdlelognormal"),
        ([-1, 2.5], {}, "normal"),
    ],
)
def test_default_families(values, keys, wanted):
    y = np.array(values, float)
    assert families.suited(Sample(y, y, **keys)) == wanted.split()


@pytest.mark.parametrize(
    ("name", "values", "advice"),
    [
        ("gamma", [0, 1.5, 3], "family: hurdlegamma"),
        ("lognormal", [0, 1.5, 3], "family: hurdlelognormal"),
        ("beta", [0, 0.5, 0.2], "family: ordbeta"),
        ("beta", [1, 0.5, 0.2], "such as ordbeta"),
        ("poisson", [0, 1.5, 3], "such as hurdlegamma"),
        ("weibull", [-1, 1.5, 3], "such as normal"),
        ("vonmises", [10, 170, 350], "pi / 180"),
    ],
)
def test_values_outside_a_support_name_a_cure(name, values, advice):
    assert advice in fitted(name, values).message


@pytest.mark.parametrize("link", ["identity", "log", "logit", "probit", "cloglog"])
def test_a_fit_with_each_link_pickles(link):
    table = pd.DataFrame({"y": [3, 5, 6, 9], "n": 20, "x": [0, 1, 2, 3]})
    fit = verosim.fit(table, response="y", trials="n", family="binomial", p="~ x", links={"p": link})
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).intervals(), fit.intervals())


GUMBEL = """
import numpy as np
import verosim


class Gumbel(verosim.Family):
    support = "real"
    links = {"location": "identity", "scale": "log"}

    def start(self, y):
        return {"location": y.mean(), "scale": y.std()}

    def log_density(self, y, location, scale):
        z = (y - location) / scale
        return -z - np.exp(-z) - np.log(scale)

    def log_cdf(self, y, location, scale):
        return -np.exp((location - y) / scale)
"""


@pytest.mark.parametrize("is_from_file", [True, False])
def test_a_users_family_pickles_and_gives_the_built_in_ones_quantile(is_from_file, tmp_path, monkeypatch):
    (tmp_path / "own_gumbel.py").write_text(GUMBEL)
    monkeypatch.syspath_prepend(tmp_path)
    family = f"{tmp_path / 'own_gumbel.py'}:Gumbel" if is_from_file else __import__("own_gumbel").Gumbel
    table = pd.DataFrame({"y": np.random.default_rng(1).gumbel(900, 40, 60)})
    own = pickle.loads(pickle.dumps(verosim.fit(table, response="y", family=family)))
    built_in = verosim.fit(table, response="y", family="gev", shape=0)
    found, wanted = (
        each.predict(quantiles=[0.99]).iloc[-1][["estimate", "lower", "upper"]] for each in (own, built_in)
    )
    np.testing.assert_allclose(found.to_numpy(float), wanted.to_numpy(float), 1e-6)


def test_tweedie_rows_that_share_a_power_get_what_each_gets_alone():
    family, rng = BUILT_IN["tweedie"], np.random.default_rng(0)
    y, eta = np.append(0, rng.lognormal(0, 3, 39)), rng.normal(0, 2, (3, 60, 1))
    shared, alone = (family.log_density(family.prepare(y, 1), list(each), True) for each in (eta, eta + 0 * y))
    assert shared.value == pytest.approx(alone.value, rel=1e-11, abs=1e-11)
    for part, wanted in ((shared.first, alone.first), (shared.second, alone.second)):
        assert np.array([part[key] for key in wanted]) == pytest.approx(np.array([*wanted.values()]), 1e-6, 1e-6)
