"""The bootstrap keeps the design, and the checks find what they look for."""

import numpy as np
import pandas as pd
import pytest
import verosim
from scipy import stats
from verosim.inference.bootstrap import Bootstrap
from verosim.models.survival import kaplan_meier, turnbull


@np.errstate(all="ignore")  # As in a refit, where a tail may underflow to 0.
def draws(columns, **keys):
    fit = verosim.fit(columns, **{"response": "y"} | keys)
    return fit.fits.model.simulate(fit.fits.maxima.theta[0], np.random.default_rng(1), 400).rows


def verdicts(y, family, **keys):
    return verosim.fit({"y": y}, response="y", family=family, **keys).checks().set_index("check")["verdict"]


def test_draws_keep_trials_rounding_and_truncation():
    rows = draws({"y": [1, 20, 2], "n": [2, 50, 3]}, family="binomial", trials="n")
    assert rows.trials.tolist() == [[2, 3, 50]]
    assert (rows.lower <= rows.trials).all()
    rounded = draws({"y": [0, 0.5, 2, 1.5]}, family="exponential", rounded_to=0.5).lower
    assert (rounded % 0.5 == 0).all()
    assert (rounded == 0).any()
    seen = draws({"y": [1, 1, 1, 1, 2]}, family="poisson", truncated={"above": 0}).lower
    assert (seen.min(), seen.mean()) == (1, pytest.approx(1.2, abs=0.04))


def test_draws_keep_detection_limits():
    rows = draws({"y": ["<1", "<1", "1.5", "2", "4", ">6"]}, family="lognormal")
    exact = rows.lower[rows.lower == rows.upper]
    assert set(rows.upper[rows.lower == -np.inf]) == {1}
    assert set(rows.lower[rows.upper == np.inf]) == {6}
    assert 1 <= exact.min() < exact.max() <= 6


def test_draws_are_censored_as_often_as_the_data():
    rng = np.random.default_rng(2)
    life, end = rng.weibull(1.5, 300), rng.uniform(0, 2, 300)
    rows = draws({"y": np.minimum(life, end), "alive": life > end}, family="weibull", censored="alive == 1")
    assert (rows.upper == np.inf).mean() == pytest.approx((life > end).mean(), abs=0.02)
    assert set(rows.lower[rows.upper == np.inf]) <= set(end)


def test_intervals_are_resampled_as_whole_rows():
    table = {"low": [0, 3, 6], "high": [2, 5, 9], "times": [24, 55, 21]}
    result = verosim.compare(
        table,
        response={"lower": "low", "upper": "high"},
        weights="times",
        bootstrap=400,
        models={"a": {"family": "poisson"}},
    )
    assert result.models.loc[0, ["resampling", "refits"]].tolist() == ["rows", 400]
    np.testing.assert_allclose(
        result.estimates[["boot_lower", "boot_upper"]], result.estimates[["lower", "upper"]], 0.04
    )


def test_boundary_refits_are_kept_and_failed_ones_counted():
    refits = verosim.fit({"y": [2, 7, 3, 1, 6, 4, 9, 3]}, response="y", family="negbinomial").bootstrap(300)
    assert set(refits["status"]) == {"ok", "boundary"}
    assert ((refits["size"] == np.inf) == (refits["status"] == "boundary")).all()
    tiny = verosim.fit(
        {"low": [1, 2, 3.5, 3], "high": [1, 2, 3.5, 4]}, response={"lower": "low", "upper": "high"}, family="normal"
    ).bootstrap(300)
    assert 0 < (tiny["status"] == "failed").sum() == tiny["mean"].isna().sum()


def test_refits_are_exact_maxima_whatever_the_row_order():
    y = np.random.default_rng(4).gamma(2, size=30)
    fit = verosim.fit({"y": y}, response="y", family="gamma")
    _, block = next(Bootstrap(fit.fits, 0, 7).blocks(20))
    shapes = [stats.gamma.fit(each, floc=0)[0] for each in block.draws.rows.lower]
    np.testing.assert_allclose(block.coefficients[:, 1], shapes, 2e-5)
    backwards = verosim.fit({"y": y[::-1]}, response="y", family="gamma")
    pd.testing.assert_frame_equal(fit.bootstrap(20), backwards.bootstrap(20))


def test_checks_do_not_depend_on_row_order_except_the_serial_one():
    y = np.random.default_rng(5).poisson(3, 50)
    one, other = (
        verosim.fit({"y": each}, response="y", family="poisson").checks().set_index("check") for each in (y, np.sort(y))
    )
    pd.testing.assert_frame_equal(
        *(each.drop("serial", errors="ignore")[["statistic", "p_value"]] for each in (one, other))
    )
    assert ("serial" in one.index, "serial" in other.index) == (True, False)


def test_checks_find_misfit_and_pass_a_right_model():
    rng = np.random.default_rng(6)
    assert verdicts(rng.negative_binomial(2, 0.3, 100), "poisson")["dispersion"] == "fail"
    assert verdicts(rng.poisson(5, 200) * (rng.random(200) < 0.8), "negbinomial")["zeros"] == "fail"
    assert verdicts(rng.lognormal(0, 1.5, 200), "weibull")["ad"] == "fail"
    assert set(verdicts(rng.weibull(2, 200).round(1), "weibull", rounded_to=0.1)) == {"pass"}
    assert "dispersion" not in verdicts(rng.integers(2, size=30), "bernoulli")


def test_a_slight_misfit_in_very_many_rows_is_minor():
    checks = verosim.fit(
        {"y": np.random.default_rng(7).standard_t(25, 400_000)}, response="y", family="normal"
    ).checks()
    assert checks["p_value"].isna().all()
    assert checks.set_index("check").loc["ad", "verdict"] == "minor"


def test_distribution_free_curves_equal_scipys():
    rng = np.random.default_rng(9)
    values, is_event = rng.integers(1, 12, 60).astype(float), rng.random(60) < 0.7
    wanted = stats.ecdf(stats.CensoredData.right_censored(values, ~is_event)).cdf
    times, survival = kaplan_meier(values, is_event, np.ones(60))
    np.testing.assert_allclose(1 - survival, wanted.evaluate(times))
    points, cdf = turnbull(values + 0.5 * ~is_event, np.where(is_event, values, np.inf), np.ones(60))
    np.testing.assert_allclose(cdf[np.isfinite(points)], wanted.evaluate(times), atol=1e-4)


@pytest.mark.parametrize(("refits", "level"), [(30, 0.95), (50, 0.99), (199, 0.999), (0, 0.95)])
def test_a_gross_misfit_fails_however_few_the_refits(refits, level):
    fit = verosim.fit({"y": np.random.default_rng(0).negative_binomial(0.5, 0.05, 200)}, response="y", family="poisson")
    assert set(fit.checks(refits, level=level).query("check != 'serial'")["verdict"]) == {"fail"}


def test_without_refits_clumped_counts_and_tiny_groups_are_not_accused():
    rng = np.random.default_rng(0)
    for family, y, size in (
        ("negbinomial", rng.negative_binomial(0.1, 0.02, 60_000), 1000),
        ("poisson", rng.poisson(5, 400), 2),
    ):
        fits = verosim.fit({"y": y, "g": np.arange(len(y)) // size}, response="y", family=family, by="g")
        assert np.mean([each.checks(0).loc[0, "verdict"] == "fail" for each in fits.values()]) <= 0.02


def test_draws_fall_on_the_datas_own_class_midpoints():
    assert (draws({"y": [2.5, 2.5, 7.5, 12.5, 22.5]}, family="weibull", rounded_to=5).lower % 5 == 2.5).all()


def test_turnbull_with_late_entries_equals_kaplan_meier():
    rng = np.random.default_rng(3)
    entries = rng.uniform(0, 1, 80) * (np.arange(80) > 20)
    values = entries + rng.exponential(2, 80)
    _, survival = kaplan_meier(values, np.ones(80, bool), np.ones(80), entries)
    np.testing.assert_allclose(turnbull(values, values, np.ones(80), entries)[1], 1 - survival, atol=1e-4)
