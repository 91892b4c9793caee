"""Posteriors with latent effects, against dense normal algebra on a grid."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import verosim
from latent.correlated import in_series, model_for, rows
from scipy import optimize, special, stats
from verosim.api.analysis import sample_of
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.models.build import for_sampling
from verosim.models.quantities import Mean, Points
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report
from verosim.wording.words import Words

FORMULA, NOISE = "~ s(x) + ar1(time | site)", 0.4
PRIORS = {
    "Intercept": "normal(0, 2)",
    "slope(s(x))": "normal(0, 1)",
    "sd(s(x))": "lognormal(0, 0.5)",
    "sd(ar1)": "lognormal(-0.3, 0.3)",
    "rho(ar1)": "beta(8, 4)",
}
POINT = {"x": 2.0, "time": 10.25, "site": "q"}


def exact(table):
    """The evidence, and the quantiles of the mean at POINT. Given the two sds and rho, all is one normal vector."""
    (smooth,) = model_for(table, FORMULA, sd=NOISE).design.smooths
    both, y = pd.concat([table, pd.DataFrame([POINT])], ignore_index=True), table["y"].to_numpy()
    line = (both["x"] - table["x"].mean()).to_numpy() / table["x"].std(ddof=0)
    wiggles = smooth.at(both)[1].matrix
    bends = wiggles / smooth.penalties @ wiggles.T
    bends /= bends.diagonal()[:-1].mean()
    scores, weights = np.polynomial.hermite_e.hermegauss(12)
    axes = np.exp(0.5 * scores), np.exp(0.3 * scores - 0.3), stats.beta(8, 4).ppf(special.ndtr(scores))
    found = []
    for bend, sd, rho in product(*axes):
        joint = 4 + np.outer(line, line) + bend**2 * bends + sd**2 * in_series(both, rho)
        seen = joint[:-1, :-1] + NOISE**2 * np.eye(len(y))
        of_y, of_point = np.linalg.solve(seen, np.column_stack([y, joint[-1, :-1]])).T
        loglik = -(y @ of_y + np.linalg.slogdet(2 * np.pi * seen)[1]) / 2
        found.append((loglik, of_point @ y, np.sqrt(joint[-1, -1] - of_point @ joint[-1, :-1])))
    logliks, means, errors = np.transpose(found)
    logliks += np.log(list(product(weights / weights.sum(), repeat=3))).sum(axis=1)

    def excess(value, share):
        return special.softmax(logliks) @ special.ndtr((value - means) / errors) - share

    return special.logsumexp(logliks), [optimize.brentq(excess, -9, 9, (each,)) for each in (0.5, 0.025, 0.975)]


def test_a_smooth_beside_series_has_the_exact_posterior(monkeypatch):
    monkeypatch.setattr("verosim.inference.posterior.sampling.LEAST_ESS", 1600)
    table, model = rows(40), {"family": "normal", "mean": FORMULA, "sd": NOISE}
    settings = PosteriorSettings(
        kind="posterior", data="d", response="y", models={"m": model}, priors={"own": PRIORS}, predict=[POINT]
    )
    kind = kind_of(settings)
    result = kind.analyser().run(settings, sample_of(table, settings), Context(seed=1, level=0.95))
    evidence, quantiles = exact(table)
    assert result.tables["evidence"]["log_evidence"].item() == pytest.approx(evidence, abs=0.05)
    found = result.tables["predictions"].query("quantity == 'mean'")[["estimate", "lower", "upper"]]
    assert found.iloc[0].tolist() == pytest.approx(quantiles, abs=0.04 * np.ptp(quantiles))
    for language, halves in (("en", "halves over"), ("es", "a la mitad")):
        report = Report("a", settings, result, 0.95, Words(language))
        page = kind.page(report)
        assert "sd(s(x))" in page.methods and halves in " ".join(page.details)
        assert {page.figure, "curve-x", "path"} <= set(kind.charts(report))


@pytest.mark.parametrize(
    ("term", "count", "message"), [("s(x)", 2001, "2,001 rows"), ("field(x, z)", 201, "201 different places")]
)
def test_too_large_a_posterior_is_refused_at_once(term, count, message):
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(count, 3)), columns=["x", "z", "y"])
    with pytest.raises(verosim.InputError, match=message):
        verosim.posterior(table, response="y", models={"m": {"family": "normal", "mean": f"~ {term}"}})


def test_the_mean_of_an_area_is_as_uncertain_in_a_draw_as_in_a_fit():
    """At one point, the draws of the effects must spread the mean as far as the fit's standard normals do."""
    model = model_for(rows(40), "~ field(east, north)", sd=0.05)
    theta, count = model.starts[0], 600
    target = model.target(Mean(), Points(model.points().frame.head(1)), np.zeros(1, int))
    error = target(theta, np.zeros(1, int), order=1).gradient[0, -1]
    draws = for_sampling(model).with_effects(np.tile(theta[:, :-1], (count, 1)), np.random.default_rng(1))
    assert target(draws, np.zeros(count, int), order=0).value.std() == pytest.approx(error, rel=0.1)
