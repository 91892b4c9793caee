"""Coverage and false alarms where rows are not independent: mixed_calibration.py [PART...] [DATA_SETS].

The parts are `treatment`, `nested`, `clusters` and `covariates`. Every design is fixed here.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import verosim
from scipy import special
from verosim.datasets.select import select
from verosim.families import BUILT_IN
from verosim.inference.intervals import interval
from verosim.inference.maximise import maximise
from verosim.models.build import model_of
from verosim.study.fit import FitSettings

FAMILIES = ("normal", "poisson", "binomial", "negbinomial", "weibull")
ROWS_A_CLUSTER, CLUSTER_SD, EFFECT, TRIALS, END_OF_STUDY = 8, 0.5, 0.4, 10, 5.0
NODES = 9
"""The draws of one design are fitted side by side, and so share their quadrature."""
LEVEL = 0.05


def response(family, eta, rng):
    """About a quarter of the Weibull's values are censored."""
    draws = {
        "normal": lambda: rng.normal(eta, 1),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "binomial": lambda: rng.binomial(TRIALS, special.expit(eta - 1.5)),
        "negbinomial": lambda: rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
        "weibull": lambda: np.minimum(np.exp(eta) * rng.weibull(1.5, eta.shape), END_OF_STUDY),
    }
    return draws[family]().astype(float)


def keys_of(family, formula):
    """Those that choose the data, and those of the model."""
    choice = {"binomial": {"trials": "n"}, "weibull": {"censored": f"y >= {END_OF_STUDY}"}}.get(family, {})
    return {"response": "y", **choice}, {"family": family, BUILT_IN[family].parameters[0].name: formula}


def share(flags):
    return f"{100 * np.mean(flags):.1f}"


def coverage(family, formula, table, y, nodes):
    """Of the treatment's effect, with a row of `y` for each data set. A failed fit counts as a miss."""
    choice, model = keys_of(family, formula)
    settings = FitSettings(**choice, models={"m": model})
    first = model_of(select(table.assign(y=y[0], n=TRIALS), settings), BUILT_IN[family], settings.models["m"])
    y = y[:, first.rows.source[0]]
    upper = np.where(y >= END_OF_STUDY, np.inf, y) if "censored" in choice else y
    fits = maximise(replace(first, nodes=[nodes]).over(replace(first.rows, lower=y, upper=upper, strict=None)))
    effect = fits.model.coefficients.target(fits.usable, np.ones(len(fits.usable), int))
    _, lower, upper = interval(fits, fits.usable, effect, np.full(len(fits.usable), 1 - LEVEL))
    covered = ((lower <= EFFECT) & (upper >= EFFECT)).sum() / len(y)
    return share(covered), share(fits.estimates[:, -1] == 0), len(y) - len(fits.usable)


def treatment(count):
    """Half of the clusters are treated."""
    print("| family | clusters | covered, % | sd at 0, % | failed fits |\n|---|---|---|---|---|")
    for number, family in enumerate(FAMILIES):
        for clusters in (6, 30):
            rng, site = np.random.default_rng([number, clusters]), np.repeat(np.arange(clusters), ROWS_A_CLUSTER)
            y = response(family, 1 + EFFECT * (site % 2) + rng.normal(0, CLUSTER_SD, (count, clusters))[:, site], rng)
            table = pd.DataFrame({"site": site, "treated": site % 2})
            cells = family, clusters, *coverage(family, "~ treated + (1 | site)", table, y, NODES)
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def nested(count):
    """Poisson counts at sites of two plots, one of them treated. Sites vary as much as plots do."""
    print("| sites | covered, % | sites' sd at 0, % | failed fits |\n|---|---|---|---|")
    for sites in (3, 10):
        rng, plot = np.random.default_rng(sites), np.repeat(np.arange(2 * sites), ROWS_A_CLUSTER)
        of_plots, of_sites = rng.normal(0, CLUSTER_SD, (2, count, 2 * sites))
        y = response("poisson", 1 + EFFECT * (plot % 2) + of_plots[:, plot] + of_sites[:, plot // 2], rng)
        table = pd.DataFrame({"site": plot // 2, "plot": plot, "treated": plot % 2})
        cells = sites, *coverage("poisson", "~ treated + (1 | site / plot)", table, y, 1)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def independent_fits(family, rows, count, seed):
    """Rows with a slope and a treatment, and three columns of labels that have no effect."""
    rng, place = np.random.default_rng(seed), np.tile(np.arange(rows), count)
    table = pd.DataFrame({"x": rng.normal(size=len(place)), "treated": place % 2, "n": TRIALS})
    table = table.assign(site=place % 5, plot=place // 4, observer=rng.integers(3, size=len(place)))
    table["y"] = response(family, (1 + EFFECT * (table["x"] + table["treated"])).to_numpy(), rng)
    choice, model = keys_of(family, "~ x + treated")
    return verosim.fit(table.assign(copy=np.arange(len(place)) // rows), by="copy", **choice, **model)


def clusters(count):
    """60 independent rows. Each fit's checks use 79 refits."""
    print("| family | `clusters` has p ≤ 0.05, % | `clusters` fails, % | any check fails, % |\n|---|---|---|---|")
    for number, family in enumerate(FAMILIES):
        fits = [each for each in independent_fits(family, 60, count, [1, number]).values() if each.status != "failed"]
        checks = pd.concat([fit.checks(79, seed).assign(copy=seed) for seed, fit in enumerate(fits)])
        own, has_failed = checks[checks["check"] == "clusters"], checks["verdict"] == "fail"
        cells = own["p_value"] <= LEVEL, own["verdict"] == "fail", has_failed.groupby(checks["copy"]).any()
        print(f"| {family} | " + " | ".join(map(share, cells)) + " |", flush=True)


def covariates(count):
    """Independent rows."""
    print("| family | n | slope covered, % | treatment covered, % |\n|---|---|---|---|")
    for number, family in enumerate(FAMILIES):
        for rows in (20, 100):
            found = independent_fits(family, rows, count, [2, number, rows]).intervals(small_sample=True)
            covered = ((found["lower"] <= EFFECT) & (found["upper"] >= EFFECT)).groupby(found["term"]).mean()
            print(f"| {family} | {rows} | {share(covered['x'])} | {share(covered['treated'])} |", flush=True)


if __name__ == "__main__":
    data_sets = next((int(each) for each in sys.argv[1:] if each.isdigit()), 2000)
    for part in (treatment, nested, clusters, covariates):
        if part.__name__ in sys.argv[1:] or not any(each.isalpha() for each in sys.argv[1:]):
            part(data_sets)
