"""Curves whose likelihood has several equal peaks, and starts that are far from any."""

import numpy as np
import pytest
import verosim

X = np.linspace(0, 10, 60)
ENDS = ["estimate", "lower", "upper"]


def curve(mean, truth, x=X, sd=0.15, **starts):
    y = truth + np.random.default_rng(0).normal(0, sd, len(x))
    return verosim.fit({"x": x, "y": y}, response="y", family="normal", mean=mean, coefficients=starts)


def assert_near(fit, **truth):
    """Each interval is about its planted value, and so holds no image of it."""
    table = fit.intervals().set_index("term").loc[list(truth), ENDS]
    np.testing.assert_allclose(table, np.transpose([list(truth.values())] * 3), rtol=0.25)
    assert fit.message == ""


@pytest.mark.parametrize("starts", [{"b1": 1, "b2": 10, "b3": 500}, {"b1": 1.5, "b2": 5, "b3": 450}])
def test_a_width_keeps_its_sign(starts):
    """The model, starts and coefficients of NIST's Eckerle4."""
    x = np.r_[400:436:5, 436.5:464:1.5, 465:501:5]
    truth = 1.554 / 4.089 * np.exp(-0.5 * ((x - 451.54) / 4.089) ** 2)
    assert_near(curve("b1 / b2 * exp(-0.5 * ((x - b3) / b2)^2)", truth, x, 0.0068, **starts), b1=1.554, b2=4.089)


@pytest.mark.parametrize(("starts", "rates"), [((30, 10), (2, 0.2)), ((0.001, 0.01), (0.2, 2))])
def test_two_exponentials_keep_the_order_of_their_starts(starts, rates):
    truth = 5 * np.exp(-2 * X) + 5 * np.exp(-0.2 * X)
    fit = curve("a * exp(-k * x) + b * exp(-m * x)", truth, a=1, b=1, k=starts[0], m=starts[1])
    assert_near(fit, k=rates[0], m=rates[1])


def test_an_interval_stays_with_its_own_part():
    """The share's image, 1 - p, lies beside it. Limits that keep the rates apart leave no image to stray to."""
    truth, mean = 4.7 * np.exp(-2 * X) + 5.3 * np.exp(-0.2 * X), "a * (p * exp(-k * x) + (1 - p) * exp(-m * x))"
    free = curve(mean, truth, a=1, p=0.5, k=3, m=0.1)
    apart = curve(mean, truth, a=1, p=0.5, k={"start": 3, "min": 0.7}, m={"start": 0.1, "max": 0.7})
    np.testing.assert_allclose(free.intervals()[ENDS], apart.intervals()[ENDS], 1e-3)


def test_an_exchange_may_rescale_another_unknown():
    truth = 10 * 1.5 / (3 * 1.3) * (np.exp(-0.2 * X) - np.exp(-1.5 * X))
    mean = "10 * ka / (V * (ka - ke)) * (exp(-ke * x) - exp(-ka * x))"
    assert_near(curve(mean, truth, sd=0.1, V=1, ka=0.1, ke=0.01), V=3, ka=1.5, ke=0.2)
    assert_near(curve(mean, truth, sd=0.1, V=1, ka=5, ke=9), V=0.4, ka=0.2, ke=1.5)


def test_two_gaussians_go_by_their_places():
    truth = 5 * np.exp(-(((X - 3) / 0.6) ** 2)) + 2 * np.exp(-(((X - 7) / 1.2) ** 2))
    fit = curve("a * exp(-((x - m) / s)^2) + b * exp(-((x - n) / t)^2)", truth, a=1, b=10, m=20, n=30, s=2, t=1)
    assert_near(fit, a=5, m=3, s=0.6, b=2, n=7, t=1.2)


def test_a_phase_is_the_nearest_with_the_amplitudes_sign():
    truth = 2 + 3 * np.sin(2 * X + 2.8)
    assert_near(curve("c + a * sin(w * x + phase)", truth, c=1, a=1, w=2.1, phase=0), a=3, w=2, phase=2.8)
    assert_near(curve("c + a * sin(w * x + phase)", truth, c=1, a=1, w=2.1, phase=-20), a=3, phase=2.8 - 8 * np.pi)


@pytest.mark.parametrize(("mean", "rate"), [("a * exp(-k * x)", 3e-8), ("a * exp(k * x)", -3e-8)])
def test_a_start_that_underflows_or_overflows(mean, rate):
    fit = curve(mean, 8 * np.exp(-0.3 * X), X * 1e7, a=1, k=1)
    assert fit.estimates().set_index("term").loc["k", "estimate"] == pytest.approx(rate, rel=0.05)


@pytest.mark.parametrize("rate", [0.3, -0.3, 0.5, -0.5])
def test_growth_by_calendar_year_is_fitted_as_far_as_floats_go(rate):
    year = np.arange(2000.0, 2030)
    truth = 8 * np.exp(rate * (year - 2015))
    found, centred = (curve("a * exp(k * x)", truth, x, 2, a=1, k=1) for x in (year, year - 2015))
    if abs(rate) * 2015 < np.log(np.finfo(float).max):
        assert found.loglik == pytest.approx(centred.loglik, abs=1e-6)
    else:
        assert found.fits.diagnoses[0].reason == "overflow"
