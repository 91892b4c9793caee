"""What a mixed model reports: intervals, boundaries, tests, predictions and refits."""

import pickle

import numpy as np
import pandas as pd
import pytest
import verosim
import verosim.families
from mixed.clustered import design, drawn, fit
from scipy import integrate, special, stats

ENDS = ["estimate", "lower", "upper"]


def reported(found):
    return found.intervals(small_sample=True).set_index("term")


def test_a_balanced_normal_design_gives_the_t_test_of_the_cluster_means():
    table = drawn("normal", sd=1.5)
    means = table.groupby(["arm", "site"])["y"].mean()
    wanted = stats.ttest_ind(means["b"], means["a"])
    result = verosim.compare(table, response="y", models={"m": {"family": "normal", "mean": "~ arm + (1 | site)"}})
    estimates = result.estimates.set_index("term")
    np.testing.assert_allclose(
        estimates.loc["arm[T.b]", ["lower", "upper"]].to_numpy(float), wanted.confidence_interval(), 1e-3
    )
    assert result.terms.loc[0, ["p_value", "df_residual"]].tolist() == pytest.approx([wanted.pvalue, 6], rel=1e-3)
    assert result.pairs.loc[0, ["lower", "upper"]].tolist() == pytest.approx(wanted.confidence_interval(), rel=1e-3)
    within = table.groupby("site")["y"].var().mean()
    between = means.groupby("arm").var().mean() - within / 6
    assert estimates["reml"].iloc[-2:].tolist() == pytest.approx(np.sqrt([within, between]), rel=1e-5)
    assert result.models.loc[0, ["integration", "intervals"]].tolist() == ["exact", "satterthwaite"]
    assert len(result.random) == 8


def test_a_comparison_between_clusters_counts_them_and_one_within_counts_rows():
    table = drawn("poisson", clusters=6, size=20)
    found = fit(table, "poisson", "~ x + arm + (1 | site)", intervals="model")
    cutoff = 6 * np.log1p(stats.t.ppf(0.975, 4) ** 2 / 4)
    plain, wide = (found.intervals(each).set_index("term")[ENDS] for each in (0.95, stats.chi2.cdf(cutoff, 1)))
    np.testing.assert_allclose(reported(found).loc["x", ENDS].to_numpy(float), plain.loc["x"], 1e-4)
    np.testing.assert_allclose(reported(found).loc["arm[T.b]", ENDS].to_numpy(float), wide.loc["arm[T.b]"], 1e-3)
    p_value = found.terms().set_index("term").loc["arm", "p_value"]
    at_its_level = found.intervals(1 - p_value, small_sample=True).set_index("term").loc["arm[T.b]"]
    assert min(abs(at_its_level["lower"]), abs(at_its_level["upper"])) < 1e-3


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_units_offsets_and_row_order_change_nothing(family):
    table, rng = design(clusters=12, size=8)
    eta = table["eta"] + 0.6 * rng.normal(size=12)[table["site"]] * table["x"]
    table["y"] = rng.normal(eta, 0.5) if family == "normal" else rng.poisson(np.exp(eta + 1))
    other = table.assign(x=2000 + 1e3 * table["x"] + 1e7, site="s" + (7 * table["site"] % 12).astype(str)).sample(
        frac=1, random_state=1
    )
    plain, moved = (fit(each, family, "~ x + (1 + x | site)") for each in (table, other))
    assert (moved.status, moved.loglik) == ("ok", pytest.approx(plain.loglik, abs=1e-4))
    slopes = ["x", "sd(x | site)"]
    np.testing.assert_allclose(1e3 * reported(moved).loc[slopes, ENDS], reported(plain).loc[slopes, ENDS], 2e-3)


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_clusters_that_do_not_differ_are_a_boundary(family):
    table = pd.DataFrame({"y": [1.0, 4, 2, 6] * 5, "site": np.arange(20) // 4})
    models = {"plain": {"family": family}, "mixed": {"family": family, "mean": "~ (1 | site)"}}
    result = verosim.compare(table, response="y", models=models)
    assert result.models["status"].tolist() == ["ok", "boundary"]
    assert result.models["loglik"].diff().iloc[1] == pytest.approx(0, abs=1e-6)
    sd = result.estimates.iloc[-1]
    assert sd["estimate"] == sd["lower"] == 0 < sd["upper"] < 3
    assert result.estimates.loc[result.estimates["term"] == "Intercept", "se"].notna().all()
    assert result.tests.loc[0, ["df", "boundary", "p_value"]].tolist() == [1, True, 1]


def test_a_correlation_of_one_is_a_boundary():
    table, rng = design(clusters=10, size=10, seed=2)
    noise = pd.Series(rng.normal(0, 0.5, 100))
    # Without their own trends, the errors leave the slopes exactly in step with the intercepts.
    noise = noise.groupby(table["site"]).transform(
        lambda each: each - np.polyval(np.polyfit(table["x"][each.index], each, 1), table["x"][each.index])
    )
    table["y"] = rng.normal(size=10)[table["site"]] * (1 + 0.5 * table["x"]) + noise
    found = fit(table, "normal", "~ x + (1 + x | site)")
    correlation = found.intervals().iloc[-1]
    assert (found.status, correlation["estimate"], correlation["upper"]) == ("boundary", 1, 1)
    assert 0 < correlation["lower"] < 1


def test_the_test_of_a_variance_halves_its_p_value():
    models = {
        "plain": {"family": "poisson", "mean": "~ x"},
        "mixed": {"family": "poisson", "mean": "~ x + (1 | site)"},
        "other": {"family": "poisson", "mean": "~ x + arm + (1 | year)"},
    }
    tests = verosim.compare(drawn("poisson", sd=0.4), response="y", models=models, checks=False).tests
    assert tests[["model", "against"]].to_numpy().tolist() == [["mixed", "plain"], ["other", "plain"]]
    assert tests.loc[0, "p_value"] == pytest.approx(stats.chi2.sf(tests.loc[0, "statistic"], 1) / 2)


def test_predictions_average_over_clusters():
    found = fit(drawn("weibull", clusters=15), "weibull")
    intercept, slope, shape, sd = found.estimates()["estimate"]
    table = found.predict([{"x": 1}], quantiles=[0.3], events=["X > 4"]).set_index("quantity")
    typical = np.exp(intercept + slope) * special.gamma(1 + 1 / shape)

    def beyond(y):
        return integrate.quad(
            lambda u: stats.norm.pdf(u) * np.exp(-((y / np.exp(intercept + slope + sd * u)) ** shape)), -9, 9
        )[0]

    estimate = table["estimate"]
    assert estimate[["typical", "mean", "X > 4"]].tolist() == pytest.approx(
        [typical, typical * np.exp(sd**2 / 2), beyond(4)]
    )
    assert beyond(estimate["q0.3"]) == pytest.approx(0.7)
    assert ((table["lower"] < estimate) & (estimate < table["upper"])).all()


def test_the_bootstrap_draws_new_clusters():
    found = fit(drawn("poisson", clusters=30, size=10), "poisson", "~ x + arm + (1 | site)")
    refits = found.bootstrap(200)
    assert set(refits["status"]) == {"ok"}
    np.testing.assert_allclose(refits.iloc[:, :-1].std(), found.estimates()["se"], 0.2)


def test_weights_equal_repeated_rows():
    table = drawn("poisson").assign(w=np.arange(48) % 3 + 1)
    tallied, repeated = fit(table, "poisson", weights="w"), fit(table.loc[table.index.repeat(table["w"])], "poisson")
    pd.testing.assert_frame_equal(reported(tallied), reported(repeated), rtol=1e-3)
    pd.testing.assert_frame_equal(tallied.bootstrap(5), repeated.bootstrap(5), rtol=1e-3)


def test_each_group_of_by_has_its_own_clusters():
    table = drawn("poisson", clusters=12)
    fits = fit(table, "poisson", by="arm")
    assert fits["b"].loglik == pytest.approx(fit(table.query("arm == 'b'"), "poisson").loglik)
    assert fits["b"].random_effects()["level"].tolist() == ["1", "3", "5", "7", "9", "11"]


def test_statsmodels_results():
    table, rng = design(clusters=20)
    table["y"] = rng.poisson(np.exp(table["eta"] + 1 + 0.5 * rng.normal(size=20)[table["site"]] * table["x"]))
    found = fit(table, "poisson", "~ x + (1 + x | site)")
    results = pickle.loads(pickle.dumps(found.results))
    assert results.model.loglike(results.params) == pytest.approx(found.loglik, abs=1e-5)
    assert results.model.loglikeobs(results.params).shape == (20,)
    np.testing.assert_allclose(
        np.sqrt(np.linalg.inv(-results.model.hessian(results.params)).diagonal()), results.bse, 5e-3
    )
    assert "cor(Intercept, x | site)" in str(results.summary())


def test_labels_that_repeat_across_sites_are_nested_by_a_slash():
    table = drawn("normal", size=8)
    slash, own = (
        fit(table, "normal", "~ (1 | site / year)"),
        fit(table.assign(plot=table["site"] * 4 + table["year"]), "normal", "~ (1 | site) + (1 | plot)"),
    )
    assert slash.loglik == pytest.approx(own.loglik)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ 1 | site", "a term of its own"),
        ("~ x * (1 | site)", "a term of its own"),
        ("~ (1 | site + year)", "give each its own term"),
        ("~ (1 | sight)", 'Did you mean "site"'),
        ("~ (1 | n)", "n has one level"),
        ("~ (1 | site) + (x | site)", "varies by site twice"),
        ("~ (n | site)", "is constant"),
    ],
)
def test_slips_are_refused(formula, cause):
    with pytest.raises(verosim.InputError, match=cause):
        fit(drawn("normal"), "normal", formula)


def test_a_normal_model_with_a_row_to_each_cluster_fails():
    assert fit(drawn("normal", clusters=20, size=1), "normal").diagnosis.reason == "confounded"


def test_clusters_that_cross_too_much_are_refused(monkeypatch):
    monkeypatch.setattr("verosim.models.mixed.sparsity.MAX_LINKED", 1000)
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"a": rng.integers(4000, size=20_000), "b": rng.integers(4000, size=20_000), "y": rng.normal(size=20_000)}
    )
    with pytest.raises(verosim.InputError, match="cross too much"):
        fit(table, "normal", "~ (1 | a) + (1 | b)")


@pytest.mark.parametrize("name", verosim.families.BUILT_IN)
def test_every_family_takes_a_random_intercept(name):
    from families.textbook import trials_of

    family, (table, rng) = verosim.families.BUILT_IN[name], design(clusters=12, size=12, sd=0.5)
    eta = [
        np.asarray(table["eta"])[None] - 0.5,
        *(
            np.full((1, 1), n - 1.7) if each.is_cut else np.full((1, 1), 0.3)
            for n, each in enumerate(family.parameters[1:])
        ),
    ]
    table = table.assign(y=family.draw(rng, eta, trials_of(family), (1, len(table)))[0], n=trials_of(family).item())
    keys = {"trials": "n"} if family.needs_trials else {}
    found, plain = fit(table, name, **keys), fit(table, name, "~ x", **keys)
    assert found.status != "failed"
    assert found.loglik >= plain.loglik - 1e-3
    assert found.k == plain.k + 1
    means = found.predict([{"x": 0}]).set_index("quantity")
    assert (means["lower"] < means["upper"]).all()


def test_plots_in_pairs_give_about_the_paired_t_interval():
    rng, plot = np.random.default_rng(2), np.repeat(np.arange(8), 30)
    log_means = 6 + rng.normal(0, 1.5, 4).repeat(2) + rng.normal(0, 0.3, 8)
    table = {"y": rng.poisson(np.exp(log_means[plot])), "site": plot // 2, "plot": plot, "treated": plot % 2}
    found = verosim.fit(table, response="y", family="poisson", mean="~ treated + (1 | site / plot)")
    logs = np.log(table["y"].reshape(4, 2, 30).mean(axis=2))
    paired = stats.ttest_rel(logs[:, 1], logs[:, 0]).confidence_interval()
    assert found.intervals(small_sample=True).loc[1, ["lower", "upper"]].tolist() == pytest.approx(paired, abs=0.02)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_a_correlated_slope_on_a_treatment_of_whole_clusters_is_not_estimated(family, integration):
    table = drawn(family, clusters=30)
    found = fit(table, family, "~ arm + (1 + arm | site)", integration=integration)
    assert found.status == "failed" and "cannot tell sd(arm[T.b] | site)" in found.message
    assert fit(table, family, "~ arm + (0 + arm || site)", integration=integration).status == "ok"


def test_two_normal_rows_a_cluster_allow_a_slope_only_if_its_covariate_differs_between_clusters():
    table = drawn("normal", clusters=80, size=2)
    assert fit(table, "normal", "~ x + (1 + x | site)").status != "failed"
    assert fit(table.assign(x=[0, 1] * 80), "normal", "~ x + (1 + x | site)").diagnosis.reason == "confounded"


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_groups_without_covariates_are_fitted_as_each_alone(family):
    table = drawn(family, size=8).assign(half=["first", "second"] * 32)
    models = {"m": {"family": family, "mean": "~ (1 | site)"}}
    found = verosim.compare(table, response="y", models=models, by="half", checks=False).models
    alone = [fit(rows, family, "~ (1 | site)").loglik for _, rows in table.groupby("half")]
    np.testing.assert_allclose(found["loglik"], alone)
