"""Seeded rows with a curve, series, a field and clusters in them."""

import numpy as np
import pandas as pd
import verosim
import verosim.families
from scipy import special
from verosim.api.analysis import sample_of
from verosim.models.build import model_of
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings


def rows(count=90, seed=1):
    """Times are uneven, and some times and places are shared by two rows."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 10, (count * 2 // 3, 2))[rng.integers(0, count * 2 // 3, count)]
    table = pd.DataFrame(places, columns=["east", "north"])
    table["site"], table["arm"] = rng.choice(list("pqrst"), count), rng.choice(["a", "b"], count)
    table["time"], table["x"], table["w"] = (
        rng.integers(0, 60, count) / 2,
        rng.uniform(0, 6, count),
        rng.normal(size=count),
    )
    covariance = 0.5 * in_series(table, 0.8) + 0.5 * on_map(table, 3) + 1e-9 * np.eye(count)
    eta = np.sin(table["x"]) + 0.4 * table["w"] + np.linalg.cholesky(covariance) @ rng.normal(size=count)
    return table.assign(
        y=rng.normal(eta, 0.4), count=rng.poisson(np.exp(1 + eta)), hit=rng.binomial(1, special.expit(2 * eta))
    )


def in_series(table, rho):
    time, site = table["time"].to_numpy(), table["site"].to_numpy(object)
    return rho ** np.abs(time[:, None] - time) * (site[:, None] == site)


def on_map(table, reach, smoothness=0.5):
    """Matérn's correlation, from its definition."""
    at = table[["east", "north"]].to_numpy()
    distances = np.maximum(np.linalg.norm(at[:, None] - at, axis=2) / reach, 1e-12)
    return 2 ** (1 - smoothness) / special.gamma(smoothness) * distances**smoothness * special.kv(smoothness, distances)


def fit(table, formula, family="normal", response="y", **keys):
    lead = verosim.families.BUILT_IN[family].parameters[0].name
    return verosim.fit(table, response=response, family=family, **{lead: formula} | keys)


def model_for(table, formula, family="normal", response="y", censored=None, weights=None, **keys):
    """Not yet fitted."""
    found = verosim.families.BUILT_IN[family]
    model = ModelSettings(family=family, **{found.parameters[0].name: formula} | keys)
    settings = FitSettings(
        kind="fit", data="rows", response=response, censored=censored, weights=weights, models={"m": model}
    )
    return model_of(sample_of(table, settings), found, model)


def values(found):
    """The estimates by term, or for a constant by parameter."""
    table = found.estimates()
    return dict(zip(table["term"].where(table["term"] != "", table["parameter"]), table["estimate"], strict=True))
