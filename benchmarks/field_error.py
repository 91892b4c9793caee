"""How far Vecchia's log-likelihood lies from the exact one at the truth, beside the error that a page would state."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import verosim
from scipy import spatial
from verosim.api.analysis import sample_of
from verosim.models.latent.correlations import ExactField, matern
from verosim.models.latent.design import Sparse
from verosim.models.latent.model import Latent
from verosim.models.latent.vecchia import NeighbourField
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings

PLACES, SD = 2_000, 0.7
ONLY = np.zeros(1, int)
DRAWS = {"normal": lambda rng, eta: rng.normal(eta, 0.3), "poisson": lambda rng, eta: rng.poisson(np.exp(eta))}


def with_field(model, field):
    (process,) = model.design.processes
    return Latent.of_design(replace(model.design, sparse=Sparse([replace(process, correlation=field)])))


def errors(family, smoothness, reach, rng):
    at = rng.random((PLACES, 2))
    correlations = matern(spatial.distance.cdist(at, at) / reach, smoothness) + 1e-9 * np.eye(PLACES)
    y = DRAWS[family](rng, 1 + SD * np.linalg.cholesky(correlations) @ rng.normal(size=PLACES))
    table = pd.DataFrame({"y": y, "east": at[:, 0], "north": at[:, 1]})
    model = ModelSettings(family=family, mean=f"~ field(east, north, smoothness={smoothness})")
    sample = sample_of(table, FitSettings(kind="fit", data="rows", response="y", models={"m": model}))
    model = Latent.of(sample, verosim.families.BUILT_IN[family], model)
    theta = model.coefficients.coordinates(np.array([[1, *np.log([0.3] * (family == "normal") + [SD, reach]), 0]]))
    points = next(iter(model.design.processes)).correlation.points
    exact = with_field(model, ExactField(points, smoothness)).objective(theta, ONLY, order=0).value[0]
    for neighbours in (30, 16):
        near = with_field(model, NeighbourField(points, smoothness, neighbours))
        yield from (near.objective(theta, ONLY, order=0).value[0] - exact, near.loglik_error(theta))


if __name__ == "__main__":
    print("| family | smoothness | range | error, 30 neighbours | stated | error, 16 | stated |\n" + "|---" * 7 + "|")
    for seed, case in enumerate(itertools.product(DRAWS, (0.5, 1.5, 2.5), (0.03, 0.2))):
        cells = [*map(str, case), *(f"{each:.2f}" for each in errors(*case, np.random.default_rng(seed)))]
        print("| " + " | ".join(cells) + " |", flush=True)
