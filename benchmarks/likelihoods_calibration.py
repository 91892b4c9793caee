"""How often 95% intervals hold the truth under Cox regression, occupancy, abundance and unordered categories.

likelihoods_calibration.py [DATA_SETS [CASE...]] prints the percentage for each case and size. The data are those of
tests/likelihoods/surveys.py. An interval that is missing counts as a miss.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import verosim
from scipy import special
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.questions import Affordable, Survey
from verosim.answers.reference_grid import ReferenceGrid

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/likelihoods"))
from surveys import choices, clustered, counted, survey, trial

DATA_SETS = 1000
SIZES = (40, 200)
SD = 0.6
"""Of the random intercepts of clusters of five."""


def holds(row, truth):
    return bool(np.ravel(row["lower"])[0] <= truth <= np.ravel(row["upper"])[0])


def cox(rng, rows):
    table = trial(rng, rows).drop(columns="centre")
    fit = verosim.fit(table, response="time", censored="status == 0", family="cox", hazard="~ arm + x")
    found = fit.predict([{"arm": "a", "x": 0}], [0.5], ["X > 10"], restricted_means=[10]).set_index("quantity")
    truths = {"q0.5": 10 * np.log(2), "X > 10": np.exp(-1), "rmean10": 10 * (1 - np.exp(-1))}
    ratio = holds(fit.intervals(small_sample=True), -0.7)
    return {"hazard ratio": ratio} | {name: holds(found.loc[name], truth) for name, truth in truths.items()}


def _of_sites(table, natural, **model):
    fit = verosim.fit(table, response="seen", unit="site", detected="~ wind", **model)
    if fit.status == "failed":
        return {"slope": False, "overall": False}
    fits = fit.fits
    asked = Survey(fits.model, ReferenceGrid(fits.model.sample, []), fits.usable, Affordable(0, 0), {})
    (overall,) = LikelihoodEngine(fits, 0.95).answer([next(asked.overall(fits.model))])
    slope = holds(fit.intervals(small_sample=True).iloc[1], 0.8)
    return {"slope": slope, "overall": holds(overall, natural(0.8 * table["x"]).mean())}


def occupancy(rng, sites):
    return _of_sites(survey(rng, sites), special.expit, family="occupancy", present="~ x")


def nmixture(rng, sites):
    return _of_sites(survey(rng, sites, counts=True), lambda eta: 3 * np.exp(eta), family="nmixture", abundance="~ x")


def categorical(rng, rows):
    table = choices(rng, rows)
    fit = verosim.fit(table, response="habitat", family="categorical", odds="~ x + sex")
    female, male = (special.softmax(np.outer(table["x"], [0, 1, 0]) + np.array([0, 0, each]), 1) for each in (0, 0.5))
    share = holds(fit.effects().query("covariate == 'sex' and parameter == 'wood'"), (male - female)[:, 2].mean())
    return {"slope": holds(fit.intervals(small_sample=True).iloc[1], 1), "difference of shares": share}


def _over_clusters(function):
    nodes, weights = special.roots_hermitenorm(20)
    return np.average([function(SD * node) for node in nodes], 0, weights)


def frailty(rng, rows):
    table = clustered(trial, rng, rows // 5, 5, SD).drop(columns="centre")
    fit = verosim.fit(table, response="time", censored="status == 0", family="cox", hazard="~ arm + x + (1 | g)")
    found = fit.predict([{"arm": "a", "x": 0}], events=["X > 10"]).set_index("quantity")
    survival = holds(found.loc["X > 10"], _over_clusters(lambda shift: np.exp(-np.exp(shift))))
    return {"hazard ratio": holds(fit.effects(), np.exp(-0.7)), "X > 10": survival}


def regions(rng, sites):
    def mean(eta):
        return _over_clusters(lambda shift: 3 * np.exp(eta + shift))

    return _of_sites(clustered(counted, rng, sites // 5, 5, SD), mean, family="nmixture", abundance="~ x + (1 | g)")


CASES = {each.__name__: each for each in (cox, occupancy, nmixture, categorical, frailty, regions)}


def main(data_sets, names):
    for name in names or CASES:
        for size in SIZES:
            found = pd.DataFrame(CASES[name](np.random.default_rng([size, seed]), size) for seed in range(data_sets))
            print(name, size, (100 * found.mean()).round(1).to_dict(), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else DATA_SETS, sys.argv[2:])
