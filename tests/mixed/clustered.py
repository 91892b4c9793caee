"""Seeded rows in clusters."""

import numpy as np
import pandas as pd
import verosim
import verosim.families
from scipy import special


def design(clusters=8, size=6, seed=1, sd=0.7):
    """`eta` has a slope, a treatment of whole clusters, and a random intercept."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(clusters), size)
    table = pd.DataFrame({"site": site, "x": rng.normal(size=len(site)), "arm": np.where(site % 2, "b", "a"), "n": 8})
    table["year"] = rng.permutation(len(site)) % 4
    return table.assign(eta=0.5 + 0.4 * table["x"] + 0.5 * (site % 2) + rng.normal(0, sd, clusters)[site]), rng


def drawn(family, **options):
    table, rng = design(**options)
    eta = table["eta"].to_numpy()
    draws = {
        "normal": lambda: rng.normal(eta, 0.8),
        "lognormal": lambda: rng.lognormal(eta, 0.5),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negbinomial": lambda: rng.negative_binomial(2, 2 / (2 + np.exp(eta + 1))),
        "binomial": lambda: rng.binomial(8, special.expit(eta - 1)),
        "bernoulli": lambda: rng.binomial(1, special.expit(eta - 1)),
        "weibull": lambda: np.exp(eta) * rng.weibull(1.6, len(eta)),
    }
    return table.drop(columns="eta").assign(y=draws[family]().astype(float))


def fit(table, family, formula="~ x + (1 | site)", **keys):
    lead = verosim.families.BUILT_IN[family].parameters[0].name
    trials = {"trials": "n"} if family == "binomial" else {}
    return verosim.fit(table, response="y", family=family, **{lead: formula} | trials | keys)
