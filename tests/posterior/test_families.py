"""Every family has a posterior, and those with ordered or circular parameters get them right."""

import numpy as np
import pytest
import verosim
from families.textbook import fitted, setting
from posterior.integrating import Grid, sampled
from scipy import special, stats
from verosim.families import BUILT_IN


@pytest.mark.parametrize("name", BUILT_IN)
def test_with_default_priors_a_slope_is_where_the_likelihood_puts_it(name):
    family, _, trials, y = setting(name, seed=1, rows=80, spread=0.3)
    x, keys = np.arange(80.0) % 2, {"trials": "n"} if family.needs_trials else {}
    model = {"family": name, family.parameters[0].name: "~ x"}
    found = sampled({"y": y[0], "x": x, "n": trials.item()}, model, **keys)
    assert found.models.ess[0] >= 4000
    slope = found.coefficients.query("term == 'x'").iloc[0]
    estimate = fitted(name, y[0], x=x).estimates().query("term == 'x'").estimate.item()
    assert abs(slope["median"] - estimate) < 0.5 * slope.sd


RATINGS = np.repeat([1, 2, 3], [3, 1, 6])


@pytest.mark.parametrize("second", [0, 1])
def test_cut_points_have_their_prior_only_where_they_are_in_order(second):
    def log_density(low, high):
        chances = special.expit(low), special.expit(high) - special.expit(low), special.expit(-high)
        loglik = sum(count * np.log(np.maximum(each, 1e-300)) for count, each in zip((3, 1, 6), chances, strict=True))
        in_order = stats.norm.logcdf(second / np.sqrt(8))
        return loglik + stats.norm.logpdf(low, 0, 2) + stats.norm.logpdf(high, second, 2) - in_order

    found = sampled({"y": RATINGS}, {"family": "ordinal"}, {"cut1": "normal(0, 2)", "cut2": f"normal({second}, 2)"})
    Grid(log_density, *[np.linspace(-6, 6, 400)] * 2).assert_matches(found)


def test_default_cut_points_follow_a_covariate_far_from_zero():
    x = np.tile([0.0, 1, 2, 3, 5], 2)
    near, far = (sampled({"y": RATINGS, "x": x + each}, {"family": "ordinal", "location": "~ x"}) for each in (0, 2000))
    assert far.evidence.log_evidence[0] == pytest.approx(near.evidence.log_evidence[0], abs=0.03)
    assert far.coefficients["mean"][0] == pytest.approx(near.coefficients["mean"][0], abs=0.03)


def test_a_direction_beside_the_end_of_the_circle():
    angles, model = np.array([3.0, -3.1, 2.7, -2.8, 3.1]), {"family": "vonmises", "kappa": 4}
    grid = Grid(
        lambda direction: stats.vonmises.logpdf(angles[:, None], 4, direction).sum(axis=0) - np.log(2 * np.pi),
        np.linspace(0, 2 * np.pi, 500),
    )
    grid.assert_matches(sampled({"y": angles}, model))
    split = sampled({"y": angles}, model, {"direction": "uniform(-3.1416, 3.1416)"})
    assert split.evidence.log_evidence[0] == pytest.approx(grid.log_evidence, abs=0.03)
    with pytest.raises(verosim.InputError, match="more than a turn"):
        sampled({"y": angles}, model, {"direction": "normal(0, 10)"})
