"""statsmodels makes every reported fit, and its results behave as its documentation says."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import verosim
from statsmodels.base.model import GenericLikelihoodModel, ResultMixin
from verosim.models.generic import Likelihood


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    x, site = rng.normal(size=60), np.arange(60) // 6
    y = rng.poisson(np.exp(1 + 0.4 * x + rng.normal(size=10)[site]))
    return pd.DataFrame(
        {"x": x, "site": site, "y": y, "w": rng.integers(1, 5, 60), "half": np.where(site < 5, "a", "b")}
    )


def poisson(table, **keys):
    return verosim.fit(table, response="y", family="poisson", **{"mean": "~ x"} | keys)


def glm(table, **keys):
    return sm.GLM(table["y"], sm.add_constant(table["x"]), sm.families.Poisson(), **keys)


def test_every_reported_fit_comes_from_statsmodels_fit(table, monkeypatch):
    fitted, original = [], GenericLikelihoodModel.fit

    def recorded(*arguments, **options):
        fitted.append(original(*arguments, **options))
        return fitted[-1]

    monkeypatch.setattr(GenericLikelihoodModel, "fit", recorded)
    assert poisson(table).results is fitted.pop()
    models = {"plain": {"family": "poisson"}, "wide": {"family": "negbinomial", "mean": "~ x"}}
    result = verosim.compare(table, response="y", by="half", models=models, checks=False)
    assert result.estimates["estimate"].tolist() == [value for each in fitted for value in each.params]
    assert result.models["loglik"].tolist() == pytest.approx([each.llf for each in fitted])


def test_the_search_follows_the_classes_own_loglike_score_and_hessian(table, monkeypatch):
    plain = poisson(table)
    for name in ("loglike", "score", "hessian"):
        original = getattr(Likelihood, name)
        monkeypatch.setattr(Likelihood, name, lambda *arguments, original=original: 4 * original(*arguments))
    fourfold = poisson(table)
    assert fourfold.loglik == pytest.approx(4 * plain.loglik)
    np.testing.assert_allclose(fourfold.estimates()["se"], plain.estimates()["se"] / 2, 1e-4)


@pytest.mark.parametrize("kind", ["nonrobust", "HC0", "cluster"])
def test_robust_standard_errors(table, kind):
    options = {"cov_type": kind} | ({"cov_kwds": {"groups": table["site"].to_numpy()}} if kind == "cluster" else {})
    found = poisson(table).results.model.fit(**options)
    np.testing.assert_allclose(found.bse, glm(table).fit(**options).bse, 1e-4)
    assert found.cov_type == kind


def test_weights_count_as_repeated_rows(table):
    tallied, repeated = poisson(table, weights="w").results, poisson(table.loc[table.index.repeat(table["w"])]).results
    for name in ("nobs", "df_resid", "llf", "aic", "bic", "bse", "bsejac", "bsejhj"):
        np.testing.assert_allclose(getattr(tallied, name), getattr(repeated, name), 1e-5, err_msg=name)
    np.testing.assert_allclose(tallied.model.fit(cov_type="HC0").bse, repeated.bsejhj, 1e-5)


def test_predictions(table):
    results, wanted = poisson(table).results, glm(table).fit()
    np.testing.assert_allclose(results.predict(), wanted.fittedvalues, 1e-7)
    new = pd.DataFrame({"x": [0.0, 2.0]}, index=["p", "q"])
    pd.testing.assert_series_equal(results.predict(new), wanted.predict(sm.add_constant(new)))
    np.testing.assert_allclose(results.get_prediction(new).se, wanted.get_prediction(sm.add_constant(new)).se, 1e-4)
    by_label = poisson(table, mean="~ half").results.predict({"half": ["b"]})
    assert by_label == pytest.approx([table.query("half == 'b'")["y"].mean()])


@pytest.mark.parametrize(
    "model", [{"mean": "~ bs(x, 4) + half"}, {"mean": "exp(a + b * x)", "coefficients": {"a": 1, "b": 1}}]
)
def test_fits_and_results_pickle(table, model):
    fit = poisson(table, **model)
    copy, results = pickle.loads(pickle.dumps(fit)), pickle.loads(pickle.dumps(fit.results))
    pd.testing.assert_frame_equal(copy.intervals(0.9), fit.intervals(0.9))
    np.testing.assert_allclose(results.predict(table), fit.results.predict(table))


def test_a_boundary_and_a_failure():
    results = verosim.fit({"y": [2, 3, 2, 3]}, response="y", family="negbinomial").results
    assert (results.params[1], results.mle_retvals["status"]) == (np.inf, "boundary")
    assert results.llf == pytest.approx(results.model.loglike(results.params))
    with pytest.raises(verosim.InputError, match="without limit"):
        _ = verosim.fit({"y": [2, 2]}, response="y", family="normal").results


def test_reading_a_fit_changes_nothing(table):
    fit = poisson(table, mean="exp(a + b * x)", coefficients={"a": 1, "b": 1})
    before = pickle.dumps((fit.fits.maxima, fit.fits.free, fit.loglik))
    fit.intervals(0.999), fit.bootstrap(5), fit.checks(39), fit.predict([{"x": 1}]), fit.results.summary()
    assert pickle.dumps((fit.fits.maxima, fit.fits.free, fit.loglik)) == before


def test_a_sandwich_needs_enough_independent_units(table):
    crossed = poisson(table.assign(day=np.arange(60) % 6), mean="~ x + (1 | site) + (1 | day)").results
    with pytest.raises(verosim.InputError, match="there is 1"):
        crossed.model.fit(cov_type="HC0")
    with pytest.raises(verosim.InputError, match="there is 1"):
        _ = crossed.bsejhj
    with pytest.raises(verosim.InputError, match="there are 2"):
        poisson(table).results.model.fit(cov_type="cluster", cov_kwds={"groups": table["half"]})


def test_a_mixed_model_takes_groups_and_gives_means_by_row(table):
    shuffled = table.sample(frac=1, random_state=0)
    results = poisson(shuffled, mean="~ x + (1 | site)").results
    np.testing.assert_allclose(results.predict(), results.predict(shuffled))
    assert results.model.endog.tolist() == shuffled["y"].tolist()
    pairs = {"groups": shuffled["site"] // 2, "use_correction": False}
    # Each pair of sites by hand, from fits that hold its rows alone.
    scores = np.array(
        [
            poisson(rows, mean="~ x + (1 | site)").results.model.score(results.params)
            for _, rows in shuffled.groupby(pairs["groups"])
        ]
    )
    wanted = np.sqrt(np.diag(results.cov_params() @ scores.T @ scores @ results.cov_params()))
    np.testing.assert_allclose(results.model.fit(cov_type="cluster", cov_kwds=pairs).bse, wanted, 1e-3)
    with pytest.raises(verosim.InputError, match="whole clusters"):
        results.model.fit(cov_type="cluster", cov_kwds={"groups": shuffled["w"]})


@pytest.mark.parametrize(("exposure", "factor"), [("w", 1), ("2 * w", 2)])
def test_predictions_honour_exposure(table, exposure, factor):
    results, wanted = poisson(table, exposure=exposure).results, glm(table, exposure=factor * table["w"]).fit()
    np.testing.assert_allclose(results.predict(table), wanted.fittedvalues, 1e-6)
    at_rows = wanted.get_prediction(wanted.model.exog, exposure=factor * table["w"].to_numpy())
    np.testing.assert_allclose(results.get_prediction(table).se, at_rows.se, 1e-4)
    np.testing.assert_allclose(results.predict(table[["x"]], exposure=factor * table["w"]), wanted.fittedvalues, 1e-6)


def test_bootstrap_has_statsmodels_signature(table):
    results = poisson(table).results
    ours, theirs = (inspect.signature(owner.bootstrap).parameters for owner in (type(results), ResultMixin))
    assert [(name, each.default) for name, each in ours.items()] == [
        (name, each.default) for name, each in theirs.items()
    ]
    draws = results.bootstrap(5, "nm", 0, 1, np.random.default_rng(1))[2]
    np.testing.assert_array_equal(draws, results.bootstrap_results)
    np.testing.assert_array_equal(draws, results.bootstrap(5, rng=np.random.default_rng(1))[2])
