"""Latent models against dense algebra, written from the definitions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import verosim
from latent.correlated import fit, in_series, model_for, on_map, rows, values
from scipy import interpolate, optimize, stats
from verosim.inference.restricted import restricted

TABLE = rows()
ONLY = np.zeros(1, int)


def design(table):
    return np.column_stack([np.ones(len(table)), table["w"]])


def series_covariance(table, at):
    return at["sd(ar1)"] ** 2 * in_series(table, at["rho(ar1)"])


def field_covariance(table, at, smoothness=0.5):
    return at["sd(field)"] ** 2 * on_map(table, at["range(field)"], smoothness)


def arm_covariance(table, at):
    site = table["site"].to_numpy(object)
    return at["sd(w | site)"] ** 2 * np.outer(table["w"], table["w"]) * (site[:, None] == site)


@pytest.mark.parametrize(
    ("terms", "parts"),
    [
        ("ar1(time | site)", [series_covariance]),
        ("field(east, north)", [field_covariance]),
        ("field(east, north, smoothness=1.5)", [lambda table, at: field_covariance(table, at, 1.5)]),
        ("field(east, north, smoothness=2.5)", [lambda table, at: field_covariance(table, at, 2.5)]),
        (
            "ar1(time | site) + field(east, north) + (0 + w | site)",
            [series_covariance, field_covariance, arm_covariance],
        ),
    ],
)
def test_a_normal_likelihood_is_the_dense_one(terms, parts):
    found = model_for(TABLE, f"~ w + {terms}")
    theta = found.starts[0] + 0.1
    reported = found.coefficients.reported(found.coefficients.free(theta, ONLY))[0]
    at = {
        name.term or name.parameter: each
        for name, each in zip(found.coefficients.printed.names, reported, strict=False)
    }
    theta[:, len(at) :] = 0
    covariance = at["sd"] ** 2 * np.eye(len(TABLE)) + sum(part(TABLE, at) for part in parts)
    wanted = stats.multivariate_normal(design(TABLE) @ [at["Intercept"], at["w"]], covariance).logpdf(TABLE["y"])
    assert found.objective(theta, ONLY, order=0).value[0] == pytest.approx(
        wanted, abs=0.02 if "smoothness" in terms else 1e-3
    )


def test_the_maximum_and_reml_are_the_dense_ones():
    x, y = design(TABLE), TABLE["y"].to_numpy()

    def deviance(logs, is_restricted):
        covariance = np.exp(2 * logs[0]) * np.eye(len(y)) + np.exp(2 * logs[1]) * in_series(
            TABLE, np.exp(-np.exp(logs[2]))
        )
        information = x.T @ np.linalg.solve(covariance, x)
        mean = x @ np.linalg.solve(information, x.T @ np.linalg.solve(covariance, y))
        return (
            -2 * stats.multivariate_normal(mean, covariance).logpdf(y)
            + is_restricted * np.linalg.slogdet(information)[1]
        )

    found = fit(TABLE, "~ w + ar1(time | site)")
    for fits, is_restricted in ((found.fits, False), (restricted(found.fits), True)):
        best = optimize.minimize(deviance, [-0.5, 0, -1], (is_restricted,)).x
        assert fits.estimates[0, 2:5] == pytest.approx([*np.exp(best[:2]), np.exp(-np.exp(best[2]))], rel=2e-3)
    assert -2 * found.loglik == pytest.approx(optimize.minimize(deviance, [-0.5, 0, -1], (False,)).fun, abs=1e-4)
    assert found.k == 5


def test_a_count_likelihood_is_laplaces():
    found = fit(TABLE, "~ w + ar1(time | site) + field(east, north)", "poisson", "count")
    at, y = values(found), TABLE["count"].to_numpy()
    sizes, axes = np.linalg.eigh(series_covariance(TABLE, at) + field_covariance(TABLE, at))
    root, fixed, effects = axes * np.sqrt(np.abs(sizes)), design(TABLE) @ [at["Intercept"], at["w"]], np.zeros(len(y))
    for _ in range(60):
        mean = np.exp(fixed + root @ effects)
        curvature = np.eye(len(y)) + root.T * mean @ root
        effects += np.linalg.solve(curvature, root.T @ (y - mean) - effects) / 2
    wanted = stats.poisson.logpmf(y, mean).sum() - effects @ effects / 2 - np.linalg.slogdet(curvature)[1] / 2
    assert found.loglik == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("family", "response", "formula", "keys"),
    [
        ("normal", "y", "~ s(x) + (1 | site)", {"sd": "~ s(w) + ar1(time)"}),
        ("negbinomial", "count", "~ s(x, by=arm) + ar1(time) + (1 + w | site)", {}),
        ("bernoulli", "hit", "~ s(x, w) + field(east, north)", {"links": {"p": "probit"}}),
        ("normal", "y", "~ w + ar1(time | site)", {"censored": "y > 1", "weights": "1 + (w > 0)"}),
    ],
)
def test_derivatives_are_those_of_the_value(family, response, formula, keys):
    model = model_for(TABLE, formula, family, response, **keys)
    theta = model.starts[0] + 0.05
    at, steps = model.objective(theta, ONLY), 1e-4 * np.eye(theta.shape[1])[: model.design.searched]
    up, down = (model.objective(theta + each, np.zeros(len(steps), int), order=1) for each in (steps, -steps))
    assert at.gradient[0, : len(steps)] == pytest.approx((up.value - down.value) / 2e-4, abs=2e-3)
    assert at.hessian[0, : len(steps)] == pytest.approx((up.gradient - down.gradient) / 2e-4, rel=5e-3, abs=0.02)


def test_a_smooth_is_the_smoothing_spline_that_reml_chooses():
    """With a knot at every value. SciPy's spline gives the smoother matrix at each smoothing parameter."""
    x = np.sort(np.random.default_rng(3).uniform(0, 6, 18))
    y = np.sin(x) + np.random.default_rng(4).normal(0, 0.3, 18)

    def smoother(log_penalty):
        return np.column_stack(
            [interpolate.make_smoothing_spline(x, each, lam=np.exp(log_penalty))(x) for each in np.eye(18)]
        )

    def criterion(log_penalty):
        """Wahba's generalised maximum likelihood, which is REML with the variance profiled out."""
        rest = np.eye(18) - smoother(log_penalty)
        return np.log(y @ rest @ y) - np.log(np.sort(np.linalg.eigvals(rest).real)[2:]).mean()

    matrix = smoother(best := optimize.minimize_scalar(criterion, bounds=(-6, 4)).x)
    found = fit(pd.DataFrame({"x": x, "y": y}), "~ s(x)")
    assert found.smooths()["edf"].iloc[0] == pytest.approx(matrix.trace() - 1, abs=0.02)
    # The wiggles keep REML's variance, and the rows' own is that of maximum likelihood.
    curve = smoother(best + np.log(values(found)["sd"] ** 2 / (y @ (y - matrix @ y) / 16))) @ y
    assert found.predict(pd.DataFrame({"x": x}))["estimate"].to_numpy() == pytest.approx(curve, abs=2e-3)


@pytest.mark.parametrize(
    ("term", "covariance_of", "columns"),
    [
        ("ar1(time | site)", series_covariance, ["time", "site"]),
        ("field(east, north)", field_covariance, ["east", "north"]),
    ],
)
def test_predictions_are_krigings(term, covariance_of, columns):
    """Before, among and after the data, at a known point, and in a new series."""
    new = pd.DataFrame({"time": [-2, 10.25, 33, TABLE["time"][0], 5], "site": ["p", "q", "r", TABLE["site"][0], "new"]})
    new = new.assign(east=[0, 3, 30, TABLE["east"][0], 5], north=[-1, 4, 30, TABLE["north"][0], 5], w=1.0)
    found = fit(TABLE, f"~ w + {term}")
    reml = restricted(found.fits)
    at = dict(zip(values(found), reml.estimates[0], strict=False))
    joint, count = covariance_of(pd.concat([TABLE, new]), at), len(TABLE)
    weights = np.linalg.solve(joint[:count, :count] + at["sd"] ** 2 * np.eye(count), joint[:count, count:]).T
    slopes = [at["Intercept"], at["w"]]
    means = design(new) @ slopes + weights @ (TABLE["y"] - design(TABLE) @ slopes)
    variances = np.diag(joint[count:, count:] - weights @ joint[:count, count:])
    table = found.predict(new[["w", *columns]], quantiles=[0.9]).set_index("quantity")
    assert table.loc["mean", "estimate"].to_numpy() == pytest.approx(means, abs=2e-3)
    assert table.loc["q0.9", "estimate"].to_numpy() == pytest.approx(
        stats.norm.ppf(0.9, means, np.sqrt(variances + at["sd"] ** 2)), abs=5e-3
    )
    # The coefficients' and the variances' own uncertainty adds to that of the effects.
    widths = (table.loc["mean", "upper"].to_numpy() - means) / (1.96 * np.sqrt(variances))
    assert ((widths > 1) & (widths < 2)).all()


def test_units_and_row_order_change_nothing():
    formula = "~ s(x) + ar1(time | site) + field(east, north)"
    other = TABLE.iloc[::-1].assign(
        x=lambda t: 2000 + t.x / 100, time=lambda t: 24 * t.time + 1e6, y=lambda t: 50 * t.y
    )
    one, other = fit(TABLE, formula), fit(other.assign(east=1e3 * other.east + 5e5, north=1e3 * other.north), formula)
    assert other.loglik + len(TABLE) * np.log(50) == pytest.approx(one.loglik, abs=1e-3)
    assert values(other)["rho(ar1)"] ** 24 == pytest.approx(values(one)["rho(ar1)"], rel=1e-3)
    assert values(other)["range(field)"] == pytest.approx(1e3 * values(one)["range(field)"], rel=1e-3)
    assert other.smooths()["edf"].iloc[0] == pytest.approx(one.smooths()["edf"].iloc[0], abs=0.01)


def test_weights_are_repeated_rows():
    table, formula = TABLE.assign(times=1 + np.arange(len(TABLE)) % 3), "~ s(x) + ar1(time | site)"
    weighted = fit(table, formula, "poisson", "count", weights="times")
    repeated = fit(table.loc[table.index.repeat(table["times"])], formula, "poisson", "count")
    assert weighted.loglik == pytest.approx(repeated.loglik, abs=1e-4)


def test_longitudes_and_latitudes_give_kilometres():
    """A degree at the equator is 111.195 km. The map crosses the date line."""
    table = TABLE.assign(lon=(TABLE["east"] / 111.195 + 179.95 + 180) % 360 - 180, lat=TABLE["north"] / 111.195)
    flat, globe = (fit(table, f"~ w + field({axes})") for axes in ("east, north", "lon=lon, lat=lat"))
    assert values(globe)["range(field)"] == pytest.approx(values(flat)["range(field)"], rel=1e-3)


def test_a_basis_grows_to_follow_many_waves():
    x = np.random.default_rng(5).uniform(0, 1, 600)
    table = pd.DataFrame({"x": x, "y": np.random.default_rng(6).normal(np.sin(40 * np.pi * x), 0.3)})
    assert values(fit(table, "~ s(x)"))["sd"] == pytest.approx(0.3, rel=0.1)


def test_the_ends_of_a_cycle_meet():
    found = fit(TABLE, "~ s(x, cycle=6)").predict([{"x": 0.2}, {"x": 6.2}, {"x": 2}])["estimate"]
    assert found[0] == pytest.approx(found[1]) and abs(found[2] - found[0]) > 0.2


def test_clusters_beside_a_straight_smooth_are_the_mixed_models():
    rng = np.random.default_rng(2)
    table = TABLE.assign(
        y=TABLE["w"] + TABLE["site"].map(dict(zip("pqrst", range(5), strict=True))) + rng.normal(size=90)
    )
    smooth, line = fit(table, "~ s(w) + (1 | site)"), fit(table, "~ w + (1 | site)")
    assert smooth.smooths()["shape"].tolist() == ["straight"]
    assert smooth.loglik == pytest.approx(line.loglik, abs=1e-3)
    pd.testing.assert_frame_equal(smooth.random_effects(), line.random_effects(), atol=1e-3)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ x + s(x)", "holds a straight line in x"),
        ("~ s(x) + s(x, by=arm)", "holds a straight line in x"),
        ("~ arm * s(x)", "must be a term of its own"),
        ("~ s(x, k=5)", "write s(x), s(x, z)"),
        ("~ s(arm)", "needs numbers or dates"),
        ("~ s(hit)", "at least 3 different values"),
        ("~ s(x, by=w)", "w holds numbers"),
        ("~ s(log(hit))", "not finite"),
        ("~ ar1(hit | site)", "Use (1 | site)"),
        ("~ ar1(time) + ar1(time)", "twice"),
        ("~ field(east)", "write field(x, y)"),
        ("~ field(lon=east, lat=100 * north)", "needs degrees"),
    ],
)
def test_a_slip_is_named(formula, message):
    with pytest.raises(verosim.InputError) as error:
        fit(TABLE, formula)
    assert message in str(error.value)


def test_too_many_places_are_refused_at_once():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(100_001, 3)), columns=["east", "north", "y"])
    with pytest.raises(verosim.InputError, match="100,001 different places"):
        fit(table, "~ field(east, north)")


def test_a_nugget_of_0_leaves_the_degrees_of_freedom():
    """Smooth paths have no noise of their own, and a slope within them rests on far more than a few rows."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"site": np.repeat(range(8), 6), "time": np.tile(range(6), 8), "w": rng.normal(size=48)})
    found = fit(table.assign(y=rng.normal(size=(8, 6)).cumsum(axis=1).cumsum(axis=1).ravel()), "~ w + ar1(time | site)")
    assert values(found)["sd"] == 0
    assert 20 < found.terms()["df_residual"].iloc[0] < 48


def test_curves_of_a_mean_and_its_spread_pass_a_lone_far_row():
    """Engel's richest household lies far beyond the others."""
    households = sm.datasets.engel.load_pandas().data
    found, line = (fit(households, term, response="foodexp", sd=term) for term in ("~ s(income)", "~ income"))
    assert found.status == "ok"
    assert found.loglik > line.loglik
