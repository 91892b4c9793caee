"""Each family at mid-range parameters, fixed before any coverage was measured."""

import numpy as np
import pandas as pd
from verosim.families import BUILT_IN
from verosim.families.distribution import Distribution

TRIALS = 20
TRUTH = {
    "bernoulli": {"p": 0.4},
    "binomial": {"p": 0.4},
    "betabinomial": {"p": 0.4, "rho": 0.15},
    "poisson": {"mean": 4},
    "negbinomial": {"mean": 4, "size": 2},
    "zipoisson": {"mean": 4, "zero": 0.3},
    "zinegbinomial": {"mean": 6, "size": 3, "zero": 0.3},
    "normal": {"mean": 10, "sd": 2},
    "lognormal": {"meanlog": 1, "sdlog": 0.7},
    "exponential": {"mean": 3},
    "gamma": {"mean": 3, "shape": 2},
    "weibull": {"scale": 3, "shape": 1.5},
    "beta": {"mean": 0.4, "precision": 8},
    "student": {"location": 10, "scale": 2, "df": 4},
    "loglogistic": {"scale": 3, "shape": 3},
    "gompertz": {"rate": 0.05, "shape": 0.4},
    "gengamma": {"mu": 1, "sigma": 0.7, "q": 0.5},
    "invgaussian": {"mean": 3, "shape": 6},
    "gev": {"location": 10, "scale": 2, "shape": 0.1},
    "tweedie": {"mean": 3, "dispersion": 2, "power": 1.5},
    "compoisson": {"mean": 4, "nu": 2},
    "hurdlepoisson": {"mean": 4, "zero": 0.3},
    "hurdlenegbinomial": {"mean": 6, "size": 3, "zero": 0.3},
    "hurdlegamma": {"mean": 3, "shape": 2, "zero": 0.3},
    "hurdlelognormal": {"meanlog": 1, "sdlog": 0.7, "zero": 0.3},
    "zibinomial": {"p": 0.4, "zero": 0.3},
    "ordbeta": {"mean": 0.4, "precision": 8, "cut0": -1.8, "cut1": 1},
    "ordinal": {"location": 0, "cut1": -1.4, "cut2": -0.4, "cut3": 0.4, "cut4": 1.4},
    "vonmises": {"direction": 1, "kappa": 2},
    "wrappedcauchy": {"direction": 1, "rho": 0.6},
}


def simulate(name, rows, rng, shift=0.0):
    """A table with the response `y`, and the keys that read it. `shift` moves the first parameter on its link scale."""
    family = BUILT_IN[name]
    first, trials = family.parameters[0], TRIALS if family.needs_trials else None
    values = TRUTH[name] | {first.name: first.from_link(first.to_link(TRUTH[name][first.name]) + shift)}
    table = pd.DataFrame({"y": Distribution(family, values, trials).draw(rng, rows)})
    if trials:
        return table.assign(trials=np.full(rows, trials)), {"response": "y", "trials": "trials"}
    return table, {"response": "y"}


def clustered(name, rows, rng):
    """A table in clusters of 15 rows, its keys, and the model with a slope and a random intercept."""
    x, cluster = rng.normal(size=rows), np.arange(rows) // 15
    table, keys = simulate(name, rows, rng, 0.3 * x + rng.normal(0, 0.5, cluster[-1] + 1)[cluster])
    model = {"family": name, BUILT_IN[name].parameters[0].name: "~ x + (1 | cluster)"}
    return table.assign(x=x, cluster=cluster), keys, model


def switching(name, rows, rng):
    """A table from two states that each last ten rows on average, and the keys of `kind: states` that read it."""
    family = BUILT_IN[name]
    unit = family.units([each.to_link(TRUTH[name][each.name]) for each in family.parameters])[0]
    state = np.cumsum(rng.random(rows) < 0.1) % 2
    table, keys = simulate(name, rows, rng, 2 * unit * state)
    response = {"family": name} | {key: column for key, column in keys.items() if key != "response"}
    return table.assign(time=np.arange(rows)), {"responses": {"y": response}, "order": "time"}
