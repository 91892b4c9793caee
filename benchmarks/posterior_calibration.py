"""Simulation-based calibration of sampled posteriors (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).

Coefficients are drawn from the prior, and data from them, without verosim. If its posteriors are right, the rank of
each true value among their draws is uniform. It also times a larger regression.
Usage: posterior_calibration.py [DATA_SETS]
"""

import sys
import time

import numpy as np
import pandas as pd
import verosim
from scipy import special, stats

DATA_SETS = 200
FAMILY_LEVEL = 0.01
"""The chance that a right method fails any of the tests."""


def regression(rng):
    """So few rows that the posterior is far from normal."""
    truth = {"mean: Intercept": rng.normal(1, 1), "mean: x": rng.normal(0, 0.7), "size": rng.gamma(2, 1.5)}
    priors = {"mean: Intercept": "normal(1, 1)", "mean: x": "normal(0, 0.7)", "size": f"gamma(2, {1 / 1.5})"}
    x = rng.normal(size=20)
    mean, size = np.exp(truth["mean: Intercept"] + truth["mean: x"] * x), truth["size"]
    frame = pd.DataFrame({"x": x, "y": rng.negative_binomial(size, size / (size + mean))})
    return truth, priors, frame, {"family": "negbinomial", "mean": "~ x"}, {}


def mixed(rng):
    """Six clusters, whose standard deviation is often near zero."""
    spread = "p: sd(Intercept | site)"
    truth = {"p: Intercept": rng.normal(0, 1), "p: x": rng.normal(0, 1), spread: abs(rng.normal(0, 1))}
    priors = {"p: Intercept": "normal(0, 1)", "p: x": "normal(0, 1)", spread: "halfnormal(1)"}
    x, site = rng.normal(size=18), np.arange(18) // 3
    chance = special.expit(truth["p: Intercept"] + truth["p: x"] * x + rng.normal(0, truth[spread], 6)[site])
    frame = pd.DataFrame({"x": x, "site": site, "n": 5, "y": rng.binomial(5, chance)})
    return truth, priors, frame, {"family": "binomial", "p": "~ x + (1 | site)"}, {"trials": "n"}


def ranks(case, seed):
    """The share of the draws below each true value. Empty if the posterior failed."""
    truth, priors, frame, model, keys = case(np.random.default_rng([seed, len(case.__name__)]))
    found = verosim.posterior(
        frame, response="y", models={"m": model}, priors={"true": priors}, checks=False, seed=seed, **keys
    )
    return {name: (found.draws[name] < value).mean() for name, value in truth.items() if len(found.draws)}


def effective_draws_a_second():
    """Of a negative binomial regression of 1,000 rows on three covariates, with their effects and without the check."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)), columns=list("abc"))
    frame["y"] = rng.negative_binomial(2, 2 / (2 + np.exp(1 + 0.5 * frame.a + 0.2 * frame.b)))
    models, rates = {"m": {"family": "negbinomial", "mean": "~ a + b + c"}}, []
    for seed in range(5):
        started = time.process_time()
        found = verosim.posterior(frame, response="y", models=models, checks=False, seed=seed)
        rates.append(found.models.ess[0] / (time.process_time() - started))
    return np.median(rates)


def main(data_sets):
    rows = []
    for case in (regression, mixed):
        started = time.process_time()
        found = pd.DataFrame([ranks(case, seed) for seed in range(data_sets)])
        seconds = (time.process_time() - started) / data_sets
        for name, shares in found.dropna().items():
            rows.append(
                {
                    "model": case.__name__,
                    "coefficient": name,
                    "failed": data_sets - len(shares),
                    "in 50%": shares.between(0.25, 0.75).mean(),
                    "in 95%": shares.between(0.025, 0.975).mean(),
                    "uniform, p": stats.kstest(shares, "uniform").pvalue,
                    "seconds each": seconds,
                }
            )
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    print(f"Negative binomial, 1,000 rows: {effective_draws_a_second():,.0f} effective draws a second")
    return int(table["uniform, p"].min() < FAMILY_LEVEL / len(table) or table["failed"].any())


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else DATA_SETS))
