"""Large fields against dense ones, sparse rows against quadrature, and boundaries."""

import numpy as np
import pandas as pd
import pytest
import verosim
from latent.correlated import fit, model_for, values
from scipy import integrate, signal, spatial, special, stats
from verosim.inference.restricted import restricted
from verosim.models.latent import terms
from verosim.models.latent.correlations import ExactField
from verosim.models.latent.vecchia import NeighbourField

ONLY = np.zeros(1, int)


@pytest.fixture
def approximated(monkeypatch):
    return lambda: monkeypatch.setattr(terms, "MAX_EXACT_PLACES", 100)


def plots(side=17, noise=0.4):
    """On a grid, where many neighbours are equally near."""
    rng, at = np.random.default_rng(1), np.indices((side, side)).reshape(2, -1).T
    heights = np.linalg.cholesky(np.exp(-spatial.distance.cdist(at, at) / 3)) @ rng.normal(size=len(at))
    table = pd.DataFrame(at, columns=["east", "north"]).assign(
        w=rng.normal(size=len(at)), block=rng.integers(0, 9, len(at))
    )
    eta = 0.3 * table["w"] + heights + rng.normal(0, 0.5, 9)[table["block"]] * (noise > 0)
    return table.assign(y=rng.normal(eta, noise), count=rng.poisson(np.exp(1 + eta)))


def series(rng, sites, length, rho):
    site, time = np.indices((sites, length)).reshape(2, -1)
    path = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(sites, 50 + length)))[:, 50:]
    return pd.DataFrame({"site": site, "time": time}), path.ravel()


@pytest.mark.parametrize("smoothness", [0.5, 2.5])
def test_with_all_neighbours_a_field_is_the_exact_one(smoothness):
    points, new = np.random.default_rng(2).random((2, 25, 2))
    exact, near = ExactField(points, smoothness), NeighbourField(points, smoothness)
    for method in ("inverse", "slopes"):
        one, other = (getattr(each, method)(-2.5) for each in (exact, near))
        assert other.log_determinant == pytest.approx(one.log_determinant)
        assert other.values[np.lexsort(near.entries)] == pytest.approx(one.values, rel=1e-5, abs=1e-7)
    assert near.kriging(-2.5, new).weights.toarray() == pytest.approx(
        exact.kriging(-2.5, new).weights.toarray(), abs=1e-7
    )


@pytest.mark.parametrize(("family", "response"), [("normal", "y"), ("poisson", "count")])
def test_an_approximated_field_fits_and_predicts_as_the_exact_one(approximated, family, response):
    table, formula, new = plots(), "~ w + field(east, north) + (1 | block)", [{"w": 0, "east": 4.5, "north": 7.2}]
    exact = fit(table, formula, family, response)
    approximated()
    near = fit(table, formula, family, response)
    assert near.fits.model.design.is_approximate
    assert near.loglik == pytest.approx(exact.loglik, abs=0.1)
    assert values(near) == pytest.approx(values(exact), rel=0.02, abs=0.01)
    limits = (each.predict(new)[["lower", "upper"]].to_numpy() for each in (near, exact))
    assert next(limits) == pytest.approx(next(limits), rel=0.02, abs=0.01)


def test_row_order_and_units_leave_the_neighbours(approximated):
    approximated()
    table = plots()
    other = table.sample(frac=1, random_state=1).assign(
        east=lambda t: 0.3 * t.east + 5e5, north=lambda t: 0.3 * t.north
    )
    models = [model_for(each, "~ w + field(east, north)") for each in (table, other)]
    one, other = (each.objective(each.starts[0], ONLY, order=0).value[0] for each in models)
    assert one == pytest.approx(other, abs=1e-6)


def test_a_page_states_the_error_of_an_approximated_field(approximated):
    approximated()
    models = {name: {"family": "poisson", "mean": f"~ {name}"} for name in ("w", "w + field(east, north)")}
    found = verosim.compare(plots(11), response="count", models=models, checks=False)
    assert (found.models["loglik_error"] > 0).tolist() == [False, True]
    assert "Vecchia" in found._repr_html_()


def test_the_bound_lies_just_below_the_likelihood_of_rare_events():
    """Without correlation each row has its own integral. Laplace's approximation lies far above it."""
    table = pd.DataFrame({"time": range(100), "y": np.arange(100) % 10 == 0}).astype(int)
    chance = integrate.quad(lambda u: special.expit(2 * u - 3) * stats.norm.pdf(u), -9, 9)[0]
    wanted, found = 10 * np.log(chance) + 90 * np.log1p(-chance), {}
    for way in ("auto", "laplace"):
        model = model_for(table, "~ ar1(time)", "bernoulli", integration=way)
        theta = model.coefficients.coordinates(np.array([[-3, np.log(2), -5, 0]]))
        found[model.integration] = model.objective(theta, ONLY, order=0).value[0]
    assert wanted - 0.6 < found["variational"] < wanted < found["laplace"] - 1


def test_rare_events_have_no_peak_at_a_huge_sd():
    rng = np.random.default_rng(3)
    table, path = series(rng, 10, 30, 0.8)
    found = fit(table.assign(y=1 * (rng.random(300) < special.expit(path - 2.3))), "~ ar1(time | site)", "bernoulli")
    assert values(found)["sd(ar1)"] < 2.5 and -4 < values(found)["Intercept"] < -1.5


def test_series_that_alternate_have_an_sd_of_0():
    table, path = series(np.random.default_rng(4), 6, 15, -0.3)
    found = fit(table.assign(y=path - path.reshape(6, -1).mean(axis=1).repeat(15)), "~ ar1(time | site)")
    assert values(found)["sd(ar1)"] == 0 and np.isnan(values(found)["rho(ar1)"])


def test_a_nugget_of_0_is_found_beside_clusters_by_reml_too():
    rng = np.random.default_rng(5)
    table, path = series(rng, 8, 20, 0.7)
    smooth = signal.lfilter([1, 0.6], [1], path.reshape(8, -1)) + rng.normal(0, 2, (8, 1))
    found = fit(table.assign(y=500 + smooth.ravel()), "~ ar1(time | site) + (1 | site)")
    assert values(found)["sd"] == restricted(found.fits).estimates[0, 1] == 0


def test_the_mean_of_an_area_is_uncertain_without_a_nugget():
    table = plots(7).assign(y=lambda t: np.sin(t.east / 1.5) + np.cos(t.north / 1.5))
    found = fit(table, "~ field(east, north)")
    mean, independent = found.predict([{}]).iloc[0], 3.92 * table["y"].sem()
    assert values(found)["sd"] == 0
    assert 0.2 * independent < mean["upper"] - mean["lower"] < independent


def test_residuals_of_a_long_series_of_counts_are_centred():
    rng = np.random.default_rng(6)
    table, path = series(rng, 100, 100, 0.7)
    fits = fit(table.assign(y=rng.poisson(np.exp(1 + 0.7 * path))), "~ ar1(time | site)", "poisson").fits
    assert abs(fits.model.predictive(fits.maxima.theta, rng).residuals(rng).scores.mean()) < 0.03
