"""The recursions against sums over all paths, with densities from SciPy."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from routes import take
from scipy import special, stats
from verosim.datasets.select import select
from verosim.families import BUILT_IN
from verosim.kinds.states.fitting import Candidates
from verosim.models.states.paths import most_likely_path
from verosim.study.states import StatesSettings

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "id": [*"aaaaabbbc"],
        "day": [1, 2, 3, 5, 6, 1, 2, 3, 1],
        "x": [0.3, -1.0, 0.8, 1.5, -0.2, 0.1, 0.9, -0.7, 0.4],
        "size": [0.0, 1.2, NAN, 3.1, 0.4, NAN, 2.2, 0.7, 1.9],
        "lost": [0, 0, 0, 1, 0, 0, 0, 0, 0],
        "count": [1, NAN, NAN, 7, 0, 3, 4, 2, NAN],
    }
)
RESPONSES = {
    "size": {"family": "weibull", "rounded_to": 0.1, "censored": "lost == 1"},
    "count": {"family": "poisson", "mean": "~ x"},
}
MODELS = [(1, "~ 1"), (2, "independent"), (3, "independent"), (2, "~ 1"), (3, "~ 1"), (2, "~ x"), (3, "~ x")]
MODELS += [(2, "~ 1, estimated"), (3, "~ x, estimated")]
ONLY = np.zeros(1, int)
# Padding among draws holds values that a family refuses, which the engine ignores in silence.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def model_at(states, switching, table=TABLE):
    models = {"m": {"states": states} | dict(zip(["switching", "initial"], switching.split(", "), strict=False))}
    settings = StatesSettings(responses=RESPONSES, within="id", order="day", models=models)
    model = Candidates(settings, select(table, settings)).models["m"]
    return model, model.starts[0] + np.random.default_rng(states).normal(0, 0.5, model.starts[0].shape)


def all_paths(model, theta):
    """For each sequence: its paths, and the joint chance of each with the data."""
    value = dict(zip(model.roles, model.coefficients.reported(model.coefficients.free(theta, ONLY))[0], strict=True))
    states = range(1, model.composition.states + 1)

    def matrix(x):
        def odds(i, j):
            key = (i, "", f"to {j}") if model.composition.switching.is_chain else (j, "", "against 1")
            return value.get((*key, "Intercept"), 0) + x * value.get((*key, "x"), 0)

        return special.softmax([[odds(i, j) for j in states] for i in states], axis=1)

    def emitted(row, k):
        size = stats.weibull_min(value[k, "size", "shape", ""], scale=value[k, "size", "scale", ""])
        mean = np.exp(value[k, "count", "mean", "Intercept"] + row.x * value[k, "count", "mean", "x"])
        first = size.sf(row["size"]) if row.lost == 1 else size.cdf(row["size"] + 0.05) - size.cdf(row["size"] - 0.05)
        return np.nanprod([first, stats.poisson.pmf(row["count"], mean)])

    for _, rows in TABLE.groupby("id"):
        if model.composition.switching.is_chain:
            rows = rows.set_index("day").reindex(range(1, rows.day.max() + 1))
            rows["x"] = rows.x.bfill()
        matrices = [matrix(x) for x in rows.x]
        chances = np.array([[emitted(row, k) for k in states] for _, row in rows.iterrows()])
        paths = np.array(list(product(range(len(states)), repeat=len(rows))))
        joint = np.linalg.matrix_power(matrices[0], 5000)[0, paths[:, 0]]
        if model.composition.switching.estimates_initial:
            joint = special.softmax([value.get((k, "", "initial against 1", "Intercept"), 0) for k in states])
            joint = joint[paths[:, 0]]
        for t in range(len(rows)):
            joint = joint * chances[t, paths[:, t]] * (matrices[t][paths[:, t - 1], paths[:, t]] if t else 1)
        yield paths, joint


@pytest.fixture(
    params=[("one run of states", "merged ranges"), ("many runs of states", "separate ranges")],
    ids=", ".join,
    autouse=True,
)
def run_length(request, monkeypatch):
    take(monkeypatch, *request.param)


@pytest.mark.parametrize(("states", "switching"), MODELS)
def test_likelihood_chances_and_best_path_are_those_of_all_paths(states, switching):
    model, theta = model_at(states, switching)
    sequences = list(all_paths(model, theta))
    total = sum(np.log(joint.sum()) for _, joint in sequences)
    chances = [[joint @ (paths == k) / joint.sum() for k in range(states)] for paths, joint in sequences]
    assert model.objective(theta, ONLY, order=0).value[0] == pytest.approx(total, abs=1e-9)
    assert model.objective.smoothed(theta, ONLY)[0] == pytest.approx(np.hstack(chances), abs=1e-9)
    best = np.concatenate([paths[joint.argmax()] for paths, joint in sequences])
    assert most_likely_path(model.objective, theta[0]).tolist() == best.tolist()
    assert model.counts[0] == 8


@pytest.mark.parametrize(("states", "switching"), MODELS)
def test_derivatives_are_those_of_differences_for_each_of_several_draws(states, switching):
    real, theta = model_at(states, switching)
    draws, steps = real.simulate(theta[0], np.random.default_rng(1), 5), 1e-5 * np.eye(theta.shape[1])
    together = draws.objective(np.tile(theta, (5, 1)), np.arange(5))
    for model, at in [(real, real.objective(theta, ONLY)), (draws.member(3), [each[3:] for each in together])]:
        above, below = (model.objective(theta + sign * steps, ONLY.repeat(len(steps)), order=1) for sign in (1, -1))
        assert at[1][0] == pytest.approx((above.value - below.value) / 2e-5, abs=1e-6)
        assert at[2][0] == pytest.approx((above.gradient - below.gradient) / 2e-5, abs=1e-6)


@pytest.mark.parametrize(("states", "switching"), MODELS[1:])
def test_numbering_the_states_changes_no_likelihood(states, switching):
    model, theta = model_at(states, switching)
    points = theta + np.random.default_rng(0).normal(0, 0.7, (12, theta.shape[1]))
    ordered = model.relabelled(points)
    assert (ordered != points).any()
    which = ONLY.repeat(12)
    assert model.objective(ordered, which).value == pytest.approx(model.objective(points, which).value)
    scale, shape = np.exp(model.coefficients.free(ordered, which)[:, : 2 * states]).reshape(12, states, 2).T
    assert (np.diff(scale * np.log(2) ** (1 / shape), axis=0) > 0).all()


def test_the_order_of_the_file_does_not_matter():
    (one, theta), (other, _) = model_at(2, "~ x"), model_at(2, "~ x", TABLE.sample(frac=1, random_state=1))
    assert other.objective(theta, ONLY).value == pytest.approx(one.objective(theta, ONLY).value)


def test_cuts_keep_their_order_and_their_derivatives_are_those_of_differences():
    responses = {"count": {"family": "ordinal", "location": "~ x"}}
    settings = StatesSettings(responses=responses, within="id", order="day", models={"m": {"states": 2}})
    model = Candidates(settings, select(TABLE, settings)).models["m"]
    theta = np.random.default_rng(0).normal(size=model.starts[0].shape)
    free, steps = model.coefficients.free(theta, ONLY), 1e-5 * np.eye(theta.shape[1])
    assert (np.diff(free[0, 1:6]) > 0).all()
    assert model.coefficients.coordinates(free) == pytest.approx(theta)
    for function in (model.objective, model.coefficients.target(ONLY, np.array([3]))):
        at = function(theta, ONLY)
        above, below = (function(theta + sign * steps, ONLY.repeat(len(steps)), order=1) for sign in (1, -1))
        assert at.gradient[0] == pytest.approx((above.value - below.value) / 2e-5, abs=1e-6)
        assert at.hessian[0] == pytest.approx((above.gradient - below.gradient) / 2e-5, abs=1e-6)


@pytest.mark.parametrize("family", ["gamma", "student", "tweedie", "weibull", "poisson", "zinegbinomial"])
def test_censored_values_summed_from_ranges_are_their_own_tails(family, monkeypatch):
    rng = np.random.default_rng(0)
    digits = 0 if BUILT_IN[family].discrete else 2
    table = pd.DataFrame({"y": rng.gamma(4, size=150).round(digits), "lost": rng.random(150) < 0.6})
    settings = StatesSettings(responses={"y": {"family": family, "censored": "lost"}}, models={"m": {"states": 2}})
    found = []
    for ranges in ("merged ranges", "separate ranges"):
        take(monkeypatch, "one run of states", ranges)
        model = Candidates(settings, select(table, settings)).models["m"]
        theta = model.starts[0] + np.random.default_rng(1).normal(0, 0.3, (3, model.composition.size))
        draws = model.simulate(theta[0], np.random.default_rng(2), 3)
        found.append([*model.objective(theta, ONLY.repeat(3)), *draws.objective(theta, np.arange(3))])
    for summed, direct in zip(*found, strict=True):
        assert summed == pytest.approx(direct, rel=1e-5, abs=1e-3)
