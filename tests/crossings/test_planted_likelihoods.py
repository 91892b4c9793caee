"""The likelihoods that have models of their own, crossed with the complications of any fit."""

import numpy as np
import pytest
from crossings import demands
from crossings.running import run
from likelihoods.surveys import choices, survey, trial

pytestmark = pytest.mark.filterwarnings("error")

_VISITS = {"unit": "site", "detected": "~ wind"}
CASES = {
    # The data, the response, the model, and the true effect of one unit of x on the headline's own axis.
    "cox": (trial, {"response": "time", "censored": "status == 0"}, {"hazard": "~ arm + x + strata(centre)"}, 0.5),
    "occupancy": (lambda rng: survey(rng, 300), {"response": "seen"}, _VISITS | {"present": "~ x"}, 0.8),
    "nmixture": (lambda rng: survey(rng, 60, counts=True), {"response": "seen"}, _VISITS | {"abundance": "~ x"}, 0.8),
    "categorical": (choices, {"response": "habitat"}, {"odds": "~ sex + x"}, None),
}
COMPLICATIONS = {"plain": {}, "by, weights and gaps": {"by": "half", "weights": "n"}}


def crossed(folder, family, complication, shuffled=False):
    draw, response, model, _ = CASES[family]
    table = draw(np.random.default_rng(list(COMPLICATIONS).index(complication)))
    # Whole sites share their value of x.
    unit = table["x"].factorize()[0]
    table = table.assign(half=np.where(unit % 4 < 2, "east", "west"), n=1 + (unit % 5 == 0))
    if complication != "plain":
        table[response["response"]] = table[response["response"]].mask(table.index % 7 == 0)
    settings = response | COMPLICATIONS[complication] | {"focus": "x", "checks": False}
    table = table.sample(frac=1, random_state=1) if shuffled else table
    return run(folder, "fit", table, settings | {"models": {"m": {"family": family} | model}})


@pytest.mark.parametrize("complication", COMPLICATIONS)
@pytest.mark.parametrize("family", CASES)
def test_a_fit_says_what_was_planted(family, complication, tmp_path):
    outcome, slope = crossed(tmp_path, family, complication), CASES[family][-1]
    for row in outcome.headlines.itertuples():
        assert row.subject == "x"
        if slope:
            assert demands.is_within_reach(slope * row.step, *demands.on_axis(row))
        else:
            assert (row.estimate > 0) == (row.at == "category = heath")
    demands.the_headline_is_one_short_sentence(None, outcome)
    demands.no_text_is_garbled(None, outcome)
    demands.intervals_hold_their_estimates_and_agree_with_p_values(None, outcome)
    assert outcome.pages["en"].figure in outcome.charts


@pytest.mark.parametrize("family", ["cox", "nmixture"])
def test_the_order_of_rows_changes_nothing(family, tmp_path):
    one, other = (crossed(tmp_path / str(each), family, "by, weights and gaps", each) for each in (False, True))
    assert one.pages["en"].finding == other.pages["en"].finding
