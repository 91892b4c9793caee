from itertools import product

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from routes import take
from scipy import optimize, stats
from teaching.analysing import analyse, near, problems, seen
from verosim.errors import InputError

SEEDLINGS = {"count": [1, 0, 2, 1, 0, 0, 1, 1, 2, 2]}
POISSON = {"response": "count", "family": "poisson"}
HEIGHTS = {"y": [4.1, 5.3, 6.2, 3.9, 5.5, 7.0]}


def axis(start, to, points=50):
    return {"from": start, "to": to, "points": points}


def test_the_slot_machine():
    keys = {"response": "outcome", "success": "E", "family": "bernoulli", "ascent": True, "first": [1]}
    tables = analyse("likelihood", {"outcome": list("FFFFFFFFEF")}, **keys)
    best = tables["best"].set_index(["rows", "method"])
    assert list(best.loc[(10, "mle"), ["p", "likelihood"]]) == near([0.1, 0.1 * 0.9**9])
    assert list(best.loc[(10, "ascent"), ["p", "status"]]) == [near(0.1, 4), "ok"]
    assert tables["ascent"].p[0] == 0.5 and (tables["ascent"].loglik.diff().dropna() > 0).all()
    assert list(tables["intervals"].loc[0, ["rows", "estimate", "lower", "upper"]]) == near([1, 0, 0, 0.975])


def test_seedlings():
    tables = analyse("likelihood", SEEDLINGS, at=[{"mean": 1}, {"mean": 2}], grid={"mean": axis(0, 3, 31)}, **POISSON)
    logliks = [stats.poisson.logpmf(SEEDLINGS["count"], mean).sum() for mean in (1, 2)]
    assert list(tables["points"].loglik) == near(logliks)
    assert tables["points"].likelihood[0] == near(np.exp(logliks[0]))
    assert tables["grid"].loglik[0] == -np.inf
    assert tables["best"].set_index("method")["mean"]["grid"] == near(1)
    shares = tables["contributions"]
    assert list(shares.likelihood) == near(list(stats.poisson.pmf(SEEDLINGS["count"] * 2, shares["mean"])))


def test_quintral(field_data):
    keys = {"response": "Removidos", "trials": "Frutos", "family": "binomial", "at": [{"p": 0.5}], "first": [1, 2, 10]}
    rows = pd.read_table(field_data / "quintral.txt")
    tables = analyse("likelihood", rows, grid={"p": axis(0, 1)}, **keys)
    best = tables["best"].pivot(index="rows", columns="method", values="p")
    assert list(best.index) == [1, 2, 10, 70]
    grid = np.linspace(0, 1, 50)
    for place, first in enumerate(best.index):
        removed, fruits = rows["Removidos"].to_numpy()[:first], rows["Frutos"].to_numpy()[:first]
        assert best.grid[first] == near(grid[stats.binom.logpmf(removed, fruits, grid[:, None]).sum(axis=1).argmax()])
        assert best.mle[first] == near(removed.sum() / fruits.sum())
        assert tables["points"].loglik[place] == near(stats.binom.logpmf(removed, fruits, 0.5).sum())
    assert tables["points"].likelihood[0] == near(np.exp(tables["points"].loglik[0]))


def test_elk(field_data):
    rows = pd.read_table(field_data / "elk_data.txt")
    keys = {"response": "Daily_movement_rate(km/day)", "family": "weibull"}
    grid = {"shape": axis(0.4, 1.2, 100), "scale": axis(0.4, 1.4, 100)}
    tables = analyse("likelihood", rows, rounded_to=0.01, grid=grid, **keys)
    best = tables["best"].set_index("method")[["scale", "shape"]]
    steps, counts = np.unique(rows[keys["response"]].dropna(), return_counts=True)

    def loglik(point):
        """By SciPy: the chance of the hundredth around each step."""
        beyond = stats.weibull_min(point[1], scale=point[0]).sf
        return counts @ np.log(beyond(steps - 0.005) - beyond(steps + 0.005))

    peak = optimize.minimize(lambda point: -loglik(point), [1, 1], method="Nelder-Mead", tol=1e-9).x
    scales, shapes = np.linspace(0.4, 1.4, 100), np.linspace(0.4, 1.2, 100)
    nearby = product(scales[abs(scales - peak[0]) < 0.03], shapes[abs(shapes - peak[1]) < 0.03])
    assert [*best.loc["grid"], *best.loc["mle"]] == near([*max(nearby, key=loglik), *peak], 5)
    assert list(tables["grid"].query("shape == 1.2 and scale == 0.4").loglik) == near([loglik([0.4, 1.2])])


def test_a_finer_grid_errs_by_less_than_its_step():
    grid = {"p": axis(0, 1, [5, 50, 500])}
    searches = analyse("likelihood", observed=seen(3, 7), family="binomial", grid=grid)["best"].query(
        "method == 'grid'"
    )
    assert list(searches.points) == [5, 50, 500]
    assert list(searches.error) == pytest.approx(list(abs(searches.p - 3 / 7)), abs=1e-9)
    assert (searches.error < 1 / (searches.points - 1)).all()


def test_a_grid_that_misses_the_maximum_says_so():
    best = analyse("likelihood", SEEDLINGS, grid={"mean": axis(2, 3)}, **POISSON)["best"].set_index("method")
    assert list(best.loc["grid", ["mean", "status"]]) == [2, "outside"]


def test_a_parameter_off_the_grid_stays_at_its_estimate():
    grid = analyse("likelihood", HEIGHTS, response="y", family="normal", grid={"mean": axis(4, 6, 3)})["grid"]
    sd = np.std(HEIGHTS["y"])
    assert list(grid.loglik) == near([stats.norm.logpdf(HEIGHTS["y"], mean, sd).sum() for mean in (4, 5, 6)])


def test_an_ascent_says_whether_it_arrived():
    keys = {"response": "y", "family": "normal", "ascent": True}
    far = {"y": np.add(HEIGHTS["y"], 1e6)}
    arrived, lost = (
        analyse("likelihood", rows, **keys)["best"].set_index("method").loc["ascent"] for rows in (HEIGHTS, far)
    )
    assert [arrived["mean"], arrived.status, lost.status] == [near(np.mean(HEIGHTS["y"]), 4), "ok", "unfinished"]


def test_each_group_uses_its_own_first_rows():
    rows = SEEDLINGS | {"site": list("ababababbb")}
    best = analyse("likelihood", rows, by=["site"], first=[2, 5], **POISSON)["best"]
    assert list(zip(best.group, best.rows, strict=True)) == [("a", 2), ("a", 4), ("b", 2), ("b", 5), ("b", 6)]
    assert list(best["mean"]) == near([1.5, 1, 0.5, 0.8, 1])


def test_too_few_rows_fail_alone():
    best = analyse("likelihood", HEIGHTS, response="y", family="normal", first=[1])["best"]
    assert list(best.status) == ["failed", "ok"] and np.isnan(best["mean"][0])


def test_data_that_the_family_cannot_give_stop_the_analysis():
    with pytest.raises(InputError, match="rounded_to"):
        analyse("likelihood", {"y": [0, 1.5, 2]}, response="y", family="weibull")


def test_contributions_add_up_even_when_the_list_is_cut_short(monkeypatch):
    take(monkeypatch, "four contributions")
    tables = analyse("likelihood", SEEDLINGS, at=[{"mean": 2}], **POISSON)
    assert list(tables["contributions"].row.isna()) == [False] * 4 + [True]
    assert tables["contributions"].loglik.sum() == near(tables["points"].loglik[0])


def test_values_outside_a_parameters_range_are_named():
    keys = {"at": [{"p": 1.2}, {"q": 0.5}], "grid": {"p": axis(0, 2)}}
    found = problems("likelihood", observed=seen(3, 7), family="binomial", **keys)
    assert list(found) == ["at.0.p", "at.1.q", "at.1", "grid.p.to"]
    assert "from 0 to 1" in found["grid.p.to"]


@pytest.mark.parametrize(
    "grid",
    [
        {"mean": axis(1, 1)},
        {"mean": axis(0, 1, 1)},
        {"mean": axis(0, 1, 1001), "sd": axis(1, 2, 1000)},
        {"mean": axis(0, 1, [3, 4]), "sd": axis(1, 2, [3, 4, 5])},
    ],
)
def test_grids_that_cannot_be_searched(grid):
    with pytest.raises(ValidationError):
        analyse("likelihood", HEIGHTS, response="y", family="normal", grid=grid)


def test_groups_share_the_limit_on_grid_points():
    rows = SEEDLINGS | {"plot": range(10)}
    assert (
        "up to 500,000"
        in problems("likelihood", rows, by=["plot"], grid={"mean": axis(0, 3, 10**6)}, **POISSON)["grid"]
    )
