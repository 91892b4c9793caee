"""Fits and posteriors of data whose truth is known."""

import numpy as np
import pytest
import verosim
from crossings import demands
from crossings.drawing import seeds
from crossings.planting import LEVELS, draw
from crossings.running import WITHOUT_WARNINGS, run

pytestmark = WITHOUT_WARNINGS


def run_planted(folder, planted, **more):
    return run(folder, planted.kind, planted.table(), planted.settings() | more)


def meets_every_demand(planted, outcome):
    for demand in demands.DEMANDS:
        demand(planted, outcome)


@pytest.mark.parametrize("planted", [draw(2 * seed + 9) for seed in seeds(10)], ids=str)
def test_a_fit_says_what_was_planted(planted, tmp_path):
    meets_every_demand(planted, run_planted(tmp_path, planted))


@pytest.mark.parametrize("planted", [draw(seed, "posterior") for seed in (2, *seeds(1, 14))], ids=str)
def test_a_posterior_says_what_was_planted_and_what_the_fit_says(planted, tmp_path):
    posterior = run_planted(tmp_path / "posterior", planted)
    meets_every_demand(planted, posterior)
    fit = run_planted(tmp_path / "fit", planted.but(kind="fit"), intervals="model")
    for one, other in zip(fit.headlines.itertuples(), posterior.headlines.itertuples(), strict=True):
        if planted.subject or planted.structure == "constant":
            assert (one.subject, one.measure) == (other.subject, other.measure) or planted.has("zeros")
        # A prior keeps a level of zeros off its boundary, and of two pairs that are about as clear either may lead.
        if not planted.has("zeros") and all(getattr(one, key) == getattr(other, key) for key in _COMPARISON):
            (estimate, lower, upper), found = demands.on_axis(one), demands.on_axis(other)
            assert found[0] == pytest.approx(estimate, abs=0.25 * (upper - lower))


_COMPARISON = ("subject", "level", "baseline", "at")
_REVERSED = {
    name: {level: f"{'zyxw'[place]} {level}" for place, level in enumerate(levels)} for name, levels in LEVELS.items()
}


@pytest.mark.parametrize("planted", [draw(seed) for seed in seeds(3, 1000)], ids=str)
def test_the_order_of_terms_rows_and_labels_changes_nothing(planted, tmp_path):
    table, settings = planted.table(), planted.settings(order=-1)
    shuffled = table.sample(frac=1, random_state=planted.seed)
    first = run_planted(tmp_path / "first", planted)
    reordered = run(tmp_path / "reordered", "fit", shuffled, settings)
    assert reordered.pages["en"].finding == first.pages["en"].finding

    relabelled = run(tmp_path / "relabelled", "fit", shuffled.replace(_REVERSED), settings)
    # The groups now come in the opposite order, and a comparison may face the other way.
    for one, other in zip(first.headlines.itertuples(), relabelled.headlines[::-1].itertuples(), strict=True):
        assert (one.subject, one.measure, one.clear) == (other.subject, other.measure, other.clear)
        assert other.p_value == pytest.approx(one.p_value, rel=0.01, abs=1e-6, nan_ok=True)
        sizes = [np.sort(np.abs(demands.on_axis(row))) for row in (one, other)]
        assert sizes[1] == pytest.approx(sizes[0], rel=2e-3, abs=1e-4)


@pytest.mark.parametrize("planted", [draw(seed) for seed in seeds(1, 2000)], ids=str)
def test_python_gives_the_workflows_sentence_and_makes_as_many_refits(planted, tmp_path):
    table, settings = planted.table(), planted.settings() | {"checks": True}
    workflow = run(tmp_path, "fit", table, settings)
    compared = verosim.compare(table, **settings)
    assert compared.finding == workflow.pages["en"].finding
    assert compared.models["refits"].tolist() == workflow["models"]["refits"].tolist()

    keys = {key: value for key, value in settings.items() if key not in ("models", "checks")}
    fitted = verosim.fit(table, **keys, **planted.model())
    assert fitted.describe("es").page.finding == workflow.pages["es"].finding
    group = workflow.headlines["group"].iloc[0]
    checks = (fitted[group] if group else fitted).checks()
    assert checks["refits"].max() == workflow["checks"].query("group == @group")["refits"].max()


@pytest.mark.parametrize("planted", [draw(13 * seed + 6, "posterior") for seed in seeds(1)], ids=str)
def test_python_gives_the_workflows_sentence_of_a_posterior(planted, tmp_path):
    workflow = run_planted(tmp_path, planted)
    found = verosim.posterior(planted.table(), seed=workflow.seed, **planted.settings())
    assert found.finding == workflow.pages["en"].finding
