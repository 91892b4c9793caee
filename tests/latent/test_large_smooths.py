"""What makes large fits quick and small changes none of their answers."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
import verosim
from routes import take


def curves(rows=500):
    rng = np.random.default_rng(1)
    a, b, w = rng.random((3, rows))
    site = rng.integers(12, size=rows)
    linear = 1 + np.sin(5 * a) + (b - 0.5) ** 2 + 0.3 * w + rng.normal(0, 0.3, 12)[site]
    responses = {"poisson": rng.poisson(np.exp(linear)), "normal": rng.normal(linear, np.exp(b) / 4)}
    labels = {"site": site.astype(str), "arm": rng.choice(["p", "q"], rows)}
    return pd.DataFrame({"a": a, "b": b, "w": w, "cox": rng.exponential(np.exp(-linear)), **responses, **labels})


@pytest.mark.parametrize(
    ("family", "formulas"),
    [
        ("poisson", {"mean": "~ w + s(a) + s(b)"}),
        ("poisson", {"mean": "~ w + s(a, b)"}),
        ("poisson", {"mean": "~ arm + s(a, by=arm)"}),
        ("poisson", {"mean": "~ w + s(a) + (1 | site)"}),
        ("normal", {"mean": "~ w + s(a)", "sd": "~ s(b)"}),
        ("cox", {"hazard": "~ w + s(a)"}),
    ],
)
def test_sums_of_powers_give_the_fit_of_the_dense_design(monkeypatch, family, formulas):
    table, answers = curves(), []
    for route in ("sums of powers", "sums of columns"):
        take(monkeypatch, route)
        fit = verosim.fit(table, response=family, family=family, **formulas)
        assert fit.fits.model.design.columns[1][0].is_piecewise == (route == "sums of powers")
        points = table.head(3)[fit.fits.model.structure.columns].to_dict("records")
        tables = fit.estimates()[["estimate", "se"]], fit.smooths()["edf"], fit.predict(points)[["lower", "upper"]]
        answers.append(np.concatenate([[fit.loglik], *map(np.ravel, tables)]))
    assert answers[0] == pytest.approx(answers[1], rel=1e-6, nan_ok=True)


@pytest.mark.parametrize(("family", "formulas"), [("poisson", {"mean": "~ s(a)"}), ("cox", {"hazard": "~ a"})])
def test_a_fit_frees_its_arrays_without_the_garbage_collector(family, formulas):
    gc.disable()
    try:
        fit = verosim.fit(curves(), response=family, family=family, **formulas)
        fit.predict([{"a": 0.5}])
        sample = weakref.ref(fit.fits.model.sample)
        del fit
        assert sample() is None
    finally:
        gc.enable()
