import mpmath
import numpy as np
import pytest
import verosim
from pydantic import ValidationError
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from teaching.analysing import analyse, near, problems, seen

INF = float("inf")


def chances(event, **keys):
    return analyse("approximation", events=[event], **keys)["probabilities"].iloc[0]


def corrected_area(n, p, first, last):
    """The z of each end, half a step beyond the counts, and SciPy's normal area between them."""
    z = (np.array([first - 0.5, last + 0.5]) - n * p) / np.sqrt(n * p * (1 - p))
    return stats.norm.cdf(z[1]) - stats.norm.cdf(z[0]), *z


@pytest.mark.parametrize(
    ("n", "p", "event", "first", "last"),
    [
        (20, 0.5, "X = 10", 10, 10),
        (20, 0.5, "8 < X", 9, INF),
        (20, 0.5, "8 <= X", 8, INF),
        (20, 0.5, "8 < X < 12", 9, 11),
        (20, 0.5, "8 <= X <= 12", 8, 12),
        (200, 0.7, "X >= 150", 150, INF),
        (500, 0.6, "X > 200", 201, INF),
        (500, 0.6, "X <= 200", -INF, 200),
        (100, 0.05, "X <= 2", -INF, 2),
        (5, 0.6, "X = 4", 4, 4),
        (6, 4 / 6, "X = 5", 5, 5),
    ],
)
def test_worked_examples(n, p, event, first, last):
    row = chances(event, n=n, p=p)
    exact = sum(stats.binom.pmf([k for k in range(n + 1) if first <= k <= last], n, p))
    assert [row.exact, row.corrected, row.z_lower, row.z_upper] == near([exact, *corrected_area(n, p, first, last)])


@pytest.mark.parametrize(
    ("successes", "trials", "n", "event", "counts"),
    [
        (25, 500, 100, "X <= 2", range(3)),
        (3, 5, 5, "X = 4", [4]),
        (4, 6, 6, "X = 5", [5]),
        (60, 100, 500, "X > 200", range(201, 501)),
    ],
)
def test_predictive_probabilities_are_beta_binomial_under_a_flat_prior(successes, trials, n, event, counts):
    expected = stats.betabinom.pmf(counts, n, successes + 1, trials - successes + 1).sum()
    assert chances(event, n=n, observed=seen(successes, trials)).predictive == near(expected)


def test_faulty_bulbs():
    tables = analyse("approximation", observed=seen(25, 500), n=100, events=["X <= 2"])
    limits = tables["intervals"].set_index("method")[["lower", "upper"]]
    for ours, theirs in {"wald": "normal", "wilson": "wilson", "exact": "beta"}.items():
        assert tuple(limits.loc[ours]) == near(proportion_confint(25, 500, method=theirs))
    row = tables["probabilities"].iloc[0]
    assert [row.poisson, row.normal] == near([stats.poisson.cdf(2, 5), stats.norm.cdf(2, 5, 4.75**0.5)])


@pytest.mark.parametrize(("n", "p"), [(500, 0.6), (200, 0.7)])
def test_standard_deviations(n, p):
    assert analyse("approximation", n=n, p=p)["summary"].sd[0] == near(stats.binom.std(n, p))


@pytest.mark.parametrize(
    ("n", "p", "holds"), [(100, 0.05, False), (100, 0.95, False), (101, 0.05, True), (9, 0.5, False)]
)
def test_the_rule_of_thumb_needs_more_than_five(n, p, holds):
    assert analyse("approximation", n=n, p=p)["summary"].rule_of_thumb[0] == holds


@pytest.mark.parametrize("n", [1, 2, 7, 20, 300, 40_000])
@pytest.mark.parametrize("p", [0.001, 0.3, 0.5, 0.97])
def test_the_greatest_error_is_that_of_a_full_search(n, p):
    k = np.arange(n)
    errors = np.append(stats.binom.cdf(k, n, p) - stats.norm.cdf(k + 0.5, n * p, np.sqrt(n * p * (1 - p))), 0)
    found = analyse("approximation", n=n, p=p)["summary"].loc[0, ["max_error", "max_event_error"]].tolist()
    assert found == near([abs(errors).max(), np.ptp(errors)], 2 if n > 300 else 7)


@pytest.mark.parametrize(("n", "p"), [(1, 0.3), (5, 0.5), (12, 0.02), (12, 0.9)])
def test_the_corrected_areas_are_a_distribution_whose_worst_event_is_the_greatest_error(n, p):
    ranges = [(first, last) for first in range(n + 1) for last in range(first, n + 1)]
    tables = analyse("approximation", n=n, p=p, events=[f"{first} <= X <= {last}" for first, last in ranges])
    rows = tables["probabilities"]
    assert rows.corrected[ranges.index((0, n))] == 1
    assert rows.corrected[[first == last for first, last in ranges]].sum() == pytest.approx(1)
    assert (rows.exact - rows.corrected).abs().max() == pytest.approx(tables["summary"].max_event_error[0])
    assert (rows.exact + rows.opposite).tolist() == near([1] * len(rows))


def test_an_event_has_one_corrected_area_however_it_is_written():
    events = ["X <= 2", "0 <= X <= 2", "X < 3", "0 <= X < 3"]
    assert analyse("approximation", n=100, p=0.05, events=events)["probabilities"].corrected.tolist() == near(
        [corrected_area(100, 0.05, -INF, 2)[0]] * 4
    )


def test_intervals_agree_with_statsmodels_and_with_a_fit():
    limits = analyse("approximation", observed=seen(70, 100), n=1)["intervals"].set_index("method")
    for ours, theirs in {"wald": "normal", "wilson": "wilson", "exact": "beta", "jeffreys": "jeffreys"}.items():
        assert (limits.lower[ours], limits.upper[ours]) == near(proportion_confint(70, 100, method=theirs))
    lower, upper = limits.loc["profile", ["lower", "upper"]]
    deviances = 2 * (stats.binom.logpmf(70, 100, 0.7) - stats.binom.logpmf(70, 100, [lower, upper]))
    assert lower < 0.7 < upper and list(deviances) == near([stats.chi2.ppf(0.95, 1)] * 2, 6)


@pytest.mark.parametrize("trials", [1, 12, 10**9])
def test_intervals_reach_the_limit_when_every_trial_agrees(trials):
    none, every = (analyse("approximation", observed=seen(x, trials), n=5)["intervals"] for x in (0, trials))
    assert (none.lower == 0).all() and (every.upper == 1).all()
    assert list(1 - every.lower) == near(list(none.upper))
    assert none.set_index("method").upper["profile"] == near(-np.expm1(-stats.chi2.ppf(0.95, 1) / 2 / trials))


@pytest.mark.parametrize(("p", "certain"), [(0, 0), (1, 10)])
def test_a_certain_outcome(p, certain):
    tables = analyse("approximation", n=10, p=p, events=[f"X = {certain}", "0 < X < 10"])
    assert tables["probabilities"][["exact", "normal", "corrected"]].to_numpy().tolist() == [[1] * 3, [0] * 3]
    assert tables["summary"].max_error[0] == 0


def test_a_thousand_million_trials():
    n, k = 10**9, 300_010_000
    with mpmath.workdps(40):
        p = mpmath.mpf(3) / 10
        mass = float(mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k))
    assert chances(f"X = {k}", n=n, p=0.3).exact == near(mass)
    far = chances("X > 300100000", n=n, p=0.3)
    assert far.exact == near(stats.binom.sf(300_100_000, n, 0.3))
    # With so many trials to come, the only doubt left is that about p.
    assert chances("X > 900000000", n=n, observed=seen(3, 10)).predictive == near(stats.beta.sf(0.9, 4, 8))
    assert chances("X = 500000000", n=n, observed=seen(3, 10)).predictive == near(stats.beta.pdf(0.5, 4, 8) / n, 4)


@pytest.mark.parametrize(
    ("event", "first", "last"), [("X < 300", 0, 299), ("X > 2700", 2701, 3000), ("900 < X < 1500", 901, 1499)]
)
def test_wide_predictive_events_equal_their_sums(event, first, last):
    total = stats.betabinom.pmf(np.arange(first, last + 1), 3000, 61, 41).sum()
    assert chances(event, n=3000, observed=seen(60, 100)).predictive == near(total, 8)


def test_groups_pool_their_weighted_rows():
    rows = {"won": [1, 2, 0], "of": [4, 4, 3], "times": [3, 1, 2], "site": ["a", "a", "b"]}
    keys = {"response": "won", "trials": "of", "weights": "times", "by": ["site"], "n": 6, "events": ["X = 0", "X > 1"]}
    tables = analyse("approximation", rows, **keys)
    assert tables["summary"][["group", "successes", "trials"]].to_numpy().tolist() == [["a", 5, 16], ["b", 0, 6]]
    assert list(tables["probabilities"].exact) == near([(11 / 16) ** 6, stats.binom.sf(1, 6, 5 / 16), 1, 0])


def test_bad_events_are_named_with_the_range():
    found = problems("approximation", n=20, p=0.5, events=["X > 3", "X > 200", "X = 2.5", "many"])
    assert list(found) == ["events.1", "events.2", "events.3"]
    assert "from 0 to 20" in found["events.1"] and "whole numbers" in found["events.2"]


@pytest.mark.parametrize("keys", [{}, {"p": 0.5, "observed": seen(1, 2)}, {"p": 1.5}, {"p": 0.5, "n": 10**9 + 1}])
def test_settings_that_cannot_be_used(keys):
    with pytest.raises(ValidationError):
        analyse("approximation", **{"n": 5} | keys)


def test_counts_without_trials_are_not_a_proportion():
    assert "0 or 1" in problems("approximation", {"y": [0, 3]}, response="y", n=5)["response"]


def test_from_python():
    assert verosim.approximate(n=200, p=0.7, events=["X >= 150"]).probabilities.exact[0] == near(
        stats.binom.sf(149, 200, 0.7)
    )
    with pytest.raises(verosim.InputError, match=r"^p: "):
        verosim.approximate(n=200, p=7)
