"""Data with a known truth, for each of the likelihoods that has a model of its own."""

import numpy as np
import pandas as pd
from scipy import special


def trial(rng, rows=200, log_ratio=-0.7, shifts=0.0):
    """The hazard is 0.1 in arm a at x = 0. `shifts` add to each row's logarithm of it."""
    table = pd.DataFrame({"arm": np.resize(["a", "b"], rows), "x": rng.normal(size=rows)})
    times = rng.exponential(10 * np.exp(-log_ratio * (table["arm"] == "b") - 0.5 * table["x"] - shifts))
    ends = rng.uniform(5, 40, rows)
    return table.assign(time=np.minimum(times, ends), status=1 * (times <= ends), centre=rng.choice(list("pqr"), rows))


def survey(rng, sites=120, visits=3, counts=False, slope=0.8, size=np.inf, shifts=0.0):
    """A row for each visit. At x = 0 a site is occupied half of the time, or holds 3 individuals."""
    x = rng.normal(size=sites)
    frailty = 1 if np.isinf(size) else rng.gamma(size, 1 / size, sites)
    linear = slope * x + shifts
    state = rng.poisson(3 * np.exp(linear) * frailty) if counts else rng.binomial(1, special.expit(linear))
    site = np.repeat(np.arange(sites), visits)
    wind = rng.normal(size=len(site))
    seen = rng.binomial(state[site], special.expit(-0.5 * wind))
    return pd.DataFrame({"site": [f"s{each}" for each in site], "x": x[site], "wind": wind, "seen": seen})


def choices(rng, rows=200, slope=1.0, shifts=0.0):
    """At x = 0 in the group f, the three habitats are equally likely."""
    table = pd.DataFrame({"x": rng.normal(size=rows), "sex": np.resize(["f", "m"], rows)})
    logs = np.outer(table["x"], [0, slope, 0]) + np.outer(table["sex"] == "m", [0, 0, 0.5]) + shifts
    return table.assign(habitat=np.array(["bog", "heath", "wood"])[(logs + rng.gumbel(size=logs.shape)).argmax(axis=1)])


def clustered(make, rng, count, size, sd=0.8, columns=()):
    """`count` clusters of `size` rows or sites, in the column g."""
    shifts = np.repeat(rng.normal(0, sd, (count, *columns)), size, axis=0)
    table = make(rng, count * size, shifts=shifts)
    return table.assign(g=np.repeat([f"g{each:03}" for each in range(count)], len(table) // count))


def counted(rng, sites, shifts):
    return survey(rng, sites, counts=True, shifts=shifts)
