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


@pytest.mark.parametrize(
    ("n", "p", "event", "exact", "corrected", "z"),
    [
        (20, 0.5, "X = 10", 0.176197052, 0.1769367262, [-0.2236067977, 0.2236067977]),
        (20, 0.5, "8 < X", 0.7482776642, 0.7488325228, [-0.6708203932, INF]),
        (20, 0.5, "8 <= X", 0.8684120178, 0.8682237614, [-1.118033989, INF]),
        (20, 0.5, "8 < X < 12", 0.4965553284, 0.4976650456, [-0.6708203932, 0.6708203932]),
        (20, 0.5, "8 <= X <= 12", 0.7368240356, 0.7364475227, [-1.118033989, 1.118033989]),
        (200, 0.7, "X >= 150", 0.06954527985, 0.07134024215, [1.465881825, INF]),
        (500, 0.6, "X > 200", 1, 1, [-9.083065745, INF]),
        (500, 0.6, "X <= 200", 1.599093906e-19, 5.277940822e-20, [-INF, -9.083065745]),
        (100, 0.05, "X <= 2", 0.1182629812, 0.1256745544, [-INF, -1.147078669]),
        (5, 0.6, "X = 4", 0.2592, 0.238586674, [0.4564354646, 1.369306394]),
        (6, 4 / 6, "X = 5", 0.2633744856, 0.2355373449, [0.4330127019, 1.299038106]),
    ],
)
def test_worked_examples(n, p, event, exact, corrected, z):
    row = chances(event, n=n, p=p)
    assert [row.exact, row.corrected, row.z_lower, row.z_upper] == near([exact, corrected, *z])


@pytest.mark.parametrize(
    ("observed", "n", "event", "predictive"),
    [
        (seen(25, 500), 100, "X <= 2", 0.1265131167),
        (seen(3, 5), 5, "X = 4", 0.2272727273),
        (seen(4, 6), 6, "X = 5", 0.2202797203),
        (seen(60, 100), 500, "X > 200", 0.9998681489),
    ],
)
def test_predictive_probabilities_of_the_worked_examples(observed, n, event, predictive):
    assert chances(event, n=n, observed=observed).predictive == near(predictive)


def test_faulty_bulbs():
    tables = analyse("approximation", observed=seen(25, 500), n=100, events=["X <= 2"])
    limits = tables["intervals"].set_index("method")[["lower", "upper"]]
    assert list(limits.loc["wald"]) == near([0.03089663412, 0.06910336588])
    assert list(limits.loc["wilson"]) == near([0.03409374524, 0.07276816117])
    assert list(limits.loc["exact"]) == near([0.03261518015, 0.07292762165])
    row = tables["probabilities"].iloc[0]
    assert [row.poisson, row.normal] == near([0.1246520195, stats.norm.cdf(2, 5, 4.75**0.5)])


@pytest.mark.parametrize(("n", "p", "sd"), [(500, 0.6, 10.95445115), (200, 0.7, 6.480740698)])
def test_standard_deviations(n, p, sd):
    assert analyse("approximation", n=n, p=p)["summary"].sd[0] == near(sd)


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
        [0.1256745544] * 4
    )


def test_intervals_agree_with_statsmodels_and_with_a_fit():
    limits = analyse("approximation", observed=seen(70, 100), n=1)["intervals"].set_index("method")
    for ours, theirs in {"wald": "normal", "wilson": "wilson", "exact": "beta", "jeffreys": "jeffreys"}.items():
        assert (limits.lower[ours], limits.upper[ours]) == near(proportion_confint(70, 100, method=theirs))
    assert [limits.lower["profile"], limits.upper["profile"]] == near([0.605904589, 0.78397208])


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
    assert verosim.approximate(n=200, p=0.7, events=["X >= 150"]).probabilities.exact[0] == near(0.06954527985)
    with pytest.raises(verosim.InputError, match=r"^p: "):
        verosim.approximate(n=200, p=7)
