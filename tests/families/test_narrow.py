"""Narrow ranges by quadrature, against the textbook density's integral."""

import mpmath as mp
import numpy as np
import pytest
from families.test_properties import assert_derivatives
from families.textbook import log_density, setting
from verosim.families import BUILT_IN
from verosim.families.narrow import log_integral
from verosim.families.probability import log_probability
from verosim.numerics.special import log_beta_tails

ONE = np.ones((1, 1))
integrated = pytest.mark.parametrize("name", [name for name, each in BUILT_IN.items() if each.has_costly_tails])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def ranges(name):
    """From far narrower than the distribution to as wide, so that both methods serve in one call."""
    family, eta, _, y = setting(name, 3, 16)
    y = y[:, ~np.broadcast_to(family.support.is_point_mass(y), y.shape)[0]]
    room = np.minimum(np.minimum(y - family.support.lower, family.support.upper - y), 3 * y.std())
    half = room * np.geomspace(1e-4, 0.9, y.size)
    return family, eta, y - half, y + half


@integrated
def test_ranges_of_every_width_equal_their_integrals(name):
    family, eta, after, until = ranges(name)
    assert 0.5 < log_integral(family, after, until, eta, ONE, False)[1].mean() < 1
    at = [each.item() for each in eta]
    with mp.workdps(15):
        wanted = [
            float(mp.log(mp.quad(lambda y: mp.exp(log_density(name, y, 1, at)), ends, method="gauss-legendre")))
            for ends in zip(after[0], until[0], strict=True)
        ]
    np.testing.assert_allclose(log_probability(family, after, until, eta, ONE).value[0], wanted, 0, 1e-9)


@integrated
def test_their_derivatives(name):
    family, eta, after, until = ranges(name)
    assert_derivatives(lambda at: log_probability(family, after, until, at, ONE, True), eta, 2e-3)


@pytest.mark.parametrize("df", [0.5, 4, 1e6])
def test_a_peak_between_the_nodes_is_not_missed(df):
    location, log_scale = np.meshgrid(np.linspace(0, 1, 41), np.linspace(-8, 4, 49))
    eta = [location.reshape(-1, 1), log_scale.reshape(-1, 1), np.log(df) * ONE]
    jet, is_accurate = log_integral(BUILT_IN["student"], 0 * ONE, ONE, eta, ONE, False)
    low, high = (np.exp(BUILT_IN["student"].log_tails(end * ONE, eta, ONE)[0]) for end in (0, 1))
    assert is_accurate.any()
    np.testing.assert_allclose(jet.value[is_accurate], np.log(high - low)[is_accurate], 0, 1e-9)


@pytest.mark.parametrize("df", [4, 300, 1e4, 1e9])
def test_far_tails_of_the_student_equal_the_incomplete_beta(df):
    z = np.geomspace(1, 1e80, 200)
    found = BUILT_IN["student"].log_tails(z, [0 * ONE, 0 * ONE, np.log(df) * ONE], ONE)[1][0]
    np.testing.assert_allclose(found, log_beta_tails(df / 2, 0.5, np.log(df / z**2))[0] - np.log(2), 1e-10)


@pytest.mark.parametrize("df", [0.4, 4, 29.9, 30.1, 1e3, 1e12])
def test_the_students_constant_and_its_derivatives_on_both_sides_of_its_series(df):
    def at_zero(log_df):
        half = mp.exp(log_df) / 2
        return mp.loggamma(half + 0.5) - mp.loggamma(half) - mp.log(2 * half * mp.pi) / 2

    jet = BUILT_IN["student"].log_density((0 * ONE,), [0 * ONE, 0 * ONE, np.log(df) * ONE], True)
    with mp.workdps(60):
        expected = [float(each) for each in mp.diffs(at_zero, mp.log(df), 2)]
    np.testing.assert_allclose(np.ravel([jet.value, jet.first[2], jet.second[2, 2]]), expected, 1e-11)
