"""One piece of work with one Python package: works.py WORK PACKAGE REPEATS, in the folder of the data.

Prints the median seconds, then the answers. Each function takes the data and returns the function to time.
"""

import statistics
import sys
import time

import numpy as np
import pandas as pd
import verosim

ENDS = ["estimate", "lower", "upper"]


def weibull(data, **keys):
    return verosim.fit(data, response="y", family="weibull", **keys)


def intervals_verosim(data):
    return lambda: weibull(data).intervals()[ENDS].to_numpy().T


def bootstrap_verosim(data):
    fit = weibull(data)
    return lambda: np.quantile(fit.bootstrap(1000)[["scale", "shape"]], [0.025, 0.975], axis=0).T


def surface_verosim(data):
    fit = weibull(data)

    def work():
        values = fit.surface(shape=np.linspace(0.4, 1.2, 100), scale=np.linspace(0.4, 1.4, 100))
        return [values.min(), values.max(), values.mean()]

    return work


def betabinomial_verosim(data):
    def work():
        fit = verosim.fit(data, response="Removidos", trials="Frutos", family="betabinomial", p="~ bosque * sitio")
        return [fit.loglik, *fit.intervals()[["lower", "upper"]].to_numpy()[:6].T.ravel()]

    return work


def million_verosim(data):
    return lambda: weibull(data).estimates()["estimate"]


def million_scipy(data):
    from scipy import stats

    return lambda: stats.weibull_min.fit(data["y"].to_numpy(), floc=0)[::-2]


def negbinomial_verosim(data):
    return lambda: verosim.fit(data, response="y", family="negbinomial", mean="~ x + g").estimates()["estimate"]


def negbinomial_statsmodels(data):
    from statsmodels.formula import api

    def work():
        found = api.negativebinomial("y ~ x + g", data).fit(disp=0).params
        return [found["Intercept"], found["x"], *found.filter(like="g["), 1 / found["alpha"]]

    return work


def groups_verosim(data):
    return lambda: weibull(data, by="g").intervals()[ENDS].to_numpy().reshape(-1, 2, 3).swapaxes(1, 2)


def main(name, package, repeats):
    work = globals()[f"{name}_{package}"](pd.read_csv(f"{name}.csv"))
    work()
    seconds = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        answers = work()
        seconds.append(time.perf_counter() - start)
    print(statistics.median(seconds), *np.ravel(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
