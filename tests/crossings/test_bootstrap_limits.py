"""With many rows, percentile limits and profile limits of one level nearly coincide, in every kind that has both.

Limits of 90% would be 0.84 times as wide as those of 95%, and limits of 99% 1.31 times.
"""

import numpy as np
import pytest
from crossings.drawing import seeds
from crossings.planting import Planted
from crossings.running import run
from verosim.inference.bootstrap import percentile_limits

FAMILIES = ("gamma", "binomial", "normal", "poisson", "weibull")


def widths_compared(outcome):
    rows = outcome["estimates"]
    return ((rows["boot_upper"] - rows["boot_lower"]) / (rows["profile_upper"] - rows["profile_lower"])).mean()


def test_the_limits_of_999_refits_are_the_25th_from_each_end():
    """Davison and Hinkley (1997), section 5.3.1."""
    values = np.random.default_rng(0).permutation(999)[:, None] + 1.0
    assert percentile_limits([values], 0.95).ravel().tolist() == [25, 975]


@pytest.mark.parametrize("seed", seeds(1))
def test_those_of_a_fit_are_as_wide_as_its_profiles(seed, tmp_path):
    planted = Planted(FAMILIES[seed % len(FAMILIES)], "adjusted line", seed=seed, keys={"bootstrap": 1000})
    assert widths_compared(run(tmp_path, "fit", planted.table(), planted.settings())) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("seed", seeds(1))
def test_those_of_a_mixture_are_as_wide_as_its_profiles(seed, tmp_path):
    table = Planted("normal", "constant", seed=seed).table()
    table["y"] += 60 * (np.arange(len(table)) % 2)
    models = {"two": {"states": 2, "switching": "independent"}}
    settings = {"responses": {"y": {"family": "normal"}}, "models": models, "bootstrap": 600, "checks": False}
    assert widths_compared(run(tmp_path, "states", table, settings)) == pytest.approx(1, abs=0.08)
