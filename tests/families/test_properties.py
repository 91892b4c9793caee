"""What holds for every family, at seeded random parameters."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from families.textbook import FORMULAS, fitted, log_density, setting
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import special
from verosim.families import BUILT_IN
from verosim.families.probability import greatest, log_probability, log_tails
from verosim.families.quantiles import quantile

every_family = pytest.mark.parametrize("name", BUILT_IN)
seeded = settings(derandomize=True, max_examples=8, deadline=None, database=None, phases=[Phase.generate])
seeds = st.integers(0, 2**32)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_derivatives(function, eta, tolerance):
    """Against central differences: of the value for the first, of the first for the second."""
    jet, step = function(eta), 1e-5 if tolerance < 1e-3 else 1e-4
    for j in range(len(eta)):
        up, down = (function([x + sign * step * (i == j) for i, x in enumerate(eta)]) for sign in (1, -1))
        np.testing.assert_allclose((up.value - down.value) / (2 * step), jet.first.get(j, 0), tolerance, tolerance)
        for i in range(j + 1):
            slope = (up.first.get(i, 0) - down.first.get(i, 0)) / (2 * step)
            np.testing.assert_allclose(*np.broadcast_arrays(slope, jet.second.get((i, j), 0)), tolerance, tolerance)


def test_every_family_has_its_oracle():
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
        low = np.full((1, 1), family.support.lower)
        high = np.clip(high, low + 1, np.maximum(greatest(family, trials) - 1, 1))
    elif family.support.point_masses:
        low, high = np.zeros((1, 1)), np.clip(high, 0.3, 0.9)
    ranges = [(low, None), (None, low)] + [(low, high)] * (name != "bernoulli")
    for after, until in ranges:
        assert_derivatives(lambda at, a=after, u=until: log_probability(family, a, u, at, trials, True), eta, 1e-3)


@pytest.mark.parametrize("eta", [(0.3, -1.0), (-9.0, -6.0), (7.0, -25.0), (0.0, 12.0)])
def test_the_derivatives_of_a_beta_binomials_tail_are_those_of_its_terms(eta):
    family, eta = BUILT_IN["betabinomial"], [np.full((1, 1), each) for each in eta]
    trials, after = np.array([[1.0, 7, 40, 200, 200]]), np.array([[0.0, 3, 38, 0, 150]])
    found = log_probability(family, after, None, eta, trials, True)
    for row, (most, least) in enumerate(zip(trials[0], after[0] + 1, strict=True)):
        terms = family.log_density(family.prepare(np.arange(least, most + 1)[None], np.full((1, 1), most)), eta, True)
        shares = special.softmax(terms.value)
        slopes = [(shares * terms.first[number]).sum() for number in range(2)]
        assert [found.first[number][0, row] for number in range(2)] == pytest.approx(slopes, rel=1e-7, abs=1e-8)
        for (i, j), bend in terms.second.items():
            expected = (shares * (bend + (terms.first[i] - slopes[i]) * (terms.first[j] - slopes[j]))).sum()
            assert found.second[i, j][0, row] == pytest.approx(expected, rel=1e-5, abs=1e-6)


@every_family
@seeded
@given(seed=seeds)
def test_tails_add_up_the_density(name, seed):
    family, eta, trials, _ = setting(name, seed, 1)
    low, high = (quantile(family, np.array([[q]]), eta, trials) for q in (0.15, 0.8))
    if family.discrete:
        low, weights = np.full((1, 1), family.support.floor), 1
        y = np.arange(family.support.lower, high.item() + 1)[None]
    else:
        if family.support.point_masses:
            low, high = np.full((1, 1), 0.2), np.clip(high, 0.5, 0.9 * family.support.upper)
        nodes, weights = np.polynomial.legendre.leggauss(400)
        y, weights = (low + high + (high - low) * nodes) / 2, weights * (high - low) / 2
    mass = (np.exp(family.log_density(family.prepare(y, trials), eta, False).value) * weights).sum()
    assert np.exp(log_probability(family, low, high, eta, trials).value).item() == pytest.approx(mass, rel=1e-7)
    assert np.exp(log_tails(family, high, eta, trials)).sum() == pytest.approx(1)
    if not family.support.point_masses:
        assert mass >= 0.8 if family.discrete else mass == pytest.approx(0.65)


@every_family
@seeded
@given(seed=seeds)
def test_a_quantile_is_the_least_value_that_reaches_its_share(name, seed):
    family, eta, trials, _ = setting(name, seed, 1)
    shares = np.array([[1e-4, 0.05, 0.3, 0.6, 0.9, 0.9999]])
    y = quantile(family, shares, eta, trials)
    nudge = 1e-7 * np.minimum(np.abs(y), 1) + 1e-300
    before, reached = (np.exp(log_tails(family, y + side * nudge, eta, trials)[0]) for side in (-1, 1))
    assert (before <= shares * (1 + 1e-9)).all()
    assert (reached >= shares * (1 - 1e-9)).all()


@every_family
def test_methods_broadcast_over_any_number_of_axes(name):
    family, eta, trials, y = setting(name, 3, 5)
    eta = [each + 0.05 * np.arange(6).reshape(3, 2, 1) * (number % 2 == 0) for number, each in enumerate(eta)]
    eta[-1] = eta[-1][:1]
    eta[0] = eta[0] + np.linspace(0, 0.1, 15).reshape(3, 1, 5)
    inside = quantile(family, np.full((1, 1), 0.02), [each[0, :1, :1] for each in eta], trials)

    def results(at):
        jets = [
            family.log_density(family.prepare(y, trials), at, True),
            log_probability(family, inside, None, at, trials, True),
        ]
        parts = [part for jet in jets for part in (jet.value, *jet.first.values(), *jet.second.values())]
        others = (
            *log_tails(family, y, at, trials),
            *family.moments(at, trials),
            quantile(family, y * 0 + 0.7, at, trials),
        )
        return np.stack(np.broadcast_arrays(*parts, *others))

    together = results(eta)
    for node in range(3):
        alone = results([each[node % len(each)] for each in eta])
        np.testing.assert_allclose(together[:, node], alone, 1e-4, 1e-5)
    assert family.draw(np.random.default_rng(1), eta, trials, (3, 2, 5)).shape == (3, 2, 5)


@every_family
def test_draws_have_the_moments_and_give_back_the_parameters(name):
    family, eta, trials, y = setting(name, 5, 30_000, spread=0.7)
    mean, variance = (each.item() for each in family.moments(eta, trials))
    errors, squares = (
        (np.sin(y - mean), 1 - np.cos(y - mean)) if family.support.circular else (y - mean, (y - mean) ** 2)
    )
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(y.size)
    assert abs(squares.mean() - variance) < 4 * squares.std() / np.sqrt(y.size) + 1e-4
    found = fitted(name, y[0, : int(y.size / family.tail_cost(1))]).intervals(0.9999)
    truth = [each.from_link(x).item() for each, x in zip(family.parameters, eta, strict=True) if each.has_intercept]
    assert ((found["lower"] < truth) & (truth < found["upper"])).all()


@every_family
@settings(seeded, max_examples=3)
@given(seed=seeds, unit=st.sampled_from([1e-9, 1e7]), offset=st.sampled_from([0, 1e6]))
def test_a_covariates_units_and_the_row_order_change_nothing(name, seed, unit, offset):
    y, rng = setting(name, seed, 60)[3][0], np.random.default_rng(seed)
    x, order = rng.normal(size=60), rng.permutation(60)
    # Cut points absorb an offset such as a year's, but are not made orthogonal to the formula as an intercept is.
    has_intercept = BUILT_IN[name].parameters[0].has_intercept
    offset, slope = (offset, 1) if has_intercept else (offset / 1000, 0)
    plain, other = fitted(name, y, x=x), fitted(name, y[order], x=(x[order] + offset) * unit)
    assert (other.status, other.loglik) == (plain.status, pytest.approx(plain.loglik, abs=1e-6))
    columns = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(
        other.intervals().loc[slope, columns].to_numpy(float) * unit,
        plain.intervals().loc[slope, columns].to_numpy(float),
        1e-4,
        1e-5,
    )


@pytest.mark.parametrize(
    "name", [name for name, each in BUILT_IN.items() if each.support.has_median and name != "beta"]
)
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
        ("student", 3, 1, [0, 0, 40]),
        ("student", 1e30, 1, [0, 0, -1]),
        ("gompertz", 3, 1, [-1, -40]),
        ("gompertz", 85, 1, [-11, -2.3]),
        ("gengamma", 3, 1, [0, 0, 1e-9]),
        ("gengamma", 0.5, 1, [0, -3, 15]),
        ("gev", 3, 1, [0, 0, -1e-12]),
        ("invgaussian", 1.00001, 1, [0, 23]),
        ("tweedie", 2, 1, [0.5, -6, 0]),
        ("tweedie", 2, 1, [0.5, 0, 6]),
        ("tweedie", 2.1, 1, [0.5, -3, -5]),
        ("tweedie", 1e-9, 1, [0.5, 2, 1]),
        ("tweedie", 90, 1, [4, 3, -1]),
        ("compoisson", 1010, 1, [6.9, 1.5]),
        ("compoisson", 4, 1, [1.2, 5]),
        ("compoisson", 30, 1, [1.2, -3]),
        ("compoisson", 2, 1, [-12, 0.5]),
        ("hurdlepoisson", 2, 1, [-50, 0]),
        ("hurdlenegbinomial", 5, 1, [-28, -30, 0]),
        ("vonmises", 1e-4, 1, [0, 19]),
        ("wrappedcauchy", 1e-9, 1, [0, 25]),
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
        ("compoisson", 200, 1, [1, 0.7], 1),
        ("compoisson", 3, 1, [5, 0.7], 0),
        ("hurdlepoisson", 400, 1, [0.5, 1], 1),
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


@pytest.mark.parametrize(
    ("name", "eta", "after", "until"),
    [
        ("student", [0, 0, 1], 1e6, 1e7),
        ("student", [0, 0, 30], 30, 31),
        ("gengamma", [0, 0, 1.9e-3], 5, 20),
        ("gengamma", [0, 0, -2.1e-3], 0.01, 0.2),
        ("gengamma", [0, 0, -2], 0.02, 0.0201),
        ("invgaussian", [0, 7], 1.5, 1.6),
        ("invgaussian", [0, -4], 4e4, 5e4),
        ("gev", [0, 0, -0.3], 3, 3.3),
        ("tweedie", [0, 0, 0], 60, 61),
        ("tweedie", [0, -4.5, 0.5], 0.6, 0.65),
        ("vonmises", [3, 5], -3.1, -2.5),
        ("vonmises", [0.2, 7], 1, 1.02),
        ("vonmises", [0.2, 1], 3, 3.5),
        ("wrappedcauchy", [-3, 2], 3, 3.5),
        ("wrappedcauchy", [0, 12], 3, 3.5),
    ],
)
def test_far_ranges_equal_their_integrals(name, eta, after, until):
    with mp.workdps(20):
        height = max(log_density(name, each, 1, eta) for each in (after, until))
        pieces = np.linspace(after, until, 5)
        area = mp.quad(
            lambda y: mp.exp(log_density(name, y, 1, eta) - height), pieces, method="gauss-legendre", maxdegree=3
        )
    ends, at = np.array([[[after]], [[until]]], float), [np.full((1, 1), float(each)) for each in eta]
    found = log_probability(BUILT_IN[name], *ends, at, np.ones((1, 1))).value.item()
    assert found == pytest.approx(float(height + mp.log(area)), rel=1e-8, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "y", "eta"),
    [
        ("tweedie", [0, 0.5, 2], [0.5, -6, 0]),
        ("tweedie", [0.5, 2], [0.5, 0, 15]),
        ("compoisson", [950, 1010], [6.9, 1.5]),
        ("gengamma", [0.3, 4], [0, 0, 0]),
        ("gev", [-1, 4], [0, 0, 0]),
        ("vonmises", [0.01], [0, 8]),
    ],
)
def test_density_derivatives_where_the_method_changes(name, y, eta):
    family, at = BUILT_IN[name], [np.full((1, 1), float(each)) for each in eta]
    data = family.prepare(np.array([y], float), np.ones((1, 1)))
    assert_derivatives(lambda moved: family.log_density(data, moved, True), at, 1e-5)
