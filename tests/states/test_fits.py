import numpy as np
import pandas as pd
import pytest
import verosim
from scipy import optimize, special, stats
from states.chains import chain
from verosim.errors import InputError

NORMAL = {"y": {"family": "normal"}}
CUTOFF = stats.chi2.ppf(0.95, 1)
LIMITS = ["lower", "estimate", "upper"]


def two_normals(rows, seed=0):
    rng = np.random.default_rng(seed)
    states = chain(rng, rows)
    return pd.DataFrame({"y": rng.normal(3 * states, 1 + states / 2), "true": states + 1})


@pytest.fixture(scope="module")
def table():
    return two_normals(300)


@pytest.fixture(scope="module")
def fit(table):
    return verosim.states(table, responses=NORMAL, states=2)


def plain_loglik(y, mean1, sd1, mean2, sd2, odds12, odds21):
    up, down = 1 / (1 + np.exp(-np.array([odds12, odds21])))
    chances, total = np.array([down, up]) / (up + down), 0.0
    for emitted in stats.norm.pdf(y[:, None], [mean1, mean2], [sd1, sd2]):
        chances = chances @ [[1 - up, up], [down, 1 - down]] * emitted
        total, chances = total + np.log(chances.sum()), chances / chances.sum()
    return total


def test_the_fit_and_a_profile_limit_are_those_of_a_plain_loop(table, fit):
    y, found = table["y"].to_numpy(), fit.intervals()
    best = found["estimate"].to_numpy()
    assert fit.loglik == pytest.approx(plain_loglik(y, *best)) == fit.results.llf
    assert fit.results.params == pytest.approx(best)
    held = optimize.minimize(lambda rest: -plain_loglik(y, *rest, found["upper"].iloc[-1]), best[:-1], tol=1e-3)
    assert 2 * (fit.loglik + held.fun) == pytest.approx(CUTOFF, abs=0.01)
    assert fit.results.score_obsv.sum(axis=0) == pytest.approx(0, abs=1e-4)


def test_stays_shares_and_decoded_states(table, fit):
    leave = fit.transitions().set_index(["from", "to"]).loc[[(1, 2), (2, 1)]]
    summaries = fit.summaries().set_index("quantity")
    assert summaries.loc["stay", "estimate"].to_numpy() == pytest.approx(1 / leave["estimate"])
    assert summaries.loc["stay", "upper"].to_numpy() == pytest.approx(1 / leave["lower"])
    assert summaries.loc["long_run", "estimate"].iloc[1] == pytest.approx(leave.iloc[0, 0] / leave["estimate"].sum())
    assert (fit.states()["state"] == table["true"]).mean() > 0.9
    assert fit.starts.reached > fit.starts.tried / 2


def test_states_follow_the_median_and_rows_keep_their_index(table, fit):
    shuffled = table.assign(y=-table["y"], day=table.index).set_axis(table.index + 50).sample(frac=1, random_state=0)
    mirrored = verosim.states(shuffled, responses=NORMAL, states=2, order="day")
    assert mirrored.loglik == pytest.approx(fit.loglik)
    assert mirrored.states().index.equals(shuffled.index)
    assert mirrored.states().sort_index()["p1"].to_numpy() == pytest.approx(fit.states()["p2"], abs=1e-5)


def test_a_gap_is_so_many_missing_rows(table):
    holed = table.assign(y=table["y"].mask(table.index % 7 == 3), day=pd.date_range("2024-01-01", periods=300))
    missing = verosim.states(holed, responses=NORMAL, states=2)
    gaps = verosim.states(holed.dropna(), responses=NORMAL, states=2, order="day")
    assert (gaps.n, gaps.loglik) == (missing.n, pytest.approx(missing.loglik))
    assert gaps.n == holed["y"].count()


def test_checks_pass_the_chain_and_find_the_correlation_that_a_mixture_leaves(table, fit):
    assert "fail" not in fit.checks(79)["verdict"].tolist()
    mixture = verosim.states(table, responses=NORMAL, states=2, switching="independent", order=True)
    assert mixture.checks(79).set_index("check").loc["serial", "verdict"] == "fail"


def test_the_bootstrap_keeps_the_states_apart_and_agrees_with_the_errors(fit):
    refits = fit.bootstrap(200).drop(columns="status")
    assert (refits["y mean [1]"] < refits["y mean [2]"]).all()
    assert refits.std().to_numpy() == pytest.approx(fit.estimates()["se"], rel=0.25)


def test_an_excerpt_leads_to_the_peak_of_the_whole():
    table = two_normals(6000)
    quick = verosim.states(table, responses=NORMAL, states=2)
    whole = verosim.states(table, responses=NORMAL, states=2, starts=4, effort="full")
    assert (quick.starts.slots, whole.starts.slots) == (1500, 6000)
    assert quick.loglik == pytest.approx(whole.loglik, abs=1e-6)


def test_switching_can_follow_the_time_of_day(table, fit):
    hours = table.assign(hour=table.index % 24)
    daily = verosim.states(hours, responses=NORMAL, states=2, switching="~ cos(2 * pi * hour / 24)", starts=2)
    assert daily.k == fit.k + 2
    assert 0 < daily.loglik - fit.loglik < 5


def test_a_state_on_one_value_is_no_maximum():
    y = np.append(np.random.default_rng(0).normal(size=60), 40)
    found = verosim.states({"y": y}, responses=NORMAL, states=2, switching="independent", starts=6)
    assert (found.status, found.starts.collapsed) == ("failed", 6)
    assert "shrank onto one value" in found.message


def test_a_switch_that_is_never_made_is_a_boundary():
    rng = np.random.default_rng(1)
    states = np.repeat(np.arange(30) % 3, rng.integers(3, 9, 30))
    found = verosim.states({"y": rng.normal(8 * states)}, responses=NORMAL, states=3, starts=6)
    never = found.transitions().set_index(["from", "to"]).loc[[(1, 3), (2, 1), (3, 2)]]
    assert found.status == "boundary"
    assert (never[["estimate", "lower"]] == 0).all(axis=None)
    assert never["upper"].between(0.01, 0.1).all()


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"t": np.arange(300) ** 1.1}, {"order": "t"}, "multiples of one interval"),
        ({"t": np.append(np.arange(299), 1e5)}, {"order": "t"}, "The limits are 20 for each row"),
        ({"y": np.arange(300.0)}, {}, "sorted by y"),
        ({}, {"states": 7}, "states: .*6"),
        ({}, {"switching": "markov"}, "write independent"),
        ({}, {"switching": "~ tmep"}, 'switching: .*no column "tmep"'),
        ({"x": 1.0}, {"switching": "~ x"}, "cannot tell x"),
        ({"g": [f"g{n % 120}" for n in range(300)]}, {"switching": "~ g"}, "The limits are 200 coefficients"),
        ({}, {"responses": {"y": {"family": "gamma"}}}, "responses.y: y is outside the range"),
        ({}, {"responses": {"z": {"family": "normal"}}}, 'responses.z: .*no column "z"'),
        ({}, {"responses": {"y": {"family": "normal", "mean": "a * true"}}}, "a number or a ~ formula"),
        ({}, {"switching": "~ (1 | site)"}, "has a random effect"),
        ({}, {"responses": {"y": {"family": "normal", "mean": "~ 1 + (1 | site)"}}}, "has a random effect"),
        ({}, {"rounded_to": 0.1}, "belongs to one response"),
        ({}, {"by": "true"}, "Tell sequences apart with within"),
    ],
)
def test_bad_input_is_refused(table, columns, keys, message):
    with pytest.raises(InputError, match=message):
        verosim.states(table.assign(**columns), **{"responses": NORMAL, "states": 2} | keys)


@pytest.mark.parametrize("seed", [20, 21])
def test_a_zero_mass_that_one_state_lacks_is_a_boundary(seed):
    rng = np.random.default_rng(seed)
    states = chain(rng, 90)
    step = rng.gamma(3, np.where(states, 8, 1))
    step[np.flatnonzero(states == 0)[[2, 9, 20]]] = 0
    responses = {"step": {"family": "hurdlegamma"}, "turn": {"family": "wrappedcauchy"}}
    found = verosim.states({"step": step, "turn": rng.vonmises(0, 0.5 + 3 * states)}, responses=responses, states=2)
    zero = found.intervals().query("parameter == 'zero'").iloc[1]
    assert (found.status, zero["estimate"]) == ("boundary", 0) and 0.01 < zero["upper"] < 0.2


def test_the_mean_of_ordered_labels_is_called_a_rank(table):
    rated = table.assign(pain=pd.cut(table["y"], [-9, 0, 2, 19], labels=["none", "mild", "severe"]))[:80]
    responses = NORMAL | {"pain": {"family": "ordinal"}}
    found = verosim.states(rated, responses=responses, states=1, factors={"pain": ["none", "mild", "severe"]})
    assert "mean rank of pain" in str(found.describe())


def test_a_level_that_one_state_lacks_is_a_boundary_where_two_cuts_meet():
    rng = np.random.default_rng(0)
    states = chain(rng, 200)
    rating = np.where(states, rng.choice([1, 2, 4], 200), rng.choice([1, 2, 3, 4], 200))
    responses = NORMAL | {"rating": {"family": "ordinal"}}
    found = verosim.states({"y": rng.normal(12 * states), "rating": rating}, responses=responses, states=2)
    cuts = found.intervals().query("response == 'rating'")
    shares = [np.mean(rating[states == state] <= level) for state in (0, 1) for level in (1, 2, 3)]
    assert found.status == "boundary" and "rating cut2 [2] equals the next cut" in found.message
    assert "some level never occurs" in " ".join(str(found.describe()).split())
    assert cuts["estimate"].to_numpy() == pytest.approx(special.logit(shares), abs=1e-4)
    # The states are certain, so a cut's profile is a binomial's.
    below, rows = (rating[states == 1] <= 2).sum(), states.sum()
    deviances = 2 * np.diff(stats.binom.logpmf(below, rows, special.expit(cuts.iloc[4][LIMITS].to_numpy(float))))
    assert deviances == pytest.approx([CUTOFF, -CUTOFF], abs=0.01)


def test_the_directions_of_a_factor_lie_within_half_a_turn(table):
    rng, side = np.random.default_rng(2), table.index % 2
    turned = table.assign(side=np.where(side, "b", "a"), turn=rng.vonmises(np.where(side, -2.9, 2.9), 8))
    responses = NORMAL | {"turn": {"family": "vonmises", "direction": "~ side"}}
    found = verosim.states(turned, responses=responses, states=2, starts=4).intervals()
    directions = found.query("parameter == 'direction'")
    assert directions["estimate"].to_numpy() == pytest.approx([2.9, 2 * np.pi - 5.8] * 2, abs=0.2)
    assert (directions["upper"] - directions["estimate"]).between(0, 0.3).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("response", "sound", "spurious"),
    [
        ({"family": "gev"}, [5, 3, 0, 5, 3, -0.5, 0], [5, 3, 0, 5, 3, -1.2, 0]),
        ({"family": "normal", "censored": "y < 0"}, [5, 3, 4, 3, 0], [5, 3, 9, 1e-3, 0]),
    ],
)
def test_a_pole_on_a_row_and_one_exact_value_among_censored_ones_are_collapses(response, sound, spurious):
    table = {"y": np.r_[-np.arange(1, 20) / 10, np.arange(1, 30) / 10, 9]}
    model = verosim.states(table, responses={"y": response}, states=2, switching="independent", starts=1)._fitted.model
    theta = model.coefficients.coordinates(model.coefficients.from_reported(np.array([sound, spurious], float)))
    assert model.is_spurious(theta, np.zeros(2, int)).tolist() == [False, True]
