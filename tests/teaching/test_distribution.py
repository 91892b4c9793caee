import pytest
from scipy import stats
from teaching.analysing import analyse, near, problems


@pytest.mark.parametrize(
    ("keys", "frozen"),
    [
        ({"family": "normal", "values": [{"mean": 1e6, "sd": 0.02}]}, stats.norm(1e6, 0.02)),
        ({"family": "beta", "values": [{"a": 5.5, "b": 2}]}, stats.beta(5.5, 2)),
        ({"family": "beta", "values": [{"mean": 0.5, "precision": 1}]}, stats.beta(0.5, 0.5)),
        ({"family": "weibull", "values": [{"scale": 3, "shape": 0.6}]}, stats.weibull_min(0.6, scale=3)),
        ({"family": "exponential", "values": [{"mean": 4}]}, stats.expon(scale=4)),
        ({"family": "poisson", "values": [{"mean": 2.5}]}, stats.poisson(2.5)),
        ({"family": "binomial", "values": [{"p": 0.3}], "trials": 10**9}, stats.binom(10**9, 0.3)),
    ],
)
def test_tables_agree_with_scipy(keys, frozen):
    tables = analyse("distribution", **keys)
    moments, cdf, densities = tables["moments"].iloc[0], tables["cdf"], tables["densities"]
    assert [moments.expected, moments.variance, moments["median"]] == near([*frozen.stats(), frozen.median()])
    assert list(cdf.cdf) == near(list(frozen.cdf(cdf.x)))
    assert cdf.x.iloc[0] <= frozen.ppf(0.001) and cdf.cdf.iloc[-1] > 0.999
    assert len(cdf) < 10_000  # however many trials
    density = frozen.pmf if hasattr(frozen, "pmf") else frozen.pdf
    assert list(densities.density) == near(list(density(densities.x)), 5)


def test_the_standard_normal_table_steps_by_hundredths():
    tables = analyse("distribution", family="normal", values=[{"mean": 0, "sd": 1}], events=["Z > 1.96", "Z < -20"])
    assert tables["cdf"].set_index("x").cdf[1.96] == near(stats.norm.cdf(1.96))
    assert list(tables["probabilities"].probability) == near([stats.norm.sf(1.96), stats.norm.cdf(-20)])


def test_a_chance_of_zero_or_one():
    tables = analyse("distribution", family="bernoulli", values=[{"p": 0}, {"p": 1}], events=["X = 1"])
    assert list(tables["probabilities"].probability) == [0, 1]
    assert list(tables["densities"].density) == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("keys", "key", "says"),
    [
        ({"family": "normal", "values": [{"mean": 0, "sd": 0}]}, "values.0.sd", "above 0"),
        ({"family": "normal", "values": [{"mean": 0}]}, "values.0", "sd"),
        ({"family": "beta", "values": [{"a": 0, "b": 1}]}, "values.0.a", "above 0"),
        ({"family": "binomial", "values": [{"p": 0.5}]}, "trials", "missing"),
        ({"family": "poisson", "values": [{"mean": 1}], "events": ["X < -2"]}, "events.0", "from 0 up"),
        ({"family": "normel", "values": [{"mean": 1}]}, "family", '"normal"'),
    ],
)
def test_impossible_settings_are_named(keys, key, says):
    assert says in problems("distribution", **keys)[key]
