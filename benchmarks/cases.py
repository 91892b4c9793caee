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
