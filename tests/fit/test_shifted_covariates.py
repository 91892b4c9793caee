"""An ordinal model has no intercept, so its cut points must absorb a covariate that lies far from 0."""

import numpy as np
import pandas as pd
import pytest
import verosim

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
