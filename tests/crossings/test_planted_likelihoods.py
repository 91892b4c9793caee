"""The likelihoods that have models of their own, drawn at random across the structures and complications of any fit."""

from dataclasses import asdict

import numpy as np
import pytest
from crossings import demands
from crossings.drawing import seeds
from crossings.planting import Planted, Response, draw
from crossings.running import WITHOUT_WARNINGS, run
from scipy import special

pytestmark = WITHOUT_WARNINGS

VISITS, DETECTED = 3, 0.6
OTHERS = {"bog": 0.4, "wood": 0.6}
"""How the other categories share what heath leaves."""


def _habitat(rng, heath):
    return np.where(rng.random(len(heath)) < heath, 2, rng.choice(2, len(heath), p=[*OTHERS.values()]))


RESPONSES = {
    "cox": Response("hazard", lambda s: np.exp(1.3 * s), lambda rng, hazard: rng.exponential(6 / hazard)),
    "occupancy": Response("present", lambda s: special.expit(2.5 * s), lambda rng, p: rng.binomial(1, p)),
    "nmixture": Response("abundance", lambda s: 3 * np.exp(s), lambda rng, mean: rng.poisson(mean)),
    "categorical": Response("odds", lambda s: special.expit(2.5 * s - 0.3), _habitat),
}
LIKE = {"cox": "censored", "nmixture": "exposure"}


class Likelihood(Planted):
    @property
    def response(self):
        return RESPONSES[self.family]

    @property
    def has_visits(self):
        return self.family in ("occupancy", "nmixture")

    def table(self):
        rows = super().table()
        if self.family == "categorical":
            return rows.assign(y=rows["y"].map(dict(enumerate([*OTHERS, "heath"]))))
        if not self.has_visits:
            return rows
        rng, visits = np.random.default_rng([self.seed, 2]), rows.loc[rows.index.repeat(VISITS)]
        seen = rng.binomial(visits["y"].fillna(0).astype(int), DETECTED)
        is_made = visits["y"].notna() & (rng.random(len(seen)) > 0.1 * self.has("missing"))
        return visits.assign(y=np.where(is_made, seen, np.nan)).reset_index(names="site")

    def model(self, order=1):
        model = super().model(order)
        if self.has("smooth"):
            model[self.response.parameter] = model[self.response.parameter].replace("dose", "s(dose)")
        return model | ({"unit": "site"} if self.has_visits else {})

    def settings(self, order=1):
        settings = super().settings(order)
        if self.has_visits and self.has("rival"):
            settings["models"]["rival"]["unit"] = "site"
        return settings


def drawn(seed, kind="fit"):
    rng, family, plain = np.random.default_rng([seed, 3]), list(RESPONSES)[seed % 4], draw(seed)
    structure = "line" if plain.structure == "expression" else plain.structure
    complications = {each for each in plain.complications if each not in ("censored", "exposure", "zeros")}
    complications |= {LIKE[family]} if family in LIKE and rng.random() < 0.6 else set()
    complications |= {"smooth"} if structure in ("line", "adjusted line", "nothing") and rng.random() < 0.6 else set()
    # Otherwise a survey's headline is the state of its sites.
    complications |= {"focus"} if family in ("occupancy", "nmixture") and plain.subject else set()
    own = {"family": family, "structure": structure, "complications": tuple(sorted(complications)), "kind": kind}
    return Likelihood(**asdict(plain) | own)


def true_size(planted, row):
    category, _, at = row.at.partition(", ") if planted.family == "categorical" else ("", "", row.at)
    size = demands.true_size(planted, row._replace(at=at, measure=row.measure.removeprefix("hazard_")))
    return size * -OTHERS.get(category.removeprefix("category = "), -1)


def says_what_was_planted(planted, outcome):
    for row in outcome.headlines.itertuples():
        if planted.subject and row.measure != "value" and not planted.is_faint:
            assert row.subject == planted.subject, row
            assert demands.is_within_reach(true_size(planted, row), *demands.on_axis(row)), row
        elif planted.has_visits and not planted.subject:
            truth = planted.means(planted.table().fillna(1)) * planted.table().get("hours", 1)
            assert demands.is_within_reach(truth.mean(), row.estimate, row.lower, row.upper), row
    demands.the_sentence_is_as_sure_as_findings_csv(planted, outcome)
    demands.the_headline_is_one_short_sentence(planted, outcome)
    demands.no_text_is_garbled(planted, outcome)
    demands.no_spanish_word_agrees_with_a_label(planted, outcome)
    demands.intervals_hold_their_estimates_and_agree_with_p_values(planted, outcome)
    if outcome.pages["en"].figure or planted.subject:
        demands.the_first_figure_draws_a_table(outcome)


def run_planted(folder, planted):
    return run(folder, planted.kind, planted.table(), planted.settings())


@pytest.mark.parametrize("planted", [drawn(3 * seed) for seed in seeds(8)], ids=str)
def test_a_fit_says_what_was_planted(planted, tmp_path):
    says_what_was_planted(planted, run_planted(tmp_path, planted))


@pytest.mark.parametrize("planted", [drawn(4 * seed + 3 - seed % 3, "posterior") for seed in seeds(1, 3)], ids=str)
def test_a_posterior_says_what_was_planted(planted, tmp_path):
    says_what_was_planted(planted, run_planted(tmp_path, planted))


@pytest.mark.parametrize("planted", [drawn(seed) for seed in seeds(3, 1000)], ids=str)
def test_the_order_of_rows_and_terms_changes_nothing(planted, tmp_path):
    shuffled = planted.table().sample(frac=1, random_state=planted.seed)
    reordered = run(tmp_path / "reordered", "fit", shuffled, planted.settings(order=-1))
    assert reordered.pages["en"].finding == run_planted(tmp_path, planted).pages["en"].finding
