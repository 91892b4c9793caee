"""What holds for every family, at seeded random parameters."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import verosim
from families.textbook import FORMULAS, log_density, trials_of
from hypothesis import given, settings
from hypothesis import strategies as st
from verosim.families import BUILT_IN
from verosim.families.probability import log_probability, log_tails, quantile

every_family = pytest.mark.parametrize("name", BUILT_IN)
seeded = settings(derandomize=True, max_examples=8, deadline=None, database=None)
seeds = st.integers(0, 2**32)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def setting(name, seed, rows, spread=1.0):
    family, rng = BUILT_IN[name], np.random.default_rng(seed)
    eta = [
        np.full((1, 1), rng.uniform(-spread, spread) + (each.name in ("mean", "shape", "precision")))
        for each in family.parameters
    ]
    return family, eta, trials_of(family), family.draw(rng, eta, trials_of(family), (1, rows))


def assert_derivatives(function, eta, tolerance):
    """Against central differences: of the value for the first, of the first for the second."""
    jet, step = function(eta), 1e-4
    for j in range(len(eta)):
        up, down = (function([x + sign * step * (i == j) for i, x in enumerate(eta)]) for sign in (1, -1))
        np.testing.assert_allclose((up.value - down.value) / (2 * step), jet.first[j], tolerance, tolerance)
        for i in range(j + 1):
            slope = (up.first[i] - down.first[i]) / (2 * step)
            np.testing.assert_allclose(*np.broadcast_arrays(slope, jet.second[i, j]), tolerance, tolerance)


def fitted(name, y, **columns):
    family = BUILT_IN[name]
    table = pd.DataFrame({"y": y, "n": trials_of(family).item(), **columns})
    keys = {"trials": "n"} if family.needs_trials else {}
    keys |= {family.parameters[0].name: "~ x"} if "x" in columns else {}
    return verosim.fit(table, response="y", family=name, weights="w" if "w" in columns else None, **keys)


def test_there_are_thirteen_families():
    assert set(BUILT_IN) == set(FORMULAS)


@every_family
@seeded
@given(seed=seeds)
def test_log_density_equals_the_textbook(name, seed):
    family, eta, trials, y = setting(name, seed, 6, spread=2)
    found = family.log_density(family.prepare(y, trials), eta, False).value[0]
    wanted = [float(log_density(name, each, trials.item(), [x.item() for x in eta])) for each in y[0]]
    np.testing.assert_allclose(found, wanted, 1e-11, 1e-11)


@every_family
@seeded
@given(seed=seeds)
def test_density_derivatives(name, seed):
    family, eta, trials, y = setting(name, seed, 200)
    assert_derivatives(lambda at: family.log_density(family.prepare(y, trials), at, True), eta, 1e-5)


@every_family
@seeded
@given(seed=seeds)
def test_tail_derivatives(name, seed):
    family, eta, trials, _ = setting(name, seed, 1)
    low, high = (quantile(family, np.array([[q]]), eta, trials) for q in (0.2, 0.7))
    if family.discrete:
        low, high = np.zeros((1, 1)), np.clip(high, 1, trials - 1 if family.has_trials else None)
    ranges = [(low, None), (None, low)] + [(low, high)] * (name != "bernoulli")
    for after, until in ranges:
        assert_derivatives(lambda at, a=after, u=until: log_probability(family, a, u, at, trials, True), eta, 1e-3)


@every_family
@seeded
@given(seed=seeds)
def test_tails_add_up_the_density(name, seed):
    family, eta, trials, _ = setting(name, seed, 1)
    low, high = (quantile(family, np.array([[q]]), eta, trials) for q in (0.15, 0.8))
    if family.discrete:
        low, y, weights = np.full((1, 1), -1.0), np.arange(high.item() + 1)[None], 1
    else:
        nodes, weights = np.polynomial.legendre.leggauss(400)
        y, weights = (low + high + (high - low) * nodes) / 2, weights * (high - low) / 2
    mass = (np.exp(family.log_density(family.prepare(y, trials), eta, False).value) * weights).sum()
    assert np.exp(log_probability(family, low, high, eta, trials).value).item() == pytest.approx(mass, rel=1e-7)
    assert np.exp(log_tails(family, high, eta, trials)).sum() == pytest.approx(1)
    assert mass >= 0.8 if family.discrete else mass == pytest.approx(0.65)


@every_family
def test_draws_have_the_moments_and_give_back_the_parameters(name):
    family, eta, trials, y = setting(name, 5, 30_000, spread=0.7)
    mean, variance = (each.item() for each in family.moments(eta, trials))
    assert abs(y.mean() - mean) < 4 * np.sqrt(variance / y.size)
    assert abs(y.var() - variance) < 4 * ((y - mean) ** 2).std() / np.sqrt(y.size) + 1e-4
    found = fitted(name, y[0]).intervals(0.9999)
    truth = [each.from_link(x).item() for each, x in zip(family.parameters, eta, strict=True)]
    assert ((found["lower"] < truth) & (truth < found["upper"])).all()


@every_family
@settings(seeded, max_examples=3)
@given(seed=seeds, unit=st.sampled_from([1e-9, 1e7]), offset=st.sampled_from([0, 1e6]))
def test_a_covariates_units_and_the_row_order_change_nothing(name, seed, unit, offset):
    y, rng = setting(name, seed, 60)[3][0], np.random.default_rng(seed)
    x, order = rng.normal(size=60), rng.permutation(60)
    plain, other = fitted(name, y, x=x), fitted(name, y[order], x=(x[order] + offset) * unit)
    assert (other.status, other.loglik) == (plain.status, pytest.approx(plain.loglik, abs=1e-6))
    columns = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(
        other.intervals().loc[1, columns].to_numpy(float) * unit,
        plain.intervals().loc[1, columns].to_numpy(float),
        1e-4,
        1e-5,
    )


@pytest.mark.parametrize("name", ["normal", "lognormal", "exponential", "gamma", "weibull"])
@pytest.mark.parametrize("unit", [1e-30, 1e12])
def test_the_responses_unit_changes_only_the_jacobian(name, unit):
    y = setting(name, 2, 25)[3][0]
    plain, other = fitted(name, y), fitted(name, y * unit)
    assert other.loglik == pytest.approx(plain.loglik - 25 * np.log(unit), abs=1e-7)
    medians = [
        each.predict(quantiles=[0.5]).iloc[1][["estimate", "lower", "upper"]].to_numpy(float) for each in (plain, other)
    ]
    np.testing.assert_allclose(medians[1] / unit, medians[0], 1e-5)


@every_family
@settings(seeded, max_examples=3)
@given(seed=seeds)
def test_weights_equal_repeated_rows(name, seed):
    y, rng = setting(name, seed, 40)[3][0], np.random.default_rng(seed)
    x, w = rng.normal(size=40), rng.integers(1, 30, 40)
    tallied, repeated = fitted(name, y, x=x, w=w), fitted(name, np.repeat(y, w), x=np.repeat(x, w))
    assert (tallied.n, tallied.loglik) == (repeated.n, pytest.approx(repeated.loglik, abs=1e-6))
    pd.testing.assert_frame_equal(
        tallied.intervals(small_sample=True), repeated.intervals(small_sample=True), rtol=1e-4, atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "y", "trials", "eta"),
    [
        ("negbinomial", 7, 1, [1.5, 35]),
        ("negbinomial", 3e9, 1, [22, 0.5]),
        ("negbinomial", 4, 1, [-60, -30]),
        ("betabinomial", 7, 20, [0.3, -35]),
        ("betabinomial", 20, 20, [0.3, 30]),
        ("betabinomial", 4e8, 1e9, [-0.4, -8]),
        (
            "binomial",
            400_001_000,
            1e9,
            [
                -0.405465,
            ],
        ),
        ("poisson", 1e10 + 5e4, 1, [23.02585]),
        ("gamma", 1.0000001, 1, [0, 30]),
        ("gamma", 1e-200, 1, [0, -6]),
        ("beta", 0.50001, 1, [0, 20]),
        ("zipoisson", 0, 1, [8, -40]),
    ],
)
def test_log_density_at_extremes(name, y, trials, eta):
    family = BUILT_IN[name]
    data = family.prepare(np.full((1, 1), float(y)), np.full((1, 1), float(trials)))
    found = family.log_density(data, [np.full((1, 1), float(each)) for each in eta], False).value.item()
    assert found == pytest.approx(float(log_density(name, y, trials, eta)), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "y", "trials", "eta", "side"),
    [
        ("poisson", 400, 1, [0.5], 1),
        ("poisson", 3, 1, [7], 0),
        ("binomial", 5, 3000, [0], 0),
        ("binomial", 900, 1000, [-3], 1),
        ("negbinomial", 3000, 1, [0, 1], 1),
        ("negbinomial", 300, 1, [0.5, 40], 1),
        ("negbinomial", 2, 1, [8, 7], 0),
        ("betabinomial", 1990, 2000, [-2, -7], 1),
        ("betabinomial", 2400, 6000, [0, -3], 0),
        ("betabinomial", 2900, 6000, [0, -12], 0),
    ],
)
def test_far_tails_of_counts_equal_their_sums(name, y, trials, eta, side):
    last = min(trials, y + 300) if BUILT_IN[name].has_trials else y + 300
    counts = range(y + 1, last + 1) if side else range(y + 1)
    wanted = mp.log(mp.fsum(mp.exp(log_density(name, each, trials, eta)) for each in counts))
    found = log_tails(
        BUILT_IN[name], np.array([float(y)]), [np.array([float(x)]) for x in eta], np.array([float(trials)])
    )
    assert found[side].item() == pytest.approx(float(wanted), rel=1e-8)


@pytest.mark.parametrize(("shape", "x"), [(2, 800), (50, 1e-9), (0.01, 1e-300), (1e7, 9.98e6), (1e9, 0.9998e9)])
def test_far_tails_of_the_gamma(shape, x):
    with mp.workdps(500):
        series = mp.hyp1f1(1, shape + 1, x, maxterms=10**7) if shape < 1e6 else None
    with mp.workdps(500 if series else 30):
        series = series or mp.hyp1f1(1, shape + 1, x, maxterms=10**7)
        below = mp.exp(shape * mp.log(x) - x - mp.loggamma(mp.mpf(shape) + 1)) * series
        wanted = float(mp.log(min(below, 1 - below)))
    found = log_tails(BUILT_IN["gamma"], np.array([x], float), [np.log([shape])] * 2, np.ones(1))
    assert min(found).item() == pytest.approx(wanted, rel=1e-8)
