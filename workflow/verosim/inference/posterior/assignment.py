"""Gives each coefficient its prior: the user's, or a weak one that follows the data's units.

The defaults of a formula are Zellner's g-prior (1986) with a fixed scale: they are independent for the columns once
these are centred, orthogonal and of unit variance. So neither the units nor the origin of a covariate change the
answer, in an interaction or a polynomial either, which independent priors on the terms themselves cannot promise.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg

from verosim.arrays import Floats
from verosim.errors import InputError, Problem
from verosim.inference.posterior.density import limits_of
from verosim.inference.posterior.priors import JointNormal, JointPrior, Marginal
from verosim.language.priors import Distribution
from verosim.models.coefficients import Name
from verosim.models.independent.basis import orthogonalise
from verosim.models.independent.model import Independent
from verosim.models.independent.structure import Predictor, Rule
from verosim.models.regression import Regression
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS
from verosim.numerics.newton import climb
from verosim.numerics.optimum import Ending

WIDTH = 2.5
"""A default's scale, in units of a noticeable change: 1 on a log or logit scale, and else the response's own spread."""
_UNKNOWN_DF = 4.0
"""An expression's start may be far out, so its prior has heavy tails. With fewer degrees its sd would barely exist."""
MOST_OUTSIDE = 0.01
"""The share of a user's prior that may be cut off at a coefficient's range, as of normal(200, 50) for a scale."""


def places_named(key: str, names: Sequence[Name]) -> tuple[int, list[int]]:
    """The coefficients that a key stands for, after a rank: the lower the rank, the more exactly it names them.

    It may leave out the parameter where only one has that term, and the levels of a factor to mean them all.
    """

    def plain(text: str) -> str:
        return re.sub(r"[\s`]", "", text)

    whole, terms = [str(each) for each in names], [each.term for each in names]
    without_levels = [[re.sub(r"\[.*?\](?=:|$)", "", each) for each in spellings] for spellings in (whole, terms)]
    for rank, spellings in enumerate((whole, terms, *without_levels)):
        places = [place for place, each in enumerate(spellings) if each and plain(each) == plain(key)]
        if len({names[place].parameter for place in places}) == 1:
            return rank, places
    return 0, []


def given_marginals(model: Regression, given: Mapping[str, Distribution]) -> dict[int, Marginal]:
    """By place. A key that this model lacks is passed over, as another model may have it."""
    coefficients, found, problems = model.coefficients, dict[int, Marginal](), []
    named = {key: places_named(key, coefficients.names) for key in given}
    for key in sorted(given, key=lambda each: -named[each][0]):
        for place in named[key][1]:
            found[place] = marginal = Marginal(given[key], limits_of(coefficients.range_of(place)))
            if marginal.share_inside < 1 - MOST_OUTSIDE:
                problems.append(Problem(key, _outside(marginal)))
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return found


def _outside(marginal: Marginal) -> str:
    lower, upper = marginal.limits
    allowed = f"from {lower:g} to {upper:g}".replace("inf", "∞")
    suited = {(0.0, 1.0): "beta or uniform", (0.0, np.inf): "halfnormal, exponential, gamma or lognormal"}
    return (
        f"{marginal.distribution} puts {1 - marginal.share_inside:.0%} of its probability outside this coefficient's "
        f"range, which is {allowed}. Use {suited.get(marginal.limits, 'a narrower prior, or uniform')}."
    )


@np.errstate(all="ignore")
def prior_of(model: Regression, given: Mapping[str, Distribution], sizes: Floats | None = None) -> JointPrior:
    """`sizes` says roughly how large each coefficient is, where a fit has shown that. Only expressions need it."""
    structure, marginals, joints = model.structure, given_marginals(model, given), []
    typical = _typical_parameters(model)
    rules = {rule.predictor: rule for rule in structure.rules}
    starts = model.coefficients.reported(model.coefficients.free(model.starts[0], np.zeros(1, np.intp)))[0]
    defaults: dict[int, Distribution] = {}
    for number, (predictor, at) in enumerate(zip(structure.predictors, structure.slices, strict=True)):
        places = list(range(at.start, at.stop))
        if predictor.unknown:
            known = np.zeros(len(starts)) if sizes is None else sizes
            defaults |= {place: _of_unknown(predictor, starts[place], known[place]) for place in places}
        elif predictor.matrix is None:
            defaults[at.start] = _of_constant(predictor, *typical[predictor.parameter])
        elif left_out := [place for place in places if place not in marginals]:
            ordered = left_out + [place for place in places if place in marginals]
            centre, unit = _on_link(rules[number], *typical[predictor.parameter])
            joints.append(_of_formula(model, predictor.matrix, at, ordered, len(left_out), centre, WIDTH * unit))
    for place in range(structure.size, len(model.coefficients)):
        lower, upper = limits_of(model.coefficients.range_of(place))
        is_correlation = np.isfinite(upper)
        defaults[place] = Distribution("uniform", (lower, upper)) if is_correlation else _of_sd(model, place, typical)
    for place, default in defaults.items():
        marginals.setdefault(place, Marginal(default, limits_of(model.coefficients.range_of(place)), is_default=True))
    return JointPrior(dict(sorted(marginals.items())), joints)


def _typical_parameters(model: Regression) -> dict[str, tuple[float, float]]:
    """Each parameter's value for all rows together, and a noticeable change in it, on its link scale."""
    family, plain = model.family, Independent.of(model.sample, model.family)
    theta = plain.starts[0]
    if not plain.rows.is_plain[0]:
        # The moments of what was recorded can be far from the distribution's, as when most rows are censored.
        found = climb(plain.objective, theta, plain.geometry.obstacles)
        theta = found.theta if found.ending[0] == Ending.PEAK else theta
    free = dict(zip(plain.coefficients.names, plain.coefficients.free(theta, np.zeros(1, np.intp))[0], strict=True))
    centres = [float(free.get(Name(each.name, ""), 0.0)) for each in family.parameters]
    units = family.units([np.full((1, 1), each) for each in centres])
    return {
        each.name: (centre, float(np.squeeze(unit)) if each.link == "identity" else 1.0)
        for each, centre, unit in zip(family.parameters, centres, units, strict=True)
    }


def _on_link(rule: Rule, centre: float, unit: float) -> tuple[float, float]:
    """From the family's own link to the formula's."""
    if rule.is_direct:
        return centre, unit
    linked = rule.link.linked(LINKS[rule.parameter.link].natural(Jet.variable(np.asarray(centre), 0)))
    return float(linked.value), float(unit * linked.first[0])


def _of_constant(predictor: Predictor, centre: float, unit: float) -> Distribution:
    lower, upper = limits_of(predictor.range)
    if np.isfinite(upper):
        return Distribution("uniform", (lower, upper))
    return Distribution("normal" if np.isinf(lower) else "lognormal", (centre, WIDTH * unit))


def _of_unknown(predictor: Predictor, start: float, size: float) -> Distribution:
    if np.isfinite(limits := limits_of(predictor.range)).all():
        return Distribution("uniform", limits)
    return Distribution("student", (_UNKNOWN_DF, start, WIDTH * (float(np.fmax(abs(start), size)) or 1.0)))


def _of_formula(
    model: Regression, design: Floats, at: slice, places: list[int], count: int, centre: float, sd: float
) -> JointNormal:
    """For the first `count` of `places`."""
    rows, columns = model.distinct, design[:, np.array(places) - at.start]
    rotation = orthogonalise(columns, rows)[0][0]
    averages = np.average(columns[rows.source[0]], axis=0, weights=rows.weights[0]) @ rotation
    matrix = linalg.solve_triangular(rotation, np.eye(len(places)))[:count] / sd
    return JointNormal(np.array(places), matrix, centre * averages[:count] / sd, Distribution("normal", (centre, sd)))


def _of_sd(model: Regression, place: int, typical: Mapping[str, tuple[float, float]]) -> Distribution:
    return Distribution("exponential", (typical[model.coefficients.names[place].parameter][1],))
