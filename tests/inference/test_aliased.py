"""A formula that the data determine only in part."""

import numpy as np
import pandas as pd
import pytest
import verosim


def counts(cells, seed=1):
    frame = pd.DataFrame(cells * 5, columns=["a", "b"])
    return frame.assign(y=np.random.default_rng(seed).poisson(9, len(frame)), cell=frame["a"] + frame["b"])


def poisson(frame, mean, **keys):
    return verosim.fit(frame, response="y", family="poisson", mean=mean, **keys)


@pytest.mark.parametrize("empty", [("p", "u"), ("q", "u"), ("q", "w")])
def test_an_empty_cell_is_named_and_the_rest_is_fitted(empty):
    frame = counts([(a, b) for a in "pq" for b in "uvw" if (a, b) != empty])
    found, cells = poisson(frame, "~ a * b"), poisson(frame, "~ cell")
    assert (found.status, found.k, found.loglik) == ("ok", 5, pytest.approx(cells.loglik))
    assert "No row has (a = {}, b = {})".format(*empty) in found.message
    means = found.predict([{"a": "p", "b": "v"}, dict(zip("ab", empty, strict=True))])[["estimate", "lower", "upper"]]
    np.testing.assert_allclose(means.iloc[0], cells.predict([{"cell": "pv"}])[means.columns].iloc[0], 1e-5)
    assert means.iloc[1].isna().all()
    is_empty = found.intervals()[["estimate", "se", "lower", "upper"]].isna()
    assert is_empty.any(axis=None)
    assert (is_empty.nunique(axis=1) == 1).all()
    assert found.bootstrap(5).iloc[:, :-1].isna().all().tolist() == is_empty["estimate"].tolist()
    assert found.results.aic == pytest.approx(10 - 2 * found.loglik)


@pytest.mark.parametrize("formula", ["~ a + b", "~ a / b"])
def test_nested_factors_with_labels_of_their_own(formula):
    frame = counts([("p", "p1"), ("p", "p2"), ("q", "q1"), ("q", "q2")])
    models = {"sites": {"family": "poisson", "mean": "~ a"}, "plots": {"family": "poisson", "mean": formula}}
    result = verosim.compare(frame, response="y", models=models)
    assert result.models["k"].tolist() == [2, 4]
    assert result.models.loc[1, "loglik"] == pytest.approx(poisson(frame, "~ b").loglik)
    assert result.tests["df"].tolist() == [2]


def test_each_of_many_groups_has_its_own_empty_cells():
    full, lacking = [(a, b) for a in "pq" for b in "uv"], [("p", "u"), ("p", "v"), ("q", "u"), ("q", "u")]
    frame = pd.concat(counts(lacking if group % 2 else full, group).assign(g=group) for group in range(30))
    fits = poisson(frame, "~ a * b", by="g")
    assert [each.k for each in fits.values()] == [4, 3] * 15
    assert fits["7"].loglik == pytest.approx(poisson(frame[frame["g"] == 7], "~ cell").loglik)


def test_numbers_that_repeat_each_other_are_still_refused():
    frame = counts([("p", "u"), ("q", "v")]).assign(x=np.arange(10.0), twice=2 * np.arange(10.0))
    assert poisson(frame, "~ a + x + twice").diagnosis.reason == "confounded"
