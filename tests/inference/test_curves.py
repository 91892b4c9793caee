"""Nonlinear models: remote covariates, several peaks, and profiles that change branch."""

import numpy as np
import pytest
import verosim
from scipy import optimize, stats

DOSES = np.repeat([0.1, 0.3, 1, 3, 10, 30], 4)
FOUR_PARAMETERS = "lo + (hi - lo) / (1 + (x / e)^b)"
CUTOFF = stats.chi2.ppf(0.95, 1)
ENDS = ["estimate", "lower", "upper"]


def curve(x, y, mean, family="normal", **starts):
    return verosim.fit({"x": x, "y": y}, response="y", family=family, mean=mean, coefficients=starts)


def by_term(fit):
    return fit.intervals().set_index("term")[ENDS]


def normal_loglik(columns, y):
    design = np.column_stack(np.broadcast_arrays(*columns))
    squares = ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()
    return -len(y) / 2 * (np.log(2 * np.pi * squares / len(y)) + 1)


@pytest.mark.parametrize("slope", [0.04, -0.06, 0.002])
@pytest.mark.parametrize("starts", [{"a": 1, "b": 0.01}, {"a": 100, "b": -0.001}])
def test_growth_by_calendar_year_equals_its_regression(slope, starts):
    year = np.arange(1985.0, 2010)
    y = np.random.default_rng(1).poisson(40 * np.exp(slope * (year - 2000)))
    found = curve(year, y, "a * exp(b * x)", "poisson", **starts)
    line = verosim.fit({"x": year, "y": y}, response="y", family="poisson", mean="~ x")
    assert (found.status, found.loglik) == ("ok", pytest.approx(line.loglik, abs=1e-7))
    np.testing.assert_allclose(np.log(by_term(found).loc["a"]), by_term(line).loc["Intercept"], atol=1e-3)
    np.testing.assert_allclose(by_term(found).loc["b"], by_term(line).loc["x"], atol=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e-5, 1e6])
def test_a_coefficient_far_from_its_start_is_no_boundary(unit):
    y = 10 * DOSES / (2 + DOSES) + np.random.default_rng(2).normal(0, 0.4, len(DOSES))
    plain, other = (curve(DOSES * each, y, "top * x / (half + x)", top=5, half=1) for each in (1, unit))
    assert (other.status, other.loglik) == ("ok", pytest.approx(plain.loglik, abs=1e-7))
    np.testing.assert_allclose(by_term(other).loc["half"] / unit, by_term(plain).loc["half"], 1e-4)


@pytest.mark.parametrize("family", ["gamma", "negbinomial"])
@pytest.mark.parametrize("survivors", [900, 25_000])
def test_a_few_failures_among_many_units(family, survivors):
    table = {"y": [2, 9, 14, 15, 33, 40], "alive": [0] * 5 + [1], "units": [1] * 5 + [survivors]}
    found = verosim.fit(table, response="y", family=family, censored="alive == 1", weights="units")
    ends = found.intervals()
    assert found.status == "ok"
    assert ((ends["lower"] < ends["estimate"]) & (ends["estimate"] < ends["upper"])).all()


@pytest.mark.parametrize("seed", range(2))
def test_two_bends_reach_the_best_pair_on_a_grid(seed):
    x = np.arange(1.0, 41)
    y = 3 + 0.8 * np.maximum(x - 12, 0) - 1.3 * np.maximum(x - 27, 0) + np.random.default_rng(seed).normal(size=40)
    found = curve(x, y, "a + b * max(x - s, 0) + c * max(x - t, 0)", a=1, b=1, c=-1, s=10, t=30)
    bends = [(s, t) for s in np.arange(8, 16, 0.25) for t in np.arange(24, 30, 0.25)]
    best = max(normal_loglik([1, np.maximum(x - s, 0), np.maximum(x - t, 0)], y) for s, t in bends)
    ends = by_term(found)
    assert found.status != "failed"
    assert found.loglik >= best - 1e-6
    assert ((ends["lower"] < ends["estimate"]) & (ends["estimate"] < ends["upper"])).all()


@pytest.mark.parametrize("seed", range(2))
def test_a_profile_takes_the_best_bend_at_its_limits(seed):
    x = np.arange(1.0, 31)
    y = 5 + 0.2 * x + 0.45 * np.maximum(x - 18, 0) + np.random.default_rng(seed).normal(size=30)
    found = curve(x, y, "a + b * x + c * max(x - t, 0)", a=5, b=0.1, c=1, t=15)
    for limit in by_term(found).loc["a", ["lower", "upper"]]:
        best = max(normal_loglik([x, np.maximum(x - t, 0)], y - limit) for t in np.arange(1, 30, 0.02))
        assert 2 * (found.loglik - best) == pytest.approx(CUTOFF, abs=0.02)


@pytest.mark.parametrize("seed", [0, 3])
def test_a_flat_response_reaches_at_least_its_best_step(seed):
    y = np.random.default_rng(seed).normal(50, 3, len(DOSES))
    found = curve(DOSES, y, FOUR_PARAMETERS, lo=0, hi=100, e=1, b=1)
    best = max(normal_loglik([1, dose < DOSES], y) for dose in DOSES[:-4])
    assert found.loglik >= best - 1e-3
    assert not np.isinf(by_term(found).loc["e", "estimate"])


@pytest.mark.parametrize("half", [1e-3, 1, 400])
def test_of_two_mirror_peaks_the_starts_choose(half):
    y = 20 + 70 / (1 + (DOSES / 2) ** 1.5) + np.random.default_rng(3).normal(0, 3, len(DOSES))
    falling = curve(DOSES, y, FOUR_PARAMETERS, lo=0, hi=100, e=half, b=1)
    rising = by_term(curve(DOSES, y, FOUR_PARAMETERS, lo=100, hi=0, e=half, b=-1))
    assert falling.message == ""
    assert by_term(falling).loc["lo", "upper"] < 40 < by_term(falling).loc["hi", "lower"]
    np.testing.assert_allclose(by_term(falling).loc["lo"], rising.loc["hi"], 1e-4)


@pytest.mark.parametrize(("noise", "reason", "sign"), [(1.0, "higher_peak", 1), (0.05, "sign_changed", -1)])
def test_a_higher_peak_of_the_other_sign(noise, reason, sign):
    x = np.geomspace(0.2, 30, 24)
    y = 8 - 7 * np.exp(-((x / 2) ** -1.6)) + np.random.default_rng(5).normal(0, noise, 24)
    found = curve(x, y, "c + (d - c) * exp(-(x / e)^b)", c=1, d=8, e=2, b=2)

    def squares(logs):
        return -normal_loglik([1, np.exp(-((x / np.exp(logs[0])) ** (sign * np.exp(logs[1]))))], y)

    assert [each.reason for each in found.fits.notes[0]] == [reason]
    assert "the sign of b" in found.message.replace("The", "the")
    assert found.loglik == pytest.approx(-optimize.minimize(squares, [1, 0]).fun, abs=1e-5)


def test_a_spread_that_is_a_power_of_the_mean():
    mean = 10 * DOSES / (2 + DOSES)
    y = np.random.default_rng(6).normal(mean, 0.2 * mean**0.7)
    keys = {"family": "normal", "mean": "a * x / (b + x)", "coefficients": {"a": 5, "b": 1, "s": 1, "k": 1}}
    short, whole = (
        verosim.fit({"x": DOSES, "y": y}, response="y", sd=f"s * {each}^k", **keys)
        for each in ("mean", "(a * x / (b + x))")
    )
    assert short.status == "ok"
    np.testing.assert_allclose(short.intervals()[ENDS], whole.intervals()[ENDS], 1e-4)


def test_a_column_wins_over_a_parameter_of_its_name():
    table = {"y": [1.0, 2.2, 2.9, 4.4], "mean": [1, 2, 3, 4], "w": [1, 2, 3, 4]}
    keys = {"response": "y", "family": "normal", "mean": "~ 1", "coefficients": {"s": 1}}
    assert verosim.fit(table, sd="s * mean", **keys).loglik == pytest.approx(
        verosim.fit(table, sd="s * w", **keys).loglik
    )


def test_parameters_that_use_each_other_are_refused():
    with pytest.raises(verosim.InputError, match=r"depends on .* in turn"):
        verosim.fit({"y": [1, 2]}, response="y", family="normal", mean="a * sd", sd="a * mean", coefficients={"a": 1})
