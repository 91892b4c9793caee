"""How often 95% intervals hold the truth beside latent effects: latent_calibration.py [DATA_SETS [CASE...]].

A band counts only if it holds the whole curve. The covariate beside a series or a field is itself correlated in time
or space, which is when ignoring the effects goes most wrong. `flat` has no effect, and counts the smooth's test and
its claim as right when neither finds one.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import verosim
from robust_calibration import coin, field, series
from verosim.answers import means, smooths
from verosim.answers.estimands import Estimands, Functions, Label
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.reference_grid import ReferenceGrid, repeated
from verosim.answers.scales import scales_of
from verosim.api.analysis import sample_of
from verosim.inference.estimation import estimate
from verosim.models.build import model_of
from verosim.models.quantities import Mean
from verosim.policy import Policy
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings

DATA_SETS = 500
SLOPE = 0.4
FAMILIES = {
    "normal": ("normal", "mean", lambda rng, eta: rng.normal(eta, 0.7)),
    "count": ("poisson", "mean", lambda rng, eta: rng.poisson(np.exp(eta))),
    "binary": ("bernoulli", "p", coin),
}
LEVELS = {"normal": 0.0, "count": 1.0, "binary": 0.0}


def fitted(rng, data, table, eta, formula):
    family, parameter, draw = FAMILIES[data]
    return verosim.fit(
        table.assign(y=draw(rng, LEVELS[data] + eta)), response="y", family=family, **{parameter: formula}
    )


def wandering(rng):
    """As rough as a smooth takes curves to be: a random walk of slopes, less its line."""
    x, heights = np.linspace(0, 10, 500), rng.normal(size=500).cumsum().cumsum() / 1750
    return partial(np.interp, xp=x, fp=heights - np.polyval(np.polyfit(x, heights, 1), x))


CURVES = {
    "waves": lambda rng: np.sin,
    "levelling": lambda rng: lambda x: 1 - 2.5 * np.exp(-x / 2),
    "bump": lambda rng: lambda x: 2 * np.exp(-(((x - 4) / 1.3) ** 2)) - 0.5,
    "wandering": wandering,
}


def band(shape, data, rng):
    """300 rows."""
    x, curve = rng.uniform(0, 10, 300), CURVES[shape](rng)
    fits = fitted(rng, data, pd.DataFrame({"x": x}), curve(x), "~ s(x)").fits
    grid, along = ReferenceGrid(fits.model.sample, []), np.linspace(x.min(), x.max(), 120)
    functions = means.in_cells(fits.model, grid, Mean(), repeated(grid.cells([]), len(along)).assign(x=along))
    wanted = Estimands.of(Label("curve"), functions, np.asarray, priority="aside", band_points=len(along))
    (found,), truth = LikelihoodEngine(fits, 0.95).answer([wanted]), LEVELS[data] + curve(along)
    return {"band": ((found["lower"] <= truth) & (truth <= found["upper"])).all()}


def flat(data, rng):
    """200 rows."""
    fit = fitted(rng, data, pd.DataFrame({"x": rng.uniform(0, 10, 200)}), np.zeros(200), "~ s(x)")
    model, engine = fit.fits.model, LikelihoodEngine(fit.fits, 0.95)
    scale = scales_of(model, grid := ReferenceGrid(model.sample, []), "x")[0]
    contrast, multiplicity, _ = smooths.summary(scale, grid, engine, "x", model)
    wanted = scale.estimands(contrast)
    (found,) = engine.answer([Estimands(**vars(wanted) | {"multiplicity": multiplicity})])
    return {"test": fit.smooths()["p_value"].iloc[0] > 0.05, "claim": found["p_adjusted"].min() > 0.05}


def covered(rng, data, table, eta, formula):
    """As a power analysis fits its data sets, without the other coefficients' profiles."""
    family, parameter, draw = FAMILIES[data]
    settings = ModelSettings(family=family, **{parameter: formula})
    analysis = FitSettings(kind="fit", data="rows", response="y", models={"m": settings})
    sample = sample_of(table.assign(y=draw(rng, LEVELS[data] + eta)), analysis)
    fits = estimate(model_of(sample, verosim.families.BUILT_IN[family], settings), policy=Policy(verifies=False))
    if not len(members := fits.usable):
        raise verosim.InputError("no maximum")
    slope = Functions.of(members, fits.model.coefficients.target(members, np.ones(1, int)))
    (found,) = LikelihoodEngine(fits, 0.95).answer([Estimands.of(Label("coefficient"), slope, np.asarray)])
    return {"covariate": found["lower"][0] <= SLOPE <= found["upper"][0]}


def beside_series(data, rng):
    """10 sites of 20 times; rho is 0.7 for the effects and for the covariate."""
    site, time = np.indices((10, 20)).reshape(2, -1)
    x, effects = series(rng, 0.7, 2, 10, 20).reshape(2, -1)
    table = pd.DataFrame({"site": site, "time": time, "x": x})
    return covered(rng, data, table, SLOPE * x + 0.8 * effects, "~ x + ar1(time | site)")


def beside_field(data, rng):
    """120 places; the range is a fifth of the map for the effects and for the covariate."""
    at = rng.uniform(0, 1, (120, 2))
    x, effects = field(rng, at, 0.2)
    table = pd.DataFrame({"east": at[:, 0], "north": at[:, 1], "x": x})
    return covered(rng, data, table, SLOPE * x + 0.8 * effects, "~ x + field(east, north)")


CASES = {
    f"{design.__name__}_{data}": partial(design, data)
    for design in (flat, beside_series, beside_field)
    for data in FAMILIES
} | {f"band_{shape}_{data}": partial(band, shape, data) for shape in CURVES for data in FAMILIES}


def main(count, names):
    print("| case | of | data sets | right | failed fits |\n|---|---|---|---|---|")
    for name in names or CASES:
        found, failed = [], 0
        for seed in range(count):
            try:
                found.append(CASES[name](np.random.default_rng([seed, list(CASES).index(name)])))
            except verosim.InputError:
                failed += 1
        for what, right in pd.DataFrame(found).sum().items():
            print(f"| {name} | {what} | {count} | {right / count:.1%} | {failed} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else DATA_SETS, sys.argv[2:])
