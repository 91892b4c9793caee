"""What else comes from the draws, and the page."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import verosim
from matplotlib.figure import Figure
from posterior.integrating import sampled
from scipy import special
from verosim.datasets.select import select
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.kinds.sampled_posterior import analysis
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report
from verosim.wording.words import Words

RNG = np.random.default_rng(2)
FRAME = pd.DataFrame({"x": np.tile([0.0, 1, 2, 3, 4], 12), "g": np.repeat(["a", "b"], 30)})
FRAME["y"] = RNG.negative_binomial(2, 2 / (2 + np.exp(1 + 0.2 * FRAME.x + 1.2 * (FRAME.g == "b"))))
POISSON, SPREAD = ({"family": each, "mean": "~ x + g"} for each in ("poisson", "negbinomial"))


def prepared(frame=FRAME, **keys):
    settings = PosteriorSettings(data="rows", response="y", **keys)
    sample = select(frame, settings)
    analysis.validate(settings, sample, Context())
    return settings, sample, Context()


def pages(**keys):
    """In English and in Spanish, with every figure drawn."""
    settings, sample, context = prepared(**keys)
    result, found = analysis.run(settings, sample, context), []
    for language in ("en", "es"):
        report = Report("counts", settings, result, 0.95, Words(language))
        found.append(kind_of(settings).page(report))
        for chart in kind_of(settings).charts(report).values():
            chart.draw(Figure())
    return found


def test_every_answer_agrees_with_the_draws():
    found = sampled(
        FRAME,
        POISSON,
        derived={"doubling": "log(2) / x"},
        solve={"for": "x", "mean": 10},
        predict=[{"x": 2, "g": "a"}],
        events=["X <= 3", "doubling < 4", "x > `g[T.b]` / 5"],
    )
    intercept, slope, step = found.draws[["mean: Intercept", "mean: x", "mean: g[T.b]"]].to_numpy().T
    first = np.exp(intercept[:, None] + slope[:, None] * np.arange(5)).mean(axis=1)
    wanted = [
        (found.margins.iloc[0], first),
        (found.pairs.iloc[0], first * np.expm1(step)),
        (found.pairs.iloc[1], np.exp(step)),
        (found.effects.query("covariate == 'x' and measure == 'ratio'").iloc[0], np.exp(slope)),
        (found.derived.iloc[0], np.log(2) / slope),
        (found.derived.query("within == 'b'").iloc[0], (np.log(10) - intercept - step) / slope),
        (found.predictions.iloc[1], special.pdtr(3, np.exp(intercept + 2 * slope))),
    ]
    for row, values in wanted:
        assert row.ess >= 4000
        shares = [(values <= row[each]).mean() for each in ("lower", "estimate", "upper")]
        assert shares == pytest.approx([0.025, 0.5, 0.975], abs=0.015)
    chances = [(np.log(2) / slope < 4).mean(), (slope > step / 5).mean()]
    assert list(found.probabilities.probability) == pytest.approx(chances, abs=0.015)


def test_the_same_seed_gives_the_same_tables_however_the_work_is_shared():
    arguments = prepared(models={"m": {"family": "poisson"}}, by="g", checks=False)
    whole = analysis.run(*arguments).tables
    parts = [analysis.SPLITTER.run_part(*arguments, part, 2) for part in (1, 0)]
    shared = analysis.SPLITTER.merge(*arguments, parts).tables
    for name, table in whole.items():
        pd.testing.assert_frame_equal(shared[name], table, check_exact=True)
    other = analysis.run(*arguments[:2], Context(seed=2)).tables
    assert (other["coefficients"]["mean"] != whole["coefficients"]["mean"]).all()


def test_the_page_follows_the_evidence_and_lists_every_prior():
    priors = {"open": {"g": "normal(0, 2.5)"}, "sceptic": {"g": "normal(0, 0.1)"}}
    english, spanish = pages(models={"plain": POISSON, "spread": SPREAD}, priors=priors, events=["x > 0"])
    assert english.finding.startswith("The mean of y is higher for g “b” than for “a”: ")
    assert english.finding.endswith("from the prior “open”.") and "from the model “spread”" in english.basis
    assert "95% credible interval" in english.finding and "intervalo de credibilidad del 95" in spanish.finding
    assert english.details[0].startswith("The probability that the mean of y is greater for g “b” than for “a” is >")
    assert [each[:31] for each in english.warnings] == ["The answer depends on the prior"]
    assert any("The priors move the estimate" in each for each in english.details)
    for stated in (
        "normal(0, 2.5)",
        "normal(0, 0.1)",
        "“size”, lognormal(",
        "the other terms of mean, jointly normal(",
    ):
        assert stated in english.methods
    assert "normal(0; 0,1)" in spanish.methods
    assert {"coefficients", "priors", "margins", "effects", "probabilities", "checks", "evidence"} <= {*english.pieces}


def test_a_misfit_comes_first_and_an_idle_interaction_is_averaged_over():
    english, _ = pages(models={"m": {"family": "poisson", "mean": "~ x * g"}}, focus="x")
    assert any(each.endswith("family: negbinomial") for each in english.warnings)
    assert "rise with x" in english.finding and "averaged over g" in english.finding


@pytest.mark.parametrize(("formula", "told"), [("~ poly(x, 2)", "at 0 to"), ("~ C(x)", "“4” than for “0”")])
def test_a_comparison_that_was_picked_among_many_pays_for_it(formula, told):
    english, _ = pages(models={"m": {"family": "negbinomial", "mean": formula}}, checks=False, intervals="model")
    assert told in english.finding and english.finding.endswith("among so many comparisons it could be chance.")


def test_a_prior_is_not_applied_to_another_comparison_of_the_same_name():
    columns = {"y": [1, 2, 3, 4, 5], "f": list("uvwvw"), "site": list("aaabb")}
    found = sampled(columns, {"family": "poisson", "mean": "~ f"}, {"f[T.w]": "normal(0, 1)"}, by="site")
    assert list(found.models.reason) == ["", "other_baseline"]


def test_a_covariate_of_the_spread_alone_has_no_effect_on_the_mean():
    english, _ = pages(models={"m": {"family": "negbinomial", "size": "~ g"}}, focus="size: g[T.b]", checks=False)
    assert english.finding.startswith("The estimate of size: g [b], on the log scale, is ")
    assert "The parameter “size” of y" in " ".join(english.details) and "mean of y" not in " ".join(english.details)


def test_a_page_without_any_posterior_gives_the_cause():
    english, spanish = pages(models={"m": {"family": "gamma"}})
    assert english.finding == "No posterior could be verified."
    assert "a gamma is never 0" in english.warnings[0] and "nunca vale 0" in spanish.warnings[0]


def test_other_analyses_do_not_load_the_diagnostics():
    program = """
import sys, verosim, verosim.runner.analysing, verosim.kinds.fit.analysis, verosim.kinds.sampled_posterior.page
verosim.posterior(observed={"successes": 1, "trials": 2}, family="binomial", priors={"flat": {"a": 1, "b": 1}})
print("arviz_stats" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_the_finding_counts_events_and_censored_rows():
    frame = FRAME.assign(y=FRAME.y + 1.5)
    english, spanish = pages(frame=frame, models={"m": {"family": "exponential"}}, censored="x == 4", checks=False)
    assert english.basis.endswith("The data hold 48 events and 12 censored rows.")
    assert spanish.basis.endswith("48 eventos y 12 filas censuradas.")
    assert [row[0] for row in english.pieces["predictions"].rows] == ["mean of y"]


def test_directions_are_compared_between_levels():
    frame = FRAME.assign(y=np.random.default_rng(0).vonmises(FRAME.x / 4, 8))
    english, _ = pages(frame=frame, models={"m": {"family": "vonmises", "direction": "~ C(x) + g"}}, checks=False)
    assert english.finding.startswith("The mean direction of y in radians differs by x;")
    assert "“4” than for “0” (difference 1.0" in english.finding


def test_ordered_labels_are_a_response():
    labels = pd.cut(FRAME.y, [-1, 3, 9, np.inf], labels=["few", "some", "many"])
    models = {"m": {"family": "ordinal", "location": "~ g"}}
    english, _ = pages(frame=FRAME.assign(y=labels), models=models, checks=False)
    assert english.finding.startswith("The chance of a higher level of y is higher for g “b” than for “a” (odds ratio")


def test_levels_differ_in_direction_by_the_shorter_way_round():
    levels = np.repeat(["a", "b", "c"], [10, 10, 40])
    angles = np.random.default_rng(0).vonmises(np.repeat([0.3, -0.3, np.pi], [10, 10, 40]), 30)
    models = {"m": {"family": "vonmises", "direction": "~ g"}}
    tables = analysis.run(*prepared(FRAME.assign(y=angles, g=levels), models=models, checks=False)).tables
    pair = tables["effects"].iloc[0]
    assert pair.lower < -0.6 < pair.upper < 0 and pair.probability < 0.01
    assert tables["effects"].estimate.abs().max() <= np.pi


@pytest.mark.parametrize("formula", ["~ x + g", "~ x * g"])
def test_a_margin_is_the_average_over_the_rows_at_each_draw(formula):
    """Without the interaction, the later levels' margins follow from the first's."""
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"x": rng.normal(size=60), "g": np.resize(["a", "b"], 60)})
    frame["y"] = rng.poisson(np.exp(1 + frame["x"] * np.where(frame["g"] == "b", 1, 0.3)))
    found = verosim.posterior(frame, response="y", models={"m": {"family": "poisson", "mean": formula}}, checks=False)
    draws = found.draws
    slope = draws["mean: x"] + draws.get("mean: x:g[T.b]", 0)
    means = np.exp(draws["mean: Intercept"] + draws["mean: g[T.b]"]) * np.exp(np.outer(slope, frame["x"])).mean(axis=1)
    assert found.margins["estimate"].iloc[1] == pytest.approx(means.median(), rel=0.01)
