"""The seeded tables that verosim and its peers are timed on. No continuous column has ties."""

import numpy as np
import pandas as pd
from scipy.special import expit


def weibull(rng, rows, shape, scale):
    return pd.DataFrame({"y": scale * rng.weibull(shape, rows)})


def negative_binomial(rng, mean, size=2):
    return rng.negative_binomial(size, size / (size + mean))


def betabinomial(rng, rows=70):
    forest, site, trials = rng.integers(2, size=rows), rng.integers(3, size=rows), rng.integers(5, 120, rows)
    p = expit(0.3 - 0.6 * forest + 0.3 * site)
    successes = rng.binomial(trials, rng.beta(5 * p, 5 * (1 - p)))
    return pd.DataFrame({"y": successes, "n": trials, "forest": letters(forest), "site": letters(site)})


def counts(rng, rows):
    x, level = rng.normal(size=rows), rng.integers(5, size=rows)
    return pd.DataFrame({"y": negative_binomial(rng, np.exp(1 + 0.4 * x + 0.2 * level)), "x": x, "g": letters(level)})


def groups(rng, count=2000, each=50):
    group = np.repeat(np.arange(count), each)
    scale, shape = rng.uniform(1, 5, count)[group], rng.uniform(0.7, 3, count)[group]
    return pd.DataFrame({"y": scale * rng.weibull(shape), "g": group})


def clustered(rng, response, rows, clusters):
    """The rows come in no order, and the clusters' sizes differ."""
    x, g = rng.normal(size=rows), rng.integers(clusters, size=rows)
    intercept, slope = rng.multivariate_normal([0, 0], [[0.64, 0.12], [0.12, 0.25]], clusters)[g].T
    linear = 0.3 + 0.5 * x + intercept
    y = {
        "normal": lambda: rng.normal(linear + slope * x),
        "counts": lambda: negative_binomial(rng, np.exp(1 + linear)),
        "binary": lambda: rng.binomial(1, expit(linear)),
    }[response]()
    return pd.DataFrame({"y": y, "x": x, "g": g})


def crossed(rng, rows=8000, subjects=300, items=25, is_binary=True):
    x, g, h = rng.normal(size=rows), rng.integers(subjects, size=rows), rng.integers(items, size=rows)
    linear = 0.3 + 0.5 * x + rng.normal(0, 0.8, subjects)[g] + rng.normal(0, 0.5, items)[h]
    return pd.DataFrame(
        {"y": rng.binomial(1, expit(linear)) if is_binary else rng.normal(linear), "x": x, "g": g, "h": h}
    )


def cluster_trial(rng, clusters=20, each=4, trials=10):
    g = np.repeat(np.arange(clusters), each)
    p = expit(0.6 * (g % 2) + rng.normal(0, 0.5, clusters)[g])
    return pd.DataFrame({"y": rng.binomial(trials, p), "n": trials, "x": g % 2, "g": g})


def chains(rng, sequences=20, length=5000):
    state = np.empty((length, sequences), int)
    state[0] = rng.random(sequences) < 1 / 3
    for time in range(1, length):
        state[time] = rng.random(sequences) < np.where(state[time - 1], 0.8, 0.1)
    state = state.T.ravel()
    return pd.DataFrame({"y": rng.normal(2.5 * state, 1 + 0.5 * state), "g": np.repeat(np.arange(sequences), length)})


def curves(rng, rows=100_000):
    a, b, c, d = rng.random((4, rows))
    linear = 0.5 + 0.6 * np.sin(2 * np.pi * a) + 0.3 * np.exp(b) - 2 * (c - 0.5) ** 2 + 0.2 * np.cos(3 * d)
    return pd.DataFrame({"y": rng.poisson(np.exp(linear)), "a": a, "b": b, "c": c, "d": d})


def series(rng, sites=100, length=100, rho=0.7, sd=0.5):
    path = np.empty((length, sites))
    path[0] = rng.normal(0, sd, sites)
    for time in range(1, length):
        path[time] = rng.normal(rho * path[time - 1], sd * np.sqrt(1 - rho**2))
    time, g = np.indices(path.shape).reshape(2, -1)
    x = rng.normal(size=path.size)
    return pd.DataFrame({"y": rng.poisson(np.exp(1 + 0.3 * x + path.ravel())), "x": x, "time": time, "g": g})


def field(rng, places, reach=0.1, sd=0.7, waves=2000):
    """A sum of waves with Cauchy frequencies, whose correlation is exp(-distance / reach)."""
    east, north = rng.random((2, places))
    frequencies = rng.normal(size=(waves, 2)) / np.abs(rng.normal(size=(waves, 1))) / reach
    phases = rng.uniform(0, 2 * np.pi, waves)
    heights = sum(np.cos(u * east + v * north + phase) for (u, v), phase in zip(frequencies, phases, strict=True))
    x = rng.normal(size=places)
    y = rng.poisson(np.exp(1 + 0.3 * x + sd * np.sqrt(2 / waves) * heights))
    return pd.DataFrame({"y": y, "x": x, "east": east, "north": north})


def lifetimes(rng, rows=100_000, covariates=10):
    x = rng.normal(size=(rows, covariates))
    event, loss = rng.exponential(np.exp(-x @ np.linspace(-0.5, 0.5, covariates))), rng.exponential(2, rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=np.minimum(event, loss), died=(event < loss).astype(int))


def repeated_counts(rng, sites=1000, visits=4):
    """A site's visits are adjacent rows."""
    g = np.repeat(np.arange(sites), visits)
    x, wind = rng.normal(size=sites), rng.normal(size=g.size)
    animals = rng.poisson(np.exp(1.2 + 0.5 * x))
    return pd.DataFrame({"y": rng.binomial(animals[g], expit(-0.6 * wind)), "x": x[g], "wind": wind, "g": g})


def letters(codes):
    return np.array(list("abcde"))[codes]


def _steps(rng):
    """As many as the elk took, and as skewed."""
    return weibull(rng, 716, 0.65, 0.8)


TABLES = {
    "intervals": _steps,
    "bootstrap": _steps,
    "surface": _steps,
    "report": _steps,
    "betabinomial": betabinomial,
    "million": lambda rng: weibull(rng, 1_000_000, 1.5, 2),
    "negbinomial": lambda rng: counts(rng, 100_000),
    "groups": groups,
    "slopes": lambda rng: clustered(rng, "normal", 600, 30),
    "clustered_counts": lambda rng: clustered(rng, "counts", 600, 30),
    "crossed": crossed,
    "large_slopes": lambda rng: clustered(rng, "normal", 200_000, 5000),
    "large_binary": lambda rng: clustered(rng, "binary", 200_000, 5000),
    "large_crossed": lambda rng: crossed(rng, 70_000, 3000, 1000, is_binary=False),
    "smooths": curves,
    "series": series,
    "field": lambda rng: field(rng, 500),
    "large_field": lambda rng: field(rng, 50_000),
    "cox": lifetimes,
    "nmixture": repeated_counts,
    "states": chains,
    "posterior": lambda rng: counts(rng, 1000),
    "power": cluster_trial,
}
