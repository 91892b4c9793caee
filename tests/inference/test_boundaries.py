"""What a boundary is called, and what can still be estimated on it."""

import numpy as np
import pandas as pd
import pytest
import verosim
from scipy import stats
from verosim.families import BUILT_IN


def counts(empty):
    rng, site = np.random.default_rng(1), np.repeat(list("abc"), 25)
    return pd.DataFrame({"site": site, "y": rng.poisson(4, 75) * (rng.random(75) > 0.3) * (site != empty)})


@pytest.mark.parametrize("empty", ["a", "c"])
@pytest.mark.parametrize("family", ["zipoisson", "zinegbinomial", "hurdlepoisson", "hurdlegamma"])
def test_a_level_of_zeros_is_certain_and_has_mean_0(family, empty):
    table, model = counts(empty), {"response": "y", "family": family, "mean": "~ site", "zero": "~ site"}
    fit, others = verosim.fit(table, **model), verosim.fit(table[table["site"] != empty], **model)
    assert (fit.fits.diagnoses[0].reason, fit.loglik) == ("separation", pytest.approx(others.loglik, abs=1e-5))
    assert f"every row with (site = {empty})" in fit.message
    means = fit.predict([{"site": site} for site in "abc"]).query("quantity == 'mean'")
    np.testing.assert_allclose(means["estimate"], table.groupby("site")["y"].mean(), atol=1e-4)


def test_each_group_has_its_own_diagnosis():
    table = pd.concat([counts("c").assign(group="one"), counts("").assign(group="two")])
    fits = verosim.fit(table, response="y", by="group", family="zipoisson", mean="~ site", zero="~ site")
    assert [fits[group].status for group in ("one", "two")] == ["boundary", "ok"]


def test_the_log_series_limit_fits_no_row_perfectly():
    rng = np.random.default_rng(0)
    # A tail too long for any size above 0.
    y = rng.zipf(2, 300) * (rng.random(300) > 0.4)
    fit = verosim.fit({"y": y, "x": rng.normal(size=300)}, response="y", family="hurdlenegbinomial", mean="~ x")
    diagnosis = fit.fits.diagnoses[0]
    assert (diagnosis.reason, diagnosis.details["values"]) == ("limit", ["-inf", "0"])
    assert diagnosis.details["terms"] == [("mean", "Intercept"), ("size", "")]


def test_a_level_of_ones_above_a_hurdle_is_a_limit():
    table = counts("")
    table["y"] = np.where(table["site"] == "b", table["y"] > 0, table["y"])
    fit = verosim.fit(table, response="y", family="hurdlepoisson", mean="~ site")
    assert "mean: site[T.b] at the limit: -inf" in fit.message
    assert "perfectly" not in fit.message


def test_a_level_of_zeros_above_a_hurdle_needs_its_own_chance_of_them():
    fit = verosim.fit(counts("a"), response="y", family="hurdlegamma", mean="~ site")
    assert fit.status == "failed"
    assert fit.message.endswith("Add site to the formula of zero.")


def test_draws_at_the_log_series_limit_have_its_tail():
    """Mean and size go to 0 in a ratio of 9, which is the log series with p = 0.9."""
    eta = [np.asarray(value) for value in (np.log(9) - 28, -28.0, -np.inf)]
    draws = BUILT_IN["hurdlenegbinomial"].draw(np.random.default_rng(0), eta, np.ones(()), (20_000,))
    assert draws.mean() == pytest.approx(stats.logser.mean(0.9), abs=4 * stats.logser.std(0.9) / np.sqrt(20_000))
