import pytest
from teaching.analysing import analyse, near, problems, seen

MACHINES = {"observed": seen(1, 10), "p": [0.3, 0.6, 0.9, 0.1]}


def test_matches_are_counted_from_the_draws_and_approach_the_exact_chance():
    tables = analyse("simulation", repeats=20_000, **MACHINES)
    matches = tables["matches"]
    assert list(matches.exact) == near([10 * p * (1 - p) ** 9 for p in MACHINES["p"]])
    assert list(matches.matches) == list((tables["draws"].successes == 1).groupby(tables["draws"].p, sort=False).sum())
    assert list(matches.matches / 20_000) == pytest.approx(list(matches.exact), abs=0.012)


def test_the_seed_decides_the_draws():
    first, again, other = (analyse("simulation", seed=seed, **MACHINES)["draws"] for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_certain_machines_in_each_group():
    rows = {"y": [0, 0, 10**9], "n": [3, 2, 10**9], "site": ["a", "a", "b"]}
    matches = analyse("simulation", rows, response="y", trials="n", by=["site"], p=[0, 1], repeats=3)["matches"]
    assert matches[["group", "matches", "exact"]].to_numpy().tolist() == [
        ["a", 3, 1],
        ["a", 0, 0],
        ["b", 0, 0],
        ["b", 3, 1],
    ]


def test_machines_share_the_limit_on_draws():
    assert "from 1 to 250,000" in problems("simulation", repeats=250_001, **MACHINES)["repeats"]
