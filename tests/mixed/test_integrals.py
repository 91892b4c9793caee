"""The marginal likelihood against brute-force integrals, and its derivatives against differences."""

from dataclasses import replace

import numpy as np
import pytest
import verosim
from mixed.clustered import design, drawn, fit
from routes import take
from scipy import special, stats
from statsmodels.tools.numdiff import approx_fprime
from verosim.datasets.select import select
from verosim.families import BUILT_IN
from verosim.models.build import model_of
from verosim.models.mixed.integration import by_dimension
from verosim.models.mixed.nodes import Nodes, spans_of
from verosim.numerics.quadrature import gauss_hermite
from verosim.study.fit import FitSettings

GRID = np.linspace(-8, 8, 1601)
ONLY = np.zeros(1, int)


def integrated(table, log_terms, by="site"):
    """The sum over clusters of the log-integral over one standard normal effect. `log_terms` is by effect and row."""
    by_cluster = np.stack([log_terms[:, rows].sum(axis=1) for rows in table.groupby(by).indices.values()])
    return special.logsumexp(by_cluster + stats.norm.logpdf(GRID), b=GRID[1] - GRID[0], axis=1).sum()


def censored_weibull(table, eta, shape):
    life = stats.weibull_min(shape, scale=np.exp(eta))
    return np.where(table["y"] > 3, life.logsf(table["y"]), life.logpdf(table["y"]))


def rounded_truncated(table, eta, sdlog):
    size = stats.lognorm(sdlog, scale=np.exp(eta))
    return np.log((size.cdf(table["y"] + 0.25) - size.cdf(table["y"] - 0.25)) + 1e-300) - size.logsf(0.25)


CASES = {
    "poisson": ({"exposure": "n"}, lambda t, eta: stats.poisson.logpmf(t["y"], 8 * np.exp(eta))),
    "binomial": ({}, lambda t, eta: stats.binom.logpmf(t["y"], 8, special.expit(eta))),
    "bernoulli": ({"links": {"p": "probit"}}, lambda t, eta: stats.norm.logcdf(eta * (2 * t["y"].to_numpy() - 1))),
    "negbinomial": ({}, lambda t, eta, size: stats.nbinom.logpmf(t["y"], size, size / (size + np.exp(eta)))),
    "normal": ({}, lambda t, eta, sd: stats.norm.logpdf(t["y"], eta, sd)),
    "weibull": ({"censored": "y > 3"}, censored_weibull),
    "lognormal": ({"rounded_to": 0.5, "truncated": {"above": 0.25}}, rounded_truncated),
}


@pytest.mark.parametrize("family", CASES)
def test_the_maximum_is_that_of_the_brute_force_integral(family):
    (keys, log_terms), table = CASES[family], drawn(family, clusters=12, size=10)
    if "rounded_to" in keys:
        table = table.assign(y=(2 * table["y"]).round() / 2).query("y > 0").reset_index()
    found = fit(table, family, **keys)

    def loglik(values):
        intercept, slope, *others, sd = values
        with np.errstate(divide="ignore"):
            return integrated(
                table, log_terms(table, intercept + slope * table["x"].to_numpy() + sd * GRID[:, None], *others)
            )

    estimates = found.estimates()
    assert (found.status, found.loglik) == ("ok", pytest.approx(loglik(estimates["estimate"]), abs=1e-4))
    score = approx_fprime(estimates["estimate"].to_numpy(), loglik, centered=True)
    np.testing.assert_allclose(score * estimates["se"], 0, atol=2e-3)


def test_binary_pairs_need_more_than_laplace():
    table = drawn("bernoulli", clusters=150, size=2, sd=3)
    exact, rough = (fit(table, "bernoulli", integration=each) for each in ("auto", "laplace"))
    intercept, slope, sd = exact.estimates()["estimate"]
    eta = intercept + slope * table["x"].to_numpy() + sd * GRID[:, None]
    assert exact.loglik == pytest.approx(
        integrated(table, special.log_expit(eta * (2 * table["y"].to_numpy() - 1))), abs=1e-4
    )
    assert abs(rough.loglik - exact.loglik) > 1


def test_correlated_slopes_against_a_grid_in_two_dimensions():
    table, rng = design(clusters=10, size=10)
    table["y"] = rng.poisson(np.exp(table["eta"] + 0.5 * rng.normal(size=10)[table["site"]] * table["x"]))
    found = fit(table, "poisson", "~ x + (1 + x | site)")
    intercept, slope, one, other, correlation = found.estimates()["estimate"]
    u, v = (each.reshape(-1, 1) for each in np.meshgrid(GRID[::10], GRID[::10]))
    eta = (
        intercept
        + one * u
        + (slope + other * (correlation * u + np.sqrt(1 - correlation**2) * v)) * table["x"].to_numpy()
    )
    terms = stats.poisson.logpmf(table["y"], np.exp(eta)).reshape(len(u), 10, 10).sum(axis=2)
    wanted = special.logsumexp(terms + stats.norm.logpdf(u) + stats.norm.logpdf(v), b=0.01, axis=0).sum()
    assert found.loglik == pytest.approx(wanted, abs=1e-4)


def test_an_effect_on_the_spread_and_on_an_expressions_coefficient():
    table, rng = design(clusters=10, size=12)
    table["y"] = rng.normal(3, np.exp(table["eta"]))
    found = verosim.fit(table, response="y", family="normal", sd="~ (1 | site)")
    mean, log_sd, sd = found.estimates()["estimate"]
    assert found.loglik == pytest.approx(
        integrated(table, stats.norm.logpdf(table["y"], mean, np.exp(log_sd + sd * GRID[:, None]))), abs=1e-4
    )
    table["dose"] = np.tile(np.arange(12.0), 10)
    table["y"] = rng.normal(10 / (1 + np.exp(5 + table["eta"] - table["dose"])), 0.7)
    starts = {"top": 8, "mid": {"start": 4, "random": "site"}}
    found = fit(table, "normal", "top / (1 + exp(mid - dose))", coefficients=starts)
    top, mid, spread, sd = found.estimates()["estimate"]
    means = top / (1 + np.exp(mid + sd * GRID[:, None] - table["dose"].to_numpy()))
    assert found.names[-1] == "mean: sd(mid | site)"
    assert found.loglik == pytest.approx(integrated(table, stats.norm.logpdf(table["y"], means, spread)), abs=1e-4)


@pytest.mark.parametrize("second", ["year", "site:year"])
def test_a_normal_model_is_one_multivariate_normal(second):
    table, rng = design(clusters=9, size=12)
    groups = table["year"] + 4 * table["site"] * (second != "year")
    table["y"] = rng.normal(table["eta"] + rng.normal(size=36)[groups] + rng.normal(size=9)[table["site"]] * table["x"])
    found = fit(table, "normal", f"~ x + (1 + x | site) + (1 | {second})")
    own = dict(zip(found.names, found.estimates()["estimate"], strict=True))
    sds = np.array([own["mean: sd(Intercept | site)"], own["mean: sd(x | site)"]])
    sigma = np.outer(sds, sds) * np.where(np.eye(2), 1, own["mean: cor(Intercept, x | site)"])
    z, same = np.column_stack([np.ones(len(table)), table["x"]]), lambda each: np.equal.outer(*[each.to_numpy()] * 2)
    covariance = z @ sigma @ z.T * same(table["site"]) + own[f"mean: sd(Intercept | {second})"] ** 2 * same(groups)
    wanted = stats.multivariate_normal(
        own["mean: Intercept"] + own["mean: x"] * table["x"], covariance + own["sd"] ** 2 * np.eye(len(z))
    )
    assert found.loglik == pytest.approx(wanted.logpdf(table["y"]), abs=1e-8)


def test_quadrature_over_the_finer_of_two_factors_removes_most_of_laplaces_error():
    table, rng = design(clusters=6, size=40, sd=0.8)
    table["pair"] = np.arange(240) // 2
    table["y"] = rng.binomial(1, special.expit(table["eta"] - 1 + rng.normal(0, 2, 120)[table["pair"]]))
    found, rough = (
        fit(table, "bernoulli", "~ 1 + (1 | site / pair)", integration=each) for each in ("auto", "laplace")
    )
    intercept, inner, outer = found.estimates()["estimate"]
    grid, step = GRID[::10], 0.1
    eta = (intercept + outer * grid[:, None] + inner * grid)[..., None] * (2 * table["y"].to_numpy() - 1)
    pairs = special.log_expit(eta).reshape(161, 161, 120, 2).sum(axis=3) + stats.norm.logpdf(grid)[:, None]
    sites = special.logsumexp(pairs, b=step, axis=1).reshape(161, 6, 20).sum(axis=2) + stats.norm.logpdf(grid)[:, None]
    wanted = special.logsumexp(sites, b=step, axis=0).sum()
    assert abs(found.loglik - wanted) < abs(rough.results.model.loglike(found.results.params) - wanted) / 4


@pytest.mark.parametrize(
    ("family", "formula", "keys"),
    [
        ("negbinomial", "~ x + (1 + x | site)", {}),
        ("negbinomial", "~ x + (1 + x | site) + (1 | year)", {"integration": "laplace", "size": "~ (1 | year)"}),
        ("bernoulli", "~ x + (1 | site) + (1 + x | year)", {}),
        ("weibull", "~ x + (x || site)", {"censored": "y > 3", "integration": "laplace"}),
        ("lognormal", "~ x + (1 + x | site) + (1 | year)", {}),
        ("normal", "~ x + arm + (1 + x | site) + (1 + x + arm | year)", {}),
        ("normal", "~ x + (1 + x | site) + (1 | site:year)", {}),
    ],
)
def test_derivatives(family, formula, keys):
    lead = BUILT_IN[family].parameters[0].name
    choice = {"response": "y", "censored": keys.get("censored")}
    model = {key: value for key, value in keys.items() if key not in choice} | {"family": family, lead: formula}
    settings = FitSettings(**choice, models={"m": model})
    model = model_of(select(drawn(family, clusters=16, sd=1.5), settings), BUILT_IN[family], settings.models["m"])
    model = replace(model, nodes=[min(13, max(model.nodes))])
    theta = model.starts[0] + np.random.default_rng(1).normal(0, 0.2, model.starts[0].shape)
    for objective in {model.objective, (model.restricted() or model).objective}:
        at = objective(theta, ONLY)
        slopes = approx_fprime(theta[0], lambda x, f=objective: f(x[None], ONLY, order=0).value[0], 1e-4, centered=True)
        bends = approx_fprime(
            theta[0], lambda x, f=objective: f(x[None], ONLY, order=1).gradient[0], 1e-3, centered=True
        )
        np.testing.assert_allclose(at.gradient[0], slopes, 1e-3, 2e-3)
        np.testing.assert_allclose(at.hessian[0], bends, 2e-3, 2e-2)


@pytest.mark.parametrize("integration", ["laplace", "auto"])
@pytest.mark.parametrize("log_mean", [0, 6, 12])
def test_standard_errors_of_nested_counts_of_any_size(log_mean, integration):
    rng, plot = np.random.default_rng(4), np.repeat(np.arange(24), 10)
    log_means = log_mean + rng.normal(0, 1, 6).repeat(4) + rng.normal(0, 0.6, 24)
    table = {"y": rng.poisson(np.exp(log_means[plot])), "site": plot // 4, "plot": plot, "treated": plot % 2}
    fits = fit(table, "poisson", "~ treated + (1 | site / plot)", integration=integration).fits
    objective, theta = fits.model.objective, fits.maxima.theta[0]
    bends = approx_fprime(theta, lambda x: objective(x[None], ONLY, order=1).gradient[0], 1e-2, centered=True)
    np.testing.assert_allclose(fits.maxima.covariance[0].diagonal(), np.linalg.inv(-bends).diagonal(), 1e-2)


@pytest.mark.parametrize(("family", "sd"), [("bernoulli", 1), ("bernoulli", 0), ("normal", 0.7)])
def test_a_start_from_some_of_very_many_clusters_changes_no_result(family, sd, monkeypatch):
    table = drawn(family, clusters=400, size=5, sd=sd, seed=3)
    take(monkeypatch, "no pilot")
    plain = fit(table, family)
    take(monkeypatch, "a small pilot")
    piloted = fit(table, family)
    assert sd == 0 or not np.array_equal(piloted.fits.model.starts[0], plain.fits.model.starts[0])
    assert (piloted.status, piloted.loglik) == (plain.status, pytest.approx(plain.loglik, abs=1e-4))
    columns = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(piloted.intervals()[columns], plain.intervals()[columns], atol=1e-3)


@pytest.mark.parametrize(("family", "sd"), [("normal", 0.7), ("normal", 0.0), ("lognormal", 0.7)])
def test_a_start_by_moments_leads_to_the_same_fit(family, sd, monkeypatch):
    rng, (subject, item) = np.random.default_rng(8), np.indices((15, 12)).reshape(2, -1)
    y = rng.normal(0, 1, 15)[subject] + rng.normal(0, sd, 12)[item] + rng.normal(0, 0.5, 180)
    table = {"y": np.exp(y) if family == "lognormal" else y, "subject": subject, "item": item}
    keys = {"family": family, "meanlog" if family == "lognormal" else "mean": "~ (1 | subject) + (1 | item)"}
    plain = verosim.fit(table, response="y", **keys)
    take(monkeypatch, "variances by moments")
    started = verosim.fit(table, response="y", **keys)
    assert sd == 0 or not np.array_equal(started.fits.model.starts[0], plain.fits.model.starts[0])
    assert (started.status, started.loglik) == (plain.status, pytest.approx(plain.loglik, abs=1e-6))
    columns = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(started.intervals()[columns], plain.intervals()[columns], atol=1e-3)


@pytest.mark.parametrize("family", ["bernoulli", "negbinomial", "weibull"])
def test_profiles_by_the_working_hessian_end_where_those_by_the_exact_one_do(family, monkeypatch):
    table, rng = design(clusters=14, size=16)
    table["y"] = drawn(family, clusters=14, size=16)["y"]
    table["year"] = rng.permutation(len(table)) % 7
    formula = "~ x + (1 | site) + (1 | year)"
    take(monkeypatch, "working Hessian")
    quick = fit(table, family, formula)
    assert quick.fits.model.search_objective is not quick.fits.model.objective
    found = quick.intervals()[["lower", "upper"]]
    take(monkeypatch, "exact Hessian")
    np.testing.assert_allclose(found, fit(table, family, formula).intervals()[["lower", "upper"]], atol=2e-3)


@pytest.mark.parametrize("formula", ["~ arm + (1 | site)", "~ arm + (1 + x | site) + (1 | year)"])
def test_repeated_rows_are_pooled_without_changing_the_likelihood(formula):
    table = drawn("bernoulli", size=80).assign(x=lambda rows: (rows["x"] > 0) * 1.0)
    settings = FitSettings(response="y", models={"m": {"family": "bernoulli", "p": formula}})
    model = model_of(select(table, settings), BUILT_IN["bernoulli"], settings.models["m"])
    for own in (model, model.simulate(model.starts[0][0], np.random.default_rng(1), 3)):
        assert sum(piece.width for piece in own.objective.pieces) <= 8 * 4 * 2 * 2
        at = own.starts[0], np.arange(own.members)
        for pooled, whole in zip(own.objective(*at), own.marginal(*at), strict=True):
            np.testing.assert_allclose(pooled, whole, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_a_sparse_factor_gives_the_dense_fit(family, monkeypatch):
    table, rng = drawn(family, clusters=90, size=5), np.random.default_rng(2)
    table["item"] = rng.integers(40, size=len(table))
    table["y"] += (table["item"] % 3) * (1 if family == "normal" else rng.poisson(1, len(table)))
    dense = fit(table, family, "~ x + (1 | site) + (1 | item)")
    limits = dense.intervals()[["lower", "upper"]]
    take(monkeypatch, "sparse products")
    found = fit(table, family, "~ x + (1 | site) + (1 | item)")
    assert found.fits.model.marginal.pieces[0].sparsity.pattern
    assert (found.status, found.loglik) == ("ok", pytest.approx(dense.loglik, abs=1e-7))
    np.testing.assert_allclose(found.estimates()[["estimate", "se"]], dense.estimates()[["estimate", "se"]], 1e-3)
    np.testing.assert_allclose(found.intervals()[["lower", "upper"]], limits, 1e-3, 1e-4)


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "weibull"])
def test_a_vanishing_effect_needs_few_nodes_and_draws_only_a_near_mode(family):
    model = fit(drawn(family), family, "~ x + (1 + x | site)").fits.model
    model = replace(model, nodes=[27])
    theta = model.starts[0] + np.random.default_rng(2).normal(0, 0.3, (12, model.starts[0].shape[1]))
    theta[:, model.geometry.log_sds[1]] = np.random.default_rng(3).permutation(np.linspace(-8, 0, 12))
    members, marginal = np.zeros(12, int), model.marginal
    ((_, search, mode),) = marginal.modes(theta, members)
    whole = Nodes(search, mode, slice(None), gauss_hermite(27, 27), False, None).log_integrals.sum(axis=1)
    assert by_dimension(27, spans_of(search, mode, np.ones(2)))[1].min() == 5
    np.testing.assert_allclose(marginal(theta, members).value, whole, 0, 1e-6)
    np.testing.assert_allclose(model.for_draws().objective(theta, members, order=0).value, whole, 0, 1e-6)
