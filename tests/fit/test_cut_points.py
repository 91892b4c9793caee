"""An ordinal model has cut points in place of an intercept, and they must do all that one does."""

import numpy as np
import pandas as pd
import pytest
import verosim
from verosim.families import BUILT_IN

SHIFT = 2018


def ratings():
    rng, row = np.random.default_rng(1), np.arange(200)
    table = pd.DataFrame({"year": rng.integers(-3, 3, 200), "rater": row % 10, "f": np.array(list("abc"))[row % 3]})
    table["y"] = 1 + np.searchsorted([-1, 0, 1], 0.3 * table["year"] + rng.logistic(size=200))
    return table.assign(separated=np.where(table["f"] == "c", 4, table["y"]))


@pytest.mark.parametrize("family", ["ordinal", "ordinalprobit"])
@pytest.mark.parametrize(
    ("response", "formula"), [("y", "~ year"), ("y", "~ year + (1 | rater)"), ("separated", "~ year + f")]
)
def test_a_year_has_the_slope_of_its_distance_from_any_origin(family, response, formula):
    near, far = (
        verosim.fit(table, response=response, family=family, location=formula)
        for table in (ratings(), ratings().eval(f"year = year + {SHIFT}"))
    )
    assert (far.status, far.loglik) == (near.status, pytest.approx(near.loglik))
    wanted, found = near.intervals(), far.intervals()
    is_cut, limits = wanted["parameter"].str.startswith("cut"), ["estimate", "lower", "upper"]
    np.testing.assert_allclose(found.loc[~is_cut, limits], wanted.loc[~is_cut, limits], 1e-4, 1e-6)
    moved = wanted.loc[is_cut, "estimate"] + SHIFT * wanted["estimate"].iloc[0]
    np.testing.assert_allclose(found.loc[is_cut, "estimate"], moved, 1e-5)


def test_a_covariate_that_never_varies_is_confounded_with_the_cuts():
    found = verosim.fit(ratings().assign(size=7.0), response="y", family="ordinal", location="~ year + size")
    assert (found.status, found.fits.diagnoses[0].reason) == ("failed", "confounded")
    assert "size" in found.message


@pytest.mark.parametrize("formula", ["~ s(year) + f", "~ year + f + (1 | item)"])
def test_margins_widen_for_clusters_as_without_a_term_that_has_no_effect(formula):
    """The items and the bend do nothing, but with either the scores are those of a model with latent effects."""
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"year": np.tile([-1, 0, 1], 80), "rater": np.arange(240) // 12, "f": list("aaabbb") * 40})
    table["y"] = 1 + np.searchsorted([-1, 0, 1], rng.normal(0, 1.5, 20)[table["rater"]] + rng.logistic(size=240))
    # Each item and each year has the same ratings.
    table = pd.concat([table.assign(item=item, year=(table["year"] + item) % 5) for item in range(5)])
    plain, found = (
        verosim.fit(table, response="y", family="ordinal", location=each, clusters=["rater"]).margins("f")
        for each in ("~ year + f", formula)
    )
    assert (plain["upper"] - plain["lower"] > 3 * (plain["model_upper"] - plain["model_lower"])).all()
    np.testing.assert_allclose(found[["lower", "upper"]], plain[["lower", "upper"]], atol=0.03)


@pytest.mark.parametrize("formula", ["~ year + f", "~ year + f + (1 | rater)"])
@pytest.mark.parametrize("family", ["ordinal", "ordinalprobit", "bernoulli", "ordbeta"])
def test_the_mean_of_a_separated_level_has_the_same_interval_from_either_end(family, formula):
    table = ratings().eval(f"year = year + {SHIFT}")
    rated, lead, widths = table["separated"], BUILT_IN[family].parameters[0].name, []
    upwards = {"bernoulli": (rated > 2) * 1, "ordbeta": (rated - 1) / 3}.get(family, rated)
    for y in (upwards, upwards.max() + upwards.min() - upwards):
        found = verosim.fit(table.assign(y=y), response="y", family=family, intervals="model", **{lead: formula})
        rows = found.margins("f").iloc[-1], found.predict({"year": [SHIFT], "f": ["c"]}).iloc[0]
        widths.append([row["upper"] - row["lower"] for row in rows])
    assert 1e-5 < np.min(widths) < np.max(widths) < 0.1
    np.testing.assert_allclose(*widths, 1e-2)


@pytest.mark.parametrize("seed", range(4))
def test_a_separation_at_a_middle_cut_stays_clear_among_correlated_rows(seed):
    rng, year = np.random.default_rng(seed), np.arange(200) // 5 + SHIFT
    arm, drift = rng.integers(2, size=200), rng.normal(size=40).cumsum()[year - SHIFT]
    table = {"y": 1 + 2 * arm + (drift + rng.logistic(size=200) > drift.mean()), "arm": arm, "year": year}
    terms = verosim.fit(table, response="y", family="ordinal", location="~ arm + year").terms()
    assert terms["p_value"].iloc[0] < 0.01
