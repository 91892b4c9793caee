"""Mixtures and chains whose states, and what makes rows switch between them, are known."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import verosim
from crossings import demands
from crossings.drawing import seeds
from crossings.planting import LABELS, RESPONSES
from crossings.running import WITHOUT_WARNINGS, run
from scipy import special, stats

pytestmark = WITHOUT_WARNINGS

ROWS = 480
FAMILIES = ("normal", "gamma", "poisson", "lognormal", "binomial", "weibull", "negbinomial")
SWITCHING = ("~ 1", "~ dose", "independent", "~ arm")
SIGNALS = np.array([-1.0, 1.6])
LEAVING = -1.5
"""The log-odds of leaving either state, where no covariate acts."""


@dataclass(frozen=True)
class Chain:
    seed: int

    def __str__(self):
        return f"{self.family}-{self.switching.strip('~ ')}-{self.seed}"

    @property
    def family(self):
        return FAMILIES[self.seed % len(FAMILIES)]

    @property
    def switching(self):
        return SWITCHING[self.seed % len(SWITCHING)]

    @property
    def covariate(self):
        return {"~ dose": "dose", "~ arm": "arm"}.get(self.switching)

    @property
    def effect(self):
        """On the log-odds of leaving the first state: of one unit of dose, or of being treated."""
        return {"dose": 0.1, "arm": 2.5, None: 0}[self.covariate] * (-1) ** (self.seed // len(SWITCHING))

    def table(self):
        rng, response = np.random.default_rng(self.seed), RESPONSES[self.family]
        rows = pd.DataFrame({"animal": np.repeat(list("ABCD"), ROWS // 4), "day": np.tile(range(ROWS // 4), 4)})
        # Each lasts a while, so that it hardly matters whether a move takes the value before it or after it.
        rows["dose"] = np.repeat(rng.uniform(2, 40, ROWS // 30), 30).round(1)
        rows["arm"] = np.resize(np.repeat(["control", "treated"], 30), ROWS)
        push = {"dose": rows["dose"] - 21, "arm": (rows["arm"] == "treated") - 0.5}.get(self.covariate, np.zeros(ROWS))
        states = rng.integers(0, 2, ROWS)
        for row in np.flatnonzero(rows["day"]) if self.switching != "independent" else ():
            leaves = rng.random() < special.expit(LEAVING + self.effect * push[row] * (states[row - 1] == 0))
            states[row] = states[row - 1] ^ leaves
        values = response.noise(rng, response.centre(SIGNALS[states]))
        rows["offered"] = 15
        rows["y"] = rng.binomial(15, values) if self.family == "binomial" else values
        return rows.assign(y=rows["y"].mask(rng.random(ROWS) < 0.03 * (self.seed % 3 == 0)))

    def keys(self):
        response = {"family": self.family} | ({"trials": "offered"} if self.family == "binomial" else {})
        return {"responses": {"y": response}, "within": "animal", "order": "day"}

    def settings(self):
        models = {"planted": {"states": 2, "switching": self.switching}}
        asked = {"focus": self.covariate, "models": models | {"steady": {"states": 2}}} if self.covariate else {}
        return self.keys() | {"models": models, "checks": False, "labels": LABELS} | asked


@pytest.mark.parametrize("chain", [Chain(seed) for seed in seeds(4)], ids=str)
def test_a_state_model_says_what_was_planted(chain, tmp_path):
    outcome, response = run(tmp_path, "states", chain.table(), chain.settings()), RESPONSES[chain.family]
    summaries = outcome["summaries"].query("model == 'planted'")
    truths = response.mean_per_centre * response.centre(SIGNALS)
    for row, truth in zip(summaries.query("quantity == 'mean'").itertuples(), truths, strict=True):
        assert demands.is_within_reach(truth, row.estimate, row.lower, row.upper), (truth, row)

    findings = outcome["findings"]
    first = next(findings.itertuples())
    for sentence in demands.sentences_of(outcome):
        assert sentence.gives(first.estimate, first.lower, first.upper), sentence.text
        if not chain.covariate:
            assert sentence.gives(*findings["estimate"].head(2)), sentence.text
            assert set(findings["estimate"].head(2)) <= set(summaries["estimate"])
        else:
            assert (sentence.direction, sentence.verdict) == (np.sign(chain.effect), "clear"), sentence.text
    if chain.covariate:
        assert first.subject == chain.covariate
        assert demands.is_within_reach(chain.effect * np.nan_to_num(first.step, nan=1), *demands.on_axis(first))
        _check_the_test_of_switching(outcome)

    demands.the_headline_is_one_short_sentence(chain, outcome)
    demands.no_text_is_garbled(chain, outcome)
    demands.no_spanish_word_agrees_with_a_label(chain, outcome)
    demands.intervals_hold_their_estimates_and_agree_with_p_values(chain, outcome)
    demands.the_first_figure_draws_a_table(outcome)


def _check_the_test_of_switching(outcome):
    """Wilks's test, from the log-likelihoods of models.csv."""
    models, (test,) = outcome["models"].set_index("model"), outcome["tests"].itertuples()
    statistic = 2 * (models.loc["planted", "loglik"] - models.loc["steady", "loglik"])
    assert (test.statistic, test.df) == (pytest.approx(statistic), 2)
    assert test.p_value == pytest.approx(stats.chi2.sf(statistic, 2), rel=1e-6, abs=0)
    assert any(re.search(r"\bp\s[<=]", text) for text in outcome.pages["en"].details)


@pytest.mark.parametrize("chain", [Chain(4 * seed + 4) for seed in seeds(1)], ids=str)
def test_python_gives_the_same_sentence_and_refits_whatever_the_order_of_rows(chain, tmp_path):
    table = chain.table()
    workflow = run(tmp_path, "states", table, chain.keys() | {"models": {"model": {"states": 2}}})
    fitted = verosim.states(table.sample(frac=1, random_state=0), **chain.keys(), states=2)
    assert fitted.finding == workflow.pages["en"].finding
    assert fitted.checks()["refits"].max() == workflow["checks"]["refits"].max() > 0
