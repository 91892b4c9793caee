"""Limits that lie far out, or beside another coefficient's boundary."""

import numpy as np
import pandas as pd
import verosim


def test_a_cut_point_at_its_limit_leaves_the_mean_the_profile_of_a_beta():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"y": rng.beta(3, 4, 16)})
    both = verosim.compare(
        table, response="y", models={each: {"family": each} for each in ("beta", "ordbeta")}, checks=False
    )
    means = both.means.query("quantity == 'mean'").set_index("model")
    # Masses at 0 and 1 can only widen the interval, and 16 rows leave them little room.
    assert 0 < means.loc["ordbeta", "upper"] - means.loc["beta", "upper"] + 1e-3 < 0.08
    assert 0 < means.loc["beta", "lower"] - means.loc["ordbeta", "lower"] + 1e-3 < 0.08


def test_a_mean_of_values_all_below_a_limit_is_at_most_that_limit():
    table = pd.DataFrame({"low": [0.0] * 30, "high": 0.5})
    models = {each: {"family": each} for each in ("lognormal", "gamma", "weibull")}
    found = verosim.compare(table, response={"lower": "low", "upper": "high"}, models=models, checks=False)
    assert found.means.query("quantity == 'median'")["upper"].between(0.499, 0.501).all()
