"""A model that misses something plain in its data gets a warning which names it, in both languages."""

import numpy as np
import pytest
from crossings import demands
from crossings.drawing import seeds
from crossings.planting import Planted
from crossings.running import WITHOUT_WARNINGS, run

pytestmark = WITHOUT_WARNINGS

SHAPELY = ("normal", "poisson", "gamma", "binomial", "lognormal", "negbinomial", "weibull")
BESIDE = ((), ("clusters",), ("weights", "missing"))


def cases(count):
    return [
        Planted(SHAPELY[seed % len(SHAPELY)], "hump", BESIDE[seed % len(BESIDE)], (-1) ** seed, seed)
        for seed in seeds(count)
    ]


def warnings_of(outcome):
    return {language: " ".join(page.warnings) for language, page in outcome.pages.items()}


@pytest.mark.parametrize("planted", cases(3), ids=str)
def test_a_line_through_a_hump_is_blamed_on_its_own_covariate(planted, tmp_path):
    table = planted.table()
    table["heat"] = np.random.default_rng(planted.seed).uniform(7, 17, len(table)).round(2)
    terms = ["heat", "dose", *["(1 | plot)"] * planted.has("clusters")][:: planted.sign]
    model = {"family": planted.family, planted.response.parameter: f"~ {' + '.join(terms)}"}
    outcome = run(tmp_path, "fit", table, planted.settings() | {"models": {"line": model}, "checks": True})

    verdicts = outcome["checks"].set_index("check")["verdict"]
    assert verdicts["trend: dose"] == "fail"
    for text in warnings_of(outcome).values():
        assert "dose" in text
    demands.the_headline_is_one_short_sentence(planted, outcome)
    demands.no_text_is_garbled(planted, outcome)


@pytest.mark.parametrize("kind", ["fit", "posterior"])
@pytest.mark.parametrize("seed", seeds(1))
def test_counts_that_vary_too_much_for_a_poisson_are_named(kind, seed, tmp_path):
    planted = Planted("negbinomial", ("two", "line", "several")[seed % 3], seed=seed)
    models = {"plain": planted.but(family="poisson").model()}
    outcome = run(tmp_path, kind, planted.table(), planted.settings() | {"models": models, "checks": True})

    assert "fail" in set(outcome["checks"].query("check in ['dispersion', 'sd']")["verdict"])
    said = warnings_of(outcome)
    assert "vary" in said["en"] or "spread" in said["en"] or "standard deviation" in said["en"]
    assert "varían" in said["es"] or "dispersión" in said["es"] or "desviación" in said["es"]


@pytest.mark.parametrize("seed", seeds(1))
def test_a_second_state_that_one_state_misses_is_found(seed, tmp_path):
    rng, table = np.random.default_rng(seed), Planted("normal", "constant", seed=seed).table()
    table["y"] += 25 * np.repeat(rng.permutation(24) % 2, 10)
    settings = {"responses": {"y": {"family": "normal"}}, "order": True, "models": {"one": {"states": 1}}}
    outcome = run(tmp_path, "states", table, settings)

    assert outcome["checks"].set_index("check")["verdict"]["serial"] == "fail"
    assert all(warnings_of(outcome).values())
